"""Look for a step that shows some facts to contradict each other.

Each method's effort is counted in boxes and in depth, never in seconds, so that what is found doesn't
depend on the machine.
"""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator, Mapping

from ..kernel import certificates as c
from ..kernel import signs, terms
from ..kernel.algebra import Algebra
from ..kernel.facts import Facts, margins
from ..kernel.functions import build, record_of
from ..kernel.induction import moved
from ..kernel.polynomials import Fractions, atoms_of
from ..kernel.statements import All, Formula, Relation, Some, denial, with_sides
from ..kernel.steps import Checker, by_parts, restated, with_value
from ..kernel.terms import BINDERS, HALF, ZERO, Term, Unknown, require
from . import boxes, closed_forms, inequalities, integers, squares
from .induction import by_induction
from .regions import Values
from .slopes import by_slope

_DEPTH = 9
_MAX_ATTEMPTS = 200
Method = Callable[["Prover", Facts, Relation, int], Iterator[c.Step]]


class Prover:
    def __init__(self) -> None:
        self._attempts = 0
        self.suspects: list[Values] = []  # Where what it tried to show seemed to fail.
        self.descending: set[str] = set()
        self.residues: set[str] = set()

    def prove(self, facts: Facts, goal: Formula, depth: int = _DEPTH) -> c.Step:
        """Return a step that rules out the goal's denial, or raise Unknown."""
        return self._assuming(facts, denial(goal), [], [], depth)

    def refute(self, kinds: Mapping[str, str], hypotheses: tuple[Formula, ...]) -> c.Step:
        return self._assuming(Facts(kinds), All(hypotheses), [], [], _DEPTH)

    def _assuming(
        self, facts: Facts, formula: Formula, aims: list[Relation], choices: list[Some], depth: int
    ) -> c.Step:
        """`aims` are the facts that are worth contradicting, and `choices` are yet to be split."""
        facts, new = facts.given(formula), list(_conjuncts(formula))
        relations = [x for x in new if isinstance(x, Relation) and x.left != x.right] or [
            x for x in new if isinstance(x, Relation)
        ]
        for fact in relations:
            if self.holds(facts, c.Clash(fact)):
                return c.Clash(fact)
        aims = [*relations, *aims]
        choices = [*(x for x in new if isinstance(x, Some)), *choices]
        if not choices:
            for fact in aims:
                with contextlib.suppress(Unknown):
                    return self.against(facts, fact, depth)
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

    def against(self, facts: Facts, fact: Relation, depth: int) -> c.Step:
        if self.holds(facts, c.Clash(fact)):
            return c.Clash(fact)
        self._attempts += 1
        if depth < 0 or self._attempts > _MAX_ATTEMPTS or boxes.has_a_point(facts):
            raise Unknown("no proof was found")
        for method in _methods(facts, fact):
            with contextlib.suppress(Unknown):
                for step in method(self, facts, fact, depth - 1):
                    return step
        raise Unknown("no proof was found")

    @staticmethod
    def holds(facts: Facts, step: c.Step) -> bool:
        if (
            isinstance(step, c.Clash)
            and step.fact.symbol != "!="
            and not _is_finite(facts, step.fact)
        ):
            return False
        try:
            Checker().contradiction(facts, step)
        except Unknown:
            return False
        return True

    def _lemma(
        self, facts: Facts, relation: Relation, depth: int, then: Callable[[Facts], c.Step]
    ) -> c.Step:
        if not (facts.is_defined(relation.left) and facts.is_defined(relation.right)):
            raise Unknown("a lemma may be undefined")
        return c.Lemma(relation, self.prove(facts, relation, depth), then(facts.given(relation)))

    def either_way(self, facts: Facts, case: Relation, fact: Relation, depth: int) -> c.Step:
        """A lemma that is false is a case split: the same fact is contradicted in both of its parts."""
        if not facts.is_defined(case.difference):
            raise Unknown("a case may be undefined")
        failing = denial(case)
        if not isinstance(failing, Some):
            return c.Lemma(
                case,
                self._aiming(facts, failing, fact, depth),
                self._aiming(facts, case, fact, depth),
            )
        steps = tuple(self._aiming(facts, part, fact, depth) for part in failing.parts)
        return c.Lemma(case, c.Split(failing, steps), self._aiming(facts, case, fact, depth))

    def _aiming(self, facts: Facts, formula: Formula, fact: Relation, depth: int) -> c.Step:
        facts = facts.given(formula)
        for each in _conjuncts(formula):
            if isinstance(each, Relation) and self.holds(facts, c.Clash(each)):
                return c.Clash(each)
        return self.against(facts, fact, depth)

    def _by_closed_forms(self, facts: Facts, fact: Relation, depth: int) -> Iterator[c.Step]:
        forms, plain = [], fact
        for form, value, now in closed_forms.replacements(
            fact, facts, lambda f, r: self.prove(f, r, 5)
        ):
            assert isinstance(now, Relation)
            facts, plain = with_value(facts, form.term, value), now
            forms.append(form)
        if plain != fact:
            step = self.against(facts, plain, depth)
            for form in reversed(forms):
                step = c.Replace(form, step)
            yield step

    def _by_pieces(self, facts: Facts, fact: Relation, depth: int) -> Iterator[c.Step]:
        plain = with_sides(fact, facts.unfolded)
        if plain != fact:
            yield c.Unfold(fact, self.against(facts.given(plain), plain, depth + 1))

    def _by_forms(self, facts: Facts, fact: Relation, depth: int) -> Iterator[c.Step]:
        if 0 not in fact.signs and self.holds(facts, c.Clash(fact, ZERO)):
            yield c.Clash(fact, ZERO)
        for form in squares.evident_forms(fact, facts):
            if self.holds(facts, c.Clash(fact, form)):
                yield c.Clash(fact, form)
        if fact.signs <= signs.REAL and any(atom.args for atom in atoms_of(fact.difference)):
            reduced = Algebra(facts).reduced(fact.difference)
            if self.holds(facts, c.Clash(fact, reduced)):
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
                and terms.variables(part) <= set(facts.kinds)
            ):
                (corner,) = record.corners(*part.args)
                found = facts.signs(corner)
                if found <= signs.REAL and facts.unfolded(part) == part:
                    symbol = ">" if found == signs.NONNEGATIVE else ">="
                    yield self.either_way(facts, Relation(corner, symbol), fact, depth)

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

    def _by_squares(self, facts: Facts, fact: Relation, depth: int) -> Iterator[c.Step]:
        """Sides that aren't negative are equal if their squares are."""
        sides = fact.left, fact.right
        if fact.symbol == "!=" and all(map(_roots_in, sides)):
            lemma = Relation(terms.square(fact.left), "==", terms.square(fact.right))
            if all(facts.shows(x, signs.NONNEGATIVE) for x in sides):
                yield self._lemma(facts, lemma, 0, lambda more: self._polynomial(more, fact))

    def _by_polynomials(self, facts: Facts, fact: Relation, depth: int) -> Iterator[c.Step]:
        yield self._polynomial(facts, fact)

    def _polynomial(self, facts: Facts, fact: Relation) -> c.Step:
        self._attempts += 2
        return c.Polynomial(fact, inequalities.refutation(facts, fact, self.suspects))

    def _by_domains(self, facts: Facts, fact: Relation, depth: int) -> Iterator[c.Step]:
        """Show that the innermost root or logarithm of which it isn't known is real."""
        for part in terms.parts_of(fact.difference):
            if part.op in BINDERS or not terms.variables(part) <= set(facts.kinds):
                continue
            if part.op == "pow" and not facts.is_whole(part.args[1]):
                needed = [part.args[0]]
            else:
                record = record_of(part) if part.args else None
                needed = margins(record, part.args[-1]) if record else []
            for margin in (x for x in needed if not facts.shows(x, signs.NONNEGATIVE)):
                require(facts.is_real(margin), "it may not be real")
                rest = functools.partial(self.against, fact=fact, depth=depth + 1)
                yield self._lemma(facts, Relation(margin, ">="), min(depth, 3), rest)
                return

    def _by_parts(self, facts: Facts, fact: Relation, depth: int) -> Iterator[c.Step]:
        names = [x for x in sorted(terms.variables(fact.difference)) if x not in facts.box]
        if 0 < len(names) < 3 and terms.contains(fact.difference, "abs", "real_part", "imag_part"):
            x, y = (terms.fresh(f"{names[0]}_{part}", set(facts.kinds)) for part in ("re", "im"))
            plain = moved(fact, names[0], terms.add(x, terms.multiply(terms.I, y)))
            then = self.against(by_parts(facts, names[0], x.data, y.data), plain, depth + 1)
            yield c.Parts(names[0], x.data, y.data, then)

    def _by_putting(self, facts: Facts, fact: Relation, depth: int) -> Iterator[c.Step]:
        for given in facts.relations:
            x, value = given.left, given.right
            if x.op == "variable" and given.symbol == "==" and value.op != "infinity":
                if x.data in terms.variables(fact.difference) - terms.variables(value):
                    rest = facts.putting(x.data, value, {})
                    yield c.Put(given, self.against(rest, moved(fact, x.data, value), depth + 1))

    def _by_zeros(self, facts: Facts, fact: Relation, depth: int) -> Iterator[c.Step]:
        """A recurrence, or a power's limit, may be known only where a variable is not 0."""
        parts = list(terms.parts_of(fact.difference))
        needed = [x.args[-1] for x in parts if x.op.startswith("bessel") and fact.symbol == "!="]
        for limit in (x for x in parts if x.op == "limit"):
            powers = (x for x in terms.parts_of(limit.args[0]) if x.op == "pow")
            needed += [
                x.args[0] for x in powers if limit.args[1].data in terms.variables(x.args[1])
            ]
        for z in dict.fromkeys(x for x in needed if x.op == "variable" and x.data in facts.kinds):
            if facts.signs(z) > signs.NAUGHT:
                case = Relation(z, ">" if facts.signs(z) == signs.REAL else "!=")
                yield self.either_way(facts, case, fact, depth)

    def _by_numerator(self, facts: Facts, fact: Relation, depth: int) -> Iterator[c.Step]:
        """Its derivatives are simpler than a quotient's."""
        fractions = Fractions(atoms_of(fact.difference))
        top, bottom = map(fractions.term_of, fractions.sides(fact.difference))
        is_worth_it = terms.variables(bottom) and not terms.contains(top, "log", "arctan", "arcsin")
        if fact.is_order and is_worth_it and any(x.args for x in fractions.atoms):
            sign = terms.number(facts.strict_sign(bottom))
            lemma = Relation(terms.multiply(sign, top), _AGAINST[fact.symbol])
            form = Term("mul", (sign, lemma.left, terms.invert(bottom)))
            yield self._lemma(facts, lemma, depth, lambda more: _clash(more, fact, form))

    def _by_logarithms(self, facts: Facts, fact: Relation, depth: int) -> Iterator[c.Step]:
        sides = fact.left, fact.right
        has_powers = any(
            x.op == "exp" or (x.op == "pow" and terms.variables(x.args[1]))
            for x in atoms_of(*sides)
        )
        if has_powers and all(x.op != "add" and facts.shows(x, signs.POSITIVE) for x in sides):
            new = with_sides(fact, functools.partial(build, "log"))
            plain = with_sides(new, functools.partial(_logarithm, facts=facts))
            rest = restated(facts.given(new), new, plain)
            yield c.Logarithms(fact, c.Restate(new, plain, self.against(rest, plain, depth)))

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


