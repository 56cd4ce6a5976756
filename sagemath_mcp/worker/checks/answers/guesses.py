"""Simple exact numbers that a numerical one may be. They are guesses, for the kernel to confirm."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from sage.all import QQ, RealIntervalField

from ..kernel import terms
from ..kernel.terms import Term


def closed_forms(low: Any, high: Any) -> Iterator[Term]:
    """Yield simple numbers that lie between the ends."""
    x = RealIntervalField(128)(low, high)
    sign = terms.number(-1 if high < 0 else 1)
    shapes: list[tuple[Any, Callable[[Term], Term]]] = [
        (x, lambda q: q),
        (x / x.parent().pi(), lambda q: terms.multiply(q, terms.PI)),
        (x.square(), lambda q: terms.multiply(sign, terms.root(q))),
        *([(x.exp(), lambda q: terms.call("log", q))] if abs(x) < 30 else []),
        *([(x.log(), lambda q: terms.call("exp", q))] if x > 0 else []),
    ]
    for inner, build in shapes:
        if (simplest := inner.simplest_rational()).height() < 10**6:
            yield build(terms.number(simplest))


def closed_form_near(value: float) -> Term | None:
    """Guess what a search in floats has found."""
    middle = QQ(value.as_integer_ratio())
    width = max(abs(middle), 1) / 10**7
    simple = (x for x in closed_forms(middle - width, middle + width) if _height(x) < 500)
    return min(simple, key=_height, default=None)


def _height(term: Term) -> int:
    return max([1, *(x.data.height() for x in terms.parts_of(term) if x.op == "number")])
