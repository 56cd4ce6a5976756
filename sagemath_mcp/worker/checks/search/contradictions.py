"""Look for a step that shows some facts to contradict each other.

Each method's effort is counted in boxes and in depth, never in seconds, so that what is found doesn't
depend on the machine.
"""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Callable, Iterator

from sage.all import QQ

from ..kernel import certificates as c
from ..kernel import signs, terms
from ..kernel.algebra import Algebra
from ..kernel.balls import is_finite
from ..kernel.calculus import derivative, is_smooth
from ..kernel.facts import Facts
from ..kernel.functions import record_of, substitute
from ..kernel.intervals import is_bounded
from ..kernel.polynomials import atoms_of
from ..kernel.statements import All, Formula, Relation, Some, denial, with_sides
from ..kernel.steps import Checker, between, with_closed_form
from ..kernel.terms import BINDERS, HALF, ONE, PI, ZERO, Term, Unknown
from . import boxes, closed_forms, squares
from .regions import ends_of

_DEPTH = 9
_MAX_ATTEMPTS = 200
_OFTEN_TIGHT = [ZERO, ONE, terms.MINUS_ONE, terms.multiply(HALF, PI), PI, terms.call("exp", ONE)]
Method = Callable[[Facts, Relation, int], Iterator[c.Step]]


