"""Numerical solutions of differential equations, by taking some of their steps again, finely.

Only single steps are compared, since two good solutions of a chaotic system drift apart.
"""

from __future__ import annotations

from typing import Any

from sage.all import SR

from ..estimate.rough import (
    Rough,
)
from ..expressions import read
from ..kernel import terms
from ..kernel.terms import Term, Unknown
from ..records import Answer
from . import verdicts
from .verdicts import (
    Verdict,
    agrees,
    doubtful,
)


def check_steps(answer: Answer) -> Verdict:
    if answer.operation == "desolve_odeint":
        given = verdicts.named(answer, "des", "ics", "times", "dvars", "ivar")
        slopes, unknowns, times = given["des"], given["dvars"], given["times"]
        steps = [
            ([times[k], *_flat(row)], [times[k + 1], *_flat(after)])
            for k, row, after in answer.value
        ]
    else:
        keys = ("de", "dvar") if answer.operation == "desolve_rk4" else ("des", "vars")
        given = verdicts.named(answer, *keys, "ics", "ivar")
        slopes, unknowns = given[keys[0]], given[keys[1]]
        steps = [(row, after) for _, row, after in answer.value]
    system = _System(_flat(slopes), _flat(unknowns))
    worst = 0.0
    for before, after in steps:
        (start, *state), (stop, *told) = ([float(x) for x in row] for row in (before, after))
        found = system.advance(start, stop, state)
        scale = max(map(abs, state + found)) or 1.0
        gap = max(abs(a - b) for a, b in zip(found, told))
        if gap > scale / 4 + 1e-3:
            return doubtful(
                f"the step from {start:.6g} to {stop:.6g} should reach {_shown(found)}, not {_shown(told)}",
            )
        worst = max(worst, gap / max(scale, 1e-3))
    if not steps or not worst < 1e-3:
        raise Unknown(f"a step is off by {worst:.1%}" if steps else "it has no steps to take again")
    return agrees("by taking some steps again")


def _flat(value: Any) -> list[Any]:
    dimensions: int = getattr(value, "ndim", 0)
    return list(value) if isinstance(value, (list, tuple)) or dimensions else [value]


def _shown(state: list[float]) -> str:
    return ", ".join(f"{x:.6g}" for x in state)


class _System:
    def __init__(self, slopes: list[Any], unknowns: list[Any]) -> None:
        if any(SR(x).is_relational() for x in slopes) or not all(
            SR(x).is_symbol() for x in unknowns
        ):
            raise Unknown("only right-hand sides in plain variables are checked")
        self._slopes: list[Term] = list(map(read, slopes))
        self._names = list(map(str, unknowns))
        self._others = terms.variables(*self._slopes) - set(self._names)
        self._evaluator = Rough(64)
        if len(self._others) > 1:
            raise Unknown("it has a parameter with no value")

    def advance(self, start: float, stop: float, state: list[float]) -> list[float]:
        """Halve the step of the classical Runge-Kutta rule until that changes nothing."""
        before = None
        for count in (2, 4, 8, 32, 128, 512):
            now, width = state, (stop - start) / count
            for k in range(count):
                now = self._step(start + k * width, now, width)
            scale = max(map(abs, state))
            if before and all(
                abs(a - b) <= 1e-5 * (scale + abs(a)) < 1e300 for a, b in zip(now, before)
            ):
                return now
            before = now
        raise Unknown("finer steps did not converge")

    def _step(self, time: float, state: list[float], width: float) -> list[float]:
        slopes = [self._slope(time, state)]
        for part in (width / 2, width / 2, width):
            slopes.append(
                self._slope(time + part, [y + part * k for y, k in zip(state, slopes[-1])])
            )
        return [y + width * (a + 2 * b + 2 * c + d) / 6 for y, a, b, c, d in zip(state, *slopes)]

    def _slope(self, time: float, state: list[float]) -> list[float]:
        field = self._evaluator.field
        at = {
            **dict.fromkeys(self._others, field(time)),
            **dict(zip(self._names, map(field, state))),
        }
        values = [self._evaluator.value(slope, at) for slope in self._slopes]
        return [float(x.real().mid()) if x.is_real() else float("nan") for x in values]
