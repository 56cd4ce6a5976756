"""Refuse those of Sage's answers that are to another question than the one that was likely asked."""

from __future__ import annotations

import itertools
from typing import Any

from sage.all import Integer
from sage.rings.ideal import Ideal_generic
from sage.rings.number_field.number_field_element import NumberFieldElement
from sage.rings.polynomial.multi_polynomial import MPolynomial
from sage.rings.polynomial.polynomial_element import Polynomial
from sage.structure.element import Matrix, RingElement

from .notes import brief, notes, refuse

_AS_IN_THE_FIELD = "is_prime is_square is_nth_power sqrt nth_root factor gcd".split()
_OF_DOMAINS = ("is_nilpotent", "divides", "is_square")
# They say False of every ring whose class has no method of its own.
_PLACEHOLDERS = ("Rings.ParentMethods.is_commutative", "Rings.ParentMethods.is_noetherian")


def require_as_meant(name: str, operands: list[Any], keywords: dict[str, Any], value: Any) -> None:
    """Of one of Sage's functions. A method's owner is the first operand."""
    subject: Any = operands[0] if operands else None
    is_of_a_polynomial = name in ("coefficients", "list") and isinstance(subject, Polynomial)
    if name in ("digits", "bits") or is_of_a_polynomial:
        notes.from_the_lowest = value
    if name == "order" and isinstance(subject, RingElement):
        refuse(
            "Sage's order() of a ring's element is the additive one: write multiplicative_order()"
        )
    if hasattr(subject, "edge_labels"):
        _of_a_graph(name, subject, keywords, value)
    if name == "is_neighborly" and len(operands) + len(keywords) > 1:
        refuse("Sage's is_neighborly() ignores k: compare neighborliness() with it")
    if name.startswith(("n_vertices", "vertices")) and hasattr(subject, "n_lines"):
        if subject.n_lines():
            refuse("a polyhedron with a line has no vertices, and Sage's are representatives")
    if name == "cardinality" and type(subject).__name__.startswith("Set_object_union"):
        refuse("Sage adds the sizes in such a union, though its parts may meet: list their members")
    if name in ("normalizes", "normalizer", "centralizer", "intersection") and len(operands) == 2:
        if value is not True:
            in_an_embedding(operands[1], subject)
    if isinstance(subject, Matrix) and not value:
        if name.endswith("definite") and subject.is_square() and not subject.is_hermitian():
            refuse(
                f"Sage's {name}() is False unless the matrix is Hermitian: for the quadratic form, "
                "ask it of A + A.H"
            )
        if name == "is_triangular" and len(operands) == 1 and not keywords:
            if subject.is_triangular("upper"):
                refuse("Sage's is_triangular() means lower triangular: give 'upper' or 'lower'")
    if value is False and len(compared := [*operands, *keywords.values()]) == 2:
        _require_a_comparison(name, *compared)
    _require_a_method_for_it(name, subject, operands, value)
    _require_the_ring_itself(name, subject, has_more=len(operands) + len(keywords) > 1)


def _of_a_graph(name: str, graph: Any, keywords: dict[str, Any], value: Any) -> None:
    if name == "is_subgraph" and not value and {"induced", "up_to_isomorphism"} - keywords.keys():
        refuse(
            "is_subgraph() goes by the vertices' labels, and by default asks for an induced one: use "
            "subgraph_search(), or give both `induced` and `up_to_isomorphism`"
        )
    if name == "is_eulerian" and value is False and graph.is_eulerian():
        refuse("Sage's is_eulerian(path=True) is False where the trail is closed: leave out `path`")
    if name == "is_regular" and graph.is_directed():
        refuse("Sage's is_regular() adds a digraph's two degrees: use in_degree() and out_degree()")
    if name == "is_transitive" and graph.is_directed() and type(value) is bool:
        after = {vertex: set(graph.neighbors_out(vertex)) for vertex in graph}
        if value != all(after[b] <= after[a] for a in after for b in after[a]):
            refuse("Sage's is_transitive() miscounts loops: state it with all(...) and has_edge()")


def _require_a_method_for_it(name: str, subject: Any, operands: list[Any], value: Any) -> None:
    if value is False and getattr(getattr(subject, name, 0), "__qualname__", "") in _PLACEHOLDERS:
        if name != "is_commutative" or not _has_a_commutator(subject):
            refuse(f"Sage's {name}() is False for any ring that it has no test for")
    if name in ("reduce", "mod"):
        ideals = (x for x in operands if isinstance(x, Ideal_generic))
        if any(type(x).reduce is Ideal_generic.reduce for x in ideals):
            refuse(
                f"Sage's {name}() changes nothing modulo such an ideal: use a quotient ring, or %"
            )
    if name in _OF_DOMAINS and value is False:
        if isinstance(subject, Matrix if name == "is_nilpotent" else (Polynomial, MPolynomial)):
            if not subject.base_ring().is_integral_domain():
                refuse(f"Sage's {name}() holds only over a domain: give the power or the factor")
    if name in ("is_similar", "is_diagonalizable") and id(subject) in notes.over_integers:
        if value is True and len(operands) == 1 + (name == "is_similar"):
            refuse(f"Sage's {name}() answers over a field, and not over ZZ: write matrix(QQ, ...)")


