"""From audio to features: work lists, workers and the cache."""
