"""Whether a symbolic number lies in a ring. Sage's own `in` says False when it can't convert."""

from __future__ import annotations

from typing import Any

from sage.all import AA, NN, QQ, RR, ZZ, QQbar

from ..exact.algebra import Algebra
from ..numeric import terms
from ..numeric.balls import Evaluator, is_finite, sharp, show
from ..numeric.domain import Domain
from ..numeric.terms import Unknown
from .evidence import ALGEBRA, BALLS
from .outcomes import Outcome, sentence, settled, undecided


def decide(value: Any, ring: Any, is_negated: bool) -> Outcome:
    if not any(ring is known for known in (ZZ, NN, QQ, AA, QQbar, RR)):
        return undecided(
            "A symbolic value's membership is decided for ZZ, NN, QQ, AA, QQbar and RR only."
        )
    try:
        term = terms.read(value)
        if terms.variables(term) or terms.contains(term, "float"):
            raise Unknown("it has variables or floats")
        ball = sharp(term, {}, Evaluator(256), good_bits=1000, most_bits=5000)
        if not is_finite(ball):
            raise Unknown("it could not be evaluated")
        is_unreal = ring is not QQbar and not ball.imag().contains_zero()
        if is_unreal or (ring in (ZZ, NN) and not ball.contains_integer()):
            return settled(is_negated, BALLS, f"It is {show(ball, 40)}.")
        if ring is RR and ball.is_real():
            return settled(not is_negated, BALLS, f"It is {show(ball)}.")
        exact = Algebra(Domain([], [])).algebraic_value(term)
    except Unknown as reason:
        return undecided(sentence(reason))
    if exact is None:
        return undecided(f"It is about {show(ball)}, and is not known to be algebraic.")
    if ring is QQbar or ring is AA or ring is RR:
        is_in = ring is QQbar or exact.imag() == 0
    else:
        is_in = exact.degree() == 1 and QQ(exact) in ring
    return settled(is_in != is_negated, ALGEBRA, f"Its minimal polynomial is {exact.minpoly()}.")
