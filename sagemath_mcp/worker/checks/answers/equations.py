"""Solutions, by putting them back into the equations, and by looking for others."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from sage.all import QQ, SR

from ..estimate.operations import Calculator
from ..estimate.rough import (
    Doubts,
    error,
    exactly,
    sharp,
    size,
    without_floats,
)
from ..expressions import read, read_relation
from ..kernel import signs, terms
from ..kernel.balls import is_finite
from ..kernel.calculus import derivative_term
from ..kernel.facts import Facts
from ..kernel.functions import substitute
from ..kernel.statements import COMPLEX, All, Formula, Relation, sides_in, with_sides
from ..kernel.terms import Term, Unknown
from ..kernel.verify import truth
from ..printing import describe, show, text_of
from ..records import Answer
from ..search.regions import Values, at
from . import corrections, inequalities, roots, verdicts
from .linear import polynomials
from .verdicts import (
    Repair,
    Verdict,
    accuse,
    agrees,
    doubtful,
    outside,
    unchecked,
)

_MAX_SOLUTIONS = 40


def _relation(item: Any) -> Relation:
    item = SR(item)
    return read_relation(item) if item.is_relational() else Relation(read(item), "==", terms.ZERO)


def _listed(item: Any) -> list[Any]:
    return item if isinstance(item, list) else [item]


class _Question(NamedTuple):
    equations: list[Relation]
    unknowns: list[str]
    solutions: list[list[Relation]]

    @property
    def is_region(self) -> bool:
        return any(relation.symbol != "==" for relation in self.equations)


def _question(answer: Answer) -> _Question:
    given, *rest = answer.arguments
    equations = [_relation(item) for item in _listed(given) if item is not True]
    unknowns = [str(name) for item in rest for name in _listed(item) if hasattr(name, "is_symbol")]
    found = answer.value[0] if answer.keywords.get("multiplicities") else answer.value
    solutions = []
    for item in _listed(found):
        if isinstance(item, dict):
            solutions.append([Relation(read(k), "==", read(v)) for k, v in item.items()])
        elif all(hasattr(part, "is_relational") and part.is_relational() for part in _listed(item)):
            solutions.append([read_relation(part) for part in _listed(item)])
        elif len(_listed(item)) == len(unknowns) and not isinstance(item, list):
            solutions.append([Relation(terms.variable(unknowns[0]), "==", read(item))])
        else:
            raise Unknown("the answer is not a list of solutions")
    unknowns = unknowns or sorted(terms.variables(*(equation.difference for equation in equations)))
    if not rest and len(unknowns) != 1:
        raise Unknown("no unknown was named")
    question = _Question(equations, unknowns, solutions)
    # Maxima gives back a system that it can't solve as a flat list of equations.
    if len(equations) > 1 and found and not isinstance(found[0], (list, dict)):
        if not question.is_region:
            return question._replace(solutions=[[x for each in solutions for x in each]])
    return question


def check_solutions(answer: Answer) -> Verdict:
    equations, unknowns, solutions = question = _question(answer)
    if question.is_region:
        return inequalities.check_region(equations, solutions, unknowns, answer)
    outcomes = [_check_one(equations, s, unknowns, answer) for s in solutions[:_MAX_SOLUTIONS]]
    if outcomes and verdicts.worst(outcomes).verdict != "agrees":
        return verdicts.worst(outcomes)
    explicit = [_explicit(solution, unknowns) for solution in solutions]
    if any(solution is None for solution in explicit):
        raise Unknown("the answer is not solved for the unknown")
    excesses, found = [equation.difference for equation in equations], roots.Search([])
    if not answer.keywords.get("explicit_solutions") and len(solutions) <= _MAX_SOLUTIONS:
        found = roots.search(excesses, unknowns, [s for s in explicit if s], answer)
    if found.strays:
        return found.strays[0].verdict()
    if solutions:
        return outcomes[0]
    if found.is_complete or roots.has_none(excesses, unknowns):
        return agrees("by exact algebra")
    raise Unknown("no solution was given, and a search found none")


def _repaired(answer: Answer) -> list[dict[str, str]]:
    """Return the solutions that pass, and those that were missing."""
    equations, unknowns, solutions = _question(answer)
    kept = []
    for solution in solutions:
        outcome = _check_one(equations, solution, unknowns, answer)
        values = _explicit(solution, unknowns)
        if values is None or outcome.verdict not in ("agrees", "disagrees"):
            raise Unknown("a solution is not clear")
        kept += [values] if outcome.verdict == "agrees" else []
    found = roots.search([equation.difference for equation in equations], unknowns, kept, answer)
    if found.strays and not found.lists_all:
        raise Unknown("there may be more")
    texts = [{name: text_of(x) for name, x in each.items()} for each in kept]
    return texts + [stray.texts for stray in found.strays]


def repair_solutions(answer: Answer) -> Iterator[Repair]:
    question = _question(answer)
    if question.is_region:
        yield from inequalities.repair_region(question.equations, question.unknowns, answer)
        return
    if answer.keywords.get("multiplicities"):
        return
    pattern, sign = "[{}]", " == "
    if answer.keywords.get("solution_dict"):
        pattern, sign = "{{{}}}", ": "
    elif len(question.equations) == len(question.unknowns) == 1:
        pattern = "{}"
    texts = (", ".join(map(sign.join, each.items())) for each in _repaired(answer))
    is_algebraic = all(_is_rational(without_floats(x.difference)) for x in question.equations)
    scope = "" if is_algebraic else "The correction adds only the real solutions that were found"
    yield Repair(f"[{', '.join(map(pattern.format, texts))}]", scope)


def _as_solve(answer: Answer) -> Answer:
    """Of an expression's `roots`."""
    given = verdicts.named(answer, "self", "x", "explicit_solutions", "multiplicities", "ring")
    if given["ring"] is not None or verdicts.is_off(given["explicit_solutions"]):
        raise Unknown("there is no check for this form")
    x = given["self"].default_variable() if given["x"] is None else given["x"]
    found = (
        answer.value if verdicts.is_off(given["multiplicities"]) else [x for x, _ in answer.value]
    )
    value = [x == root for root in found]
    return answer._replace(arguments=[given["self"], x], keywords={}, value=value)


