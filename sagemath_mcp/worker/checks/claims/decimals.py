"""A decimal is the fraction that it spells. But whoever writes pi == 3.14159 means the digits shown."""

from __future__ import annotations

from collections.abc import Iterator
from decimal import Decimal
from fractions import Fraction
from typing import Any

from sage.all import QQ, ZZ, I
from sage.symbolic.expression import Expression

from ..kernel import terms
from ..kernel.functions import build, with_args
from ..kernel.statements import All, Formula, Relation, Some
from ..kernel.terms import Term
from . import logic
from .notes import brief, doubt, notes, refuse
from .values import PASS, RATIONALS, Opaque, Proposition, is_number, plain, term_of

ROUNDED = "a decimal that is right to the digits shown, but not exactly"


def decimal(digits: object, *more: object, **keywords: object) -> Any:
    if more or keywords or not isinstance(digits, str):
        return PASS
    fraction = Fraction(digits.replace("_", ""))
    value = QQ((fraction.numerator, fraction.denominator))
    notes.decimals[abs(value)] = digits.replace("_", "")
    return as_spelt(plain(value))


def as_spelt(value: Any) -> Any:
    notes.spelt[id(value)] = value
    return value


def scaled(value: Any, factor: Any, *, divides: bool) -> Any:
    """In 2.06*10^-9, the digits shown are those of the product. Return None for any other product."""
    if id(value) in notes.spelt and isinstance(factor, RATIONALS) and factor > 0:
        power = QQ(factor).valuation(2)
        if factor == QQ(10) ** power and abs(power) < 10_000:
            _, digits, exponent = Decimal(notes.decimals[abs(value)]).as_tuple()
            exponent = int(exponent) + int(-power if divides else power)
            return decimal(str(Decimal((int(value < 0), digits, exponent))))
    return None


def complex_decimal(real: object, imaginary: object = None) -> Any:
    return I * decimal(imaginary) if isinstance(imaginary, str) and real == 0 else PASS


def require_as_in_sage(value: Any) -> Any:
    """Where code asks for a value's class or its text."""
    is_decimal = isinstance(value, RATIONALS) and abs(value) in notes.decimals and value not in ZZ
    if is_decimal or isinstance(value, (Opaque, Expression)):
        refuse(f"the class and the text of {brief(value)} are not the same here as in Sage")
    return value


def _is_gaussian(value: Any) -> bool:
    return isinstance(value, RATIONALS) or type(value).__name__ == "NumberFieldElement_gaussian"


def _units_of(value: Any) -> list[tuple[str, Any, Any]]:
    """Return each part, with the unit of its last digit; nothing unless it was spelt with three."""
    if not _is_gaussian(value) or type(value) is bool:
        return []
    parts = {"real_part": plain(value).real(), "imag_part": plain(value).imag()}
    spelt = {
        name: Decimal(notes.decimals.get(abs(part), 0)).as_tuple() for name, part in parts.items()
    }
    if all(len(each.digits) < 3 for each in spelt.values()):
        return []
    return [
        (name, part, QQ(10) ** int(spelt[name].exponent) if abs(part) in notes.decimals else 0)
        for name, part in parts.items()
    ]


def _within(term: Term, shown: Any) -> Formula:
    parts = []
    for name, part, unit in _units_of(shown):
        step = QQ(part).sign() * unit
        low, high = map(terms.number, sorted((part - step / 2, part + step)))
        own = term if isinstance(shown, RATIONALS) else build(name, term)
        if unit:
            symbols = ("<=", "<") if part > 0 else ("<", "<=")
            parts += [Relation(low, symbols[0], own), Relation(own, symbols[1], high)]
        elif own is not term:
            parts.append(Relation(own, "==", low))
    return All(tuple(parts))


def loosened(formula: Formula) -> Formula:
    """Let each equation that has variables hold to the digits shown too."""
    if not isinstance(formula, Relation):
        return type(formula)(tuple(map(loosened, formula.parts)))
    for shown, term in ((formula.left, formula.right), (formula.right, formula.left)):
        if formula.symbol == "==" and shown.op == "number" and _units_of(shown.data):
            if terms.variables(term):
                return Some((formula, _within(term, shown.data)))
    if formula.symbol != "==" or not terms.variables(formula.left, formula.right):
        return formula
    shifts = [
        build("abs", terms.subtract(moved, side))
        for side in (formula.left, formula.right)
        for moved in _with_a_last_digit_moved(side)
    ]
    if not shifts:
        return formula
    return Some((formula, Relation(build("abs", formula.difference), "<=", terms.add(*shifts))))


def _with_a_last_digit_moved(term: Term) -> Iterator[Term]:
    """Yield it once for each number in it that may have been rounded."""
    if term.op == "number" and (unit := _last_unit(term.data)):
        yield terms.number(term.data + unit)
    for k, arg in enumerate(term.args):
        for moved in _with_a_last_digit_moved(arg):
            yield with_args(term, (*term.args[:k], moved, *term.args[k + 1 :]))


def _last_unit(number: Any) -> Any:
    """Arithmetic may have made any fraction from a decimal, as in 2*3.14159*r."""
    if abs(number) in notes.decimals:
        return sum(unit for *_, unit in _units_of(number))
    shares = (unit / shown for shown in notes.decimals if shown for *_, unit in _units_of(shown))
    return 0 if number in ZZ else abs(number) * max(shares, default=0)


def to_the_digits_shown(left: Any, right: Any) -> Any:
    """Return the equation as rounded or cut, where that alone makes it true; otherwise None."""
    for shown, value in ((left, right), (right, left)):
        # A fraction can be written exactly.
        if _units_of(shown) and is_number(value) and not _is_gaussian(value):
            exact = Proposition(Relation(term := term_of(value), "==", term_of(shown)))
            if not exact.is_closed or term.op == "infinity" or logic.decided(exact):
                return None
            within = Proposition(_within(term, shown))
            if logic.decided(within) is not False:
                if isinstance(shown, RATIONALS) and id(shown) not in notes.spelt:
                    refuse(
                        f"{brief(shown)} may be exact, or the decimal {notes.decimals[abs(shown)]} to "
                        "the digits shown: write fractions, or bound the difference"
                    )
                notes.remarks["with the decimal as a value rounded or cut to the digits shown"] = (
                    None
                )
                doubt(ROUNDED)
                return within
    return None
