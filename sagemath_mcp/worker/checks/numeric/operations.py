"""The value of an integral, sum, product or limit that stands inside a term."""

from __future__ import annotations

from sage.all import RR

from .approach import Approach, limit_of
from .balls import Doubts, Evaluator, Values, error, size
from .enclosure import Diverges, enclose
from .functions import Ball
from .oscillation import oscillating
from .quadrature import Integral, estimate
from .summation import total
from .terms import BINDERS, Term, Unknown, contains


class Calculator(Evaluator):
    """An evaluator that also computes integrals, sums, products and limits."""

    def _operation(self, term: Term, at: Values) -> Ball:
        if len(term.args) != 4:
            return super()._operation(term, at)
        return _value_of(term, at, self)


def _value_of(term: Term, at: Values, evaluator: Evaluator) -> Ball:
    body, bound, first, second = term.args
    if term.op == "integrate":
        return _integral(Integral(body, bound.data, first, second, at), evaluator)
    if term.op != "limit":
        return total(term, at, evaluator)
    sides = [int(second.data)] if second.data or first.op == "infinity" else [1, -1]
    values = [limit_of(Approach(body, bound.data, first, side, at), evaluator) for side in sides]
    if not values[0].overlaps(values[-1]):
        raise Unknown("the limits from the two sides differ")
    return values[0]


def _integral(integral: Integral, evaluator: Evaluator) -> Ball:
    digits = 10 if evaluator.bits <= 128 else 30
    evaluator = evaluator.with_bits(min(evaluator.bits, 256))
    rough = estimate(integral, evaluator, 10 if integral.at else digits)
    if not integral.at and not contains(integral.body, *BINDERS):
        inner = Calculator(evaluator.bits, Doubts())
        try:
            tolerance = max(rough.mass, RR(1e-40)) * RR(10) ** -digits
            ball = enclose(integral, inner, tolerance, effort=3000 * digits // 10)
        except Diverges:
            raise
        except Unknown:
            pass  # The estimate may still serve.
        else:
            is_loose = error(ball) > 1e-6 * size(ball) or inner.doubts.is_estimate
            if not (is_loose and rough.has_converged and rough.value.overlaps(ball)):
                evaluator.doubts.is_estimate |= inner.doubts.is_estimate
                evaluator.doubts.is_unconfirmed |= inner.doubts.is_unconfirmed
                evaluator.doubts.is_by_convention |= inner.doubts.is_by_convention
                return ball
            evaluator.doubts.is_estimate = True
            evaluator.doubts.is_unconfirmed |= error(ball) > 1e-6 * rough.mass
            return min(ball, rough.value, key=error)
    if not rough.has_converged:
        ball = oscillating(integral, evaluator)
        evaluator.doubts.is_estimate = True
        return ball
    evaluator.doubts.is_estimate = evaluator.doubts.is_unconfirmed = True
    return rough.value
