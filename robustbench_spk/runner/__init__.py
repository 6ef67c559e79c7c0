"""Plan a study, execute it through the cache, and store the results."""
