"""The records of the hypergeometric functions. A term's `data` counts its upper parameters."""

from __future__ import annotations

from typing import Any

from sage.all import QQ

from . import signs, terms
from .records import Ball, Cut, Function, Known, Undefined, exact_integer
from .terms import (
    MINUS_ONE,
    ONE,
    PI,
    Term,
    add,
    call,
    divide,
    multiply,
    negate,
    number,
    power,
    root,
    subtract,
)

_HALF = QQ((1, 2))


def _ball(count: int, *args: Ball) -> Ball:
    upper, lower, z = list(args[:count]), list(args[count:-1]), args[-1]
    if any(b.contains_integer() and not b.real() > 0 for b in lower):
        raise Undefined("conventions differ on a lower parameter that is no positive integer")
    ends = any((n := exact_integer(a)) is not None and n <= 0 for a in upper)
    if count > len(lower) + 1 and not ends:
        raise Undefined("a hypergeometric series diverges")
    return z.hypergeometric(upper, lower)


def in_simpler_terms(known: Known, term: Term) -> Term | None:
    """Return an equal term that is defined wherever this is, or None."""
    upper, lower, z = term.args[: term.data], term.args[term.data : -1], term.args[-1]
    if not all(known.signs(b) <= signs.POSITIVE for b in lower):
        return None
    if z == terms.ZERO:
        return ONE
    for place, a in enumerate(upper):
        if known.is_whole(a) and known.signs(a) <= signs.NONPOSITIVE:
            return _as_a_sum(known, negate(a), (*upper[:place], *upper[place + 1 :]), lower, z)
    if not lower and len(upper) < 2:
        return power(subtract(ONE, z), negate(upper[0])) if upper else call("exp", z)
    if (len(upper), len(lower)) != (2, 1):
        return None
    (a, b), (c,) = upper, lower
    if z == ONE and known.signs(excess := subtract(c, add(a, b))) <= signs.POSITIVE:
        below = (call("rgamma", subtract(c, x)) for x in upper)
        return multiply(call("gamma", c), call("gamma", excess), *below)
    if all(x.op == "number" for x in (a, b, c)) and known.is_nonzero(subtract(ONE, z)):
        return _elementary(min(a.data, b.data), max(a.data, b.data), c.data, z, known)
    return None


def _as_a_sum(known: Known, n: Term, upper: Any, lower: Any, z: Term) -> Term | None:
    """The series ends after the term n."""
    k = terms.fresh("k", terms.variables(n, *upper, *lower, z))
    factors = [power(negate(z), k), call("binomial", n, k)]
    for a in upper:
        if known.signs(a) <= signs.POSITIVE:
            factors += [call("gamma", add(a, k)), call("rgamma", a)]
        elif known.is_whole(a) and known.signs(a) <= signs.NONPOSITIVE:
            factors += [
                power(MINUS_ONE, k),
                call("binomial", negate(a), k),
                call("gamma", add(k, ONE)),
            ]
        else:
            return None
    factors += [x for b in lower for x in (call("gamma", b), call("rgamma", add(b, k)))]
    return Term("sum", (multiply(*factors), k, terms.ZERO, n))


def _elementary(a: Any, b: Any, c: Any, z: Term, known: Known) -> Term | None:
    rest = subtract(ONE, z)
    if c in (a, b):
        return power(rest, number(c - a - b))
    if (b, c) == (_HALF, 1) and abs(a) == _HALF:
        return multiply(
            number(2), terms.invert(PI), call("elliptic_kc" if a > 0 else "elliptic_ec", z)
        )
    if (a, b, c) == (1, 1, 2) and known.is_nonzero(z):
        return divide(negate(call("log", rest)), z)
    if not known.signs(multiply(z, rest)) <= signs.POSITIVE:
        is_below = (a, b, c) == (_HALF, 1, 3 * _HALF) and known.signs(z) <= signs.NEGATIVE
        return divide(call("arctan", root(negate(z))), root(negate(z))) if is_below else None
    arc = divide(call("arcsin", root(z)), root(z))
    forms = {
        (_HALF, 1, 3 * _HALF): divide(call("arctanh", root(z)), root(z)),
        (_HALF, _HALF, 3 * _HALF): arc,
        (1, 1, 3 * _HALF): divide(arc, root(rest)),
        (1, 1, _HALF): divide(add(ONE, divide(multiply(z, arc), root(rest))), rest),
        (-_HALF, -_HALF, _HALF): add(root(rest), multiply(z, arc)),
    }
    return forms.get((a, b, c))


HYPERGEOMETRIC = {
    "hypergeometric/*": Function(_ball, cut=Cut(above=1, is_closed=True)),
    "hypergeometric_M/3": Function(lambda *args: _ball(1, *args)),
}
