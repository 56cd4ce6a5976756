"""Go through the integers from the bottom up, so that a counterexample is the first one."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

from ..kernel import terms
from ..kernel.facts import Facts
from ..kernel.functions import record_of, substitute
from ..kernel.records import ARITHMETIC
from ..kernel.statements import INTEGER, All, Formula, Relation, Statement, sides_in
from ..kernel.terms import Term
from ..kernel.verify import truth
from .regions import Region, Values

COSTLY = (
    "prime_pi",
    "nth_prime",
    "number_of_partitions",
    "bernoulli",
    "fibonacci",
    "gamma",
    "sum",
    "product",
)


class _TooLarge(Exception):
    """It has a value, which can't be computed."""


def is_for(statement: Statement) -> bool:
    parts = [
        x for side in sides_in(statement.goal, *statement.hypotheses) for x in terms.parts_of(side)
    ]
    is_arithmetic = any(
        x.op == "mod" or (x.args and (record := record_of(x)) and record.kind == ARITHMETIC)
        for x in parts
    )
    has_ends = not any(x.op in ("infinity", "limit", "integrate") for x in parts)
    return is_arithmetic and has_ends and set(statement.kinds.values()) == {INTEGER}


class Scan:
    def __init__(self, statement: Statement, region: Region) -> None:
        self._statement = statement
        self._ranges = {name: region.facts.box[name].endpoints() for name in region.names}
        self._seen: dict[str, list[int]] = {name: [] for name in self._ranges}
        self._points = self._in_shells()
        self.witnesses: list[Values] = []
        self.held = 0

    def _values(self, name: str) -> Iterator[int]:
        """Outward from the one nearest to 0."""
        low, high = self._ranges[name]
        centre = int(low.ceil()) if low > 0 else int(high.floor()) if high < 0 else 0
        for distance in itertools.count():
            both = [
                x for x in dict.fromkeys((centre + distance, centre - distance)) if low <= x <= high
            ]
            if not both:
                return
            yield from both

    def _in_shells(self) -> Iterator[Values]:
        for layer in itertools.zip_longest(*map(self._values, self._ranges)):
            for name, new in zip(self._ranges, layer):
                if new is not None:
                    options = [
                        [new] if other == name else seen for other, seen in self._seen.items()
                    ]
                    for values in itertools.product(*options):
                        yield dict(zip(self._ranges, map(terms.number, values)))
                    self._seen[name].append(new)

    def failure(self, count: int) -> Values | None:
        """Go on for that many points."""
        given = All(self._statement.hypotheses)
        try:
            for values in itertools.islice(self._points, count):
                found = _truth(given, values) and _truth(self._statement.goal, values)
                if found:
                    self.held += 1
                    self.witnesses += [values] if self.held < 5 else []
                elif found is False and _truth(given, values):
                    return values
        except _TooLarge:
            self._points = iter(())
        return None

    @property
    def extent(self) -> str:
        """In words, all that was gone through."""
        return " and ".join(
            f"{min(x)} <= {name} <= {max(x)}" for name, x in self._seen.items() if x
        )


def _truth(formula: Formula, values: Values) -> bool | None:
    if not isinstance(formula, Relation):
        decisive, found = not isinstance(formula, All), set()
        for part in formula.parts:
            found.add(_truth(part, values))
            if decisive in found:
                return decisive
        return None if None in found else not decisive
    left, right = (substitute(side, values) for side in (formula.left, formula.right))
    if left.op == right.op == "number":
        return int((left.data - right.data).sign()) in formula.signs
    result = truth(Relation(left, formula.symbol, right), 128)
    if result is None and all(map(_has_a_value, (left, right))):
        raise _TooLarge
    return result


def _has_a_value(term: Term) -> bool:
    return term.op == "number" or Facts({}).is_defined(term)
