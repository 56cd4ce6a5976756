"""Open a notebook: read it, run its cells as steps of a session, and compare their outputs."""
