"""Read a value as exact terms, or as a real number with the digits that can be believed."""

from __future__ import annotations

import contextlib
import decimal
import fractions
import itertools
import math
import numbers
import reprlib
from collections.abc import Iterable, Mapping, Set
from typing import Any, NamedTuple

from sage.all import AA, QQ, ZZ, RealField
from sage.rings.real_arb import RealBall
from sage.rings.real_mpfi import RealIntervalFieldElement
from sage.rings.real_mpfr import RealLiteral, RealNumber
from sage.structure.element import Expression, Matrix, parent

MAX_TERMS = 1000
MAX_DIGITS = 1000
_DIGITS_OF_AN_EXACT_NUMBER = 120
_ROUNDED_BITS = 6  # A computed number's last bits are seldom right.
_NOT_A_NUMBER = (TypeError, ValueError, AttributeError, ArithmeticError, NotImplementedError)


class Approximation(NamedTuple):
    value: Any  # Both are rational.
    error: Any


def read(value: Any) -> list[Any] | Approximation:
    if isinstance(value, (Mapping, Set, Matrix)):
        raise TypeError(
            f"data is a {type(value).__name__}, whose terms have no order: give a list."
        )
    is_number = isinstance(value, (str, numbers.Number, Expression))
    if is_number or not isinstance(value, Iterable):
        return _number(value)
    terms = list(itertools.islice(value, MAX_TERMS + 1))
    if len(terms) > MAX_TERMS:
        raise ValueError(f"data has more than {MAX_TERMS:,} terms: give the first of them.")
    return [_term(term, place) for place, term in enumerate(terms)]


def _term(term: Any, place: int) -> Any:
    """Text is taken too, since a sweep's file has that."""
    with contextlib.suppress(*_NOT_A_NUMBER):
        if isinstance(term, numbers.Integral):
            return QQ(int(term))
        if isinstance(term, (str, fractions.Fraction)):
            return QQ(str(term))
        if isinstance(term, Expression):
            term = term.expand().pyobject()
        # QQ would also take a decimal or a residue, for a fraction that it is not.
        if parent(term).is_exact() and parent(term).characteristic() == 0:
            return QQ(term)
    raise TypeError(
        f"data[{place}] is {reprlib.repr(term)}, but terms must be exact integers or fractions. "
        "To identify a decimal, give it alone."
    )


def _number(value: Any) -> Approximation:
    with contextlib.suppress(*_NOT_A_NUMBER):
        return _approximation(value)
    raise TypeError(
        f"data gives {reprlib.repr(value)}, but must end in a list of terms or a finite real number."
    )


def _approximation(value: Any) -> Approximation:
    if isinstance(value, RealLiteral):
        return _as_written(value.literal)
    if isinstance(value, (str, decimal.Decimal)):
        return _as_written(str(value))
    if isinstance(value, (int, fractions.Fraction)) or parent(value) in (ZZ, QQ):
        return Approximation(QQ(value), QQ(0))
    if isinstance(value, (RealBall, RealIntervalFieldElement)):
        low, high = (end.exact_rational() for end in value.endpoints())
        return Approximation((low + high) / 2, high - low)
    if hasattr(value, "_mpf_"):
        value = RealField(value.context.prec)(value)
    elif isinstance(value, float):
        value = RealField(53)(value)
    if not isinstance(value, RealNumber):
        value = _evaluated(value)
    exact = value.exact_rational()
    return Approximation(exact, abs(exact) / 2 ** (value.prec() - _ROUNDED_BITS))


def _as_written(text: str) -> Approximation:
    """The last digit may have been cut off, rather than rounded."""
    written = decimal.Decimal(text)
    exponent = int(written.as_tuple().exponent)
    if abs(written.adjusted()) > MAX_DIGITS:
        raise OverflowError
    return Approximation(QQ(fractions.Fraction(written)), QQ(10) ** exponent)


def _evaluated(value: Any) -> Any:
    bits = math.ceil(_DIGITS_OF_AN_EXACT_NUMBER * math.log2(10))
    if isinstance(value, Expression):
        bits = min([bits, *_precisions(value)])
    elif not parent(value).is_exact():
        bits = value.prec()
    elif parent(value).characteristic() == 0:
        value = AA(value)
    else:
        raise TypeError
    return RealField(bits)(value.n(2 * bits) if isinstance(value, Expression) else value)


def _precisions(expression: Any) -> list[int]:
    """A formula is known no better than the decimals in it."""
    if not expression.is_numeric():
        return [bits for operand in expression.operands() for bits in _precisions(operand)]
    number = expression.pyobject()
    if isinstance(number, float):
        return [53]
    return [] if isinstance(number, int) or parent(number).is_exact() else [number.prec()]
