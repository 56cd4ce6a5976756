"""A quick estimate of a definite integral, by the tanh-sinh rule.

It copes with singular and infinite ends, but it can miss a narrow peak. So it may show that an
answer is right, by meeting it, but never that one is wrong: that takes the kernel.
"""

from __future__ import annotations

import functools
from typing import Any, NamedTuple

from sage.all import RR

from ..kernel import terms
from ..kernel.balls import Values, field_of, is_finite
from ..kernel.records import Ball
from ..kernel.terms import Term, Unknown
from .rough import (
    Rough,
    error,
    size,
    widened,
)

_REACH = 10  # Of the rule's own variable. The last node is 1e-15000 from the end.


class Integral(NamedTuple):
    body: Term
    name: str
    start: Term
    stop: Term
    at: Values  # Of the variables of any operation around it.

    def integrand(self, x: Any, evaluator: Rough) -> Ball:
        return evaluator.value(self.body, {**self.at, self.name: x})


class Quadrature(NamedTuple):
    value: Ball
    mass: Any  # The integral of the modulus, roughly.
    has_converged: bool


@functools.cache
def node(step: int, level: int, bits: int) -> tuple[Ball, Ball]:
    """Return how far from the end of [0, 1] the node lies, and its weight."""
    field = field_of(bits)
    t = field(step) / 2**level
    distance = 1 / (1 + (field.pi() * t.sinh()).exp())
    return distance.squash(), (field.pi() * t.cosh() * distance * (1 - distance)).squash()


def quadrature(integral: Integral, evaluator: Rough, digits: int = 10) -> Quadrature:
    start, stop = integral.start, integral.stop
    if any(end.op == "infinity" and not end.data for end in (start, stop)):
        raise Unknown("an end is an infinity with no sign")
    if start.op != "infinity":
        return _Rule(integral, evaluator, digits).run()
    back = quadrature(integral._replace(start=terms.ZERO, stop=start), evaluator, digits)
    forth = quadrature(integral._replace(start=terms.ZERO), evaluator, digits)
    if stop.op != "infinity":  # The way through 0 may cross a pole.
        back = quadrature(integral._replace(start=stop, stop=start), evaluator, digits)
        return back._replace(value=-back.value)
    has_converged = back.has_converged and forth.has_converged
    return Quadrature(forth.value - back.value, back.mass + forth.mass, has_converged)


class _Rule:
    def __init__(self, integral: Integral, evaluator: Rough, digits: int) -> None:
        self._integral, self._digits = integral, digits
        self._goal = RR(10) ** -digits
        self._evaluators = [evaluator.with_bits(evaluator.bits * n) for n in (1, 4, 16)]
        self._ends: dict[int, tuple[Ball, Ball]] = {}
        self._mass = RR.zero()

    def run(self) -> Quadrature:
        field = self._evaluators[0].field
        total = self._term(False, 0, 0)
        reach = {}
        has_tails = False
        for is_far in (False, True):
            for step in range(1, _REACH + 1):
                term = self._term(is_far, step, 0)
                total += term
                if step >= 3 and size(term) <= self._mass * self._goal / 100:
                    break
            else:
                has_tails = True
            reach[is_far] = step
        value, change = total, RR("inf")
        for level in range(1, 7 + self._digits // 12):
            if has_tails or not is_finite(total):
                break
            for is_far in (False, True):
                for step in range(1, reach[is_far] * 2**level, 2):
                    total += self._term(is_far, step, level)
            value, change = total / 2**level, size(total / 2**level - value)
            mass = self._mass / 2**level
            if level >= 3 and is_finite(value) and change + error(value) <= mass * self._goal:
                return Quadrature(widened(field(value), change + mass * self._goal), mass, True)
        mass = self._mass / 2 ** (level - 1)
        return Quadrature(value, mass if mass < RR("inf") else RR.zero(), False)

    def _term(self, is_far: bool, step: int, level: int) -> Ball:
        distance, weight = node(step, level, self._evaluators[0].bits)
        for evaluator in self._evaluators:  # Close to an end, digits cancel.
            term = weight * self._height(is_far, evaluator.field(distance), evaluator)
            if term.accuracy() > 4 * self._digits or error(term) < self._mass * self._goal / 1e4:
                break
        self._mass += size(term)
        return term

    def _height(self, is_far: bool, distance: Ball, evaluator: Rough) -> Ball:
        integral = self._integral
        is_endless = integral.stop.op == "infinity"
        if evaluator.bits not in self._ends:
            stop = terms.number(integral.stop.data) if is_endless else integral.stop
            ends = (evaluator.value(end, integral.at) for end in (integral.start, stop))
            self._ends[evaluator.bits] = (next(ends), next(ends))
        start, stop = self._ends[evaluator.bits]
        if is_endless:  # Then `stop` is the direction.
            rest = distance if is_far else 1 - distance
            offset = (1 - distance if is_far else distance) / rest
            return stop * integral.integrand(start + stop * offset, evaluator) / (rest * rest)
        length = stop - start
        x = stop - length * distance if is_far else start + length * distance
        return length * integral.integrand(x, evaluator)
