"""What Sage chooses where a person has not: one of several right answers, an order, or a ring."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from sage.all import AA, QQ, ZZ, QQbar, parent
from sage.categories.rings import Rings
from sage.structure.element import Matrix, Vector
from sage.structure.factorization import Factorization
from sage.structure.parent import Parent

from .notes import notes, refuse
from .values import RATIONALS

_MAX_KEPT = 10_000
# Their answers are not unique. Neither is any list, unless it comes from one named below.
_NOT_UNIQUE = frozenset(
    """basis gens gen generators basis_matrix eigenvectors_right eigenvectors_left right_eigenvectors
    left_eigenvectors eigenmatrix_right eigenmatrix_left right_kernel_matrix left_kernel_matrix xgcd
    jordan_form diagonalization smith_form LU QR gram_schmidt LLL primitive_root multiplicative_generator
    primitive_element solve_right solve_left two_squares three_squares four_squares sum_of_k_squares
    an_element gens_reduced integral_basis units groebner_basis sylow_subgroup structure_description
    edges edge_iterator edges_incident lift_x rational_form minimal_model canonical_label first last unrank
    quadratic_nonresidue primitive_root_of_unity representative uniformizer random_element
    incidence_matrix any_root any_irreducible_factor""".split()
)
_NOT_UNIQUE_OF_A_RING = ("zeta", "modulus", "polynomial")
_UP_TO_A_UNIT = "gcd lcm sqrt nth_root numerator denominator radical squarefree_part".split()
# The lists that these give are unique, and so is their order...
_IN_ORDER = frozenset(
    """digits bits list coefficients divisors prime_range prime_divisors prime_factors primes_first_n
    srange ellipsis_range degree_sequence rows columns diagonal quo_rem divmod dimensions signature
    quotients convergents split shape range
    cycle_type a_invariants ainvs abelian_invariants exponents""".split()
)
# ...and those that these give are unique but for their order.
_IN_ANY_ORDER = frozenset(
    """eigenvalues roots real_roots complex_roots factor vertices neighbors points subgroups
    normal_subgroups conjugacy_classes orbit orbits tuple Set spectrum torsion_points""".split()
)
_BY_SIDE = {
    "kernel": "right_kernel() or left_kernel()",
    "nullity": "right_nullity() or left_nullity()",
    "image": "column_space() or row_space()",
}
# What these give for a matrix of integers depends on whether it is taken over ZZ or QQ.
OF_THE_RING = frozenset(
    """echelon_form extended_echelon_form
    echelonize kernel left_kernel right_kernel right_kernel_matrix left_kernel_matrix image
    span row_space column_space row_module column_module is_invertible is_unit is_similar
    is_diagonalizable""".split()
)


def _keep(table: dict[int, Any], value: Any, entry: Any) -> None:
    if len(table) > _MAX_KEPT:
        del table[next(iter(table))]
    table[id(value)] = value, entry  # Holding the value keeps its id from being used again.


def take_result(value: Any, name: str, owner: Any) -> None:
    """Of one of Sage's functions."""
    if isinstance(owner, Parent):
        if name == "list":
            return take_listing(value, name)
        if name in _NOT_UNIQUE_OF_A_RING:
            return chosen(name)
        if name in ("gen", "gens") and owner in Rings():
            return
    if name in _IN_ORDER or (name == "elementary_divisors" and isinstance(owner, Matrix)):
        return
    is_a_list = isinstance(value, (list, tuple, Factorization)) and name[0] != "_"
    # A structure's matrix, such as a code's or a table of characters, rests on a basis or an order.
    is_a_basis = (
        isinstance(value, Matrix) and isinstance(owner, Parent) and value.parent() is not owner
    )
    walks_a_graph = isinstance(value, Iterator) and hasattr(owner, "edges")
    has_associates = name in _UP_TO_A_UNIT and not any(
        parent(value) is ring for ring in (int, ZZ, QQ, AA, QQbar)
    )
    if is_a_list and name in _IN_ANY_ORDER:
        take_listing(value, name)
    elif name in _NOT_UNIQUE or is_a_list or is_a_basis or walks_a_graph or has_associates:
        chosen(name)


def require_a_side(name: str, subject: Any) -> None:
    """Sage's matrices act on rows, and most people's on columns."""
    if name in _BY_SIDE and isinstance(subject, Matrix):
        if not (subject.is_square() if name == "nullity" else subject.is_symmetric()):
            refuse(f"Sage's {name}() takes vectors as rows: write {_BY_SIDE[name]}")


def take_listing(value: Any, name: str) -> None:
    notes.has_listings = True
    _keep(notes.listings, value, name)


def chosen(name: str) -> None:
    notes.choice = notes.choice or name


def take_index(owner: Any) -> None:
    if id(owner) in notes.listings and len(owner) > 1:
        chosen(notes.listings[id(owner)][1])


def follow_ring(value: Any, *sources: Any) -> None:
    """What is made from ZZ, or from something that was, is meant to be over ZZ."""
    if not isinstance(value, RATIONALS) and any(
        x is ZZ or id(x) in notes.over_integers for x in sources
    ):
        _keep(notes.over_integers, value, None)


def over_the_ring_meant(value: Any, name: str) -> Any:
    """Sage takes a matrix of integers over ZZ, and seeks eigenvalues in the ring. A person may not."""
    if isinstance(value, list):
        return [over_the_ring_meant(member, name) for member in value]
    is_linear = isinstance(value, (Matrix, Vector)) or hasattr(value, "ambient_module")
    ring: Any = value.base_ring() if is_linear else None
    if name == "is_diagonalizable" and is_linear and ring.characteristic() == 0:
        if not QQbar.has_coerce_map_from(ring):
            refuse("is_diagonalizable() depends on the field: give one")
        notes.depends_on_ring = f"{name}()"
        return value.change_ring(QQbar if notes.over_a_field else ring.fraction_field())
    if ring is ZZ and id(value) in notes.over_integers:
        notes.remarks["over the integers"] = None
    elif ring is ZZ and name == "echelonize":
        refuse("echelonize() depends on the ring: give one, as in matrix(QQ, ...)")
    elif ring is ZZ:
        notes.depends_on_ring = name if name == "membership" else f"{name}()"
        return value.change_ring(QQ) if notes.over_a_field else value
    return value
