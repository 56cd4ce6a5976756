"""Solve a recurrence: as a sum of powers, or as a product of factorials."""

from __future__ import annotations

import math
from collections import Counter
from typing import Any

from sage.all import QQ, ZZ, factorial, matrix, prod, rising_factorial, vector

from . import writing
from .recurrences import IN_N, Recurrence

_MAX_SHIFT = 30
_MAX_DENOMINATOR = 30
_MAX_FIRST_INDEX = 1000  # Beyond it, the constant in front would fill pages.


def of_constant_coefficients(recurrence: Recurrence) -> str | None:
    """Only where each characteristic root is rational or quadratic."""
    characteristic = IN_N([QQ(part) for part in recurrence.coefficients])
    factors, order = list(characteristic.factor()), characteristic.degree()
    if any(f.degree() > 2 for f, _ in factors) or abs(recurrence.since) > _MAX_FIRST_INDEX:
        return None
    indices = range(recurrence.since, recurrence.since + order)
    basis = [
        [QQ(n) ** degree * _powers(factor, n)[part] for n in indices]
        for factor, multiplicity in factors
        for part in range(factor.degree())
        for degree in range(multiplicity)
    ]
    solution = iter(matrix(QQ, basis).solve_left(vector(QQ, recurrence.values[:order])))
    terms = []
    for factor, multiplicity in factors:
        weights = [
            IN_N([next(solution) for _ in range(multiplicity)]) for _ in range(factor.degree())
        ]
        terms += _written_powers(factor, weights)
    return writing.total(terms)


def _powers(factor: Any, n: int) -> list[Any]:
    """The root's n-th power; for a quadratic one, its parts p and q in p + q*sqrt(d)."""
    if factor.degree() == 1:
        return [(-factor[0] / factor[1]) ** n]
    u, v, d = writing.quadratic_roots(factor)
    return list((matrix(QQ, [[u, v], [v * d, u]]) ** n)[0])


def _written_powers(factor: Any, weights: list[Any]) -> list[str]:
    if factor.degree() == 1:
        root = -factor[0] / factor[1]
        return [writing.product(weights[0], [] if root == 1 else [writing.power(root, "n")])]
    u, v, d = writing.quadratic_roots(factor)
    first, second = (writing.power(writing.surd(u, each, d), "n") for each in (v, -v))
    return [
        writing.product(weights[0] / 2, [f"({first} + {second})"]),
        writing.product(
            weights[1] / 2, [f"({first} - {second})"], ["I" if d == -1 else f"sqrt({d})"]
        ),
    ]


def of_first_order(recurrence: Recurrence) -> str | None:
    """A rational function times a power, factorials of multiples of n, and what gammas remain."""
    if len(recurrence.coefficients) != 2 or recurrence.free:
        return None
    if not 0 <= recurrence.since <= _MAX_FIRST_INDEX:
        return None
    n = IN_N.gen()
    ratio = -recurrence.coefficients[0] / recurrence.coefficients[1]
    factorials, gammas = _factorials_in(ratio)
    for k, exponent in factorials.items():
        ratio /= prod(k * n + j for j in range(1, k + 1)) ** exponent
    for shift, exponent in gammas.items():
        ratio /= (n + shift) ** exponent
    rational = _telescoped(ratio)
    base = ratio * rational / rational(n + 1)
    if base not in QQ:
        return None

    def value(index: int) -> Any:
        whole = prod(factorial(ZZ(k * index)) ** e for k, e in factorials.items())
        rising = prod(QQ(rising_factorial(shift, index)) ** e for shift, e in gammas.items())
        return rational(index) * QQ(base) ** index * whole * rising

    try:
        constant = recurrence.values[0] / value(recurrence.since)
        if any(constant * value(i) != v for i, v in enumerate(recurrence.values, recurrence.since)):
            return None
    except ZeroDivisionError:
        return None
    powers = _with_binomials(factorials)
    for shift, exponent in gammas.items():
        powers.update({f"gamma(n + {shift})": exponent, f"gamma({shift})": -exponent})
    above = [] if base == 1 else [writing.power(base, "n")]
    above += [writing.power(text, e) for text, e in powers.items() if e > 0]
    below = [writing.power(text, -e) for text, e in powers.items() if e < 0]
    return writing.product(constant * rational, above, below)


def _factorials_in(ratio: Any) -> tuple[dict[int, int], dict[Any, int]]:
    """Return the exponents of factorial(k*n) by k, and of gamma(n + s) by s."""
    shifts: Counter[Any] = Counter()
    for factor, exponent in ratio.factor():
        if factor.degree() == 1:
            shift = factor[0] / factor[1]
            shifts[shift - shift.floor()] += exponent
    factorials = {}
    for k in range(_MAX_DENOMINATOR, 0, -1):
        exponents = [shifts[QQ((j, k))] for j in range(k) if math.gcd(j, k) == 1]
        if min(exponents) > 0 or max(exponents) < 0:
            factorials[k] = min(exponents, key=abs)
            shifts.subtract({QQ((j, k)): factorials[k] for j in range(k)})
    return factorials, {shift: exponent for shift, exponent in shifts.items() if exponent}


def _telescoped(ratio: Any) -> Any:
    """The R for which R(n + 1)/R(n) has as many of the ratio's factors as can be paired."""
    n, result = IN_N.gen(), IN_N.fraction_field().one()
    lower = [f.monic() for f, exponent in ratio.denominator().factor() for _ in range(exponent)]
    for upper in (f.monic() for f, exponent in ratio.numerator().factor() for _ in range(exponent)):
        for other in lower:
            degree = upper.degree()
            shift = (upper[degree - 1] - other[degree - 1]) / degree
            if shift.is_integer() and abs(shift) <= _MAX_SHIFT and other(n + shift) == upper:
                result *= prod(other(n + i) for i in range(int(shift)))
                result /= prod(upper(n + i) for i in range(-int(shift)))
                lower.remove(other)
                break
    return result


def _with_binomials(factorials: dict[int, int]) -> dict[str, int]:
    left: Counter[int] = Counter(factorials)
    powers: Counter[str] = Counter()
    for k in sorted(factorials, reverse=True):
        for j in range(k // 2, 0, -1):
            while left[k] > 0 and all(
                left[i] <= -count for i, count in Counter([j, k - j]).items()
            ):
                left[k] -= 1
                left.update([j, k - j])
                powers[f"binomial({k}*n, {writing.product(j, ['n'])})"] += 1
    return {**powers, **{f"factorial({writing.product(k, ['n'])})": e for k, e in left.items()}}
