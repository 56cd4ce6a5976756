"""Integrate piece by piece between an integrand's corners, which slow every rule that meets one."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

from sage.all import QQ

from ..estimate.floats import in_floats
from ..estimate.operations import Calculator, estimate
from ..estimate.quadrature import Integral, Quadrature, quadrature
from ..estimate.rough import Rough, without_floats
from ..kernel import terms
from ..kernel.terms import Term, Unknown
from . import guesses

_WITH_CORNERS = ("abs", "sgn", "unit_step", "heaviside", "log")
_CELLS, _REACH, _MAX_CORNERS = 240, 60, 12


class Piece(NamedTuple):
    integral: Integral
    found: Quadrature


def by_pieces(integral: Integral, evaluator: Rough, digits: int = 10) -> list[Piece]:
    """Raises Unknown unless the rule converges on each. Like that rule, it may miss a peak."""
    marks = [integral.start, *_corners(integral), integral.stop]
    pieces = []
    for start, stop in zip(marks, marks[1:]):
        part = integral._replace(start=start, stop=stop)
        pieces.append(Piece(part, quadrature(part, evaluator, digits)))
        if not pieces[-1].found.has_converged:
            raise Unknown("quadrature did not converge")
    return pieces


def total(pieces: list[Piece]) -> Quadrature:
    first, *rest = (piece.found for piece in pieces)
    value = sum((x.value for x in rest), first.value)
    return Quadrature(value, sum((x.mass for x in rest), first.mass), has_converged=True)


def around_corners(integral: Integral, digits: int = 10) -> list[Piece]:
    """Return nothing if it has no corners, isn't real, or doesn't converge."""
    evaluator = Calculator(128)
    try:
        pieces = by_pieces(integral, evaluator, digits) if _corners(integral) else []
    except Unknown:
        return []
    doubts = evaluator.doubts
    return [] if doubts.left_the_reals or doubts.is_by_convention else pieces


def _corners(integral: Integral) -> list[Term]:
    """Return them in the order in which the range meets them."""
    first, last = (
        _REACH * end.data if end.op == "infinity" else float(estimate(end).near.real().mid())
        for end in (integral.start, integral.stop)
    )
    low, high = sorted((first, last))
    places: dict[float, Term] = {}
    for inner in dict.fromkeys(_critical(without_floats(integral.body), integral.name)):
        for x in _zeros(in_floats(inner, [integral.name]), low, high):
            if min(x - low, high - x) > 1e-6:
                simple = guesses.closed_form_near(x)
                places[round(x, 6)] = simple or terms.number(QQ(x.as_integer_ratio()))
    if len(places) > _MAX_CORNERS:
        raise Unknown("it has too many corners")
    return [places[x] for x in sorted(places, reverse=first > last)]


def _critical(term: Term, name: str) -> Iterator[Term]:
    for part in terms.parts_of(term):
        is_root = part.op == "pow" and not terms.is_integer(part.args[1])
        if (is_root or part.op in _WITH_CORNERS) and terms.variables(part.args[0]) == {name}:
            yield part.args[0]


def _zeros(function: Callable[[list[float]], float], low: float, high: float) -> Iterator[float]:
    """Also those at which it only touches 0."""
    places = [low + (high - low) * k / _CELLS for k in range(_CELLS + 1)]
    heights = [abs(function([x])) for x in places]
    for k in range(_CELLS + 1):
        around = heights[max(k - 1, 0) : k + 2]
        if heights[k] == min(around) < max(around) < math.inf:
            left, right = places[max(k - 1, 0)], places[min(k + 1, _CELLS)]
            for _ in range(90):
                one, other = (2 * left + right) / 3, (left + 2 * right) / 3
                is_lower = abs(function([one])) < abs(function([other]))
                left, right = (left, other) if is_lower else (one, right)
            if abs(function([left])) < 1e-9 * max(around):
                yield left
