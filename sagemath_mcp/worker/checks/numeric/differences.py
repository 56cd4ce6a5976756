"""Derivatives by differences. With this many digits to spend, a tiny step leaves plenty."""

from __future__ import annotations

from collections.abc import Mapping

from sage.all import ZZ

from . import terms
from .balls import Doubts, error, is_finite, size, widened
from .functions import Ball
from .operations import Calculator
from .terms import Term

_STEP_BITS = 64


def derivative_at(
    term: Term, point: Mapping[str, Term], name: str, order: int, doubts: Doubts
) -> Ball:
    """The radius covers the change from one step to a second, so a kink or a jump shows in it."""
    term = terms.substitute(term, {key: value for key, value in point.items() if key != name})
    for factor in (1, 4):
        evaluator = Calculator(factor * (128 + (_STEP_BITS + 64) * order), doubts)
        centre = evaluator.value(point[name], {})
        if not order:
            return evaluator.value(term, {name: centre})
        slopes = []
        for direction in (1, -1):
            step = evaluator.field(direction) / ZZ(2) ** (factor * _STEP_BITS)
            row = [evaluator.value(term, {name: centre + k * step}) for k in range(order + 1)]
            for _ in range(order):
                row = [(after - before) / step for before, after in zip(row, row[1:])]
            slopes.append(row[0])
        change = size(slopes[0] - slopes[1]) + error(slopes[1])
        if not is_finite(slopes[0]) or change.is_infinity():
            return evaluator.undefined()
        slope = widened(slopes[0], 2 * change)
        if slope.accuracy() > 45:
            break
    return slope
