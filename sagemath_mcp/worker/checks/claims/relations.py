"""Decide an equation or inequality between two terms, by each method in turn."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence

from ..clock import OutOfTime, within
from ..exact import closed_forms
from ..numeric import terms
from ..numeric.domain import Domain, Relation
from ..numeric.terms import BINDERS, Unknown
from .constants import Constants
from .outcomes import Outcome, sentence, undecided
from .variables import Variables

Step = Callable[[], "Outcome | None"]


def decide(relation: Relation, domain: Domain, deadline: float) -> Outcome:
    if not terms.contains(relation.excess, *BINDERS):
        return _first_verdict(_steps(relation, domain), deadline)
    exact = _by_closed_forms(relation, domain, _part_of(deadline, 0.5))
    if exact.verdict == "refuted":
        return exact
    if exact.verdict != "proved":
        outcome = _first_verdict(_steps(relation, domain), deadline)
        return exact if outcome.verdict == "undecided" and exact.verdict == "supported" else outcome
    # Numbers give a second opinion, which shares nothing with the closed forms.
    numeric = _first_verdict(_steps(relation, domain)[:1], min(deadline, time.monotonic() + 1))
    if numeric.verdict == "refuted":
        return undecided(
            f"A closed form says that it is true, but numbers don't. {numeric.evidence}"
        )
    return exact


def _part_of(deadline: float, share: float) -> float:
    return deadline - (1 - share) * (deadline - time.monotonic())


def _by_closed_forms(relation: Relation, domain: Domain, deadline: float) -> Outcome:
    try:
        seconds = 0.6 * (deadline - time.monotonic())
        plain, ways = within(seconds, closed_forms.without_operations, relation, domain)
    except OutOfTime:
        return undecided("The time ran out.")
    if terms.contains(plain.excess, *BINDERS):
        return undecided("No closed form was verified.")
    outcome = _first_verdict(_steps(plain, domain), deadline)
    return outcome._replace(method=" and ".join([*ways, outcome.method]))


def _steps(relation: Relation, domain: Domain) -> Sequence[Step]:
    if terms.variables(relation.left, relation.right):
        return Variables(relation, domain).steps()
    return Constants(relation, domain).steps()


def _first_verdict(steps: Sequence[Step], deadline: float) -> Outcome:
    """Without a proof or a refutation, the last step that had something to say is reported."""
    best = failure = None
    for step in steps:
        try:
            outcome = within(
                (deadline - time.monotonic()) * (0.9 if step == steps[-1] else 0.4), step
            )
        except OutOfTime:
            continue
        except Unknown as reason:
            best = best or undecided(sentence(reason))
            continue
        except (ArithmeticError, TypeError, ValueError, RuntimeError) as error:
            # No fault of the caller's, whose claim was evaluated. But a search may be cut short.
            failure = undecided(f"A method failed on this form ({error!r:.100}).")
            continue
        if outcome and outcome.verdict in ("proved", "refuted"):
            return outcome
        best = outcome or best
    return failure or best or undecided("The time ran out.")
