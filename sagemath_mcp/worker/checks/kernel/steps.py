"""Check that facts contradict each other, and that a closed form is right."""

from __future__ import annotations

import functools
from typing import Any

from ..rules import limits, series
from . import certificates as c
from . import signs, terms
from .algebra import Algebra
from .balls import is_finite, signs_of
from .calculus import derivative, is_smooth, value_at_end
from .facts import BITS, Facts
from .functions import replace, substitute
from .intervals import Box, bound, signs_in
from .signs import Signs
from .statements import COMPLEX, INTEGER, REAL, Formula, Relation, denial, with_sides
from .terms import BINDERS, ONE, Term, Unknown, subtract

MAX_WRITTEN_OUT = 3000


def require(is_shown: object, lack: str) -> None:
    if not is_shown:
        raise Unknown(lack)


def is_of_kind(value: Term, kind: str) -> bool:
    if value.op == "number":
        return kind != INTEGER or terms.is_integer(value)
    ball = Facts.ball(value)
    return is_finite(ball) and (kind == COMPLEX or (kind == REAL and ball.is_real()))


def signs_of_difference(relation: Relation, facts: Facts) -> Signs:
    """A limit that doesn't exist is unequal to every value, and has no order."""
    if not relation.has_infinite_side:
        return facts.signs(relation.difference)
    ranks: list[Any] = []
    for side in (relation.left, relation.right):
        if not all(facts.is_defined(x) for x in terms.parts_of(side) if x.op in BINDERS):
            return signs.ANY
        ranks.append(side.data or 1j if side.op == "infinity" else 0)
    if 1j in ranks:
        return signs.ANY if ranks[0] == ranks[1] else signs.UNREAL
    return frozenset({(ranks[0] > ranks[1]) - (ranks[0] < ranks[1])})


def exact_signs(term: Term, facts: Facts, found: Signs) -> Signs:
    """Narrow the signs that were found for a term, by algebra."""
    if len(found) > 1 and 0 in found and Algebra(facts).is_zero(term):
        return signs.NAUGHT
    if len(found) > 1 and not terms.variables(term):
        if (value := Algebra(facts).algebraic_value(term)) is not None:
            return frozenset({int(value.real().sign()) if value.imag().is_zero() else 1j})
    if len(found) > 1 and 1j in found and Algebra(facts).is_zero(terms.call("imag_part", term)):
        return found - signs.UNREAL
    return found


def fails_on(box: Box, facts: Facts) -> bool:
    """Say whether some fact is false all over the box."""
    for term, allowed in reversed(facts.constraints.items()):
        if not allowed >= signs.REAL:
            try:
                if not signs_in(bound(term, box, BITS, facts.signs)) & allowed:
                    return True
            except Unknown:
                continue
    return False


def halves(box: Box, name: str, cut: Any) -> tuple[Box, Box]:
    x = box[name]
    require(x.lower() <= cut <= x.upper(), "a cut lies outside its box")
    return {**box, name: x.parent()(x.lower(), cut)}, {**box, name: x.parent()(cut, x.upper())}


def between(facts: Facts, name: str, start: Term, stop: Term) -> tuple[Facts, int]:
    """Return the facts with the variable strictly between the ends; and 1 if those rise, or -1."""
    require(name not in terms.variables(start, stop), "a stretch depends on its own variable")
    outer, x = facts.anew(name, COMPLEX), terms.variable(name)
    for end in (start, stop):
        is_real = end.data if end.op == "infinity" else outer.is_defined(end) and outer.is_real(end)
        require(is_real, "an end may not be real")
    rise = signs_of_difference(Relation(stop, ">", start), outer)
    require(rise in (signs.POSITIVE, signs.NEGATIVE), "the order of two ends is not known")
    way = 1 if rise == signs.POSITIVE else -1
    low, high = (start, stop)[::way]
    ends = (Relation(x, symbol, end) for symbol, end in ((">", low), ("<", high)))
    return facts.anew(name, REAL, *(end for end in ends if not end.has_infinite_side)), way


def with_closed_form(formula: Formula, term: Term, value: Term) -> Formula:
    def change(side: Term) -> Term:
        if value.op == "infinity":  # Nothing computes with it.
            return value if side == term else side
        return replace(side, term, value)

    return with_sides(formula, change)


