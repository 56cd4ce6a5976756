"""Where Sage's exact answer depends on the ring or the class that a value happens to have.

6/2 is an element of a field, and so is no prime. Two things of different classes are unequal,
whatever they stand for. Whoever states a claim means neither.
"""

from __future__ import annotations

from typing import Any

from sage.all import QQ, ZZ, Integer, parent
from sage.categories.number_fields import NumberFields
from sage.rings.finite_rings.integer_mod import IntegerMod_abstract
from sage.structure.element import Element, Matrix, coercion_model

_OF_DIVISIBILITY = frozenset(
    "gcd lcm xgcd divides is_prime is_prime_power is_irreducible is_unit is_squarefree factor "
    "divisors prime_divisors prime_factors is_even is_odd quo_rem mod floordiv".split()
)
# Their == says False if it can't tell.
_WITHOUT_NORMAL_FORM = ("sage.rings.lazy_series", "sage.manifolds", "sage.tensor")


def exact(value: Any) -> Any:
    """Python's own integers, as from range(), would divide into floats."""
    return ZZ(value) if type(value) is int else value


def as_meant(name: str, value: Any) -> Any:
    """In a question of divisibility, a whole rational is an integer."""
    is_whole = name in _OF_DIVISIBILITY and parent(value) is QQ and value.denominator() == 1
    return Integer(value) if is_whole else value


def divides_in_a_field(name: str, operands: list[Any]) -> bool:
    """There everything divides everything. Sage's gcd and factors of fractions are as expected."""
    if name not in _OF_DIVISIBILITY:
        return False
    rings = [x.parent() for x in operands if isinstance(x, Element)]
    if not all(ring is ZZ or ring in NumberFields() for ring in rings):
        return False
    is_plain = name not in ("divides", "is_unit", "quo_rem", "mod", "floordiv")
    return any(ring is not ZZ and not (ring is QQ and is_plain) for ring in rings)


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