class Prover:
    def __init__(self) -> None:
        self._attempts = 0

    def prove(self, facts: Facts, goal: Formula, depth: int = _DEPTH) -> c.Step:
        """Return a step that rules out the goal's denial, or raise Unknown."""
        return self._assuming(facts, denial(goal), [], [], depth)

    def _assuming(
        self, facts: Facts, formula: Formula, aims: list[Relation], choices: list[Some], depth: int
    ) -> c.Step:
        """`aims` are the facts that are worth contradicting, and `choices` are yet to be split."""
        facts, new = facts.given(formula), list(_conjuncts(formula))
        relations = [x for x in new if isinstance(x, Relation) and x.left != x.right] or [
            x for x in new if isinstance(x, Relation)
        ]
        for fact in relations:
            if _holds(facts, c.Clash(fact)):
                return c.Clash(fact)
        aims = [*relations, *aims]
        choices = [*(x for x in new if isinstance(x, Some)), *choices]
        if not choices:
            for fact in aims:
                with contextlib.suppress(Unknown):
                    return self._against(facts, fact, depth)
            # The hypotheses' own alternatives are split only now.
            choices = [
                x for x in facts.choices if not any(part in facts.formulas for part in x.parts)
            ]
        if not choices:
            raise Unknown("no proof was found")
        first, *rest = choices
        return c.Split(
            first, tuple(self._assuming(facts, x, aims, rest, depth) for x in first.parts)
        )

    def _against(self, facts: Facts, fact: Relation, depth: int) -> c.Step:
        if _holds(facts, c.Clash(fact)):
            return c.Clash(fact)
        self._attempts += 1
        if depth < 0 or self._attempts > _MAX_ATTEMPTS or boxes.has_a_point(facts):
            raise Unknown("no proof was found")
        methods: list[Method] = [self._by_closed_forms]
        if not fact.has_infinite_side:
            methods += [self._by_pieces, self._by_forms]
            if not terms.contains(fact.difference, *BINDERS) and facts.is_real(fact.difference):
                methods += [self._by_cases, self._by_sides, self._by_squaring]
                if not boxes.is_level(facts, fact.difference):
                    methods += [self._by_few_boxes, self._by_slope, self._by_order, self._by_boxes]
        for method in methods:
            with contextlib.suppress(Unknown):
                for step in method(facts, fact, depth - 1):
                    return step
        raise Unknown("no proof was found")

    def _lemma(
        self, facts: Facts, relation: Relation, depth: int, then: Callable[[Facts], c.Step]
    ) -> c.Step:
        if not (facts.is_defined(relation.left) and facts.is_defined(relation.right)):
            raise Unknown("a lemma may be undefined")
        return c.Lemma(relation, self.prove(facts, relation, depth), then(facts.given(relation)))

    def _either_way(self, facts: Facts, case: Relation, fact: Relation, depth: int) -> c.Step:
        """A lemma that is false is a case split: the same fact is contradicted in both of its parts."""
        if not facts.is_defined(case.difference):
            raise Unknown("a case may be undefined")
        failing = denial(case)
        assert isinstance(failing, Some)
        steps = tuple(self._aiming(facts, part, fact, depth) for part in failing.parts)
        return c.Lemma(case, c.Split(failing, steps), self._aiming(facts, case, fact, depth))

    def _aiming(self, facts: Facts, formula: Formula, fact: Relation, depth: int) -> c.Step:
        facts = facts.given(formula)
        for each in _conjuncts(formula):
            if isinstance(each, Relation) and _holds(facts, c.Clash(each)):
                return c.Clash(each)
        return self._against(facts, fact, depth)

    def _by_closed_forms(self, facts: Facts, fact: Relation, depth: int) -> Iterator[c.Step]:
        forms, plain = [], fact
        for form, value, now in closed_forms.replacements(
            fact, facts, lambda f, r: self.prove(f, r, 5)
        ):
            assert isinstance(now, Relation)
            changed = (with_closed_form(x, form.term, value) for x in facts.formulas)
            facts, plain = facts.given(*(x for x in changed if x not in facts.formulas)), now
            forms.append(form)
        if plain != fact:
            step = self._against(facts, plain, depth)
            for form in reversed(forms):
                step = c.Replace(form, step)
            yield step

    def _by_pieces(self, facts: Facts, fact: Relation, depth: int) -> Iterator[c.Step]:
        plain = with_sides(fact, facts.unfolded)
        if plain != fact and isinstance(plain, Relation):
            yield c.Unfold(fact, self._against(facts.given(plain), plain, depth + 1))

    def _by_forms(self, facts: Facts, fact: Relation, depth: int) -> Iterator[c.Step]:
        if 0 not in fact.signs and _holds(facts, c.Clash(fact, ZERO)):
            yield c.Clash(fact, ZERO)
        for form in squares.evident_forms(fact, facts):
            if _holds(facts, c.Clash(fact, form)):
                yield c.Clash(fact, form)
        if fact.signs <= signs.REAL and any(atom.args for atom in atoms_of(fact.difference)):
            reduced = Algebra(facts).reduced(fact.difference)
            if _holds(facts, c.Clash(fact, reduced)):
                yield c.Clash(fact, reduced)
            if fact.is_order and not any(atom.args or atom.op == "I" for atom in atoms_of(reduced)):
                lemma = Relation(reduced, _AGAINST[fact.symbol])
                yield self._lemma(facts, lemma, depth, lambda more: _clash(more, fact, reduced))

    def _by_cases(self, facts: Facts, fact: Relation, depth: int) -> Iterator[c.Step]:
        """Take apart the innermost modulus or step whose piece is not known."""
        for part in terms.parts_of(fact.difference):
            record = record_of(part)
            if (
                record
                and part.op in ("abs", "sgn", "unit_step", "max", "min")
                and terms.variables(part)
            ):
                (corner,) = record.corners(*part.args)
                found = facts.signs(corner)
                if found <= signs.REAL and facts.unfolded(part) == part:
                    symbol = ">" if found == signs.NONNEGATIVE else ">="
                    yield self._either_way(facts, Relation(corner, symbol), fact, depth)

    def _by_sides(self, facts: Facts, fact: Relation, depth: int) -> Iterator[c.Step]:
        """A real equation is two inequalities, and an inequation is one of two."""
        gap = fact.difference
        if fact.symbol == "!=" and _roots_in(gap):

            def then(more: Facts) -> c.Step:
                return self._lemma(more, Relation(gap, "<="), depth, lambda f: _clash(f, fact))

            yield self._lemma(facts, Relation(gap, ">="), depth, then)
        for symbol in (">", "<") if fact.symbol == "==" else ():
            with contextlib.suppress(Unknown):
                yield self._lemma(facts, Relation(gap, symbol), depth, lambda f: _clash(f, fact))

    def _by_squaring(self, facts: Facts, fact: Relation, depth: int) -> Iterator[c.Step]:
        """If A < B and A is not negative, then A^2 < B^2, which has a root less."""
        lacking = _lacking(fact)
        roots = _roots_in(lacking) if fact.is_order else []
        if not 0 < len(roots) <= 3:
            return
        summands = lacking.args if lacking.op == "add" else (lacking,)
        with_it = [x for x in summands if roots[0] in atoms_of(x)]
        groups = terms.add(*with_it), terms.add(*(x for x in summands if x not in with_it))
        for first, second in (groups, groups[::-1]):
            squares_apart = terms.subtract(terms.square(first), terms.square(second))
            reduced = Algebra(facts).reduced(squares_apart)
            form = terms.divide(reduced, terms.subtract(first, second))
            form = form if "<" in fact.symbol else terms.negate(form)
            lemma = Relation(reduced, ">" if "=" in fact.symbol else ">=")

            def then(more: Facts, lemma: Relation = lemma, form: Term = form) -> c.Step:
                return self._lemma(more, lemma, depth, lambda most: _clash(most, fact, form))

            if len(_roots_in(reduced)) < len(roots):
                with contextlib.suppress(Unknown):
                    yield self._lemma(facts, Relation(first, lemma.symbol), min(depth, 2), then)

    def _by_few_boxes(self, facts: Facts, fact: Relation, depth: int) -> Iterator[c.Step]:
        yield self._cover(facts, fact, 40)

    def _by_boxes(self, facts: Facts, fact: Relation, depth: int) -> Iterator[c.Step]:
        yield self._cover(facts, fact, 3000 if depth == _DEPTH - 1 else 250)

    def _cover(self, facts: Facts, fact: Relation, budget: int) -> c.Step:
        try:
            return boxes.cover(facts, terms.variables(fact.difference), budget)
        except Unknown:
            self._attempts += budget // 40
            raise

    def _by_order(self, facts: Facts, fact: Relation, depth: int) -> Iterator[c.Step]:
        """Where the variables are in a known order, their differences are not negative either."""
        atoms = list(dict.fromkeys(atoms_of(fact.difference)))
        if 1 < len(atoms) <= 4 and all(
            x.op == "variable" and facts.weak_sign(x) > 0 for x in atoms
        ):
            for one, other in itertools.combinations(atoms, 2):
                if not facts.weak_sign(terms.subtract(one, other)):
                    yield self._either_way(facts, Relation(one, ">=", other), fact, depth)

    def _by_slope(self, facts: Facts, fact: Relation, depth: int) -> Iterator[c.Step]:
        """Where the sides meet, no box will do: follow the derivative away from there."""
        term, names = _lacking(fact), terms.variables(fact.difference)
        if len(names) != 1 or not (fact.is_order and names <= set(facts.box)):
            return
        x = terms.variable(*names)
        ends = ends_of(facts, x)
        for place in _OFTEN_TIGHT:
            is_inside = facts.signs(terms.subtract(x, place)) >= signs.NEGATIVE | signs.POSITIVE
            if is_inside and _is_tight(term, x, place):
                yield self._either_way(facts, Relation(x, ">=", place), fact, depth)
        for start, stop in (ends, ends[::-1]):
            if start.op == "infinity" or not is_finite(
                Facts.ball(substitute(term, {x.data: start}))
            ):
                continue
            inside, way = between(facts, x.data, start, stop)
            slope = terms.multiply(terms.number(way), derivative(term, x.data).formula)
            for symbol in (
                (">=", ">")["=" in fact.symbol :] if is_smooth(term, x.data, inside) else ()
            ):
                with contextlib.suppress(Unknown):
                    proof = self.prove(inside, Relation(slope, symbol), depth)
                    step = c.Slope(
                        term, x.data, c.Stretch(start, stop), symbol, proof, c.Clash(fact)
                    )
                    if _holds(facts, step):
                        yield step
            length = facts.box[x.data]
            if _is_tight(term, x, start) and (
                not is_bounded(length) or length.absolute_diameter() > 0.6
            ):
                middle = QQ((int(4 * float(Facts.ball(start).real().mid())) + 2 * way, 4))
                yield self._either_way(
                    facts, Relation(x, ">=", terms.number(middle)), fact, depth - 1
                )


