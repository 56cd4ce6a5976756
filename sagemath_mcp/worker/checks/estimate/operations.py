"""Estimate a term, with the integrals, sums, products and limits that stand in it."""

from __future__ import annotations

from typing import Any, NamedTuple

from sage.all import RR

from ..kernel import terms
from ..kernel.balls import Values, is_finite
from ..kernel.records import Ball, Undefined
from ..kernel.terms import BINDERS, Term, Unknown, contains
from .approach import Approach, limit_of
from .excision import Diverges, excised
from .oscillation import oscillating
from .quadrature import Integral, quadrature
from .rough import Doubts, Rough, error, sharp, size
from .summation import total


class Estimate(NamedTuple):
    """A likely value. Its ball's radius is a guess at its error, and bounds nothing."""

    near: Ball
    doubts: Doubts

    @property
    def is_finite(self) -> bool:
        return is_finite(self.near)

    @property
    def error(self) -> Any:
        return error(self.near)


def estimate(term: Term, bits: int = 128, blur: float = 0, most_bits: int = 2100) -> Estimate:
    """Of a term with no variables. `blur` is the relative error of its floats."""
    calculator = Calculator(bits, blur=blur)
    most_bits = 0 if contains(term, "float") else most_bits
    return Estimate(sharp(term, {}, calculator, most_bits=most_bits), calculator.doubts)


class Calculator(Rough):
    def _operation(self, term: Term, at: Values) -> Ball:
        body, bound, first, second = term.args
        if self.analytic:
            raise Undefined("it is not known to be holomorphic")
        if term.op == "integrate":
            return _integral(Integral(body, bound.data, first, second, at), self)
        if term.op != "limit":
            return total(term, at, self)
        is_one_sided = first.op == "infinity" or second in (terms.ABOVE, terms.BELOW)
        sides = [int(second.data)] if is_one_sided else [1, -1]
        values = [limit_of(Approach(body, bound.data, first, side, at), self) for side in sides]
        if not values[0].overlaps(values[-1]):
            raise Unknown("the limits from the two sides seem to differ")
        return values[0]


def _integral(integral: Integral, evaluator: Rough) -> Ball:
    digits = 10 if evaluator.bits <= 128 else 30
    evaluator = evaluator.with_bits(min(evaluator.bits, 256))
    rough = quadrature(integral, evaluator, 10 if integral.at else digits)
    if not integral.at and not contains(integral.body, *BINDERS):
        try:
            tolerance = max(rough.mass, RR(1e-40)) * RR(10) ** -digits
            ball = excised(integral, evaluator, tolerance, effort=3000 * digits // 10)
        except Diverges:
            raise
        except Unknown:
            pass  # The quick rule may still serve.
        else:
            if not (rough.has_converged and rough.value.overlaps(ball)):
                return ball
            evaluator.doubts.is_unconfirmed |= error(ball) > 1e-6 * max(rough.mass, size(ball))
            return min(ball, rough.value, key=error)
    if not rough.has_converged:
        return oscillating(integral, evaluator)
    evaluator.doubts.is_unconfirmed = True
    return rough.value
