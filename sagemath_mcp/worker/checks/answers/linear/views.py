"""The numbers in which the elements of a ring are tested.

A view maps them into numbers that are cheap to compute with. Where it loses something, as a prime or
a point does, a difference in it is only a doubt, and the next view is asked.
"""

from __future__ import annotations

import itertools
import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from sage.all import AA, GF, QQ, RR, SR, ZZ, ComplexField, I, QQbar, prod

from ...estimate.operations import Calculator
from ...estimate.rough import error, size
from ...expressions import read
from ...kernel import terms
from ...kernel.balls import field_of, is_finite
from ...kernel.functions import substitute
from ...kernel.statements import Relation, Statement
from ...kernel.terms import Term, Unknown
from ...printing import describe, show
from ...records import Answer
from ...search.attempts import Attempt, closed_theorem
from ...search.regions import Region, Values
from .. import corrections, verdicts
from ..verdicts import FAR_OFF, LOST, Verdict
from . import decimals

Rows = list[list[Any]]
TOO_LARGE = "it is too large to check quickly"
GAUSSIAN = SR(I).pyobject().parent()
_PRIME = 1_518_500_213  # Sage's quick residues end at 2^31.
_BITS = 384
_BIG_DECIMALS = 500


class View:
    """The ring's own exact arithmetic."""

    words = "in exact arithmetic"
    is_sure = True  # Whether a difference in it shows that the answer is wrong.
    is_exact = True
    is_close = False  # Whether the latest difference was one of floats, and left some digits right.

    def __init__(self, ring: Any) -> None:
        self.ring = ring
        self.is_field = bool(ring.is_field())
        self.worst_error: Any = 0  # Relative, of the floats that were found to agree.

    def read(self, x: Any) -> Any:
        """Of an operand's entry."""
        return self.ring(x)

    def told(self, x: Any) -> Any:
        """Of an answer's entry."""
        return self.read(x)

    def rows(self, matrix: Any) -> Rows:
        return _in_rows(matrix, self.read)

    def told_rows(self, matrix: Any) -> Rows:
        return _in_rows(matrix, self.told)

    def is_zero(self, x: Any) -> bool:
        return not x

    def pivot(self, column: Sequence[Any]) -> int | None:
        return next((k for k, x in enumerate(column) if x), None)

    def difference(self, found: Sequence[Any], told: Sequence[Any], scale: Any = 0) -> int | None:
        """Return an index at which they differ. `scale` is the least size that counts as large."""
        return next((k for k, (a, b) in enumerate(zip(found, told)) if a != b), None)

    def shows_zero(self, minors: Callable[[], Iterable[Term]]) -> bool:
        """Say whether what seemed to be 0 in an elimination surely is."""
        return True

    def show(self, x: Any) -> str:
        text = str(x)
        if len(text) > 60 and x.parent() in (QQ, GAUSSIAN):
            return show(field_of(64)(x), 10)
        return text[:200]

    def text(self, x: Any) -> str:
        """For a correction."""
        if self.ring.characteristic() and not self.ring.is_prime_field():
            raise Unknown("its elements have no plain text")
        return str(x)

    def ring_text(self) -> str:
        if self.ring.characteristic() and self.ring.is_prime_field():
            return f"GF({self.ring.order()}), "
        return "QQ, " if self.ring is QQ else ""

    def agrees(self, how: str = "") -> Verdict:
        return verdicts.with_digits(", ".join(filter(None, (how, self.words))), self.worst_error)

    def objects(self, evidence: str, *, is_certain: bool = True) -> Verdict:
        is_wrong = self.is_sure and is_certain and not self.is_close
        make = verdicts.miscalculated if is_wrong else verdicts.doubtful
        return make(f"{self.words}, {evidence}")


def _in_rows(matrix: Any, change: Callable[[Any], Any]) -> Rows:
    entries, width = list(map(change, matrix.list())), matrix.ncols()
    return [entries[k * width : (k + 1) * width] for k in range(matrix.nrows())]


