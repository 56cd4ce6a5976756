"""Solutions of differential equations, by substitution. A numerical solver could drift from them."""

from __future__ import annotations

import functools
import itertools
from typing import Any

from sage.all import QQ, SR

from ..estimate.differences import derivative_at, derivative_of
from ..estimate.operations import Calculator
from ..estimate.rough import (
    Doubts,
    error,
    size,
)
from ..expressions import read, read_relation
from ..kernel import terms
from ..kernel.balls import is_finite
from ..kernel.functions import substitute
from ..kernel.statements import Formula, Relation
from ..kernel.terms import Term, Unknown
from ..printing import describe, show, show_apart
from ..records import Answer
from ..search.regions import Region, Values
from . import verdicts
from .integrals import needless_jump
from .verdicts import (
    Verdict,
    accuse,
    agrees,
    compare,
    doubtful,
    evaluate,
    outside,
    same,
    unchecked,
)


def _label(function: str, order: int) -> str:
    return function + "'" * order


def _flatten(term: Term, functions: list[str], name: str) -> Term:
    """Make variables of y(x) and its derivatives, and of constants such as y(0)."""
    if term.op == "function" and term.data[0] in functions and len(term.args) == 1:
        label = _label(term.data[0], len(term.data[1]))
        if term.args[0] == terms.variable(name):
            return terms.variable(label)
        if term.args[0].op == "number":
            return terms.variable(f"{label}({term.args[0].data})")
    return term._replace(args=tuple(_flatten(arg, functions, name) for arg in term.args))


def _excess(item: Any) -> Term:
    item = SR(item)
    return read_relation(item).difference if item.is_relational() else read(item)


def check_solution(answer: Answer) -> Verdict:
    is_system = answer.operation == "desolve_system"
    keys = ("des", "vars") if is_system else ("de", "dvar")
    given = verdicts.named(answer, *keys, "ics", "ivar", "show_method")
    equations, unknowns, value = given[keys[0]], given[keys[1]], answer.value
    if not is_system and isinstance(unknowns, list):
        unknowns = unknowns[0]
    equations, unknowns = (x if isinstance(x, list) else [x] for x in (equations, unknowns))
    if given["show_method"]:
        value = value[0]
    functions = [unknown.operator().name() for unknown in unknowns]
    name = str(unknowns[0].operands()[0])
    excesses = [_flatten(_excess(equation), functions, name) for equation in equations]
    conditions = [read(x) for x in given["ics"] or ()]
    problem = _Problem(excesses, functions, name, conditions, answer)
    values = value if isinstance(value, list) else [value]
    outcomes = [problem.check(part) for part in ([values] if is_system else [[x] for x in values])]
    order = ("agrees", "unchecked", "doubtful", "disagrees")
    return max(outcomes, key=lambda x: order.index(x.verdict))