class Checker:
    def __init__(self) -> None:
        self.rules: dict[str, None] = {}  # The names of those that were used.

    def contradiction(self, facts: Facts, step: c.Step) -> None:
        """Raises Unknown unless the step shows that no point makes the facts true."""
        if isinstance(step, c.Clash):
            self._clash(facts, step)
        elif isinstance(step, c.Split):
            require(step.fact in facts.choices, "it splits what is not a fact")
            require(len(step.steps) == len(step.fact.parts), "a case is missing")
            for case, each in zip(step.fact.parts, step.steps):
                self.contradiction(facts.given(case), each)
        elif isinstance(step, c.Lemma):
            self.contradiction(self._with_lemma(facts, step.relation, step.proof), step.then)
        elif isinstance(step, c.Unfold):
            require(step.fact in facts.relations, "it unfolds what is not a fact")
            self.contradiction(facts.given(with_sides(step.fact, facts.unfolded)), step.then)
        elif isinstance(step, c.Cover):
            self._cover(facts, facts.box, step.boxes)
        elif isinstance(step, c.Slope):
            self.contradiction(facts.given(self.by_slope(facts, step)), step.then)
        else:
            value = self.closed_form(facts, step.form)
            plain = (with_closed_form(x, step.form.term, value) for x in facts.formulas)
            self.contradiction(
                facts.given(*(x for x in plain if x not in facts.formulas)), step.then
            )

    def _clash(self, facts: Facts, step: c.Clash) -> None:
        fact, others = step.fact, signs.ANY - step.fact.signs
        require(fact in facts.relations, "it contradicts what is not a fact")
        if step.form is None:
            require(signs_of_difference(fact, facts) <= others, "a sign is not known")
            return
        require(
            not fact.has_infinite_side and facts.is_defined(step.form), "a form may be undefined"
        )
        require(facts.shows(step.form, others), "a form's sign is not known")
        require(Algebra(facts).is_zero(subtract(fact.difference, step.form)), "an identity fails")

    def _with_lemma(self, facts: Facts, relation: Relation, proof: c.Step) -> Facts:
        require(facts.is_defined(relation.left), "a lemma may be undefined")
        require(facts.is_defined(relation.right), "a lemma may be undefined")
        self.contradiction(facts.given(denial(relation)), proof)
        return facts.given(relation)

    def _cover(self, facts: Facts, box: Box, boxes: c.Boxes) -> None:
        if boxes is None:
            require(fails_on(box, facts), "a box is not ruled out")
            return
        name, cut, *parts = boxes
        require(name in box, "a variable that is cut may not be real")
        for half, part in zip(halves(box, name, cut), parts):
            self._cover(facts, half, part)

    def inside(self, facts: Facts, name: str, stretch: c.Stretch) -> tuple[Facts, int]:
        inner, way = between(facts, name, stretch.start, stretch.stop)
        for relation, proof in stretch.lemmas:
            inner = self._with_lemma(inner, relation, proof)
        return inner, way

    def by_slope(self, facts: Facts, step: c.Slope) -> Relation:
        """Return what follows for the term's own sign."""
        term, name, (start, stop) = step.term, step.name, (step.stretch.start, step.stretch.stop)
        x, (inner, way) = terms.variable(name), self.inside(facts, name, step.stretch)
        gone, left = (
            signs.of_product(signs_of_difference(Relation(a, ">", b), facts), frozenset({way}))
            for a, b in ((x, start), (stop, x))
        )
        require(facts.is_real(x) and gone | left <= signs.NONNEGATIVE, "it may be off the stretch")
        require(step.symbol in (">", ">="), "a slope's sign is not an order")
        require(is_smooth(term, name, inner), "it may not be smooth")
        slope = terms.multiply(terms.number(way), derivative(term, name).formula)
        self._with_lemma(inner, Relation(slope, step.symbol), step.proof)
        value_at_end(term, name, x, facts)
        first = value_at_end(term, name, start, facts)
        rise = signs.POSITIVE if step.symbol == ">" and 0 not in gone else signs.NONNEGATIVE
        found = signs.of_sum(exact_signs(first, facts, facts.signs(first)), rise)
        require(found <= signs.NONNEGATIVE, "it may start below 0")
        return Relation(term, ">=" if 0 in found else ">")

    def closed_form(self, facts: Facts, form: c.ClosedForm) -> Term:
        """Return the operation's value, which may be infinite. It has that value at every point."""
        term = form.term
        require(
            term.op in BINDERS and terms.variables(term) <= set(facts.kinds), "it is no operation"
        )
        if isinstance(form, c.Direct):
            value = self._limit(facts, term) if term.op == "limit" else self._sum(facts, term)
        else:
            require(form.name not in facts.kinds, "a new variable is not new")
            if isinstance(form, c.Inside):
                return self._inside(facts, form)
            if isinstance(form, c.Induction):
                value = self._by_induction(facts, form)
            else:
                value = self._integral(facts, form)
        # What is written out has the operations of the body, and is defined just where the sum is.
        if value.op != "infinity" and not (isinstance(form, c.Direct) and is_short(term)):
            require(facts.is_defined(value), "a closed form may be undefined")
        return value

    def _inside(self, facts: Facts, step: c.Inside) -> Term:
        op, (body, own, start, stop), _ = step.term
        value = self.closed_form(ranging(facts, step.term, step.name), step.inner)
        require(value.op != "infinity", "an inner operation is infinite")
        x = terms.variable(step.name)
        body = replace(substitute(body, {own.data: x}), step.inner.term, value)
        return Term(op, (body, x, start, stop))

    def _one_sided(self, facts: Facts, body: Term, name: str, point: Term, side: int) -> Term:
        self.rules[limits.NAME] = None
        return limits.limit(body, name, point, side, facts)

    def _limit(self, facts: Facts, term: Term) -> Term:
        body, own, point, side = term.args
        is_one_sided = point.op == "infinity" or side in (terms.ABOVE, terms.BELOW)
        ways = [int(side.data)] if is_one_sided else [1, -1]
        first, *rest = (self._one_sided(facts, body, own.data, point, way) for way in ways)
        if not rest or first == rest[0]:
            return first
        gap = Relation(first, "==", rest[0])
        if not gap.has_infinite_side and Algebra(facts).is_zero(gap.difference):
            return first
        are_defined = all(x.op == "infinity" or facts.is_defined(x) for x in (first, rest[0]))
        is_apart = are_defined and 0 not in signs_of_difference(gap, facts)
        require(is_apart and side == terms.BOTH_SIDES, "the limits from the two sides may differ")
        return terms.infinity(0)

    def _sum(self, facts: Facts, term: Term) -> Term:
        body, own, start, stop = term.args
        require(term.op in ("sum", "product"), "it is no sum")
        if is_short(term):
            indices = map(terms.number, range(int(start.data), int(stop.data) + 1))
            parts = (substitute(body, {own.data: k}) for k in indices)
            return (terms.add if term.op == "sum" else terms.multiply)(*parts)
        k = terms.fresh(own.data, set(facts.kinds))
        body = substitute(body, {own.data: k})
        is_defined = counting(facts, k, start, stop).is_defined(body)
        require(term.op == "sum" and is_defined, "one of its terms may be undefined")
        self.rules[series.NAME] = None
        return series.total(Term("sum", (body, k, start, stop)), facts)

    def _by_induction(self, facts: Facts, step: c.Induction) -> Term:
        op, (body, own, start, stop), _ = step.term
        require(op in ("sum", "product"), "it is no sum")
        n, join = terms.variable(step.name), terms.add if op == "sum" else terms.multiply

        def up_to(last: Term) -> Term:
            return substitute(step.form, {step.name: last})

        indices, nth = counting(facts, n, start, stop), substitute(body, {own.data: n})
        require(indices.is_defined(nth) and indices.is_defined(step.form), "it may be undefined")
        # The chain starts at the first term; or before it, if the range may be empty.
        has_terms = signs_of_difference(Relation(stop, ">=", start), facts) <= signs.NONNEGATIVE
        first = start if has_terms else subtract(start, ONE)
        base = substitute(body, {own.data: start}) if has_terms else join()
        require(facts.is_defined(up_to(first)), "it may be undefined")
        require(Algebra(facts).is_zero(subtract(up_to(first), base)), "the induction has no start")
        later = indices.given(Relation(n, ">", first))
        grown = join(up_to(subtract(n, ONE)), nth)
        require(Algebra(later).is_zero(subtract(step.form, grown)), "the induction's step fails")
        if stop.op != "infinity":
            return up_to(stop)
        return self._one_sided(facts, step.form, step.name, stop, 0)

    def _integral(self, facts: Facts, step: c.Antiderivative) -> Term:
        op, (body, own, start, stop), _ = step.term
        require(op == "integrate", "it is no integral")
        name = step.name
        body = substitute(body, {own.data: terms.variable(name)})
        if isinstance(step.form, Term):
            require("infinity" not in (start.op, stop.op), "its range has no end")
            _require_slope(step.form, body, name, facts.anew(name, COMPLEX), None)
            return subtract(*(substitute(step.form, {name: end}) for end in (stop, start)))
        marks = [start, *(piece.stretch.stop for piece in step.form)]
        require([x.stretch.start for x in step.form] + [stop] == marks, "the pieces leave a gap")
        way, parts = between(facts, name, start, stop)[1], []
        for piece in step.form:
            inner, own_way = self.inside(facts, name, piece.stretch)
            require(own_way == way, "a piece runs backwards")
            _require_slope(piece.form, inner.unfolded(body), name, inner, piece.sample)
            parts.append(self._at_end(facts, piece.form, name, piece.stretch.stop, -way))
            parts.append(
                self._at_end(facts, terms.negate(piece.form), name, piece.stretch.start, way)
            )
        infinite = {part for part in parts if part.op == "infinity"}
        require(len(infinite) < 2, "it diverges, to both infinities")
        return infinite.pop() if infinite else functools.reduce(terms.add, parts)

    def _at_end(self, facts: Facts, form: Term, name: str, end: Term, side: int) -> Term:
        try:
            return value_at_end(form, name, end, facts)
        except Unknown:
            return self._one_sided(facts, form, name, end, side)


