"""Cut the real variables' box until some fact fails on each part."""

from __future__ import annotations

import collections
import random
from collections.abc import Collection, Iterator
from typing import Any

from sage.all import QQ, infinity

from ..kernel import certificates as c
from ..kernel import signs, terms
from ..kernel.balls import Evaluator, is_finite, signs_of
from ..kernel.facts import Facts
from ..kernel.intervals import Box, Interval, is_bounded
from ..kernel.steps import fails_on, halves
from ..kernel.terms import BINDERS, Term, Unknown

_Path = tuple[int, ...]  # Which half was taken at each cut.


def middle(x: Interval) -> Any:
    """Return a simple rational inside. A wide interval is cut at a power, to reach far quickly."""
    low, high = x.endpoints()
    if low < 0 < high:
        return QQ.zero()
    if high <= 0 and low < 0:
        return -middle(-x)
    if high > 16 * max(low, 1):
        low = low.exact_rational() if low > 1 else QQ.one()
        return (2 * low if low < 64 else 8 * low) if not is_bounded(x) or high > 1e6 else 4 * low
    return (low.exact_rational() + high.exact_rational()) / 2


def open_boxes(
    facts: Facts, used: Collection[str], budget: int
) -> Iterator[tuple[Box, _Path, str]]:
    """Yield each box that isn't ruled out, with the variable by which it is then cut in two."""
    names = sorted(set(used) & set(facts.box))
    waiting: collections.deque[tuple[Box, _Path]] = collections.deque([(facts.box, ())])
    for _ in range(budget):
        if not waiting:
            return
        box, path = waiting.popleft()
        if not fails_on(box, facts):
            if not names or len(path) > 90 * len(names) or len(path) > 250:
                break
            name = names[len(path) % len(names)]
            yield box, path, name
            parts = halves(box, name, middle(box[name]))
            waiting += [(half, (*path, side)) for side, half in enumerate(parts)]
    raise Unknown("the boxes were not all ruled out")


def cover(facts: Facts, names: Collection[str], budget: int) -> c.Cover:
    cuts = {path: (name, middle(box[name])) for box, path, name in open_boxes(facts, names, budget)}

    def tree(path: _Path) -> c.Boxes:
        return (*cuts[path], tree((*path, 0)), tree((*path, 1))) if path in cuts else None

    return c.Cover(tree(()))


def has_a_point(facts: Facts) -> bool:
    """Say whether a few tries find a point that meets all the constraints: then nothing is left to prove."""
    constraints = [pair for pair in facts.constraints.items() if pair[1] != signs.REAL][::-1]
    names = sorted(terms.variables(*(term for term, _ in constraints)))
    is_plain = not any(
        x.has_infinite_side or terms.contains(x.difference, *BINDERS) for x in facts.relations
    )
    if not (is_plain and names and set(names) <= set(facts.box)) or len(facts.choices) > 12:
        return False
    if any(not any(part in facts.formulas for part in choice.parts) for choice in facts.choices):
        return False
    evaluator = Evaluator(64)
    try:
        return any(
            all(signs_of(evaluator.value(term, at)) <= allowed for term, allowed in constraints)
            for at in _scattered(facts, names)
        )
    except Unknown:
        return False


def is_level(facts: Facts, term: Term) -> bool:
    """Say whether it seems to be 0 on a whole part of the box, which no cutting would settle."""
    names, evaluator = sorted(terms.variables(term)), Evaluator(256)
    try:
        values = (
            [evaluator.value(term, at) for at in _scattered(facts, names)]
            if set(names) <= set(facts.box)
            else []
        )
    except Unknown:
        return False
    return sum(is_finite(x) and x.contains_zero() for x in values) > 6


def _scattered(facts: Facts, names: list[str]) -> Iterator[dict[str, Any]]:
    source = random.Random(20011)
    for turn in range(24):
        at = {}
        for name in names:
            low, high = (
                x if x.is_infinity() else x.exact_rational() for x in facts.box[name].endpoints()
            )
            low = min(high, 0) - 8 if low == -infinity else low
            share = QQ((source.randrange(1, 97), 97)) ** (1 + turn % 2 * 2)
            at[name] = QQ(low) + share * QQ(min(high, max(low, 0) + 8) - low)
            if facts.is_whole(terms.variable(name)):
                at[name] = QQ(at[name].round())
        yield at
