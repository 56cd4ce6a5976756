"""Named sessions."""
