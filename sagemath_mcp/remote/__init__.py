"""The two ends of an Executor's Unix socket."""
