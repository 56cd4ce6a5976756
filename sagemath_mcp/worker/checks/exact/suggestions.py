"""Ask Sage for a closed form. Nothing that comes from here is believed until it is verified."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from sage.all import SR, prod
from sage.symbolic.expression import symbol_table

from ..numeric import terms
from ..numeric.terms import Term, Unknown


def antiderivative(body: Term, name: str) -> Term:
    return _asked(lambda: _to_sage(body).integral(SR.symbol(name)))


def running_total(term: Term, last: str) -> Term:
    """Return the sum or product up to a variable of that name."""
    body, bound, start, _ = term.args
    method = "sum" if term.op == "sum" else "prod"
    return _asked(
        lambda: getattr(_to_sage(body), method)(_to_sage(bound), _to_sage(start), SR.symbol(last))
    )


def _asked(question: Callable[[], Any]) -> Term:
    try:
        form = terms.read(question())
    except (ArithmeticError, AttributeError, RuntimeError, TypeError, ValueError) as error:
        raise Unknown("Sage has no closed form") from error
    if terms.contains(form, "float", *terms.BINDERS):
        raise Unknown("Sage has no closed form")
    return form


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
