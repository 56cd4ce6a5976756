"""Write formulas as Sage text. The symbolic ring would reorder them, and heed a session's assumptions."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

from sage.all import QQ, ZZ


def bracketed(text: object) -> str:
    is_atom = re.fullmatch(r"\w+(\([^()]*\))?", str(text))
    return str(text) if is_atom else f"({text})"


def power(base: object, exponent: object) -> str:
    if exponent == 1:
        return bracketed(base)
    return f"sqrt({base})" if exponent == QQ((1, 2)) else f"{bracketed(base)}^{bracketed(exponent)}"


def total(terms: Iterable[str]) -> str:
    return " + ".join(term for term in terms if term != "0").replace("+ -", "- ") or "0"


def product(coefficient: Any, above: Iterable[str] = (), below: Iterable[str] = ()) -> str:
    """The coefficient is a fraction, or a rational function, which is written in factors."""
    if coefficient == 0:
        return "0"
    upper: list[str] = []
    lower: list[str] = []
    if coefficient in QQ:
        unit = QQ(coefficient)
    else:
        factors = coefficient.factor()
        unit = QQ(factors.unit())
        for factor, exponent in factors:
            whole = _primitive(factor)
            unit *= QQ(factor / whole) ** exponent
            (upper if exponent > 0 else lower).append(power(whole, abs(exponent)))
    upper = [*_unless_one(abs(unit.numerator())), *upper, *above]
    lower = [*_unless_one(unit.denominator()), *lower, *below]
    text = ("-" if unit < 0 else "") + ("*".join(upper) or "1")
    if len(lower) > 1:
        return f"{text}/({'*'.join(lower)})"
    return "/".join([text, *lower])


def _unless_one(number: Any) -> list[str]:
    return [] if number == 1 else [str(number)]


def _primitive(polynomial: Any) -> Any:
    whole = (polynomial * polynomial.denominator()).change_ring(ZZ)
    return polynomial.parent()(whole // whole.content())


def ascending(polynomial: Any) -> str:
    """A polynomial in x, as a series is written."""
    return total(
        product(coefficient, [power("x", degree)] if degree else [])
        for degree, coefficient in enumerate(polynomial.list())
    )


def surd(rational: Any, multiple: Any, radicand: Any) -> str:
    """rational + multiple*sqrt(radicand), over one denominator."""
    denominator = rational.denominator().lcm(multiple.denominator())
    root = "I" if radicand == -1 else f"sqrt({radicand})"
    if not rational:
        return product(multiple, [root])
    text = total([product(rational * denominator), product(multiple * denominator, [root])])
    return text if denominator == 1 else f"({text})/{denominator}"


def quadratic_roots(polynomial: Any) -> tuple[Any, Any, Any]:
    """Return u, v > 0 and d, for the roots u ± v*sqrt(d)."""
    constant, linear, _ = polynomial.monic().list()
    square = linear**2 / 4 - constant
    # Large square factors stay under the root, since finding them could take for ever.
    whole = square.numerator() * square.denominator()
    radicand = whole.squarefree_part(bound=10**5)
    return -linear / 2, (square / radicand).sqrt(), radicand
