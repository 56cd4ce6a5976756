"""Find where a formula jumps, as an antiderivative with arctan(tan(x)) in it does."""

from __future__ import annotations

import math
from typing import NamedTuple

from ..kernel import terms
from ..kernel.terms import Term
from .floats import in_floats

_MAY_JUMP = ("arctan", "arctan2", "arccot", "arg", "sgn", "floor", "ceil")
_CELLS, _REACH = 128, 7.3


class Jump(NamedTuple):
    place: float
    height: float

    def words(self, name: str) -> str:
        return f"it jumps by {self.height:.4g} at {name} = {round(self.place, 4) + 0.0:.5g}"


def jumps_of(term: Term, name: str) -> list[Jump]:
    """Return the finite ones within a little more than a period of 0, the nearest first."""
    if not terms.contains(term, *_MAY_JUMP):
        return []
    function = in_floats(term, [name])
    places = [_REACH * (2 * k / _CELLS - 1) + 1e-3 for k in range(_CELLS + 1)]
    heights = [function([x]) for x in places]
    steps = [after - before for before, after in zip(heights, heights[1:])]
    found = []
    for k in range(1, _CELLS - 1):
        # A smooth function's step lies close to the mean of its neighbours'.
        if not abs(2 * steps[k] - steps[k - 1] - steps[k + 1]) > abs(steps[k - 1] - steps[k + 1]):
            continue
        slope = (steps[k - 1] + steps[k + 1]) / 2 / (places[1] - places[0])
        low, high = places[k], places[k + 1]
        for _ in range(16):
            middle = (low + high) / 2
            first, second, third = (function([x]) - slope * x for x in (low, middle, high))
            low, high = (
                (low, middle) if abs(second - first) > abs(third - second) else (middle, high)
            )
        near, far = (function([high + gap]) - function([low - gap]) for gap in (0, 1e-4))
        is_steady = math.isfinite(far) and abs(near - far) < abs(far) / 50
        if is_steady and abs(near) > 1e-9 * abs(heights[k]) + 1e-12:
            found.append(Jump((low + high) / 2, near))
    return sorted(found, key=lambda jump: (round(abs(jump.place), 3), -jump.place))
