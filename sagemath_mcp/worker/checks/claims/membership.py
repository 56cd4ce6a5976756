"""Whether a value lies in a ring or a collection. Sage's `in` says False when it can't convert."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import Any

from sage.all import AA, NN, QQ, RR, ZZ, QQbar, parent
from sage.modules.free_module import FreeModule_generic
from sage.structure.element import Element, InfinityElement
from sage.structure.parent import Parent

from ..exact.algebra import Algebra
from ..numeric import terms
from ..numeric.balls import Evaluator, is_finite, sharp, show
from ..numeric.domain import Domain
from ..numeric.terms import Unknown
from . import forms
from .conventions import are_comparable, as_meant, exact
from .evidence import ALGEBRA, BALLS
from .outcomes import Outcome, sentence, settled, undecided
from .scope import BY_FORM, MAY_BE_UNKNOWN, OVER_INTEGERS, Scope

_UNCONVERTED = f"Sage's `in` for a value of another kind (convert it first), {MAY_BE_UNKNOWN}"


class Searches:
    """Python's `in`, which leaves a doubt where a hash, a form or a class may have decided."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._last: tuple[Any, list[Any]] = (None, [])  # A loop may search it many times.

    def contains(self, members: Any, value: Any) -> bool:
        if isinstance(members, Parent) and not isinstance(members, forms.FINITE_SETS):
            return self._in_structure(members, exact(value))
        if isinstance(members, Iterator):
            seen = []
            for member in members:  # It may have no end.
                if member == value:
                    return True
                seen.append(member)
            members = seen
        if isinstance(members, (Element, str, range)) or not isinstance(members, Collection):
            return as_meant("divides", value) in members  # As in an ideal.
        kinds = self._one_of_each_kind(members)
        if value in (members if forms.are_plain([value, *kinds]) else list(members)):
            return True
        if not forms.are_plain([value, *kinds]) and forms.has_variables([value, *members]):
            self._scope.note(f"a search for a formula, {BY_FORM}")
        lengths = {len(x) for x in kinds if isinstance(x, tuple)}
        is_misshapen = isinstance(value, tuple) and lengths and len(value) not in lengths
        if is_misshapen or not all(are_comparable(value, kind) for kind in kinds):
            self._scope.note(_UNCONVERTED)
        return False

    def _one_of_each_kind(self, members: Any) -> list[Any]:
        if self._last[0] is not members:
            self._last = members, list({_kind(x): x for x in members}.values())
        return self._last[1]

    def _in_structure(self, structure: Any, value: Any) -> bool:
        if isinstance(structure, FreeModule_generic) and structure.base_ring() is ZZ:
            self._scope.notes.append(OVER_INTEGERS)
        is_in = value in structure
        if isinstance(value, InfinityElement) if is_in else not _is_truly_outside(value, structure):
            self._scope.note(_UNCONVERTED)
        return is_in


def _kind(value: Any) -> object:
    if isinstance(value, (list, tuple)):
        return type(value), *map(_kind, value)
    return id(parent(value))


def _is_truly_outside(value: Any, structure: Any) -> bool:
    """It is of the members' kind, and still can't be made one of them."""
    if forms.is_symbolic(value):
        return False
    if structure is AA or not structure.is_exact():
        if parent(value) not in (ZZ, QQ, QQbar):
            return False
    try:
        if not are_comparable(value, structure.an_element()):
            return False
    except Exception:  # It is empty, or can name no member.
        return False
    try:
        return structure(value) not in structure
    except Exception as error:  # Some structures can't convert at all.
        return isinstance(error, (TypeError, ValueError, ArithmeticError))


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
        number = Algebra(Domain([], [])).algebraic_value(term)
    except Unknown as reason:
        return undecided(sentence(reason))
    if number is None:
        return undecided(f"It is about {show(ball)}, and is not known to be algebraic.")
    if ring is QQbar or ring is AA or ring is RR:
        is_in = ring is QQbar or number.imag() == 0
    else:
        is_in = number.degree() == 1 and QQ(number) in ring
    return settled(is_in != is_negated, ALGEBRA, f"Its minimal polynomial is {number.minpoly()}.")
