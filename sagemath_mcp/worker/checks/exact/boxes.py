"""Bound a term over a whole domain, by intervals and by cutting the domain into boxes."""

from __future__ import annotations

import collections
from collections.abc import Iterator
from typing import Any

from sage.all import infinity

from ..numeric import terms
from ..numeric.domain import Domain
from ..numeric.intervals import Box, Interval, bound, intervals_of, is_bounded
from ..numeric.terms import Term, Unknown

_BITS = 128
_ALWAYS_REAL = ("abs", "real_part", "imag_part")


def box_of(domain: Domain) -> dict[str, Interval]:
    """Return a box round the real variables' part of the domain."""
    field, box = intervals_of(_BITS), {}
    for name in filter(domain.is_real, domain.names):
        low, high = domain.lower.get(name), domain.upper.get(name)
        ends = [-infinity, infinity]
        if low:
            ends[0] = bound(low.term, {}, _BITS).lower()
            if domain.is_integer(name) and low.term.op == "number":
                ends[0] = low.near.floor() + 1 if low.is_open else low.near.ceil()
        if high:
            ends[1] = bound(high.term, {}, _BITS).upper()
        box[name] = field(*ends)
    return box


def _range_over(term: Term, box: Box) -> Interval | None:
    try:
        return bound(term, box, _BITS)
    except Unknown:
        return None


def range_of(term: Term, domain: Domain) -> Interval | None:
    """None unless the term is shown to be real."""
    if not all(map(domain.is_real, terms.variables(term))):
        return None
    return _range_over(term, box_of(domain))


def is_real(term: Term, domain: Domain) -> bool:
    return term.op in _ALWAYS_REAL or range_of(term, domain) is not None


def is_whole(term: Term, domain: Domain) -> bool:
    return all(
        part.op in ("add", "mul")
        or terms.is_integer(part)
        or (part.op == "variable" and domain.is_integer(part.data))
        for part in terms.parts_of(term)
    )


def weak_sign(term: Term, domain: Domain) -> int:
    """Return 1 if it is never negative, -1 if it is never positive, and 0 if that isn't known."""
    if term.op == "abs" or (
        term.op == "pow" and term.args[0].op == "abs" and is_real(term.args[1], domain)
    ):
        return 1
    values = range_of(term, domain)
    return 0 if values is None else 1 if values.lower() >= 0 else -1 if values.upper() <= 0 else 0


def middle(x: Interval) -> Any:
    """Return a simple rational inside. A wide interval is cut at a power, to reach far quickly."""
    low, high = x.endpoints()
    if low < 0 < high:
        return 0
    if high <= 0 and low < 0:
        return -middle(-x)
    if high > 16 * max(low, 1):
        low = low.exact_rational() if low > 1 else 1
        return (2 * low if low < 64 else 8 * low) if not is_bounded(x) or high > 1e6 else 4 * low
    return (low.exact_rational() + high.exact_rational()) / 2


class Subdivision:
    """Cut the domain until the term is positive on every box, or the budget is spent."""

    def __init__(self, term: Term, domain: Domain, is_strict: bool) -> None:
        self._term, self._is_strict = term, is_strict
        self._limits = [relation.excess for relation in domain.relations if relation.is_order]
        self._names = sorted(terms.variables(term))
        self._waiting = collections.deque([(box_of(domain), 0)])

    @property
    def is_complete(self) -> bool:
        return not self._waiting

    def open_boxes(self, budget: int) -> Iterator[Box]:
        """Yield each box that isn't settled, and then cut it in two."""
        for _ in range(budget):
            if not self._waiting:
                return
            box, depth = self._waiting[0]
            if not self._is_settled(box):
                yield box
                if not self._names or depth > 90 * len(self._names):
                    return
                name = self._names[depth % len(self._names)]
                x, cut = box[name], middle(box[name])
                for half in (x.parent()(x.lower(), cut), x.parent()(cut, x.upper())):
                    self._waiting.append(({**box, name: half}, depth + 1))
            self._waiting.popleft()

    def _is_settled(self, box: Box) -> bool:
        values = _range_over(self._term, box)
        if values is not None and (
            values.lower() > 0 or (values.lower() == 0 and not self._is_strict)
        ):
            return True
        margins = (_range_over(limit, box) for limit in self._limits)
        return any(margin is not None and margin.upper() < 0 for margin in margins)
