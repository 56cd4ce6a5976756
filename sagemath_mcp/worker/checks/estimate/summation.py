"""Add up a series. A finite sum is enclosed; an infinite one is an estimate."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from sage.all import QQ, RR, ZZ

from ..kernel import terms
from ..kernel.balls import Values, is_finite
from ..kernel.functions import substitute
from ..kernel.records import Ball, exact_integer
from ..kernel.terms import Term, Unknown
from .excision import Diverges
from .quadrature import Integral, quadrature
from .rough import (
    Rough,
    error,
    scale_in_bits,
    sharp,
    size,
    widened,
)

_MAX_TERMS = 20_000
_MAX_DIRECT = 4096
_STEADY = ("exp", "log", "gamma", "binomial", "sin", "cos", "zeta", "harmonic_number")


def total(term: Term, at: Values, evaluator: Rough) -> Ball:
    """Return the value of a sum or a product."""
    body, index, start, stop = term.args
    name = index.data
    if start.op == "infinity" and start.data < 0 and term.op == "sum":
        mirrored = substitute(body, {name: terms.negate(index)})
        endless = Term("infinity", (), 1)
        if stop.op != "infinity":
            return total(
                terms.call("sum", mirrored, index, terms.negate(stop), endless), at, evaluator
            )
        halves = ((mirrored, terms.ONE), (body, terms.ZERO))
        return sum(total(terms.call("sum", f, index, a, endless), at, evaluator) for f, a in halves)
    first = _whole(start, at, evaluator)
    if stop.op == "infinity" and stop.data > 0:
        if term.op == "product":
            logarithms = terms.call("sum", terms.call("log", body), *term.args[1:])
            try:
                return total(logarithms, at, evaluator).exp()
            except Diverges as divergence:
                if divergence.sign < 0:
                    return evaluator.field.zero()
                raise
        return _Series(body, name, first, at, evaluator).value()
    last = _whole(stop, at, evaluator)
    if last < first - 1:
        raise Unknown("conventions differ on a range that runs backwards")
    if last - first > _MAX_TERMS:
        raise Unknown("it has too many terms")
    result = evaluator.field(term.op == "product")
    for k in range(first, last + 1):
        value = evaluator.value(body, {**at, name: ZZ(k)})
        result = result + value if term.op == "sum" else result * value
    return result


def _whole(end: Term, at: Values, evaluator: Rough) -> Any:
    value = exact_integer(evaluator.value(end, at))
    if value is None:
        raise Unknown("a bound is not an integer")
    return value


def _reach_of(body: Term, name: str, at: Values) -> Any:
    """Return an index beyond which the terms hold no surprise, or None if there may always be one.

    Powers, factorials and logarithms of linear terms change slowly, beyond their own constants.
    """
    horizon = RR.zero()
    for part in terms.parts_of(body):
        if name not in terms.variables(part) or part.op in ("variable", "mul"):
            continue
        if part.op in ("add", "pow"):
            exponent = part.args[1] if part.op == "pow" else terms.ONE
            if not _is_polynomial(exponent, name):
                return None
        elif part.op not in _STEADY or not all(_is_polynomial(arg, name) for arg in part.args):
            return None
        if part.op == "add":
            moving = [arg for arg in part.args if name in terms.variables(arg)]
            if part is not body and any(terms.contains(arg, *_STEADY) for arg in moving):
                return None
            constants = (arg for arg in part.args if arg not in moving)
            horizon = max([horizon, *(size(Rough(128).value(x, at)) for x in constants)])
            for arg in moving:
                factors = [
                    abs(RR(x.data))
                    for x in arg.args
                    if x.op == "number" and x.data and arg.op == "mul"
                ]
                horizon = max([horizon, *factors, *(1 / x for x in factors)])
    return horizon


def _is_polynomial(term: Term, name: str) -> bool:
    if name not in terms.variables(term) or term.op == "variable":
        return True
    is_plain = term.op in ("add", "mul") or (term.op == "pow" and terms.is_integer(term.args[1]))
    return is_plain and all(_is_polynomial(arg, name) for arg in term.args)


class _Series:
    def __init__(self, body: Term, name: str, first: Any, at: Values, evaluator: Rough) -> None:
        self._body, self._name, self._first, self._at = body, name, first, at
        self._evaluator = evaluator
        self._terms: list[Ball] = []
        self._sums = [evaluator.field.zero()]
        self._digits = 12 if evaluator.bits <= 128 else 30

    def value(self) -> Ball:
        if scale_in_bits(self._body) > 200:
            raise Unknown("its constants are too far from 1")
        horizon = _reach_of(self._body, self._name, self._at)
        self._evaluator.doubts.is_unconfirmed |= horizon is None or horizon > 500
        count = (64 if self._digits < 20 else 384) + 2 * max(0, -int(self._first))
        count += 2 * int(horizon) if horizon is not None and 16 < horizon <= 500 else 0
        if count > _MAX_DIRECT:
            raise Unknown("it has too many terms")
        far = [self._far(count, power) for power in (1, 2, 4, 8, 12, 16, 24, 32, 48, 64, 96, 250)]
        if all(mass < far[-1] * 1.000001 for mass in far[-3:]) and far[-1] > 0:
            self._refuse_if_divergent()
        is_fast = far[4] <= max(far[:4]) * RR(2) ** -200 and max(far[4:]) <= far[4]
        if is_fast and (result := self._directly(count, far[4])) is not None:
            if result.accuracy() < 60 and self._evaluator.bits < 2000:  # Its terms cancel.
                finer = self._evaluator.with_bits(4 * self._evaluator.bits)
                return self._evaluator.field(
                    _Series(self._body, self._name, self._first, self._at, finer).value()
                )
            return result
        if not self._size_far_out(250) < self._size_far_out(32) / 2 and far[-1]:
            if self._size_far_out(250) >= max(self._size_far_out(32), self._size_far_out(8)) > 0:
                raise Diverges("infinity", 0)
            raise Unknown("its terms were not seen to tend to 0")
        for method in (self._by_integral, self._by_shanks):
            try:
                one, other = method(count), method(2 * count + 1)
            except Unknown:
                continue  # The other method may suit it.
            change = size(one - other) + error(other)
            if is_finite(one - other) and change < size(other) * RR(10) ** (3 - self._digits):
                return widened(other, 10 * change)
        raise Unknown("its convergence could not be shown")

    def _term(self, k: Any) -> Ball:
        evaluator = self._evaluator.with_bits(
            max(self._evaluator.bits, 2 * int(abs(k)).bit_length())
        )
        return sharp(self._body, {**self._at, self._name: QQ(k)}, evaluator, good_bits=100)

    def _size_far_out(self, power: int) -> Any:
        return max(size(self._term(2**power + shift)) for shift in (0, 1, 3))

    def _far(self, count: int, power: int) -> Any:
        """Roughly, what the terms add up to over an octave far out."""
        k = abs(self._first) + count * 2**power
        field = self._evaluator.field
        return k * max(size(field(self._term(k + shift).above_abs())) for shift in (0, 1, 3))

    def _refuse_if_divergent(self) -> None:
        evaluator = self._evaluator.with_bits(1024).envelope()
        places = [ZZ(2) ** p + j for p in (200, 220, 240) for j in range(7)]
        shells = [k * evaluator.value(self._body, {**self._at, self._name: k}) for k in places]
        if all(is_finite(x) and x.is_real() and x.real() * shells[0].real() > 0 for x in shells):
            growth = [size(after / before) for before, after in zip(shells, shells[7:])]
            if all(abs(g / growth[0] - 1) < 1e-12 for g in growth) and growth[0] > 1 - 1e-12:
                if scale_in_bits(self._body) < 24:
                    raise Diverges("infinity", 1 if shells[0].real() > 0 else -1)

    def _extend(self, count: int) -> None:
        while len(self._terms) < count:
            k = self._first + len(self._terms)
            self._terms.append(self._evaluator.value(self._body, {**self._at, self._name: k}))
            self._sums.append(self._sums[-1] + self._terms[-1])
        if not is_finite(self._sums[-1]):
            raise Unknown("one of its terms is undefined")

    def _directly(self, count: int, beyond: Any) -> Ball | None:
        while count <= _MAX_DIRECT:
            self._extend(count)
            result = self._sums[count]
            goal = max(size(result) * RR(2) ** (20 - self._evaluator.bits), error(result))
            rest = count * max(map(size, self._terms[count - 16 : count]))
            if rest <= goal:
                rest += beyond + sum(self._far(count, power) for power in range(12))
                if rest <= goal:
                    return widened(result, 16 * rest)
            count *= 2
        return None

    def _by_integral(self, count: int) -> Ball:
        """Gregory's formula: for smooth terms, the rest is an integral and some differences."""
        order = 2 * self._digits // 3 + 4
        self._extend(count + order)
        k = self._first + count
        row = self._terms[count : count + order]
        between = self._term(k + QQ((1, 2)))
        if not size(2 * between - row[0] - row[1]) <= size(row[0]) / 20:
            raise Unknown("its terms are not smooth")
        stretched = terms.multiply(terms.number(k), terms.variable(self._name))
        body = substitute(self._body, {self._name: stretched})
        integral = Integral(body, self._name, terms.ONE, Term("infinity", (), 1), self._at)
        tail = quadrature(integral, self._evaluator, self._digits)
        if not tail.has_converged:
            raise Unknown("quadrature did not converge")
        result = self._sums[count] + k * tail.value
        for coefficient in _gregory(order):
            result += coefficient * row[0]
            row = [after - before for before, after in zip(row, row[1:])]
        return result

    def _by_shanks(self, count: int) -> Ball:
        """Wynn's epsilon algorithm, for terms that alternate, turn or shrink geometrically."""
        width = 2 * (self._digits // 2 + 2) + 1
        self._extend(count + 4 * width)
        if not self._oscillates_or_shrinks(self._terms[count : count + 4 * width]):
            raise Unknown("extrapolation does not suit it")
        field = self._evaluator.with_bits(4 * self._evaluator.bits).field
        sums = [
            self._sums[k] for k in range(count, len(self._terms)) if self._terms[k].is_nonzero()
        ]
        if not sums:
            raise Unknown("its terms seem to end")
        older, row = [field.zero()] * width, [field(x.squash()) for x in sums[:width]]
        best = row[-1]
        noise = (size(best) + error(self._sums[-1])) * RR(2) ** (30 - self._evaluator.bits)
        for column in range(1, len(row)):
            steps = [after - before for before, after in zip(row, row[1:])]
            if any(step.contains_zero() or (column % 2 and size(step) < noise) for step in steps):
                break
            older, row = row, [(x + 1 / step).squash() for x, step in zip(older[1:], steps)]
            best = best if column % 2 else row[-1]
        return widened(self._evaluator.field(best), error(self._sums[-1]))

    def _oscillates_or_shrinks(self, row: list[Ball]) -> bool:
        turns: Callable[[Ball], bool] = lambda x: bool((x * row[0].conjugate()).real() <= 0)  # noqa: E731
        return any(map(turns, row)) or self._far(len(self._terms), 24) < RR(2) ** -500


def _gregory(count: int) -> list[Any]:
    """The coefficients of 1/log(1 + z) - 1/z."""
    series = [QQ.one()]
    for n in range(1, count + 1):
        series.append(-sum(series[n - j] * QQ(((-1) ** j, j + 1)) for j in range(1, n + 1)))
    return series[1:]
