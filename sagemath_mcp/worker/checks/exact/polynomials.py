"""The sign of a rational function, exactly."""

from __future__ import annotations

import itertools
from typing import Any

from sage.all import AA, QQ, matrix, prod

from ..numeric import terms
from ..numeric.domain import Domain, Relation
from ..numeric.rational import as_fractions
from ..numeric.terms import Term, Unknown

NONE, WEAK, STRICT = 0, 1, 2  # Not shown to keep its sign; never negative; always positive.


def _conditions(domain: Domain) -> list[tuple[Relation, Any]]:
    """Leaving out an assumption that isn't polynomial only makes a proof cover more."""
    conditions = []
    for relation in domain.relations:
        try:
            (fraction,), poles = as_fractions([relation.excess], domain.names)
        except Unknown:
            continue
        if not poles:
            conditions.append((relation, fraction.numerator() / QQ(fraction.denominator())))
    return conditions


def signs_on_line(term: Term, domain: Domain) -> list[tuple[Any, int]]:
    """For one variable: a point from each stretch and each root in the domain, and the sign there."""
    (fraction,), poles = as_fractions([term], domain.names)
    line = QQ["v"]
    top, bottom = (line(p(line.gen())) for p in (fraction.numerator(), fraction.denominator()))
    poles = [line(pole(line.gen())) for pole in poles]
    conditions = [(relation, line(p(line.gen()))) for relation, p in _conditions(domain)]
    everything = prod(p for p in (top, bottom, *poles, *(p for _, p in conditions)) if p)
    roots = sorted(line(everything).roots(AA, multiplicities=False))
    if domain.is_integer(domain.names[0]):
        points = [QQ(root.floor() + k) for root in roots for k in (-1, 0, 1, 2)] or [QQ(0), QQ(1)]
    else:
        outside = [roots[0].floor() - 1, roots[-1].ceil() + 1] if roots else [0]
        points = [*map(QQ, outside), *map(_between, roots, roots[1:])]
        points += [QQ(root) if root.degree() == 1 else root for root in roots]
    return [
        (x, (top(x) * bottom(x)).sign())
        for x in points
        if all(pole(x) for pole in poles) and all(r.holds_for(p(x).sign()) for r, p in conditions)
    ]


def _between(low: Any, high: Any) -> Any:
    scale = 1
    while not (point := QQ(((low * scale).floor() + 1, scale))) < high:
        scale *= 10
    return point


def positivity(term: Term, domain: Domain) -> int:
    """Raises Unknown if the term is no rational function."""
    if len(domain.names) == 1:
        return 1 + min((sign for _, sign in signs_on_line(term, domain)), default=-1)
    (fraction,), _ = as_fractions([term], domain.names)
    if not fraction:
        return WEAK
    orthant = _Orthant(domain, fraction.numerator().parent())
    level, sign = STRICT, 1
    for polynomial, may_vanish in ((fraction.numerator(), True), (fraction.denominator(), False)):
        factors = polynomial.factor()
        sign *= QQ(factors.unit()).sign()
        for factor, exponent in factors:
            plus, minus = orthant.positivity(factor), orthant.positivity(-factor)
            if exponent % 2 and not (plus or minus):
                return NONE
            sign *= -1 if exponent % 2 and minus > plus else 1
            level = min(level, max(plus, minus, WEAK)) if may_vanish else level
    return level if sign > 0 else NONE


def weak_sign(term: Term, domain: Domain) -> int:
    """Return 1 or -1 for a rational function, or a square root of one, that keeps that sign."""
    if term.op == "pow" and term.args[1] == terms.HALF:
        return int(weak_sign(term.args[0], domain) > 0)
    names = terms.variables(term)
    if not names or not names <= set(domain.kinds) or not all(map(domain.is_real, domain.names)):
        return 0
    try:
        return next(
            (s for s in (1, -1) if positivity(terms.multiply(terms.number(s), term), domain)), 0
        )
    except Unknown:
        return 0


def factors(term: Term) -> list[tuple[Term, int]]:
    """Return a constant and irreducible polynomials, with their powers; or just the term."""
    names = sorted(terms.variables(term))
    try:
        (fraction,), _ = as_fractions([term], names or ["unused"])
    except Unknown:
        return [(term, 1)]
    found, unit = [], QQ.one()
    for polynomial, side in ((fraction.numerator(), 1), (fraction.denominator(), -1)):
        factorization = polynomial.factor()
        unit *= QQ(factorization.unit()) ** side
        for factor, times in factorization:
            unit *= factor.lc() ** (side * times)
            monomials = (
                terms.multiply(
                    terms.number(c),
                    *(
                        terms.power(terms.variable(n), terms.number(e))
                        for n, e in zip(names, exponents)
                        if e
                    ),
                )
                for exponents, c in (factor / factor.lc()).dict().items()
            )
            found.append((terms.add(*monomials), int(side * times)))
    return [(terms.number(unit), 1), *found]


