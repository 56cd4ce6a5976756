"""Tell a verified certificate in steps that a person can follow. The formulas in them are Sage text."""

from .steps import steps_of

__all__ = ["steps_of"]
