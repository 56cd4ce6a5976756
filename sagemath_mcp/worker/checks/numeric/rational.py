"""Terms that are rational functions over QQ, as Sage's exact polynomials."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from sage.all import QQ, PolynomialRing, prod

from .terms import Term, Unknown, is_integer


def as_fractions(terms: Sequence[Term], names: Sequence[str]) -> tuple[list[Any], list[Any]]:
    """Return the fractions, and the polynomials that were divided by and so can't be 0."""
    ring = PolynomialRing(QQ, len(names), [f"v{index}" for index in range(len(names))])
    field = ring.fraction_field()
    generators = dict(zip(names, field.gens()))
    poles = []

    def convert(term: Term) -> Any:
        if term.op == "number":
            return field(term.data)
        if term.op == "variable":
            return generators[term.data]
        if term.op in ("add", "mul"):
            return (sum if term.op == "add" else prod)(map(convert, term.args))
        if term.op == "pow" and is_integer(term.args[1]) and abs(term.args[1].data) <= 1000:
            base, exponent = convert(term.args[0]), int(term.args[1].data)
            if exponent < 0:
                if not base:
                    raise Unknown("it divides by 0")
                poles.append(base.numerator())
            return base**exponent
        raise Unknown("it is not a rational function")

    return [convert(term) for term in terms], poles
