"""Matrices and vectors with symbolic entries.

Sage computes with them over a polynomial ring that has a generator for each entry. That is right for
the operations that are polynomials in the entries, and only those are offered.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator
from typing import Any

from sage.all import SR, matrix, vector
from sage.rings.polynomial.polynomial_element import Polynomial
from sage.structure.element import Element, Matrix, Vector

from ..kernel import terms
from ..kernel.algebra import Algebra
from ..kernel.facts import Facts
from ..kernel.functions import build
from ..kernel.polynomials import Fractions
from ..kernel.statements import COMPLEX
from ..kernel.terms import Term
from .formulas import applied, as_grid, guarded
from .notes import notes, refuse
from .values import (
    PASS,
    RATIONALS,
    Grid,
    Symbolic,
    from_term,
    is_number,
    is_over_rationals,
    term_of,
)

CONSTRUCTORS = (
    "matrix Matrix vector diagonal_matrix column_matrix block_matrix block_diagonal_matrix jordan_block"
).split()
POLYNOMIAL_METHODS = frozenset(
    """det determinant permanent pfaffian trace charpoly characteristic_polynomial adjugate transpose
    commutator anticommutator tensor_product augment stack dot_product cross_product outer_product
    pairwise_product elementwise_product row column rows columns diagonal list submatrix minors nrows
    ncols dimensions is_square degree""".split()
)
_MAX_MINORS = 1000


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, (Matrix, Vector)):
        value = value.list()
    if isinstance(value, (list, tuple, Grid)):
        for member in value.entries if isinstance(value, Grid) else value:
            yield from _leaves(member)
    elif not isinstance(value, RATIONALS) and (is_number(value) or is_over_rationals(value)):
        yield value


def through_polynomials(action: Callable[..., Any], *operands: Any) -> Any:
    fractions = Fractions(map(term_of, _leaves(operands)))
    ring = fractions.ring

    def lowered(value: Any) -> Any:
        grid = value if isinstance(value, Grid) else as_grid(value)
        if grid is not None:
            if not all(is_number(x) or is_over_rationals(x) for x in grid.entries):
                refuse(
                    "a formula can't be combined with a matrix over that ring: use a polynomial ring"
                )
            entries = list(map(lowered, grid.entries))
            return vector(ring, entries) if grid.width is None else matrix(ring, len(grid), entries)
        if isinstance(value, (list, tuple)):
            return type(value)(map(lowered, value))
        if isinstance(value, RATIONALS) or not (is_number(value) or is_over_rationals(value)):
            return ring if value is SR else value
        return ring.gen(fractions.atoms.index(term_of(value)))

    result = action(*map(lowered, operands))
    used = {ring.gens().index(x) for entry in _polynomials(result) for x in ring(entry).variables()}
    # An entry that has cancelled must still be defined.
    lost = [
        terms.multiply(terms.ZERO, x)
        for k, x in enumerate(fractions.atoms)
        if k not in used and _is_partial(x)
    ]

    def raised(value: Any) -> Any:
        if isinstance(value, (Matrix, Vector)):
            return Grid(
                list(map(raised, value.list())),
                value.ncols() if isinstance(value, Matrix) else None,
            )
        if isinstance(value, (list, tuple)):
            return type(value)(map(raised, value))
        if isinstance(value, Polynomial):
            x = terms.variable(value.variable_name())
            if x.data in terms.variables(*fractions.atoms):
                refuse(
                    f"{x.data} stands in the matrix too: name another variable for the polynomial"
                )
            notes.indeterminates.add(x.data)
            powers = [
                terms.ONE,
                *(terms.power(x, terms.number(k + 1)) for k in range(value.degree())),
            ]
            return from_term(
                terms.add(*(terms.multiply(term_of(raised(c)), p) for c, p in zip(value, powers))),
                (x.data,),
            )
        if isinstance(value, Element) and value.parent() is ring:
            return from_term(terms.add(fractions.term_of(value), *lost))
        return value

    return raised(result)


def _polynomials(value: Any) -> Iterator[Any]:
    if isinstance(value, (Matrix, Vector, Polynomial, list, tuple)):
        for member in value if isinstance(value, (list, tuple)) else value.list():
            yield from _polynomials(member)
    elif isinstance(value, Element):
        yield value


def _is_partial(term: Term) -> bool:
    return not Facts(dict.fromkeys(terms.variables(term), COMPLEX)).is_defined(term)


def mapped(grid: Grid, change: Callable[[Any], Any]) -> Grid:
    return Grid(list(map(change, grid.entries)), grid.width, grid.parameters)


def inverse(grid: Grid) -> Grid:
    determinant = through_polynomials(lambda a: a.det(), grid)
    adjugate = through_polynomials(lambda a: a.adjugate(), grid)
    return mapped(adjugate, lambda entry: applied(terms.divide, entry, determinant))


def rank(grid: Grid) -> Any:
    """At each point, it is the number of sizes at which some minor is not 0."""
    if not terms.variables(*map(term_of, grid.entries)):
        return PASS
    count = min(len(grid), grid.width or 0)
    if math.comb(len(grid) + (grid.width or 0), count) > _MAX_MINORS:
        refuse("the matrix has too many minors for its rank to be read: use a polynomial ring")
    defined = [terms.multiply(terms.ZERO, x) for x in map(term_of, grid.entries) if _is_partial(x)]
    parts = []
    for size in range(1, count + 1):
        minors = [
            _simplest(term_of(x)) for x in through_polynomials(lambda a, k: a.minors(k), grid, size)
        ]
        moduli = dict.fromkeys(build("abs", x) for x in minors)
        is_shown = any(not terms.variables(x) and Facts({}).is_nonzero(x) for x in minors)
        parts.append(terms.ONE if is_shown else build("sgn", terms.add(*moduli)))
    return from_term(terms.add(*parts, *defined))


def _simplest(term: Term) -> Term:
    reduced = guarded(Algebra(Facts({})).reduced, term)
    return reduced if reduced.op == "number" else term


def operate(name: str, left: Any, right: Any) -> Any:
    """Return None for an operation that has no meaning here."""
    if name == "truediv" and isinstance(right, Grid):
        return operate("mul", left, inverse(right))
    if name == "truediv" and (is_number(right) or is_over_rationals(right)):
        return operate("mul", left, applied(terms.invert, right))
    if (
        name == "pow"
        and isinstance(left, Grid)
        and isinstance(right, RATIONALS)
        and right == int(right)
    ):
        return through_polynomials(operator.pow, inverse(left) if right < 0 else left, abs(right))
    if name in ("add", "sub", "mul", "matmul") and not any(
        isinstance(x, Symbolic) and x.parameters for x in (left, right)
    ):
        return through_polynomials(getattr(operator, name.removeprefix("mat")), left, right)
    return None
