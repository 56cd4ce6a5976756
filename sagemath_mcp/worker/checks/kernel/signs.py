"""Sets of the signs that a number may have: -1, 0, 1, and 1j for any number that is not real."""

from __future__ import annotations

from collections.abc import Iterable

Signs = frozenset[complex]

NEGATIVE: Signs = frozenset({-1})
NAUGHT: Signs = frozenset({0})
POSITIVE: Signs = frozenset({1})
UNREAL: Signs = frozenset({1j})
NONNEGATIVE, NONPOSITIVE = POSITIVE | NAUGHT, NEGATIVE | NAUGHT
REAL = NEGATIVE | NAUGHT | POSITIVE
ANY = REAL | UNREAL
NONZERO = ANY - NAUGHT


def of_sum(one: Signs, other: Signs) -> Signs:
    return _union(_sum(a, b) for a in one for b in other)


def of_product(one: Signs, other: Signs) -> Signs:
    return _union(_product(a, b) for a in one for b in other)


def _sum(a: complex, b: complex) -> Signs:
    if a == b == 1j:
        return ANY
    if 1j in (a, b):
        return UNREAL
    return REAL if a * b == -1 else frozenset({a or b})


def _product(a: complex, b: complex) -> Signs:
    if a == b == 1j:
        return NONZERO
    return UNREAL if a and b and 1j in (a, b) else frozenset({a * b}) if a and b else NAUGHT


def _union(sets: Iterable[Signs]) -> Signs:
    return frozenset().union(*sets)
