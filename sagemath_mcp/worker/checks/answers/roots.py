"""Find roots without Maxima, to see whether an answer has left one out."""

from __future__ import annotations

import functools
import itertools
from typing import Any

from sage.all import QQ, QQbar

from ..estimate.operations import Calculator
from ..estimate.rough import (
    error,
    exactly,
    sharp,
    size,
    to_rational,
    widened,
)
from ..kernel import intervals, terms
from ..kernel.balls import is_finite
from ..kernel.functions import substitute
from ..kernel.polynomials import Fractions
from ..kernel.records import Ball
from ..kernel.statements import All, Relation, Some
from ..kernel.terms import Term, Unknown
from ..printing import describe, show
from ..records import Answer
from ..search.regions import Values, as_term
from . import verdicts
from .verdicts import Verdict, accuse, doubtful

_PERIODIC = ("sin", "cos", "tan")
_GRID = sorted({sign * QQ((k * k, 41)) + QQ((1, 97)) for k in range(32) for sign in (1, -1)})
_MAX_DEGREE = 40
_ADVICE = "Try to_poly_solve='force', algorithm='sympy' or find_root"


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


def missing(
    excesses: list[Term], unknowns: list[str], given: list[Values], answer: Answer
) -> Verdict | None:
    """Name a solution that meets the assumptions but isn't given, if one can be found."""
    names = terms.variables(*excesses)
    values = [value for solution in given for value in solution.values()]
    if terms.variables(*values) - names or any(set(s) != set(unknowns) for s in given):
        return None  # A family of solutions.
    if any(terms.contains(excess, "float", *_PERIODIC) for excess in excesses):
        return None  # Sage doesn't set out to give all the roots of a periodic equation.
    parameters = names - set(unknowns)
    if parameters and len(excesses) > len(unknowns):
        return None
    region = verdicts.region_of(answer, names | set(unknowns))
    for point in itertools.islice(region.points(), 1):
        sample = {name: value for name, value in point.items() if name not in unknowns}
        closed = [substitute(excess, sample) for excess in excesses]
        evaluator = Calculator(128)
        known = [
            [sharp(substitute(s[name], sample), {}, evaluator) for name in unknowns] for s in given
        ]
        for root in _roots(closed, unknowns, is_empty=not given and not parameters):
            balls = [evaluator.value(value, {}) for value in root]
            if any(all(map(_may_be_same, balls, other)) for other in known):
                continue
            is_real = all(ball.is_real() for ball in balls)
            if answer.keywords.get("domain") == "real" and not is_real:
                continue
            point = dict(zip(unknowns, map(exactly, root)))
            if region.allows({**sample, **point}):
                text = ", ".join(f"{name} = {show(ball)}" for name, ball in zip(unknowns, balls))
                words = f"{describe(sample)}the solution {text} is missing"
                if any(value.op == "float" for value in root):
                    return doubtful(words, _ADVICE)
                # Either it is no solution, or it is among those given.
                fails = (Relation(substitute(x, point), "!=") for x in closed)
                among = (
                    All(tuple(Relation(point[k], "==", substitute(s[k], sample)) for k in point))
                    for s in given
                )
                return accuse(functools.partial(Some, (*fails, *among)), words, _ADVICE)
    return None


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


def _roots(excesses: list[Term], unknowns: list[str], is_empty: bool) -> list[list[Term]]:
    poles: list[Any] = []
    try:
        numerators = _numerators(excesses, unknowns, poles)
    except Unknown:
        if len(excesses) == len(unknowns) == 1:
            return [[root] for root in _crossings(excesses[0], unknowns[0])]
        return []
    bezout = 1
    for numerator in numerators:
        bezout *= max(numerator.degree(), 1)
    if bezout > _MAX_DEGREE or not all(numerators):
        return []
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
    ideal = ring.ideal(numerators)
    for pole in poles:
        ideal = ideal.saturation(ring.ideal(pole))[0]
    if bezout > 9 or ideal.dimension() != 0 or ideal.vector_space_dimension() == 1 != is_empty + 1:
        return []
    return [[as_term(place[x]) for x in ring.gens()] for place in ideal.variety(QQbar)]


def _crossings(term: Term, name: str) -> list[Term]:
    """Return real roots that a change of sign proves."""
    if terms.contains(term, "floor", "ceil", "sgn", "heaviside", "unit_step", "arctan2", "arg"):
        return []
    evaluator = Calculator(128)

    def sign(x: Any) -> int:
        value = evaluator.value(term, {name: x})
        return int((value.real() > 0) - (value.real() < 0)) if value.is_real() else 0

    found = []
    signs = list(map(sign, _GRID))
    for low, high, first, last in zip(_GRID, _GRID[1:], signs, signs[1:]):
        if first * last >= 0:
            continue
        for _ in range(50):
            middle = (low + high) / 2
            side = sign(middle)
            low, high = (middle, high) if side == first else (low, middle) if side else (low, high)
        try:
            over = intervals.bound(term, {name: intervals.intervals_of(128)(low, high)}, 128)
        except Unknown:
            continue  # It may not be real all the way.
        if high - low < 1e-12 and over.absolute_diameter() < 1e-6:
            ball = widened(evaluator.field(low), high - low)
            simplest = intervals.intervals_of(128)(ball.real()).simplest_rational()
            is_root = sign(simplest) == 0
            found.append(terms.number(simplest) if is_root else Term("float", (), low))
    return found