class _Modular(View):
    words, is_sure = "modulo a large prime", False

    def __init__(self) -> None:
        super().__init__(GF(_PRIME))


class _AtAPoint(View):
    words, is_sure = "at a random point", False

    def __init__(self, bottom: Any) -> None:
        super().__init__(bottom.fraction_field())
        self._point: dict[str, Any] = {}
        self._source = random.Random(20011)

    def read(self, x: Any) -> Any:
        ring = x.parent()
        if is_fraction_field(ring):
            return self.read(x.numerator()) / self.read(x.denominator())
        if not is_polynomial_ring(ring):
            return self.ring(x)
        places = [self._place(name) for name in ring.variable_names()]
        total = self.ring.zero()
        for key, factor in x.dict().items():
            powers = key if hasattr(key, "__iter__") else [key]
            total += self.read(factor) * prod(place**n for place, n in zip(places, powers))
        return total

    def _place(self, name: str) -> Any:
        return self._point.setdefault(name, self.ring(self._source.randrange(10**5, 10**6)))


class Decimals(View):
    """Floats as fractions: those that they spell if all do, and otherwise those that they are."""

    is_exact = False

    def __init__(self, entries: Sequence[Any], *, is_complex: bool) -> None:
        super().__init__(GAUSSIAN if is_complex else QQ)
        parts = [part for x in entries for part in decimals.parts_of(x)]
        self.bits = min(map(decimals.bits_of, filter(decimals.is_decimal, parts)), default=53)
        if self.bits < 40:
            raise Unknown("its floats have too few digits")
        self._spelled: dict[Any, Any] = {}
        self.is_spelled = self.is_sure = all(self._spell(part) is not None for part in parts)
        self.words = (
            "with the fractions that its decimals spell"
            if self.is_spelled
            else "with its floats taken as exact"
        )

    def _spell(self, part: Any) -> Any:
        key = (type(part), part)
        if key not in self._spelled:
            self._spelled[key] = decimals.spelled(part)
        return self._spelled[key]

    def read(self, x: Any) -> Any:
        return (
            self._joined(map(self._spell, decimals.parts_of(x)))
            if self.is_spelled
            else self.told(x)
        )

    def told(self, x: Any) -> Any:
        return self._joined(map(decimals.stored, decimals.parts_of(x)))

    def _joined(self, parts: Iterable[Any]) -> Any:
        real, imaginary = parts
        return GAUSSIAN([real, imaginary]) if imaginary or self.ring is GAUSSIAN else real

    def difference(self, found: Sequence[Any], told: Sequence[Any], scale: Any = 0) -> int | None:
        gaps = [modulus(a - b) for a, b in zip(found, told)]
        if not any(gaps):
            return None
        scale = max([RR(scale), *map(modulus, found)])
        if max(gaps) > LOST * scale:
            self.is_close = max(gaps) < FAR_OFF * scale
            return gaps.index(max(gaps))
        self.worst_error = max(self.worst_error, max(gaps) / scale)
        return None

    def show(self, x: Any) -> str:
        return str(x) if len(str(x)) < 14 else show(field_of(128)(x), 10)

    def text(self, x: Any) -> str:
        if not self.is_spelled:
            raise Unknown("its floats spell no fractions")
        return str(x)


def modulus(x: Any) -> Any:
    """Of a fraction, a Gaussian fraction or a ball."""
    if x.parent() is QQ:
        return abs(RR(x))
    return abs(ComplexField(53)(*x.list())) if x.parent() is GAUSSIAN else size(x)


