"""Solutions, by putting them back into the equations, and by looking for others."""

from __future__ import annotations

import itertools
import re
from typing import Any

from sage.all import QQ, SR

from ..numeric import terms
from ..numeric.balls import Doubts, Evaluator, error, is_finite, sharp, show, size
from ..numeric.domain import Domain, Point, Relation, describe
from ..numeric.operations import Calculator
from ..numeric.terms import Term, Unknown
from ..records import Answer
from . import roots
from .verdicts import Verdict, agrees, disagrees

_ADVICE = "Substitute each solution back, or try algorithm='sympy'"
_MAX_SOLUTIONS = 40


def _relation(item: Any) -> Relation:
    item = SR(item)
    return (
        Relation.read(item)
        if item.is_relational()
        else Relation(terms.read(item), "==", terms.ZERO)
    )


def _listed(item: Any) -> list[Any]:
    return item if isinstance(item, list) else [item]


def check_solutions(answer: Answer) -> Verdict:
    given, *rest = answer.arguments
    equations = [_relation(item) for item in _listed(given) if item is not True]
    unknowns = [str(name) for item in rest for name in _listed(item) if hasattr(name, "is_symbol")]
    found = answer.value[0] if answer.keywords.get("multiplicities") else answer.value
    solutions = []
    for item in _listed(found):
        if isinstance(item, dict):
            solutions.append(
                [Relation(terms.read(k), "==", terms.read(v)) for k, v in item.items()]
            )
        elif all(hasattr(part, "is_relational") and part.is_relational() for part in _listed(item)):
            solutions.append([Relation.read(part) for part in _listed(item)])
        elif len(_listed(item)) == len(unknowns) and not isinstance(item, list):
            solutions.append([Relation(terms.variable(unknowns[0]), "==", terms.read(item))])
        else:
            raise Unknown("the answer is not a list of solutions")
    unknowns = unknowns or sorted(terms.variables(*(equation.excess for equation in equations)))
    if not rest and len(unknowns) != 1:
        raise Unknown("no unknown was named")
    if any(relation.symbol != "==" for relation in equations):
        return _check_region(equations, solutions, unknowns, answer)
    # Maxima gives back a system that it can't solve as a flat list of equations.
    if len(equations) > 1 and found and not isinstance(found[0], (list, dict)):
        solutions = [[relation for solution in solutions for relation in solution]]
    outcomes = [_check_one(equations, s, unknowns, answer) for s in solutions[:_MAX_SOLUTIONS]]
    for verdict in ("disagrees", "unchecked"):
        for outcome in outcomes:
            if outcome.verdict == verdict:
                return outcome
    explicit = [_explicit(solution, unknowns) for solution in solutions]
    if any(solution is None for solution in explicit):
        raise Unknown("the answer is not solved for the unknown")
    if not answer.keywords.get("explicit_solutions") and len(solutions) <= _MAX_SOLUTIONS:
        excesses = [equation.excess for equation in equations]
        missing = roots.missing(excesses, unknowns, [s for s in explicit if s], answer)
        if missing:
            return disagrees(missing, "Try to_poly_solve='force', algorithm='sympy' or find_root")
    if not solutions and roots.has_none([equation.excess for equation in equations], unknowns):
        return agrees("by exact algebra")
    if not solutions:
        raise Unknown("no solution was given, and a search found none")
    return agrees("by substitution")


def _explicit(solution: list[Relation], unknowns: list[str]) -> Point | None:
    values = {}
    for left, symbol, right in solution:
        if left.op != "variable" and right.op == "variable" and right.data in unknowns:
            left, right = right, left
        if symbol != "==" or left.op != "variable" or left.data in values:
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
        return Verdict("unchecked", "the answer is not solved for the unknowns")
    names = terms.variables(*sides) - set(values or unknowns)
    domain = Domain(answer.assumptions, names)
    whole = [name for name in names if re.fullmatch(r"z\d+", name)]
    failures, doubts = [], []
    samples = itertools.chain(
        itertools.islice(domain.points(whole=whole), 4),
        itertools.islice(domain.points(names, whole), 12 if names else 0),
        itertools.islice(domain.points(whole=names), 8 if names else 0),  # Powers have no branches.
    )
    for sample in samples:
        sample = {name: value for name, value in sample.items() if name in names}
        if values is None:
            implied = terms.substitute(solution[0].excess, sample)
            points = [{unknowns[0]: root} for root in roots.some_roots(implied, unknowns[0])]
        else:
            points = [{name: terms.substitute(value, sample) for name, value in values.items()}]
        outcomes = [_substitute(equations, point, sample) for point in points]
        for outcome in outcomes:
            if outcome.verdict == "agrees":
                return outcome
        if outcomes and all(outcome.verdict == "disagrees" for outcome in outcomes):
            failures.append(outcomes[0])
        elif outcomes:
            doubts.append(next(outcome for outcome in outcomes if outcome.verdict == "unchecked"))
    if failures and not whole and (not doubts or len(failures) >= 4):
        return failures[0]
    if doubts:
        return doubts[0]
    return Verdict("unchecked", "a solution can't be evaluated")


