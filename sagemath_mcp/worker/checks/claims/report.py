"""From a claim's text to its verdict. `proved` and `refuted` are said of a Theorem, and of nothing else."""

from __future__ import annotations

import dataclasses
import time
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from sage.all import ZZ, proof, set_random_seed
from sage.structure.element import Matrix
from sage.symbolic.assumptions import assumptions

from ..clock import OutOfTime, within
from ..expressions import Assumed
from ..kernel.certificates import Proof
from ..kernel.statements import INTEGER, All, Formula, Statement, relations_in
from ..kernel.terms import Unknown
from ..kernel.verify import Theorem
from ..narration import steps_of
from ..printing import describe, escaped, latex_of, sentence
from ..records import Judgement, Source
from ..search.attempts import Attempt
from ..search.regions import Values
from . import declarations, evidence, logic, phrases
from .calls import known_callees
from .decimals import ROUNDED, loosened
from .notes import CONTRADICTORY, Undecidable, brief, doubt, notes
from .reader import Reader
from .readings import Readings, readings_of, remarks_on, text_of_statement
from .unknowns import bare_letters_in
from .values import Proposition

T = TypeVar("T")
_SECONDS_TO_TELL = 0.3  # At the least: a proof is written down even if it came late.


class _Outcome(NamedTuple):
    statement: Statement | None
    theorem: Theorem | None = None
    words: str = ""  # Why there is no theorem.
    is_supported: bool = False
    equality: Values | None = None


def warm_up() -> None:
    known_callees()


def judge(text: str, given: str, source: Source, seconds: float) -> Judgement:
    deadline, before = time.monotonic() + seconds, dict(source.namespace)
    first = _judge(text, given, source, deadline, over_a_field=False)
    if not (operation := notes.depends_on_ring) or first.verdict == "undecided":
        return first
    source.namespace.clear()
    source.namespace.update(before)
    try:
        second = _judge(text, given, source, deadline, over_a_field=True)
    except (ArithmeticError, AttributeError, NotImplementedError, TypeError, ValueError):
        return first._replace(reading=f"{first.reading}, over the integers")
    if second.verdict == first.verdict:
        return first
    words = (
        f"It depends on the ring, through {operation}: over the entries' own it is {first.verdict}, and "
        f"over a field that holds them, {second.verdict}. Give the ring, as in matrix(QQ, ...)."
    )
    return Judgement("undecided", first.reading, first.latex, "none", words, None, [], [])


def _judge(
    text: str, given: str, source: Source, deadline: float, *, over_a_field: bool
) -> Judgement:
    notes.begin(over_a_field=over_a_field)
    notes.assumed = Assumed(assumptions())
    inherited = list(notes.assumed.hypotheses)
    proof.all(True)
    set_random_seed(0)
    try:
        truth = within(deadline - time.monotonic(), _read, text, given, source)
        outcome = _decide(truth, deadline)
    except Undecidable as reason:
        outcome = _Outcome(None, words=str(reason))
    except OutOfTime:
        outcome = _Outcome(None, words="the time ran out")
    if outcome.statement and any(each in inherited for each in outcome.statement.hypotheses):
        notes.trusts["the session's assumptions, as Sage kept them"] = None
    typed = " ".join(line.strip() for line in text.strip().splitlines())
    return _worded(outcome, typed, max(deadline - time.monotonic(), _SECONDS_TO_TELL))


def _read(text: str, given: str, source: Source) -> Any:
    claim, hypotheses = phrases.claim_of(text), phrases.hypotheses_of(given)
    reader = Reader(source.namespace, source.prompt_names, source.tree_of)
    source.run_setup(lambda tree, name: reader.rewrite(reader.declaring(tree, hypotheses), name))
    reader.declaring(claim, hypotheses)
    declarations.take_given(reader.value_of(hypotheses))
    notes.last, notes.case, notes.letters = str, {}, bare_letters_in(claim)
    value = reader.value_of(claim)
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
    if type(value).__name__ not in logic.BOOLEANS:
        raise TypeError(f"a claim must be true or false, but this is {brief(value)}")
    return bool(value)


