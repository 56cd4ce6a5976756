"""Find a linear relation from the first terms alone, and say whether the rest are enough to believe it."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from sage.all import GF, QQ, ZZ, matrix

MAX_UNKNOWNS = 100
MAX_EQUATIONS = 240
LEAST_CONFIRMING = 3
PREDICTED = 3
_BITS_FOR_A_TERM_USED = 2


class Relation(NamedTuple):
    coefficients: list[Any]
    equations: int  # So many of the first determine it.


class Terms:
    def __init__(self, values: list[Any], start: int) -> None:
        self.values, self.start = values, start
        self.wanted: int | None = None  # So many terms might confirm a formula that fits these.
        self._surprises = _surprises(values)
        prime = ZZ(2**22).previous_prime()
        while any(value and value.valuation(prime) for value in values):
            prime = prime.previous_prime()
        self.field = GF(prime)

    def confirm(self, used: int) -> int:
        """A formula from the first `used` terms gave the rest. Count those, or 0 if luck might do it.

        Runs and repeats are easy to predict, so it takes more of them.
        """
        count = len(self.values) - used
        if count < 1:
            return 0
        bits = sum(self._surprises[used:])
        needed = _BITS_FOR_A_TERM_USED * (used - 1)
        if count >= LEAST_CONFIRMING and bits >= needed:
            return count
        wanted = used + max(LEAST_CONFIRMING, math.ceil(count * needed / bits))
        self.wanted = min(wanted, self.wanted or wanted)
        return 0

    def relation(self, columns_over: Callable[[Any], list[list[Any]]]) -> Relation | None:
        """The one relation among the columns. Most have none, which a prime shows quickly."""
        residues = matrix(self.field, columns_over(self.field))
        first = residues.pivots()
        if len(first) != residues.nrows() - 1:
            return None
        equations = max(first, default=0) + 1
        kernel = matrix(QQ, [column[:equations] for column in columns_over(QQ)]).left_kernel()
        return Relation(list(kernel.basis()[0]), equations) if kernel.dimension() == 1 else None


def _surprises(values: list[Any]) -> list[float]:
    """Roughly, the bits that each term tells someone who has seen those before it."""
    surprises = []
    seen, steps = set(), set()
    last_step = None
    for previous, value in zip([0, *values], values):
        step = value - previous
        if step in (0, last_step):
            surprises.append(0.5)
        elif step in steps or value in seen:
            surprises.append(1.5)
        else:
            surprises.append(1 + math.log2(1 + int(step.height())))
        seen.add(value)
        steps.add(step)
        last_step = step
    return surprises
