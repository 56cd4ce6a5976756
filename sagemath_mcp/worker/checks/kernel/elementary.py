"""The records of the elementary functions."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from . import signs
from .records import (
    POINTWISE,
    Ball,
    Cut,
    Function,
    Known,
    Undefined,
    method,
    no_terms,
    only_at,
    short_for,
)
from .signs import Signs
from .terms import (
    HALF,
    MINUS_ONE,
    ONE,
    PI,
    TWO,
    I,
    Term,
    add,
    call,
    divide,
    invert,
    multiply,
    negate,
    number,
    root,
    square,
    subtract,
)

_QUARTER_TURN = multiply(HALF, PI)


def _even_part(z: Term) -> Term:
    return multiply(HALF, add(call("exp", z), call("exp", negate(z))))


def _odd_part(z: Term) -> Term:
    return multiply(HALF, subtract(call("exp", z), call("exp", negate(z))))


def _one_less_square(z: Term) -> Term:
    return subtract(ONE, square(z))


def _one_plus_square(z: Term) -> Term:
    return add(ONE, square(z))


def _both_roots(z: Term) -> Term:
    return multiply(root(add(z, ONE)), root(subtract(z, ONE)))


def by_logarithms(op: str, z: Term) -> Term:
    """Return arctan or arcsin, of any complex number."""
    turned = multiply(I, z)
    if op == "arcsin":
        return multiply(MINUS_ONE, I, call("log", add(turned, root(_one_less_square(z)))))
    return multiply(
        HALF, I, subtract(call("log", subtract(ONE, turned)), call("log", add(ONE, turned)))
    )


def as_its_argument(known: Known, z: Term) -> Signs | None:
    return known.signs(z) if known.is_real(z) else None


def positive_on_reals(known: Known, z: Term) -> Signs | None:
    return signs.POSITIVE if known.is_real(z) else None


def _signs_of_sine(known: Known, z: Term) -> Signs | None:
    """Between two neighbouring multiples of pi it keeps its sign."""
    values = known.range_of(z)
    if values is None or not abs(values) < 10**9:
        return None
    k = math.floor(float(values.center()) / math.pi)
    past = known.signs(subtract(z, multiply(number(k), PI)))
    short = known.signs(subtract(multiply(number(k + 1), PI), z))
    if not past | short <= signs.NONNEGATIVE:
        return None
    return (signs.NEGATIVE if k % 2 else signs.POSITIVE) | ((past | short) & signs.NAUGHT)


def _signs_of_logarithm(known: Known, z: Term) -> Signs | None:
    return known.signs(subtract(z, ONE)) if known.signs(z) <= signs.NONNEGATIVE else None


def _analytic(name: str, value: tuple[int, int], **more: Any) -> Function:
    """`value` is the one pair of fractions on its graph."""
    known = {"poles": no_terms, "has_interval": True, **more}
    return Function(method(name), exact=only_at(*value), **known)


def _of_reciprocal(name: str) -> Function:
    return short_for(lambda z: call(name, invert(z)))


def _inverse_cotangent(name: str, at_zero: Callable[[Ball], Ball]) -> Function:
    """Unlike the other functions of 1/z, these have a value at 0."""

    def ball(z: Ball) -> Ball:
        if z.is_zero():
            return at_zero(z.parent())
        if not z.is_nonzero() or ELEMENTARY[name].cut.may_hold(1 / z):  # type: ignore[union-attr]
            raise Undefined("it depends on a choice of branch")
        return getattr(1 / z, name)()

    return Function(
        ball,
        POINTWISE,
        definition=lambda known, z: call(name, invert(z)) if known.is_nonzero(z) else None,
        slope=lambda z: invert(_one_less_square(z) if "h" in name else negate(_one_plus_square(z))),
        corners=lambda z: [z],
    )


_LIKE_ARCSIN: dict[str, Any] = {
    "cut": Cut(-1, 1, is_closed=True),
    "corners": lambda z: [_one_less_square(z)],
}

ELEMENTARY = {
    "exp": _analytic(
        "exp",
        (0, 1),
        slope=lambda z: call("exp", z),
        signs=lambda known, z: positive_on_reals(known, z) or signs.NONZERO,
    ),
    "log": _analytic(
        "log",
        (1, 0),
        poles=lambda z: [z],
        cut=Cut(below=0, is_standard=True),
        slope=invert,
        signs=_signs_of_logarithm,
    ),
    "log/2": short_for(lambda z, base: divide(call("log", z), call("log", base))),
    "sqrt": short_for(root),
    "sin": _analytic(
        "sin",
        (0, 0),
        definition=lambda _, z: multiply(MINUS_ONE, I, _odd_part(multiply(I, z))),
        slope=lambda z: call("cos", z),
        signs=_signs_of_sine,
    ),
    "cos": _analytic(
        "cos",
        (0, 1),
        definition=lambda _, z: _even_part(multiply(I, z)),
        slope=lambda z: negate(call("sin", z)),
        signs=lambda known, z: _signs_of_sine(known, add(z, _QUARTER_TURN)),
    ),
    "tan": _analytic(
        "tan",
        (0, 0),
        definition=lambda _, z: divide(call("sin", z), call("cos", z)),
        poles=lambda z: [call("cos", z)],
        slope=lambda z: _one_plus_square(call("tan", z)),
        signs=lambda known, z: known.signs(divide(call("sin", z), call("cos", z))),
    ),
    "sinh": _analytic(
        "sinh",
        (0, 0),
        definition=lambda _, z: _odd_part(z),
        slope=lambda z: call("cosh", z),
        signs=as_its_argument,
    ),
    "cosh": _analytic(
        "cosh",
        (0, 1),
        definition=lambda _, z: _even_part(z),
        slope=lambda z: call("sinh", z),
        signs=positive_on_reals,
    ),
    "tanh": _analytic(
        "tanh",
        (0, 0),
        definition=lambda _, z: divide(_odd_part(z), _even_part(z)),
        poles=lambda z: [call("cosh", z)],
        slope=lambda z: _one_less_square(call("tanh", z)),
        signs=as_its_argument,
    ),
    "sec": short_for(lambda z: invert(call("cos", z))),
    "csc": short_for(lambda z: invert(call("sin", z))),
    "cot": short_for(lambda z: divide(call("cos", z), call("sin", z))),
    "sech": short_for(lambda z: invert(call("cosh", z))),
    "csch": short_for(lambda z: invert(call("sinh", z))),
    "coth": short_for(lambda z: divide(call("cosh", z), call("sinh", z))),
    "arcsin": _analytic(
        "arcsin", (0, 0), slope=lambda z: invert(root(_one_less_square(z))), **_LIKE_ARCSIN
    ),
    "arccos": _analytic(
        "arccos",
        (1, 0),
        definition=lambda _, z: subtract(_QUARTER_TURN, call("arcsin", z)),
        slope=lambda z: negate(invert(root(_one_less_square(z)))),
        **_LIKE_ARCSIN,
    ),
    "arctan": _analytic(
        "arctan",
        (0, 0),
        poles=lambda z: [_one_plus_square(z)],
        cut=Cut(is_imaginary=True),
        slope=lambda z: invert(_one_plus_square(z)),
        signs=as_its_argument,
    ),
    "arcsinh": _analytic(
        "arcsinh",
        (0, 0),
        definition=lambda _, z: call("log", add(z, root(_one_plus_square(z)))),
        cut=Cut(is_imaginary=True),
        slope=lambda z: invert(root(_one_plus_square(z))),
        corners=lambda z: [_one_plus_square(z)],
        signs=as_its_argument,
    ),
    "arccosh": _analytic(
        "arccosh",
        (1, 0),
        definition=lambda _, z: call("log", add(z, _both_roots(z))),
        cut=Cut(below=1, is_closed=True),
        slope=lambda z: invert(_both_roots(z)),
        corners=lambda z: [_one_less_square(z)],
    ),
    "arctanh": _analytic(
        "arctanh",
        (0, 0),
        definition=lambda _, z: multiply(
            HALF, subtract(call("log", add(ONE, z)), call("log", subtract(ONE, z)))
        ),
        poles=lambda z: [_one_less_square(z)],
        cut=Cut(-1, 1),
        slope=lambda z: invert(_one_less_square(z)),
    ),
    "arcsec": _of_reciprocal("arccos"),
    "arccsc": _of_reciprocal("arcsin"),
    "arcsech": _of_reciprocal("arccosh"),
    "arccsch": _of_reciprocal("arcsinh"),
    "arccot": _inverse_cotangent("arctan", lambda field: field.pi() / 2),
    "arccoth": _inverse_cotangent("arctanh", lambda field: field.pi() * field(0, 1) / 2),
    "golden_ratio/0": short_for(lambda: multiply(HALF, add(ONE, root(number(5))))),
    "log2/0": short_for(lambda: call("log", TWO)),
}
