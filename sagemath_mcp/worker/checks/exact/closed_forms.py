"""Replace integrals, sums, products and limits by closed forms that are proved to equal them."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from ..numeric import terms
from ..numeric.domain import Domain, Relation
from ..numeric.terms import BINDERS, ONE, Term, Unknown
from . import boxes, germs, integrals, series, signs
from .algebra import Algebra
from .suggestions import running_total

_MAX_WRITTEN_OUT = 3000
_LAST = terms.variable("last_index__")
_ENDLESS = Term("infinity", (), 1)


def without_operations(relation: Relation, domain: Domain) -> tuple[Relation, list[str]]:
    """Replace each operation that can be, and name the ways used. A side may become infinite."""
    ways: dict[str, None] = {}
    other_side = {relation.left: relation.right, relation.right: relation.left}

    def replace(term: Term, domain: Domain, is_side: bool = False) -> Term:
        if term.op not in BINDERS:
            args = tuple(replace(arg, domain) for arg in term.args)
            return terms.with_args(term, args) if args else term
        if len(term.args) != 4:
            return term
        body, bound, start, stop = term.args
        try:
            if term.op in ("sum", "product") and terms.is_integer(start) and terms.is_integer(stop):
                if -1 <= stop.data - start.data < _MAX_WRITTEN_OUT:
                    indices = map(terms.number, range(int(start.data), int(stop.data) + 1))
                    parts = (
                        replace(terms.substitute(body, {bound.data: k}), domain) for k in indices
                    )
                    return (terms.add if term.op == "sum" else terms.multiply)(*parts)
            if bound.data not in domain.kinds and terms.contains(body, *BINDERS):
                body = replace(body, _inside(term, domain))
            plain = Term(term.op, (body, bound, start, stop))
            found, way = _closed_form(plain, other_side.get(term), domain)
        except Unknown:
            return term  # Numbers may still tell.
        if found.op == "infinity" and not is_side:
            return term
        ways[way] = None
        return found

    domain = domain.copy()  # Where a side divides by 0 is no part of the claim.
    for divisor in _divisors(relation.excess):
        domain.require(Relation(divisor, "!=", terms.ZERO))
    left, right = (replace(side, domain, True) for side in (relation.left, relation.right))
    return Relation(left, relation.symbol, right), list(ways)


def _divisors(term: Term, is_below: bool = False) -> Iterator[Term]:
    is_negative_power = term.op == "pow" and term.args[1].op == "number" and term.args[1].data < 0
    if is_negative_power or (is_below and term.op == "pow" and terms.is_integer(term.args[1])):
        yield from _divisors(term.args[0], True)
    elif term.op not in BINDERS and terms.variables(term):
        if is_below and term.op != "mul" and not terms.contains(term, *BINDERS):
            yield term
        for arg in term.args:
            yield from _divisors(arg, is_below and term.op == "mul")


def _inside(term: Term, domain: Domain) -> Domain:
    """Return a domain that also covers every value of the operation's own variable."""
    _, bound, start, stop = term.args
    inside = domain.copy()
    is_counted = term.op in ("sum", "product")
    inside.kinds[bound.data] = {"integer" if is_counted else "real"}
    if is_counted and start.op != "infinity":
        inside.require(Relation(bound, ">=", start))
    elif term.op == "limit" and start == _ENDLESS:
        inside.require(Relation(bound, ">", terms.number(1000)))
    elif not is_counted and not all(
        end.op == "infinity" or boxes.is_real(end, domain) for end in (start, stop)
    ):
        raise Unknown("the path may not be real")
    return inside


def _closed_form(term: Term, other_side: Term | None, domain: Domain) -> tuple[Term, str]:
    body, bound, start, stop = term.args
    if terms.contains(body, "float", "function", *BINDERS):
        raise Unknown("its body can't be analysed")
    if term.op == "integrate":
        return integrals.integral(term, domain), "a verified antiderivative"
    if term.op == "limit":
        sides = [int(stop.data)] if stop.data or start.op == "infinity" else [1, -1]
        first, *rest = (germs.limit(body, bound.data, start, side, domain) for side in sides)
        for other in rest:
            is_finite = "infinity" not in (first.op, other.op)
            if first != other and not (
                is_finite and Algebra(domain).is_zero(terms.subtract(first, other))
            ):
                raise Unknown("the limits from the two sides differ")
        return first, "an expansion with a bounded error"
    if stop != _ENDLESS and not _is_whole_from(stop, start, domain):
        raise Unknown("the range may be empty, or not end at an integer")
    if term.op == "sum":
        with contextlib.suppress(Unknown):  # Induction may suit it.
            return series.total(term, domain), "a known series"
    form = _by_induction(term, other_side, domain)
    if stop.op != "infinity":
        return terms.substitute(form, {_LAST.data: stop}), "induction"
    return germs.limit(form, _LAST.data, stop, 0, domain), "induction and a limit"


def _by_induction(term: Term, other_side: Term | None, domain: Domain) -> Term:
    """Return the sum or product up to _LAST."""
    body, bound, start, stop = term.args
    if not terms.is_integer(start):
        raise Unknown("the induction has no start")
    steps = domain.copy()
    steps.kinds[_LAST.data] = {"integer"}
    steps.require(Relation(_LAST, ">=", start))
    following = terms.add(_LAST, ONE)
    join = terms.add if term.op == "sum" else terms.multiply
    # A pole among the terms would break the chain, unseen by the algebra.
    if not terms.variables(stop) and not signs.is_defined(
        terms.substitute(body, {bound.data: _LAST}), steps
    ):
        raise Unknown("one of its terms may be undefined")
    for form in _suggestions(term, other_side):
        first = terms.subtract(
            terms.substitute(form, {_LAST.data: start}), terms.substitute(body, {bound.data: start})
        )
        grown = join(form, terms.substitute(body, {bound.data: following}))
        step = terms.subtract(terms.substitute(form, {_LAST.data: following}), grown)
        if Algebra(steps).is_zero(first) and Algebra(steps).is_zero(step):
            return form
    raise Unknown("no closed form was verified")


def _is_whole_from(stop: Term, start: Term, domain: Domain) -> bool:
    is_whole = boxes.is_whole(stop, domain)
    is_assumed = Relation(stop, ">=", start) in domain.relations
    return is_whole and (
        is_assumed or signs.positivity(terms.subtract(stop, start), domain, signs.WEAK).level > 0
    )


def _suggestions(term: Term, other_side: Term | None) -> Iterator[Term]:
    stop = term.args[3]
    if (
        other_side is not None
        and stop.op == "variable"
        and not terms.contains(other_side, *BINDERS)
    ):
        yield terms.substitute(other_side, {stop.data: _LAST})
    yield running_total(term, _LAST.data)
