"""The records of the special functions, and of the functions of integers."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from sage.all import QQ, ZZ, bernoulli, euler_phi, fibonacci, moebius, prime_pi, sigma

from . import signs
from .elementary import as_its_argument
from .records import (
    ARITHMETIC,
    POINTWISE,
    Ball,
    Cut,
    Function,
    Known,
    Undefined,
    exact_integer,
    index,
    method,
    no_terms,
    only_at,
    short_for,
)
from .signs import Signs
from .terms import (
    HALF,
    ONE,
    PI,
    TWO,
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
    root,
    square,
    subtract,
)
from .zeta_values import special_value

_MAX_EXACT = 20_000  # Of an index. Beyond it, balls are quicker than the exact value.
_BELOW_ZERO, _ABOVE_ONE = Cut(below=0), Cut(above=1)


def _is_count(q: Any) -> bool:
    return bool(q in ZZ and 0 <= q < _MAX_EXACT)


def _positive_if_positive(known: Known, z: Term) -> Signs | None:
    return signs.POSITIVE if known.signs(z) <= signs.POSITIVE else None


def _is_beyond_poles(known: Known, top: Term) -> bool:
    return known.signs(add(top, ONE)) <= signs.POSITIVE


def _binomial_ball(top: Ball, bottom: Ball) -> Ball:
    k = exact_integer(bottom)
    if k is not None and k < 0:
        if top.contains_integer() and not top.real() > -1:
            raise Undefined("conventions differ on a binomial of two negative integers")
        return top.parent().zero()
    if k is not None and k < 5000:
        return (top - k + 1).rising_factorial(k) / ZZ(k).factorial()
    return (top + 1).gamma() * (bottom + 1).rgamma() * (top - bottom + 1).rgamma()


def _binomial_exactly(top: Any, bottom: Any) -> Any:
    if bottom in ZZ and bottom < 0:
        return None if top in ZZ and top < 0 else 0
    if not _is_count(bottom):
        return None
    if top in ZZ:
        return ZZ(top).binomial(ZZ(bottom))
    return multiply(*(number((top - k) / (k + 1)) for k in range(int(bottom)))).data


def _binomial_defined(known: Known, top: Term, bottom: Term) -> Term | None:
    if is_integer(bottom) and 0 <= bottom.data < 500:
        factors = (subtract(top, number(k)) for k in range(int(bottom.data)))
        return multiply(*factors, number(1 / ZZ(bottom.data).factorial()))
    if not _is_beyond_poles(known, top):  # At the poles of gamma, conventions differ.
        return None
    lower = (call("rgamma", add(z, ONE)) for z in (bottom, subtract(top, bottom)))
    return multiply(call("gamma", add(top, ONE)), *lower)


def _off_zero(ball: Callable[..., Ball]) -> Callable[..., Ball]:
    """Arb can return a tight ball at a singularity."""

    def guarded(*args: Ball) -> Ball:
        if not args[-1].is_nonzero():
            raise Undefined("a function is singular at 0")
        return ball(*args)

    return guarded


def _bessel(kind: str) -> Function:
    name = f"bessel_{kind}"

    def ball(order: Ball, z: Ball) -> Ball:
        is_regular = kind in "JI" and (exact_integer(order) is not None or order.real() > 0)
        return (method(name) if is_regular else _off_zero(method(name)))(order, z)

    def slope(order: Term, z: Term) -> Term:
        before, after = (call(name, add(order, number(step)), z) for step in (-1, 1))
        both = add(before, after) if kind in "IK" else subtract(before, after)
        return multiply(negate(HALF) if kind == "K" else HALF, both)

    return Function(ball, cut=Cut(below=0, is_standard=True), slope=slope, corners=lambda _, z: [z])


def _zeta(s: Ball, *shift: Ball) -> Ball:
    if not abs(s) < 10**4:  # Arb would take minutes, and no alarm stops it.
        raise Undefined("zeta's argument is too large")
    return s.zeta(*shift)


def _at_fractions(name: str) -> Callable[..., Term | None]:
    def definition(_: Known, *args: Term) -> Term | None:
        are_fractions = all(arg.op == "number" for arg in args)
        return special_value(name, *(arg.data for arg in args)) if are_fractions else None

    return definition


def _polygamma(order: Ball, z: Ball) -> Ball:
    if (n := index(order)) < 0:
        raise Undefined("conventions differ on psi of a negative order")
    return (-1) ** (n + 1) * ZZ(n).factorial() * _zeta(order + 1, z) if n else z.psi()


def _fresnel(z: Ball, sign: int) -> Ball:
    """Return C(z) + sign * i * S(z)."""
    field = z.parent()
    return field(1, sign) / 2 * (field(1, -sign) * field.pi().sqrt() / 2 * z).erf()


def _real_on_reals(ball: Callable[[Ball, Ball], Ball]) -> Callable[[Ball], Ball]:
    """The function gets I too."""

    def real(z: Ball) -> Ball:
        value = ball(z, z.parent()(0, 1))
        return z.parent()(value.real()) if z.is_real() else value

    return real


def _hypergeometric(count: int, *args: Ball) -> Ball:
    upper, lower, z = list(args[:count]), list(args[count:-1]), args[-1]
    if any(b.contains_integer() and not b.real() > 0 for b in lower):
        raise Undefined("conventions differ on a lower parameter that is no positive integer")
    ends = any((n := exact_integer(a)) is not None and n <= 0 for a in upper)
    if count > len(lower) + 1 and not ends:
        raise Undefined("a hypergeometric series diverges")
    return z.hypergeometric(upper, lower)


def _lambert(branch: Ball, z: Ball) -> Ball:
    return (z if index(branch) == 0 else _off_zero(lambda w: w)(z)).lambert_w(index(branch))


def _family(name: str, second: Any, step: Callable[..., Any], turn: Any = None) -> Function:
    """Polynomials by their recurrence. `turn` takes a negative degree to another, and a sign."""

    def polynomial(n: Any) -> Any:
        n, sign = turn(n) if n < 0 and turn else (n, 1)
        if n not in ZZ or not 0 <= n <= 300:
            return None
        z = QQ["z"].gen()
        before, now = z**0, second(z)
        for k in range(1, int(n) + 1):
            before, now = now, step(QQ(k), z, now, before)
        return sign * before

    def ball(degree: Ball, z: Ball) -> Ball:
        n = index(degree)
        n, sign = turn(n) if n < 0 and turn else (n, 1)
        if n < 0:
            raise Undefined("conventions differ on a polynomial of negative degree")
        return sign * getattr(z, name)(n)

    def definition(_: Known, degree: Term, z: Term) -> Term | None:
        if degree.op != "number" or (found := polynomial(degree.data)) is None:
            return None
        return add(
            *(
                multiply(number(c), power(z, number(k))) if k else number(c)
                for k, c in enumerate(found)
                if c
            )
        )

    return Function(
        ball,
        has_index=True,
        exact=lambda n, q: None if (found := polynomial(n)) is None else found(q),
        definition=definition,
        is_defined=lambda _, n, z: n.op == "number" and polynomial(n.data) is not None,
    )


def _of_integers(
    value: Callable[..., Any], least: int | None = None, most: int = 10**30
) -> Function:
    def exact(*args: Any) -> Any:
        is_within = all(q in ZZ and abs(q) < most and (least is None or q >= least) for q in args)
        return value(*map(ZZ, args)) if is_within else None

    def ball(*args: Ball) -> Ball:
        if (found := exact(*map(index, args))) is None:
            raise Unknown("a function of integers is given one that it doesn't take")
        return args[0].parent()(found)

    return Function(ball, ARITHMETIC, exact=exact)


def _gauss(z: Term) -> Term:
    return multiply(TWO, invert(root(PI)), call("exp", z))


def _quarter_square(z: Term) -> Term:
    return multiply(HALF, PI, square(z))


def _entire(ball: Callable[..., Ball], slope: Callable[[Term], Term], **more: Any) -> Function:
    return Function(ball, poles=no_terms, slope=slope, **more)


def _integral_of(name: str, of: str) -> Function:
    """The integral of a function over its argument."""
    slope: Callable[[Term], Term] = lambda z: divide(call(of, z), z)  # noqa: E731
    if of in ("sin", "sinh"):
        return _entire(method(name), slope, exact=only_at(0, 0), corners=lambda z: [z])
    # Ei is real below 0 by a convention of its own, and so is not continuous from either side.
    cut = Cut(below=0, is_standard=of == "exp")
    return Function(_off_zero(method(name)), poles=lambda z: [z], cut=cut, slope=slope)


SPECIAL = {
    "gamma": Function(
        method("gamma"),
        exact=lambda q: ZZ(q - 1).factorial() if _is_count(q - 1) else None,
        poles=lambda z: [call("rgamma", z)],
        slope=lambda z: multiply(call("gamma", z), call("psi", z)),
        signs=lambda known, z: _positive_if_positive(known, z) or signs.NONZERO,
    ),
    "rgamma": Function(
        method("rgamma"),
        exact=lambda q: (
            1 / ZZ(q - 1).factorial() if _is_count(q - 1) else 0 if _is_count(-q) else None
        ),
        poles=no_terms,
        signs=_positive_if_positive,
    ),
    "factorial": short_for(lambda z: call("gamma", add(z, ONE))),
    "beta/2": short_for(
        lambda a, b: multiply(call("gamma", a), call("gamma", b), call("rgamma", add(a, b)))
    ),
    "binomial/2": Function(
        _binomial_ball,
        exact=_binomial_exactly,
        definition=_binomial_defined,
        is_defined=lambda known, top, bottom: (
            _is_beyond_poles(known, top)
            or (known.is_whole(bottom) and known.signs(bottom) <= signs.NONNEGATIVE)
        ),
    ),
    "log_gamma": Function(method("log_gamma"), cut=_BELOW_ZERO, slope=lambda z: call("psi", z)),
    "psi": Function(
        method("psi"),
        definition=_at_fractions("psi"),
        poles=lambda z: [call("rgamma", z)],
        slope=lambda z: call("psi", ONE, z),
    ),
    "psi/2": Function(_polygamma, has_index=True, slope=lambda n, z: call("psi", add(n, ONE), z)),
    "harmonic_number": Function(
        lambda z: (z + 1).psi() - z.parent().one().psi(),
        exact=lambda q: sum(QQ((1, k + 1)) for k in range(int(q))) if _is_count(q) else None,
        poles=lambda z: [call("rgamma", add(z, ONE))],
    ),
    "harmonic_number/2": Function(
        lambda z, order: _zeta(order) - _zeta(order, z + 1) if z.real() > -1 else 1 / (0 * z),
        POINTWISE,
        exact=lambda q, m: (
            sum(QQ(k + 1) ** -m for k in range(int(q))) if _is_count(q) and m in ZZ else None
        ),
    ),
    "gamma/2": Function(_off_zero(lambda a, z: a.gamma(z)), cut=_BELOW_ZERO),
    "gamma_inc_lower/2": Function(_off_zero(lambda a, z: a.gamma() - a.gamma(z)), cut=_BELOW_ZERO),
    "zeta": Function(
        _zeta,
        exact=lambda q: (-1) ** ZZ(q) * bernoulli(ZZ(1 - q)) / (1 - q) if _is_count(-q) else None,
        definition=_at_fractions("zeta"),
        poles=lambda z: [subtract(z, ONE)],
    ),
    "hurwitz_zeta/2": Function(_zeta, definition=_at_fractions("hurwitz_zeta"), cut=_BELOW_ZERO),
    "polylog/2": Function(method("polylog"), cut=_ABOVE_ONE),
    "dilog": short_for(lambda z: call("polylog", TWO, z)),
    "erf": _entire(
        method("erf"),
        lambda z: _gauss(negate(square(z))),
        exact=only_at(0, 0),
        definition=lambda _, z: subtract(ONE, call("erfc", z)),
        signs=as_its_argument,
    ),
    "erfc": _entire(
        method("erfc"),
        lambda z: negate(_gauss(negate(square(z)))),
        exact=only_at(0, 1),
        signs=lambda known, z: signs.POSITIVE if known.is_real(z) else None,
    ),
    "erfi": _entire(
        _real_on_reals(lambda z, i: -i * (i * z).erf()),
        lambda z: _gauss(square(z)),
        exact=only_at(0, 0),
        signs=as_its_argument,
    ),
    "fresnel_cos": _entire(
        _real_on_reals(lambda z, _: (_fresnel(z, 1) + _fresnel(z, -1)) / 2),
        lambda z: call("cos", _quarter_square(z)),
        exact=only_at(0, 0),
    ),
    "fresnel_sin": _entire(
        _real_on_reals(lambda z, i: (_fresnel(z, 1) - _fresnel(z, -1)) / 2 / i),
        lambda z: call("sin", _quarter_square(z)),
        exact=only_at(0, 0),
    ),
    "airy_ai": _entire(method("airy_ai"), lambda z: call("airy_ai_prime", z)),
    "airy_bi": _entire(method("airy_bi"), lambda z: call("airy_bi_prime", z)),
    "airy_ai_prime": _entire(method("airy_ai_prime"), lambda z: multiply(z, call("airy_ai", z))),
    "airy_bi_prime": _entire(method("airy_bi_prime"), lambda z: multiply(z, call("airy_bi", z))),
    "sin_integral": _integral_of("Si", "sin"),
    "sinh_integral": _integral_of("Shi", "sinh"),
    "cos_integral": _integral_of("Ci", "cos"),
    "cosh_integral": _integral_of("Chi", "cosh"),
    "Ei": _integral_of("Ei", "exp"),
    "log_integral": Function(
        _off_zero(lambda z: z.li()),
        cut=Cut(below=1, is_standard=True),
        slope=lambda z: invert(call("log", z)),
        corners=lambda z: [z],
    ),
    "log_integral_offset": short_for(
        lambda z: subtract(call("log_integral", z), call("log_integral", TWO))
    ),
    "exp_integral_e/2": Function(
        _off_zero(method("exp_integral_e")),
        cut=_BELOW_ZERO,
        slope=lambda n, z: negate(call("exp_integral_e", subtract(n, ONE), z)),
        corners=lambda _, z: [z],
    ),
    "exp_integral_e1": short_for(lambda z: call("exp_integral_e", ONE, z)),
    # Only its main branch is real for positive numbers, so it is not among the holomorphic ones.
    "lambert_w/2": Function(_lambert, POINTWISE, cut=Cut(below=0, is_standard=True)),
    "lambert_w": short_for(lambda z: call("lambert_w", number(0), z)),
    **{f"bessel_{kind}/2": _bessel(kind) for kind in "JYIK"},
    "elliptic_kc": Function(method("elliptic_k"), cut=_ABOVE_ONE),
    "elliptic_ec": Function(method("elliptic_e"), exact=only_at(1, 1), cut=_ABOVE_ONE),
    "elliptic_f/2": Function(lambda phi, m: phi.elliptic_f(m), POINTWISE, cut=_ABOVE_ONE),
    "elliptic_e/2": Function(lambda phi, m: phi.elliptic_e_inc(m), POINTWISE, cut=_ABOVE_ONE),
    "chebyshev_T/2": _family(
        "chebyshev_T", lambda z: z, lambda k, z, a, b: 2 * z * a - b, lambda n: (-n, 1)
    ),
    "chebyshev_U/2": _family(
        "chebyshev_U",
        lambda z: 2 * z,
        lambda k, z, a, b: 2 * z * a - b,
        lambda n: (0, 0) if n == -1 else (-n - 2, -1),
    ),
    "legendre_P/2": _family(
        "legendre_P",
        lambda z: z,
        lambda k, z, a, b: ((2 * k + 1) * z * a - k * b) / (k + 1),
        lambda n: (-n - 1, 1),
    ),
    "hermite/2": _family("hermite_H", lambda z: 2 * z, lambda k, z, a, b: 2 * z * a - 2 * k * b),
    "laguerre/2": _family(
        "laguerre_L", lambda z: 1 - z, lambda k, z, a, b: ((2 * k + 1 - z) * a - k * b) / (k + 1)
    ),
    "hypergeometric/*": Function(_hypergeometric, cut=_ABOVE_ONE),
    "hypergeometric_M/3": Function(lambda *args: _hypergeometric(1, *args)),
    "hypergeometric_U/3": Function(_off_zero(method("hypergeometric_U")), cut=_BELOW_ZERO),
    "gcd/2": _of_integers(lambda a, b: a.gcd(b), most=10**5000),
    "lcm/2": _of_integers(lambda a, b: a.lcm(b), most=10**5000),
    "fibonacci": _of_integers(fibonacci, most=10**6),
    "bernoulli": _of_integers(bernoulli, 0, _MAX_EXACT),
    "euler_phi": _of_integers(euler_phi, 1),
    "moebius": _of_integers(moebius, 1),
    "sigma": _of_integers(sigma, 1),
    "prime_pi": _of_integers(lambda n: prime_pi(max(n, 0)), most=10**12),
    "is_prime": _of_integers(lambda n: int(n.is_prime(proof=True))),
}
