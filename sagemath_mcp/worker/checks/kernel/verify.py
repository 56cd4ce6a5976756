"""The one function that can say that a statement is true, or that it is false."""

from __future__ import annotations

from dataclasses import InitVar, dataclass

from . import signs, terms
from .balls import is_finite, signs_of
from .certificates import Certificate, Point, Proof
from .facts import Facts
from .functions import substitute, with_args
from .operations import with_closed_form
from .relations import exact_signs, is_of_kind, signs_of_difference
from .signs import Signs
from .statements import (
    All,
    Formula,
    Relation,
    Statement,
    denial,
    relations_in,
    sides_in,
    with_sides,
)
from .steps import Checker
from .terms import Term, require

_SEAL = object()


@dataclass(frozen=True)
class Theorem:
    """That the statement is true, or that it is false."""

    statement: Statement
    is_true: bool
    certificate: Certificate
    rules: tuple[str, ...]  # The names of those that it relies on.
    seal: InitVar[object]

    def __post_init__(self, seal: object) -> None:
        if seal is not _SEAL:
            raise TypeError("only verify() makes a theorem")


def verify(statement: Statement, certificate: Certificate) -> Theorem:
    """Raises Unknown, with the reason, unless the certificate settles the statement."""
    checker, formulas = Checker(), (*statement.hypotheses, statement.goal)
    require(terms.variables(*sides_in(*formulas)) <= set(statement.kinds), "a variable has no kind")
    if isinstance(certificate, Proof):
        goal, bits = _goal_at(_with_an_example(statement), certificate.witness, checker)
        is_defined = all(_is_defined(side, bits) for side in sides_in(goal))
        require(is_defined, "the claim may be undefined")
        require(truth(goal, bits) is not False, "the claim fails at its witness")
        facts = Facts(statement.kinds, (*statement.hypotheses, denial(statement.goal)))
        checker.contradiction(facts, certificate.step)
        is_true = True
    else:
        found = truth(*_goal_at(statement, certificate, checker))
        require(found is False or (found and not statement.kinds), "the point settles nothing")
        is_true = bool(found)
    return Theorem(statement, is_true, certificate, tuple(checker.rules), _SEAL)


def _goal_at(statement: Statement, point: Point, checker: Checker) -> tuple[Formula, int]:
    require(set(point.values) == set(statement.kinds), "the point has other variables")
    for name, value in point.values.items():
        require(is_of_kind(value, statement.kinds[name]), f"{name} is not of its kind")
    whole: Formula = All((All(statement.hypotheses), statement.goal))
    whole = with_sides(whole, lambda side: substitute(side, point.values))
    for form in point.forms:
        whole = with_closed_form(whole, form.term, checker.closed_form(Facts({}), form))
    assert isinstance(whole, All)
    require(truth(whole.parts[0], point.bits), "the point may not meet the hypotheses")
    return whole.parts[1], point.bits


def truth(formula: Formula, bits: int) -> bool | None:
    """Of a formula with no variables. None if it has no truth value, or that can't be told."""
    if not isinstance(formula, Relation):
        decisive, is_known = not isinstance(formula, All), True
        for part in formula.parts:
            if (found := truth(part, bits)) is decisive:
                return decisive
            is_known &= found is not None
        return not decisive if is_known else None
    sides = [side for side in (formula.left, formula.right) if side.op != "infinity"]
    if not all(_is_defined(side, bits) for side in sides):
        return None
    if formula.is_order and not all(_signs(side, bits, signs.REAL) <= signs.REAL for side in sides):
        return None
    if formula.has_infinite_side:
        possible = signs_of_difference(formula, Facts({}))
    else:
        possible = _signs(formula.difference, bits, formula.signs)
    possible -= signs.UNREAL if formula.is_order else frozenset()
    if not possible or (possible & formula.signs and possible - formula.signs):
        return None
    return possible <= formula.signs


def _is_defined(side: Term, bits: int) -> bool:
    return side.op in ("number", "infinity") or is_finite(Facts.ball(side, bits))


def _signs(term: Term, bits: int, wanted: Signs) -> Signs:
    """Stop as soon as they lie all inside the wanted ones, or all outside."""
    facts = Facts({})
    found = facts.signs(term) if term.op == "number" else signs_of(Facts.ball(term, bits))
    if found & wanted and found - wanted:
        found &= facts.signs(term)
    if found & wanted and found - wanted:
        try:
            return exact_signs(term, facts, found)
        except terms.Unknown:
            return found
    return found


def _with_an_example(statement: Statement) -> Statement:
    """Let each unspecified function be the exponential of the sum of its arguments."""

    def change(term: Term) -> Term:
        args = tuple(map(change, term.args))
        if term.op == "function":
            return terms.call("exp", terms.add(*args))
        return with_args(term, args) if args else term

    formulas = (*statement.hypotheses, statement.goal)
    if not any(terms.contains(x.difference, "function") for x in relations_in(*formulas)):
        return statement
    *hypotheses, goal = (with_sides(formula, change) for formula in formulas)
    return Statement(statement.kinds, tuple(hypotheses), goal)
