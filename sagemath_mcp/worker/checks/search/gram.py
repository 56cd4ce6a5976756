"""Write a polynomial as squares times constraints, by a semidefinite program that is then rounded.

Where the sides of an inequality meet, every Gram matrix is singular, and rounding would spoil it. So
its kernel is guessed as a rational one and left out, and the smaller program is solved again.
"""

from __future__ import annotations

import itertools
import math
from typing import Any, NamedTuple

from sage.all import QQ, RDF, identity_matrix, matrix, vector

from ..kernel import certificates as c
from ..kernel.polynomials import Product
from ..kernel.signs import NAUGHT, NONNEGATIVE, NONPOSITIVE
from ..kernel.systems import System, expanded
from ..kernel.terms import Unknown, require
from .semidefinite import central_solution

_MAX_CONSTRAINTS = 7


class _Block(NamedTuple):
    """It stands for weight * (a sum of squares of combinations of the basis)."""

    products: tuple[Product, ...]
    sign: int
    weight: Any  # The sign times the products, which is never negative.
    basis: list[Any]


def small_squares(system: System) -> c.Move:
    return _squares(system, range(150))


def large_squares(system: System) -> c.Move:
    return _squares(system, range(150, 900))


def _squares(system: System, sizes: range) -> c.Move:
    """`sizes` bounds the number of unknowns."""
    if system.is_absurd:
        return c.Evident()
    signed = {
        product: 1 if allowed <= NONNEGATIVE else -1
        for product, allowed in system.constraints.items()
        if allowed != NAUGHT and (allowed <= NONNEGATIVE or allowed <= NONPOSITIVE)
    }
    require(signed, "there is no inequality")
    aim = max(signed, key=lambda x: (expanded(x).degree(), expanded(x).number_of_terms()))
    sign = signed.pop(aim)
    target, ideal = -sign * expanded(aim), system.ring.ideal(system.equations)
    require(math.comb(target.degree() + len(system.variables), target.degree()) < 4000, "too large")
    margins = [0] if 0 not in system.constraints[aim] else [QQ((1, 1000))]
    blocks = _blocks(system, signed, target - margins[0])
    require(sum(math.comb(len(x.basis) + 1, 2) for x in blocks) in sizes, "it has another size")
    summands = [c.Summand(system.ring(sign), system.ring.one(), (aim,))]
    summands += [c.Summand(system.ring(x), system.ring.one(), ()) for x in margins if x]
    summands += _decomposed(target - margins[0], blocks, ideal)
    rest = sum(x.cofactor * x.base**2 * math.prod(map(expanded, x.products)) for x in summands)
    equations = [key for key, allowed in system.constraints.items() if allowed == NAUGHT]
    for cofactor, key in zip(rest.lift(ideal) if rest else (), equations):
        summands += [c.Summand(-cofactor, system.ring.one(), (key,))] if cofactor else []
    system.after(move := c.Squares(tuple(summands)))
    return move


def _blocks(system: System, signed: dict[Product, int], target: Any) -> list[_Block]:
    usable = [key for key in signed if expanded(key).degree() <= target.degree()][:_MAX_CONSTRAINTS]
    every = (target, *system.equations, *map(expanded, usable))
    is_homogeneous = all(each.is_homogeneous() for each in every)
    is_free = not system.equations and all(expanded(x) in system.ring.gens() for x in usable)
    ideal, blocks = system.ring.ideal(system.equations), []
    for count in range(min(len(usable), 4) + 1):
        for products in itertools.combinations(usable, count):
            sign = math.prod(signed[key] for key in products)
            weight = system.ring(sign * math.prod(map(expanded, products)))
            half, is_odd = divmod(target.degree() - weight.degree(), 2)
            if half < 0 or (is_homogeneous and is_odd):
                continue
            basis = [
                system.ring(math.prod(factors))
                for degree in range(half if is_homogeneous else 0, half + 1)
                for factors in itertools.combinations_with_replacement(system.variables, degree)
            ]
            basis = [x for x in basis if ideal.reduce(x) == x]
            if is_free:
                basis = [x for x in basis if _may_occur(weight * x * x, target)]
            blocks += [_Block(products, sign, weight, basis)] if basis else []
    return blocks


