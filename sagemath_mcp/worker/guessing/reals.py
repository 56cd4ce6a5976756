"""Identify a real number by integer relations among its first digits, which must predict the rest."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from sage.all import QQ, ZZ, RealField, pari

from ...protocol.messages import Guess, Guessed
from . import writing
from .data import MAX_DIGITS, Approximation

_LEAST_HELD_BACK = 4
_SPARE_DIGITS = 5  # A formula must be so much shorter than the digits that it explains.
_LEAST_DIGITS = 7
_MAX_SEEN_DIGITS = 200
_MAX_DEGREE = 16
_DIGITS_A_CONSTANT = 10  # More would only slow the thousands of small searches.


class _Candidate(NamedTuple):
    kind: str
    formula: str
    value: Any
    length: float  # In digits: those of its integers, and those that it takes to choose its form.


def guess(number: Approximation) -> Guessed:
    value = number.value
    error = max(number.error, abs(value) / 10**MAX_DIGITS)
    digits = len(str((abs(value) / error).floor())) if value else 0
    if digits < _LEAST_DIGITS:
        note = f"Too few significant digits ({digits}): a fraction takes 8, most formulas 15 to 30."
        return Guessed([], [note])
    seen = min(digits - max(_LEAST_HELD_BACK, digits // 4), _MAX_SEEN_DIGITS)
    field = RealField(4 * digits + 100)
    unit = error * 10 ** (digits - seen)
    search = _Search(field((value / unit).round() * unit), field(unit), digits - _SPARE_DIGITS)
    quick = [search.algebraic(), search.sums([1, 2]), search.products()]
    for found in itertools.chain(*quick, search.sums([len(search.constants), 3])):
        if abs(found.value - value) <= error and found.length <= digits - _SPARE_DIGITS:
            return Guessed([Guess(found.kind, found.formula, "", digits - seen, [])], [])
    note = (
        f"No formula that was tried predicts the last of these {digits} digits. All must be right, and "
        f"a formula takes about {_SPARE_DIGITS + 5} more than its integers have."
    )
    return Guessed([], [note])


def _length(relation: list[Any], forms: int) -> float:
    return math.log10(forms) + sum(math.log10(2 * abs(int(c)) + 1) + 0.2 for c in relation)


def _relation(numbers: list[Any], error: Any) -> list[Any]:
    """Small integers that combine the numbers to about `error`, by PARI's LLL."""
    size = len(numbers)
    entries = [int(i == j) for i in range(size) for j in range(size)]
    entries += [(number / error).round() for number in numbers]
    return [ZZ(c) for c in pari.matrix(size + 1, size, entries).qflll()[0]]


class _Search:
    """It knows only the first digits."""

    def __init__(self, value: Any, error: Any, longest: int) -> None:
        self._value, self._error, self._longest = value, error, longest
        self._field = value.parent()
        self.constants = _constants(self._field)

    def algebraic(self) -> Iterator[_Candidate]:
        x = self._value
        for degree in range(1, _MAX_DEGREE + 1):
            error = self._error * max(1, abs(x)) ** (degree - 1)
            relation = _relation([x**i for i in range(degree + 1)], error)
            length = _length(relation, degree)
            polynomial = QQ["a"](relation) * relation[-1].sign()
            if length > self._longest or not relation[-1] or not polynomial.is_irreducible():
                continue
            roots = polynomial.roots(self._field, multiplicities=False)
            if not roots:
                continue
            root = min(roots, key=lambda each: abs(each - x))
            if degree == 1:
                yield _Candidate("fraction", f"a == {-relation[0] / relation[1]}", root, length)
            elif degree == 2:
                u, v, d = writing.quadratic_roots(polynomial)
                text = writing.surd(u, v if root > u else -v, d)
                yield _Candidate("algebraic number", f"a == {text}", root, length)
            else:
                yield _Candidate("algebraic number", f"{polynomial} == 0", root, length)

    def sums(self, sizes: list[int]) -> Iterator[_Candidate]:
        """Rational combinations of so many constants."""
        constants = self.constants
        for size in sizes:
            error = max(self._error, abs(self._value) / 10 ** (_DIGITS_A_CONSTANT * (size + 1)))
            if _length([1, 1], math.comb(len(constants), size)) > self._longest:
                continue
            for names in itertools.combinations(constants, size):
                own, *others = _relation([self._value, *map(constants.get, names)], error)
                used = {name: c for name, c in zip(names, others) if c}
                length = _length([own, *used.values()], math.comb(len(constants), len(used)))
                if own and length <= self._longest:
                    text = writing.total(_multiple(-c / own, name) for name, c in used.items())
                    value = sum(-c / own * constants[name] for name, c in used.items())
                    yield _Candidate("constants", f"a == {text}", value, length)

    def products(self) -> Iterator[_Candidate]:
        """Products of rational powers."""
        field, size = self._field, abs(self._value)
        bases = {str(prime): field(prime) for prime in (2, 3, 5, 7)}
        bases.update(pi=field.pi(), e=field(1).exp())
        bases.update({f"gamma(1/{k})": (1 / field(k)).gamma() for k in (3, 4)})
        logs = {name: base.log() for name, base in bases.items()}
        for count in (1, 2, 3, len(bases)):
            for names in itertools.combinations(bases, count):
                own, *others = _relation([size.log(), *map(logs.get, names)], self._error / size)
                used = {name: c for name, c in zip(names, others) if c}
                length = _length([own, *used.values()], 2 * math.comb(len(bases), len(used)))
                if own and length <= self._longest:
                    powers = {name: -c / own for name, c in used.items()}
                    above = [writing.power(name, e) for name, e in powers.items() if e > 0]
                    below = [writing.power(name, -e) for name, e in powers.items() if e < 0]
                    sign = self._value.sign()
                    value = (
                        sign * sum((e * logs[name] for name, e in powers.items()), field(0)).exp()
                    )
                    text = writing.product(sign, above, below)
                    yield _Candidate("constants", f"a == {text}", value, length)


def _multiple(coefficient: Any, name: str) -> str:
    if name.startswith("1/"):
        return writing.product(coefficient, [], [name[2:]])
    return writing.product(coefficient, [] if name == "1" else [name])


def _constants(field: Any) -> dict[str, Any]:
    """No rational relation among these is known."""
    pi, e, log2 = field.pi(), field(1).exp(), field.log2()
    return {
        "1": field(1),
        "pi": pi,
        **{f"pi^{k}": pi**k for k in (2, 3, 4)},
        "1/pi": 1 / pi,
        "1/pi^2": 1 / pi**2,
        "sqrt(pi)": pi.sqrt(),
        "e": e,
        "1/e": 1 / e,
        **{f"log({k})": field(k).log() for k in (2, 3, 5)},
        **{f"sqrt({k})": field(k).sqrt() for k in (2, 3, 5)},
        **{f"sqrt({k})*pi": field(k).sqrt() * pi for k in (2, 3)},
        **{f"zeta({k})": field(k).zeta() for k in (3, 5)},
        "euler_gamma": field.euler_constant(),
        "catalan": field.catalan_constant(),
        "pi*log(2)": pi * log2,
        "pi^2*log(2)": pi**2 * log2,
        **{f"log(2)^{k}": log2**k for k in (2, 3)},
    }
