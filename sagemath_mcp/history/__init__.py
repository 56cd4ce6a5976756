"""Finished calls, stored on disk."""
