"""Values of the zeta and digamma functions at fractions."""

from __future__ import annotations

from typing import Any

from sage.all import QQ, ZZ, bernoulli

from .terms import (
    HALF,
    PI,
    Term,
    add,
    call,
    divide,
    multiply,
    negate,
    number,
    power,
    subtract,
)

_MAX_SHIFT = 2000


def special_value(op: str, *args: Any) -> Term | None:
    """Return it in simpler terms, or None if it is as simple as it gets."""
    if op == "psi":
        return _digamma(*args) if len(args) == 1 else None
    if args[0] not in ZZ or not 1 < args[0] < 200:
        return None
    m = ZZ(args[0])
    if op == "hurwitz_zeta":
        return _hurwitz(m, args[1])
    if m % 2:
        return None
    return multiply(number(abs(bernoulli(m)) * 2 ** (m - 1) / m.factorial()), power(PI, number(m)))


def _cotangent(half_turns: Any) -> Term:
    angle = multiply(PI, number(half_turns))
    return divide(call("cos", angle), call("sin", angle))


def _steps(a: Any, m: Any) -> tuple[Any, Any] | None:
    """Return a's place in (0, 1], and what the sum of 1/(k + a)^m gains by starting at a."""
    shift = a.ceil() - 1
    if abs(shift) > _MAX_SHIFT or (a in ZZ and a < 1):
        return None
    start = a - shift
    between = sum(1 / (start + k) ** m for k in range(min(shift, 0), max(shift, 0)))
    return start, -between if shift > 0 else between


def _hurwitz(m: Any, a: Any) -> Term | None:
    if (steps := _steps(a, m)) is None:
        return None
    start, gain = steps
    if start != a:
        return add(call("hurwitz_zeta", number(m), number(start)), number(gain))
    if a.denominator() <= 2:
        return multiply(number(1 if a == 1 else 2**m - 1), call("zeta", number(m)))
    if m == 2 and a == QQ((1, 4)):
        return add(power(PI, number(2)), multiply(number(8), Term("catalan")))
    if a < HALF.data:
        return None
    # The sum over all integers k is a derivative of pi*cot(pi*a), and so a polynomial in that.
    c = QQ["c"].gen()
    polynomial = c
    for order in range(1, m):
        polynomial = (1 + c * c) * polynomial.derivative() / order
    cotangent = _cotangent(a)
    both = add(*(multiply(number(x), *[cotangent] * j) for j, x in enumerate(polynomial) if x))
    mirrored = multiply(number((-1) ** m), call("hurwitz_zeta", number(m), number(1 - a)))
    return subtract(multiply(power(PI, number(m)), both), mirrored)


def _digamma(a: Any) -> Term | None:
    """Gauss's digamma theorem."""
    if (steps := _steps(a, 1)) is None or a.denominator() > 24:
        return None
    start, gain = steps
    p, q = start.numerator(), start.denominator()
    parts = [number(-gain), negate(Term("euler_gamma"))]
    if q > 1:
        parts.append(negate(call("log", number(2 * q))))
        parts.append(multiply(negate(HALF), PI, _cotangent(start)))
    for n in range(1, (q + 1) // 2):
        square = multiply(
            HALF, subtract(number(1), call("cos", multiply(PI, number(QQ((2 * n, q))))))
        )
        cosine = call("cos", multiply(PI, number(QQ((2 * n * p, q)))))
        parts.append(multiply(cosine, call("log", square)))
    return add(*parts)
