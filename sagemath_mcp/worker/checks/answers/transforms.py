"""Laplace transforms and their inverses, by the integral that defines them."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterator
from typing import Any

from sage.all import QQ, SR, oo

from ..estimate.operations import Calculator
from ..estimate.quadrature import Integral, Quadrature
from ..estimate.rough import size
from ..expressions import read
from ..kernel import terms
from ..kernel.functions import substitute
from ..kernel.terms import Term, Unknown
from ..printing import describe, show_apart
from ..records import PIECEWISE, Answer
from ..search.regions import Values
from . import corners, corrections, verdicts
from .verdicts import Repair, Verdict, accuse, agrees, compare, evaluate, outside, unchecked

_Piece = tuple[Any, Any, Any]  # A function, and the ends between which it holds.


def _question(answer: Answer) -> tuple[list[_Piece], Any, Any, Any]:
    """Return the function of time, that variable, the transform, and its variable."""
    if answer.family == PIECEWISE:
        given = verdicts.named(answer, "self", "parameters", "variable", "x", "s")
        t, s = SR.var(given["x"] or "x"), SR.var(given["s"] or "t")
        pieces = [
            (SR(function), max(part.lower(), 0), part.upper())
            for domain, function in given["parameters"]
            for part in domain
            if part.upper() > 0
        ]
        return pieces, t, answer.value, s
    # With some algorithms the value is followed by where it converges.
    value = answer.value[0] if isinstance(answer.value, (list, tuple)) else answer.value
    if answer.operation == "laplace":
        given = verdicts.named(answer, "ex", "t", "s")
        return [(SR(given["ex"]), 0, oo)], given["t"], value, given["s"]
    given = verdicts.named(answer, "ex", "s", "t")
    return [(SR(value), 0, oo)], given["t"], given["ex"], given["s"]


def check_transform(answer: Answer) -> Verdict:
    pieces, t, transform, s = _question(answer)
    time, told = terms.variable(t), read(transform)
    damping = terms.call("exp", terms.negate(terms.multiply(terms.variable(s), time)))
    parts = [
        terms.call("integrate", terms.multiply(read(f), damping), time, read(a), read(b))
        for f, a, b in pieces
    ]
    whole = terms.add(*parts)
    if terms.contains(terms.add(whole, told), "laplace", "ilt", "dirac_delta", "function"):
        raise Unknown("it holds an impulse or an unspecified function, or is unevaluated")
    region = verdicts.region_of(answer, terms.variables(whole, told) - {str(s)})

    def test(point: Values) -> Verdict:
        return _check_at([substitute(x, point) for x in parts], substitute(told, point), str(s))

    return verdicts.overall(itertools.islice(region.points(), 1), test)


def _check_at(parts: list[Term], told: Term, name: str) -> Verdict:
    """At two values of the variable, the first at which the integral converges."""
    tolerance, met = max(verdicts.tolerance_for(told, *parts), 1e-8), 0
    for place in map(QQ, ("7/5", "23/6", "58/5", "131/3", "1204/7")):
        point = {name: terms.number(place)}
        closed, value = [substitute(part, point) for part in parts], substitute(told, point)
        claimed, evaluator = evaluate(value), Calculator(128)
        if not claimed.is_finite or any(map(_grows, closed)):
            continue
        try:
            found = _integrated(closed, evaluator)
        except Unknown:
            continue  # A faster decay may tame it.
        is_same = compare(found.value, claimed.near, tolerance, found.mass / 100)
        if is_same is None or evaluator.doubts.is_by_convention or claimed.doubts.is_by_convention:
            return unchecked("it can't be evaluated closely")
        if not is_same:
            texts = show_apart(found.value, claimed.near)
            words = f"{describe(point)}the integral from 0 is {texts[0]}, not {texts[1]}"
            return accuse(functools.partial(verdicts.same, terms.add(*closed), value), words)
        met += 1
        if met == 2:
            return agrees(f"by quadrature, for two values of {name}")
    return outside("the integral was not seen to converge")


def _integrated(integrals: list[Term], evaluator: Calculator) -> Quadrature:
    pieces = []
    for body, time, start, stop in (each.args for each in integrals):
        pieces += corners.by_pieces(Integral(body, time.data, start, stop, {}), evaluator)
    if not pieces:
        return Quadrature(evaluator.field.zero(), 0, has_converged=True)
    return corners.total(pieces)


def _grows(integral: Term) -> bool:
    body, time, _, stop = integral.args
    if stop.op != "infinity":
        return False
    heights = (Calculator(128).value(body, {time.data: QQ(x) / 7}) for x in (7001, 70003))
    return not all(size(height) < 1e-30 for height in heights)


def repair_transform(answer: Answer) -> Iterator[Repair]:
    pieces, t, transform, s = _question(answer)
    if answer.operation == "inverse_laplace":
        from sage.calculus.calculus import inverse_laplace

        yield from corrections.by_other_algorithms(
            answer, lambda **how: inverse_laplace(transform, s, t, **how)
        )
        return

    def by_integrating() -> Any:
        rate = SR.symbol("rate__", domain="positive")
        total = sum((f * (-rate * t).exp()).integral(t, a, b) for f, a, b in pieces)
        return SR(total).subs({rate: s})

    def by_algorithm(**how: Any) -> Any:
        from sage.calculus.calculus import laplace

        value = laplace(pieces[0][0], t, s, **how)
        return value[0] if isinstance(value, tuple) else value

    if answer.family != PIECEWISE:
        yield from corrections.by_other_algorithms(answer, by_algorithm)
    yield from (Repair(str(x)) for x in corrections.attempted(0.6, by_integrating))
