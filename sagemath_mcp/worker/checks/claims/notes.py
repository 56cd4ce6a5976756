"""What the reader notices as the set-up and the claim run. The process reads one claim, and ends."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple, NoReturn

from ..expressions import Assumed
from ..kernel.statements import Formula
from ..kernel.terms import Term

CONTRADICTORY = "the hypotheses contradict each other, so they prove nothing"


class Undecidable(BaseException):
    """The claim can't be read as mathematics. No `except Exception` may swallow this."""


class Moving(NamedTuple):
    """The variable of a derivative, an integral, a sum, a product or a limit."""

    name: str
    in_body: set[str]  # The variables there.
    in_ends: set[str] | None  # None if it has no range, so that its variable stays free.


class Notes:
    def __init__(self) -> None:
        self.begin(over_a_field=False)

    def begin(self, *, over_a_field: bool) -> None:
        self.over_a_field = over_a_field  # How to take an integer matrix whose ring was not given.
        self.depends_on_ring = ""
        self.over_integers: dict[int, Any] = {}  # By id, the values for which it was given.
        self.rings_of_sage: set[Any] = set()  # Of the polynomials that it made from other things.
        self.assumed = Assumed()
        self.given: set[str] = set()  # The variables of the hypotheses that came with the claim.
        self.moving: list[Moving] = []
        self.replaced: list[Moving] = []  # By a value, or for a coefficient.
        self.reviews: list[Callable[[], None]] = []  # They may refuse, once all is assumed.
        self.bitwise_or: object = None  # The latest, of two integers.
        self.from_the_lowest: object = None  # The latest list of digits or of coefficients.
        self.undeclared = {"x"}  # The variables that no `var` made.
        self.premises: list[Formula] = []  # Of implications.
        self.refusal = ""
        self.doubt = ""  # With one, a claim is supported at most.
        self.trusts: dict[str, None] = {}
        self.remarks: dict[str, None] = {}  # They follow the statement in the reading.
        self.decimals: dict[Any, str] = {}  # How each was spelt.
        self.spelt: dict[int, Any] = {}  # By id, the values that are those decimals themselves.
        self.has_complex_entries = False  # In a matrix or a vector that was written out.
        self.counted: list[Term] = []  # Terms that are likely to be meant as counts.
        self.choice = ""  # A function of Sage's that chose one of several right answers.
        self.listings: dict[int, Any] = {}  # By id, the lists whose order Sage chose.
        self.has_listings = False
        self.trying = 0  # How many `try` blocks are open.
        self.polynomials_as: set[str] = set()
        self.indeterminates: set[str] = set()  # Of the polynomials that became formulas.
        self.letters: set[str] = set()  # The claim's own, outside any method's owner.
        # For the evidence: the last comparison that was made, and the case that settled all() or any().
        self.last: Callable[[], str] = str
        self.case: dict[str, Any] = {}

    def require(self, condition: Callable[[], None]) -> None:
        """It refuses now, or at the end: `given` is taken only after the set-up has run."""
        condition()
        self.reviews.append(condition)


notes = Notes()


def refuse(reason: str) -> NoReturn:
    notes.refusal = notes.refusal or reason  # A bare `except:` can't hide it.
    raise Undecidable(reason)


def refuse_a_sequence(letter: str, index: str, or_else: str = "") -> NoReturn:
    refuse(
        f"the letter {letter} would be one number for every {index}: give the sequence's formula in "
        f"setup, as in a({index}) = 1/{index}^2{or_else}"
    )


def doubt(reason: str) -> None:
    notes.doubt = notes.doubt or reason


def brief(value: Any) -> str:
    text = " ".join(str(value).split())
    return text if len(text) <= 200 else f"{text[:60]}...{text[-60:]}"
