"""The steps that made a session's state: undo shortens them, fork copies them, export prints them."""

from ..values.results import Journal, Step

__all__ = ["Journal", "Step"]
