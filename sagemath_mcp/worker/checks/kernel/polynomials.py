"""Terms as Sage's exact polynomials and their quotients, and their signs on a line."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from sage.all import AA, QQ, PolynomialRing, prod

from . import terms
from .signs import Signs
from .terms import Term, Unknown

Product = tuple[tuple[Any, int], ...]  # Polynomials, with their exponents.
_MAX_DEGREE = 1000


def is_arithmetic(term: Term) -> bool:
    if term.op == "pow":
        return terms.is_integer(term.args[1]) and abs(term.args[1].data) <= _MAX_DEGREE
    return term.op in ("add", "mul", "number")


def atoms_of(*given: Term) -> Iterator[Term]:
    """Yield what the terms are rational functions of."""
    for term in given:
        yield from atoms_of(*term.args) if is_arithmetic(term) else [term]


class Fractions:
    """The rational functions over QQ in some terms, which are taken as independent."""

    def __init__(self, atoms: Iterable[Term]) -> None:
        self.atoms = list(dict.fromkeys(atoms))
        count = max(len(self.atoms), 1)
        self.ring = PolynomialRing(QQ, count, [f"v{index}" for index in range(count)])
        self._generators = dict(zip(self.atoms, self.ring.gens()))

    def of(self, term: Term, poles: list[Any] | None = None) -> Any:
        """`poles` gets the polynomials that were divided by, and so can't be 0."""
        if term.op == "number":
            return self.ring(term.data)
        if not is_arithmetic(term):
            if term not in self._generators:
                raise Unknown("it is not a rational function")
            return self._generators[term]
        if term.op != "pow":
            return (sum if term.op == "add" else prod)(self.of(arg, poles) for arg in term.args)
        base, exponent = self.of(term.args[0], poles), int(term.args[1].data)
        if exponent < 0:
            if not base:
                raise Unknown("it divides by 0")
            if poles is not None:
                poles.append(self.ring(base.numerator()))
        return base**exponent

    def sides(self, term: Term, poles: list[Any] | None = None) -> tuple[Any, Any]:
        """Return the numerator and the denominator."""
        fraction = self.ring.fraction_field()(self.of(term, poles))
        return fraction.numerator(), fraction.denominator()

    def term_of(self, polynomial: Any, atoms: Sequence[Term] = ()) -> Term:
        def monomial(exponents: Any) -> Iterator[Term]:
            pairs = zip(atoms or self.atoms, exponents)
            return (terms.power(atom, terms.number(n)) for atom, n in pairs if n)

        items = polynomial.dict().items()
        return terms.add(*(terms.multiply(*monomial(key), terms.number(c)) for key, c in items))


def factors_of(polynomial: Any) -> Product:
    return (
        ((polynomial, 1),)
        if polynomial.degree() < 2
        else _factored(polynomial.parent(), polynomial)
    )


@functools.lru_cache(
    maxsize=1024
)  # Polynomials of two rings may be equal, so the ring is in the key.
def _factored(ring: Any, polynomial: Any) -> Product:
    found = polynomial.factor()
    return ((ring(found.unit()), 1), *found)


def whole_part(term: Term, is_whole: Callable[[Term], bool]) -> tuple[Term, Term]:
    """Split a polynomial into the monomials that are integers and the rest."""
    fractions = Fractions(atoms_of(term))
    top, bottom = fractions.sides(term)
    if not bottom.is_constant():
        return terms.ZERO, term
    polynomial, whole = top / QQ(bottom), fractions.ring.zero()
    for coefficient, monomial in polynomial:
        if monomial == 1:
            whole += coefficient.floor()
        elif coefficient.denominator() == 1 and is_whole(fractions.term_of(monomial)):
            whole += coefficient * monomial
    return fractions.term_of(whole), fractions.term_of(polynomial - whole)


@functools.lru_cache(maxsize=1024)
def signs_on_line(
    term: Term, variable: Term, conditions: tuple[tuple[Term, Signs], ...], is_whole: bool
) -> list[tuple[Any, int]]:
    """Return the term's sign at each root, and in each stretch between two, that the conditions allow.

    All are rational functions of one real variable. Poles are left out.
    """
    fractions, line = Fractions([variable]), QQ["v"]
    found: list[Any] = []

    def with_its_sign(given: Term) -> Any:
        top, bottom = fractions.sides(given, found)
        return line((top * bottom)(line.gen()))

    own = with_its_sign(term)
    tests = [(with_its_sign(given), allowed) for given, allowed in conditions]
    poles = [line(pole(line.gen())) for pole in found]
    everything = line(prod(p for p in (own, *poles, *(p for p, _ in tests)) if p))
    if everything.degree() > 200:
        raise Unknown("its degree is too high")
    roots = sorted(x for factor, _ in everything.factor() for x in _real_roots(factor))
    if is_whole:
        points = [QQ(root.floor() + k) for root in roots for k in (-1, 0, 1)] or [QQ(0)]
    else:
        points = [*_around(roots), *roots]
    return [
        (x, int(own(x).sign()))
        for x in points
        if all(pole(x) for pole in poles) and all(int(p(x).sign()) in ok for p, ok in tests)
    ]


def samples_between(polynomials: Iterable[Any]) -> list[Any]:
    """Return a fraction from each stretch that their real roots cut the line into."""
    return _around(sorted(x for p in polynomials for x in _real_roots(p)))


def _real_roots(polynomial: Any) -> list[Any]:
    if polynomial.degree() == 1:
        return [-polynomial[0] / polynomial[1]]
    return list(polynomial.roots(AA, multiplicities=False))


def _around(roots: list[Any]) -> list[Any]:
    outside = [roots[0].floor() - 1, roots[-1].ceil() + 1] if roots else [0]
    gaps = [(low, high) for low, high in zip(roots, roots[1:]) if low != high]
    return [*map(QQ, outside), *(_between(*gap) for gap in gaps)]


def _between(low: Any, high: Any) -> Any:
    scale = 1
    while not (point := QQ(((low * scale).floor() + 1, scale))) < high:
        scale *= 10
    return point
