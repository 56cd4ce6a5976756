"""A relation that Python had to take as True or False, though it holds for some values only."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

from sage.all import QQ

from ..estimate.rough import without_floats
from ..expressions import read_relation
from ..kernel import terms
from ..kernel.statements import Relation, Statement, opposite, with_sides
from ..kernel.terms import Unknown
from ..kernel.verify import truth
from ..printing import describe, text_of
from ..records import Answer
from ..search.attempts import settled_at
from ..search.regions import Region, Values, at
from . import values, verdicts, zeros
from .verdicts import Repair, Verdict

_WRITE = {
    "max": "so max kept one argument for all values. Write max_symbolic(...) for max(...)",
    "min": "so min kept one argument for all values. Write min_symbolic(...) for min(...)",
    "chain": "so the rest of the chain was dropped. Write each relation by itself: a <= x, x <= b",
    "conditions": "so `and` or `or` dropped a relation. Write them as separate arguments, or as a list",
    "and": "so `and` or `or` dropped a relation. Write them as separate arguments, or as a list",
    "if": "so one branch was taken for all values. Write piecewise(...), unit_step(...) or cases(...), "
    "or call the function on numbers only",
}


def check_truth(answer: Answer) -> Verdict:
    return fault(answer) or values.check_truth(answer)


def repair_truth(answer: Answer) -> Iterator[Repair]:
    """No truth value is right for a relation that has both."""
    return iter(()) if fault(answer) else values.repair_truth(answer)


def fault(answer: Answer) -> Verdict | None:
    use = answer.keywords.get("use")
    if not (use and answer.arguments[0].variables()):
        return None
    relation = with_sides(read_relation(answer.arguments[0]), without_floats)
    assert isinstance(relation, Relation)
    # `if f == g` is the usual way to ask whether two expressions are the same.
    is_meant_as_condition = relation.is_order or use == "conditions"
    is_special_case = use == "if" and {relation.left.op, relation.right.op} == {
        "variable",
        "number",
    }
    if relation.has_infinite_side or not (is_meant_as_condition or is_special_case):
        return None
    region = verdicts.region_of(answer, terms.variables(relation.left, relation.right))
    found: dict[bool | None, Values] = {}
    for point in region.allowed(_candidates(relation, region)):
        found.setdefault(truth(at(relation, point), 128), point)
        if True in found and False in found:
            break
    else:
        return None
    words = (
        f"{describe(found[True])}{text_of(relation)} is true, and {describe(found[False])}false. "
        f"Python took it for {answer.value}, {_WRITE[use]}"
    )
    if not is_meant_as_condition:
        return verdicts.Verdict("unchecked", words)
    # What Python's choice implies: that the relation has that truth value everywhere.
    implied = relation if answer.value else opposite(relation)
    statement = Statement(region.kinds, region.hypotheses, implied)
    theorem = settled_at(statement, found[not answer.value])
    return verdicts.disagrees(theorem, words) if theorem else verdicts.doubtful(words)


def _candidates(relation: Relation, region: Region) -> Iterator[Values]:
    yield from region.landmarks()
    generic = list(itertools.islice(region.points(region.names), 12))
    written = [x.data for x in terms.parts_of(relation.difference) if x.op == "number"][:8]
    marks = [s * x + shift for x in written for s in (1, -1) for shift in (0, 1, -1)]
    marks += [s * QQ(10) ** k for k in (1, 2, 4, 8, -2, -6) for s in (1, -1)]
    for base, mark, name in itertools.product(generic[:1], marks, region.names):
        yield {**base, name: terms.number(mark)}
    yield from generic
    for base, name in itertools.product(generic[:1], region.names[:3]):
        others = {key: x for key, x in base.items() if key != name}
        try:
            line = at(relation, others)
            assert isinstance(line, Relation)
            roots = zeros.on_the_line(line.difference, name)[:4]
        except Unknown:
            continue
        for root in roots:
            places = (root.term, terms.number(root.low - QQ((1, 10**6))))
            for place in (*places, terms.number(root.high + QQ((1, 10**6)))):
                yield {**others, name: without_floats(place)}
