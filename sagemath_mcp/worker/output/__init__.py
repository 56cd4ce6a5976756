"""Text, LaTeX and pictures of values."""
