"""Closed forms of sums, by adding up the terms."""

from __future__ import annotations

import itertools

from sage.all import SR

from ..numeric import terms
from ..numeric.balls import Doubts, is_finite, show, show_apart
from ..numeric.domain import Domain, Point, Relation, describe
from ..numeric.enclosure import Diverges
from ..numeric.terms import Term, Unknown
from ..records import Answer
from . import verdicts
from .verdicts import Verdict, agrees, compare, disagrees, doubtful, evaluate


def check_sum(answer: Answer) -> Verdict:
    given = verdicts.named(answer, "expression", "v", "a", "b")
    body, start, stop = (terms.read(SR(given[key])) for key in ("expression", "a", "b"))
    whole = terms.call("sum", body, terms.variable(given["v"]), start, stop)
    value = terms.read(answer.value)
    verdicts.refuse_unevaluated(value)
    domain = Domain(answer.assumptions, terms.variables(whole, value))
    counts = [part for part in terms.parts_of(body) if part.op == "binomial"]
    points = domain.points(whole=terms.variables(start, stop, *counts))
    is_infinite = terms.contains(whole, "infinity")
    if not is_infinite and terms.variables(
        start, stop
    ):  # No closed form is meant for an empty range.
        points = (point for point in points if Relation(stop, ">=", start).at(point).truth())
    outcomes = (_check(whole, value, point) for point in itertools.islice(points, 10))
    return verdicts.overall(outcomes, enough=2 if is_infinite else 5)


def _check(whole: Term, value: Term, point: Point) -> Verdict:
    tolerance = verdicts.tolerance_for(whole, value)
    value, doubts = terms.substitute(value, point), Doubts()
    is_infinite = value.op == "infinity"
    try:
        claimed = None if is_infinite else evaluate(value, doubts)
        found = evaluate(terms.substitute(whole, point), doubts)
    except Diverges as divergence:
        if is_infinite and value.data == divergence.sign:
            return agrees("it diverges")
        if is_infinite or point or not divergence.sign or not is_finite(claimed):
            return Verdict("unchecked", f"{describe(point)}it diverges")
        return doubtful(f"the series diverges, so its sum is not {show(claimed)}")
    except Unknown as reason:
        return Verdict("unchecked", str(reason))
    same = compare(found, found if is_infinite else claimed, tolerance)
    if same is None or (
        (doubts.is_by_convention or doubts.is_unconfirmed) and (is_infinite or not same)
    ):
        return Verdict("unchecked", "it can't be evaluated at the sample points")
    if same and not is_infinite:
        return agrees("by adding the terms")
    texts = (show(found), "infinity") if is_infinite else show_apart(found, claimed)
    return (doubtful if doubts.is_estimate else disagrees)(
        f"{describe(point)}the terms add up to {texts[0]}, not {texts[1]}", "Try algorithm='sympy'"
    )
