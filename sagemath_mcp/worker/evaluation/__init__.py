"""From the caller's text to a value or an error."""
