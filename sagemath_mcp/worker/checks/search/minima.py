"""Minimise, in floats and on the surface of the hypotheses, what an inequality says is not negative."""

from __future__ import annotations

import functools
import itertools
import math
import operator
import random
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from sage.all import QQ, RR

from ..kernel import signs, terms
from ..kernel.balls import is_finite
from ..kernel.facts import Facts
from ..kernel.statements import Relation, opposite
from ..kernel.terms import Term, Unknown, require
from .regions import Region, Values, near
from .slopes import lacking

Quick = Callable[[Sequence[float]], float]
_FUNCTIONS: dict[str, Callable[..., float]] = {
    **{
        name: getattr(math, name)
        for name in "exp log sin cos tan sinh cosh tanh gamma erf pow".split()
    },
    **{f"arc{name}": getattr(math, f"a{name}") for name in "sin cos tan sinh cosh tanh".split()},
    "add": lambda *xs: sum(xs),
    "mul": lambda *xs: functools.reduce(operator.mul, xs),
    "abs": abs,
    "max": max,
    "min": min,
}
_UNDEFINED = 1e6
_STEPS = 60
_WIDTHS = (3e-2, 1e-3, 1e-5, 1e-9)


def _quick(term: Term, names: list[str]) -> Quick:
    if term.op == "variable":
        return operator.itemgetter(names.index(term.data))
    if not terms.variables(term):
        ball = Facts.ball(term)
        require(is_finite(ball) and ball.is_real() and abs(ball) < 10**300, "it is no float")
        value = float(ball.real().mid())
        return lambda _: value
    require(term.op in _FUNCTIONS and (term.op != "gamma" or not term.args[1:]), "it has no floats")
    function, parts = _FUNCTIONS[term.op], [_quick(arg, names) for arg in term.args]
    return lambda point: function(*[part(point) for part in parts])


def lowest_points(relation: Relation, region: Region) -> Iterator[list[Values]]:
    """Yield, for one start after another, simple points near where a descent from it ends."""
    names = region.names
    require(all(region.is_real(x) and not region.is_integer(x) for x in names), "it is not real")
    margin = lacking(opposite(relation))
    parts = [_quick(x, names) for x in (margin.args if margin.op == "add" else [margin])]
    constraints = list(_constraints(region))
    ends = [tuple(float(end) for end in region.facts.box[x].endpoints()) for x in names]
    starts = [
        [float(near(x[name])) for name in names] for x in itertools.islice(region.points(names), 6)
    ]
    source, seen = random.Random(20011), set()

    def absolute(point: Sequence[float]) -> float:
        return sum(part(point) for part in parts)

    def relative(point: Sequence[float]) -> float:
        """A homogeneous margin would only shrink to the origin."""
        values = [part(point) for part in parts]
        return sum(values) / sum(map(abs, values))

    for turn in itertools.count():
        start = starts[turn] if turn < min(len(starts), 2) else _scattered(source, ends, starts)
        height = absolute if turn % 2 or len(parts) < 2 else relative
        place = _descent(height, constraints, ends, start, by_logarithms=turn % 4 > 1)
        key = tuple(f"{x:.2g}" if abs(x) > 1e-6 else "0" for x in place)
        is_low = all(map(math.isfinite, place)) and _guarded(height, _UNDEFINED)(place) < 1e-4
        yield [dict(zip(names, x)) for x in _roundings(place)] if is_low and key not in seen else []
        seen.add(key)


def _constraints(region: Region) -> Iterator[tuple[str, Quick]]:
    for term, allowed in region.facts.constraints.items():
        if term.op != "variable" and (allowed <= signs.NONNEGATIVE or allowed <= signs.NONPOSITIVE):
            try:
                function = _quick(
                    term if allowed <= signs.NONNEGATIVE else terms.negate(term), region.names
                )
            except Unknown:
                continue
            yield "eq" if allowed == signs.NAUGHT else "ineq", function


def _scattered(source: random.Random, ends: list[Any], starts: list[list[float]]) -> list[float]:
    """Inequalities tend to be tight where variables are equal, or at their ends."""
    size = max(map(abs, source.choice(starts))) if starts else 1
    pool = [size * source.random() ** 2 for _ in range(source.choice((2, len(ends) + 1)))]
    point = []
    for low, high in ends:
        step = source.choice(pool) * source.uniform(0.98, 1.02)
        if math.isfinite(low):
            point.append(min(low + step, low + (high - low) * source.random()))
        else:
            point.append(high - step if math.isfinite(high) else source.choice((step, -step)))
    return point


def _guarded(function: Quick, otherwise: float) -> Quick:
    def guarded(point: Sequence[float]) -> float:
        try:
            value = function([float(x) for x in point])
        except (ArithmeticError, ValueError):
            return otherwise
        return value if math.isfinite(value) else otherwise

    return guarded


def _descent(
    height: Quick,
    constraints: list[tuple[str, Quick]],
    ends: list[Any],
    start: list[float],
    *,
    by_logarithms: bool,
) -> list[float]:
    """With logarithms it can follow a variable far out, or very near to 0."""
    from scipy.optimize import minimize  # type: ignore[import-untyped]

    are_logs = [by_logarithms and low >= 0 and x > 0 for (low, _), x in zip(ends, start)]

    def plain(point: Sequence[float]) -> list[float]:
        return [math.exp(x) if is_log else float(x) for x, is_log in zip(point, are_logs)]

    def wrapped(function: Quick, otherwise: float) -> Quick:
        return _guarded(lambda point: function(plain(point)), otherwise)

    bounds = [
        (math.log(max(low, 1e-12)), math.log(max(min(high, 1e12), low, 1e-12)))
        if is_log
        else (low, high)
        for (low, high), is_log in zip(ends, are_logs)
    ]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        found = minimize(
            wrapped(height, _UNDEFINED),
            [math.log(x) if is_log else x for x, is_log in zip(start, are_logs)],
            method="SLSQP",
            bounds=bounds,
            constraints=[{"type": kind, "fun": wrapped(x, -_UNDEFINED)} for kind, x in constraints],
            options={"maxiter": _STEPS, "ftol": 1e-14},
        )
    return plain([min(max(x, low), high) for x, (low, high) in zip(found.x, bounds)])


def _roundings(place: list[float]) -> Iterator[list[Term]]:
    for width in _WIDTHS:
        yield [
            terms.number(RR(x).nearby_rational(max_error=width) if abs(x) > width else 0)
            for x in place
        ]
    # An end may be left out, or be a pole.
    yield [
        terms.number(RR(x).nearby_rational(max_error=abs(x) * 1e-9) if x else QQ((1, 10**12)))
        for x in place
    ]
