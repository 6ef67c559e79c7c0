"""Readers for corpora, trial lists and score files."""
