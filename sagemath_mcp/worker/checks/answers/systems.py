"""Seek real solutions of a system by Newton's method, where algebra can't list them all."""

from __future__ import annotations

import math
import random
from collections.abc import Iterator

from ..estimate.floats import in_floats
from ..estimate.operations import estimate
from ..kernel import terms
from ..kernel.functions import substitute
from ..kernel.terms import Term, Unknown
from ..search.regions import Values
from . import guesses

_STARTS, _STEPS = 16, 40
_PERIODIC = ("sin", "cos", "tan")


def strays(excesses: list[Term], unknowns: list[str], given: list[Values]) -> Iterator[Values]:
    """Yield simple points that seem to be solutions, and that no given one can stand for."""
    # Sage doesn't set out to give every angle, so those can't tell two solutions apart.
    parts = (x for excess in excesses for x in terms.parts_of(excess) if x.op in _PERIODIC)
    angles = terms.variables(*parts)
    for place in sorted(_by_newton(excesses, unknowns), key=lambda x: math.hypot(*x)):
        simple = [guesses.closed_form_near(x) for x in place]
        point = {name: guess for name, guess in zip(unknowns, simple) if guess}
        if len(point) == len(unknowns) and not any(_may_cover(x, point, angles) for x in given):
            yield point


def _may_cover(solution: Values, point: Values, angles: set[str]) -> bool:
    """A family's parameter is fixed by an unknown that it stands for alone."""
    fixed = {name: x for name, x in point.items() if name not in solution}
    fixed |= {x.data: point[name] for name, x in solution.items() if x.op == "variable"}
    for name, value in solution.items():
        gap = substitute(terms.subtract(value, point[name]), fixed)
        if name not in angles and not terms.variables(gap):
            try:
                if estimate(gap).near.below_abs().mid() > 1e-4:
                    return False
            except Unknown:
                continue
    return True


def _by_newton(excesses: list[Term], unknowns: list[str]) -> Iterator[list[float]]:
    import numpy

    functions = [in_floats(excess, unknowns) for excess in excesses]
    source, nudges = random.Random(20011), 1e-7 * numpy.identity(len(unknowns))

    def values(point: list[float]) -> numpy.ndarray:
        return numpy.array([function(point) for function in functions])

    for turn in range(_STARTS):
        point = numpy.array([source.uniform(-1, 1) * (2, 6)[turn % 2] for _ in unknowns])
        for _ in range(_STEPS):
            here = values(point)
            slopes = numpy.array([(values(point + nudge) - here) / 1e-7 for nudge in nudges]).T
            if not math.isfinite(slopes.sum()) or abs(point).max() > 1000:
                break
            step = numpy.linalg.lstsq(slopes, here, rcond=None)[0]
            point = point - step
            if abs(step).max() < 1e-10:
                if abs(here).max() < 1e-8:
                    yield list(map(float, point))
                break
