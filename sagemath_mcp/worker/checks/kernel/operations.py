"""Check that a closed form of an integral, a sum, a product or a limit is right."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable

from ..rules import integrals, limits, series
from . import certificates as c
from . import signs, terms
from .algebra import Algebra
from .balls import signs_of
from .calculus import derivative, is_smooth, value_at_end
from .facts import Facts
from .functions import replace, substitute
from .rearrangements import as_an_integral, as_hypergeometric, mirrored, require_form, truncated
from .relations import between, is_of_kind, signs_of_difference
from .statements import COMPLEX, INTEGER, REAL, Formula, Relation, with_sides
from .terms import BINDERS, ONE, Term, Unknown, require, subtract

MAX_WRITTEN_OUT = 3000


def with_closed_form(formula: Formula, term: Term, value: Term) -> Formula:
    if value.op == "finite":
        return _known_to_be_finite(formula, term, is_real=value.data)

    def change(side: Term) -> Term:
        if value.op == "infinity":  # Nothing computes with it.
            is_its_modulus = value.data and side == terms.call("abs", term)
            return value if side == term else terms.ENDLESS if is_its_modulus else side
        return replace(side, term, value)

    return with_sides(formula, change)


def _known_to_be_finite(formula: Formula, term: Term, *, is_real: bool) -> Formula:
    """Beside an infinity, one number is as good as another."""
    if not isinstance(formula, Relation):
        parts = (_known_to_be_finite(x, term, is_real=is_real) for x in formula.parts)
        return type(formula)(tuple(parts))
    alike = [terms.call("abs", term)]
    if is_real or formula.symbol in ("==", "!="):
        alike.append(term)
    if not formula.has_infinite_side and formula.symbol != "is not real":
        return formula
    return with_sides(formula, lambda side: terms.ZERO if side in alike else side)


class Operations:
    def __init__(
        self, rules: dict[str, None], with_lemma: Callable[[Facts, Relation, c.Step], Facts]
    ) -> None:
        self.rules, self._with_lemma = rules, with_lemma

    def inside(self, facts: Facts, name: str, stretch: c.Stretch) -> tuple[Facts, int]:
        inner, way = between(facts, name, stretch.start, stretch.stop)
        for relation, proof in stretch.lemmas:
            inner = self._with_lemma(inner, relation, proof)
        return inner, way

    def closed_form(self, facts: Facts, form: c.ClosedForm) -> Term:
        """Return the operation's value, which may be infinite. It has that value at every point."""
        term = form.term
        require(
            term.op in BINDERS and terms.variables(term) <= set(facts.kinds), "it is no operation"
        )
        if isinstance(form, c.Direct):
            methods = {"limit": self._limit, "integrate": self._known_integral}
            value = methods.get(term.op, self._sum)(facts, term)
            if is_short(term):  # It is defined just where the sum is.
                return value
        else:
            require(form.name not in facts.kinds, "a new variable is not new")
            value = self._by_a_new_variable(facts, form)
        # Another operation may stand for this one, with or without a value.
        is_a_number = value.op not in ("infinity", "finite", *BINDERS)
        require(not is_a_number or facts.is_defined(value), "a closed form may be undefined")
        return value

    def _by_a_new_variable(self, facts: Facts, form: c.ClosedForm) -> Term:
        if isinstance(form, c.Inside):
            return self._inside(facts, form)
        if isinstance(form, c.Induction):
            return self._by_induction(facts, form)
        if isinstance(form, c.Compared):
            return self._compared(facts, form)
        if isinstance(form, c.Along):
            return self._along(facts, form)
        if isinstance(form, c.Grouped):
            return self._grouped(facts, form)
        if isinstance(form, c.Truncated):
            return truncated(facts, form)
        if isinstance(form, c.Ratios):
            return as_hypergeometric(facts, form)
        if isinstance(form, c.Mirrored):
            return mirrored(facts, form)
        if isinstance(form, c.Riemann):
            return as_an_integral(facts, form)
        assert isinstance(form, c.Antiderivative)
        return self._integral(facts, form)

    def _inside(self, facts: Facts, step: c.Inside) -> Term:
        op, (body, own, start, stop), _ = step.term
        value = self.closed_form(ranging(facts, step.term, step.name), step.inner)
        require(value.op not in ("infinity", "finite"), "an inner operation has no value")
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
        require(side != terms.WHOLE or point.op == "infinity", "a sequence has no such limit")
        first, *rest = (self._one_sided(facts, body, own.data, point, way) for way in ways)
        if not rest or _are_equal(first, rest[0], facts):
            return first
        is_apart = side == terms.BOTH_SIDES and _are_apart(first, rest[0], facts)
        require(is_apart, "the limits from the two sides may differ")
        return terms.infinity(0)

    def _along(self, facts: Facts, step: c.Along) -> Term:
        op, (body, own, point, side), _ = step.term
        require(op == "limit" and side != terms.ALLOWED_SIDES, "it is no limit that has paths")
        m = terms.variable(step.name)
        far, values = far_out(facts, step.name, INTEGER), []
        for path, form in step.paths:
            require(far.is_defined(path) and far.is_real(path), "a path may not be real")
            require(
                far.is_whole(path) or side not in (terms.WHOLE, terms.EITHER), "it is not whole"
            )
            end = self._one_sided(facts, path, step.name, terms.ENDLESS, 0)
            require(_are_equal(end, point, facts), "a path leads elsewhere")
            if point.op != "infinity":
                way = far.strict_sign(subtract(path, point))
                require(side.data != -way, "a path comes from the other side")
            require_form(substitute(body, {own.data: path}), form, far)
            values.append(self._one_sided(facts, form, step.name, terms.ENDLESS, 0))
        if any(_are_apart(*pair, facts) for pair in itertools.combinations(values, 2)):
            return terms.infinity(0)
        is_each = [path for path, _ in step.paths] == residue_classes(m, len(values))
        are_equal = all(_are_equal(values[0], value, facts) for value in values)
        require(side == terms.WHOLE and values and is_each and are_equal, "other paths may differ")
        return values[0]

    def _grouped(self, facts: Facts, step: c.Grouped) -> Term:
        op, (body, own, start, stop), _ = step.term
        require(op == "sum" and stop == terms.ENDLESS and step.size > 0, "it is no series")
        require(terms.is_integer(start), "its range may not start at an integer")
        if step.size > 1:
            require(self._one_sided(facts, body, own.data, stop, 0) == terms.ZERO, "it may diverge")
        m = terms.variable(step.name)
        indices = (terms.add(k, start) for k in residue_classes(m, step.size))
        group = terms.add(*(substitute(body, {own.data: k}) for k in indices))
        require_form(group, step.form, facts.counting(m, terms.ZERO, stop))
        return Term(op, (step.form, m, terms.ZERO, stop))

    def _compared(self, facts: Facts, step: c.Compared) -> Term:
        op, (body, own, start, stop), _ = step.term
        inner, name = ranging(facts, step.term, step.name), step.name
        body = substitute(body, {own.data: terms.variable(name)})
        self.rules[limits.NAME] = None
        if op == "sum":
            require(stop == terms.ENDLESS and inner.is_defined(body), "a term may be undefined")
            ends = [limits.growth(body, name, stop, 0, facts)]
        else:
            require(op == "integrate" and is_smooth(body, name, inner), "it may not be smooth")
            way = between(facts, name, start, stop)[1]
            ends = [
                way * limits.growth(body, name, end, side, facts)
                for end, side in ((start, way), (stop, -way))
            ]
        if not any(ends):
            return Term("finite", (), inner.is_real(body))
        require(inner.is_real(body), "what diverges may not be real")
        return terms.infinity((1 in ends) - (-1 in ends))

    def _known_integral(self, facts: Facts, term: Term) -> Term:
        self.rules[integrals.NAME] = None
        return integrals.value(term, facts)

    def _sum(self, facts: Facts, term: Term) -> Term:
        body, own, start, stop = term.args
        require(term.op in ("sum", "product"), "it is no sum")
        if is_short(term):
            indices = map(terms.number, range(int(start.data), int(stop.data) + 1))
            parts = (substitute(body, {own.data: k}) for k in indices)
            return (terms.add if term.op == "sum" else terms.multiply)(*parts)
        k = terms.fresh(own.data, set(facts.kinds))
        body = substitute(body, {own.data: k})
        is_defined = facts.counting(k, start, stop).is_defined(body)
        require(term.op == "sum" and is_defined, "one of its terms may be undefined")
        self.rules[series.NAME] = None
        return series.total(Term("sum", (body, k, start, stop)), facts)

    def _by_induction(self, facts: Facts, step: c.Induction) -> Term:
        op, (body, own, start, stop), _ = step.term
        require(op in ("sum", "product"), "it is no sum")
        n, join = terms.variable(step.name), terms.add if op == "sum" else terms.multiply

        def up_to(last: Term) -> Term:
            return substitute(step.form, {step.name: last})

        indices, nth = facts.counting(n, start, stop), substitute(body, {own.data: n})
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
        try:
            return self._one_sided(facts, step.form, step.name, stop, 0)
        except Unknown:
            return Term("limit", (step.form, n, stop, terms.WHOLE))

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
        way, ends = between(facts, name, start, stop)[1], []
        for piece in step.form:
            inner, own_way = self.inside(facts, name, piece.stretch)
            require(own_way == way, "a piece runs backwards")
            _require_slope(piece.form, inner.unfolded(body), name, inner, piece.sample)
            ends += [
                (terms.negate(piece.form), piece.stretch.start, way),
                (piece.form, piece.stretch.stop, -way),
            ]
        parts = [self.at_end(facts, form, name, end, side) for form, end, side in ends[:-1]]
        form, end, side = ends[-1]
        try:
            parts.append(self.at_end(facts, form, name, end, side))
        except Unknown:
            require(
                end == terms.ENDLESS and not terms.contains(terms.add(*parts), "infinity"),
                "it has no value at an end",
            )
            return Term(
                "limit", (terms.add(form, *parts), terms.variable(name), end, terms.BOTH_SIDES)
            )
        infinite = {part for part in parts if part.op == "infinity"}
        if infinite:  # An integral that runs to both infinities doesn't exist.
            return terms.infinity(sum(part.data for part in infinite))
        return functools.reduce(terms.add, parts)

    def at_end(self, facts: Facts, form: Term, name: str, end: Term, side: int) -> Term:
        try:
            return value_at_end(form, name, end, facts)
        except Unknown:
            return self._one_sided(facts, form, name, end, side)