class Balls(View):
    """Arb's balls. What is seen not to be 0 surely isn't; what may be 0 is taken to be."""

    words, is_exact = "in Arb's balls", False

    def __init__(self) -> None:
        self.ring, self.is_field, self.worst_error = field_of(_BITS), True, 0
        self.tolerance, self.tight = 0.0, 1e-25

    def is_zero(self, x: Any) -> bool:
        if x.contains_zero() and not error(x) <= self.tight:
            raise Unknown("it can't be evaluated closely")
        return bool(x.contains_zero())

    def pivot(self, column: Sequence[Any]) -> int | None:
        sizes = [(x.below_abs().mid(), k) for k, x in enumerate(column) if not x.contains_zero()]
        if sizes:
            return max(sizes)[1]
        return next((k for k, x in enumerate(column) if not self.is_zero(x)), None)

    def difference(self, found: Sequence[Any], told: Sequence[Any], scale: Any = 0) -> int | None:
        gaps = [a - b for a, b in zip(found, told)]
        if self.tolerance or not all(gap.contains_zero() for gap in gaps):
            allowed = self.tolerance * max([RR(scale), *map(size, found)])
            for index, gap in enumerate(gaps):
                if is_finite(gap) and gap.below_abs().mid() > allowed:
                    return index
        widest = max(map(error, gaps), default=0)
        if widest > self.tight and widest > max(self.tight, self.tolerance) * max(map(size, found)):
            raise Unknown("it can't be evaluated closely")
        return None

    def shows_zero(self, minors: Callable[[], Iterable[Term]]) -> bool:
        return False

    def show(self, x: Any) -> str:
        return show(x, 10)

    def text(self, x: Any) -> str:
        return "0" if x.is_zero() else corrections.certain_digits(x)


class Rounded(Balls):
    """Floats that spell nothing, each with the rounding that it may have met."""

    words, is_sure = "to within the rounding of its floats", False

    def __init__(self, exact: Decimals, entries: Sequence[Any]) -> None:
        super().__init__()
        self._exact, self._blur = exact, QQ(2) ** (3 - exact.bits)
        self.tolerance = LOST
        self._entries = entries
        self.tight = 1e-7 * max([modulus(exact.told(x)) for x in entries], default=1)

    def count_unspelled(self) -> int:
        parts = {part for x in self._entries for part in decimals.parts_of(x)}
        return sum(decimals.spelled(part) is None for part in parts)

    def read(self, x: Any) -> Any:
        ball = self.told(x)
        return ball.add_error(abs(ball) * self._blur)

    def told(self, x: Any) -> Any:
        return self.ring(self._exact.told(x))


class Symbolic(Balls):
    """Expressions, at one point."""

    def __init__(self, region: Region, point: Values, *, has_floats: bool) -> None:
        super().__init__()
        self.region, self.point = region, point
        self.words = describe(point) + "in Arb's balls"
        if has_floats:
            self.is_sure, self.tolerance, self.tight = False, LOST, 1e-7

    def read(self, x: Any) -> Any:
        if x.parent() in (ZZ, QQ, AA, QQbar):
            return self.ring(x)
        calculator = Calculator(_BITS, blur=1e-13)
        ball = calculator.value(substitute(read(x), self.point), {})
        if calculator.doubts.is_by_convention or calculator.doubts.is_unconfirmed:
            raise Unknown("an entry depends on a choice of branch")
        if not is_finite(ball):
            raise ZeroDivisionError
        return ball

    def shows_zero(self, minors: Callable[[], Iterable[Term]]) -> bool:
        def is_zero(minor: Term) -> bool:
            statement = Statement(self.region.kinds, self.region.hypotheses, Relation(minor, "=="))
            theorem = Attempt(statement).proof() if self.point else closed_theorem(statement.goal)
            return bool(theorem and theorem.is_true)

        return any(corrections.attempted(0.6, lambda: all(map(is_zero, minors()))))

    def text(self, x: Any) -> str:
        if self.point:
            raise Unknown("it is known at one point only")
        return super().text(x)


def is_polynomial_ring(ring: Any) -> bool:
    return type(ring).__name__.startswith(("PolynomialRing_", "MPolynomialRing_"))


