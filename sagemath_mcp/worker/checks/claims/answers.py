"""Refuse those of Sage's answers that are to another question than the one that was likely asked."""

from __future__ import annotations

import inspect
from typing import Any

from sage.all import Integer, QQbar, parent
from sage.rings.polynomial.polynomial_element import Polynomial
from sage.structure.element import Matrix, RingElement, Vector

from .notes import brief, notes, refuse
from .values import is_number

_OF_WEIGHTS = ("by_weight", "use_edge_labels", "weighted")


def require_as_meant(name: str, operands: list[Any], keywords: dict[str, Any], value: Any) -> None:
    """Of one of Sage's functions. A method's owner is the first operand."""
    subject = operands[0] if operands else None
    is_of_a_polynomial = name in ("coefficients", "list") and isinstance(subject, Polynomial)
    if name in ("digits", "bits") or is_of_a_polynomial:
        notes.from_the_lowest = value
    if name in ("variance", "std") and isinstance(subject, (list, tuple, range, Vector)):
        if len(operands) == 1 and not keywords:
            refuse(f"{name}() may divide by n or by n - 1: give bias=True or bias=False")
    if name == "order" and isinstance(subject, RingElement):
        refuse(
            "Sage's order() of a ring's element is the additive one: write multiplicative_order()"
        )
    if name == "is_subgraph" and not value and {"induced", "up_to_isomorphism"} - keywords.keys():
        refuse(
            "is_subgraph() goes by the vertices' labels, and by default asks for an induced one: use "
            "subgraph_search(), or give both `induced` and `up_to_isomorphism`"
        )
    if isinstance(subject, Matrix) and not value:
        if name.endswith("definite") and subject.is_square() and not subject.is_hermitian():
            refuse(
                f"Sage's {name}() is False unless the matrix is Hermitian: for the quadratic form, "
                "ask it of A + A.H"
            )
        if name == "is_triangular" and len(operands) == 1 and not keywords:
            if subject.is_triangular("upper"):
                refuse("Sage's is_triangular() means lower triangular: give 'upper' or 'lower'")
    if value is False and len(operands) == 2 and not keywords:
        _require_a_comparison(name, *operands)
    if hasattr(subject, "edge_labels") and hasattr(subject, name):
        _require_a_word_on_weights(name, subject, operands, keywords)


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


def _require_a_word_on_weights(
    name: str, graph: Any, operands: list[Any], keywords: dict[str, Any]
) -> None:
    if not any(is_number(label) and label != 1 for label in graph.edge_labels()):
        return
    try:  # distance_matrix() hands its options on.
        method = graph.distance_all_pairs if name == "distance_matrix" else getattr(graph, name)
        parameters = inspect.signature(method).parameters
    except ValueError:  # Some compiled methods have none.
        return
    given = {*list(parameters)[: len(operands) - 1], *keywords}
    for option in _OF_WEIGHTS:
        if option in parameters and parameters[option].default is False:
            if not given & {option, "weight_function"}:
                refuse(f"Sage's {name}() ignores the edges' weights: give {option}=True or False")


def require_a_ring_for_roots(polynomial: Any, namespace: dict[str, Any]) -> None:
    """Sage seeks them in the coefficients' ring, which nobody chose for the likes of charpoly()."""
    if not isinstance(polynomial, Polynomial) or not polynomial:
        return
    is_declared = parent(namespace.get(polynomial.variable_name())) is polynomial.parent()
    if not is_declared and QQbar.has_coerce_map_from(ring := polynomial.base_ring()):
        if sum(count for _, count in polynomial.roots()) < polynomial.degree():
            refuse(
                f"roots() would find only those in {brief(ring)}: give a ring, as in roots(QQ), "
                "roots(AA) or roots(QQbar)"
            )
