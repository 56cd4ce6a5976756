"""Other ways to write a polynomial in some atoms, from which its sign may be read."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import Any

from sage.all import prod

from . import signs, terms
from .polynomials import Fractions, factors_of
from .signs import REAL, Signs
from .terms import Term


def splittings(term: Term, known: tuple[tuple[Term, Signs], ...]) -> Iterator[tuple[Term, Signs]]:
    """Yield what is left after taking away multiples of up to two constraints, with their signs."""
    atoms = tuple(dict.fromkeys(_summands(*(given for given, _ in known), term)))
    fractions, others = _as_polynomials(atoms, known)
    own = _polynomial(fractions, term)
    if any(0 not in allowed and own and p and own.divides(p) for p, allowed in others):
        yield terms.ZERO, signs.NONZERO

    def rests(polynomial: Any, so_far: Signs) -> Iterator[tuple[Any, Signs]]:
        for other, allowed in others:
            for monomial in other.monomials()[:3]:
                c = polynomial.monomial_coefficient(monomial)
                if c and monomial != 1:
                    c /= other.monomial_coefficient(monomial)
                    multiple = signs.of_product(allowed, frozenset({int(c.sign())}))
                    yield polynomial - c * other, signs.of_sum(so_far, multiple)

    first = list(rests(own, signs.NAUGHT))
    second = (pair for rest in first if rest[1] < REAL for pair in rests(*rest))
    for rest, so_far in dict.fromkeys([(own, signs.NAUGHT), *first, *second]):
        if so_far < REAL or rest.is_constant():
            yield fractions.term_of(rest), so_far


def factors(term: Term) -> list[Term]:
    """Of a polynomial in variables that has several, or a repeated one; and otherwise just the term."""
    if not all(x.op == "variable" for x in _summands(term)):
        return [term]
    fractions = Fractions(_summands(term))
    found = factors_of(_polynomial(fractions, term))
    if sum(times for _, times in found) < 3:
        return [term]
    return [terms.power(fractions.term_of(p), terms.number(times)) for p, times in found]


def _is_expanded(term: Term) -> bool:
    is_small_power = (
        term.op == "pow" and terms.is_integer(term.args[1]) and 0 < term.args[1].data < 9
    )
    return is_small_power or term.op in ("add", "mul", "number")


def _summands(*given: Term) -> Iterator[Term]:
    """Yield what the terms are polynomials in."""
    for term in given:
        yield from _summands(*term.args) if _is_expanded(term) else [term]


@functools.lru_cache(maxsize=256)
def _as_polynomials(
    atoms: tuple[Term, ...], constraints: tuple[tuple[Term, Signs], ...]
) -> tuple[Fractions, list[tuple[Any, Signs]]]:
    fractions = Fractions(atoms)
    return fractions, [(_polynomial(fractions, term), allowed) for term, allowed in constraints]


def _polynomial(fractions: Fractions, term: Term) -> Any:
    if not _is_expanded(term):
        return fractions.ring.gen(fractions.atoms.index(term))
    if term.op == "number":
        return fractions.ring(term.data)
    if term.op == "pow":
        return _polynomial(fractions, term.args[0]) ** int(term.args[1].data)
    parts = [_polynomial(fractions, arg) for arg in term.args]
    return (sum if term.op == "add" else prod)(parts)
