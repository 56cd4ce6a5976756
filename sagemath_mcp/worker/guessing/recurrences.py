"""Linear recurrences whose coefficients are polynomials in n. One of order 0 is a rational function."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from typing import Any, NamedTuple

from sage.all import QQ, gcd

from . import writing
from .fitting import MAX_EQUATIONS, MAX_UNKNOWNS, PREDICTED, Terms

IN_N = QQ["n"]
_MOST = 12  # For the order and the degree, where both are free.


class Shape(NamedTuple):
    order: int
    degree: int
    free_degree: int = -1  # Of the part without `a`.

    @property
    def unknowns(self) -> int:
        return (self.order + 1) * (self.degree + 1) + self.free_degree + 1


RATIONAL = [Shape(0, d, e) for e in range(-1, 50) for d in {0, max(e, 0)}]
CONSTANT = [Shape(order, 0) for order in range(1, MAX_UNKNOWNS)]
HYPERGEOMETRIC = [Shape(1, degree) for degree in range(1, 2 * _MOST)]
GENERAL = [
    Shape(order, degree, free)
    for order in range(1, _MOST + 1)
    for degree in range(_MOST + 1)
    for free in (-1, degree)
]


class Recurrence(NamedTuple):
    """The sum of coefficients[i]*a(n + i), plus `free`, is 0 from n = since."""

    coefficients: list[Any]
    free: Any
    since: int
    values: list[Any]  # From a(since), with the predicted ones.
    confirmed_by: int

    def text(self) -> str:
        *lower, leading = self.coefficients
        order = len(lower)
        right = [writing.product(-lower[i], [_term(i)]) for i in reversed(range(order))]
        left = writing.product(leading, [_term(order)])
        return f"{left} == {writing.total([*right, writing.product(-self.free)])}"


def _term(shift: int) -> str:
    return f"a(n + {shift})" if shift else "a(n)"


def find(terms: Terms, shapes: Iterable[Shape]) -> Recurrence | None:
    """Return the first that is confirmed, trying first those that need the fewest terms."""

    @functools.cache
    def column(ring: Any, shift: int | None, degree: int) -> list[Any]:
        if degree:
            return [
                n * entry for n, entry in enumerate(column(ring, shift, degree - 1), terms.start)
            ]
        if shift is None:
            return [ring(1)] * len(terms.values)
        return [ring(value) for value in terms.values[shift : shift + MAX_EQUATIONS]]

    def columns(shape: Shape, ring: Any) -> list[list[Any]]:
        keys: list[tuple[int | None, int]]
        keys = [(i, j) for i in range(shape.order + 1) for j in range(shape.degree + 1)]
        keys += [(None, j) for j in range(shape.free_degree + 1)]
        height = min(len(terms.values) - shape.order, MAX_EQUATIONS)
        return [column(ring, *key)[:height] for key in keys]

    for shape in sorted(shapes, key=lambda shape: (shape.unknowns + shape.order, shape)):
        if shape.unknowns > min(MAX_UNKNOWNS, len(terms.values) - shape.order):
            continue
        if relation := terms.relation(functools.partial(columns, shape)):
            width, found = shape.degree + 1, relation.coefficients
            parts = [IN_N(found[i * width : (i + 1) * width]) for i in range(shape.order + 1)]
            free = IN_N(found[(shape.order + 1) * width :])
            if recurrence := _confirmed(terms, parts, free, relation.equations + shape.order):
                return recurrence
    return None


def _confirmed(terms: Terms, parts: list[Any], free: Any, used: int) -> Recurrence | None:
    if not parts[-1]:
        return None
    # A root of the leading coefficient excuses a term from being predicted, so begin after the last.
    roots = [int(root) for root, _ in parts[-1].roots() if root.is_integer()]
    skipped = max([0, *(root + 1 - terms.start for root in roots)])
    used = max(used, skipped + len(parts) - 1)
    if used >= len(terms.values):
        return None
    values = terms.values[:used]
    while len(values) < len(terms.values) + PREDICTED:
        place = len(values) - len(parts) + 1
        n = terms.start + place
        known = sum(part(n) * value for part, value in zip(parts, values[place:]))
        values.append(-(known + free(n)) / parts[-1](n))
        if len(values) <= len(terms.values) and values[-1] != terms.values[len(values) - 1]:
            return None
    if not (count := terms.confirm(used)):
        return None
    while not parts[0]:  # It only says that the first term is an exception.
        *parts, free = (part(IN_N.gen() - 1) for part in [*parts[1:], free])
        skipped += 1
    common = gcd([*parts, free])
    roots = [int(root) for root, _ in common.roots() if root.is_integer()]
    skipped = max([skipped, *(root + 1 - terms.start for root in roots)])
    *parts, free = (part // common for part in [*parts, free])
    scale = (
        gcd([c for part in [*parts, free] for c in part]) * parts[-1].leading_coefficient().sign()
    )
    parts = [part / scale for part in parts]
    return Recurrence(parts, free / scale, terms.start + skipped, values[skipped:], count)
