"""Expressions as plain trees, which nothing rewrites but the arithmetic of fractions.

A term has a complex value, or none. Powers and logarithms take principal values, and 0^0 is 1.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from sage.all import QQ, ZZ

# Their arguments are a body, its variable, and then two ends, or a point and a side.
BINDERS = ("integrate", "sum", "product", "limit")
_MAX_EXACT_BITS = 200_000


class Unknown(Exception):
    """It can't be told. The message says why, in words for the caller."""


def require(is_shown: object, lack: str) -> None:
    if not is_shown:
        raise Unknown(lack)


class Term(NamedTuple):
    op: str
    args: tuple[Term, ...] = ()
    # A number's fraction, a variable's name, an infinity's sign, an algebraic number, how many upper
    # parameters a hypergeometric function has, or an unspecified function's name and the positions
    # that it is differentiated by.
    data: Any = None


def number(value: Any) -> Term:
    return Term("number", (), QQ(value))


def variable(name: object) -> Term:
    return Term("variable", (), str(name))


def infinity(sign: int) -> Term:
    """It stands only as an end, or as a whole side. With no sign it is a limit that doesn't exist."""
    return Term("infinity", (), int(sign))


def call(op: str, *args: Term) -> Term:
    return Term(op, args)


ZERO, ONE, TWO, MINUS_ONE, HALF = number(0), number(1), number(2), number(-1), number(QQ((1, 2)))
I, PI = Term("I"), Term("pi")  # noqa: E741
ENDLESS = infinity(1)
# A limit's sides. The last is for a variable that assumptions may keep to some of its values.
ABOVE, BELOW, BOTH_SIDES, ALLOWED_SIDES = ONE, MINUS_ONE, ZERO, TWO
# In their place at infinity: along the integers; or so that it is right for integers and for reals.
WHOLE, EITHER = number(3), number(4)


def add(*terms: Term) -> Term:
    parts = [part for term in terms for part in (term.args if term.op == "add" else [term])]
    total = sum(part.data for part in parts if part.op == "number")
    rest = [part for part in parts if part.op != "number"] + ([number(total)] if total else [])
    return Term("add", tuple(rest)) if len(rest) > 1 else rest[0] if rest else ZERO


def multiply(*terms: Term) -> Term:
    """A factor of 0 stays beside the others, which may be undefined."""
    factor, rest = QQ.one(), []
    for part in (part for term in terms for part in (term.args if term.op == "mul" else [term])):
        if part.op == "number":
            factor *= part.data
        else:
            rest.append(part)
    rest += [number(factor)] if factor != 1 else []
    return Term("mul", tuple(rest)) if len(rest) > 1 else rest[0] if rest else ONE


def power(base: Term, exponent: Term) -> Term:
    if exponent == ONE:
        return base
    if base.op == exponent.op == "number" and (base.data or exponent.data > 0):
        top, bottom = exponent.data.numerator(), exponent.data.denominator()
        if abs(base.data) in (0, 1):
            top = 2 + top % 2 if abs(top) > 2 else top  # Sage refuses a vast exponent.
        if (base.data.height().nbits() - 1) * abs(top) < _MAX_EXACT_BITS:
            if bottom == 1:
                return number(base.data ** ZZ(top))
            if base.data >= 0 and bottom < 1000 and base.data.is_nth_power(bottom):
                return number(base.data.nth_root(bottom) ** top)
    return Term("pow", (base, exponent))


def negate(term: Term) -> Term:
    return multiply(MINUS_ONE, term)


def subtract(left: Term, right: Term) -> Term:
    return add(left, negate(right))


def invert(term: Term) -> Term:
    return power(term, MINUS_ONE)


def divide(top: Term, bottom: Term) -> Term:
    return multiply(top, invert(bottom))


def square(term: Term) -> Term:
    return power(term, TWO)


def root(term: Term) -> Term:
    return power(term, HALF)


def is_integer(term: Term) -> bool:
    return term.op == "number" and bool(term.data.denominator() == 1)


def parts_of(term: Term) -> Iterator[Term]:
    """Yield each part after its own parts."""
    for arg in term.args:
        yield from parts_of(arg)
    yield term


def contains(term: Term, *ops: str) -> bool:
    return term.op in ops or any(contains(arg, *ops) for arg in term.args)


def variables(*terms: Term) -> set[str]:
    """Return the names of the free variables."""
    names: set[str] = set()
    for term in terms:
        if term.op == "variable":
            names.add(term.data)
        elif term.op in BINDERS:
            names |= variables(term.args[0]) - {term.args[1].data} | variables(*term.args[2:])
        elif term.args:
            names |= variables(*term.args)
    return names


def fresh(name: str, taken: set[str]) -> Term:
    while name in taken:
        name += "_"
    return variable(name)
