"""Where Sage's exact answer depends on the ring or the class that a value happens to have.

6/2 is an element of a field, and so is no prime. Two things of different classes are unequal,
whatever they stand for. Whoever states a claim means neither.
"""

from __future__ import annotations

from collections.abc import Callable
from types import ModuleType
from typing import Any

from sage.all import QQ, ZZ, Rational, parent
from sage.rings.finite_rings.integer_mod import IntegerMod_abstract
from sage.rings.fraction_field_element import FractionFieldElement
from sage.rings.number_field.number_field_element import NumberFieldElement
from sage.rings.polynomial.multi_polynomial import MPolynomial
from sage.rings.polynomial.polynomial_element import Polynomial
from sage.structure.element import Element, Matrix, RingElement, coercion_model
from sage.symbolic.expression import Expression

from ...patching import wrap_method

_OF_DIVISIBILITY = frozenset(
    "gcd lcm xgcd divides is_prime is_prime_power is_irreducible is_unit is_squarefree factor "
    "divisors prime_divisors prime_factors is_even is_odd quo_rem divmod mod floordiv".split()
)
_WITH_REMAINDER = ("divides", "quo_rem", "divmod", "mod", "floordiv")
# Their == says False if it can't tell.
_WITHOUT_NORMAL_FORM = ("sage.rings.lazy_series", "sage.manifolds", "sage.tensor")


def exact(value: Any) -> Any:
    """Python's own integers, as from range(), would divide into floats."""
    return ZZ(value) if type(value) is int else value


def as_meant(name: str, value: Any) -> Any:
    """In a question of divisibility, a quotient that comes out whole is an integer or a polynomial."""
    if name not in _OF_DIVISIBILITY:
        return value
    if (
        isinstance(value, Expression)
        and value.is_numeric()
        and parent(value.pyobject()) in (ZZ, QQ)
    ):
        value = value.pyobject()
    if isinstance(value, (Rational, FractionFieldElement)) and value.denominator().is_unit():
        return value.numerator() * value.denominator().inverse_of_unit()
    return value


def read_whole_fractions_as_integers() -> None:
    """`as_meant` doesn't reach the calls in the caller's own functions, and this is the usual one."""

    def wrap(method: Callable[..., Any]) -> Callable[..., Any]:
        return lambda self, *given, **named: self in ZZ and ZZ(self).is_prime(*given, **named)

    wrap_method(Rational, "is_prime", wrap)


def divides_in_a_field(name: str, operands: list[Any]) -> bool:
    """There everything divides everything, and Sage divides in an order as in its field."""
    if name not in _OF_DIVISIBILITY:
        return False
    if not all(isinstance(x, (RingElement, int, ModuleType, type(None))) for x in operands):
        return False  # A field or an ideal was asked, as in K.factor(a).
    if any(isinstance(x, NumberFieldElement) for x in operands):
        is_of_an_order = not any(
            x.parent().is_field() for x in operands if isinstance(x, RingElement)
        )
        return name in _WITH_REMAINDER or not is_of_an_order
    is_in_field = any(isinstance(x, (Rational, FractionFieldElement)) for x in operands)
    are_scalars = not any(isinstance(x, (Polynomial, MPolynomial)) for x in operands)
    has_ratio = any(isinstance(x, FractionFieldElement) for x in operands)
    # Sage's gcd and factors of fractions are as expected.
    return is_in_field and (are_scalars or has_ratio) and name in (*_WITH_REMAINDER, "is_unit")


def are_comparable(left: Any, right: Any) -> bool:
    """Sage calls two things unequal whenever it has no common ring for them."""
    left, right = exact(left), exact(right)
    if any(type(x).__module__.startswith(_WITHOUT_NORMAL_FORM) for x in (left, right)):
        return False
    if isinstance(left, Element) and isinstance(right, Element):
        if isinstance(left, Matrix) and isinstance(right, Matrix):
            if left.dimensions() != right.dimensions():
                return True
        try:
            coercion_model.canonical_coercion(left, right)
        except TypeError:
            return False
        return True
    for kind in (list, tuple):
        if isinstance(left, kind) and isinstance(right, kind):
            return all(are_comparable(a, b) for a, b in zip(left, right))
    return isinstance(left, type(right)) or isinstance(right, type(left))


def differ_in_modulus(left: Any, right: Any) -> bool:
    """Sage compares such residues modulo the gcd."""
    are_residues = all(isinstance(x, IntegerMod_abstract) for x in (left, right))
    return are_residues and left.modulus() != right.modulus()
