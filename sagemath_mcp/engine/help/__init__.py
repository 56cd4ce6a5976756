"""Answers to sage_help."""
