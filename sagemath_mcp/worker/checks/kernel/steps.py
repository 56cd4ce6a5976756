"""Check that facts contradict each other."""

from __future__ import annotations

from typing import Any

from ..rules import cells, residues
from . import certificates as c
from . import divisibility, induction, signs, terms
from .abstraction import system_of
from .algebra import Algebra
from .calculus import derivative, is_smooth, value_at_end
from .facts import BITS, Facts, facts_of
from .functions import build
from .intervals import Box, bound, signs_in
from .operations import Operations, residue_classes, with_closed_form
from .relations import between, exact_signs, signs_of_difference
from .statements import INTEGER, REAL, Relation, denial, with_sides
from .systems import System
from .terms import Term, Unknown, require, subtract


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


def with_value(facts: Facts, term: Term, value: Term) -> Facts:
    plain = (with_closed_form(x, term, value) for x in facts.formulas)
    return facts.given(*(x for x in plain if x not in facts.formulas))


def restated(facts: Facts, fact: Relation, new: Relation) -> Facts:
    require(fact in facts.relations and fact.symbol == new.symbol, "it restates what is no fact")
    require(not fact.has_infinite_side, "it restates an infinity")
    require(facts.is_defined(new.left) and facts.is_defined(new.right), "a form may be undefined")
    require(not new.is_order or facts.is_real(new.right), "a form may not be real")
    require(Algebra(facts).is_zero(subtract(fact.difference, new.difference)), "an identity fails")
    return facts_of(facts.kinds, (*(x for x in facts.relations if x != fact), *facts.choices, new))


def by_residues(facts: Facts, name: str, new: str, count: int) -> list[Facts]:
    require(facts.kinds.get(name) == INTEGER and count > 0, "only an integer has residues")
    values = residue_classes(terms.variable(new), count)
    return [facts.putting(name, value, {new: INTEGER}) for value in values]


def by_parts(facts: Facts, name: str, real: str, imaginary: str) -> Facts:
    require(real != imaginary, "the parts have one name")
    value = terms.add(terms.variable(real), terms.multiply(terms.I, terms.variable(imaginary)))
    return facts.putting(name, value, {real: REAL, imaginary: REAL})


