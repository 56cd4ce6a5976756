"""What some facts say of a value or of a relation, with the help of algebra."""

from __future__ import annotations

from typing import Any

from . import signs, terms
from .algebra import Algebra
from .balls import is_finite
from .facts import Facts
from .signs import Signs
from .statements import COMPLEX, INTEGER, REAL, Relation
from .terms import BINDERS, Term, require


def is_of_kind(value: Term, kind: str) -> bool:
    if value.op == "number":
        return kind != INTEGER or terms.is_integer(value)
    ball = Facts.ball(value)
    return is_finite(ball) and (kind == COMPLEX or (kind == REAL and ball.is_real()))


def signs_of_difference(relation: Relation, facts: Facts) -> Signs:
    """A limit that doesn't exist is unequal to every value, and has no order."""
    if not relation.has_infinite_side:
        return facts.signs(relation.difference)
    ranks: list[Any] = []
    for side in (relation.left, relation.right):
        if not all(facts.is_defined(x) for x in terms.parts_of(side) if x.op in BINDERS):
            return signs.ANY
        ranks.append(side.data or 1j if side.op == "infinity" else 0)
    if 1j in ranks:
        return signs.ANY if ranks[0] == ranks[1] else signs.UNREAL
    return frozenset({(ranks[0] > ranks[1]) - (ranks[0] < ranks[1])})


def exact_signs(term: Term, facts: Facts, found: Signs) -> Signs:
    """Narrow the signs that were found for a term, by algebra."""
    if len(found) > 1 and 0 in found and Algebra(facts).is_zero(term):
        return signs.NAUGHT
    if len(found) > 1 and not terms.variables(term):
        if (value := Algebra(facts).algebraic_value(term)) is not None:
            return frozenset({int(value.real().sign()) if value.imag().is_zero() else 1j})
    if len(found) > 1 and 1j in found and Algebra(facts).is_zero(terms.call("imag_part", term)):
        return found - signs.UNREAL
    return found


def between(facts: Facts, name: str, start: Term, stop: Term) -> tuple[Facts, int]:
    """Return the facts with the variable strictly between the ends; and 1 if those rise, or -1."""
    require(name not in terms.variables(start, stop), "a stretch depends on its own variable")
    outer, x = facts.anew(name, COMPLEX), terms.variable(name)
    for end in (start, stop):
        is_real = end.data if end.op == "infinity" else outer.is_defined(end) and outer.is_real(end)
        require(is_real, "an end may not be real")
    rise = signs_of_difference(Relation(stop, ">", start), outer)
    require(rise in (signs.POSITIVE, signs.NEGATIVE), "the order of two ends is not known")
    way = 1 if rise == signs.POSITIVE else -1
    low, high = (start, stop)[::way]
    ends = (Relation(x, symbol, end) for symbol, end in ((">", low), ("<", high)))
    return facts.anew(name, REAL, *(end for end in ends if not end.has_infinite_side)), way
