"""Limits, by following the values far in from each side."""

from __future__ import annotations

import itertools
from typing import Any

from sage.all import SR

from ..arguments import parts_of_limit
from ..numeric import terms
from ..numeric.approach import Approach, Trend, follow, is_slow, lasts
from ..numeric.balls import Doubts, error, is_finite, show, show_apart, size
from ..numeric.domain import Domain, Point, describe
from ..numeric.operations import Calculator
from ..numeric.terms import Term, Unknown
from ..records import Answer
from . import verdicts
from .verdicts import Verdict, agrees, compare, doubtful, evaluate

_NO_LIMIT = (terms.variable("ind"), terms.variable("und"))
_ADVICE = "Try dir='+' and dir='-', taylor=True, or algorithm='sympy'"


def check_limit(answer: Answer) -> Verdict:
    name, point, side = parts_of_limit(answer.arguments, answer.keywords)
    body, target, value = (
        terms.read(SR(answer.arguments[0])),
        terms.read(point),
        terms.read(answer.value),
    )
    verdicts.refuse_unevaluated(value)
    has_floats = terms.contains(terms.add(body, target, value), "float")
    body, target = terms.without_floats(body), terms.without_floats(target)
    if value not in _NO_LIMIT and terms.variables(value) & {"ind", "und"}:
        raise Unknown("the answer holds ind or und, which are not numbers")
    domain = Domain(answer.assumptions, terms.variables(body, target) | {name})
    if domain.is_integer(name) and target.op != "infinity":
        raise Unknown(f"{name} is assumed to be an integer")
    if "imaginary" in domain.kinds[name]:
        raise Unknown(f"{name} is assumed to be imaginary")

    if value in _NO_LIMIT and answer.is_operand:
        return doubtful(
            f"Sage found no limit, but this line computes with its word {value.data} as if that "
            "were a number",
            "Take the limit of the whole expression",
        )

    def at(sample: Point) -> Verdict:
        sample = {key: x for key, x in sample.items() if key != name}
        parts = [terms.substitute(term, sample) for term in (body, target, value)]
        kinds = domain.kinds[name]
        step = 2 if kinds & {"even", "odd"} else int(domain.is_integer(name))
        ways = [
            Approach(parts[0], name, parts[1], way, {}, step, int("odd" in kinds))
            for way in ([side] if side or target.op == "infinity" else [1, -1])
        ]
        ways = [way for way in ways if domain.allows({**sample, name: way.place(64, 0)})]
        try:
            return _check(ways, parts[2], describe(sample), has_floats)
        except Unknown as reason:
            return Verdict("unchecked", str(reason))

    count = 1 if domain.names == [name] else 3
    return verdicts.overall(map(at, itertools.islice(domain.points(), count)), enough=2)


def _check(ways: list[Approach], value: Term, place: str, has_floats: bool) -> Verdict:
    seen = []
    for way in ways:
        evaluator = Calculator(128)
        seen.append((way, follow(way, evaluator), evaluator))
    # A side on which the function isn't real is no part of the question.
    real = [item for item in seen if not item[2].doubts.left_the_reals]
    if not seen:
        raise Unknown("the assumptions keep the variable away from the point")
    if value in _NO_LIMIT:
        return _check_absence(real, value.data, place) if real == seen else _UNCLEAR
    doubts = Doubts()
    claimed = None if value.op == "infinity" else evaluate(value, doubts)
    tolerance = 1e-5 if has_floats else 1e-10
    fits = [_fits(trend, value, claimed, tolerance) for _, trend, _ in real or seen]
    if all(fits):
        return agrees("by values near the point")
    for fit, (way, trend, evaluator) in zip(fits, real):
        # Floats that are meant to cancel may not quite.
        is_doubtful = doubts.is_by_convention or evaluator.doubts.is_by_convention or has_floats
        if (
            trend.kind == "wanders"
            and claimed is not None
            and not is_doubtful
            and _keeps_wandering(way)
        ):
            return doubtful(f"{place}there is no limit: the values keep oscillating", _ADVICE)
        if fit is False and trend.is_sure and not is_doubtful and lasts(way, trend, evaluator):
            side = "" if len(seen) == 1 else "from above " if way.side > 0 else "from below "
            if claimed is None:
                told = {1: "+Infinity", -1: "-Infinity", 0: "Infinity"}[value.data]
            else:
                told = show_apart(trend.values[-1], claimed)[1]
            return doubtful(f"{place}{side}the values {_words(trend)}, not to {told}", _ADVICE)
    return _UNCLEAR


_UNCLEAR = Verdict("unchecked", "the values were not seen to settle")


def _keeps_wandering(way: Approach) -> bool:
    """It must do so along the integers too, since a sequence is seldom declared to be one."""
    if is_slow(way.body, way.name) or terms.contains(way.body, "log", "floor", "ceil"):
        return False
    spreads = []
    for each in (way, way._replace(step=way.step or 1)):
        for depth in (64, 512):
            values = [each.probe(depth, turn, Calculator(128)) for turn in range(6)]
            if not all(is_finite(x) and error(x) < 1e-9 for x in values):
                return False
            spreads.append(max(size(x - values[0]) for x in values))
    return bool(min(spreads) > 1e-3 and spreads[1] > spreads[0] / 10)


def _words(trend: Trend) -> str:
    if trend.kind == "settles":
        return f"tend to {show(trend.limit, 10)}"
    return "tend to " + {1: "+Infinity", -1: "-Infinity", 0: "Infinity"}[trend.sign]


def _fits(trend: Trend, value: Term, claimed: Any, tolerance: float) -> bool | None:
    if claimed is None:
        if trend.kind == "grows":
            return not value.data or (trend.sign == value.data if trend.sign else None)
        return False if trend.kind == "settles" else None
    if not is_finite(claimed):
        return None
    if trend.kind == "settles":
        if claimed.contains_zero() and trend.limit.contains_zero():
            return True
        return compare(trend.limit, claimed, tolerance, int(tolerance > 1e-9))
    gaps = [size(x - claimed) for x in trend.values]
    if all(after < 0.8 * before for before, after in zip(gaps, gaps[1:])) and gaps[-1] < 0.02:
        return trend.kind == "unclear" or None
    return False if trend.kind == "grows" else None


def _check_absence(
    seen: list[tuple[Approach, Trend, Calculator]], word: str, place: str
) -> Verdict:
    trends = [trend for _, trend, _ in seen]
    if any(trend.kind == "wanders" for trend in trends):
        return agrees(f"there is no limit; {word} is not a number, so don't compute with it")
    if {trend.kind for trend in trends} == {"settles", "grows"}:
        return agrees("the two sides differ")
    if any(trend.kind != "settles" or not trend.is_sure for trend in trends):
        return _UNCLEAR
    if not trends[0].limit.overlaps(trends[-1].limit):
        return agrees("the two sides differ")
    if not all(lasts(*item) for item in seen):
        return _UNCLEAR
    return doubtful(f"{place}the limit exists: the values {_words(trends[0])}", _ADVICE)
