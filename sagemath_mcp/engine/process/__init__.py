"""Processes, their channels, pipes and folders, and the guardian above them."""
