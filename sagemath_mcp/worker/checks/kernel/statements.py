"""What can be proved or refuted.

A statement is about every point, that is, all values of its variables within their kinds, at which
the hypotheses are true. It says that there the goal is true, wherever it has a truth value: an
equation has none if a side is undefined. An inequality between numbers that are not real can't
refute a statement, and a proof must rule it out.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import TypeVar, Union, cast, overload

from . import signs, terms
from .signs import Signs
from .terms import Term

INTEGER, RATIONAL, REAL, COMPLEX = KINDS = ("integer", "rational", "real", "complex")

_SIGNS = {
    "==": signs.NAUGHT,
    "!=": signs.NONZERO,
    "<": signs.NEGATIVE,
    "<=": signs.NONPOSITIVE,
    ">": signs.POSITIVE,
    ">=": signs.NONNEGATIVE,
    "is not real": signs.UNREAL,  # Only `denial` makes this, with 0 on the right.
}
_OPPOSITES = {"==": "!=", "!=": "==", "<": ">=", "<=": ">", ">": "<=", ">=": "<"}


@dataclass(frozen=True)
class Relation:
    left: Term
    symbol: str
    right: Term = terms.ZERO

    @property
    def difference(self) -> Term:
        return terms.subtract(self.left, self.right)

    @property
    def signs(self) -> Signs:
        """Those of the difference for which it holds."""
        return _SIGNS[self.symbol]

    @property
    def is_order(self) -> bool:
        return self.symbol[0] in "<>"

    @property
    def has_infinite_side(self) -> bool:
        return "infinity" in (self.left.op, self.right.op)


@dataclass(frozen=True)
class All:
    parts: tuple[Formula, ...]


@dataclass(frozen=True)
class Some:
    parts: tuple[Formula, ...]


Formula = Union[Relation, All, Some]
F = TypeVar("F", bound=Formula)
TRUE, FALSE = All(()), Some(())


@dataclass(frozen=True)
class Statement:
    kinds: Mapping[str, str]
    hypotheses: tuple[Formula, ...]
    goal: Formula


@overload
def opposite(formula: Relation) -> Relation: ...
@overload
def opposite(formula: Formula) -> Formula: ...
def opposite(formula: Formula) -> Formula:
    """Return what is true just where the formula is false."""
    if isinstance(formula, Relation):
        return Relation(formula.left, _OPPOSITES[formula.symbol], formula.right)
    return (Some if isinstance(formula, All) else All)(tuple(map(opposite, formula.parts)))


def denial(formula: Formula) -> Formula:
    """Return what a proof must rule out."""
    if not isinstance(formula, Relation):
        return (Some if isinstance(formula, All) else All)(tuple(map(denial, formula.parts)))
    sides = [x for x in (formula.left, formula.right) if x.op not in ("number", "infinity")]
    if not formula.is_order or not sides:
        return opposite(formula)
    # The other side is defined too, which may be what shows that this one is real.
    both = [Relation(side, "==", side) for side in sides]
    unreal = (All((*both, Relation(side, "is not real"))) for side in sides)
    return Some((*unreal, opposite(formula)))


def relations_in(*formulas: Formula) -> Iterator[Relation]:
    for formula in formulas:
        yield from [formula] if isinstance(formula, Relation) else relations_in(*formula.parts)


def sides_in(*formulas: Formula) -> list[Term]:
    return [side for each in relations_in(*formulas) for side in (each.left, each.right)]


def with_sides(formula: F, change: Callable[[Term], Term]) -> F:
    if isinstance(formula, Relation):
        return cast(F, Relation(change(formula.left), formula.symbol, change(formula.right)))
    return cast(F, type(formula)(tuple(with_sides(part, change) for part in formula.parts)))
