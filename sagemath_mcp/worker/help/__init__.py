"""Documentation, completions and the search index."""
