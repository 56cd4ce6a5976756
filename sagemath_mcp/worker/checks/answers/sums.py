"""Closed forms of sums and products, by working them out term by term."""

from __future__ import annotations

from collections.abc import Iterator

from sage.all import SR

from ..estimate.excision import Diverges
from ..expressions import read
from ..kernel import terms
from ..kernel.functions import substitute
from ..kernel.statements import Relation
from ..kernel.terms import Term
from ..printing import describe, show, show_apart
from ..records import Answer
from ..search.regions import Values
from . import corrections, verdicts
from .verdicts import Repair, Verdict, accuse, agrees, compare, evaluate, outside, same, unchecked

_WORDS = {
    "sum": ("by adding the terms", "the terms add up to"),
    "product": ("by multiplying the factors", "the factors multiply to"),
}


def _whole_of(answer: Answer) -> Term:
    given = verdicts.named(answer, "expression", "v", "a", "b")
    body, start, stop = (read(given[key]) for key in ("expression", "a", "b"))
    return terms.call(answer.operation, body, terms.variable(given["v"]), start, stop)


def repair_sum(answer: Answer) -> Iterator[Repair]:
    whole, given = _whole_of(answer), verdicts.named(answer, "expression", "v", "a", "b")
    method = getattr(SR(given["expression"]), "sum" if whole.op == "sum" else "prod")
    yield from corrections.in_digits(whole)
    yield from corrections.by_the_kernel(whole)
    yield from corrections.by_other_algorithms(
        answer, lambda **how: method(given["v"], given["a"], given["b"], **how)
    )


def check_sum(answer: Answer) -> Verdict:
    whole, value = _whole_of(answer), read(answer.value)
    body, _, start, stop = whole.args
    verdicts.refuse_unevaluated(value)
    is_finite = not terms.contains(whole, "infinity")
    # No closed form is meant for an empty range.
    has_terms = [Relation(stop, ">=", start)] if is_finite and terms.variables(start, stop) else []
    region = verdicts.region_of(answer, terms.variables(whole, value), *has_terms)
    counts = [part for part in terms.parts_of(body) if part.op == "binomial"]
    points = verdicts.samples(
        region, terms.variables(start, stop, *counts), more=5 if is_finite else 0
    )
    return verdicts.overall(points, lambda point: _check(whole, value, point))


def _check(whole: Term, value: Term, point: Values) -> Verdict:
    tolerance = verdicts.tolerance_for(whole, value)
    whole, value = substitute(whole, point), substitute(value, point)
    claimed = None if value.op == "infinity" else evaluate(value)
    if claimed and not claimed.is_finite:
        return outside("the answer has no value")
    try:
        found = evaluate(whole)
    except Diverges as divergence:
        if not claimed and value.data == divergence.sign:
            return agrees("it diverges")
        if not claimed or point or not divergence.sign:
            return unchecked("it seems to diverge")
        words = f"it seems to diverge, so it is not {show(claimed.near)}"
        return accuse(lambda: same(whole, value), words)
    if not found.is_finite:
        return outside("a term has no value")
    is_same = compare(found.near, (claimed or found).near, tolerance)
    if is_same and claimed:
        return agrees(_WORDS[whole.op][0])
    is_shaky = found.doubts.is_by_convention or found.doubts.is_unconfirmed
    if is_same is None or is_shaky or (claimed and claimed.doubts.is_by_convention):
        return unchecked("it can't be evaluated closely")
    texts = show_apart(found.near, claimed.near) if claimed else (show(found.near), "infinity")
    words = f"{describe(point)}{_WORDS[whole.op][1]} {texts[0]}, not {texts[1]}"
    return accuse(lambda: same(whole, value), words)
