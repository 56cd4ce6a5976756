"""From a claim's text to its verdict. `proved` and `refuted` are said of a Theorem, and of nothing else."""

from __future__ import annotations

import ast
import dataclasses
import re
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from sage.all import ZZ, proof, set_random_seed
from sage.repl.preparse import preparse
from sage.structure.element import Matrix
from sage.symbolic.assumptions import assumptions

from ..clock import OutOfTime, within
from ..expressions import Assumed
from ..kernel.statements import All, Formula, Statement, relations_in
from ..kernel.terms import Unknown
from ..kernel.verify import Theorem
from ..printing import escaped, latex_of, sentence
from ..records import CLAIM_FILE, Judgement, Source
from ..search.attempts import Attempt
from . import evidence, logic
from .calls import known_callees
from .decimals import ROUNDED
from .notes import Undecidable, brief, doubt, notes
from .reader import Reader
from .readings import Readings, readings_of, remarks_on, text_of_statement
from .values import Proposition


class _Outcome(NamedTuple):
    statement: Statement | None
    theorem: Theorem | None = None
    words: str = ""  # Why there is no theorem.
    is_supported: bool = False


def warm_up() -> None:
    known_callees()


def judge(text: str, source: Source, seconds: float) -> Judgement:
    deadline, before = time.monotonic() + seconds, dict(source.namespace)
    _parse(text)
    first = _judge(text, source, deadline, over_a_field=False)
    if not (operation := notes.depends_on_ring) or first.verdict == "undecided":
        return first
    source.namespace.clear()
    source.namespace.update(before)
    try:
        second = _judge(text, source, deadline, over_a_field=True)
    except (ArithmeticError, AttributeError, NotImplementedError, TypeError, ValueError):
        return first._replace(reading=f"{first.reading}, over the integers")
    if second.verdict == first.verdict:
        return first
    words = (
        f"It depends on the ring, through {operation}: over the entries' own it is {first.verdict}, and "
        f"over a field that holds them, {second.verdict}. Give the ring, as in matrix(QQ, ...)."
    )
    return Judgement("undecided", first.reading, first.latex, "none", words, None, [])


def _judge(text: str, source: Source, deadline: float, *, over_a_field: bool) -> Judgement:
    notes.begin(over_a_field=over_a_field)
    notes.assumed = Assumed(assumptions())
    inherited = list(notes.assumed.hypotheses)
    proof.all(True)
    set_random_seed(0)
    try:
        truth = within(deadline - time.monotonic(), _read, text, source)
        outcome = _decide(truth, deadline)
    except Undecidable as reason:
        outcome = _Outcome(None, words=str(reason))
    except OutOfTime:
        outcome = _Outcome(None, words="the time ran out")
    if outcome.statement and any(each in inherited for each in outcome.statement.hypotheses):
        notes.trusts["the session's assumptions, as Sage kept them"] = None
    return _worded(outcome, " ".join(line.strip() for line in text.strip().splitlines()))


def _parse(text: str) -> ast.Expression:
    try:
        return ast.parse(f"({preparse(text.strip())}\n)", CLAIM_FILE, "eval")
    except SyntaxError as error:
        hint = " (write == for an equation)" if re.search(r"(?<![=!<>])=(?!=)", text) else ""
        raise SyntaxError(f"a claim is one Sage expression{hint}: {error.msg}") from None


def _read(text: str, source: Source) -> Any:
    reader = Reader(source.namespace, source.prompt_names, source.tree_of)
    source.run_setup(reader.rewrite)
    notes.last, notes.case = str, {}
    value = eval(
        compile(reader.rewrite(_parse(text), CLAIM_FILE), CLAIM_FILE, "eval"), source.namespace
    )
    if notes.refusal:
        raise Undecidable(notes.refusal)
    if type(value).__name__ == "UnknownClass":
        raise Undecidable("Sage's answer is Unknown")
    if not all(proof.all().values()):
        doubt("computations with proofs turned off")
    if len(notes.polynomials_as) > 1:
        raise Undecidable(
            "polynomials are compared both as polynomials and by their values: use var()"
        )
    if isinstance(value, Proposition):
        return value
    if type(value).__name__ not in ("bool", "bool_", "GapElement_Boolean"):
        raise TypeError(f"a claim must be true or false, but this is {brief(value)}")
    return bool(value)


def _decide(truth: Any, deadline: float) -> _Outcome:
    goal = logic.formula_of(truth)
    outcome = _Trial(readings_of(goal, getattr(truth, "conditions", None)), deadline).outcome()
    if outcome.statement:  # What a proof had to show besides is not part of the reading.
        outcome = outcome._replace(statement=dataclasses.replace(outcome.statement, goal=goal))
    if (
        not outcome.theorem
        or outcome.theorem.is_true
        or isinstance(truth, bool)
        or not truth.denied
    ):
        return outcome
    # `not P` may also mean that P fails somewhere. It is false either way only if P always holds.
    others: list[tuple[Formula, bool]] = [(each, True) for each in truth.denied]
    others += [(All(tuple(truth.asserted)), False)] if truth.asserted else []
    for formula, wanted in others:
        other = _Trial(readings_of(formula), deadline).outcome().theorem
        if other and other.is_true == wanted:
            return outcome
    where = evidence.of_theorem(outcome.theorem)[1]
    return _Outcome(
        outcome.statement,
        words=f"`not` has two readings. If it means never, the claim is false. {where} If it means "
        "not always, that was not refuted. Write != for the first; for the second, check what is denied",
    )


