"""Take a system apart into cases that the rule for cells can decide."""

from __future__ import annotations

from typing import Any

from sage.all import QQ, matrix

from ..kernel import certificates as c
from ..kernel.polynomials import factors_of
from ..kernel.signs import NAUGHT, NEGATIVE, POSITIVE, REAL
from ..kernel.systems import EITHER_SIGN, System, leading
from ..kernel.terms import require
from ..rules.cells import Satisfiable, count_of_cells, value_at

_MAX_CASES = 600
_MAX_TERMS = 3000
# By the number of free variables, the highest degree at which a decomposition may end in seconds.
_MAX_DEGREE = {3: 16, 4: 4, 5: 2, 6: 2}


class Decomposer:
    def __init__(self) -> None:
        self._cases = 0

    def refute(self, system: System) -> c.Move:
        if system.is_absurd:
            return c.Evident()
        self._cases += 1
        sizes = (p.number_of_terms() for product in system.constraints for p, _ in product)
        require(self._cases < _MAX_CASES and sum(sizes) < _MAX_TERMS, "it has too many cases")
        return (
            self._by_factors(system)
            or self._by_scaling(system)
            or self._by_equations(system)
            or self._by_faces(system)
            or self._by_cells(system)
        )

    def _without(self, system: System, equation: Any, x: Any) -> c.Move:
        """If the system has a point, give that the variable's value too."""
        try:
            return self.refute(system)
        except Satisfiable as found:
            if equation.degree(x) == 1:
                known = {**dict.fromkeys(equation.variables(), QQ.one()), **found.point}
                lead = leading(equation, x)
                if slope := value_at(lead, known):
                    found.point = {**known, x: value_at(lead * x - equation, known) / slope}
            raise

    def _split(self, system: System, polynomial: Any) -> c.Move:
        """By whether its first factor that may be 0 is. The general case comes first, to fail soon."""
        factor = next(p for p, _ in factors_of(polynomial) if 0 in system.signs(p))
        require(system.signs(factor) != NAUGHT, "an equation can't be used")
        cases = (system.signs(factor) - NAUGHT, NAUGHT)
        return c.Cases(factor, tuple((x, self.refute(system.given(factor, x))) for x in cases))

    def _by_factors(self, system: System) -> c.Move | None:
        for product, allowed in system.constraints.items():
            if allowed == NAUGHT and len(product) > 1:
                open_ones = (p for p, _ in product if system.signs(p) > NAUGHT)
                if (factor := next(open_ones, None)) is not None:
                    return self._split(system, factor)
        return None

    def _by_scaling(self, system: System) -> c.Move | None:
        gens, used = system.ring.gens(), system.variables
        rows = [[int(x == y) for y in gens] for x in gens if x not in used]
        for factor in (factor for product in system.constraints for factor, _ in product):
            first, *rest = factor.exponents()
            rows += [[a - b for a, b in zip(first, each)] for each in rest]
        for weights in matrix(QQ, len(rows), len(gens), rows).right_kernel_matrix():
            moved = [x for x, weight in zip(gens, weights) if weight]
            x = min(moved, key=lambda y: (system.signs(y) == REAL, gens.index(y)))
            found = system.signs(x)
            if found in (POSITIVE, NEGATIVE):
                rest = self._without(
                    system.scaled(weights, x), x - (1 if found == POSITIVE else -1), x
                )
                return c.Scale(tuple(weights), x, rest)
            if found != NAUGHT:
                cases = [frozenset({sign}) for sign in (1, -1, 0) if sign in found]
                return c.Cases(x, tuple((s, self.refute(system.given(x, s))) for s in cases))
        return None

    def _by_equations(self, system: System) -> c.Move | None:
        """Solve for what can be solved for, and bring the other equations into a triangle."""
        equations = sorted(system.equations, key=_rank)
        linear = [
            (equation, x)
            for equation in equations
            for x in equation.variables()[::-1]
            if equation.degree(x) == 1 and not _defines_a_root(equation, x)
        ]
        linear.sort(key=lambda pair: (pair[0].degree(), leading(*pair).degree()))
        factors = [factor for product in system.constraints for factor, _ in product]
        reducing = [
            (equation, x)
            for equation, x in zip(equations, map(_main_variable, equations))
            if any(p != equation and p.degree(x) >= equation.degree(x) for p in factors)
        ]
        for equation, x in (*linear, *reducing):
            found = system.signs(leading(equation, x))
            if 0 not in found:
                return c.Eliminate(
                    equation, x, self._without(system.eliminating(equation, x), equation, x)
                )
            if found != NAUGHT:
                return self._split(system, leading(equation, x))
        return None

    def _by_faces(self, system: System) -> c.Move | None:
        for product, allowed in system.constraints.items():
            if NAUGHT < allowed < REAL:
                for factor in (p for p, _ in product if system.signs(p) > NAUGHT):
                    return self._split(system, factor)
        for equation in system.equations:
            slope = equation.derivative(_main_variable(equation))
            if 0 in system.signs(slope):
                return self._split(system, slope)
        return None

    def _by_cells(self, system: System) -> c.Move:
        chain = tuple((each, _main_variable(each)) for each in sorted(system.equations, key=_rank))
        factors = [
            p
            for key, allowed in system.constraints.items()
            if allowed != EITHER_SIGN
            for p, _ in key
        ]
        free = [x for x in system.variables if all(x != tied for _, tied in chain)]
        free.sort(key=lambda x: -max((p.degree(x) for p in factors), default=0))
        degree = max((p.degree() for p in factors), default=0) * 2 ** len(chain)
        require(len(free) < 3 or degree <= _MAX_DEGREE.get(len(free), 1), "it is too large")
        move = c.Cells(tuple(free), chain)
        count_of_cells(system, move)
        return move


def _main_variable(polynomial: Any) -> Any:
    return min(polynomial.variables())  # The ring's last is its least.


def _rank(equation: Any) -> tuple[int, int, int]:
    x = _main_variable(equation)
    return equation.parent().gens().index(x), equation.degree(x), equation.number_of_terms()


def _defines_a_root(equation: Any, x: Any) -> bool:
    """To solve t^2 == a^2 + b*c for b would raise all degrees; t^2 == a + b is worth it."""
    root = _main_variable(equation)
    is_pure = {each[equation.parent().gens().index(root)] for each in equation.exponents()}
    return bool(len(is_pure) == 2 and equation.degree(root) > 1 and leading(equation, x).degree())
