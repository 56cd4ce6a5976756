"""Sage's derivatives, against the kernel's own."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

from sage.all import SR
from sage.misc.derivative import derivative_parse

from ..estimate.operations import estimate
from ..expressions import read
from ..kernel import terms
from ..kernel.calculus import derivative, derivative_term
from ..kernel.functions import substitute
from ..kernel.terms import Term, Unknown
from ..printing import describe, show_apart
from ..records import Answer
from ..search.regions import Values
from . import corrections, verdicts
from .verdicts import Repair, Verdict, accuse, agrees, compare, evaluate, outside, unchecked

_MAX_ORDER = 4  # Nothing is simplified between the steps, so each multiplies the size.


def _question(answer: Answer) -> tuple[Term, list[str]]:
    function, *rest = answer.arguments
    variables = derivative_parse(tuple(rest))
    if len(variables) > _MAX_ORDER:
        raise Unknown("its order is too high to check quickly")
    if any(v is None for v in variables) and len(function.variables()) != 1:
        raise Unknown("no variable was named")
    return read(SR(function)), [str(function.variables()[0] if v is None else v) for v in variables]


def check_derivative(answer: Answer) -> Verdict:
    body, names = _question(answer)
    told, own = read(SR(answer.value)), body
    verdicts.refuse_unevaluated(told)
    for name in names:
        own = derivative_term(own, name)
    if own == told:
        return agrees("it is the kernel's own derivative")
    region = verdicts.region_of(answer, terms.variables(body, told))
    tolerance = verdicts.tolerance_for(body, told)

    def test(point: Values) -> Verdict:
        sides = substitute(own, point), substitute(told, point)
        wanted, found = map(evaluate, sides)
        if not (wanted.is_finite and found.is_finite):
            return outside("it has no derivative" if found.is_finite else "the answer has no value")
        scale = 0 if wanted.near.is_nonzero() else tolerance
        is_same = compare(wanted.near, found.near, tolerance, scale)
        if is_same:
            return agrees("by the kernel's own derivative")
        if estimate(substitute(body, point), most_bits=0).doubts.left_the_reals:
            return outside("the function is not real")
        if is_same is None or wanted.doubts.is_by_convention or found.doubts.is_by_convention:
            return unchecked("it can't be evaluated closely")
        texts = show_apart(wanted.near, found.near)
        words = f"{describe(point)}the derivative is {texts[0]}, not {texts[1]}"
        return accuse(lambda: verdicts.same(*sides), words)

    # A formula's sign may be wrong only far from 0, or only close to it.
    marks = [terms.number(x) for x in ("-47/7", "-2/13")]
    base = itertools.islice(region.points(), 1)
    more = ({**x, name: mark} for x in base for name in set(names) & set(x) for mark in marks)
    return verdicts.overall(region.allowed(itertools.chain(region.landmarks(), more)), test)


def repair_derivative(answer: Answer) -> Iterator[Repair]:
    own, names = _question(answer)
    for name in names:
        own = derivative(own, name).formula
    yield from corrections.tidied(own)
