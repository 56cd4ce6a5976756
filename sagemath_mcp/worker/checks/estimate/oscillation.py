"""Integrals to infinity of waves that die slowly, such as sin(x)/x.

A smooth fade-out leaves an error that falls faster than any power of its width, so two widths that
agree give the integral. It is an estimate.
"""

from __future__ import annotations

from sage.all import QQ, RR

from ..kernel import terms
from ..kernel.balls import is_finite
from ..kernel.functions import substitute
from ..kernel.records import Ball
from ..kernel.terms import Unknown
from .excision import excised
from .quadrature import Integral, quadrature
from .rough import (
    Rough,
    error,
    scale_in_bits,
    size,
    widened,
)

_FADE = 5  # Half the fade's length, in widths: erfc(5) is 1e-12.


def oscillating(integral: Integral, evaluator: Rough) -> Ball:
    start, stop = integral.start, integral.stop
    has_waves = any(
        x.op in ("sin", "cos", "I") or x.op.startswith("bessel")
        for x in terms.parts_of(integral.body)
    )
    if (
        not has_waves
        or "infinity" not in (start.op, stop.op)
        or terms.contains(integral.body, *terms.BINDERS)
    ):
        raise Unknown("quadrature did not converge")
    # A peak beyond the fade would be missed.
    evaluator.doubts.is_unconfirmed |= scale_in_bits(integral.body) > 3 or bool(integral.at)
    if start.op != "infinity":
        return _to_infinity(integral, evaluator)
    middle = terms.ZERO if stop.op == "infinity" else stop
    back = _to_infinity(integral._replace(start=middle, stop=start), evaluator)
    return -back + (
        _to_infinity(integral._replace(start=middle), evaluator) if middle is not stop else 0
    )


def _to_infinity(integral: Integral, evaluator: Rough) -> Ball:
    x, direction = terms.variable(integral.name), terms.number(integral.stop.data)
    place = terms.add(integral.start, terms.multiply(direction, x))
    body = terms.multiply(direction, substitute(integral.body, {integral.name: place}))
    along = integral._replace(body=body, start=terms.ZERO, stop=terms.ONE)
    if not _dies_out(along, evaluator):
        raise Unknown("its convergence could not be shown")
    head = quadrature(along, evaluator)
    if not head.has_converged:
        raise Unknown("quadrature did not converge")
    before = None
    for width in (QQ(2) ** k for k in range(-1, 7)):
        stop = 1 + 2 * _FADE * width
        distance = terms.multiply(
            terms.add(x, terms.number(-1 - _FADE * width)), terms.number(1 / width)
        )
        faded = terms.multiply(body, terms.HALF, terms.call("erfc", distance))
        rest = along._replace(body=faded, start=terms.ONE, stop=terms.number(stop))
        value = head.value + excised(rest, evaluator.with_bits(64), head.mass * RR(1e-12), 3000)
        if before is not None and width > 1:
            change = size(value - before) + error(value)
            if change < 1e-9 * max(head.mass, size(value)):
                return widened(value, change + 1e-10 * head.mass)
        before = value
    raise Unknown("its convergence could not be shown")


def _dies_out(integral: Integral, evaluator: Rough) -> bool:
    """The area of one wave is about its height squared over its slope. A fade hides that of sin(x)."""
    fine = evaluator.with_bits(1024)
    step = fine.field(2) ** -400
    places = [fine.field(QQ((n, 7)) * 2**60) for n in (8, 9, 11, 13, 15, 17)]
    heights = [integral.integrand(x, fine) for x in places]
    slopes = [(integral.integrand(x + step, fine) - y) / step for x, y in zip(places, heights)]
    if not all(map(is_finite, heights + slopes)):
        return False
    return bool(max(map(size, heights)) ** 2 <= 1e-4 * max(map(size, slopes)))
