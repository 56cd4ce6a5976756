"""Requests, results and settings, with what checks and words them. Nothing here runs code."""
