"""Front ends: audio in, rows of features out."""
