"""The records of the functions with steps and corners, and of others that are not holomorphic."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from sage.all import QQ

from . import signs
from .elementary import as_its_argument
from .polynomials import whole_part
from .records import (
    POINTWISE,
    STEPWISE,
    Ball,
    Function,
    Known,
    Undefined,
    always,
    no_terms,
    of_integers,
    short_for,
)
from .terms import (
    HALF,
    ONE,
    PI,
    ZERO,
    I,
    Term,
    Unknown,
    add,
    call,
    divide,
    invert,
    is_integer,
    multiply,
    negate,
    number,
    power,
    subtract,
)

# They are meromorphic, and real on the real line.
_SYMMETRIC = "exp sin cos tan sinh cosh tanh gamma rgamma psi zeta erf erfc airy_ai airy_bi".split()


def _by_sign(below: int, at: int | None, above: int) -> Function:
    """A function with one step, at 0. Conventions may differ on its value there."""
    pieces: dict[complex, int | None] = {-1: below, 0: at, 1: above}

    def definition(known: Known, z: Term) -> Term | None:
        values = {pieces.get(sign) for sign in known.signs(z)}
        return number(values.pop()) if len(values) == 1 and None not in values else None

    def ball(z: Ball) -> Ball:
        x, field = z.real(), z.parent()
        if not x.contains_zero():
            return field(above if x > 0 else below)
        if at is None:
            raise Undefined("conventions differ on a step's value at 0")
        return field(at) if z.is_zero() else field(field.base()(below).union(above))

    return Function(
        ball,
        STEPWISE,
        exact=lambda q: pieces[int(q.sign())],
        definition=definition,
        is_defined=lambda known, z: known.is_real(z) and (at is not None or known.is_nonzero(z)),
        slope=lambda z: ZERO,
        corners=lambda z: [z],
        is_whole=always,
    )


def _modulus(known: Known, z: Term) -> Term | None:
    if z.op == "pow" and z.args[1].op == "number" and not known.is_real(z.args[0]):
        return power(call("abs", z.args[0]), z.args[1])
    if z.op == "mul" and z.args[-1].op == "number" and not known.is_real(z):
        return multiply(number(abs(z.args[-1].data)), call("abs", multiply(*z.args[:-1])))
    if z.op == "exp" and not known.is_real(z.args[0]):
        return call("exp", call("real_part", *z.args))
    found = known.signs(z)
    return z if found <= signs.NONNEGATIVE else negate(z) if found <= signs.NONPOSITIVE else None


def _extreme(sign: int) -> Function:
    def definition(known: Known, a: Term, b: Term) -> Term | None:
        if not (known.is_real(a) and known.is_real(b)):
            return None
        lead = known.signs(multiply(number(sign), subtract(a, b)))
        if lead <= signs.NONNEGATIVE or lead <= signs.NONPOSITIVE:
            return a if lead <= signs.NONNEGATIVE else b
        return multiply(HALF, add(a, b, multiply(number(sign), call("abs", subtract(a, b)))))

    def ball(a: Ball, b: Ball) -> Ball:
        if a.real().overlaps(b.real()):
            return a.parent()(a.real().union(b.real()))
        return a if (a.real() > b.real()) == (sign > 0) else b

    return Function(
        ball,
        STEPWISE,
        exact=max if sign > 0 else min,
        definition=definition,
        is_defined=lambda known, a, b: known.is_real(a) and known.is_real(b),
        corners=lambda a, b: [subtract(a, b)],
        is_whole=of_integers,
    )


def _rounding(name: str, remainder: Callable[[Term, Term], Term]) -> Function:
    def definition(known: Known, z: Term) -> Term | None:
        if known.is_whole(z):
            return z
        values = known.range_of(z)
        if values is not None and abs(values) < 10**30:
            low, high = (getattr(end.exact_rational(), name)() for end in values.endpoints())
            if low == high:
                return number(low)
        whole, rest = whole_part(z, known.is_whole)
        return None if whole == ZERO else add(whole, call(name, rest))

    return Function(
        lambda z: z.parent()(getattr(z.real(), name)()),
        STEPWISE,
        exact=lambda q: getattr(q, name)(),
        definition=definition,
        is_defined=lambda known, z: known.is_real(z),
        slope=lambda z: ZERO,
        corners=lambda z: [call("sin", multiply(PI, z))],
        remainder=remainder,
        is_whole=always,
    )


def _division(is_remainder: bool) -> Function:
    def make(a: Term, b: Term, whole: Term) -> Term:
        return subtract(a, multiply(b, whole)) if is_remainder else whole

    def ball(a: Ball, b: Ball) -> Ball:
        if not b.is_nonzero():
            raise Undefined("it may divide by 0")
        whole = a.parent()((a / b).real().floor())
        return a - b * whole if is_remainder else whole

    def exact(a: Any, b: Any) -> Any:
        return make(number(a), number(b), number((a / b).floor())).data if b else None

    def definition(known: Known, a: Term, b: Term) -> Term:
        is_small = is_remainder and is_integer(b) and 1 < b.data < 10**12
        parts = [number(p**k) for p, k in b.data.factor()] if is_small else []
        if parts[1:] and all(known.signs(call("mod", a, q)) == signs.NAUGHT for q in parts):
            return ZERO
        return make(a, b, call("floor", divide(a, b)))

    return Function(
        ball,
        STEPWISE,
        exact=exact,
        definition=definition,
        is_whole=of_integers if is_remainder else always,
        is_defined=lambda known, a, b: (
            known.is_real(a) and known.is_real(b) and known.is_nonzero(b)
        ),
    )


def mirrored(known: Known, z: Term) -> Term:
    """Return the conjugate."""
    if known.is_real(z):
        return z
    if z.op == "I":
        return negate(I)
    if z.op == "pow" and z.args[1] == HALF and known.signs(z.args[0]) <= signs.NEGATIVE:
        return negate(z)
    if z.op == "conjugate":
        return z.args[0]
    is_plain_power = z.op == "pow" and (
        known.is_whole(z.args[1]) or known.signs(z.args[0]) <= signs.POSITIVE
    )
    if is_plain_power or z.op in ("add", "mul") or (z.op in _SYMMETRIC and len(z.args) == 1):
        return Term(z.op, tuple(mirrored(known, arg) for arg in z.args))
    if z.op == "log" and known.is_nonzero(z.args[0]):
        return subtract(multiply(number(2), call("log", call("abs", *z.args))), z)
    return call("conjugate", z)


def _part(ball: Callable[[Ball], Any], exact: Callable[[Any], Any], **more: Any) -> Function:
    return Function(lambda z: z.parent()(ball(z)), POINTWISE, exact=exact, poles=no_terms, **more)


def _argument(z: Ball) -> Ball:
    if not z.is_nonzero():
        raise Undefined("0 has no argument")
    return z.parent()(z.arg())


def _real_root(z: Term, n: Term) -> Term:
    if not (is_integer(n) and n.data > 0):
        raise Unknown("a real root's degree must be a positive integer")
    if n.data % 2:
        return multiply(call("sgn", z), power(call("abs", z), invert(n)))
    return call("even_root", z, n)


def _even_root(z: Ball, n: Ball) -> Ball:
    if not (z.is_real() and z.real() >= 0):
        raise Undefined("a negative number has no real root of even degree")
    return z if z.is_zero() else z ** (1 / n)


def _membership(ball: Callable[[Ball], bool], exact: Callable[[Any], bool]) -> Function:
    """It is 1 or 0. `ball` says whether the number may belong."""

    def enclose(z: Ball) -> Ball:
        return z.parent()(z.parent().base()(0).union(1)) if ball(z) else z.parent().zero()

    return Function(
        enclose, POINTWISE, exact=lambda q: int(exact(q)), poles=no_terms, is_whole=always
    )


def _realness(z: Ball) -> Ball:
    field = z.parent()
    return (
        field.one() if z.is_real() else field(field.base()(0).union(int(z.imag().contains_zero())))
    )


def _off_corners(value: Ball, corners: tuple[Ball, ...]) -> Ball:
    if not all(corner.is_nonzero() for corner in corners):
        raise Undefined("it is a derivative at a corner")
    return value


NOT_HOLOMORPHIC = {
    "abs": _part(
        abs,
        abs,
        definition=_modulus,
        corners=lambda z: [z],
        signs=lambda known, z: frozenset(abs(sign) for sign in known.signs(z)),
        is_whole=of_integers,
    ),
    "sgn": _by_sign(-1, 0, 1)._replace(signs=as_its_argument),
    "unit_step": _by_sign(0, 1, 1),
    "heaviside": _by_sign(0, None, 1),
    "max/2": _extreme(1),
    "min/2": _extreme(-1),
    "floor": _rounding("floor", lambda value, z: subtract(z, value)),
    "ceil": _rounding("ceil", subtract),
    "frac": short_for(lambda z: subtract(z, call("floor", z))),
    "quotient/2": _division(is_remainder=False),
    "mod/2": _division(is_remainder=True),
    "real_nth_root/2": short_for(_real_root),
    "even_root/2": Function(
        _even_root,
        POINTWISE,
        definition=lambda known, z, n: (
            power(z, invert(n)) if known.signs(z) <= signs.NONNEGATIVE else None
        ),
        signs=lambda *_: signs.NONNEGATIVE,
    ),
    "real_part": _part(
        lambda z: z.real(),
        QQ,
        definition=lambda known, z: multiply(HALF, add(z, mirrored(known, z))),
        signs=lambda known, z: as_its_argument(known, z) or signs.REAL,
    ),
    "imag_part": _part(
        lambda z: z.imag(),
        lambda q: 0,
        definition=lambda known, z: multiply(HALF, I, subtract(mirrored(known, z), z)),
        signs=lambda known, z: signs.NAUGHT if known.is_real(z) else signs.REAL,
    ),
    "conjugate": _part(
        lambda z: z.conjugate(),
        QQ,
        definition=lambda known, z: (
            None if (other := mirrored(known, z)) == call("conjugate", z) else other
        ),
        signs=lambda known, z: known.signs(z),
    ),
    # Sage's arg(0) is 0, and others have none: so nothing is known of it there.
    "arg": Function(
        _argument,
        POINTWISE,
        definition=lambda known, z: (
            multiply(I, subtract(call("log", call("abs", z)), call("log", z)))
            if known.is_nonzero(z)
            else None
        ),
        is_defined=lambda known, z: known.is_nonzero(z),
        signs=lambda *_: signs.REAL,
    ),
    "arctan2/2": Function(
        lambda y, x: _argument(x.parent()(x.real(), y.real())),
        STEPWISE,
        definition=lambda known, y, x: (
            call("arctan", divide(y, x))
            if known.is_real(y) and known.signs(x) <= signs.POSITIVE
            else None
        ),
        corners=lambda y, x: [y],
    ),
    "kronecker_delta/2": short_for(
        lambda a, b: subtract(ONE, call("sgn", call("abs", subtract(a, b))))
    ),
    "is_integer": _membership(
        lambda z: z.contains_integer(), lambda q: q.denominator() == 1
    )._replace(definition=lambda known, z: ONE if known.is_whole(z) else None),
    "is_rational": _membership(lambda z: z.imag().contains_zero(), lambda q: True),
    "is_real": Function(
        _realness,
        POINTWISE,
        exact=lambda q: 1,
        definition=lambda known, z: ONE if known.is_real(z) else None,
        poles=no_terms,
    ),
    "is_algebraic": _membership(lambda z: True, lambda q: True),
    # A derivative: its formula, the function, and terms at whose zeros the formula may fail though
    # the function has a derivative, or the other way round.
    "derivative/*": Function(
        lambda formula, _, *corners: _off_corners(formula, corners),
        POINTWISE,
        exact=lambda formula, _, *corners: formula if all(corners) else None,
        definition=lambda known, formula, _, *corners: (
            formula if all(map(known.is_nonzero, corners)) else None
        ),
    ),
}
