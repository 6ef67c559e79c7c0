"""From finished runs to the dashboard."""
