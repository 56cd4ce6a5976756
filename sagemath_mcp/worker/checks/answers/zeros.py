"""Real zeros of a function of one variable, by a change of sign; and the check of `find_root`."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from sage.all import QQ, RR, SR

from ..estimate.operations import Calculator
from ..estimate.rough import size, without_floats
from ..expressions import read
from ..frozen import expression_of
from ..kernel import intervals, terms
from ..kernel.balls import Evaluator, is_finite
from ..kernel.calculus import derivative
from ..kernel.functions import record_of, substitute
from ..kernel.records import STEPWISE, Ball
from ..kernel.statements import Relation
from ..kernel.terms import Term, Unknown
from ..kernel.verify import truth
from ..printing import show, text_of
from ..records import Answer
from ..search.points import SPECIAL
from . import corrections, guesses, verdicts
from .verdicts import FAR_OFF, LOST, Repair, Verdict, doubtful

_NEAR = [QQ((k * k, 41)) + QQ((1, 97)) for k in range(32)]
_FAR = [QQ((13, 9)) ** k for k in (*range(-40, -10, 3), *range(9, 38))]
_GRID = sorted(sign * x for x in _NEAR + _FAR for sign in (1, -1))
_MAX_ZEROS = 24
_BITS = 128


class Zero(NamedTuple):
    """A continuous function has opposite signs at `low` and at `high`."""

    term: Term  # Exact if the kernel confirms it, and otherwise a float.
    low: Any
    high: Any

    @property
    def text(self) -> str:
        if self.term.op != "float":
            return text_of(self.term)
        field = Evaluator(_BITS).field
        return corrections.certain_digits(field(self.low).union(field(self.high)))


def on_the_line(term: Term, name: str, ends: tuple[Any, Any] = (None, None)) -> list[Zero]:
    """Return those that a grid shows, between the ends. A missing end is infinite."""
    low, high = ends
    # Arb takes long over a special function of a vast number, and no alarm stops it.
    reach = 30 if terms.contains(term, *SPECIAL) else math.inf
    grid = [x for x in _GRID if abs(x) < reach]
    grid = [x for x in grid if (low is None or low < x) and (high is None or x < high)]
    grid += [end for end in ends if end is not None]
    if low is not None and high is not None:
        grid += [low + (high - low) * QQ((k, 101)) for k in range(1, 101)]
    line = _Line(term, name)
    marked = [(x, sign) for x in sorted(grid) if (sign := line.sign(x))]
    found = []
    for (left, first), (right, last) in zip(marked, marked[1:]):
        if first != last and (zero := line.between(left, right)):
            found.append(zero)
        if len(found) > _MAX_ZEROS:
            raise Unknown("it has too many zeros")
    return found


class _Line:
    def __init__(self, term: Term, name: str) -> None:
        self._term, self._name, self._evaluator = term, name, Evaluator(_BITS)

    def value(self, x: Any) -> Ball:
        try:
            return self._evaluator.value(self._term, {self._name: x})
        except Unknown:
            return self._evaluator.undefined()

    def sign(self, x: Any) -> int:
        value = self.value(x)
        return int((value.real() > 0) - (value.real() < 0)) if value.is_real() else 0

    def is_continuous(self, low: Any, high: Any) -> bool:
        """A finite real ball rules out a pole and a cut. A step may still lie inside."""
        stretch = self._evaluator.field(intervals.intervals_of(_BITS)(low, high))
        for part in terms.parts_of(self._term):
            record = record_of(part)
            if record and (record.kind == STEPWISE or part.op == "arg"):
                step = _Line(part, self._name).value(stretch)
                if part.op not in ("max", "min") and not step.is_exact():
                    return False
        over = self.value(stretch)
        return is_finite(over) and bool(over.is_real())

    def between(self, low: Any, high: Any) -> Zero | None:
        first = self.sign(low)
        for _ in range(110):
            if high - low < max(abs(low), abs(high)) / 10**18:
                break
            middle = (low + high) / 2
            if not self.sign(middle):  # It may be the zero itself.
                middle += (high - low) / 7
            side = self.sign(middle)
            if not side:
                break
            low, high = (middle, high) if side == first else (low, middle)
        if high - low > 1e-3 * max(abs(low), 1) or not self.is_continuous(low, high):
            return None
        for guess in guesses.closed_forms(low, high):
            if truth(Relation(substitute(self._term, {self._name: guess}), "=="), _BITS):
                return Zero(guess, low, high)
        is_narrow = high - low < 1e-12 * max(abs(low), 1)  # Digits cancel at a multiple zero.
        return Zero(Term("float", (), low), low, high) if is_narrow else None


def function_and_range(answer: Answer, tolerance: str) -> tuple[Term, str, Any, Any, float]:
    """Of `find_root` and its kin. Their methods also take the variable, before the tolerance."""
    given = verdicts.named(answer, "f", "a", "b")
    function = SR(expression_of(given["f"]))
    if function.is_relational():
        function = function.lhs() - function.rhs()
    body = without_floats(read(function))
    if len(names := terms.variables(body)) != 1:
        raise Unknown("it is not a function of one variable")
    ends = sorted(float(given[key]) for key in "ab")
    if not all(map(math.isfinite, ends)):
        raise Unknown("its range has no end")
    numbers = (x for x in answer.arguments[3:] if x is not None and SR(x).is_numeric())
    allowed = float(given.get(tolerance) or next(numbers, 0))
    low, high = (QQ(end.as_integer_ratio()) for end in ends)
    return body, names.pop(), low, high, allowed


def check_root(answer: Answer) -> Verdict:
    body, name, low, high, allowed = function_and_range(answer, "xtol")
    told = answer.value[0] if isinstance(answer.value, (list, tuple)) else answer.value
    root, line = RR(told).exact_rational(), _Line(body, name)
    scale = max(abs(root), min(high - low, 1) / 1000)
    loose = 4 * max(RR(allowed), RR(answer.keywords.get("rtol") or 0) * abs(root))
    widest = max(scale * RR(LOST), loose).exact_rational()
    if not low - widest <= root <= high + widest:
        return verdicts.miscalculated("it lies outside the range")
    if line.value(root).is_zero():
        return verdicts.agrees("by substitution")
    for radius in (scale / 10**11, scale / 10**8, scale / 10**6, widest):
        ends = root - radius, root + radius
        if line.sign(ends[0]) * line.sign(ends[1]) < 0 and line.is_continuous(*ends):
            return verdicts.with_digits("by a change of sign", radius / scale)
    shown = f"at {name} = {float(told):.9g} the function is {show(line.value(root))}"
    reach = QQ(FAR_OFF) * max(abs(root), min(high - low, 1))
    far = max(root - reach, low), min(root + reach, high)
    if has_one_sign(body, name, *far):
        return verdicts.miscalculated(f"{shown}, and it has no zero nearby")
    if _touches_zero(body, name, root - widest, root + widest):
        return verdicts.agrees("the function touches 0 there")
    is_beside = line.sign(far[0]) * line.sign(far[1]) < 0 and line.is_continuous(*far)
    if is_beside or has_one_sign(body, name, root - widest, root + widest):
        return doubtful(f"{shown}, and it has no zero within {float(widest):.1g}")
    heights = [size(line.value(root + step * widest)) for step in (-1, 0, 1)]
    if heights[1] > 10 * max(heights[0], heights[2]) and heights[1] > 1:
        return doubtful(f"{shown}: it has a pole there, and no zero")
    raise Unknown("no change of sign was seen")


def has_one_sign(term: Term, name: str, low: Any, high: Any) -> bool:
    """Say whether it is surely not 0 anywhere between the ends."""
    marks = [low + (high - low) * QQ((k, 16)) for k in range(17)]
    field = intervals.intervals_of(_BITS)
    try:
        bounds = [intervals.bound(term, {name: field(*x)}, _BITS) for x in zip(marks, marks[1:])]
    except Unknown:
        return False
    return all(x > 0 for x in bounds) or all(x < 0 for x in bounds)


def _touches_zero(term: Term, name: str, low: Any, high: Any) -> bool:
    turn = _Line(derivative(term, name).formula, name)
    if turn.sign(low) * turn.sign(high) >= 0 or not (zero := turn.between(low, high)):
        return False
    return bool(size(Calculator(_BITS).value(term, {name: zero.low})) < 1e-25)


def repair_root(answer: Answer) -> Iterator[Repair]:
    body, name, low, high, _ = function_and_range(answer, "xtol")
    for zero in on_the_line(body, name, (low, high)):
        yield Repair(zero.text)
