"""Estimate a definite integral with Arb's integrator, which misses no peak.

That needs a bounded integrand on a finite range. So the places where the integrand has no bound
are found and cut out, as are infinite ends. What is cut out is judged by how fast it is seen to
shrink.
"""

from __future__ import annotations

from typing import Any

from sage.all import QQ, RR

from ..kernel import intervals
from ..kernel.balls import is_finite
from ..kernel.records import Ball
from ..kernel.terms import Term, Unknown, contains
from .approach import is_slow
from .quadrature import Integral
from .rough import (
    Rough,
    exactly,
    reach,
    scale_in_bits,
    sharp,
    size,
    to_rational,
    widened,
)

_DEPTH = 150  # Halvings, in the search for a singular point.
_OCTAVES = 200  # Doublings, on the way to infinity.
_SEARCH_BITS = 384
_MAX_BOXES = 6000


class Diverges(Unknown):
    def __init__(self, place: str, sign: int) -> None:
        super().__init__(f"it seems to diverge at {place}")
        self.sign = sign  # 0 if the two sides of a pole may cancel, as in a principal value.


def excised(integral: Integral, evaluator: Rough, tolerance: Any, effort: int = 8000) -> Ball:
    """`tolerance` is absolute, and `effort` is the most evaluations for each piece."""
    ends = [_place(end, integral, evaluator) for end in (integral.start, integral.stop)]
    if ends[0] > ends[1]:
        turned = integral._replace(start=integral.stop, stop=integral.start)
        try:
            return -excised(turned, evaluator, tolerance, effort)
        except Diverges as divergence:
            divergence.sign *= -1
            raise
    if contains(integral.body, "abs", "sgn", "floor", "ceil", "max", "min"):
        if not all(evaluator.field(value).is_real() for value in integral.at.values()):
            raise Unknown("a parameter is not real")
    return _Excision(integral, evaluator, RR(tolerance), effort).run(*ends)


def _place(end: Term, integral: Integral, evaluator: Rough) -> Any:
    if end.op == "infinity":
        return RR("inf") * end.data
    ball = evaluator.with_bits(_SEARCH_BITS).value(end, integral.at)
    if not (is_finite(ball) and ball.is_real()):
        raise Unknown("an end is not real")
    return to_rational(ball)


