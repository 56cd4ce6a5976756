"""See what a term does as its variable nears a point, by probing very far in."""

from __future__ import annotations

from typing import Any, NamedTuple

from sage.all import QQ, RR, ZZ

from ..kernel import terms
from ..kernel.balls import Values, is_finite
from ..kernel.records import Ball
from ..kernel.terms import Term, Unknown
from .rough import (
    Rough,
    error,
    reach,
    scale_in_bits,
    sharp,
    size,
    widened,
)

_DEPTHS = (64, 128, 256, 512)
_SHALLOW_DEPTHS = (3, 4, 6, 8)
# Unremarkable factors, so that no periodic function looks constant.
_FACTORS = [QQ((n, 1009)) for n in (1187, 1523, 1301, 1777, 1093, 1951)]
_LOGARITHMS = ("log", "arcsinh", "arccosh", "arctanh", "lambert_w", "harmonic_number", "psi")


class Trend(NamedTuple):
    kind: str  # settles, grows, wanders or unclear
    values: list[Ball]  # From the farthest probe to the nearest.
    is_sure: bool  # Whether it is evidence enough against an answer.

    @property
    def limit(self) -> Ball:
        last = self.values[-1]
        return widened(last, 4 * reach(last - self.values[-2]))

    @property
    def sign(self) -> int:
        """Of a value that grows: 0 unless it stays real and on one side."""
        signs = {(x.real() > 0) - (x.real() < 0) if x.is_real() else 0 for x in self.values}
        return int(signs.pop()) if len(signs) == 1 else 0


class Approach(NamedTuple):
    body: Term
    name: str
    point: Term
    side: int  # 1 from above and -1 from below. An infinite point has only one side.
    at: Values
    step: int = 0  # For a variable that runs through the integers: 1, or 2 with `offset`.
    offset: int = 0

    def place(self, depth: int, turn: int) -> Term:
        factor = _FACTORS[turn % len(_FACTORS)]
        if self.point.op != "infinity":
            return terms.add(self.point, terms.number(self.side * factor / ZZ(2) ** depth))
        far = self.point.data * factor * ZZ(2) ** depth
        if self.step:
            far = self.step * (2 * far.floor() + turn % 2) + self.offset
        return terms.number(far)

    def probe(self, depth: int, turn: int, evaluator: Rough) -> Ball:
        bits = 256 * (1 + depth // 128)
        place = evaluator.with_bits(16 * bits).value(self.place(depth, turn), self.at)
        at = {**self.at, self.name: place}
        for factor in (1, 4, 16):
            value = evaluator.with_bits(factor * bits).value(self.body, at)
            if is_finite(value) and (
                value.accuracy() > depth + 60 or error(value) < RR(4) ** -depth
            ):
                break
        return value


def is_slow(term: Term, name: str) -> bool:
    """A logarithm of a logarithm, or one beside a large constant, may turn beyond any probe."""
    logarithms = [
        x for x in terms.parts_of(term) if x.op in _LOGARITHMS and name in terms.variables(x)
    ]
    is_nested = any(terms.contains(arg, *_LOGARITHMS) for x in logarithms for arg in x.args)
    return is_nested or bool(logarithms and scale_in_bits(term) > 16)


def follow(approach: Approach, evaluator: Rough) -> Trend:
    if approach.point.op == "infinity" and not approach.point.data:
        raise Unknown("the point is an infinity with no sign")
    scale = max(scale_in_bits(approach.body), scale_in_bits(approach.point))
    stretch = 1 + scale // 16
    is_sure = stretch <= 32 and not is_slow(approach.body, approach.name)
    for depths in ([min(stretch, 32) * depth for depth in _DEPTHS], _SHALLOW_DEPTHS):
        values = [approach.probe(depth, turn, evaluator) for turn, depth in enumerate(depths)]
        if all(is_finite(x) and (x.accuracy() > 30 or error(x) < 1e-30) for x in values):
            break
        is_sure = False  # A tower of exponentials can't be evaluated far out.
    else:
        raise Unknown("it can't be evaluated near the point")
    steps = [size(after - before) for before, after in zip(values, values[1:])]
    noise = 4 * sum(map(error, values))
    is_shrinking = all(b <= a / 1000 + noise for a, b in zip(steps, steps[1:]))
    sizes = list(map(size, values))
    # Between the probes a wave may come near 0 under a fraction bar, or near 1 under a power.
    envelope = evaluator.envelope(2 ** (depths[-1] // 8) + 4)
    over_all_phases = values[-1] if approach.step else approach.probe(depths[-1], 3, envelope)
    if not is_finite(over_all_phases) or error(over_all_phases) > max(sizes[-1], 1):
        return Trend("wanders" if is_sure and sizes[-1] > 1e-3 else "unclear", values, False)
    is_tight = error(over_all_phases) <= 1e-12 * max(sizes[-1], 1)
    if is_tight and is_shrinking and steps[-1] <= 1e-12 * max(sizes[-1], 1) < RR("inf"):
        return Trend("settles", values, is_sure)
    is_growing = all(b > 1.05 * a or b.is_infinity() for a, b in zip(sizes, sizes[1:]))
    if is_growing and sizes[-1] > 3 and not over_all_phases.contains_zero():
        return Trend("grows", values, is_sure and sizes[-1] > 100 * sizes[0])
    around = [approach.probe(depths[-1], turn, evaluator) for turn in range(len(_FACTORS))]
    spread = max(size(x - around[0]) for x in around)
    if is_sure and spread > max(map(size, around)) / 10 and spread > 1e-3:
        return Trend("wanders", around, False)
    return Trend("unclear", values, False)


def lasts(approach: Approach, trend: Trend, evaluator: Rough) -> bool:
    """Probe far beyond, where a power of a logarithm gives way at last, if that can be done."""
    point = approach.point
    for bits in (24, 1000) if terms.contains(approach.body, *_LOGARITHMS) else (24,):
        distance = evaluator.with_bits(2048).field(2) ** (ZZ(2) ** bits)
        if point.op == "infinity":
            place = point.data * distance
        else:
            place = evaluator.value(point, approach.at) + approach.side / distance
        at = {**approach.at, approach.name: place}
        value = sharp(
            approach.body, at, evaluator.with_bits(2048 if bits > 24 else 128), good_bits=20
        )
        if not is_finite(value):
            continue
        if trend.kind == "settles":
            if not value.overlaps(widened(trend.limit, 1e-9 * size(trend.limit) + 1e-300)):
                return False
        elif abs(value) < abs(trend.values[-1]):
            return False
    return True


def limit_of(approach: Approach, evaluator: Rough) -> Any:
    """Return the limit as a ball, or raise Unknown."""
    trend = follow(approach, evaluator)
    if trend.kind != "settles" or not trend.is_sure or not lasts(approach, trend, evaluator):
        raise Unknown("the values were not seen to settle")
    return trend.limit
