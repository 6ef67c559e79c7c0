"""From finished runs to a page or a figure."""