class _Orthant:
    """New variables that are positive, or at least not negative, just where the assumptions hold."""

    def __init__(self, domain: Domain, ring: Any) -> None:
        self._ring = ring
        self._images = list(ring.fraction_field().gens())  # Of the old variables.
        self._is_open: dict[int, bool] = {}  # For each new variable that has a sign.
        self._misses_an_end = False
        self._conditions = [(r, p) for r, p in _conditions(domain) if r.is_order]
        for index, name in enumerate(domain.names):
            low, high = domain.lower.get(name), domain.upper.get(name)
            if low and high and low.term.op == high.term.op == "number":
                t = self._images[index]
                self._images[index] = (low.near + high.near * t) / (1 + t)
                self._is_open[index] = low.is_open
                self._misses_an_end |= not high.is_open
        for relation, polynomial in sorted(
            self._conditions, key=lambda pair: len(pair[1].variables())
        ):
            self._use(
                self._ring.fraction_field()(polynomial(*self._images)), "=" not in relation.symbol
            )

    def _use(self, condition: Any, is_open: bool) -> None:
        if not condition.denominator().is_constant():
            return
        polynomial = self._ring(condition)
        for index, t in enumerate(self._ring.gens()):
            slope = polynomial.derivative(t)
            if index not in self._is_open and slope and slope.is_constant():
                values = list(self._ring.gens())
                values[index] = (t - (polynomial - slope * t)) / QQ(slope)
                self._images = [image.parent()(image(*values)) for image in self._images]
                self._is_open[index] = is_open
                return

    def positivity(self, polynomial: Any) -> int:
        level = _of_quadratic(polynomial) if polynomial.degree() == 2 else NONE
        for relation, condition in self._conditions:
            if condition and polynomial * abs(condition.lc()) == condition * abs(polynomial.lc()):
                level = max(level, WEAK if "=" in relation.symbol else STRICT)
        image = self._ring.fraction_field()(polynomial(*self._images))
        moved = image.numerator() * image.denominator().lc().sign()  # That is a product of 1 + t.
        found = self._by_coefficients(moved, self._is_open)
        count = self._ring.ngens()
        if not found and len(self._is_open) == count <= 4:
            found = min(
                WEAK,
                *(self._in_order(moved, order) for order in itertools.permutations(range(count))),
            )
        return max(level, min(found, WEAK) if self._misses_an_end else found)

    def _in_order(self, polynomial: Any, order: tuple[int, ...]) -> int:
        """Where the variables are in this order, their differences are not negative either."""
        values = [sum(self._ring.gens()[: place + 1]) for place in order]
        return self._by_coefficients(self._ring(polynomial(*values)), dict.fromkeys(order, False))

    @staticmethod
    def _by_coefficients(polynomial: Any, is_open: dict[int, bool]) -> int:
        level = WEAK
        for exponents, coefficient in polynomial.dict().items():
            if coefficient < 0 or any(e % 2 and k not in is_open for k, e in enumerate(exponents)):
                return NONE
            if all(is_open.get(k) for k, e in enumerate(exponents) if e):
                level = STRICT
        return level


def _of_quadratic(polynomial: Any) -> int:
    """Complete the squares. What is left at the end is the least value."""
    generators = polynomial.parent().gens()
    zero = [0] * len(generators)
    slopes = [polynomial.derivative(v)(*zero) for v in generators]
    rows = [
        [polynomial.derivative(u, v)(*zero) for v in generators] + [s]
        for u, s in zip(generators, slopes)
    ]
    form = matrix(QQ, [*rows, [*slopes, 2 * polynomial(*zero)]])
    for k in range(len(generators)):
        if form[k, k] < 0 or (not form[k, k] and form[k]):
            return NONE
        if form[k, k]:
            form -= form[k].outer_product(form[k]) / form[k, k]
    return int(1 + form[-1, -1].sign())


def as_term(x: Any) -> Term:
    return terms.number(x) if x.parent() is QQ else Term("algebraic", (), x)
