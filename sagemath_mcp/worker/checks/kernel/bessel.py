"""The records of the four Bessel functions."""

from __future__ import annotations

from typing import Any

from sage.all import ZZ

from .records import (
    Ball,
    Cut,
    Function,
    Known,
    Shift,
    exact_integer,
    method,
    off_zero,
)
from .terms import (
    HALF,
    MINUS_ONE,
    ONE,
    PI,
    TWO,
    ZERO,
    Term,
    add,
    call,
    divide,
    invert,
    multiply,
    negate,
    number,
    power,
    root,
    subtract,
)


def _bessel(kind: str) -> Function:
    name, is_modified = f"bessel_{kind}", kind in "IK"

    def ball(order: Ball, z: Ball) -> Ball:
        is_regular = kind in "JI" and (exact_integer(order) is not None or order.real() > 0)
        return (method(name) if is_regular else off_zero(method(name)))(order, z)

    def slope(order: Term, z: Term) -> Term:
        before, after = (call(name, add(order, number(step)), z) for step in (-1, 1))
        both = add(before, after) if is_modified else subtract(before, after)
        return multiply(negate(HALF) if kind == "K" else HALF, both)

    def weights(order: Term, z: Term) -> tuple[Term, Term]:
        middle = divide(multiply(number(-2 if kind == "I" else 2), add(order, ONE)), z)
        return number(1 if is_modified else -1), middle

    def definition(known: Known, order: Term, z: Term) -> Term | None:
        is_negated = order.op in ("mul", "number") and _coefficient(order) < 0
        if is_negated and (kind == "K" or known.is_whole(order)):
            sign = ONE if is_modified else power(MINUS_ONE, order)
            return multiply(sign, call(name, negate(order), z))
        if z == ZERO and kind in "JI" and known.is_whole(order) and known.is_nonzero(order):
            return ZERO
        is_half = order.op == "number" and order.data.denominator() == 2 and abs(order.data) < 12
        return of_half_order(order.data, z) if is_half and known.is_nonzero(z) else None

    def of_half_order(order: Any, z: Term) -> Term:
        if kind == "Y":
            sign = number((-1) ** ZZ(order + HALF.data))
            return multiply(sign, call("bessel_J", number(-order), z))
        if kind == "K" and abs(order) < 1:
            return multiply(root(multiply(HALF, PI)), invert(root(z)), call("exp", negate(z)))
        if abs(order) < 1:
            wave = ("sin" if order > 0 else "cos") + ("h" if is_modified else "")
            return multiply(root(divide(TWO, PI)), invert(root(z)), call(wave, z))
        way = order.sign()
        near, far = (call(name, number(order - way * k), z) for k in (1, 2))
        first, middle = weights(number(order - 2 if way > 0 else order), z)
        if way > 0:
            return add(multiply(first, far), multiply(middle, near))
        return divide(subtract(far, multiply(middle, near)), first)

    return Function(
        ball,
        exact=lambda order, q: int(not order) if kind in "JI" and order in ZZ and not q else None,
        definition=definition,
        poles=(lambda _, z: [z]) if kind in "YK" else None,
        is_defined=lambda known, order, z: known.is_nonzero(z) or known.is_whole(order),
        cut=Cut(below=0, is_standard=True),
        slope=slope,
        corners=lambda _, z: [z],
        shift=Shift(0, weights, lambda known, _, z: known.is_nonzero(z)),
    )


def _coefficient(term: Term) -> Any:
    last = term.args[-1] if term.op == "mul" else term
    return last.data if last.op == "number" else 1


BESSEL = {f"bessel_{kind}/2": _bessel(kind) for kind in "JYIK"}
