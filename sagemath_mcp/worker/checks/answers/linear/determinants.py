"""Determinants, and resultants as the determinants of Sylvester's matrices."""

from __future__ import annotations

import random
from collections.abc import Iterator
from typing import Any

from sage.all import QQ, RR, SR, ZZ, prod
from sage.structure.element import get_coercion_model

from ...estimate.rough import error, size, widened
from ...kernel.terms import Unknown
from ...records import Answer
from .. import corrections, verdicts
from ..verdicts import FAR_OFF, LOST, Repair, Verdict
from . import decimals, views
from . import elimination as school
from .views import Balls, Decimals, Rows, View, modulus


def _question(answer: Answer) -> tuple[Any, Rows, list[Any]]:
    """Return the ring of the entries, the matrix, and the entries that it was made from."""
    given = answer.arguments[0]
    if answer.operation != "resultant":
        return given.base_ring(), [list(row) for row in given.rows()], given.list()
    named = verdicts.named(answer, "self", "other", "variable")
    given, other = get_coercion_model().canonical_coercion(given, named["other"])
    variable = named["variable"] if named.get("var") is None else named["var"]
    first, second = (_coefficients(f, variable) for f in (given, other))
    ring, width = first[0].parent() if first else SR, len(first) + len(second) - 2
    if min(len(first), len(second)) < 2:
        raise Unknown("conventions differ on the resultant of a constant")
    is_cheap = ring in (ZZ, QQ) or views.has_floats(ring) or views.is_plainly_finite(ring)
    views.require_at_most(50 if is_cheap else 16, width)
    rows = [
        [ring.zero()] * shift + f[::-1] + [ring.zero()] * (width - shift - len(f))
        for f, g in ((first, second), (second, first))
        for shift in range(len(g) - 1)
    ]
    return ring, rows, first + second


def _coefficients(f: Any, variable: Any) -> list[Any]:
    if f.parent() is SR:
        if not f.is_polynomial(variable):
            raise Unknown("it is not a polynomial")
        return list(map(SR, f.expand().list(variable)))
    if not type(f).__name__.startswith("MPolynomial"):
        return list(f.list())
    variable = f.parent().gen(0) if variable is None else f.parent()(variable)
    return [f.parent()(f.coefficient({variable: k})) for k in range(f.degree(variable) + 1)]


def check_determinant(answer: Answer) -> Verdict:
    ring, rows, entries = _question(answer)
    if views.is_polynomial_ring(ring) and views.has_floats(ring.base_ring()):
        return _check_with_decimal_coefficients(ring, rows, answer)

    def test(view: View) -> Verdict:
        numbers = [list(map(view.read, row)) for row in rows]
        if isinstance(view, Decimals) and not view.is_spelled:
            return _check_rounded(numbers, view, answer)
        found, told = school.determinant(numbers, view), view.told(answer.value)
        if view.difference([found], [told]) is None:
            return view.agrees()
        words = f"it is {view.show(found)}, not {view.show(told)}"
        if isinstance(view, Decimals) and not found and modulus(told) < 1e-11 * _bound(numbers):
            return verdicts.doubtful(f"{view.words}, it is 0: the answer is all rounding")
        return view.objects(words)

    return views.first_verdict(views.views_of(ring, entries, answer), test)


def _bound(rows: Rows) -> Any:
    """Hadamard's."""
    return prod(RR(sum(modulus(x) ** 2 for x in row)).sqrt() for row in rows)


def _rounded(rows: Rows, bits: int) -> Any:
    """Return the determinant, widened by how far it moves when the entries are rounded otherwise."""
    view, source = Balls(), random.Random(20011)
    shifts: dict[Any, Any] = {}

    def moved(x: Any) -> Any:
        shift = shifts.setdefault(x, view.ring(source.uniform(-1, 1)) / 2 ** (bits - 1))
        return view.ring(x) * (1 + shift)

    one, other = (
        school.determinant([list(map(change, row)) for row in rows], view)
        for change in (view.ring, moved)
    )
    return widened(one, 30 * size(one - other))


def _check_rounded(rows: Rows, view: Decimals, answer: Answer) -> Verdict:
    found = _rounded(rows, view.bits)
    told = found.parent()(view.told(answer.value))
    gap = size(found - told)
    if gap <= LOST * size(found) and error(found) <= LOST * size(found):
        return verdicts.with_digits("in Arb's balls", gap and gap / size(found))
    if gap <= 100 * error(found):
        raise Unknown("the rounding of its floats decides it")
    return (verdicts.doubtful if gap < FAR_OFF * size(found) else verdicts.miscalculated)(
        f"in Arb's balls, it is {Balls().show(found)}, not {Balls().show(told)}"
    )


def _exact_polynomial(ring: Any, rows: Rows) -> tuple[Any, Decimals]:
    views.require_at_most(6, len(rows))
    factors = [x for f in school.flat(rows) for x in f.coefficients()]
    view = Decimals(factors, is_complex=any(decimals.parts_of(x)[1] for x in factors))
    exact = ring.change_ring(view.ring)
    lifted = [[exact({k: view.read(x) for k, x in f.dict().items()}) for f in row] for row in rows]
    return (-1) ** len(rows) * school.characteristic(lifted, exact)[0], view


def _check_with_decimal_coefficients(ring: Any, rows: Rows, answer: Answer) -> Verdict:
    found, view = _exact_polynomial(ring, rows)
    value = ring(answer.value)
    told = found.parent()({key: view.told(x) for key, x in value.dict().items()})
    if told.degree() != found.degree() and found:
        return view.objects(f"its degree is {found.degree()}, not {told.degree()}")
    keys, zero = list({*found.dict(), *told.dict()}), view.ring.zero()
    sides = ([f.dict().get(key, zero) for key in keys] for f in (found, told))
    if view.difference(*sides) is None:
        return view.agrees()
    return view.objects(f"it is {str(found)[:200]}", is_certain=bool(found))


def repair_determinant(answer: Answer) -> Iterator[Repair]:
    ring, rows, entries = _question(answer)
    if views.is_polynomial_ring(ring) and views.has_floats(ring.base_ring()):
        found, view = _exact_polynomial(ring, rows)
        yield Repair(view.text(found))
        return
    last = views.last_view(views.views_of(ring, entries, answer))
    numbers = [list(map(last.read, row)) for row in rows]
    if isinstance(last, Decimals) and not last.is_spelled:
        yield Repair(corrections.certain_digits(_rounded(numbers, last.bits)))
    elif ring is SR and not isinstance(last, Decimals):
        yield Repair(str(((-1) ** len(rows) * school.characteristic(rows, SR)[0]).expand()))
    else:
        yield Repair(last.text(school.determinant(numbers, last)))
