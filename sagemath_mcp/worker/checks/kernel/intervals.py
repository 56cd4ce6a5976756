"""Bound a real term over a box, which may be wide or endless. Balls serve only narrow ones."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from typing import Any

from sage.all import RealIntervalField, infinity

from . import signs
from .balls import Evaluator, is_finite
from .functions import record_of
from .signs import Signs
from .terms import BINDERS, Term, Unknown, is_integer, variable

Interval = Any  # A RealIntervalFieldElement.
Box = Mapping[str, Interval]
Ask = Callable[[Term], Signs]

intervals_of = functools.lru_cache(maxsize=None)(RealIntervalField)


def is_bounded(x: Interval) -> bool:
    return not (x.lower().is_infinity() or x.upper().is_infinity())


def signs_in(x: Interval) -> Signs:
    possible = {-1: x.lower() < 0, 0: x.lower() <= 0 <= x.upper(), 1: x.upper() > 0}
    return frozenset(sign for sign, is_possible in possible.items() if is_possible)


def bound(term: Term, box: Box, bits: int = 64, ask: Ask | None = None) -> Interval:
    """Return an interval that holds the term's values, wherever in the box it has one.

    Raises Unknown if it may not be real there. `ask` tells the signs of a root's or a logarithm's
    argument, where the box has points that don't count.
    """
    result = _bound(term, box, bits, ask)
    if result.lower().is_NaN() or result.upper().is_NaN():
        raise Unknown("it can't be bounded")
    return result


def _bound(term: Term, box: Box, bits: int, ask: Ask | None) -> Interval:
    field, op = intervals_of(bits), term.op
    if op == "variable":
        if term.data not in box:
            raise Unknown("it may not be real")
        return field(box[term.data])
    if op == "number":
        return field(term.data)
    if op in (*BINDERS, "function", "derivative"):
        raise Unknown("it can't be bounded")
    try:
        args = [bound(arg, box, bits, ask) for arg in term.args]
    except Unknown:
        if op in ("abs", "real_part", "imag_part"):
            return field(0 if op == "abs" else -infinity, infinity)
        raise
    if op == "add":
        return sum(args[1:], args[0])
    if op == "mul":
        return functools.reduce(_product, args)
    if op == "pow" and is_integer(term.args[1]):
        return _whole_power(args[0], term.args[1].data.numerator())
    if op in ("pow", "log") and args[0].lower() < 0 <= args[0].upper():
        if ask and ask(term.args[0]) <= signs.NONNEGATIVE:
            args[0] = field(0, args[0].upper())
    return _power(args[0], term.args[1], args[1]) if op == "pow" else _apply(term, args, bits)


def _apply(term: Term, args: list[Interval], bits: int) -> Interval:
    field, op, record = intervals_of(bits), term.op, record_of(term)
    if op in ("sin", "cos", "tan"):
        x = args[0]
        if not (is_bounded(x) and x.absolute_diameter() < 7 and abs(x) < 2**bits):
            return field(-infinity, infinity) if op == "tan" else field(-1, 1)
    if op in ("abs", "max", "min"):
        return getattr(args[0], op)(*args[1:])
    if record and record.has_interval:
        low, high = record.cut[:2] if record.cut else (None, None)
        if (low is not None and args[0].lower() < low) or (high and args[0].upper() > high):
            raise Unknown("it may not be real")
        return getattr(args[0], op)()
    if op in ("floor", "ceil"):
        return field(*(x if x.is_infinity() else getattr(x, op)() for x in args[0].endpoints()))
    if not all(map(is_bounded, args)):
        if op in ("erf", "sgn"):
            return field(-1, 1)
        raise Unknown("it can't be bounded")
    evaluator = Evaluator(bits)
    at = {str(index): evaluator.field(arg) for index, arg in enumerate(args)}
    ball = evaluator.value(term._replace(args=tuple(map(variable, at))), at)
    if not (is_finite(ball) and ball.is_real()):
        raise Unknown("it can't be bounded")
    return field(ball.real())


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


def _whole_power(base: Interval, n: Any) -> Interval:
    field = base.parent()
    if not n:
        return field(1)
    low, high = (field(end) ** abs(n) for end in (base if n % 2 else abs(base)).endpoints())
    raised = field(low.lower(), high.upper())
    return raised if n > 0 else _reciprocal(raised)


def _power(base: Interval, exponent: Term, power: Interval) -> Interval:
    field = base.parent()
    if base.lower() < 0:
        raise Unknown("it may not be real")
    if exponent.op == "number" and exponent.data.denominator() == 2:
        return _whole_power(base.sqrt(), exponent.data.numerator())
    if base.upper() == 0:
        return base if power.lower() > 0 else field(0, 1)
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
