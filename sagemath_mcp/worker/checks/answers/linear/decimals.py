"""Which fraction a float stands for."""

from __future__ import annotations

from typing import Any

from sage.all import QQ, SR, ZZ, RealField, RealIntervalField

from ...kernel.terms import Unknown

_KINDS = (
    "float float64 complex RealNumber RealLiteral RealDoubleElement RealDoubleElement_gsl "
    "ComplexNumber ComplexDoubleElement"
).split()


def is_decimal(x: Any) -> bool:
    return type(x).__name__ in _KINDS


def bits_of(x: Any) -> int:
    return int(x.prec()) if hasattr(x, "prec") else 53


def parts_of(x: Any) -> tuple[Any, Any]:
    """Return the real and the imaginary part of a float, a fraction or a Gaussian fraction."""
    if getattr(x, "parent", lambda: None)() is SR:
        x = x.pyobject()
    parts = x.real, x.imag
    return (parts[0](), parts[1]()) if callable(parts[0]) else parts


def stored(x: Any) -> Any:
    """Of a real number: the binary fraction that it is."""
    if not is_decimal(x):
        return QQ(x)
    if x - x != 0:
        raise Unknown("it holds a float that is not finite")
    return QQ(tuple(map(ZZ, x.as_integer_ratio())))


def spelled(x: Any) -> Any:
    """Of a real number: the short decimal or small fraction that was rounded to it, if there is one.

    0.7 - 1 is a rounding away from the float of -0.3, and counts as that. 1 + 2^-52 doesn't count as
    1: whoever writes that means it.
    """
    exact = stored(x)
    if not is_decimal(x) or exact.height() < 2**20:
        return exact
    bits = bits_of(x)
    value, digits = RealField(bits)(exact), int(bits * 0.301)
    short = _rounded(value, digits)
    # A long decimal may be the rounding of anything, unless it is like 1.0000000000001.
    is_plain = _rounded(value, digits - 3) == short or str(short.numerator()).count("0") > 8
    if is_plain and value.parent()(short) == value:
        return short
    simple = value.simplest_rational()
    if _is_small(simple, bits):
        return simple
    noise = max(2 * abs(exact), min(1, 1000 * abs(exact))) / ZZ(2) ** (bits - 1)
    near = RealIntervalField(2 * bits)(exact - noise, exact + noise).simplest_rational()
    return near if _is_small(near, bits) and near.denominator().odd_part() > 1 else None


def _is_small(fraction: Any, bits: int) -> bool:
    """So that a float is most unlikely to lie this close to it by chance."""
    return bool(abs(fraction.numerator()) * fraction.denominator() < 2 ** (bits // 2))


def _rounded(value: Any, digits: int) -> Any:
    mantissa, _, exponent = value.str(digits=digits).partition("e")
    whole, _, places = mantissa.partition(".")
    return ZZ(int(whole + places)) * QQ(10) ** (int(exponent or 0) - len(places))


def fraction_of(x: Any) -> Any:
    found = spelled(x)
    return stored(x) if found is None else found
