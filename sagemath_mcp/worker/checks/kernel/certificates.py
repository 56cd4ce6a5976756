"""What a search may propose. None of it is believed until `verify` has gone through it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Optional, Union

from .statements import Relation, Some
from .terms import Term

# Each Step shows that some facts contradict each other.


@dataclass(frozen=True)
class Clash:
    """The sides of a fact can't be as it says. Their difference is equal to `form`, which shows it."""

    fact: Relation
    form: Term | None = None


@dataclass(frozen=True)
class Split:
    """Each of a fact's alternatives is impossible."""

    fact: Some
    steps: tuple[Step, ...]


@dataclass(frozen=True)
class Lemma:
    """`proof` rules out that the relation fails; `then` goes on with it as a fact."""

    relation: Relation
    proof: Step
    then: Step


@dataclass(frozen=True)
class Unfold:
    """Restate a fact with the pieces of its `abs`, `max` and their kin that the other facts pick."""

    fact: Relation
    then: Step


# None for a box on which some fact fails; or a variable, where to cut its range, and the two halves.
Boxes = Optional[tuple[str, Any, "Boxes", "Boxes"]]


@dataclass(frozen=True)
class Cover:
    boxes: Boxes


@dataclass(frozen=True)
class Stretch:
    """The real numbers strictly between two ends, and what is proved, in turn, to hold on them."""

    start: Term
    stop: Term
    lemmas: tuple[tuple[Relation, Step], ...] = ()


@dataclass(frozen=True)
class Slope:
    """By the mean value theorem, the term moves away from its value at the stretch's start.

    `proof` rules out that its derivative, in the direction of the stretch, fails `symbol` 0.
    """

    term: Term
    name: str
    stretch: Stretch
    symbol: str
    proof: Step
    then: Step


@dataclass(frozen=True)
class Replace:
    """Put a closed form in place of an integral, a sum, a product or a limit."""

    form: ClosedForm
    then: Step


Step = Union[Clash, Split, Lemma, Unfold, Cover, Slope, Replace]


@dataclass(frozen=True)
class Piece:
    """An antiderivative on a stretch. With `sample`, a point inside, only its square is compared."""

    stretch: Stretch
    form: Term
    sample: Term | None = None


@dataclass(frozen=True)
class Antiderivative:
    """One that is entire, or the pieces from one end to the other. Its variable is `name`."""

    term: Term
    name: str
    form: Term | tuple[Piece, ...]


@dataclass(frozen=True)
class Induction:
    """`form` is the sum or product up to the variable `name`."""

    term: Term
    name: str
    form: Term


@dataclass(frozen=True)
class Direct:
    """A short sum or product is written out. Another sum, or a limit, goes to its rule."""

    term: Term


@dataclass(frozen=True)
class Inside:
    """Replace an operation in the body of an integral, a sum or a product, whose variable is `name`."""

    term: Term
    name: str
    inner: ClosedForm


ClosedForm = Union[Antiderivative, Induction, Direct, Inside]


@dataclass(frozen=True)
class Point:
    """Values for all variables, and how to evaluate the statement there."""

    values: Mapping[str, Term]
    bits: int = 128
    forms: tuple[ClosedForm, ...] = ()


@dataclass(frozen=True)
class Proof:
    """The witness shows that the statement says something. The step rules out that its goal fails."""

    witness: Point
    step: Step


Certificate = Union[Point, Proof]