def check_roots(answer: Answer) -> Verdict:
    if polynomials.is_rational_polynomial(answer):
        return polynomials.check_roots(answer)
    return check_solutions(_as_solve(answer))


def repair_roots(answer: Answer) -> Iterator[Repair]:
    if polynomials.is_rational_polynomial(answer):
        yield from polynomials.repair_roots(answer)
        return
    question = _as_solve(answer)
    texts = [text for each in _repaired(question) for text in each.values()]
    if verdicts.is_off(verdicts.named(answer, "", "", "", "multiplicities")["multiplicities"]):
        yield Repair(f"[{', '.join(texts)}]")
        return
    body, name = _relation(question.arguments[0]).difference, str(question.arguments[1])
    slope = derivative_term(body, name)
    places = (read(corrections.value_of(text, answer)) for text in texts)
    if all(
        verdicts.evaluate(substitute(slope, {name: x})).near.below_abs().mid() > 1e-6
        for x in places
    ):
        yield Repair(f"[{', '.join(f'({text}, 1)' for text in texts)}]")


def _against_assumptions(values: Values, answer: Answer) -> Verdict | None:
    closed = {name: x for name, x in values.items() if not terms.variables(x)}
    region = verdicts.region_of(answer, closed)
    if not region.hypotheses and set(region.kinds.values()) <= {COMPLEX}:
        return None
    found = {name: verdicts.evaluate(x) for name, x in closed.items()}
    if any(not x.is_finite or x.doubts.is_by_convention for x in found.values()):
        return None
    shown = ", ".join(f"{name} = {show(x.near)}" for name, x in found.items())
    slack = 1e-5 if any(terms.contains(x, "float") for x in closed.values()) else 0
    for name, x in found.items():
        ball = x.near.add_error(x.near.real().parent()(slack * max(size(x.near), 1)))
        if region.is_real(name) and not ball.imag().contains_zero():
            return verdicts.miscalculated(f"{shown} is given, but {name} is assumed to be real")
        if region.is_integer(name) and not ball.contains_integer():
            return verdicts.miscalculated(
                f"{shown} is given, but {name} is assumed to be an integer"
            )
    for each in region.hypotheses:
        if isinstance(each, Relation) and terms.variables(*sides_in(each)) <= set(closed):
            gap = verdicts.evaluate(substitute(each.difference, closed)).near
            fails = truth(with_sides(at(each, closed), exactly), 128) is False
            if each.is_order and gap.imag().contains_zero() and gap.real().is_nonzero():
                fails = (1 if gap.real() > 0 else -1) not in each.signs
            if fails and (not slack or size(gap) > slack):
                words = f"{shown} is given, but breaks the assumption {text_of(each)}"
                return verdicts.miscalculated(words)
    return None


def _explicit(solution: list[Relation], unknowns: list[str]) -> Values | None:
    values = {}
    for relation in solution:
        left, right = relation.left, relation.right
        if left.op != "variable" and right.op == "variable" and right.data in unknowns:
            left, right = right, left
        if relation.symbol != "==" or left.op != "variable" or left.data in values:
            return None
        values[left.data] = right
    return None if terms.variables(*values.values()) & set(values) else values


