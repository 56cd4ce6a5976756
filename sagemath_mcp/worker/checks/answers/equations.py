"""Solutions, by putting them back into the equations, and by looking for others."""

from __future__ import annotations

import itertools
import re
from typing import Any, NamedTuple

from sage.all import QQ, SR

from ..estimate.leanings import leaning
from ..estimate.operations import Calculator
from ..estimate.rough import (
    Doubts,
    error,
    sharp,
    size,
)
from ..expressions import read, read_relation
from ..kernel import signs, terms
from ..kernel.balls import is_finite
from ..kernel.facts import Facts
from ..kernel.functions import substitute
from ..kernel.statements import All, Formula, Relation, Some, opposite
from ..kernel.terms import Term, Unknown
from ..kernel.verify import truth
from ..printing import describe, show
from ..records import Answer
from ..search.regions import Values
from ..search.regions import at as at_point
from . import roots, verdicts
from .verdicts import (
    Verdict,
    accuse,
    agrees,
    outside,
    unchecked,
)

_ADVICE = "Substitute each solution back, or try algorithm='sympy'"
_MAX_SOLUTIONS = 40


def _relation(item: Any) -> Relation:
    item = SR(item)
    return read_relation(item) if item.is_relational() else Relation(read(item), "==", terms.ZERO)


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
    if any(relation.symbol != "==" for relation in equations):
        return _check_region(equations, solutions, unknowns, answer)
    # Maxima gives back a system that it can't solve as a flat list of equations.
    if len(equations) > 1 and found and not isinstance(found[0], (list, dict)):
        solutions = [[relation for solution in solutions for relation in solution]]
    outcomes = [_check_one(equations, s, unknowns, answer) for s in solutions[:_MAX_SOLUTIONS]]
    for verdict in ("disagrees", "doubtful", "unchecked"):
        for outcome in outcomes:
            if outcome.verdict == verdict:
                return outcome
    explicit = [_explicit(solution, unknowns) for solution in solutions]
    if any(solution is None for solution in explicit):
        raise Unknown("the answer is not solved for the unknown")
    if not answer.keywords.get("explicit_solutions") and len(solutions) <= _MAX_SOLUTIONS:
        excesses = [equation.difference for equation in equations]
        if missing := roots.missing(excesses, unknowns, [s for s in explicit if s], answer):
            return missing
    if not solutions and roots.has_none([equation.difference for equation in equations], unknowns):
        return agrees("by exact algebra")
    if not solutions:
        raise Unknown("no solution was given, and a search found none")
    return outcomes[0]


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
        _ADVICE,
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
            return _Fit(unchecked("a solution depends on a choice of branch"))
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


def _check_region(
    conditions: list[Relation], regions: list[list[Relation]], unknowns: list[str], answer: Answer
) -> Verdict:
    """Inequalities: each sample point must be in the answer just when it meets them."""
    relations = conditions + [relation for region in regions for relation in region]
    if any(terms.contains(relation.difference, "float") for relation in relations):
        raise Unknown("it holds floats")
    names = terms.variables(*(relation.difference for relation in relations))
    if names - terms.variables(*(relation.difference for relation in conditions)):
        raise Unknown("the answer has parameters of its own")
    region = verdicts.region_of(answer, names)
    edges = [side for r in relations for side in (r.left, r.right) if side.op == "number"]
    points = list(verdicts.samples(region, signed=unknowns, more=24))
    if len(region.names) == 1:
        near = [edge.data + QQ((shift, 1000)) for edge in edges[:12] for shift in (-1, 0, 1)]
        points += region.allowed({region.names[0]: terms.number(x)} for x in near)
    question, told = All(tuple(conditions)), Some(tuple(All(tuple(each)) for each in regions))

    def test(point: Values) -> Verdict:
        closed = at_point(question, point), at_point(told, point)
        wanted, given = (truth(formula, 128) for formula in closed)
        if wanted is None or given is None or leaning(closed[0]).doubts.left_the_reals:
            return outside("it has no real value")
        if wanted == given:
            return agrees("by its values")
        words = (
            "holds, but the answer leaves that out"
            if wanted
            else "fails, but the answer includes that"
        )
        implied = Some((opposite(closed[not wanted]), closed[wanted]))
        return accuse(
            lambda: implied, f"{describe(point)}the condition {words}", "Try algorithm='sympy'"
        )

    return verdicts.overall(points, test)
