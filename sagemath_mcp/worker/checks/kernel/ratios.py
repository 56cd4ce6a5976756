"""Quotients of polynomials over QQ, in numbered atoms whose exponents may be fractions."""

from __future__ import annotations

from typing import Any, NamedTuple

from sage.all import QQ

from .terms import Unknown

Monomial = tuple[tuple[int, Any], ...]  # Pairs of an atom's number and its exponent, in order.
Polynomial = dict[Monomial, Any]
_UNIT: Polynomial = {(): QQ.one()}
_MAX_PRODUCTS = 2_000_000


def _merge(one: Monomial, other: Monomial) -> Monomial:
    if not one or not other:
        return one or other
    exponents = dict(one)
    for atom, exponent in other:
        exponents[atom] = exponents.get(atom, 0) + exponent
    return tuple(sorted(pair for pair in exponents.items() if pair[1]))


def _add(one: Polynomial, other: Polynomial) -> Polynomial:
    total = dict(one)
    for monomial, coefficient in other.items():
        total[monomial] = total.get(monomial, 0) + coefficient
        if not total[monomial]:
            del total[monomial]
    return total


def _multiply(one: Polynomial, other: Polynomial) -> Polynomial:
    if len(one) * len(other) > _MAX_PRODUCTS:
        raise Unknown("it is too large to expand")
    product: Polynomial = {}
    for first, a in one.items():
        for second, b in other.items():
            monomial = _merge(first, second)
            product[monomial] = product.get(monomial, 0) + a * b
    return {monomial: c for monomial, c in product.items() if c}


class Ratio(NamedTuple):
    top: Polynomial
    bottom: Polynomial = _UNIT

    @classmethod
    def constant(cls, value: Any) -> Ratio:
        return cls({(): QQ(value)} if value else {})

    @classmethod
    def atom(cls, index: int, exponent: Any = 1) -> Ratio:
        return cls({((index, QQ(exponent)),) if exponent else (): QQ.one()})

    @property
    def is_polynomial(self) -> bool:
        return self.bottom == _UNIT

    @property
    def rational(self) -> Any:
        """The number that it is, or None."""
        return self.top.get((), QQ.zero()) if self.is_polynomial and set(self.top) <= {()} else None

    def plus(self, other: Ratio) -> Ratio:
        if self.bottom == other.bottom:
            return Ratio(_add(self.top, other.top), self.bottom)
        top = _add(_multiply(self.top, other.bottom), _multiply(other.top, self.bottom))
        return Ratio(top, _multiply(self.bottom, other.bottom))

    def minus(self, other: Ratio) -> Ratio:
        return self.plus(other.scaled(-1))

    def scaled(self, factor: Any) -> Ratio:
        return self.times(Ratio.constant(factor))

    def times(self, other: Ratio) -> Ratio:
        return Ratio(_multiply(self.top, other.top), _multiply(self.bottom, other.bottom))

    def inverse(self) -> Ratio:
        if not self.top:
            raise Unknown("it divides by 0")
        if len(self.top) > 1:
            return Ratio(self.bottom, self.top)
        ((monomial, coefficient),) = self.top.items()
        inverse = {tuple((atom, -exponent) for atom, exponent in monomial): 1 / coefficient}
        return Ratio(_multiply(self.bottom, inverse))

    def power(self, exponent: int) -> Ratio:
        if abs(exponent) > 100_000:
            raise Unknown("it is too large to expand")
        if exponent < 0:
            return self.inverse().power(-exponent)
        if exponent < 2:
            return self if exponent else Ratio(_UNIT)
        half = self.power(exponent // 2)
        return half.times(half).times(self) if exponent % 2 else half.times(half)
