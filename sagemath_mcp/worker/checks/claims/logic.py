"""Take a claim apart at its `and`, `or`, `not`, `all` and `any`, and put the verdicts together."""

from __future__ import annotations

import ast
import functools
import re
import time
from collections.abc import Iterator
from typing import Any

from sage.repl.preparse import preparse
from sage.symbolic.expression import Expression

from ..clock import OutOfTime, within
from ..numeric.domain import SYMBOLS
from ..numeric.terms import Term, Unknown
from ..records import CLAIM_FILE
from . import comparisons, literal, membership
from .comparisons import Comparison
from .conventions import exact
from .forms import FINITE_SETS, is_symbolic
from .outcomes import Outcome, settled, undecided, weakest
from .scope import NO_EVIDENCE, SEARCH, Scope, decimal_in

_SYMBOLS = {ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="}
_OPPOSITES = {"==": "!=", "!=": "==", "<": ">=", "<=": ">", ">": "<=", ">=": "<"}
_LATEX_ESCAPES = str.maketrans(
    {
        **{mark: "\\" + mark for mark in "#$%&_{}"},
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "\\": r"\textbackslash{}",
    }
)
_Case = tuple[ast.expr, dict[str, Any]]  # A part of the claim, and the loop variables' values.


class Claim:
    def __init__(self, text: str, namespace: dict[str, Any], deadline: float) -> None:
        self._text = " ".join(line.strip() for line in text.strip().splitlines())
        self._tree = _parse(text.strip())
        self._deadline = deadline
        self._scope = Scope(namespace, comparisons.confirms_bool)
        self._searches = membership.Searches(self._scope)
        self._scope.names[SEARCH] = self._searches.contains
        self._comparisons: list[Comparison] = []  # The first few.
        self._has_variables = False

    def decide(self) -> Outcome:
        return self._decide(self._tree, False)

    @property
    def reading(self) -> str:
        """A lone comparison is shown as Sage built it, and anything else as it was typed."""
        shown = self._comparisons[0].text if self._is_one_relation else ""
        notes = [note for comparison in self._comparisons for note in comparison.notes]
        notes += self._scope.notes
        if self._scope.has_decimals and not any("decimal" in note for note in notes):
            notes.append("with each decimal as the exact fraction that it spells")
        return ", ".join([shown or self._text, *dict.fromkeys(notes)])

    @property
    def latex(self) -> str:
        if self._is_one_relation:
            return self._comparisons[0].latex
        return rf"\texttt{{{self._text.translate(_LATEX_ESCAPES)}}}"

    @property
    def _is_one_relation(self) -> bool:
        is_plain = isinstance(self._tree, (ast.Compare, ast.Name))
        return is_plain and len(self._comparisons) == 1 and bool(self._comparisons[0].text)

    def _value(self, node: ast.expr) -> Any:
        return within(self._deadline - time.monotonic(), self._scope.value, node)

    def _decide(self, node: ast.expr, is_negated: bool) -> Outcome:
        self._scope.doubt = ""
        try:
            if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
                return self._decide(node.operand, not is_negated)
            if isinstance(node, ast.BoolOp):
                needs_all = isinstance(node.op, ast.And) != is_negated
                return self._combine(iter([(x, {}) for x in node.values]), needs_all, is_negated)
            if isinstance(node, ast.Compare) and len(node.ops) > 1:
                links = zip([node.left, *node.comparators], node.ops, node.comparators)
                parts: list[ast.expr] = [ast.Compare(a, [op], [b]) for a, op, b in links]
                return self._decide(ast.BoolOp(ast.And(), parts), is_negated)
            if isinstance(node, ast.Call) and len(node.args) == 1 and not node.keywords:
                name, inner = getattr(node.func, "id", ""), node.args[0]
                if name == "bool":
                    return self._decide(inner, is_negated)
                if name in ("all", "any"):
                    return self._combine(
                        self._cases(inner), (name == "all") != is_negated, is_negated
                    )
            outcome = self._statement(node, is_negated)
        except OutOfTime:
            return undecided("The time ran out.")
        return _weakened(outcome, self._scope.doubt)

    def _statement(self, node: ast.expr, is_negated: bool) -> Outcome:
        decimals: list[str | None] = [None, None]
        typed, is_as_built = None, True
        if isinstance(node, ast.Compare):
            self._scope.has_met_symbols = False
            left, right = self._value(ast.Tuple([node.left, node.comparators[0]], ast.Load()))
            op = type(node.ops[0])
            if op not in _SYMBOLS:
                return self._membership(node, left, right, is_negated)
            if self._scope.has_met_symbols:
                is_as_built = not self._scope.doubt
                typed = within(self._deadline - time.monotonic(), self._as_typed, node)
            symbol = _SYMBOLS[op]
            decimals = [decimal_in(node.left), decimal_in(node.comparators[0])]
        else:
            value = self._value(node)
            if not (isinstance(value, Expression) and value.is_relational()):
                return _of_truth(value, is_negated)
            left, symbol, right = value.lhs(), SYMBOLS[value.operator()], value.rhs()
        is_formula = bool(typed) or is_symbolic([left, right])
        is_formula |= symbol not in ("==", "!=") and comparisons.are_ordered_by_value(left, right)
        symbol = _OPPOSITES[symbol] if is_negated and is_formula else symbol
        comparison = Comparison(left, symbol, right, self._scope, self._deadline)
        comparison.typed, comparison.is_as_built = typed, is_as_built
        if len(self._comparisons) < 8:
            self._comparisons.append(comparison)
        outcome = comparison.decide(decimals)
        self._has_variables |= comparison.has_variables
        if not is_negated or is_formula:
            return outcome
        if outcome.verdict in ("proved", "refuted"):
            return settled(outcome.verdict == "refuted", outcome.method, outcome.evidence)
        return undecided(outcome.evidence)

    def _as_typed(self, node: ast.Compare) -> tuple[Term, Term] | None:
        doubt, self._scope.doubt = self._scope.doubt, ""
        try:
            return literal.read(node.left, self._scope), literal.read(
                node.comparators[0], self._scope
            )
        except Unknown:
            self._scope.doubt = doubt
            return None

    def _membership(self, node: ast.Compare, left: Any, right: Any, is_negated: bool) -> Outcome:
        op = type(node.ops[0])
        if op in (ast.In, ast.NotIn):
            is_negated ^= op is ast.NotIn
            if isinstance(left, Expression) and not isinstance(right, (list, tuple, *FINITE_SETS)):
                return within(
                    self._deadline - time.monotonic(), membership.decide, left, right, is_negated
                )
            search = functools.partial(self._searches.contains, right, left)
            is_in = within(self._deadline - time.monotonic(), self._scope.watch, search)
            return _of_truth(is_in, is_negated)
        is_same = left is right
        if not is_same and not any(x is None or type(x) is bool for x in (left, right)):
            return undecided("`is` compares objects, not values: write ==.")
        return _of_truth(is_same == (op is ast.Is), is_negated)

    def _cases(self, node: ast.expr) -> Iterator[_Case]:
        if isinstance(node, (ast.GeneratorExp, ast.ListComp)):
            return self._loop(node.elt, node.generators, {})
        if isinstance(node, (ast.List, ast.Tuple)):
            return iter([(item, {}) for item in node.elts])
        item = ast.Name("__item__", ast.Load())
        loop = ast.comprehension(ast.Name("__item__", ast.Store()), node, [], 0)
        return ((item, {}) for _ in self._loop(item, [loop], {}))

    def _loop(
        self, body: ast.expr, loops: list[ast.comprehension], bound: dict[str, Any]
    ) -> Iterator[_Case]:
        if not loops:
            yield body, bound
            return
        names, target = self._scope.names, loops[0].target
        assignment = ast.Module([ast.Assign([target], ast.Name("__next__", ast.Load()))], [])
        assign = compile(ast.fix_missing_locations(assignment), CLAIM_FILE, "exec")
        targets = [x.id for x in ast.walk(target) if isinstance(x, ast.Name)]
        tests = [ast.IfExp(test, ast.Constant(True), ast.Constant(False)) for test in loops[0].ifs]
        hidden = {name: names[name] for name in targets if name in names}
        try:
            items = iter(self._value(loops[0].iter))
            while (item := self._scope.watch(lambda: next(items, self))) is not self:
                if time.monotonic() > self._deadline:
                    raise OutOfTime
                names["__next__"] = exact(item)
                exec(assign, names)
                if all(map(self._value, tests)):
                    yield from self._loop(
                        body, loops[1:], {**bound, **{x: names[x] for x in targets}}
                    )
        finally:
            names.update(hidden)

    def _combine(self, cases: Iterator[_Case], needs_all: bool, is_negated: bool) -> Outcome:
        decisive = "refuted" if needs_all else "proved"
        others: dict[str, Outcome] = {}
        count, doubt = 0, ""
        try:
            for part, bound in cases:
                doubt = doubt or self._scope.doubt  # About which cases there are.
                outcome = self._decide(part, is_negated)
                self._scope.doubt = ""
                if time.monotonic() > self._deadline and outcome.verdict == "undecided":
                    raise OutOfTime
                if outcome.verdict not in others or outcome.verdict == decisive:
                    outcome = others[outcome.verdict] = _for_case(outcome, bound)
                if outcome.verdict == decisive:
                    return _weakened(outcome, doubt)
                count += 1
        except OutOfTime:
            return undecided(f"The time ran out after {count} cases, of which none settled it.")
        finally:
            doubt = doubt or self._scope.doubt
            getattr(cases, "close", lambda: None)()
        if not count:
            return _weakened(settled(needs_all, "exhaustion", "There are no cases."), doubt)
        if needs_all:
            outcome = weakest(list(others.values()))
            if outcome.verdict == "proved" and count > 1:
                outcome = Outcome(
                    "proved", f"each case, by {outcome.method}", f"All {count} cases hold."
                )
        elif set(others) == {"refuted"} and not self._has_variables:
            outcome = Outcome("refuted", "each case", f"None of the {count} cases holds.")
        else:
            outcome = others.get("supported") or undecided(
                "No one alternative was shown always to hold."
            )
        return _weakened(outcome, doubt)


def _parse(text: str) -> ast.expr:
    try:
        return ast.parse(f"({preparse(text)}\n)", CLAIM_FILE, "eval").body
    except SyntaxError as error:
        hint = " (write == for an equation)" if re.search(r"(?<![=!<>])=(?!=)", text) else ""
        raise SyntaxError(f"a claim is one Sage expression{hint}: {error.msg}") from None


def _of_truth(value: Any, is_negated: bool) -> Outcome:
    if type(value).__name__ == "UnknownClass":
        return undecided("Sage's answer is Unknown.")
    if type(value).__name__ not in ("bool", "bool_", "GapElement_Boolean"):
        raise TypeError(f"a claim must be true or false, but this is a {type(value).__name__}")
    return settled(bool(value) != is_negated, "exact computation", f"Sage computes {bool(value)}.")


def _for_case(outcome: Outcome, bound: dict[str, Any]) -> Outcome:
    if not bound:
        return outcome
    texts = {name: comparisons.pasteable(value) for name, value in bound.items()}
    case = ", ".join(f"{name} = {text}" for name, text in texts.items())
    return outcome._replace(
        evidence=f"For {case}: {outcome.evidence}",
        counterexample={**texts, **(outcome.counterexample or {})},
    )


def _weakened(outcome: Outcome, doubt: str) -> Outcome:
    if not doubt or outcome.verdict == "undecided":
        return outcome
    if outcome.verdict == "refuted" or doubt.endswith(NO_EVIDENCE):
        seems = "false" if outcome.verdict == "refuted" else "true"
        return undecided(f"It seems {seems}, but that rests on {doubt}. {outcome.evidence}")
    return Outcome("supported", outcome.method, f"It rests on {doubt}. {outcome.evidence}")
