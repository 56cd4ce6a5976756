"""The gate's lists: Sage's objects whose `==`, `<=` and `in` mean what a mathematician means."""

from __future__ import annotations

from typing import Any

from sage.all import QQ, ZZ, parent
from sage.rings.fraction_field_element import FractionFieldElement
from sage.structure.element import Element, Matrix, Vector

from .answers import in_an_embedding
from .choices import over_the_ring_meant
from .notes import brief, notes, refuse
from .values import RATIONALS, Grid, Opaque, Symbolic, exact_value, is_inexact

# Classes of elements that Sage keeps in a normal form, by the name of one of their bases...
_NORMAL = frozenset(
    """Integer Rational AnInfinity AlgebraicNumber_base NumberFieldElement UniversalCyclotomicFieldElement
    IntegerMod_abstract FiniteRingElement PermutationGroupElement Permutation Partition Composition
    Tableau SetPartition FreeGroupElement AbelianGroupElement FGP_Element DyckWord
    DirichletCharacter""".split()
)
# ...and those for which that holds if it does for their coefficients.
_NORMAL_OVER_A_BASE = frozenset(
    """Polynomial MPolynomial LaurentPolynomial FractionFieldElement Matrix FreeModuleElement
    MatrixGroupElement_base MatrixGroupElement_generic MatrixGroupElement_gap EllipticCurvePoint_field
    QuaternionAlgebraElement_abstract FreeAlgebraElement SymmetricFunctionAlgebra_generic_Element
    Polyhedron_base""".split()
)
_ENUMERATED = ("Partitions_n", "Partitions_all", "StandardPermutations_n")


def _bases(value: Any) -> set[str]:
    return {each.__name__ for each in type(value).__mro__ if each.__module__.startswith("sage.")}


def has_normal_form(value: Any) -> bool:
    bases = _bases(value)
    if bases & _NORMAL:
        return True
    ring = parent(value)
    if "PolynomialQuotientRingElement" in bases:  # Division by the modulus must always work.
        if not ring.modulus().leading_coefficient().is_unit():
            return False
    elif "QuotientRingElement" in bases:  # It is reduced by a Groebner basis.
        if not (
            "MPolynomialRing_base" in _bases(ring.cover_ring()) and ring.base_ring().is_field()
        ):
            return False
    elif not bases & _NORMAL_OVER_A_BASE:
        return False
    base = ring.ring() if isinstance(value, FractionFieldElement) else value.base_ring()
    return base is not ring and has_normal_form(base.one())


def is_a_sequence(value: Any) -> bool:
    """It stands for the list of its entries."""
    if isinstance(value, Grid):
        return value.width is None
    return isinstance(value, Vector) or bool(
        _bases(value) & {"Permutation", "Partition", "Composition"}
    )


def kind_of(value: Any) -> object:
    """Equal values of one kind have equal hashes. None if that can't be relied on."""
    if isinstance(value, RATIONALS):
        return QQ
    if value is None or isinstance(value, str):
        return str
    if isinstance(value, Element) and not isinstance(value, FractionFieldElement):
        if isinstance(value, (Matrix, Vector)) and value.is_mutable():
            return None
        if has_normal_form(value) or is_inexact(value):
            return id(value.parent())
    return None


def _family(value: Any) -> str:
    bases = _bases(value)
    if "PermutationGroup_generic" in bases:
        return "group"
    if "Ideal_generic" in bases and _has_tests_of_ideals(value.ring()):
        return "ideal"
    if "FreeModule_generic" in bases and (value.base_ring() is ZZ or value.base_ring().is_field()):
        return "module" if has_normal_form(value.base_ring().one()) else ""
    return "graph" if "GenericGraph" in bases else ""


def _has_tests_of_ideals(ring: Any) -> bool:
    bases = _bases(ring)
    if ring is ZZ or "NumberField_generic" in bases:
        return True
    is_polynomial = bases & {
        "PolynomialRing_general",
        "PolynomialRing_generic",
        "MPolynomialRing_base",
    }
    return bool(is_polynomial and ring.base_ring().is_field() and has_normal_form(ring.one()))


