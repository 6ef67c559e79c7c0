"""Adversarial noise: the gradient of a trial's score, and the attacks that follow it."""
