"""The values that a term may fairly have, where systems differ on a function's value on its cut."""

from __future__ import annotations

import itertools

from ..kernel.balls import Evaluator, is_finite
from ..kernel.records import Ball, Function
from ..kernel.terms import Term, Unknown
from .rough import exactly

_MAX_CUTS = 4


class _FromSides(Evaluator):
    """It takes each function on a cut from the side that it is told. The first side is Arb's own."""

    def __init__(self, bits: int, sides: tuple[bool, ...]) -> None:
        super().__init__(bits)
        self._sides, self.met = iter(sides), 0

    def _apply(self, term: Term, record: Function, balls: list[Ball]) -> Ball:
        cut, z = record.cut, balls[-1]
        if not cut or cut.is_standard or not cut.may_hold(z) or len(balls) > 1:
            return super()._apply(term, record, balls)
        if not (z.real().is_zero() if cut.is_imaginary else z.is_real()):
            raise Unknown("it may lie on either side of a branch cut")
        assert record.ball
        self.met += 1
        value = record.ball(z)
        if not next(self._sides, False):
            return value
        # By reflection: those with a real cut are real on the rest of the line, and the others are odd.
        return -value.conjugate() if cut.is_imaginary else value.conjugate()


def values_by_any_convention(term: Term, bits: int) -> list[Ball]:
    term, counter = exactly(term), _FromSides(bits, ())
    counter.value(term, {})
    if counter.met > _MAX_CUTS:
        raise Unknown("it meets too many branch cuts")
    choices = itertools.product((False, True), repeat=counter.met)
    values = [_FromSides(bits, sides).value(term, {}) for sides in choices]
    if not all(map(is_finite, values)):
        raise Unknown("the value depends on a choice of branch")
    return values
