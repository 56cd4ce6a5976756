"""Generating functions, rational or algebraic."""

from __future__ import annotations

import functools
import math
from typing import Any, NamedTuple

from sage.all import CC, QQ, gcd

from . import writing
from .fitting import MAX_EQUATIONS, MAX_UNKNOWNS, PREDICTED, Terms
from .recurrences import Recurrence

_IN_X = QQ["x"]
_IN_X_AND_F = _IN_X["F"]
_MAX_PLAIN_START = 10
_SHAPES = sorted(
    ((in_f, in_x) for in_f in range(2, 9) for in_x in range(1, 17)),
    key=lambda degrees: (degrees[0] + 1) * (degrees[1] + 1),
)


class Equation(NamedTuple):
    """The polynomial vanishes at the series whose coefficients are `values`, from x^0."""

    polynomial: Any
    values: list[Any]  # With the predicted ones.
    confirmed_by: int


def rational(terms: Terms, recurrence: Recurrence) -> Equation:
    values = terms.values + recurrence.values[-PREDICTED:]
    denominator = _IN_X([QQ(part) for part in reversed(recurrence.coefficients)])
    numerator = (denominator * _IN_X(values)).truncate(len(values))
    return Equation(_IN_X_AND_F([-numerator, denominator]), values, recurrence.confirmed_by)


def algebraic(terms: Terms) -> Equation | None:
    height = min(len(terms.values), MAX_EQUATIONS)

    @functools.cache
    def power(ring: Any, exponent: int) -> list[Any]:
        if not exponent:
            return list(ring["x"].one().padded_list(height))
        product = ring["x"](power(ring, exponent - 1)) * ring["x"](terms.values[:height])
        return list(product.padded_list(height))

    def columns(in_f: int, in_x: int, ring: Any) -> list[list[Any]]:
        return [
            [ring(0)] * j + power(ring, i)[: height - j]
            for i in range(in_f + 1)
            for j in range(in_x + 1)
        ]

    for in_f, in_x in _SHAPES:
        if (in_f + 1) * (in_x + 1) > min(MAX_UNKNOWNS, height):
            break
        if relation := terms.relation(functools.partial(columns, in_f, in_x)):
            found, width = relation.coefficients, in_x + 1
            parts = [_IN_X(found[i * width : (i + 1) * width]) for i in range(in_f + 1)]
            values, used = _root(_IN_X_AND_F(parts), terms, relation.equations)
            if values[:-PREDICTED] == terms.values and (count := terms.confirm(used)):
                return Equation(_IN_X_AND_F(parts), values, count)
    return None


def _root(polynomial: Any, terms: Terms, used: int) -> tuple[list[Any], int]:
    """Continue the first terms by Newton's method. Also say how many of them that took."""
    series = _IN_X(terms.values[:used])
    slope = polynomial.derivative()
    lag = slope(series).valuation()
    if lag >= used or polynomial.degree() < 2:
        return [], used
    known, wanted = used, len(terms.values) + PREDICTED
    while known < wanted:
        known = min(2 * known - lag, wanted)
        inverse = slope(series).shift(-lag).inverse_series_trunc(known)
        series = (series - polynomial(series).shift(-lag).truncate(known) * inverse).truncate(known)
    is_root = polynomial(series).valuation() >= wanted + lag
    return series.padded_list(wanted) if is_root else [], used


def claim(equation: Equation, start: int) -> tuple[str, str]:
    """Return the formula, and an interval on which the series converges and the formula is defined."""
    x = _IN_X.gen()
    shift = start if 0 <= start <= _MAX_PLAIN_START else 0
    exponent = writing.total(["n", str(shift - start)])
    series = f"sum(a(n)*{writing.power('x', exponent)}, n, {start}, oo)"
    degree = equation.polynomial.degree()
    parts = [part * x ** (shift * (degree - i)) for i, part in enumerate(equation.polynomial)]
    common = gcd(parts)
    parts = [part // common for part in parts]
    scale = gcd([c for part in parts for c in part]) * parts[-1].coefficients()[0].sign()
    parts = [part / scale for part in parts]
    polynomial = _IN_X_AND_F(parts)
    if degree == 1:
        formula = f"{series} == {_quotient(writing.ascending(-parts[0]), parts[1])}"
    elif degree == 2:
        root = polynomial.derivative()(_IN_X(equation.values).shift(shift))
        lead, lag = root.coefficients()[0], root.valuation()
        radicand = writing.ascending(polynomial.discriminant().shift(-2 * lag) / lead**2)
        scale = gcd([*parts[1], *(2 * parts[2]), lead])
        radical = writing.product(lead / scale * x**lag, [f"sqrt({radicand})"])
        above = writing.total([writing.ascending(-parts[1] / scale), radical])
        formula = f"{series} == {_quotient(above, 2 * parts[2] / scale)}"
    else:
        powers = [[], [series], *([f"{series}^{i}"] for i in range(2, degree + 1))]
        written = [writing.product(part, each) for part, each in zip(parts, powers)]
        formula = f"{writing.total(reversed(written))} == 0"
    singular = parts[-1] * (polynomial.discriminant() if degree > 1 else 1)
    roots = singular.radical().roots(CC, multiplicities=False) if singular else []
    radius = min([1, *(abs(root) for root in roots if root)])
    return formula, f"0 < x < 1/{math.ceil(2 / radius)}"


def _quotient(above: str, below: Any) -> str:
    if below == 1:
        return above
    return (
        f"{f'({above})' if ' ' in above else above}/{writing.bracketed(writing.ascending(below))}"
    )
