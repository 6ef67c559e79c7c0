"""Audio files, levels, decay times and filter banks."""