class _Trial:
    def __init__(self, readings: Readings, deadline: float) -> None:
        self._readings, self._deadline, self._is_late = readings, deadline, False
        self._failure = ""
        self._attempts: list[Attempt] = []

    def _attempt(self, statement: Statement) -> Attempt:
        if not any(each.statement == statement for each in self._attempts):
            self._attempts.append(Attempt(statement))
        return next(each for each in self._attempts if each.statement == statement)

    def _run(self, step: Callable[[], Theorem | None], share: float) -> Theorem | None:
        try:
            return within(share * (self._deadline - time.monotonic()), step)
        except OutOfTime:
            self._is_late = True
        except Unknown:
            pass  # It found nothing.
        except Exception as error:  # No fault of the caller's, whose claim was read.
            self._failure = f"a method failed on this form ({error!r:.100})"
        return None

    def outcome(self) -> _Outcome:
        narrow, usual, wide = map(self._attempt, self._readings)
        if theorem := self._run(narrow.first_look, 0.4):
            return _Outcome(theorem.statement, theorem)
        against = next(filter(None, (self._run(x.first_look, 0.3) for x in (usual, wide))), None)
        theorem = None if against else self._run(usual.proof, 0.6)
        if theorem and wide is usual:
            return _Outcome(theorem.statement, theorem)
        if not theorem and (refutation := self._run(narrow.long_look, 0.7)):
            return _Outcome(refutation.statement, refutation)
        self._is_late &= not theorem
        for each in (wide,) if theorem else (usual, wide):
            against = against or self._run(each.long_look, 0.7)
        if against:
            return _Outcome(
                usual.statement, words=self._both(against, theorem or self._run(narrow.proof, 0.9))
            )
        if self._is_late or self._failure:
            return _Outcome(usual.statement, words=self._failure or "the time ran out")
        if theorem:
            return _Outcome(theorem.statement, theorem)
        objection = next(filter(None, (each.objection for each in self._attempts)), "")
        if objection or usual.held < min(3, 1 + 2 * len(usual.statement.kinds)):
            words = objection or usual.last_words or "no point was found that meets the assumptions"
            return _Outcome(usual.statement, words=words)
        seen = (
            f"it holds at all {usual.held} points tried"
            if usual.statement.kinds
            else usual.last_words
        )
        return _Outcome(usual.statement, words=seen, is_supported=True)

    def _both(self, against: Theorem, proved: Theorem | None) -> str:
        narrow = proved.statement if proved else self._readings.narrow
        where = evidence.of_theorem(against)[1]
        if against.statement.goal != self._readings.narrow.goal:
            return "the formula may be an antiderivative only piece by piece: it may jump or have a corner"
        state = "is proved" if proved else "was not refuted"
        return (
            f"it has two readings. One {state}: {text_of_statement(narrow)}. The other is false: "
            f"{text_of_statement(against.statement)}. {where} Say with assume() which values are meant"
        )


def _worded(outcome: _Outcome, typed: str) -> Judgement:
    statement, theorem = outcome.statement, outcome.theorem
    remarks = list(notes.remarks)
    if notes.decimals and not any("decimal" in remark for remark in remarks):
        remarks.append("with each decimal as the exact fraction that it spells")
    if statement and any(True for _ in relations_in(statement.goal)):
        reading = ", ".join([text_of_statement(statement), *remarks_on(statement), *remarks])
        latex = latex_of(statement.goal)
    else:
        reading, latex = ", ".join([typed, *remarks]), rf"\texttt{{{escaped(typed)}}}"
    if theorem is None:
        verdict, method = (
            ("supported", "numerical evidence") if outcome.is_supported else ("undecided", "none")
        )
        return Judgement(verdict, reading, latex, method, sentence(outcome.words), None, [])
    method, words, point = evidence.of_theorem(theorem)
    if not any(True for _ in relations_in(theorem.statement.goal)):
        point = {name: _pasteable(value) for name, value in notes.case.items()}
        case = ", ".join(f"{name} = {value}" for name, value in point.items())
        words = (f"For {case}: " if case else "") + (
            notes.last() or f"It is computed to be {theorem.is_true}."
        )
    if notes.doubt and theorem.is_true:
        words = "" if notes.doubt == ROUNDED else words
        return Judgement(
            "supported",
            reading,
            latex,
            method,
            f"It rests on {notes.doubt}. {words}".strip(),
            None,
            [],
        )
    if notes.doubt:
        words = f"It seems false, but that rests on {notes.doubt}. {words}"
        return Judgement("undecided", reading, latex, "none", words, None, [])
    if notes.choice and not theorem.is_true:
        words = f"It fails for what {notes.choice}() gives, which is one of several right answers. {words}"
        return Judgement("undecided", reading, latex, "none", words, None, [])
    trusts = list(dict.fromkeys([*theorem.rules, *notes.trusts]))
    if theorem.is_true:
        return Judgement("proved", reading, latex, method, words, None, trusts)
    return Judgement("refuted", reading, latex, method, words, point or None, trusts)


def _pasteable(value: Any) -> str:
    if hasattr(value, "graph6_string"):
        return f"Graph({value.graph6_string()!r})"
    if isinstance(value, Matrix) and (
        value.base_ring() is ZZ or value.base_ring().is_prime_field()
    ):
        modulus = value.base_ring().characteristic()
        return f"matrix({f'GF({modulus}), ' if modulus else ''}{[list(row) for row in value]})"
    return repr(value)
