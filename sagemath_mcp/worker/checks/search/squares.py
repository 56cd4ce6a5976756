"""Write a rational function so that its sign can be read off: by its factors, and completed squares."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from sage.all import QQ

from ..kernel import signs, terms
from ..kernel.facts import Facts
from ..kernel.polynomials import Fractions, atoms_of
from ..kernel.statements import Relation
from ..kernel.terms import Term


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
    writer = _Writer(fractions, facts)
    below = terms.invert(writer.by_factors(bottom))
    yield terms.multiply(writer.by_factors(top), below)
    generators = [fractions.sides(term)[0] for term in equations]
    if any(generators):
        ideal = fractions.ring.ideal(generators)
        rest = ideal.reduce(top)
        # Each equation stays one factor, which the kernel knows to be 0.
        vanishing = [
            Term("mul", (fractions.term_of(multiple * fractions.sides(term)[1]), term))
            for multiple, term in zip((top - rest).lift(ideal), equations)
            if multiple
        ]
        yield Term("mul", (Term("add", (writer.by_factors(rest), *vanishing)), below))


class _Writer:
    def __init__(self, fractions: Fractions, facts: Facts) -> None:
        self._fractions, self._facts = fractions, facts

    def by_factors(self, polynomial: Any) -> Term:
        if polynomial.is_constant():
            return terms.number(QQ(polynomial))
        factors = polynomial.factor()
        parts = (terms.power(self._evident(factor), terms.number(n)) for factor, n in factors)
        return terms.multiply(terms.number(QQ(factors.unit())), *parts)

    def _evident(self, polynomial: Any) -> Term:
        """Return the form that shows most of its sign."""
        plain = self._fractions.term_of(polynomial)
        if polynomial.degree() != 2:
            return plain
        completed = self._completed(polynomial)
        return completed if self._facts.signs(completed) < self._facts.signs(plain) else plain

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
