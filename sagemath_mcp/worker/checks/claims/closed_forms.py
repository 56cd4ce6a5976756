"""Replace sums, products and integrals by closed forms. Sage suggests them; algebra verifies them."""

from __future__ import annotations

import operator
from collections.abc import Iterator
from typing import Any

from sage.all import QQ, SR, prod
from sage.symbolic.expression import symbol_table

from ..numeric import terms
from ..numeric.balls import is_finite, sharp
from ..numeric.domain import Domain, Relation
from ..numeric.operations import Calculator
from ..numeric.terms import BINDERS, ONE, Term, Unknown
from .algebra import Algebra
from .identities import derivative

_MAX_WRITTEN_OUT = 3000
_LAST = "last_index__"


def without_operations(relation: Relation, domain: Domain) -> tuple[Term, list[str]]:
    """Return the relation's excess with each operation that can be replaced, and the ways used."""
    ways: dict[str, None] = {}

    def replace(term: Term) -> Term:
        if term.op not in BINDERS:
            return terms.with_args(term, tuple(map(replace, term.args))) if term.args else term
        if len(term.args) != 4 or term.op == "limit" or terms.contains(term, "infinity"):
            return term
        body, bound, start, stop = term.args
        if term.op != "integrate" and terms.is_integer(start) and terms.is_integer(stop):
            if not -1 <= stop.data - start.data < _MAX_WRITTEN_OUT:
                return term
            indices = range(int(start.data), int(stop.data) + 1)
            parts = (
                replace(terms.substitute(body, {bound.data: terms.number(k)})) for k in indices
            )
            return (terms.add if term.op == "sum" else terms.multiply)(*parts)
        other = {relation.left: relation.right, relation.right: relation.left}.get(term)
        try:
            found = (
                _by_antiderivative(term)
                if term.op == "integrate"
                else _by_induction(term, other, domain)
            )
        except (Unknown, ArithmeticError, RuntimeError, TypeError, ValueError):
            return term  # Sage has no suggestion, or it can't be verified.
        ways["a verified antiderivative" if term.op == "integrate" else "induction"] = None
        return found

    return replace(relation.excess), list(ways)


def _by_induction(term: Term, other_side: Term | None, domain: Domain) -> Term:
    body, bound, start, stop = term.args
    if not terms.is_integer(start) or terms.contains(body, *BINDERS):
        raise Unknown("the induction has no start")
    last = terms.variable(_LAST)
    steps = domain.copy()
    steps.kinds[_LAST] = {"integer"}
    steps.require(Relation(last, ">=", start))
    following = terms.add(last, ONE)
    join = terms.add if term.op == "sum" else terms.multiply
    for form in _suggestions(term, other_side):
        first = terms.subtract(
            terms.substitute(form, {_LAST: start}), terms.substitute(body, {bound.data: start})
        )
        grown = join(form, terms.substitute(body, {bound.data: following}))
        step = terms.subtract(terms.substitute(form, {_LAST: following}), grown)
        if Algebra(steps).is_zero(first) and Algebra(steps).is_zero(step):
            return terms.substitute(form, {_LAST: stop})
    raise Unknown("no closed form was verified")


def _suggestions(term: Term, other_side: Term | None) -> Iterator[Term]:
    """Yield forms for the sum or product up to _LAST."""
    body, bound, start, stop = term.args
    if (
        other_side is not None
        and stop.op == "variable"
        and not terms.contains(other_side, *BINDERS)
    ):
        yield terms.substitute(other_side, {stop.data: terms.variable(_LAST)})
    operation = _to_sage(body).sum if term.op == "sum" else _to_sage(body).prod
    form = terms.read(operation(_to_sage(bound), _to_sage(start), SR.symbol(_LAST)))
    if not terms.contains(form, *BINDERS):
        yield form


def _by_antiderivative(term: Term) -> Term:
    body, bound, start, stop = term.args
    if terms.variables(term) or terms.contains(terms.add(body, start, stop), *BINDERS):
        raise Unknown("it has parameters")
    name = bound.data
    form = terms.read(_to_sage(body).integral(_to_sage(bound)))
    gap = terms.subtract(derivative(form, name), body)
    _require_holomorphic([form, body], name, start, stop)
    if not Algebra(Domain([], [name])).is_zero(gap):
        raise Unknown("the antiderivative was not verified")
    return terms.subtract(*(terms.substitute(form, {name: end}) for end in (stop, start)))


def _require_holomorphic(parts: list[Term], name: str, start: Term, stop: Term) -> None:
    """An antiderivative that jumps on the way is how Sage's own wrong answers arise."""
    evaluator = Calculator(128)
    first, last = (sharp(end, {}, evaluator) for end in (start, stop))
    evaluator.analytic = True
    waiting = [(QQ.zero(), QQ.one())]
    for _ in range(500):
        if not waiting:
            return
        low, high = waiting.pop()
        reals = evaluator.field.base()
        x = first + (last - first) * reals(low).union(reals(high))
        if not all(is_finite(evaluator.value(part, {name: x})) for part in parts):
            waiting += [(low, (low + high) / 2), ((low + high) / 2, high)]
    raise Unknown("the antiderivative may jump")


def _to_sage(term: Term) -> Any:
    if term.op == "variable":
        return SR.symbol(term.data)
    if term.op == "number" or not term.args:
        return SR(term.data if term.op == "number" else term.op)
    args = list(map(_to_sage, term.args))
    if term.op in ("add", "mul"):
        return (sum if term.op == "add" else prod)(args)
    function = operator.pow if term.op == "pow" else symbol_table["functions"].get(term.op)
    return (function or getattr(type(args[0]), term.op))(*args)