def is_short(term: Term) -> bool:
    start, stop = term.args[2:]
    has_fixed_ends = term.op in ("sum", "product") and all(map(terms.is_integer, (start, stop)))
    return has_fixed_ends and bool(-1 <= stop.data - start.data < MAX_WRITTEN_OUT)


def counting(facts: Facts, k: Term, start: Term, stop: Term) -> Facts:
    """Return the facts with a new variable that runs through a range, which must not run backwards."""
    ends = [Relation(k, ">=", start)]
    if stop != terms.infinity(1):
        count = terms.add(subtract(stop, start), ONE)
        require(
            facts.is_whole(stop) and facts.shows(count, signs.NONNEGATIVE), "it may run backwards"
        )
        ends.append(Relation(k, "<=", stop))
    require(facts.is_whole(start), "its range may not start at an integer")
    return facts.anew(k.data, INTEGER, *ends)


def ranging(facts: Facts, term: Term, name: str) -> Facts:
    """Return the facts with a new variable that runs through an operation's range."""
    require(term.op != "limit", "a limit has no range")
    if term.op == "integrate":
        return between(facts, name, *term.args[2:])[0]
    return counting(facts, terms.variable(name), *term.args[2:])


def _require_slope(form: Term, body: Term, name: str, facts: Facts, sample: Term | None) -> None:
    require(is_smooth(body, name, facts), "the integrand may not be smooth")
    require(is_smooth(form, name, facts), "the antiderivative may jump")
    slope = derivative(form, name).formula
    if sample is not None:
        # Analytic functions with equal squares are equal, or opposite, on a whole stretch.
        require(set(facts.kinds) == {name} and is_of_kind(sample, REAL), "a sample may not be real")
        for each in facts.relations:
            gap = substitute(each.difference, {name: sample})
            require(signs_of(Facts.ball(gap)) <= each.signs, "a sample is off its stretch")
        ratio = substitute(terms.divide(slope, body), {name: sample})
        require(Facts.ball(ratio).real() > 0, "the antiderivative has the wrong sign")
        slope, body = terms.square(slope), terms.square(body)
    require(Algebra(facts).is_zero(subtract(slope, body)), "the antiderivative is wrong")
