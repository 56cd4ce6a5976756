"""Refuse a call that leaves to one of Sage's defaults what its writer would likely have otherwise."""

from __future__ import annotations

import inspect
from collections.abc import Sequence
from typing import Any

from sage.all import QQbar, parent
from sage.rings.polynomial.polynomial_element import Polynomial
from sage.structure.element import Vector

from .notes import brief, notes, refuse
from .values import is_number

_OF_WEIGHTS = ("by_weight", "use_edge_labels", "weighted")


def require_options(name: str, subject: Any, args: list[Any], keywords: dict[str, Any]) -> None:
    """The subject is a method's owner, or a function's first argument."""
    if name in ("variance", "std") and isinstance(subject, (list, tuple, range, Vector)):
        if not args and not keywords:
            refuse(f"{name}() may divide by n or by n - 1: give bias=True or bias=False")
    if name in ("Graph", "DiGraph") and "multiedges" not in keywords and _repeats_an_edge(subject):
        refuse("Sage drops an edge that is listed twice: give multiedges=True or False")
    if name == "is_cayley" and "allow_disconnected" in _left_out(subject, name, args, keywords):
        if not subject.is_connected():
            refuse(
                "Sage's is_cayley() wants a connected graph: give allow_disconnected=True or False"
            )
    if name == "volume" and hasattr(subject, "is_full_dimensional"):
        if not (args or "measure" in keywords or subject.is_full_dimensional()):
            refuse("in its ambient space the volume is 0: give measure='induced' or 'ambient'")
    if name in ("integral_points", "S_integral_points"):
        if "both_signs" in _left_out(subject, name, args, keywords):
            refuse(f"Sage's {name}() lists one of P and -P: give both_signs=True or False")
    if name == "variety" and hasattr(subject, "groebner_basis") and ring_in(args, keywords) is None:
        if (field := subject.base_ring()) is not QQbar and field.characteristic() == 0:
            refuse(
                f"variety() would find only points over {brief(field)}: give a ring, as ring=QQbar"
            )
    if name in ("homology", "cohomology", "betti") and hasattr(subject, "euler_characteristic"):
        _require_a_word_on_reduction(name, args[0] if args else keywords.get("dim"), keywords)
    if hasattr(subject, "edge_labels") and hasattr(subject, name):
        _require_a_word_on_weights(name, subject, args, keywords)


def _repeats_an_edge(edges: Any) -> bool:
    if type(edges) is not list or not all(type(x) in (tuple, list) for x in edges):
        return False
    return len({repr(edge[:2]) for edge in edges}) < len(edges)


def _left_out(subject: Any, name: str, args: list[Any], keywords: dict[str, Any]) -> dict[str, Any]:
    """Return the method's parameters that got no value, with their defaults."""
    try:
        parameters = list(inspect.signature(getattr(subject, name)).parameters.values())
    except (AttributeError, ValueError):  # It is no method, or a compiled one with no signature.
        return {}
    return {x.name: x.default for x in parameters[len(args) :] if x.name not in keywords}


def _require_a_word_on_reduction(name: str, dimension: Any, keywords: dict[str, Any]) -> None:
    """Asked for dimension 0, Sage gives the reduced group even with reduced=False."""
    is_said = "subcomplex" not in keywords if name == "betti" else "reduced" in keywords
    if not (is_said if dimension is None else is_number(dimension) and dimension > 0):
        refuse(
            f"Sage's {name}() may be reduced in dimension 0: give a dimension above 0, or write "
            "homology(reduced=False)[0]"
        )


def _require_a_word_on_weights(
    name: str, graph: Any, args: list[Any], keywords: dict[str, Any]
) -> None:
    if name in ("spanning_trees_count", "number_of_spanning_trees") and graph.weighted():
        refuse(f"Sage's {name}() sums the trees' weights: to count, use copy(weighted=False)")
    # distance_matrix() hands its options on.
    method = "distance_all_pairs" if name == "distance_matrix" else name
    defaults = _left_out(graph, method, args if method == name else [], keywords)
    for option in _OF_WEIGHTS:
        if defaults.get(option) is False and "weight_function" not in keywords:
            if any(is_number(label) and label != 1 for label in graph.edge_labels()):
                refuse(f"Sage's {name}() ignores the edges' weights: give {option}=True or False")


def ring_in(args: Sequence[Any], keywords: dict[str, Any]) -> Any:
    return args[0] if args else keywords.get("ring")


def take_polynomial(value: Any, sources: list[Any]) -> None:
    """Note a ring that Sage chose, as for charpoly()."""
    if isinstance(value, Polynomial) and not value.is_gen():
        members = (x for each in sources for x in (each if type(each) is list else [each]))
        if not any(x is value.parent() or isinstance(x, Polynomial) for x in members):
            notes.rings_of_sage.add(value.parent())


def require_a_ring_for_roots(polynomial: Any, namespace: dict[str, Any]) -> None:
    """Sage seeks them in the coefficients' ring, which is right only if a person chose that."""
    if not isinstance(polynomial, Polynomial) or not polynomial:
        return
    is_declared = parent(namespace.get(polynomial.variable_name())) is polynomial.parent()
    if is_declared and polynomial.parent() not in notes.rings_of_sage:
        return
    if QQbar.has_coerce_map_from(ring := polynomial.base_ring()):
        if sum(count for _, count in polynomial.roots()) < polynomial.degree():
            refuse(
                f"roots() would find only those in {brief(ring)}: give a ring, as in roots(QQ), "
                "roots(AA) or roots(QQbar)"
            )