def _substitute(equations: list[Relation], point: Point, sample: Point) -> Verdict:
    doubts = Doubts()
    evaluator = Calculator(128, doubts, blur=1e-6)  # Maxima's floats have about 7 digits.
    balls = {name: sharp(value, {}, evaluator, most_bits=600) for name, value in point.items()}
    if not all(map(is_finite, balls.values())):
        return Verdict("unchecked", "a solution can't be evaluated")
    shown = describe(sample) + ", ".join(f"{name} = {show(x)}" for name, x in balls.items())
    for equation in equations:
        excess = terms.substitute(equation.excess, sample)
        closed = terms.substitute(excess, point)
        is_rough = terms.contains(closed, "float")
        residual = sharp(closed, {}, evaluator, good_bits=10, most_bits=128 if is_rough else 600)
        if not is_finite(residual):
            if is_rough or not (_is_rational(excess) or _is_singular(excess, point)):
                return Verdict("unchecked", f"{shown} makes an equation undefined")
            return disagrees(f"{shown} is no solution: an equation is undefined there", _ADVICE)
        if size(residual) <= 10 * error(residual) + (1e-6 if is_rough else 0):
            if not is_rough and error(residual) > 1e-30:
                return Verdict("unchecked", "a solution lies on a branch cut")
            continue
        if doubts.is_by_convention or (doubts.left_the_reals and _has_odd_root(excess)):
            return Verdict("unchecked", "a solution depends on a choice of branch")
        return disagrees(f"{shown} is no solution: the sides differ by {show(residual)}", _ADVICE)
    return agrees("by substitution")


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


def _is_singular(excess: Term, point: Point) -> bool:
    """Say whether the excess stays away from 0 on the way to the point, unlike x*log(x)."""
    sizes = []
    for depth in (100, 200):
        near = {
            name: terms.add(value, terms.number(QQ((7 + 4 * index, 7)) / 2**depth))
            for index, (name, value) in enumerate(point.items())
        }
        ball = sharp(terms.substitute(excess, near), {}, Calculator(1024), 20, 4096)
        if not is_finite(ball) or ball.contains_zero():
            return False
        sizes.append(size(ball))
    return bool(sizes[1] > 0.9 * sizes[0])


def _check_region(
    conditions: list[Relation], regions: list[list[Relation]], unknowns: list[str], answer: Answer
) -> Verdict:
    """Inequalities: each sample point must be in the answer just when it meets them."""
    relations = conditions + [relation for region in regions for relation in region]
    if any(terms.contains(relation.excess, "float") for relation in relations):
        raise Unknown("it holds floats")
    names = terms.variables(*(relation.excess for relation in relations))
    if names - terms.variables(*(relation.excess for relation in conditions)):
        raise Unknown("the answer has parameters of its own")
    domain, tested = Domain(answer.assumptions, names), 0
    edges = [side for r in relations for side in (r.left, r.right) if side.op == "number"]
    points = list(itertools.islice(domain.points(unknowns), 24))
    if len(domain.names) == 1:
        near = [edge.data + QQ((shift, 1000)) for edge in edges[:12] for shift in (-1, 0, 1)]
        points += filter(domain.allows, ({domain.names[0]: terms.number(x)} for x in near))
    for point in points:
        evaluator = Calculator(128)
        wanted = [_truth(condition.at(point), evaluator) for condition in conditions]
        given = [[_truth(part.at(point), evaluator) for part in region] for region in regions]
        if None in wanted or any(None in row for row in given) or evaluator.doubts.left_the_reals:
            continue
        tested += 1
        if all(wanted) != any(map(all, given)):
            words = (
                "holds, but the answer leaves that out"
                if all(wanted)
                else "fails, but the answer includes that"
            )
            return disagrees(f"{describe(point)}the condition {words}", "Try algorithm='sympy'")
    if not tested:
        raise Unknown("it can't be evaluated at the sample points")
    return agrees("at sample points")


def _truth(relation: Relation, evaluator: Evaluator) -> bool | None:
    if relation.right.op == "infinity":
        return relation.holds_for(relation.right.data * (1 if "<" in relation.symbol else -1))
    if relation.left.op == "infinity":
        return relation.holds_for(relation.left.data * (-1 if "<" in relation.symbol else 1))
    return relation.truth(evaluator)
