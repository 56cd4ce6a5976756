"""The Textual app: a live view of every Executor, and of the history."""
