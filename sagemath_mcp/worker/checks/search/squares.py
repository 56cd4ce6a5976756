"""Write a rational function so that its sign can be read off: as squares, and products of facts."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any

from sage.all import QQ, matrix, vector

from ..kernel import signs, terms
from ..kernel.facts import Facts
from ..kernel.polynomials import Fractions, atoms_of
from ..kernel.statements import Relation
from ..kernel.terms import Term, Unknown

_MAX_BASES = 40


def evident_forms(fact: Relation, facts: Facts) -> Iterator[Term]:
    """Yield terms that are equal to the difference of the fact's sides."""
    given = [
        (term, allowed) for term, allowed in facts.constraints.items() if term != fact.difference
    ]
    equations = [term for term, allowed in given if allowed == signs.NAUGHT]
    fractions = Fractions(atoms_of(fact.difference, *equations))
    if len(fractions.atoms) > 12:
        return
    top, bottom = fractions.sides(fact.difference)
    writer = _Writer(fractions, facts, given)
    below = terms.invert(writer.by_factors(bottom))
    yield terms.multiply(writer.by_factors(top), below)
    generators = [fractions.sides(term)[0] for term in equations]
    if any(generators):
        ideal = fractions.ring.ideal(generators)
        rest = ideal.reduce(top)
        multiples = zip((top - rest).lift(ideal), generators)
        vanishing = [terms.multiply(*map(fractions.term_of, pair)) for pair in multiples if pair[0]]
        yield terms.multiply(terms.add(writer.by_factors(rest), *vanishing), below)


class _Writer:
    def __init__(self, fractions: Fractions, facts: Facts, given: list[tuple[Term, signs.Signs]]):
        self._fractions, self._facts = fractions, facts
        self._linear = []  # Polynomials of the first degree that are never negative.
        own = [(atom, facts.signs(atom)) for atom in fractions.atoms]
        for term, allowed in [*reversed(given), *own]:
            sign = 1 if allowed <= signs.NONNEGATIVE else -1 if allowed <= signs.NONPOSITIVE else 0
            try:
                top, bottom = fractions.sides(term)
            except Unknown:
                continue
            if sign and top.degree() == 1 and bottom.is_constant():
                form = sign * top / QQ(bottom)
                self._linear.append(form / abs(form.lc()))
        self._linear = list(dict.fromkeys(self._linear))

    def by_factors(self, polynomial: Any) -> Term:
        if polynomial.is_constant():
            return terms.number(QQ(polynomial))
        factors = polynomial.factor()
        parts = (terms.power(self._evident(factor), terms.number(n)) for factor, n in factors)
        return terms.multiply(terms.number(QQ(factors.unit())), *parts)

    def _evident(self, polynomial: Any) -> Term:
        """Return the form that shows most of its sign."""
        best = self._fractions.term_of(polynomial)
        for form in self._forms(polynomial):
            if len(self._facts.signs(best)) <= 1:
                break
            if self._facts.signs(form) < self._facts.signs(best):
                best = form
        return best

    def _forms(self, polynomial: Any) -> Iterator[Term]:
        if polynomial.degree() == 2:
            yield self._completed(polynomial)
        yield from self._on_a_box(polynomial)
        ring, used = self._fractions.ring, polynomial.variables()
        options = [*self._linear, *(x for x in used if x not in self._linear)]
        count = len({x for form in options for x in form.variables()} | set(used))
        names = sorted({x for form in options for x in form.variables()} | set(used))
        for basis in itertools.islice(itertools.combinations(options, count), _MAX_BASES):
            rows = matrix(QQ, [[form.monomial_coefficient(x) for x in names] for form in basis])
            if not rows.is_invertible():
                continue
            shifted = [new - form.constant_coefficient() for new, form in zip(ring.gens(), basis)]
            images = dict(zip(names, rows.inverse() * vector(ring, shifted)))
            moved = ring(polynomial(*(images.get(x, 0) for x in ring.gens())))
            if _has_one_sign(moved):
                yield self._fractions.term_of(moved, list(map(self._fractions.term_of, basis)))

    def _completed(self, polynomial: Any) -> Term:
        """Complete the squares, one variable after another."""
        parts = []
        for x in polynomial.variables():
            if c := polynomial.monomial_coefficient(x * x):
                inner = polynomial.derivative(x) / (2 * c)
                parts.append(
                    terms.multiply(terms.number(c), terms.square(self._fractions.term_of(inner)))
                )
                polynomial -= c * inner * inner
        return terms.add(*parts, self._fractions.term_of(polynomial))

    def _on_a_box(self, polynomial: Any) -> Iterator[Term]:
        """Bernstein's form, in each variable's distances from its two ends."""
        ends = {}
        for x in polynomial.variables():
            own = [form for form in self._linear if form.variables() == (x,)]
            lows = [-form.constant_coefficient() for form in own if form.lc() > 0]
            highs = [form.constant_coefficient() for form in own if form.lc() < 0]
            if not (lows and highs and max(lows) < min(highs)):
                return
            ends[x] = max(lows), min(highs)
        pairs = Fractions(terms.variable(k) for k in range(2 * len(ends)))
        sides = dict(zip(ends, zip(pairs.ring.gens()[::2], pairs.ring.gens()[1::2])))
        moved = pairs.ring.zero()
        for c, monomial in polynomial:
            for x, (low, high) in ends.items():
                (past, short), n = sides[x], monomial.degree(x)
                whole = (past + short) / (high - low)
                c = c * (low * whole + past) ** n * whole ** (polynomial.degree(x) - n)
            moved += c
        if _has_one_sign(moved):
            distances = [form for x, (low, high) in ends.items() for form in (x - low, high - x)]
            yield pairs.term_of(moved, list(map(self._fractions.term_of, distances)))


def _has_one_sign(polynomial: Any) -> bool:
    return len({c.sign() for c in polynomial.coefficients()}) == 1
