"""Stress profiles and suites, as YAML that users can copy."""