def _methods(facts: Facts, fact: Relation) -> Iterator[Method]:
    """The cheap ones come first, and those whose proofs read best."""
    yield from (Prover._by_closed_forms, Prover._by_putting)
    if fact.has_infinite_side:
        return
    gap = fact.difference
    yield from (integers.by_periods, integers.by_multiples, Prover._by_pieces, Prover._by_forms)
    yield Prover._by_zeros
    if fact.symbol != "!=" or terms.variables(gap) <= set(facts.box):
        yield Prover._by_domains
    is_real = facts.is_real(gap)
    is_plain = is_real and not terms.contains(gap, *BINDERS)
    if is_real and _is_finite(facts, fact):
        yield Prover._by_squares
        yield from [Prover._by_polynomials] if terms.variables(gap) else []
    yield from (Prover._by_parts, by_induction, integers.by_parity, Prover._by_cases)
    if is_plain:
        yield Prover._by_sides
        if not boxes.is_level(facts, gap):
            yield from (Prover._by_few_boxes, Prover._by_logarithms)
            yield from (Prover._by_numerator, by_slope, Prover._by_boxes)


_AGAINST = {"<": ">=", "<=": ">", ">": "<=", ">=": "<"}


def _conjuncts(formula: Formula) -> Iterator[Relation | Some]:
    if isinstance(formula, All):
        for part in formula.parts:
            yield from _conjuncts(part)
    else:
        yield formula


def _is_finite(facts: Facts, fact: Relation) -> bool:
    """An inequality about an operation that may be infinite is not meant only where it is finite."""
    return all(map(facts.is_defined, closed_forms.operations_in(fact.difference)))


def _clash(facts: Facts, fact: Relation, form: Term | None = None) -> c.Step:
    Checker().contradiction(facts, c.Clash(fact, form))
    return c.Clash(fact, form)


def _logarithm(term: Term, facts: Facts) -> Term:
    """Take apart the logarithm of a product or a power."""
    if term.op != "log":
        return term
    (x,) = term.args
    if x.op == "exp":
        return x.args[0]
    parts = x.args if x.op == "mul" else x.args[:1]
    if x.op not in ("mul", "pow") or not all(facts.shows(part, signs.POSITIVE) for part in parts):
        return term
    logarithms = [_logarithm(build("log", part), facts) for part in parts]
    return terms.add(*logarithms) if x.op == "mul" else terms.multiply(x.args[1], *logarithms)


def _roots_in(term: Term) -> list[Term]:
    found = (x for x in atoms_of(term) if x.op == "abs" or (x.op == "pow" and x.args[1] == HALF))
    return list(dict.fromkeys(found))