def _has_a_commutator(ring: Any) -> bool:
    some = itertools.islice(ring.gens() if hasattr(ring, "gens") else (), 8)
    return any(a * b != b * a for a, b in itertools.combinations(some, 2))


def _require_the_ring_itself(name: str, subject: Any, *, has_more: bool) -> None:
    """In number fields, Sage may answer for the maximal order, or over QQ."""
    ring = subject.parent() if isinstance(subject, NumberFieldElement) else subject
    if name in _AS_IN_THE_FIELD and ring is not subject and not ring.is_field():
        if not ring.is_maximal():
            refuse(
                f"Sage's {name}() answers for the maximal order or the field, and this order is smaller"
            )
    if name == "is_prime" and isinstance(subject, Ideal_generic):
        if hasattr(subject, "number_field") and subject.is_zero():
            refuse("Sage's is_prime() is False of a number field's zero ideal, as it isn't maximal")
    if name in ("galois_group", "norm", "trace") and hasattr(ring, "relative_polynomial"):
        if name == "galois_group" and not ring.is_absolute():
            refuse("Sage's galois_group() is over QQ: use automorphisms(), or absolute_field()")
        if not (ring.is_absolute() or has_more):
            refuse(f"Sage's {name}() is down to QQ: give the field, as in {name}(K)")


def in_an_embedding(small: Any, large: Any) -> None:
    """The one is no subgroup of the other, or no normal one, on the points that Sage gave it."""
    if type(small).__module__.endswith("permgroup_named") and hasattr(large, "degree"):
        is_whole = type(small).__name__.startswith(("SymmetricGroup", "AlternatingGroup"))
        has_one_place = is_whole and small.degree() == large.degree()
        if not has_one_place and Integer(small.order()).divides(large.order()):
            refuse(
                f"{brief(small)} may lie in the other group in another way than Sage puts it: give "
                "its generators, or use is_isomorphic on subgroups"
            )


def _require_a_comparison(name: str, one: Any, other: Any) -> None:
    """Sage also says False of two things that it has no way to compare."""
    if name in ("is_subgroup", "is_normal"):
        in_an_embedding(one, other)
    if advice := _how_to_compare(name, one, other):
        refuse(f"Sage's {name}() is False whenever it can't compare the two: {advice}")


def _how_to_compare(name: str, one: Any, other: Any) -> str:
    if name == "is_isomorphic" and _is_abstract_abelian(one):
        return "" if _is_abstract_abelian(other) else "convert with permutation_group()"
    if name == "is_subgroup_of" or (name == "is_subgroup" and _is_abstract_abelian(one)):
        is_alike = _ambient_of(one) is _ambient_of(other)
        return "" if is_alike else "make both with subgroup() of one group"
    is_a_curve = name == "is_isomorphic" and hasattr(one, "a_invariants")
    if name in ("is_subspace", "is_submodule") or is_a_curve:
        return "" if one.base_ring() is other.base_ring() else "give them one base ring"
    if name in ("is_subring", "is_suborder") and _may_embed(one, other):
        is_alike = name == "is_suborder" and _ambient_of(one) is _ambient_of(other)
        return "" if is_alike else "ask whether Hom() or embeddings() has a map"
    return ""


def _is_abstract_abelian(group: Any) -> bool:
    """As are a ring's units and a class group."""
    return any(base.__name__ == "AbelianGroup_class" for base in type(group).__mro__)


def _ambient_of(structure: Any) -> Any:
    for name in ("ambient_group", "ambient"):
        if hasattr(structure, name):
            return getattr(structure, name)()
    return structure


def _may_embed(small: Any, large: Any) -> bool:
    if small.characteristic() != large.characteristic():
        return False
    if small.characteristic() == 0 and small.is_field() and not large.is_field():
        return not small.has_coerce_map_from(large)  # As QQ in ZZ, and not as in QQ[x].
    if all(x.is_field() and x.is_finite() for x in (small, large)):
        return bool(Integer(small.degree()).divides(large.degree()))
    if all(hasattr(x, "absolute_degree") for x in (small, large)):
        return bool(Integer(small.absolute_degree()).divides(large.absolute_degree()))
    return True