def _decide(truth: Any, deadline: float) -> _Outcome:
    goal = logic.formula_of(truth)
    outcome = _Trial(readings_of(goal, getattr(truth, "conditions", None)), deadline).outcome()
    if outcome.statement:  # What a proof had to show besides is not part of the reading.
        outcome = outcome._replace(statement=dataclasses.replace(outcome.statement, goal=goal))
    if not outcome.theorem or outcome.theorem.is_true or isinstance(truth, bool):
        return outcome
    where = evidence.of_theorem(outcome.theorem)[1]
    names = set(outcome.theorem.statement.kinds)
    unwritten = names & notes.indeterminates - notes.letters
    if unwritten and names & notes.letters - notes.indeterminates:
        return _Outcome(
            outcome.statement,
            words=f"a polynomial here is in {min(unwritten)}. If that is one more variable, the claim "
            f"is false. {where} Otherwise call the polynomial with the one that is meant, as in p(t)",
        )
    if (rounded := loosened(goal)) != goal:
        other = _Trial(readings_of(rounded), deadline).outcome().theorem
        if not other or other.is_true:
            return _Outcome(
                outcome.statement,
                words=f"with the decimal as an exact fraction, the claim is false. {where} To the "
                "digits shown it was not refuted. Write a fraction, or bound the difference",
            )
    if not truth.denied:
        return outcome
    # `not P` may also mean that P fails somewhere. It is false either way only if P always holds.
    others: list[tuple[Formula, bool]] = [(each, True) for each in truth.denied]
    others += [(All(tuple(truth.asserted)), False)] if truth.asserted else []
    for formula, wanted in others:
        other = _Trial(readings_of(formula), deadline).outcome().theorem
        if other and other.is_true == wanted:
            return outcome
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

    def _run(self, step: Callable[[], T], share: float) -> T | None:
        try:
            return within(share * (self._deadline - time.monotonic()), step)
        except OutOfTime:
            self._is_late = True
        except Unknown:
            pass  # It found nothing.
        except Exception as error:  # No fault of the caller's, whose claim was read.
            self._failure = f"a method failed on this form ({error!r:.100})"
        return None

    def _trying(self, step: Callable[[], Theorem | None], share: float) -> Theorem | None:
        """For a step whose running out of time takes nothing from what the samples show."""
        was_late = self._is_late
        theorem = self._run(step, share)
        self._is_late = was_late
        return theorem

    def outcome(self) -> _Outcome:
        narrow, usual, wide = map(self._attempt, self._readings)
        if theorem := self._run(narrow.first_look, 0.4):
            return _Outcome(theorem.statement, theorem)
        if self._run(usual.are_contradictory, 0.3):
            return _Outcome(usual.statement, words=CONTRADICTORY)
        against = next(filter(None, (self._run(x.first_look, 0.3) for x in (usual, wide))), None)
        theorem = None if against else self._proof(narrow, usual)
        if theorem and theorem.statement == wide.statement:
            return _Outcome(theorem.statement, theorem, equality=wide.equality)
        if not theorem:
            refutation = self._trying(narrow.scanned_further, 0.5) or self._run(
                narrow.long_look, 0.8
            )
            if refutation:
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
            return _Outcome(theorem.statement, theorem, equality=narrow.equality)
        objection = next(filter(None, (each.objection for each in self._attempts)), "")
        if objection or usual.held < min(3, 1 + 2 * len(usual.statement.kinds)):
            words = objection or usual.last_words or "no point was found that meets the assumptions"
            return _Outcome(usual.statement, words=words)
        seen = narrow if narrow.is_scanned else usual
        return _Outcome(seen.statement, words=seen.support, is_supported=True)

    def _proof(self, narrow: Attempt, usual: Attempt) -> Theorem | None:
        if not self._is_about_integers():
            return self._trying(usual.proof, 0.75)
        # What takes an induction would be sought in vain for all real numbers.
        theorem = self._trying(narrow.proof, 0.6)
        is_enough = theorem and evidence.is_by_induction(theorem)
        return theorem if is_enough else self._trying(usual.proof, 0.5) or theorem

    def _is_about_integers(self) -> bool:
        """Say whether a letter that is an integer by custom is one in the narrow reading alone."""
        narrow, usual, _ = self._readings
        counts = (name for name, kind in narrow.kinds.items() if kind == INTEGER)
        return narrow.goal == usual.goal and any(usual.kinds[name] != INTEGER for name in counts)

    def _both(self, against: Theorem, proved: Theorem | None) -> str:
        narrow = proved.statement if proved else self._readings.narrow
        where = evidence.of_theorem(against)[1]
        if against.statement.goal != self._readings.narrow.goal:
            return "the formula may be an antiderivative only piece by piece: it may jump or have a corner"
        state = "is proved" if proved else "was not refuted"
        return (
            f"it has two readings. One {state}: {text_of_statement(narrow)}. The other is false: "
            f"{text_of_statement(against.statement)}. {where} Say in `given` which values are meant"
        )


def _worded(outcome: _Outcome, typed: str, seconds: float) -> Judgement:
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
        return Judgement(verdict, reading, latex, method, sentence(outcome.words), None, [], [])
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
            [],
        )
    if notes.doubt:
        words = f"It seems false, but that rests on {notes.doubt}. {words}"
        return Judgement("undecided", reading, latex, "none", words, None, [], [])
    if notes.choice and not theorem.is_true:
        words = f"It fails for what {notes.choice}() gives, which is one of several right answers. {words}"
        return Judgement("undecided", reading, latex, "none", words, None, [], [])
    trusts = list(dict.fromkeys([*theorem.rules, *notes.trusts]))
    steps = _steps(theorem, words, seconds)
    if theorem.is_true:
        steps += (
            [f"The sides are equal {describe(outcome.equality)[:-2]}."] if outcome.equality else []
        )
        return Judgement("proved", reading, latex, method, words, None, trusts, steps)
    return Judgement("refuted", reading, latex, method, words, point or None, trusts, steps)


def _steps(theorem: Theorem, last: str, seconds: float) -> list[str]:
    try:
        steps = within(seconds, steps_of, theorem)
    except OutOfTime:
        return ["The steps were verified, but the time ran out before they were written down."]
    return steps if isinstance(theorem.certificate, Proof) else [*steps, last]


def _pasteable(value: Any) -> str:
    if hasattr(value, "graph6_string"):
        return f"Graph({value.graph6_string()!r})"
    if isinstance(value, Matrix) and (
        value.base_ring() is ZZ or value.base_ring().is_prime_field()
    ):
        modulus = value.base_ring().characteristic()
        return f"matrix({f'GF({modulus}), ' if modulus else ''}{[list(row) for row in value]})"
    return repr(value)
