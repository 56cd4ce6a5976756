"""The school algorithms, on lists of a view's numbers."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ...kernel import terms
from ...kernel.terms import Term, Unknown
from .views import Rows, View


class Reduced(NamedTuple):
    rows: Rows  # Those that are not 0.
    columns: list[int]  # Of the pivots.
    origins: list[int]  # The rows that the pivots came from.
    minor: Any  # The determinant of those rows and columns, in the order of the swaps.

    @property
    def rank(self) -> int:
        return len(self.columns)


def reduced(rows: Rows, view: View, *, upward: bool = True) -> Reduced:
    """Without `upward`, the entries above the pivots stay."""
    if not view.is_field:
        raise Unknown("its ring is not a field")
    rows, order, minor = [list(row) for row in rows], list(range(len(rows))), view.ring.one()
    columns: list[int] = []
    for column in range(len(rows[0]) if rows else 0):
        top = len(columns)
        found = view.pivot([row[column] for row in rows[top:]])
        if found is None:
            for row in rows[top:]:
                row[column] = view.ring.zero()
            continue
        if found:
            rows[top], rows[top + found] = rows[top + found], rows[top]
            order[top], order[top + found], minor = order[top + found], order[top], -minor
        minor, inverse = minor * rows[top][column], ~rows[top][column]
        tail = [x * inverse for x in rows[top][column + 1 :]]
        rows[top][column:] = [view.ring.one(), *tail]
        for row in rows[: top if upward else 0] + rows[top + 1 :]:
            if not (factor := row[column]).is_zero():
                rest = [a - factor * b for a, b in zip(row[column + 1 :], tail)]
                row[column:] = [view.ring.zero(), *rest]
        columns.append(column)
    return Reduced(rows[: len(columns)], columns, order[: len(columns)], minor)


def null_vectors(form: Reduced, width: int, view: View) -> Rows:
    vectors = []
    for free in (k for k in range(width) if k not in form.columns):
        vector = [view.ring(int(k == free)) for k in range(width)]
        for row, column in zip(form.rows, form.columns):
            vector[column] = -row[free]
        vectors.append(vector)
    return vectors


def transposed(rows: Rows) -> Rows:
    return [list(column) for column in zip(*rows)]


def flat(rows: Rows) -> list[Any]:
    return [x for row in rows for x in row]


def dot(one: Sequence[Any], other: Sequence[Any], zero: Any) -> Any:
    return sum([a * b for a, b in zip(one, other)], zero)


def product(left: Rows, right: Rows, zero: Any) -> Rows:
    columns = transposed(right)
    return [[dot(row, column, zero) for column in columns] for row in left]


def identity(size: int, view: View) -> Rows:
    return [[view.ring(int(j == k)) for j in range(size)] for k in range(size)]


def characteristic(rows: Rows, ring: Any) -> list[Any]:
    """Return det(t - A), from its constant term up. Berkowitz's method never divides."""
    zero, falling = ring.zero(), [ring.one()]
    for size, row in enumerate(rows):
        column, steps = [above[size] for above in rows[:size]], [ring.one(), -row[size]]
        for _ in range(size):
            steps.append(-dot(row, column, zero))
            column = [dot(above, column, zero) for above in rows[:size]]
        falling = [dot(falling, steps[k::-1], zero) for k in range(size + 2)]
    return falling[::-1]


def determinant(rows: Rows, view: View) -> Any:
    if view.is_field:
        form = reduced(rows, view, upward=False)
        if form.rank == len(rows):
            return form.minor
        if view.shows_zero(lambda: [terms.ONE]):
            return view.ring.zero()
    if len(rows) > 20:
        raise Unknown("it is too large to check quickly")
    return (-1) ** len(rows) * characteristic(rows, view.ring)[0]


def bordering_minors(rows: list[list[Term]], form: Reduced) -> Iterator[Term]:
    """If all of these are 0, the rank is no more than that of the form."""
    if form.rank > 4:
        raise Unknown("its minors are too large")
    for row, column in itertools.product(range(len(rows)), range(len(rows[0]))):
        if row not in form.origins and column not in form.columns:
            yield _expanded(
                [[rows[j][k] for k in (*form.columns, column)] for j in (*form.origins, row)]
            )


def _expanded(rows: list[list[Term]]) -> Term:
    if not rows:
        return terms.ONE
    minors = ([row[:k] + row[k + 1 :] for row in rows[1:]] for k in range(len(rows)))
    return terms.add(
        *(
            terms.multiply(terms.number((-1) ** k), x, _expanded(minor))
            for k, (x, minor) in enumerate(zip(rows[0], minors))
            if x != terms.ZERO
        )
    )
