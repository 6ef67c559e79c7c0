"""From scores to tables: rates, breakdowns, verdicts and projections."""
