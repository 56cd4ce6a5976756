"""Hints for errors, and notes on answers that mislead."""
