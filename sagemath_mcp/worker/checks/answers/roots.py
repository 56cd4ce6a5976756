"""Find roots without Maxima, to see whether an answer has left one out."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

from sage.all import QQ, QQbar, prod

from ..estimate.operations import Calculator
from ..estimate.rough import error, exactly, sharp, size, to_rational, without_floats
from ..kernel import terms
from ..kernel.balls import is_finite
from ..kernel.functions import substitute
from ..kernel.polynomials import Fractions
from ..kernel.records import Ball
from ..kernel.statements import All, Relation, Some
from ..kernel.terms import Term, Unknown
from ..kernel.verify import truth
from ..printing import describe, show, text_of
from ..records import Answer
from ..search.regions import Region, Values, as_term, near
from . import corrections, systems, verdicts, zeros
from .verdicts import Verdict, accuse

_PERIODIC = ("sin", "cos", "tan")
_MAX_DEGREE = 40


def some_roots(term: Term, name: str) -> list[Term]:
    """Return roots as floats that are good to many digits, by the secant method."""
    evaluator, found = Calculator(128), []
    field = evaluator.field
    for start in (field(0.7), field(-1.3), field(2.9), field(0.4, 1.1)):
        old, new = start, start + field(0.01)
        before = evaluator.value(term, {name: old})
        for _ in range(40):
            value = evaluator.value(term, {name: new})
            step = value * (new - old) / (value - before)
            if not is_finite(step) or size(new) > 1e4:
                break
            old, new, before = new, (new - step).squash(), value
            if size(step) < 1e-18 and size(value) < 1e-15:
                real, imaginary = (Term("float", (), to_rational(x)) for x in (new, new.imag()))
                found.append(terms.add(real, terms.multiply(terms.I, imaginary)))
                break
    return found


class Stray(NamedTuple):
    """A solution that the answer doesn't give."""

    texts: dict[str, str]
    verdict: Callable[[], Verdict]


class Search(NamedTuple):
    strays: list[Stray]
    is_complete: bool = False  # Whether algebra listed every solution.
    lists_all: bool = False  # Whether the strays and the answer may be offered as all of them.


def search(
    excesses: list[Term], unknowns: list[str], given: list[Values], answer: Answer
) -> Search:
    """Look for solutions that meet the assumptions but aren't given."""
    names = terms.variables(*excesses)
    parameters = names - set(unknowns)
    has_floats = any(terms.contains(excess, "float") for excess in excesses)
    if (parameters or has_floats) and len(excesses) > len(unknowns):
        return Search([])
    values = [value for solution in given for value in solution.values()]
    is_family = terms.variables(*values) - names or any(set(s) != set(unknowns) for s in given)
    excesses = list(map(without_floats, excesses))
    region = verdicts.region_of(answer, names | set(unknowns))
    first = next(region.points(), {} if not parameters else None)
    if first is None:
        return Search([])
    sample = {name: value for name, value in first.items() if name not in unknowns}
    closed = [substitute(excess, sample) for excess in excesses]
    known = [{name: substitute(x, sample) for name, x in each.items()} for each in given]
    hunt = _Hunt(closed, unknowns, known, region, sample, answer)
    if not is_family and (found := _algebraic(closed, unknowns, len(given))) is not None:
        strays = hunt.among([dict(zip(unknowns, root)) for root in found])
        return Search(strays, is_complete=not parameters, lists_all=not parameters)
    if len(unknowns) > 1:
        return Search(hunt.by_newton() if not (parameters or has_floats) else [])
    if is_family or len(excesses) > 1:
        return Search([])
    ends = [None if x.op == "infinity" else near(x) for x in region.ends[unknowns[0]]]
    is_endless = None in ends and terms.contains(closed[0], *_PERIODIC)
    if is_endless and given:
        return Search([])  # Sage doesn't set out to give all the roots of a periodic equation.
    if is_endless:
        middle = ends[0] if ends[0] is not None else ends[1] - 7 if ends[1] is not None else -3
        ends = [QQ(middle), QQ(middle + 7)]
    return Search(hunt.on_the_line(ends[0], ends[1]), lists_all=not (parameters or is_endless))


