"""Strict inequalities hold on an open set, so one point from each open cell tells if they ever do.

The cells are those of a cylindrical decomposition. Equations are allowed that give some variables as
smooth functions of the others: over a cell their solutions are sheets, on each of which no sign changes.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterable, Sequence
from typing import Any

from sage.all import AA, QQ, PolynomialRing

from ..kernel.certificates import Cells
from ..kernel.polynomials import Product, factors_of, samples_between
from ..kernel.signs import NEGATIVE, POSITIVE, Signs
from ..kernel.systems import System, leading
from ..kernel.terms import Unknown, require

NAME = "the rule for cells: a cylindrical decomposition, with one exact point in each open cell"

_MAX_DEGREES = 1300  # The product of those of two polynomials, which bounds their resultant's.
_Tests = tuple[tuple[Product, Signs], ...]


class Satisfiable(Unknown):
    """No other way to refute the system is worth trying."""

    def __init__(self, point: dict[Any, Any]) -> None:
        super().__init__("the inequalities hold at some point")
        self.point = point


def count_of_cells(system: System, move: Cells) -> int:
    """Return how many points were tried. Raises Unknown if the system may hold at one."""
    tied = [x for _, x in move.chain]
    require(sorted([*move.free, *tied]) == sorted(system.variables), "a variable has no place")
    for place, (equation, x) in enumerate(move.chain):
        is_triangular = not set(equation.variables()) & set(tied[place + 1 :])
        require(is_triangular and equation in system.equations, "it is no chain of equations")
        require(0 not in system.signs(equation.derivative(x)), "a solution may not be smooth")
    strict = (pair for pair in system.constraints.items() if pair[1] in (POSITIVE, NEGATIVE))
    return _count(tuple(strict), move)


@functools.lru_cache(maxsize=256)  # The search has asked before the kernel does.
def _count(tests: _Tests, move: Cells) -> int:
    polynomials = [factor for product, _ in tests for factor, _ in product]
    for equation, x in reversed(move.chain):
        every = (*polynomials, equation.derivative(x))
        polynomials = _irreducible(_resultant(equation, p, x) if p.degree(x) else p for p in every)
    walls = {}
    for x in reversed(move.free):
        walls[x] = own = [p for p in polynomials if p.degree(x)]
        polynomials = [p for p in polynomials if not p.degree(x)]
        if x != move.free[0]:
            pairs = [*((p, p.derivative(x)) for p in own), *itertools.combinations(own, 2)]
            shadows = (_resultant(p, q, x) for p, q in pairs if q.degree(x))
            polynomials = _irreducible([*polynomials, *(leading(p, x) for p in own), *shadows])
    equations = {x: equation for equation, x in move.chain}
    order = [*move.free, *equations]
    due: list[list[tuple[Product, Signs]]] = [[] for _ in order]
    for test in tests:
        due[max(order.index(x) for factor, _ in test[0] for x in factor.variables())].append(test)

    def tried(point: dict[Any, Any]) -> int:
        if point and not all(_holds(*test, point) for test in due[len(point) - 1]):
            return 1
        if len(point) == len(order):
            raise Satisfiable(point)
        x = order[len(point)]
        if x in equations:
            values = _solutions(_on_a_line(equations[x], x, point))
        else:
            values = samples_between([_on_a_line(p, x, point) for p in walls[x]])
        return max(1, sum(tried({**point, x: value}) for value in values))

    return tried({})


def _resultant(one: Any, other: Any, x: Any) -> Any:
    require(one.degree() * other.degree() <= _MAX_DEGREES, "the degrees are too high")
    return one.resultant(other, x)


def _irreducible(polynomials: Iterable[Any]) -> list[Any]:
    found: dict[Any, None] = {}
    for polynomial in polynomials:
        require(polynomial, "a polynomial may vanish on a whole sheet")
        found.update({p / p.lc(): None for p, _ in factors_of(polynomial) if not p.is_constant()})
    return list(found)


def _on_a_line(polynomial: Any, x: Any, point: dict[Any, Any]) -> Any:
    parts = [polynomial.coefficient({x: k}) for k in range(polynomial.degree(x) + 1)]
    values = [value_at(part, point) for part in parts]
    return PolynomialRing(QQ if all(v.parent() is QQ for v in values) else AA, "v")(values)


def value_at(polynomial: Any, point: dict[Any, Any]) -> Any:
    ring = polynomial.parent()
    rest = ring(polynomial.subs({x: v for x, v in point.items() if v.parent() is QQ}))
    if rest.is_constant():
        return QQ(rest)
    return AA(rest(*(AA(point.get(x, 0)) for x in ring.gens())))


def _solutions(line: Any) -> Sequence[Any]:
    """Of a polynomial with no repeated root."""
    degree = line.degree()
    if line.exponents() != [0, degree]:
        return list(line.roots(AA, multiplicities=False))
    power = -line[0] / line[degree]
    if degree % 2:
        return [AA(power).nth_root(degree)]
    return [sign * AA(power).nth_root(degree) for sign in (1, -1)] if power > 0 else []


def _holds(product: Product, allowed: Signs, point: dict[Any, Any]) -> bool:
    sign = 1
    for factor, times in product:
        sign *= int(value_at(factor, point).sign()) ** times
    require(sign, "a point lies on a wall")
    return sign in allowed