class _Problem:
    def __init__(
        self, excesses: list[Term], functions: list[str], name: str, ics: list[Term], answer: Answer
    ) -> None:
        self._excesses, self._functions, self._name = excesses, functions, name
        self._ics, self._answer = ics, answer
        used = terms.variables(*excesses)
        self._derivatives = {
            _label(f, order): (f, order)
            for f in functions
            for order in range(12)
            if _label(f, order) in used or not order
        }
        self._order = max(order for _, order in self._derivatives.values())

    def check(self, values: list[Any]) -> Verdict:
        solution = {}
        for function, value in zip(self._functions, map(SR, values)):
            if not value.is_relational():
                solution[function] = self._flat(read(value))
                continue
            relation = read_relation(value)
            left, right = self._flat(relation.left), self._flat(relation.right)
            if left.data not in self._functions or terms.variables(right) & set(self._functions):
                return self._check_implicit(terms.subtract(left, right))
            solution[left.data] = right
        for value in solution.values():
            verdicts.refuse_unevaluated(value)
            if terms.variables(value) & set(self._derivatives):
                raise Unknown("the answer is not solved for the function")
        outcome = self._at_samples(
            list(solution.values()), lambda p: self._jets(solution, p), solution
        )
        if outcome.verdict != "agrees":
            return outcome
        if jump := self._jump(solution):
            return doubtful(f"{jump}, where the equation is continuous")
        return (self._check_conditions if self._ics else self._check_freedom)(solution) or outcome

    def _jump(self, solution: Values) -> str:
        """Only where the equation gives y' by the variable alone: a general solution may have poles."""
        slope = _label(self._functions[0], 1)
        if len(solution) > 1 or terms.variables(*self._excesses) & set(self._derivatives) != {
            slope
        }:
            return ""
        rest, more = (substitute(self._excesses[0], {slope: x}) for x in (terms.ZERO, terms.ONE))
        rate = terms.divide(rest, terms.subtract(rest, more))
        (value,) = solution.values()
        return needless_jump(value, [rate], self._name, self._region([value]))

    def _flat(self, term: Term) -> Term:
        return _flatten(term, self._functions, self._name)

    def _region(self, parts: list[Term]) -> Region:
        names = terms.variables(*parts, *self._excesses, *self._ics) - set(self._derivatives)
        return verdicts.region_of(self._answer, names | {self._name})

    def _jets(self, solution: dict[str, Term], point: Values) -> tuple[dict[str, Any], Doubts]:
        doubts = Doubts()
        return {
            label: derivative_at(solution[function], point, self._name, order, doubts)
            for label, (function, order) in self._derivatives.items()
        }, doubts

    def _at_samples(
        self, parts: list[Term], jets_at: Any, solution: Values | None = None
    ) -> Verdict:
        """A solution may be meant for an interval only, so an alarm needs it to fail at every point."""
        region = self._region(parts)
        points = list(verdicts.samples(region, signed=region.names, more=4))
        for point, shift in zip(points[:2] if self._ics else (), (1, -1)):
            near = terms.add(substitute(self._ics[0], point), terms.number(QQ((shift, 97))))
            points.append({**point, self._name: near})
        tolerance = verdicts.tolerance_for(*parts, *self._excesses, *self._ics)
        failures, passes = [], []

        def test(point: Values) -> Verdict:
            jets, doubts = jets_at(point)
            for excess in self._excesses:
                closed = substitute(excess, point)
                summands = closed.args if closed.op == "add" else [closed]
                pieces = [Calculator(256, doubts).value(x, jets) for x in summands]
                residual = sum(pieces[1:], pieces[0])
                if not is_finite(residual):
                    return outside("it has no value")
                scale = max(max(map(size, pieces)), max(map(size, jets.values())) * 1e-6, 1e-20)
                fits = compare(residual, 0 * residual.squash(), tolerance, scale)
                if not fits and (doubts.is_by_convention or doubts.left_the_reals):
                    return outside("it is not real")
                if not fits:
                    failures.extend([(point, excess, residual)] if fits is False else [])
                    return unchecked("the equation is not seen to hold")
            passes.append(point)
            return agrees("by substitution")

        found = verdicts.overall(points, test)
        # A wrong solution may still fit where a constant is 0.
        is_generic = any(not {terms.ZERO, terms.ONE} & set(point.values()) for point in passes)
        if is_generic and self._ics and solution and (wrong := self._fails_at_the_start(failures)):
            return wrong
        if is_generic or len(failures) < 3:
            return found
        point, excess, residual = failures[0]

        def implied() -> Formula:
            if solution is None:
                raise Unknown("it is implicit")
            jets = {
                k: derivative_of(solution[f], self._name, n)
                for k, (f, n) in self._derivatives.items()
            }
            return Relation(substitute(substitute(excess, jets), point), "==")

        words = f"{describe(point)}the equation's sides differ by {show(residual)}"
        return accuse(implied, words) if tolerance < 1e-9 else doubtful(words)

    def _fails_at_the_start(self, failures: list[tuple[Values, Term, Any]]) -> Verdict | None:
        """Its interval must reach to both sides of the initial point."""
        for point, _, residual in failures:
            gap = terms.subtract(point[self._name], substitute(self._ics[0], point))
            if gap.op == "number" and abs(gap.data) == QQ((1, 97)):
                return doubtful(
                    f"it holds on one side of the initial point only: {describe(point)}the "
                    f"equation's sides differ by {show(residual)}"
                )
        return None

    def _check_implicit(self, level: Term) -> Verdict:
        """F(x, y) = C solves a first-order equation if y' = -F_x / F_y does, at any x and y."""
        verdicts.refuse_unevaluated(level)
        function = self._functions[0]
        if self._order != 1 or len(self._functions) > 1:
            raise Unknown("the answer is not solved for the function")

        def jets_at(point: Values) -> tuple[dict[str, Any], Doubts]:
            doubts = Doubts()
            height = terms.multiply(
                terms.number(QQ((5, 13))), terms.add(point[self._name], terms.HALF)
            )
            place = {**point, function: height}
            across, up = (derivative_at(level, place, x, 1, doubts) for x in (self._name, function))
            return {function: evaluate(height).near, _label(function, 1): -across / up}, doubts

        outcome = self._at_samples([level], jets_at)
        if outcome.verdict != "agrees":  # The constant may be tied up with x and y.
            raise Unknown("the answer is not solved for the function")
        for point in itertools.islice(self._region([level]).points(), int(len(self._ics) == 2)):
            start = substitute(level, dict(zip((self._name, function), self._ics)))
            gap = evaluate(substitute(start, point)).near
            if not (is_finite(gap) and size(gap) <= error(gap) + 1e-9):
                raise Unknown("the initial condition could not be confirmed")
        return outcome

    def _check_conditions(self, solution: dict[str, Term]) -> Verdict | None:
        start, *values = self._ics
        if self._answer.operation == "desolve_system":
            wanted = [(f, 0, start, value) for f, value in zip(self._functions, values)]
        elif self._answer.operation == "desolve" and len(values) == 3:
            wanted = [(self._functions[0], 0, x, y) for x, y in ((start, values[0]), values[1:])]
        else:
            wanted = [
                (self._functions[0], k, start, y) for k, y in enumerate(values[: self._order])
            ]
        tolerance = verdicts.tolerance_for(*solution.values(), *self._ics)
        for point in itertools.islice(self._region(list(solution.values())).points(), 1):
            for function, order, place, value in wanted:
                doubts, at = Doubts(), {**point, self._name: substitute(place, point)}
                found = derivative_at(solution[function], at, self._name, order, doubts)
                given = substitute(value, point)
                needed = evaluate(given).near
                fits = compare(found, needed, tolerance, 1)
                if fits is None or (
                    not fits and (doubts.left_the_reals or doubts.is_by_convention)
                ):
                    raise Unknown("the initial conditions could not be confirmed")
                if not fits:
                    texts = show_apart(found, needed)
                    words = f"{describe(at)}{_label(function, order)} is {texts[0]}, not {texts[1]}"
                    jet = functools.partial(derivative_of, solution[function], self._name, order)
                    return accuse(lambda: same(substitute(jet(), at), given), words)  # noqa: B023
        return None

    def _check_freedom(self, solution: dict[str, Term]) -> Verdict | None:
        """Maxima remembers the initial values of an earlier problem, and puts them in unasked."""
        orders = [max(k for g, k in self._derivatives.values() if g == f) for f in self._functions]
        is_normal = all(
            len([x for x in terms.variables(excess) if x.endswith("'")]) == 1 or len(orders) == 1
            for excess in self._excesses
        )
        constants = terms.variables(*solution.values()) - terms.variables(*self._excesses)
        count = len(constants - {self._name})
        if (
            self._answer.operation != "desolve"
            and is_normal
            and all(orders)
            and count < sum(orders)
        ):
            return doubtful(
                f"the general solution has {sum(orders)} free constants, but this has {count}: "
                "initial values of an earlier call may have leaked"
            )
        return None
