"""Error rates and their intervals, computed from scores alone."""
