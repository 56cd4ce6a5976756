"""Sage's functions in Arb's balls, and where each one's branch cuts lie."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from sage.all import ZZ

from .terms import Unknown

Ball = Any  # A ComplexBall.


class Function(NamedTuple):
    value: Callable[..., Ball]
    # Cuts, in the last argument: along the reals below or above a number, or from ±i outward.
    below: int | None = None
    above: int | None = None
    imaginary: bool = False
    # Whether systems agree on its value on the cut itself.
    is_standard_on_cut: bool = False

    def may_be_on_cut(self, z: Ball) -> bool:
        if self.imaginary:
            return bool(z.real().contains_zero() and not abs(z.imag()) < 1)
        if self.below is None and self.above is None:
            return False
        is_inside = (self.below is None or z.real() > self.below) and (
            self.above is None or z.real() < self.above
        )
        return not is_inside and bool(z.imag().contains_zero())


def exact_integer(z: Ball) -> Any:
    """Return the integer that the ball is, or None."""
    if z.is_exact() and z.is_real() and z.contains_integer() and abs(z) < 2**1100:
        return z.real().mid().round()
    return None


def _index(z: Ball) -> Any:
    if (n := exact_integer(z)) is None:
        raise Unknown("a function's index is not an integer")
    return n


def _binomial(top: Ball, bottom: Ball) -> Ball:
    n, k = exact_integer(top), exact_integer(bottom)
    if k is not None and k < 0:
        if n is not None and n < 0:
            raise Unknown("conventions differ on a binomial of two negative integers")
        return top.parent().zero()
    if n is not None and k is not None and abs(n) < 5000 and k < 5000:
        return top.parent()(ZZ(n).binomial(k))
    if k is not None and k < 200:
        return (top - k + 1).rising_factorial(k) / ZZ(k).factorial()
    return (top + 1).gamma() * (bottom + 1).rgamma() * (top - bottom + 1).rgamma()


def _psi(*args: Ball) -> Ball:
    if len(args) == 1 or _index(args[0]) == 0:
        return args[-1].psi()
    n = _index(args[0])
    return (-1) ** (n + 1) * ZZ(n).factorial() * (args[0] + 1).zeta(args[1])


def _zeta(s: Ball) -> Ball:
    if not abs(s.imag()) < 10**4:  # Arb would take minutes, and no alarm stops it.
        return 1 / s.parent().zero()
    return s.zeta()


def _harmonic(z: Ball, order: Ball = None) -> Ball:
    if order is None or order == 1:
        return (z + 1).psi() - z.parent().one().psi()
    return order.zeta() - order.zeta(z + 1)


def _fresnel(z: Ball, sign: int) -> Ball:
    """Return C(z) + sign * i * S(z)."""
    field = z.parent()
    return field(1, sign) / 2 * (field(1, -sign) * field.pi().sqrt() / 2 * z).erf()


def _real_if(z: Ball, value: Ball) -> Ball:
    return z.parent()(value.real()) if z.is_real() else value


def _i(z: Ball) -> Ball:
    return z.parent()(0, 1)


def _method(name: str) -> Callable[..., Ball]:
    """The ball is the last argument, after any index."""
    return lambda *args: getattr(args[-1], name)(*args[:-1])


_WITHOUT_CUTS = (
    "exp sin cos tan sinh cosh tanh erf erfc airy_ai airy_bi airy_ai_prime airy_bi_prime"
)

FUNCTIONS = {
    **{name: Function(_method(name)) for name in _WITHOUT_CUTS.split()},
    "zeta": Function(_zeta),
    "gamma": Function(_method("gamma")),
    "log": Function(lambda z: z.log(), below=0, is_standard_on_cut=True),
    "arcsin": Function(_method("arcsin"), below=-1, above=1),
    "arccos": Function(_method("arccos"), below=-1, above=1),
    "arctanh": Function(_method("arctanh"), below=-1, above=1),
    "arccosh": Function(_method("arccosh"), below=1),
    "arctan": Function(_method("arctan"), imaginary=True),
    "arcsinh": Function(_method("arcsinh"), imaginary=True),
    "erfi": Function(lambda z: _real_if(z, -_i(z) * (_i(z) * z).erf())),
    "fresnel_cos": Function(lambda z: _real_if(z, (_fresnel(z, 1) + _fresnel(z, -1)) / 2)),
    "fresnel_sin": Function(lambda z: _real_if(z, (_fresnel(z, 1) - _fresnel(z, -1)) / 2 / _i(z))),
    "sin_integral": Function(_method("Si")),
    "sinh_integral": Function(_method("Shi")),
    "cos_integral": Function(_method("Ci"), below=0),
    "cosh_integral": Function(_method("Chi"), below=0),
    "Ei": Function(_method("Ei"), below=0, is_standard_on_cut=True),
    "log_integral": Function(lambda z: z.li(), below=1, is_standard_on_cut=True),
    "log_integral_offset": Function(lambda z: z.li(True), below=1, is_standard_on_cut=True),
    "exp_integral_e": Function(_method("exp_integral_e"), below=0),
    "incomplete_gamma": Function(lambda a, z: a.gamma(z), below=0),
    "gamma_inc_lower": Function(lambda a, z: a.gamma() - a.gamma(z), below=0),
    "log_gamma": Function(_method("log_gamma"), below=0),
    "polylog": Function(_method("polylog"), above=1),
    "hurwitz_zeta": Function(lambda s, a: s.zeta(a), below=0),
    "lambert_w": Function(
        lambda *args: args[-1].lambert_w(_index(args[0]) if args[1:] else 0),
        below=0,
        is_standard_on_cut=True,
    ),
    "binomial": Function(_binomial),
    "psi": Function(_psi),
    "harmonic_number": Function(_harmonic),
    **{
        f"bessel_{kind}": Function(_method(f"bessel_{kind}"), below=0, is_standard_on_cut=True)
        for kind in "JYIK"
    },
    "elliptic_kc": Function(_method("elliptic_k"), above=1),
    "elliptic_ec": Function(_method("elliptic_e"), above=1),
    "chebyshev_T": Function(lambda n, z: z.chebyshev_T(_index(n))),
    "chebyshev_U": Function(lambda n, z: z.chebyshev_U(_index(n))),
    "legendre_P": Function(lambda n, z: z.legendre_P(_index(n))),
    "hermite": Function(lambda n, z: z.hermite_H(n)),
    "laguerre": Function(lambda n, z: z.laguerre_L(n)),
    "hypergeometric_M": Function(lambda a, b, z: z.hypergeometric([a], [b])),
    "hypergeometric_U": Function(_method("hypergeometric_U"), below=0),
}
HYPERGEOMETRIC = Function(lambda upper, lower, z: z.hypergeometric(upper, lower), above=1)

# These are nowhere holomorphic, or are known here by their values only.
POINTWISE: dict[str, Callable[..., Ball]] = {
    "real_part": lambda z: z.parent()(z.real()),
    "imag_part": lambda z: z.parent()(z.imag()),
    "conjugate": lambda z: z.conjugate(),
    "abs": lambda z: z.parent()(abs(z)),
    "arg": lambda z: z.parent()(z.arg()) if z.is_nonzero() else 1 / z.parent().zero(),
    "elliptic_f": lambda phi, m: phi.elliptic_f(m),
    "elliptic_e": lambda phi, m: phi.elliptic_e_inc(m),
}
