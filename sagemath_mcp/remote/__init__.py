"""The two ends of an Executor's socket."""
