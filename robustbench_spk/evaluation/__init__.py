"""The evaluator, which scores any cell on demand, and the grid that fills a run folder with it."""
