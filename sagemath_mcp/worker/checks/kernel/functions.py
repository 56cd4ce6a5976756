"""The table of functions, and the making of terms that use them."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping

from . import terms
from .elementary import ELEMENTARY
from .hypergeometric import HYPERGEOMETRIC
from .pointwise import NOT_HOLOMORPHIC
from .records import Function
from .sequences import SEQUENCES
from .special import SPECIAL
from .terms import BINDERS, Term

# By name; with "/N" if it takes N arguments and not one, or "/*" if it takes any number.
HIGHER: Mapping[str, Function] = {**SPECIAL, **SEQUENCES, **HYPERGEOMETRIC}
FUNCTIONS: Mapping[str, Function] = {**ELEMENTARY, **NOT_HOLOMORPHIC, **HIGHER}

_ARITHMETIC: dict[str, Callable[..., Term]] = {
    "add": terms.add,
    "mul": terms.multiply,
    "pow": terms.power,
}


def record_of(term: Term) -> Function | None:
    count = len(term.args)
    found = FUNCTIONS.get(term.op if count == 1 else f"{term.op}/{count}")
    return found or FUNCTIONS.get(f"{term.op}/*")


def build(op: str, *args: Term) -> Term:
    if op in ("max", "min", "gcd", "lcm") and len(args) > 2:
        return functools.reduce(functools.partial(build, op), args)
    return with_args(Term(op), args)


def with_args(term: Term, args: tuple[Term, ...]) -> Term:
    """Make the term anew, doing at once whatever is arithmetic of fractions."""
    if term.op in _ARITHMETIC:
        return _ARITHMETIC[term.op](*args)
    term = Term(term.op, args, term.data)
    if (record := record_of(term)) is None:
        return term
    if record.stands_for:
        return _folded(record.stands_for(*args), args)
    if all(arg.op == "number" for arg in args):
        if (value := record.exact(*(arg.data for arg in args))) is not None:
            return terms.number(value)
    return term


def _folded(term: Term, done: tuple[Term, ...]) -> Term:
    if not term.args or any(term is arg for arg in done):
        return term
    return with_args(term, tuple(_folded(arg, done) for arg in term.args))


def substitute(term: Term, values: Mapping[str, Term]) -> Term:
    if term.op == "variable":
        return values.get(term.data, term)
    if not term.args or not values:
        return term
    if term.op not in BINDERS:
        return with_args(term, tuple(substitute(arg, values) for arg in term.args))
    body, bound, *rest = term.args
    free = terms.variables(body) - {bound.data}
    inner = {name: value for name, value in values.items() if name in free}
    own = terms.fresh(bound.data, free | terms.variables(*inner.values()))
    body = substitute(body, {**inner, bound.data: own})
    return Term(term.op, (body, own, *(substitute(arg, values) for arg in rest)))


def replace(term: Term, old: Term, new: Term) -> Term:
    """It doesn't reach inside a binder's body, where a name may mean something else."""
    if term == old:
        return new
    if term.op in BINDERS:
        return Term(term.op, (*term.args[:2], *(replace(x, old, new) for x in term.args[2:])))
    return (
        with_args(term, tuple(replace(arg, old, new) for arg in term.args)) if term.args else term
    )