_AGAINST = {"<": ">=", "<=": ">", ">": "<=", ">=": "<"}


def _conjuncts(formula: Formula) -> Iterator[Relation | Some]:
    if isinstance(formula, All):
        for part in formula.parts:
            yield from _conjuncts(part)
    else:
        yield formula


def _holds(facts: Facts, step: c.Step) -> bool:
    """An inequality about an operation that may be infinite is not meant only where it is finite."""
    if isinstance(step, c.Clash) and step.fact.symbol != "!=":
        operations = closed_forms.operations_in(step.fact.difference)
        if not all(map(facts.is_defined, operations)):
            return False
    try:
        Checker().contradiction(facts, step)
    except Unknown:
        return False
    return True


def _clash(facts: Facts, fact: Relation, form: Term | None = None) -> c.Step:
    Checker().contradiction(facts, c.Clash(fact, form))
    return c.Clash(fact, form)


def _lacking(fact: Relation) -> Term:
    """Return the term that the fact says is negative, or not positive."""
    return fact.difference if "<" in fact.symbol else terms.subtract(fact.right, fact.left)


def _roots_in(term: Term) -> list[Term]:
    found = (x for x in atoms_of(term) if x.op == "abs" or (x.op == "pow" and x.args[1] == HALF))
    return list(dict.fromkeys(found))


def _is_tight(term: Term, x: Term, place: Term) -> bool:
    ball = Facts.ball(substitute(term, {x.data: place}))
    return is_finite(ball) and bool(ball.contains_zero())