def is_fraction_field(ring: Any) -> bool:
    return type(ring).__name__.startswith(("FractionField_", "FpT"))


def has_floats(ring: Any) -> bool:
    names = ("RealField_", "RealDoubleField", "ComplexField_", "ComplexDoubleField")
    return type(ring).__name__.startswith(names)


def bottom_of(ring: Any) -> Any:
    while is_polynomial_ring(ring) or is_fraction_field(ring):
        ring = ring.base_ring()
    return ring


def is_number_field(ring: Any) -> bool:
    return type(ring).__name__.startswith("NumberField_")


def is_plainly_finite(ring: Any) -> bool:
    return type(ring).__name__.startswith(("FiniteField_", "IntegerModRing_"))


def require_at_most(most: int, count: int) -> None:
    if count > most:
        raise Unknown(TOO_LARGE)


def views_of(
    ring: Any, entries: Sequence[Any], answer: Answer, *, finds_zeros: bool = False
) -> Iterator[View]:
    """`finds_zeros` is for an answer that hangs on what is exactly 0, as a rank does."""
    count, bottom = len(entries), bottom_of(ring)
    if ring in (ZZ, QQ):
        yield _Modular()
        yield View(QQ)
    elif has_floats(ring) or (ring is SR and _are_decimals(entries)):
        require_at_most(_BIG_DECIMALS, count)
        is_complex = any(decimals.parts_of(x)[1] for x in entries)
        exact = Decimals(entries, is_complex=is_complex)
        yield Rounded(exact, entries) if finds_zeros and not exact.is_spelled else exact
    elif ring in (SR, AA, QQbar):
        require_at_most(150, count)
        yield from symbolic_views(entries, answer)
    elif is_plainly_finite(ring):
        yield View(ring)
    elif is_number_field(ring):
        require_at_most(1600 // ring.absolute_degree() ** 2, count)
        yield View(ring)
    elif bottom is not ring and (bottom in (ZZ, QQ) or is_number_field(bottom)):
        require_at_most(400, count)
        yield _AtAPoint(bottom)
        require_at_most(49, count)
        yield View(ring.fraction_field())
    elif bottom is not ring and is_plainly_finite(bottom) and bottom.is_field():
        require_at_most(25 if ring.ngens() == 1 else 9, count)
        yield View(ring.fraction_field())
    else:
        raise Unknown("there is no check for its ring")


def _are_decimals(entries: Sequence[Any]) -> bool:
    if not all(SR(x).is_numeric() for x in entries):
        return False
    numbers = [SR(x).pyobject() for x in entries]
    is_plain = (decimals.is_decimal(x) or x in QQ or x.parent() is GAUSSIAN for x in numbers)
    return any(map(decimals.is_decimal, numbers)) and all(is_plain)


def symbolic_views(entries: Sequence[Any], answer: Answer) -> Iterator[Symbolic]:
    whole = terms.call("all", *(read(x) for x in entries if x.parent() is SR))
    region = verdicts.region_of(answer, terms.variables(whole))
    points = itertools.chain(
        itertools.islice(region.points(), 2), itertools.islice(region.points(region.names), 1, 4)
    )
    for point in points:
        yield Symbolic(region, point, has_floats=terms.contains(whole, "float"))


def first_verdict(views: Iterable[View], test: Callable[[View], Verdict]) -> Verdict:
    """A doubt in one view sends the question on to the next."""
    doubt = None
    try:
        for view in views:
            try:
                verdict = test(view)
            except ZeroDivisionError:  # The prime or the point was unlucky.
                continue
            if verdict.verdict != "doubtful":
                return verdict
            doubt = verdict
    except Unknown:
        if doubt is None:
            raise
    if doubt is None:
        raise Unknown("an entry has no value")
    return doubt


def last_view(views: Iterable[View]) -> View:
    return list(views)[-1]
