"""Order the variables and write each as the next plus a difference, until all terms have one sign."""

from __future__ import annotations

import contextlib
import itertools
import math
from collections.abc import Callable, Iterator
from typing import Any

from sage.all import QQ, matrix, vector

from ..kernel import certificates as c
from ..kernel.signs import NAUGHT, NONNEGATIVE, NONPOSITIVE
from ..kernel.systems import System, expanded, leading
from ..kernel.terms import Unknown, require

Refuter = Callable[[System], c.Move]
_MAX_BASES = 60
_MAX_VARIABLES = 6


def without_equations(system: System, then: Refuter) -> c.Move:
    """Use an equation to make the rest homogeneous, or else to remove a variable."""
    if system.is_absurd:
        return c.Evident()
    equations = sorted(system.equations, key=lambda x: x.degree())
    for equation in equations if len(equations) == 1 else ():
        constant = equation.constant_coefficient()
        if not constant or not (unit := 1 - equation / constant).is_homogeneous():
            continue
        factors = (factor for product in system.constraints for factor, _ in product)
        gaps = (p.degree() - degree for p in factors for degree in p.homogeneous_components())
        exponent = unit.degree() // math.gcd(*gaps)
        if exponent == 1:
            return c.Homogenise(unit, then(system.homogenised(unit)))
        if unit.number_of_terms() == 1 and abs(unit.lc()) == 1:
            every = tuple(system.variables)
            if all(system.signs(x) <= NONNEGATIVE for x in every):
                roots = system.powered(every, exponent)
                return c.Powers(every, exponent, without_equations(roots, then))
    for equation in equations:
        for x in equation.variables():
            if equation.degree(x) == 1 and leading(equation, x).is_constant():
                rest = system.eliminating(equation, x)
                return c.Eliminate(equation, x, without_equations(rest, then))
    return then(system)


def on_an_orthant(system: System, then: Refuter) -> c.Move:
    """Take linear constraints as the variables, choosing those from which most others follow."""
    if system.is_absurd:
        return c.Evident()
    forms = _linear_forms(system)
    if all(form in system.ring.gens() for form in forms):
        return then(system)
    images = min(_changes(system, forms), key=lambda x: _cost(forms, x), default=None)
    if images is None or images == system.ring.gens():
        return then(system)
    return c.Change(images, then(system.changed(images)))


def _linear_forms(system: System) -> list[Any]:
    return [
        expanded(product) * (1 if allowed <= NONNEGATIVE else -1)
        for product, allowed in system.constraints.items()
        if expanded(product).degree() == 1 and allowed != NAUGHT
        if allowed <= NONNEGATIVE or allowed <= NONPOSITIVE
    ]


def _changes(system: System, forms: list[Any]) -> Iterator[tuple[Any, ...]]:
    gens = system.ring.gens()

    def rows(of: Any) -> Any:
        return matrix(QQ, [[form.monomial_coefficient(x) for x in gens] for form in of])

    for chosen in itertools.islice(itertools.combinations(forms, rows(forms).rank()), _MAX_BASES):
        places = rows(chosen).pivots()
        if len(places) == len(chosen):
            # A variable that is chosen keeps its place.
            kept = [x for x in chosen if x in gens]
            moved = iter(x for x in chosen if x not in gens)
            basis = [x if x in kept or k not in places else next(moved) for k, x in enumerate(gens)]
            shifted = [x - form.constant_coefficient() for x, form in zip(gens, basis)]
            yield tuple(rows(basis).inverse() * vector(system.ring, shifted))


def _cost(forms: list[Any], images: tuple[Any, ...]) -> int:
    return sum(min(form(*images).coefficients()) < 0 for form in forms)


class Orderer:
    def __init__(self, depth: int, effort: int) -> None:
        self._depth, self._effort = depth, effort  # The effort is counted in terms.

    def refute(self, system: System) -> c.Move:
        if system.is_absurd:
            return c.Evident()
        factors = [factor for product in system.constraints for factor, _ in product]
        if all(factor.is_homogeneous() for factor in factors):
            return self._ordered(system, self._depth)
        with contextlib.suppress(Unknown):
            return self._ordered(system, 1)
        unit = next((x for x in system.ring.gens()[::-1] if x not in system.variables), None)
        require(unit is not None, "no variable is free to be the unit")
        return c.Homogenise(unit, self._ordered(system.homogenised(unit), self._depth))

    def _ordered(self, system: System, depth: int) -> c.Move:
        if system.is_absurd:
            return c.Evident()
        variables = system.variables
        require(depth and 1 < len(variables) <= _MAX_VARIABLES, "the terms keep both signs")
        require(not _holds_at_ones(system), "the system has a point")
        degree = max(p.degree() for product in system.constraints for p, _ in product)
        cost = math.comb(degree + len(variables) - 1, degree)
        require(cost * len(variables) < self._effort, "it is too large")
        cases = []
        for falling in system.orders(variables):
            self._effort -= cost
            require(self._effort > 0, "it has too many cases")
            cases.append((falling, self._ordered(system.ordered(falling), depth - 1)))
        return c.Orders(tuple(cases))


def _holds_at_ones(system: System) -> bool:
    def sign(product: Any) -> int:
        return math.prod(int(QQ(sum(p.coefficients())).sign()) ** times for p, times in product)

    return all(sign(product) in allowed for product, allowed in system.constraints.items())
