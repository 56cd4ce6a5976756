"""The value of a derivative: by its formula if that is known, and otherwise by differences."""

from __future__ import annotations

import functools
from collections.abc import Mapping

from sage.all import ZZ

from ..kernel.balls import is_finite
from ..kernel.calculus import derivative_term
from ..kernel.functions import substitute
from ..kernel.records import Ball
from ..kernel.terms import Term, Unknown
from .operations import Calculator
from .rough import (
    Doubts,
    error,
    sharp,
    size,
    widened,
)

_STEP_BITS = 64


@functools.lru_cache(maxsize=32)
def derivative_of(term: Term, name: str, order: int) -> Term:
    return derivative_term(derivative_of(term, name, order - 1), name) if order else term


def derivative_at(
    term: Term, point: Mapping[str, Term], name: str, order: int, doubts: Doubts
) -> Ball:
    try:
        formula = derivative_of(term, name, order)
    except Unknown:
        return _by_differences(term, point, name, order, doubts)
    return sharp(substitute(formula, point), {}, Calculator(128, doubts), most_bits=600)


def _by_differences(
    term: Term, point: Mapping[str, Term], name: str, order: int, doubts: Doubts
) -> Ball:
    """The radius covers the change from one step to a second, so a kink or a jump shows in it."""
    term = substitute(term, {key: value for key, value in point.items() if key != name})
    for factor in (1, 4):
        evaluator = Calculator(factor * (128 + (_STEP_BITS + 64) * order), doubts)
        centre = evaluator.value(point[name], {})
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