class _Hunt(NamedTuple):
    excesses: list[Term]
    unknowns: list[str]
    known: list[Values]
    region: Region
    sample: Values
    answer: Answer

    def is_new(self, point: Values) -> bool:
        balls = {name: _ball(x) for name, x in point.items()}
        if any(all(_may_be_same(balls[k], _ball(x[k])) for k in point) for x in self.known):
            return False
        if self.answer.keywords.get("domain") == "real":
            if not all(ball.is_real() for ball in balls.values()):
                return False
        return self.region.allows({**self.sample, **{k: exactly(x) for k, x in point.items()}})

    def words(self, point: Values) -> str:
        text = ", ".join(f"{name} = {show(_ball(x))}" for name, x in point.items())
        return f"{describe(self.sample)}the solution {text} is missing"

    def exact_stray(self, point: Values) -> Stray:
        """Either it is no solution, or it is among those given: the kernel must refute that."""
        fails = (Relation(substitute(x, point), "!=") for x in self.excesses)
        among = (
            All(tuple(Relation(point[k], "==", exactly(each[k])) for k in point))
            for each in self.known
        )
        implied = functools.partial(Some, (*fails, *among))
        texts = {name: _text(x) for name, x in point.items()}
        return Stray(texts, lambda: accuse(implied, self.words(point)))

    def among(self, points: list[Values]) -> list[Stray]:
        return [self.exact_stray(point) for point in points if self.is_new(point)]

    def on_the_line(self, low: Any, high: Any) -> list[Stray]:
        name, strays = self.unknowns[0], []
        for zero in zeros.on_the_line(self.excesses[0], name, (low, high)):
            if self.is_new({name: zero.term}):
                proved = verdicts.miscalculated(self.words({name: zero.term}))
                strays.append(Stray({name: zero.text}, lambda found=proved: found))  # type: ignore[misc]
        return strays

    def by_newton(self) -> list[Stray]:
        for point in systems.strays(self.excesses, self.unknowns, self.known):
            holds = All(tuple(Relation(substitute(x, point), "==") for x in self.excesses))
            if self.region.allows(point) and truth(holds, 128):
                return [Stray({}, lambda: verdicts.miscalculated(self.words(point)))]  # noqa: B023
        return []


def _ball(term: Term) -> Ball:
    return sharp(term, {}, Calculator(128))


def _text(term: Term) -> str:
    if term.op == "algebraic" and term.data.degree() > 2:
        return corrections.certain_digits(_ball(term))
    return text_of(term)


def _numerators(excesses: list[Term], unknowns: list[str], poles: list[Any]) -> list[Any]:
    fractions = Fractions(map(terms.variable, unknowns))
    return [fractions.sides(excess, poles)[0] for excess in excesses]


def has_none(excesses: list[Term], unknowns: list[str]) -> bool:
    """Say whether the equations are polynomial, and surely contradict each other."""
    if terms.variables(*excesses) - set(unknowns):
        return False
    try:
        numerators = _numerators(excesses, unknowns, [])
    except Unknown:
        return False
    is_small = sum(numerator.degree() for numerator in numerators) <= 12
    return is_small and bool(numerators[0].parent().ideal(numerators).is_one())


def _may_be_same(root: Ball, given: Ball) -> bool:
    if not is_finite(given):
        return True
    return bool(size(root - given) <= error(given) + 1e-4 * size(root) + 1e-6)


def _algebraic(excesses: list[Term], unknowns: list[str], count: int) -> list[list[Term]] | None:
    """Return every solution, or None if that can't be done. `count` is how many were given."""
    poles: list[Any] = []
    try:
        numerators = _numerators(excesses, unknowns, poles)
    except Unknown:
        return None
    bezout = prod(max(numerator.degree(), 1) for numerator in numerators)
    if bezout > _MAX_DEGREE or not all(numerators):
        return None
    ring = numerators[0].parent()
    if len(unknowns) == 1:
        common = numerators[0]
        for numerator in numerators[1:]:
            common = common.gcd(numerator)
        for pole in poles:
            while (shared := common.gcd(pole)).degree() > 0:
                common //= shared
        found = common.univariate_polynomial().roots(QQbar, False) if common.degree() > 0 else []
        return [[as_term(root)] for root in found]
    if bezout > 9:
        return None
    ideal = ring.ideal(numerators)
    for pole in poles:
        ideal = ideal.saturation(ring.ideal(pole))[0]
    if ideal.dimension() > 0:
        return None
    if ideal.dimension() < 0 or ideal.vector_space_dimension() == 1 == count:
        return []
    return [[as_term(place[x]) for x in ring.gens()] for place in ideal.variety(QQbar)]
