"""Try each family of formulas on some terms, and word what is found."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ...protocol.messages import Guess, Guessed
from . import closed_forms, recurrences, series, writing
from .fitting import LEAST_CONFIRMING, PREDICTED, Terms

_HOW_MANY = (
    f"A polynomial of degree d takes at least d + {1 + LEAST_CONFIRMING} terms, and a recurrence of "
    f"order r with coefficients of degree d at least (r + 1)*(d + 2) + {LEAST_CONFIRMING - 2}; "
    "40 do for most."
)


def guess(values: list[Any], start: int) -> Guessed:
    terms = Terms(values, start)
    if guesses := list(_guesses(terms)):
        are_alike = all(each.next == guesses[0].next for each in guesses)
        return Guessed(
            guesses, [] if are_alike else ["These differ on what follows: give more terms."]
        )
    if terms.wanted:
        note = (
            f"Too few terms: a formula fits these {len(values)}, but that may be luck. "
            f"About {terms.wanted} would confirm or refute it."
        )
    elif len(values) <= LEAST_CONFIRMING + 2:
        note = f"Too few terms. {_HOW_MANY}"
    else:
        note = (
            f"No formula that was tried predicts the last of the {len(values)} given. {_HOW_MANY}"
        )
    return Guessed([], [note])


def _guesses(terms: Terms) -> Iterator[Guess]:
    rational = recurrences.find(terms, recurrences.RATIONAL)
    constant = recurrences.find(terms, recurrences.CONSTANT)
    if constant and len(constant.coefficients) == 1:  # The terms end in zeros.
        rational = rational or constant
    first_order = None if constant else recurrences.find(terms, recurrences.HYPERGEOMETRIC)
    if rational:
        text = writing.product(-rational.free / rational.coefficients[0])
        yield _of_terms("closed form", f"a(n) == {text}", rational)
    elif constant and (solved := closed_forms.of_constant_coefficients(constant)):
        yield _of_terms("closed form", f"a(n) == {solved}", constant)
    elif first_order and (solved := closed_forms.of_first_order(first_order)):
        yield _of_terms("closed form", f"a(n) == {solved}", first_order)
    if not rational:
        recurrence = constant or first_order or recurrences.find(terms, recurrences.GENERAL)
        if recurrence:
            yield _of_terms("recurrence", recurrence.text(), recurrence)
    if equation := series.rational(terms, constant) if constant else series.algebraic(terms):
        formula, given = series.claim(equation, terms.start)
        following = _following(equation.values)
        yield Guess("generating function", formula, given, equation.confirmed_by, following)


def _of_terms(kind: str, formula: str, source: recurrences.Recurrence) -> Guess:
    given = f"n in ZZ, n >= {source.since}"
    return Guess(kind, formula, given, source.confirmed_by, _following(source.values))


def _following(values: list[Any]) -> list[str]:
    return [str(value) for value in values[-PREDICTED:]]