def _may_occur(monomial: Any, target: Any) -> bool:
    """It must lie in the Newton polytope, whose sides along one or two axes are tested."""
    (own,), others = monomial.exponents(), target.exponents()
    for i, j in itertools.combinations_with_replacement(range(len(own)), 2):
        heights = [each[i] + each[j] for each in others]
        if not min(heights) <= own[i] + own[j] <= max(heights):
            return False
    return True


def _decomposed(target: Any, blocks: list[_Block], ideal: Any) -> list[c.Summand]:
    for _ in range(4):
        rows, wanted = _equations(target, blocks, ideal)
        grams = central_solution(rows, wanted, [len(block.basis) for block in blocks])
        top = max(abs(gram).max() for gram in grams)
        kept = [_range_of(gram / top) for gram in grams]
        if all(each.is_square() for each in kept):
            return _rounded(blocks, grams, rows, wanted)
        blocks = [
            block._replace(basis=list(each * vector(block.basis)))
            for block, each in zip(blocks, kept)
            if each.nrows()
        ]
    raise Unknown("no sum of squares was found")


def _entries(size: int) -> list[tuple[int, int]]:
    return list(itertools.combinations_with_replacement(range(size), 2))


def _equations(target: Any, blocks: list[_Block], ideal: Any) -> tuple[Any, Any]:
    """Independent ones, in the entries on and above the diagonals."""
    require(blocks, "no square is left")
    columns = [
        block.weight * block.basis[i] * block.basis[j] * (1 if i == j else 2)
        for block in blocks
        for i, j in _entries(len(block.basis))
    ]
    places: dict[Any, int] = {}
    entries = {
        (places.setdefault(exponents, len(places)), column): value
        for column, polynomial in enumerate((*columns, target))
        for exponents, value in ideal.reduce(polynomial).dict().items()
    }
    whole = matrix(QQ, len(places), len(columns) + 1, entries, sparse=False)
    require(len(columns) not in whole.pivots(), "no sum of squares has these terms")
    whole = whole.matrix_from_rows(whole.pivot_rows())
    return whole[:, :-1], whole.column(-1)


def _range_of(gram: Any) -> Any:
    """Return rational rows that span it."""
    import numpy

    values, vectors = numpy.linalg.eigh(gram)
    rows = vectors[:, values > 1e-6].T.copy()
    if len(rows) == len(gram):
        return identity_matrix(QQ, len(gram))
    for k in range(len(rows)):
        place = abs(rows[k]).argmax()
        rows[k] /= rows[k, place]
        rows -= numpy.outer(rows[:, place] * (numpy.arange(len(rows)) != k), rows[k])
    near = [RDF(x).n().nearby_rational(max_error=1e-3) if abs(x) > 1e-3 else 0 for x in rows.flat]
    return matrix(QQ, len(rows), len(gram), near)


def _rounded(blocks: list[_Block], grams: list[Any], rows: Any, wanted: Any) -> list[c.Summand]:
    """Round the entries that the equations leave free, as coarsely as will do."""
    values = [gram[place] for gram in grams for place in _entries(len(gram))]
    solved = rows.augment(wanted).rref()
    for scale in (1, 2, 6, 12, 120, 10**4, 10**7):
        entries = vector(QQ, [QQ(round(float(x) * scale)) / scale for x in values])
        for place, gap in zip(solved.pivots(), solved.column(-1) - solved[:, :-1] * entries):
            entries[place] += gap
        remaining = iter(entries)
        try:
            return [each for block in blocks for each in _completed(block, remaining)]
        except Unknown:
            continue
    raise Unknown("rounding spoils the squares")


def _completed(block: _Block, entries: Any) -> list[c.Summand]:
    gram, found = matrix(QQ, len(block.basis)), []
    for i, j in _entries(len(block.basis)):
        gram[i, j] = gram[j, i] = next(entries)
    for k in range(len(block.basis)):
        row, pivot = gram.row(k), gram[k, k]
        require(pivot > 0 or not row, "it is not semidefinite")
        if pivot:
            base = row * vector(block.basis)
            size = abs(base.content())
            cofactor = base.parent()(block.sign * size**2 / pivot)
            found.append(c.Summand(cofactor, base / size, block.products))
            gram -= row.outer_product(row) / pivot
    return found
