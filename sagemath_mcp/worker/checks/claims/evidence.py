"""Say in a few words how a theorem was shown."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator
from typing import Any

from ..estimate.leanings import Lean, leaning
from ..kernel import certificates as c
from ..kernel import terms
from ..kernel.facts import Facts
from ..kernel.functions import substitute
from ..kernel.operations import is_short, with_closed_form
from ..kernel.statements import Relation, relations_in
from ..kernel.steps import Checker
from ..kernel.verify import Theorem
from ..printing import describe, is_a_predicate, sentence, text_of
from ..search.regions import at
from .notes import brief

_METHODS = {
    c.Antiderivative: "a verified antiderivative",
    c.Induction: "induction",
    c.Cover: "interval arithmetic",
    c.Slope: "monotonicity",
    c.Lemma: "cases",
    c.Descent: "induction",
    c.Telescope: "a telescoping sum",
    c.Periodic: "residues",
    c.Multiples: "Bezout's identity",
    c.Orders: "difference substitution",
    c.Squares: "a sum of squares",
    c.Cells: "cylindrical decomposition",
    c.Compared: "comparison",
    c.Along: "sequences",
    c.Riemann: "Riemann sums",
}


def of_theorem(theorem: Theorem) -> tuple[str, str, dict[str, str]]:
    """Return the method, the evidence, and the counterexample if there is one."""
    certificate, goal = theorem.certificate, theorem.statement.goal
    if isinstance(certificate, c.Proof):
        ways = list(dict.fromkeys(_ways(certificate.step))) or ["signs"]
        return " and ".join(ways), "The kernel verified each step of the proof.", {}
    if not any(True for _ in relations_in(goal)):
        return "exact computation", "", {}
    goal = at(goal, certificate.values)
    for form in certificate.forms:
        goal = with_closed_form(goal, form.term, Checker().closed_form(Facts({}), form))
    ways = list(dict.fromkeys(_ways(certificate.forms)))
    infinite = [x for x in relations_in(goal) if x.has_infinite_side]
    if isinstance(given := theorem.statement.goal, Relation) and is_a_predicate(given):
        argument = substitute(given.left.args[0], certificate.values)
        at_it = Relation(given.left._replace(args=(argument,)), given.symbol, given.right)
        ways, words = ["exact computation"], f"{brief(text_of(at_it))} is {theorem.is_true}"
    elif infinite:
        is_absent = terms.infinity(0) in (infinite[0].left, infinite[0].right)
        words = "it doesn't exist" if is_absent else f"it comes to {text_of(infinite[0])}"
    elif (seen := leaning(goal, certificate.bits)).lean in (Lean.HOLDS, Lean.FAILS):
        ways, words = [*ways, "ball arithmetic"], seen.words
    elif isinstance(goal, Relation):
        ways, words = [*ways, "exact algebra"], "the difference of the sides reduces to 0"
    else:
        ways, words = [*ways, "exact algebra"], f"it is computed to be {theorem.is_true}"
    method = ("counterexample, by " if certificate.values else "") + (
        " and ".join(ways) or "inspection"
    )
    point = {name: text_of(value) for name, value in sorted(certificate.values.items())}
    return method, sentence(describe(certificate.values) + words), point


def is_by_induction(theorem: Theorem) -> bool:
    return _METHODS[c.Descent] in _ways(theorem.certificate)


def _ways(part: Any) -> Iterator[str]:
    if isinstance(part, tuple) and not isinstance(part, terms.Term):
        for member in part:
            yield from _ways(member)
    elif isinstance(part, c.Direct):
        if not is_short(part.term):
            yield (
                "an expansion with a bounded error"
                if part.term.op == "limit"
                else f"a known {'series' if part.term.op == 'sum' else 'integral'}"
            )
    elif isinstance(part, c.Clash):
        yield from ["exact algebra"] if part.form is not None else []
    elif type(part).__module__ == c.__name__:
        yield from [_METHODS[type(part)]] if type(part) in _METHODS else []
        if not isinstance(part, (c.Cover, c.Antiderivative, c.Squares, c.Multiples, c.Summand)):
            yield from _ways(tuple(getattr(part, x.name) for x in dataclasses.fields(part)))
