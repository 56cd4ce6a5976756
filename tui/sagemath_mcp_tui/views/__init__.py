"""Widgets that draw the state, and the text they draw."""
