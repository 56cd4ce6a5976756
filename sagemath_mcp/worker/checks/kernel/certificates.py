"""What a search may propose. None of it is believed until `verify` has gone through it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Optional, Union

from .signs import Signs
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


@dataclass(frozen=True)
class Polynomial:
    """The facts are impossible even with any real numbers in place of their atoms."""

    fact: Relation  # The one that matters most.
    move: Move


@dataclass(frozen=True)
class Restate:
    """The sides of the new relation have the same difference as the fact's."""

    fact: Relation
    new: Relation
    then: Step


@dataclass(frozen=True)
class Logarithms:
    """Positive sides are in the same relation as their logarithms."""

    fact: Relation
    then: Step


@dataclass(frozen=True)
class Put:
    """The fact says that a variable is equal to a term, which takes its place."""

    fact: Relation
    then: Step


@dataclass(frozen=True)
class Residues:
    """With as many steps as its modulus, write an integer as modulus * new + 0, 1, and so on."""

    name: str
    new: str
    steps: tuple[Step, ...]


@dataclass(frozen=True)
class Parts:
    """Write a complex variable by two real ones."""

    name: str
    real: str
    imaginary: str
    then: Step


@dataclass(frozen=True)
class Descent:
    """Induction: take the first integer at which the fact is true, from `start` up (1) or down (-1).

    It is one of the first few, which `bases` rule out; or the fact is false at as many before it.
    """

    fact: Relation
    name: str
    start: Term
    way: int
    bases: tuple[Step, ...]
    then: Step


@dataclass(frozen=True)
class Recurrence:
    """Sums with their coefficients. Up to `stop`, their terms add up to the steps of `form` in `name`."""

    sums: tuple[tuple[Term, Term], ...]
    name: str
    stop: Term
    form: Term
    total: Term | None = None  # A simpler form of what the sums come to.


@dataclass(frozen=True)
class Telescope:
    recurrence: Recurrence
    then: Step


@dataclass(frozen=True)
class Periodic:
    """The facts can't all hold for any residues of the integers. Equations count modulo `modulus`."""

    modulus: int = 1


@dataclass(frozen=True)
class Multiples:
    """One integer divides another, or each does, against the fact. For each, a row of cofactors."""

    fact: Relation
    cofactors: tuple[tuple[Any, ...], ...]


Step = Union[
    Clash, Split, Lemma, Unfold, Cover, Slope, Replace, Polynomial, Restate, Put, Residues, Parts,
    Descent, Telescope, Periodic, Multiples, Logarithms,
]  # fmt: skip

# Each Move shows that a System has no point. Its method of a like name says what the move does.


@dataclass(frozen=True)
class Evident:
    """The signs of the terms of some polynomial rule out its own."""


@dataclass(frozen=True)
class Cases:
    polynomial: Any
    cases: tuple[tuple[Signs, Move], ...]


@dataclass(frozen=True)
class Orders:
    """Each order of some variables, from the greatest down, but for those that a symmetry gives."""

    cases: tuple[tuple[tuple[Any, ...], Move], ...]


@dataclass(frozen=True)
class Eliminate:
    equation: Any
    variable: Any
    then: Move


@dataclass(frozen=True)
class Change:
    images: tuple[Any, ...]
    then: Move


@dataclass(frozen=True)
class Powers:
    variables: tuple[Any, ...]
    exponent: int
    then: Move


@dataclass(frozen=True)
class Homogenise:
    unit: Any
    then: Move


@dataclass(frozen=True)
class Scale:
    weights: tuple[Any, ...]
    variable: Any
    then: Move


class Summand(NamedTuple):
    """cofactor * base^2 * some of the system's constraints."""

    cofactor: Any
    base: Any
    products: tuple[Any, ...]


@dataclass(frozen=True)
class Squares:
    """They add up to 0, though their signs say that they can't."""

    summands: tuple[Summand, ...]


@dataclass(frozen=True)
class Cells:
    """Each equation of the chain gives its variable, from the free ones and those before it."""

    free: tuple[Any, ...]
    chain: tuple[tuple[Any, Any], ...]


Move = Union[Evident, Cases, Orders, Eliminate, Change, Powers, Homogenise, Scale, Squares, Cells]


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
    """A short sum or product is written out. Any other operation goes to its rule."""

    term: Term


@dataclass(frozen=True)
class Inside:
    """Replace an operation in the body of another, whose variable is `name`."""

    term: Term
    name: str
    inner: ClosedForm


@dataclass(frozen=True)
class Compared:
    """A series or an improper integral is finite, or infinite, by how its body grows at its ends."""

    term: Term
    name: str


@dataclass(frozen=True)
class Along:
    """Sequences in the integer `name` that run to a limit's point, each with the body's form on it."""

    term: Term
    name: str
    paths: tuple[tuple[Term, Term], ...]


@dataclass(frozen=True)
class Grouped:
    """The terms of a series tend to 0, and `form` is the sum of the group that has the number `name`."""

    term: Term
    name: str
    size: int
    form: Term


@dataclass(frozen=True)
class Truncated:
    """The terms of a series are 0 beyond the index `last`."""

    term: Term
    name: str
    last: Term


@dataclass(frozen=True)
class Riemann:
    """A limit of sums is the integral of `form`, as `name` runs from 0 to 1."""

    term: Term
    name: str
    form: Term


@dataclass(frozen=True)
class Ratios:
    """A series' terms have the ratios of those of the hypergeometric function with these arguments."""

    term: Term
    name: str
    upper: tuple[Term, ...]
    lower: tuple[Term, ...]
    argument: Term


@dataclass(frozen=True)
class Mirrored:
    """The integrand and its image about the middle of the range add up to a constant."""

    term: Term
    name: str
    total: Term


ClosedForm = Union[
    Antiderivative,
    Induction,
    Direct,
    Inside,
    Compared,
    Along,
    Grouped,
    Truncated,
    Riemann,
    Ratios,
    Mirrored,
]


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