def _check_one(
    equations: list[Relation], solution: list[Relation], unknowns: list[str], answer: Answer
) -> Verdict:
    """A solution may be meant for some values of the parameters only, so it must fail at all."""
    values = _explicit(solution, unknowns)
    sides = [side for relation in equations + solution for side in (relation.left, relation.right)]
    if values is None and (len(solution) > 1 or len(unknowns) > 1 or solution[0].symbol != "=="):
        return unchecked("the answer is not solved for the unknowns")
    if values and (breach := _against_assumptions(values, answer)):
        return breach
    names = terms.variables(*sides) - set(values or unknowns)
    region = verdicts.region_of(answer, names)
    whole = [name for name in names if re.fullmatch(r"z\d+", name)]
    outcomes: list[tuple[Values, _Fit]] = []

    def test(sample: Values) -> Verdict:
        sample = {name: value for name, value in sample.items() if name in names}
        if values is None:
            implied = substitute(solution[0].difference, sample)
            points = [{unknowns[0]: root} for root in roots.some_roots(implied, unknowns[0])]
        else:
            points = [{name: substitute(value, sample) for name, value in values.items()}]
        fits = [_substitute(equations, point, sample) for point in points]
        best = min(
            fits,
            key=lambda fit: (fit.verdict.verdict != "agrees", fit.implied is not None),
            default=_NO_VALUE,
        )
        outcomes.append((sample, best))
        return best.verdict

    others = itertools.islice(
        region.points(whole=names), 4 if names else 0
    )  # Powers have no branches.
    found = verdicts.overall(
        itertools.chain(verdicts.samples(region, whole, names, more=6), others), test
    )
    generic = [fit for x, fit in outcomes if not {terms.ZERO, terms.ONE} & set(x.values())]
    failures = [fit for fit in generic if fit.implied]
    if whole or not failures or any(fit.verdict.verdict == "agrees" for fit in generic):
        return found
    if len(failures) < min(len(generic), 4):
        return found
    verdict, implied = failures[0]
    return accuse(
        lambda: implied or All(()),
        describe(next(x for x, fit in outcomes if fit is failures[0])) + verdict.evidence,
    )


class _Fit(NamedTuple):
    verdict: Verdict
    implied: Formula | None = None  # What the solution implies there, if that seems false.


_NO_VALUE = _Fit(outside("a solution has no value"))


def _substitute(equations: list[Relation], point: Values, sample: Values) -> _Fit:
    doubts = Doubts()
    evaluator = Calculator(128, doubts, blur=1e-6)  # Maxima's floats have about 7 digits.
    balls = {name: sharp(value, {}, evaluator, most_bits=600) for name, value in point.items()}
    if not all(map(is_finite, balls.values())):
        return _NO_VALUE
    shown = ", ".join(f"{name} = {show(x)}" for name, x in balls.items())
    for equation in equations:
        excess = substitute(equation.difference, sample)
        closed = substitute(excess, point)
        is_rough = terms.contains(closed, "float")
        residual = sharp(closed, {}, evaluator, good_bits=10, most_bits=128 if is_rough else 600)
        if not is_finite(residual):
            if is_rough or not (_is_rational(excess) or _is_singular(excess, point)):
                return _Fit(outside(f"{shown} makes an equation undefined"))
            poles = Facts({}, [Relation(excess, "==", excess)]).constraints
            implied = All(
                tuple(
                    Relation(substitute(x, point), "!=") for x in poles if poles[x] == signs.NONZERO
                )
            )
            return _Fit(outside(f"{shown} is no solution: an equation is undefined there"), implied)
        if size(residual) <= 10 * error(residual) + (1e-6 if is_rough else 0):
            if not is_rough and error(residual) > 1e-30:
                return _Fit(unchecked("a solution lies on a branch cut"))
            continue
        if doubts.is_by_convention or (doubts.left_the_reals and _has_odd_root(excess)):
            if doubts.is_by_convention or sample:
                return _Fit(unchecked("a solution depends on a choice of branch"))
            words = f"with Sage's own principal powers, {shown} is no solution"
            return _Fit(doubtful(f"{words}: the sides differ by {show(residual)}"))
        allowed = terms.number(QQ((int(is_rough), 10**6)))
        words = f"{shown} is no solution: the sides differ by {show(residual)}"
        return _Fit(unchecked(words), verdicts.within_of(closed, terms.ZERO, allowed))
    return _Fit(agrees("by substitution"))


def _has_odd_root(term: Term) -> bool:
    exponents = (part.args[1] for part in terms.parts_of(term) if part.op == "pow")
    return any(
        x.op != "number" or x.data.denominator() % 2 for x in exponents if not terms.is_integer(x)
    )


def _is_rational(term: Term) -> bool:
    """Where such an equation is undefined it divides by 0, which no convention allows."""
    return all(
        part.op in ("number", "variable", "add", "mul")
        or (part.op == "pow" and terms.is_integer(part.args[1]))
        for part in terms.parts_of(term)
    )


def _is_singular(excess: Term, point: Values) -> bool:
    """Say whether the excess stays away from 0 on the way to the point, unlike x*log(x)."""
    sizes = []
    for depth in (100, 200):
        near = {
            name: terms.add(value, terms.number(QQ((7 + 4 * index, 7)) / 2**depth))
            for index, (name, value) in enumerate(point.items())
        }
        ball = sharp(substitute(excess, near), {}, Calculator(1024), 20, 4096)
        if not is_finite(ball) or ball.contains_zero():
            return False
        sizes.append(size(ball))
    return bool(sizes[1] > 0.9 * sizes[0])