class Checker:
    def __init__(self) -> None:
        self.rules: dict[str, None] = {}  # The names of those that were used.
        self.operations = Operations(self.rules, self._with_lemma)
        self.closed_form = self.operations.closed_form

    def contradiction(self, facts: Facts, step: c.Step) -> None:
        """Raises Unknown unless the step shows that no point makes the facts true."""
        for left in self.after(facts, step):
            self.contradiction(*left)

    def after(self, facts: Facts, step: c.Step) -> list[tuple[Facts, c.Step]]:
        """Check one step, and return what is left to show."""
        if isinstance(step, c.Split):
            require(step.fact in facts.choices, "it splits what is not a fact")
            return _paired([facts.given(case) for case in step.fact.parts], step.steps)
        if isinstance(step, c.Lemma):
            return [
                _supposing(facts, step.relation, step.proof),
                (facts.given(step.relation), step.then),
            ]
        if isinstance(step, c.Residues):
            return _paired(by_residues(facts, step.name, step.new, len(step.steps)), step.steps)
        if isinstance(step, c.Descent):
            cases = induction.cases(
                facts, step.fact, step.name, step.start, step.way, len(step.bases)
            )
            return _paired(cases, (*step.bases, step.then))
        if isinstance(step, (c.Clash, c.Cover, c.Polynomial, c.Periodic, c.Multiples)):
            self._conclude(facts, step)
            return []
        return [(self._with_more(facts, step), step.then)]

    def _with_more(self, facts: Facts, step: c.Step) -> Facts:
        if isinstance(step, c.Unfold):
            require(step.fact in facts.relations, "it unfolds what is not a fact")
            return facts.given(with_sides(step.fact, facts.unfolded))
        if isinstance(step, c.Restate):
            return restated(facts, step.fact, step.new)
        if isinstance(step, c.Logarithms):
            require(step.fact in facts.relations and step.fact.is_order, "it is no inequality")
            for side in (step.fact.left, step.fact.right):
                require(
                    facts.is_defined(side) and facts.shows(side, signs.POSITIVE),
                    "it has no logarithm",
                )
            return facts.given(with_sides(step.fact, lambda side: build("log", side)))
        if isinstance(step, c.Put):
            x, symbol, value = step.fact.left, step.fact.symbol, step.fact.right
            require(step.fact in facts.relations and symbol == "==", "it is no equation")
            require(x.op == "variable" and value.op != "infinity", "it gives no variable's value")
            return facts.putting(x.data, value, {})
        if isinstance(step, c.Parts):
            return by_parts(facts, step.name, step.real, step.imaginary)
        if isinstance(step, c.Slope):
            return facts.given(self.by_slope(facts, step))
        if isinstance(step, c.Telescope):
            return facts.given(induction.telescoped(facts, step.recurrence))
        assert isinstance(step, c.Replace)
        return with_value(facts, step.form.term, self.closed_form(facts, step.form))

    def _conclude(self, facts: Facts, step: c.Step) -> None:
        if isinstance(step, c.Clash):
            self._clash(facts, step)
        elif isinstance(step, c.Cover):
            self._cover(facts, facts.box, step.boxes)
        elif isinstance(step, c.Polynomial):
            self._refute(system_of(facts, step.fact)[0], step.move)
        elif isinstance(step, c.Periodic):
            self.rules[residues.NAME] = None
            residues.ranges_ruled_out(facts, step.modulus)
        else:
            assert isinstance(step, c.Multiples)
            divisibility.check(facts, step)

    def _refute(self, system: System, move: c.Move) -> None:
        if isinstance(move, c.Cells):
            self.rules[cells.NAME] = None
            cells.count_of_cells(system, move)
            return
        for left in system.after(move):
            self._refute(*left)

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
        self.contradiction(*_supposing(facts, relation, proof))
        return facts.given(relation)

    def _cover(self, facts: Facts, box: Box, boxes: c.Boxes) -> None:
        if boxes is None:
            require(fails_on(box, facts), "a box is not ruled out")
            return
        name, cut, *parts = boxes
        require(name in box, "a variable that is cut may not be real")
        for half, part in zip(halves(box, name, cut), parts):
            self._cover(facts, half, part)

    def slope_of(self, facts: Facts, step: c.Slope) -> tuple[Facts, Relation]:
        """Return the facts inside the stretch, and what is to be shown of the slope there."""
        inner, way = self.operations.inside(facts, step.name, step.stretch)
        require(step.symbol in (">", ">="), "a slope's sign is not an order")
        require(is_smooth(step.term, step.name, inner), "it may not be smooth")
        slope = terms.multiply(terms.number(way), derivative(step.term, step.name).formula)
        return inner, Relation(slope, step.symbol)

    def by_slope(self, facts: Facts, step: c.Slope) -> Relation:
        """Return what follows for the term's own sign."""
        term, name, (start, stop) = step.term, step.name, (step.stretch.start, step.stretch.stop)
        x, way = terms.variable(name), between(facts, name, start, stop)[1]
        gone, left = (
            signs.of_product(signs_of_difference(Relation(a, ">", b), facts), frozenset({way}))
            for a, b in ((x, start), (stop, x))
        )
        require(facts.is_real(x) and gone | left <= signs.NONNEGATIVE, "it may be off the stretch")
        self._with_lemma(*self.slope_of(facts, step), step.proof)
        value_at_end(term, name, x, facts)
        if 0 in gone:  # Then its limit there must be its value.
            value_at_end(term, name, start, facts)
        first = self.operations.at_end(facts, term, name, start, way)
        require(first.op != "infinity", "it starts at an infinity")
        rise = signs.POSITIVE if step.symbol == ">" and 0 not in gone else signs.NONNEGATIVE
        found = signs.of_sum(exact_signs(first, facts, facts.signs(first)), rise)
        require(found <= signs.NONNEGATIVE, "it may start below 0")
        return Relation(term, ">=" if 0 in found else ">")


def _supposing(facts: Facts, lemma: Relation, proof: c.Step) -> tuple[Facts, c.Step]:
    are_defined = facts.is_defined(lemma.left) and facts.is_defined(lemma.right)
    require(are_defined, "a lemma may be undefined")
    return facts.given(denial(lemma)), proof


def _paired(cases: list[Facts], steps: tuple[c.Step, ...]) -> list[tuple[Facts, c.Step]]:
    require(len(cases) == len(steps), "a case is missing")
    return list(zip(cases, steps))
