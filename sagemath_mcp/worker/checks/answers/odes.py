"""Solutions of differential equations, by substitution. A numerical solver could drift from them."""

from __future__ import annotations

import itertools
from typing import Any

from sage.all import QQ, SR

from ..numeric import terms
from ..numeric.balls import Doubts, error, is_finite, show, show_apart, size
from ..numeric.differences import derivative_at
from ..numeric.domain import Domain, Point, Relation, describe
from ..numeric.operations import Calculator
from ..numeric.terms import Term, Unknown
from ..records import Answer
from . import verdicts
from .verdicts import Verdict, agrees, compare, doubtful, evaluate

_ADVICE = "Try another solver (desolve, desolve_laplace, algorithm='fricas'), and substitute back"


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
    return Relation.read(item).excess if item.is_relational() else terms.read(item)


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
    conditions = [terms.read(x) for x in given["ics"] or ()]
    problem = _Problem(excesses, functions, name, conditions, answer)
    values = value if isinstance(value, list) else [value]
    outcomes = [problem.check(part) for part in ([values] if is_system else [[x] for x in values])]
    return max(outcomes, key=lambda x: ("agrees", "unchecked", "doubtful").index(x.verdict))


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
                solution[function] = self._flat(terms.read(value))
                continue
            relation = Relation.read(value)
            left, right = self._flat(relation.left), self._flat(relation.right)
            if left.data not in self._functions or terms.variables(right) & set(self._functions):
                return self._check_implicit(terms.subtract(left, right))
            solution[left.data] = right
        for value in solution.values():
            verdicts.refuse_unevaluated(value)
            if terms.variables(value) & set(self._derivatives):
                raise Unknown("the answer is not solved for the function")
        outcome = self._at_samples(list(solution.values()), lambda p: self._jets(solution, p))
        if outcome.verdict != "agrees":
            return outcome
        return self._check_conditions(solution) if self._ics else self._check_freedom(solution)

    def _flat(self, term: Term) -> Term:
        return _flatten(term, self._functions, self._name)

    def _domain(self, parts: list[Term]) -> Domain:
        names = terms.variables(*parts, *self._excesses, *self._ics) - set(self._derivatives)
        return Domain(self._answer.assumptions, names | {self._name})

    def _jets(self, solution: dict[str, Term], point: Point) -> tuple[dict[str, Any], Doubts]:
        doubts = Doubts()
        return {
            label: derivative_at(solution[function], point, self._name, order, doubts)
            for label, (function, order) in self._derivatives.items()
        }, doubts

    def _at_samples(self, parts: list[Term], jets_at: Any) -> Verdict:
        """A solution may hold on an interval only, so it must fail at every point."""
        domain = self._domain(parts)
        points = list(itertools.islice(domain.points(), 3))
        points += itertools.islice(domain.points(domain.names), 12)
        for point, shift in zip(points[:2] if self._ics else (), (1, -1)):
            near = terms.add(terms.substitute(self._ics[0], point), terms.number(QQ((shift, 97))))
            points.append({**point, self._name: near})
        tolerance = verdicts.tolerance_for(*parts, *self._excesses, *self._ics)
        failures = []
        for point in points:
            jets, doubts = jets_at(point)
            fits = []
            for excess in self._excesses:
                closed = terms.substitute(excess, point)
                pieces = [
                    Calculator(256, doubts).value(x, jets)
                    for x in (closed.args if closed.op == "add" else [closed])
                ]
                residual = sum(pieces[1:], pieces[0])
                scale = max(max(map(size, pieces)), max(map(size, jets.values())) * 1e-6)
                fits.append((compare(residual, 0 * residual.squash(), tolerance, scale), residual))
            if all(fit for fit, _ in fits):
                return agrees("by substitution")
            if not (doubts.is_by_convention or doubts.left_the_reals):
                failures += [(point, residual) for fit, residual in fits if fit is False][:1]
        if len(failures) < 3:
            return Verdict("unchecked", "the answer can't be evaluated at the sample points")
        point, residual = failures[0]
        return doubtful(
            f"{describe(point)}the equation's sides differ by {show(residual)}", _ADVICE
        )

    def _check_implicit(self, level: Term) -> Verdict:
        """F(x, y) = C solves a first-order equation if y' = -F_x / F_y does, at any x and y."""
        verdicts.refuse_unevaluated(level)
        function = self._functions[0]
        if self._order != 1 or len(self._functions) > 1:
            raise Unknown("the answer is not solved for the function")

        def jets_at(point: Point) -> tuple[dict[str, Any], Doubts]:
            doubts = Doubts()
            height = terms.multiply(
                terms.number(QQ((5, 13))), terms.add(point[self._name], terms.HALF)
            )
            place = {**point, function: height}
            across, up = (derivative_at(level, place, x, 1, doubts) for x in (self._name, function))
            return {function: evaluate(height), _label(function, 1): -across / up}, doubts

        outcome = self._at_samples([level], jets_at)
        if outcome.verdict != "agrees":  # The constant may be tied up with x and y.
            raise Unknown("the answer is not solved for the function")
        for point in itertools.islice(self._domain([level]).points(), int(len(self._ics) == 2)):
            start = terms.substitute(level, dict(zip((self._name, function), self._ics)))
            gap = evaluate(terms.substitute(start, point))
            if not (is_finite(gap) and size(gap) <= error(gap) + 1e-9):
                raise Unknown("the initial condition could not be confirmed")
        return outcome

    def _check_conditions(self, solution: dict[str, Term]) -> Verdict:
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
        for point in itertools.islice(self._domain(list(solution.values())).points(), 1):
            for function, order, place, value in wanted:
                doubts, at = Doubts(), {**point, self._name: terms.substitute(place, point)}
                found = derivative_at(solution[function], at, self._name, order, doubts)
                needed = evaluate(terms.substitute(value, point))
                same = compare(found, needed, tolerance, 1)
                if same is None or (
                    not same and (doubts.left_the_reals or doubts.is_by_convention)
                ):
                    raise Unknown("the initial conditions could not be confirmed")
                if not same:
                    texts = show_apart(found, needed)
                    label = _label(function, order)
                    return doubtful(f"{describe(at)}{label} is {texts[0]}, not {texts[1]}", _ADVICE)
        return agrees("by substitution")

    def _check_freedom(self, solution: dict[str, Term]) -> Verdict:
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
                f"the general solution has {sum(orders)} free constants, but this has {count}",
                "Initial values of an earlier call may have leaked: give ics, or rename the functions",
            )
        return agrees("by substitution")
