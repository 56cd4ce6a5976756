"""Bound a real term over a box, which may be wide or endless. Balls serve only narrow ones."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import Any

from sage.all import RealIntervalField, infinity

from .balls import Evaluator, is_finite
from .terms import BINDERS, Term, Unknown, is_integer, variable

Interval = Any  # A RealIntervalFieldElement.
Box = Mapping[str, Interval]

intervals_of = functools.lru_cache(maxsize=None)(RealIntervalField)

# Functions that MPFI bounds tightly, with the ends of their domains.
_DOMAINS = {
    **dict.fromkeys(("exp", "sinh", "cosh", "tanh", "arctan", "arcsinh", "abs"), (None, None)),
    **dict.fromkeys(("arcsin", "arccos", "arctanh"), (-1, 1)),
    "log": (0, None),
    "arccosh": (1, None),
}


def is_bounded(x: Interval) -> bool:
    return not (x.lower().is_infinity() or x.upper().is_infinity())


def bound(term: Term, box: Box, bits: int = 64) -> Interval:
    """Return an interval that holds the term's values, wherever in the box it has one.

    Raises Unknown if some part of the term may not be real there.
    """
    result = _bound(term, box, bits)
    if result.lower().is_NaN() or result.upper().is_NaN():
        raise Unknown("it can't be bounded")
    return result


def _bound(term: Term, box: Box, bits: int) -> Interval:
    field = intervals_of(bits)
    op = term.op
    if op == "variable":
        return field(box[term.data])
    if op in ("number", "float"):
        return field(term.data)
    if op in (*BINDERS, "function", "hypergeometric"):
        raise Unknown("it can't be bounded")
    args = [bound(arg, box, bits) for arg in term.args]
    if op == "add":
        return sum(args[1:], args[0])
    if op == "mul":
        return functools.reduce(_product, args)
    if op == "pow":
        return _power(args[0], term.args[1], args[1])
    if op in ("sin", "cos", "tan"):
        if is_bounded(args[0]) and args[0].absolute_diameter() < 7 and abs(args[0]) < 2**bits:
            return getattr(args[0], op)()
        return field(-infinity, infinity) if op == "tan" else field(-1, 1)
    if op in _DOMAINS and len(args) == 1:
        low, high = _DOMAINS[op]
        if (low is not None and args[0].lower() < low) or (high and args[0].upper() > high):
            raise Unknown("it may not be real")
        return getattr(args[0], op)()
    if op in ("max", "min"):
        return getattr(args[0], op)(*args[1:])
    if op in ("erf", "sgn") and not is_bounded(args[0]):
        return field(-1, 1)
    return _through_balls(term, args, bits)


def _product(one: Interval, other: Interval) -> Interval:
    """An infinite end is never reached, so 0 times it is 0."""
    if is_bounded(one) and is_bounded(other):
        return one * other
    field = one.parent()
    corners = [
        field(0) if a.is_zero() or b.is_zero() else field(a) * field(b)
        for a in one.endpoints()
        for b in other.endpoints()
    ]
    return field(min(x.lower() for x in corners), max(x.upper() for x in corners))


def _power(base: Interval, exponent: Term, power: Interval) -> Interval:
    field = base.parent()
    if is_integer(exponent):
        n = abs(exponent.data.numerator())
        low, high = (field(end) ** n for end in (base if n % 2 else abs(base)).endpoints())
        raised = field(low.lower(), high.upper())
        return raised if exponent.data >= 0 else _reciprocal(raised)
    if base.lower() < 0:
        raise Unknown("it may not be real")
    if exponent.op == "number" and exponent.data.denominator() == 2:
        doubled = exponent._replace(data=2 * exponent.data)
        return _power(base.sqrt(), doubled, power)
    if base.upper() == 0:
        if power.lower() > 0:
            return base
        raise Unknown("it may not be defined")
    result = _product(base.log(), power).exp()
    return result.union(field(0)) if base.lower() == 0 and power.upper() > 0 else result


def _reciprocal(x: Interval) -> Interval:
    field, (low, high) = x.parent(), x.endpoints()
    if low > 0 or high < 0:
        return 1 / x
    if low == 0 and high > 0:
        return field((1 / field(high)).lower(), infinity)
    if high == 0 and low < 0:
        return field(-infinity, (1 / field(low)).upper())
    return field(-infinity, infinity)


def _through_balls(term: Term, args: list[Interval], bits: int) -> Interval:
    if not all(map(is_bounded, args)):
        raise Unknown("it can't be bounded")
    evaluator = Evaluator(bits)
    at = {str(index): evaluator.field(arg) for index, arg in enumerate(args)}
    ball = evaluator.value(term._replace(args=tuple(map(variable, at))), at)
    if not (is_finite(ball) and ball.is_real()):
        raise Unknown("it can't be bounded")
    return intervals_of(bits)(ball.real())
