"""What Sage says a constant is: zero, real, positive, an integer or a fraction."""

from __future__ import annotations

from sage.all import QQ, RealIntervalField

from ..estimate.operations import estimate
from ..estimate.rough import to_rational
from ..expressions import read
from ..kernel import terms
from ..kernel.statements import Relation
from ..kernel.terms import Term, Unknown
from ..printing import show
from ..records import Answer
from ..search.attempts import closed_theorem
from . import values
from .verdicts import Verdict, agrees, disagrees, doubtful

_BITS = 512


def check_zero(answer: Answer) -> Verdict:
    relation = answer.arguments[0] == 0
    if relation.variables():
        return values.check_truth(answer._replace(arguments=[relation]))
    return _check_equal(_constant(answer), terms.ZERO, answer, "it is exactly 0")


def check_real(answer: Answer) -> Verdict:
    height = terms.call("imag_part", _constant(answer))
    return _check_equal(height, terms.ZERO, answer, "it is real")


def check_sign(answer: Answer) -> Verdict:
    number = _constant(answer)
    if not answer.value and not estimate(number).near.imag().contains_zero():
        return agrees("it is not real")
    symbol = ">" if answer.operation == "is_positive" else "<"
    return values.check_closed(Relation(number, symbol), answer.value)


def check_membership(answer: Answer) -> Verdict:
    number = _constant(answer)
    found = estimate(number, _BITS)
    if not found.is_finite or found.doubts.is_by_convention or found.error > 1e-100:
        raise Unknown("it can't be evaluated closely")
    if answer.operation == "in QQ":
        nearest = RealIntervalField(_BITS)(found.near.real()).simplest_rational()
        if nearest.denominator() > 10**40 and not answer.value:
            return agrees("it is no fraction with a denominator of up to 40 digits")
    else:
        nearest = QQ(to_rational(found.near).round())
    return _check_equal(number, terms.number(nearest), answer, f"it is exactly {nearest}")


def _constant(answer: Answer) -> Term:
    number = read(answer.arguments[-1])
    if terms.contains(number, "float", "infinity"):
        raise Unknown("it holds floats or infinities")
    return number


def _check_equal(number: Term, target: Term, answer: Answer, if_equal: str) -> Verdict:
    """Sage's answer is True just when the number is the target."""
    gap = estimate(terms.subtract(number, target), _BITS)
    if not gap.is_finite or gap.doubts.is_by_convention:
        raise Unknown("it can't be evaluated, or depends on a choice of branch")
    if gap.near.is_nonzero() and not answer.value:
        return agrees("in Arb's balls")
    theorem = closed_theorem(Relation(number, "==", target))
    if theorem and theorem.is_true == answer.value:
        return agrees("exactly")
    if theorem:
        words = (
            if_equal if theorem.is_true else f"it is {show(estimate(_constant(answer)).near, 20)}"
        )
        return disagrees(theorem, f"it is {theorem.is_true}: {words}")
    if gap.near.is_nonzero() or gap.error > 1e-100:
        raise Unknown("it can't be evaluated closely")
    if answer.value:
        return agrees("to 100 digits")
    return doubtful(
        f"to 100 digits {if_equal.replace('exactly ', '')}: False may only mean no proof"
    )