class _Excision:
    def __init__(self, integral: Integral, evaluator: Rough, tolerance: Any, effort: int):
        self._integral, self._tolerance, self._effort = integral, tolerance, effort
        self._evaluator = evaluator.with_bits(evaluator.bits)
        self._fine = evaluator.with_bits(_SEARCH_BITS)
        self._left_out = RR.zero()
        self._body = exactly(integral.body)

    def run(self, low: Any, high: Any) -> Ball:
        integral, field = self._integral, self._evaluator.field
        extent = max([abs(end) for end in (low, high) if end.parent() is QQ] + [1])
        edges = []
        for end, term, sign in ((low, integral.start, -1), (high, integral.stop, 1)):
            if term.op == "infinity":
                edges.append(self._cut_tail(2 * sign * QQ(extent)))
            else:
                edges.append(end)
        low, high = edges
        first, last = (
            field(edge) if term.op == "infinity" else self._evaluator.value(term, integral.at)
            for edge, term in zip(edges, (integral.start, integral.stop))
        )
        marks = [first]
        points = self._singular_points(low, high)
        for before, point, after in zip([low, *points], points, [*points[1:], high]):
            rooms = [(before - point) / 2, (after - point) / 2]
            gaps = self._cut_around(point, [room for room in rooms if room])
            if rooms[0]:
                marks.append(field(point + gaps[0]))
            else:
                marks.pop()
            if rooms[1]:
                marks.append(field(point + gaps[-1]))
        marks += [last] if len(marks) % 2 else []
        total = sum(self._arb(a, b) for a, b in zip(marks[::2], marks[1::2]))
        if not is_finite(total):
            raise Unknown("quadrature did not converge")
        return widened(total, self._left_out)

    def _arb(self, start: Ball, stop: Ball) -> Ball:
        evaluator = self._evaluator

        def integrand(x: Ball, analytic: bool) -> Ball:
            if not analytic and x.is_real() and x.accuracy() < 40:
                return self._over(intervals.intervals_of(evaluator.bits)(x.real()), evaluator)
            evaluator.analytic = analytic
            try:
                return self._integral.integrand(x, evaluator)
            finally:
                evaluator.analytic = False

        options = {"abs_tol": self._tolerance, "eval_limit": self._effort, "use_heap": True}
        relative = min(RR(2) ** -30, self._tolerance * 100)
        return evaluator.field.integral(
            integrand, start, stop, rel_tol=relative, depth_limit=self._effort, **options
        )

    def _over(self, stretch: Any, evaluator: Rough) -> Ball:
        """Bound the integrand over a real interval."""
        integral = self._integral
        if not integral.at:
            try:
                values = intervals.bound(self._body, {integral.name: stretch}, evaluator.bits)
                if not intervals.is_bounded(values):
                    return evaluator.undefined()
                return evaluator.field(values)
            except Unknown:
                pass  # It may not be real, and balls can do without that.
        return integral.integrand(evaluator.field(stretch), evaluator)

    def _singular_points(self, low: Any, high: Any) -> list[Any]:
        field = intervals.intervals_of(_SEARCH_BITS)
        boxes, width, spent = [low], high - low, 0
        finest = min(width, 1) / QQ(2) ** _DEPTH
        while True:
            spent += len(boxes)
            boxes = [x for x in boxes if not is_finite(self._over(field(x, x + width), self._fine))]
            if not boxes or width <= finest:
                break
            if spent > _MAX_BOXES:
                raise Unknown("the integrand's singularities could not be told apart")
            width /= 2
            boxes = [x + shift for x in boxes for shift in (0, width)]
        points: list[Any] = []
        for x in boxes:
            if not points or x - points[-1] > 1000 * width:
                points.append(x)
        near = 1000 * width
        return [low if x - low < near else high if high - x < near else x for x in points]

    def _height(self, x: Any) -> Ball:
        at = {**self._integral.at, self._integral.name: x}
        return sharp(self._integral.body, at, self._fine.envelope(), good_bits=60)

    def _cut_around(self, point: Any, rooms: list[Any]) -> list[Any]:
        """Return how much to leave out on each side of a singular point."""
        sides = []
        for room in rooms:
            nearest = min(abs(room), 1) / QQ(2) ** (_DEPTH - 50)
            gaps = [room / QQ(4) ** k for k in range(200) if abs(room) / QQ(4) ** k > nearest]
            sides.append((gaps, [abs(gap) * self._height(point + gap) for gap in gaps]))
        signs = [self._sign_of_divergence(shells) for _, shells in sides]
        if any(signs):
            place = f"{self._integral.name} = {round(float(point), 9) + 0.0:.6g}"
            raise Diverges(place, 0 if -1 in signs and 1 in signs else signs[0] or signs[-1])
        return [self._cut(gaps, [8 * reach(x) for x in shells]) for gaps, shells in sides]

    def _cut_tail(self, start: Any) -> Any:
        octaves = _OCTAVES + 2 * scale_in_bits(self._integral.body)
        if octaves > 3 * _OCTAVES:
            raise Unknown("its constants are too far from 1")
        self._evaluator.doubts.is_unconfirmed |= is_slow(self._integral.body, self._integral.name)
        places = [start * QQ(2) ** k for k in range(octaves)]
        sign = self._sign_of_divergence([abs(x) * self._height(x) for x in places[80:100]])
        if sign:
            raise Diverges("infinity", sign)
        field = intervals.intervals_of(64)
        coarse = self._evaluator.with_bits(64)
        bounds = []
        for x in places:
            height = self._over(field(x).union(field(2 * x)), coarse)
            bounds.append(abs(x) * size(coarse.field(height.above_abs())))
        return self._cut(places, bounds)

    def _cut(self, places: list[Any], masses: list[Any]) -> Any:
        """Return the first place beyond which the masses add up to little."""
        last, middle = max(masses[-4:]), max(masses[len(masses) // 2 :][:4])
        if not (last <= middle / 256 and last < RR("inf")):
            raise Unknown("its convergence could not be shown")
        rest, index = 16 * last, len(masses)
        while index > 1 and rest + masses[index - 1] <= 100 * self._tolerance:
            index -= 1
            rest += masses[index]
        self._left_out += rest
        return places[min(index, len(places) - 1)]

    def _sign_of_divergence(self, shells: list[Ball]) -> int:
        """Only a steady power counts: with a logarithm, growth may turn into decay much later."""
        shells = shells[-12:]
        if not all(is_finite(x) and x.is_real() and x.accuracy() > 50 for x in shells):
            return 0
        ratios = [after / before for before, after in zip(shells, shells[1:])]
        is_steady = all(size(ratio - ratios[0]) < 1e-11 for ratio in ratios)
        if (
            is_steady
            and ratios[0].real().mid() > 1 - 1e-11
            and scale_in_bits(self._integral.body) < 24
        ):
            return 1 if shells[-1].real() > 0 else -1
        return 0
