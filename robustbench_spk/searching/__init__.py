"""The search for where a system breaks: levels by bisection, and chains by an optimiser."""
