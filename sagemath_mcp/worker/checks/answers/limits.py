"""Limits, by following the values far in from each side."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from sage.all import RR, SR

from ..arguments import parts_of_limit
from ..estimate.approach import Approach, Trend, follow, is_slow, lasts
from ..estimate.operations import Calculator
from ..estimate.rough import (
    Doubts,
    error,
    size,
    without_floats,
)
from ..expressions import read
from ..kernel import terms
from ..kernel.balls import is_finite
from ..kernel.functions import substitute
from ..kernel.statements import Relation, sides_in
from ..kernel.terms import Term, Unknown
from ..printing import describe, show, show_apart
from ..records import Answer
from ..search.regions import Region, Values
from . import corrections, verdicts
from .verdicts import (
    Repair,
    Verdict,
    accuse,
    agrees,
    compare,
    doubtful,
    evaluate,
    outside,
    same,
    unchecked,
)

_NO_LIMIT = (terms.variable("ind"), terms.variable("und"))


def check_limit(answer: Answer) -> Verdict:
    name, point, side = parts_of_limit(answer.arguments, answer.keywords)
    body, target, value = (
        read(SR(answer.arguments[0])),
        read(point),
        read(answer.value),
    )
    verdicts.refuse_unevaluated(value)
    has_floats = terms.contains(terms.add(body, target, value), "float")
    body, target = without_floats(body), without_floats(target)
    if value not in _NO_LIMIT and terms.variables(value) & {"ind", "und"}:
        raise Unknown("the answer holds ind or und, which are not numbers")
    region = verdicts.region_of(answer, terms.variables(body, target) | {name})
    if region.is_integer(name) and target.op != "infinity":
        raise Unknown(f"{name} is assumed to be an integer")
    hypotheses = [each for each in region.hypotheses if name in terms.variables(*sides_in(each))]
    way = terms.number(side) if side or not hypotheses else terms.ALLOWED_SIDES
    whole = terms.call("limit", body, terms.variable(name), target, way)

    if value in _NO_LIMIT and answer.is_operand:
        return doubtful(
            f"Sage found no limit, but this line computes with its word {value.data} as if that "
            "were a number"
        )

    def at(sample: Values) -> Verdict:
        sample = {key: x for key, x in sample.items() if key != name}
        closed, told = substitute(whole, sample), substitute(value, sample)
        local, _, centre, _ = closed.args
        ways = [
            Approach(local, closed.args[1].data, centre, each, {}, step, offset)
            for each in ([side] if side or target.op == "infinity" else [1, -1])
            for step, offset in (((1, 0), (2, 0), (2, 1)) if region.is_integer(name) else [(0, 0)])
        ]
        ways = [
            x for x in ways if all(region.allows({**sample, name: x.place(64, k)}) for k in (0, 1))
        ]
        ways = ways[:1] if region.is_integer(name) else ways
        if told.op != "infinity" and told not in _NO_LIMIT and not evaluate(told).is_finite:
            return outside("the answer has no value")
        implied = same(closed, terms.infinity(0) if told in _NO_LIMIT else told)
        return _check(ways, told, describe(sample), has_floats, implied)

    others = [each for each in region.hypotheses if each not in hypotheses]
    kinds = {key: kind for key, kind in region.kinds.items() if key != name}
    return verdicts.overall(verdicts.samples(Region(kinds, others)), at)


def repair_limit(answer: Answer) -> Iterator[Repair]:
    name, point, side = parts_of_limit(answer.arguments, answer.keywords)
    function = SR(answer.arguments[0])
    whole = terms.call(
        "limit", read(function), terms.variable(name), read(point), terms.number(side)
    )
    yield from corrections.by_the_kernel(whole)
    where = {name: point, "dir": {1: "+", -1: "-", 0: None}[side]}
    yield from corrections.by_other_algorithms(
        answer, lambda **how: function.limit(**where, **how), {"taylor": True}
    )


def _check(
    ways: list[Approach], value: Term, place: str, has_floats: bool, implied: Relation
) -> Verdict:
    seen = []
    for way in ways:
        evaluator = Calculator(128)
        seen.append((way, follow(way, evaluator), evaluator))
    # A side on which the function isn't real is no part of the question.
    real = [item for item in seen if not item[2].doubts.left_the_reals]
    if not seen:
        raise Unknown("the assumptions keep the variable away from the point")
    if value in _NO_LIMIT:
        return _check_absence(real, value.data, place, implied) if real == seen else _UNCLEAR
    estimate = None if value.op == "infinity" else evaluate(value)
    claimed, doubts = estimate or (None, Doubts())
    tolerance = 1e-5 if has_floats else 1e-10
    fits = [_fits(trend, value, claimed, tolerance) for _, trend, _ in real or seen]
    if all(fits):
        if any(_has_poles_all_the_way(way) for way in ways):
            return doubtful(f"{place}there is no limit: the function has poles all the way")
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
            return doubtful(f"{place}there is no limit: the values keep oscillating")
        if fit is False and trend.is_sure and not is_doubtful and lasts(way, trend, evaluator):
            side = "" if len(seen) == 1 else "from above " if way.side > 0 else "from below "
            if claimed is None:
                told = {1: "+Infinity", -1: "-Infinity", 0: "Infinity"}[value.data]
            else:
                told = show_apart(trend.values[-1], claimed)[1]
            words = f"{place}{side}the values {_words(trend)}, not to {told}"
            is_signless = value == terms.infinity(0)
            return doubtful(words) if is_signless else accuse(lambda: implied, words)
    return _UNCLEAR


_UNCLEAR = unchecked("the values were not seen to settle")


def _has_poles_all_the_way(way: Approach) -> bool:
    """Probes miss them, however many there are."""
    parts = list(terms.parts_of(way.body))
    divisors = [terms.call("cos", x.args[0]) for x in parts if x.op == "tan"] + [
        x.args[0]
        for x in parts
        if x.op == "pow" and x.args[1].op == "number" and x.args[1].data < 0
    ]
    waves = (x for x in divisors if terms.contains(x, "sin", "cos") and not way.step)
    return any(all(_has_a_pole(way, x, depth) for depth in (12, 40)) for x in waves)


def _has_a_pole(way: Approach, divisor: Term, depth: int) -> bool:
    evaluator = Calculator(512)

    def value(term: Term, x: Any) -> Any:
        return evaluator.value(term, {way.name: x})

    places = [evaluator.value(way.place(depth, turn), {}).squash() for turn in range(6)]
    places += [places[0] * (1 + evaluator.field(k) / 97) for k in range(1, 12)]
    above = next((x for x in places if value(divisor, x).real() > 0), None)
    below = next((x for x in places if value(divisor, x).real() < 0), None)
    if above is None or below is None:
        return False
    heights = []
    for count in range(1, 241):
        middle = ((above + below) / 2).squash()
        above, below = (middle, below) if value(divisor, middle).real() > 0 else (above, middle)
        heights += [size(value(way.body, middle))] if count % 120 == 0 else []
    return bool(1e3 * heights[0] < heights[1] < RR("inf"))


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
    seen: list[tuple[Approach, Trend, Calculator]], word: str, place: str, implied: Relation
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
    return accuse(lambda: implied, f"{place}the limit exists: the values {_words(trends[0])}")