def compare_structures(symbol: str, left: Any, right: Any) -> bool:
    """An order between two of them is inclusion."""
    if left is right and not isinstance(left, Opaque) and symbol == "==":
        return True
    family = _family(left)
    if not family or family != _family(right) or (family == "graph" and symbol != "=="):
        if symbol != "==":
            refuse(
                f"Sage's order on the likes of {brief(left)} is only for sorting: use is_subgroup or its kin"
            )
        refuse(
            f"Sage's == between {_kind(left)} and {_kind(right)} may go by how they are "
            "presented: convert one side, or use is_isomorphic or its kin"
        )
    notes.trusts[f"Sage's comparison of {family}s"] = None
    if family == "module":
        left, right = (over_the_ring_meant(side, "membership") for side in (left, right))
    if family == "graph":
        if any(label is not None for graph in (left, right) for label in graph.edge_labels()):
            refuse("Sage's == may ignore the labels of edges: compare the edges themselves")
        are_equal = bool(left == right)
    else:
        inside, outside = _is_part(family, left, right), _is_part(family, right, left)
        if symbol != "==":
            small, large = (inside, outside) if "<" in symbol else (outside, inside)
            if family == "group" and not small:
                in_an_embedding(*((left, right) if "<" in symbol else (right, left)))
            return small and ("=" in symbol or not large)
        are_equal = inside and outside
    are_subgroups = all(hasattr(x, "ambient_group") for x in (left, right))
    if (
        family in ("graph", "group")
        and not (are_equal or are_subgroups)
        and left.is_isomorphic(right)
    ):
        refuse("the sides are isomorphic, but not the same: use is_isomorphic")
    return are_equal


def _kind(value: Any) -> str:
    return f"an element of {brief(parent(value))}" if isinstance(value, Element) else brief(value)


def _is_part(family: str, small: Any, large: Any) -> bool:
    if family == "ideal" and small.ring() is not large.ring():
        refuse("the ideals are of different rings")
    if family == "module" and (small.base_ring(), small.degree()) != (
        large.base_ring(),
        large.degree(),
    ):
        refuse("the spaces have different base rings or degrees: give them one ring")
    return all(is_in_structure(large, generator) for generator in small.gens())


def is_in_structure(structure: Any, value: Any) -> bool:
    if isinstance(value, Symbolic) and (number := exact_value(value.term)) is not None:
        value = number
    family, bases = _family(structure), _bases(structure)
    if "Primes" in bases and isinstance(value, RATIONALS):
        notes.trusts["Sage's is_prime"] = None
        return value in ZZ and bool(ZZ(value).is_prime()) and ZZ(value) in structure
    if isinstance(value, Element) and value.parent() is structure:
        return True
    notes.trusts[f"Sage's test of membership in {'a ' + family if family else 'a set'}"] = None
    if family == "group" and "PermutationGroupElement" in _bases(value):
        if list(structure.domain()) == list(range(1, structure.degree() + 1)):
            moved = [x for cycle in value.cycle_tuples() for x in cycle]
            return all(x in structure.domain() for x in moved) and value.cycle_tuples() in structure
    if family == "ideal":
        if isinstance(value, FractionFieldElement) and value.denominator().is_unit():
            value = value.numerator() * value.denominator().inverse_of_unit()
        if structure.ring().has_coerce_map_from(parent(value)):
            return structure.ring()(value) in structure
    if family == "module" and isinstance(value, Vector) and len(value) == structure.degree():
        if structure.base_ring().fraction_field().has_coerce_map_from(value.base_ring()):
            return value in over_the_ring_meant(structure, "membership")
    if bases & set(_ENUMERATED) and (isinstance(value, list) or _bases(value) & _NORMAL):
        if not isinstance(value, RATIONALS) and all(isinstance(x, RATIONALS) for x in value):
            return value in structure
    refuse(
        f"Sage's `in` says False whenever it can't convert, so it isn't believed for {brief(value)} in "
        f"{brief(structure)}: test the defining property"
    )
