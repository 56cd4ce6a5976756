"""Where values that may be right come from. None is offered until it has passed the check."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from sage.all import RR, SR
from sage.misc.sage_eval import sage_eval
from sage.structure.element import Matrix, Vector, parent

from ..clock import OutOfTime, seconds_left, within
from ..estimate.excision import Diverges
from ..estimate.operations import estimate
from ..estimate.rough import error, size, without_floats
from ..expressions import to_sage
from ..kernel import terms
from ..kernel.balls import is_finite
from ..kernel.records import Ball
from ..kernel.terms import BINDERS, Term, Unknown
from ..printing import show, text_of
from ..records import Answer
from ..search.attempts import in_closed_form
from .verdicts import Repair

T = TypeVar("T")
_DIGITS = 15
_WITH_GENERATORS = ("PolynomialRing_", "MPolynomialRing_", "FractionField_", "NumberField_")


def attempted(share: float, action: Callable[[], T]) -> Iterator[T]:
    """Yield its value, unless it fails or takes more than that share of the time that is left."""
    try:
        value = within(share * seconds_left(), action)
    except (Exception, OutOfTime):
        return
    yield value


def value_of(text: str, answer: Answer) -> Any:
    """Read a correction as Sage will, with the answer's own variables."""
    names: dict[str, Any] = {}
    for name in re.findall(r"\b[A-Za-z_]\w*", text):
        is_constant = name in ("e", "I", "pi")
        if name in SR.symbols and not is_constant and not re.search(rf"\b{name}\(", text):
            names[name] = SR.symbol(name)
    for given in (answer.arguments[0], answer.value):
        ring = given.base_ring() if isinstance(given, (Matrix, Vector)) else parent(given)
        while type(ring).__name__.startswith(_WITH_GENERATORS) and ring.base_ring() is not ring:
            names.update(zip(ring.variable_names(), ring.gens()))
            ring = ring.base_ring()
    return _listed(sage_eval(text, names))


def _listed(value: Any) -> Any:
    """As the recorder keeps a value."""
    return list(map(_listed, value)) if isinstance(value, (list, tuple)) else value


def by_the_kernel(whole: Term) -> Iterator[Repair]:
    """Of an integral, a sum, a product or a limit with no parameters."""
    if terms.variables(whole):
        return
    for form in attempted(0.5, lambda: in_closed_form(without_floats(whole), {})):
        if not terms.contains(form, *BINDERS):
            yield from tidied(form)


def tidied(term: Term) -> Iterator[Repair]:
    """Yield a term as Sage would write it, and then as it is, in case Sage changes its value."""
    for text in attempted(0.3, lambda: min(map(str, _forms(to_sage(term))), key=len)):
        yield Repair(text)
    yield Repair(text_of(term))


def _forms(expression: Any) -> list[Any]:
    return [expression, expression.expand()]


def by_other_algorithms(
    answer: Answer, compute: Callable[..., Any], *more: dict[str, Any]
) -> Iterator[Repair]:
    used = answer.keywords.get("algorithm") or "maxima"
    others = [{"algorithm": name} for name in ("maxima", "sympy", "giac") if name != used]
    for options in (*more, *others):
        written = ", ".join(f"{name}={value!r}" for name, value in options.items())
        for value in attempted(0.5, lambda: compute(**options)):  # noqa: B023
            yield Repair(str(value), f"With {written} Sage gives the correction")


def in_digits(whole: Term) -> Iterator[Repair]:
    def digits() -> str:
        try:
            found = estimate(without_floats(whole))
        except Diverges as divergence:
            return {1: "+Infinity", -1: "-Infinity"}[divergence.sign]
        if found.doubts.is_by_convention or found.doubts.is_unconfirmed:
            raise Unknown("no digit is certain")
        return certain_digits(found.near)

    if not terms.variables(whole):
        yield from (Repair(text, is_rough=True) for text in attempted(0.5, digits))


def certain_digits(ball: Ball, most: int = _DIGITS) -> str:
    """Write those digits that hold, rounded, for all of the ball."""
    if not is_finite(ball) or ball.contains_zero():
        raise Unknown("no digit is certain")
    field = ball.parent()
    radius = field(error(ball))
    shift = radius if ball.imag().contains_zero() else radius * field(1, 1)
    middle = ball.squash() if not ball.imag().contains_zero() else field(ball.real()).squash()
    for digits in range(most, 5, -1):
        text = show(middle, digits)
        if text == show(middle - shift, digits) == show(middle + shift, digits):
            if size(radius) < size(ball) * RR(10) ** -digits:
                return re.sub(r"(?<![\d.e+-])(-?\d+)(?![\d.e])", r"\1.0", text)
    raise Unknown("too few digits are certain")