def is_short(term: Term) -> bool:
    start, stop = term.args[2:]
    has_fixed_ends = term.op in ("sum", "product") and all(map(terms.is_integer, (start, stop)))
    return has_fixed_ends and bool(-1 <= stop.data - start.data < MAX_WRITTEN_OUT)


def residue_classes(m: Term, count: int) -> list[Term]:
    return [
        terms.add(terms.multiply(terms.number(count), m), terms.number(r)) for r in range(count)
    ]


def far_out(facts: Facts, name: str, kind: str) -> Facts:
    """What a limit at infinity asks of its variable, it asks only of large values."""
    return facts.anew(name, kind, Relation(terms.variable(name), ">=", terms.number(1000)))


def ranging(facts: Facts, term: Term, name: str) -> Facts:
    """Return the facts with a new variable that runs through an operation's range."""
    x, (first, second) = terms.variable(name), term.args[2:]
    if term.op == "limit":
        if first != terms.ENDLESS:
            return facts.anew(name, REAL)
        return far_out(facts, name, INTEGER if second == terms.WHOLE else REAL)
    if term.op == "integrate":
        return between(facts, name, first, second)[0]
    return facts.counting(x, first, second)


def _are_equal(one: Term, other: Term, facts: Facts) -> bool:
    if "infinity" in (one.op, other.op):
        return one == other
    return Algebra(facts).is_zero(subtract(one, other))


def _are_apart(one: Term, other: Term, facts: Facts) -> bool:
    are_defined = all(x.op == "infinity" or facts.is_defined(x) for x in (one, other))
    return are_defined and 0 not in signs_of_difference(Relation(one, "==", other), facts)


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
