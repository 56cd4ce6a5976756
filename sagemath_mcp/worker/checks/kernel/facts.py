"""Some formulas that are true at a point, and what follows from them without a search.

Each answer about a term holds at every such point at which the term is defined.
"""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from sage.all import infinity

from . import combinations, signs, terms
from .balls import Evaluator, is_finite, signs_of
from .functions import record_of, substitute, with_args
from .hypergeometric import in_simpler_terms
from .intervals import Interval, bound, intervals_of, signs_in
from .polynomials import atoms_of, signs_on_line
from .records import ARITHMETIC, HOLOMORPHIC, STEPWISE, Function
from .signs import ANY, NONNEGATIVE, NONZERO, POSITIVE, REAL, Signs
from .statements import COMPLEX, INTEGER, All, Formula, Relation, Some, sides_in, with_sides
from .terms import BINDERS, ONE, Term, Unknown, require

BITS = 128
_MAX_PARTS = 300  # Of a term that is expanded, in the hope of seeing its sign.


class Facts:
    def __init__(self, kinds: Mapping[str, str], formulas: Iterable[Formula] = ()) -> None:
        self.kinds, self.formulas = dict(kinds), tuple(formulas)
        self.relations: list[Relation] = []
        self.choices: list[Some] = []
        self.constraints: dict[Term, Signs] = {}
        self._defined: dict[Term, None] = {}
        self._signs: dict[Term, Signs] = {}
        self._shown: dict[tuple[Term, Signs], bool] = {}
        for formula in self.formulas:
            self._take(formula)
        for term, allowed in list(self._implied()):
            self._constrain(term, allowed)
        self._signs, self._shown = {}, {}

    def _implied(self) -> Iterator[tuple[Term, Signs]]:
        """By rounding a real number, or by a bound on its modulus."""
        for term in self._defined:
            if (record := record_of(term)) and record.remainder and self.is_real(*term.args):
                yield (remainder := record.remainder(term, *term.args)), NONNEGATIVE
                yield terms.subtract(ONE, remainder), POSITIVE
        for each in self.relations:
            small, large = (each.left, each.right)[:: 1 if "<" in each.symbol else -1]
            if each.is_order and small.op == "abs" and not each.has_infinite_side:
                allowed = NONNEGATIVE if "=" in each.symbol else POSITIVE
                both = (*small.args, terms.negate(*small.args)) if self.is_real(*small.args) else ()
                yield from ((terms.add(large, x), allowed) for x in both)

    def given(self, *formulas: Formula) -> Facts:
        return facts_of(self.kinds, (*self.formulas, *formulas))

    def anew(self, name: str, kind: str, *formulas: Formula) -> Facts:
        """Forget all about one variable, and say these things instead."""
        others = (x for x in self.relations if name not in terms.variables(*sides_in(x)))
        return facts_of({**self.kinds, name: kind}, (*others, *formulas))

    def putting(self, name: str, value: Term, new: Mapping[str, str]) -> Facts:
        """Put a value in place of a variable. It may have new variables, of these kinds."""
        kinds = {**{x: kind for x, kind in self.kinds.items() if x != name}, **new}
        require(not set(new) & set(self.kinds), "a new variable is not new")
        require(terms.variables(value) <= set(kinds), "a value depends on its own variable")
        changed = (
            with_sides(x, lambda side: substitute(side, {name: value})) for x in self.formulas
        )
        return facts_of(kinds, changed)

    def counting(self, k: Term, start: Term, stop: Term) -> Facts:
        """Let a new variable run through a range, which must not run backwards."""
        ends = [Relation(k, ">=", start)]
        if stop != terms.infinity(1):
            count = terms.add(terms.subtract(stop, start), ONE)
            is_forward = self.is_whole(stop) and self.shows(count, NONNEGATIVE)
            require(is_forward and self.is_defined(stop), "it may run backwards")
            ends.append(Relation(k, "<=", stop))
        require(self.is_whole(start) and self.is_defined(start), "it may not start at an integer")
        require(k.data not in terms.variables(start, stop), "a range depends on its own variable")
        return self.anew(k.data, INTEGER, *ends)

    def _within(self, term: Term) -> tuple[Facts, Term] | None:
        """Return the facts on the range of a finite sum or product, with its body."""
        body, own, start, stop = term.args
        if term.op not in ("sum", "product") or stop.op == "infinity":
            return None
        k = terms.fresh(own.data, {*self.kinds, *terms.variables(term)})
        plain = (each for each in self.relations if not terms.contains(each.difference, *BINDERS))
        try:
            inner = facts_of(self.kinds, plain).counting(k, start, stop)
        except Unknown:
            return None
        return inner, substitute(body, {own.data: k})

    def _take(self, formula: Formula) -> None:
        if isinstance(formula, All):
            for part in formula.parts:
                self._take(part)
        elif isinstance(formula, Some):
            self.choices.append(formula)
        else:
            self.relations.append(formula)
            for side in (formula.left, formula.right):
                self._take_as_defined(side)
            if not formula.has_infinite_side and formula.left != formula.right:
                self._constrain(formula.difference, formula.signs)
                for side in (formula.left, formula.right) if formula.is_order else ():
                    self._constrain(side, REAL)

    def _constrain(self, term: Term, allowed: Signs) -> None:
        self.constraints[term] = self.constraints.get(term, ANY) & allowed
        is_power = term.op == "pow" and term.args[1].op == "number" and term.args[1].data != 0
        if 0 not in allowed and (is_power or term.op in ("mul", "abs")):
            for factor in term.args[:1] if is_power else term.args:
                self._constrain(factor, NONZERO)
        if allowed in (POSITIVE, signs.NEGATIVE) and term.args and self._is_a_count(term):
            closer = terms.subtract(term if allowed == POSITIVE else terms.negate(term), ONE)
            self._constrain(closer, NONNEGATIVE)

    def _take_as_defined(self, term: Term) -> None:
        if not term.args or term in self._defined:
            return
        self._defined[term] = None
        if term.op in ("sum", "product") and not terms.contains(
            terms.add(*term.args[2:]), "infinity"
        ):
            self._constrain(terms.add(terms.subtract(term.args[3], term.args[2]), ONE), NONNEGATIVE)
        # A derivative's formula may be undefined where the derivative is not.
        for arg in term.args[2:] if term.op in BINDERS else term.args[term.op == "derivative" :]:
            self._take_as_defined(arg)
        if term.op == "pow" and term.args[1].op == "number" and term.args[1].data < 0:
            self._constrain(term.args[0], NONZERO)
        elif (record := record_of(term)) and record.poles:
            for pole in record.poles(*term.args):
                self._constrain(pole, NONZERO)

    def is_real(self, term: Term) -> bool:
        return self.shows(term, REAL)

    def is_nonzero(self, term: Term) -> bool:
        return self.shows(term, NONZERO)

    def is_whole(self, term: Term) -> bool:
        if term.op == "pow":
            base, exponent = term.args
            is_a_power = self.is_whole(base) and self.is_whole(exponent)
            return is_a_power and (base == terms.MINUS_ONE or self.shows(exponent, NONNEGATIVE))
        if term.op in ("add", "mul"):
            return all(map(self.is_whole, term.args))
        record = record_of(term) if term.args else None
        return bool(record.is_whole(self, *term.args)) if record else self._is_a_count(term)

    def _is_a_count(self, term: Term) -> bool:
        """Say whether it is whole by its form alone, which can be asked before all facts are taken."""
        if term.op == "pow":
            base, exponent = term.args
            return terms.is_integer(exponent) and exponent.data > 0 and self._is_a_count(base)
        if term.op in ("add", "mul", "gcd", "lcm", "mod"):
            return all(map(self._is_a_count, term.args))
        if term.op == "variable":
            return self.kinds.get(term.data) == INTEGER
        return terms.is_integer(term) or term.op in ("floor", "ceil")

    def weak_sign(self, term: Term) -> int:
        """Return 1 if it is never negative, -1 if it is never positive, and otherwise 0."""
        return 1 if self.shows(term, NONNEGATIVE) else -self.shows(term, signs.NONPOSITIVE)

    def strict_sign(self, term: Term) -> int:
        if self.shows(term, POSITIVE) or self.shows(term, signs.NEGATIVE):
            return 1 if self.shows(term, POSITIVE) else -1
        raise Unknown("a sign is not known")

    def is_defined(self, term: Term) -> bool:
        """Say whether it has a finite value at every point."""
        if term.op == "variable":
            return term.data in self.kinds
        if term.op in BINDERS:  # It may be infinite, though it stands in a relation.
            if not terms.variables(term):
                return is_finite(self.ball(term))
            return (found := self._within(term)) is not None and found[0].is_defined(found[1])
        if term in self._defined or (not terms.variables(term) and is_finite(self.ball(term))):
            return True
        if not term.args or not all(map(self.is_defined, term.args)):
            return False
        if term.op == "pow":
            base, exponent = term.args
            allowed = NONNEGATIVE if self.is_whole(exponent) else POSITIVE
            return self.shows(exponent, allowed) or self.is_nonzero(base)
        if (record := record_of(term)) is None:
            return term.op in ("add", "mul")
        if record.poles:
            return all(map(self.is_nonzero, record.poles(*term.args)))
        return bool(record.is_defined(self, *term.args))

    def unfolded(self, term: Term) -> Term:
        """Return an equal term, in which each function that has corners is its piece, if one is known."""
        if term.op in BINDERS:
            return term._replace(args=(*term.args[:2], *map(self.unfolded, term.args[2:])))
        if not term.args:
            return term
        term = with_args(term, tuple(map(self.unfolded, term.args)))
        if term.op == "hypergeometric":
            return in_simpler_terms(self, term) or term
        if (record := record_of(term)) and record.kind not in (HOLOMORPHIC, ARITHMETIC):
            if (piece := record.definition(self, *term.args)) is not None:
                return self.unfolded(piece)
        return term

    @staticmethod
    @functools.lru_cache(maxsize=512)
    def ball(term: Term, bits: int = BITS) -> Any:
        evaluator = Evaluator(bits)
        try:
            return evaluator.value(term, {})
        except Unknown:
            return evaluator.undefined()

    def signs(self, term: Term) -> Signs:
        if term not in self._signs:
            self._signs[term] = self._narrowed(term, frozenset())
        return self._signs[term]

    def shows(self, term: Term, allowed: Signs) -> bool:
        if term in self._signs:
            return self._signs[term] <= allowed
        if (term, allowed) not in self._shown:
            self._shown[term, allowed] = self._narrowed(term, allowed) <= allowed
        return self._shown[term, allowed]

    def _narrowed(self, term: Term, enough: Signs) -> Signs:
        if term.op == "number":
            return frozenset({int(term.data.sign())})
        found = self.constraints.get(term, ANY)
        for more in self._evidence(term):
            found &= more
            # A constraint's own sign is no reason to stop: it may be what is contradicted.
            if found <= enough or (len(found) == 1 and term not in self.constraints):
                break
        return found

    def _evidence(self, term: Term) -> Iterator[Signs]:
        """Yield sets, each of which holds the term's sign; the cheapest first."""
        names = terms.variables(term)
        if not names:
            yield signs_of(self.ball(term))
        yield self._by_form(term)
        if not names:
            yield ANY if terms.contains(term, *BINDERS) else signs_of(self.ball(term, 8 * BITS))
            return
        if (values := self.range_of(term)) is not None:
            yield signs_in(values)
        if sum(1 for _ in terms.parts_of(term)) <= _MAX_PARTS:
            with contextlib.suppress(Unknown):
                yield from self._by_constraints(term, names)
                yield from self._on_a_line(term, names)
                yield from self._by_factors(term, names)

    def _by_factors(self, term: Term, names: set[str]) -> Iterator[Signs]:
        if term.op != "add":
            return
        if term.args[-1].op == "number" and not self._by_form(term) <= REAL:
            size = self.unfolded(terms.call("abs", terms.add(*term.args[:-1])))
            margin = terms.subtract(terms.number(abs(term.args[-1].data)), size)
            if (
                terms.contains(size, "abs")
                and self._by_form(margin) <= REAL
                and self.shows(margin, POSITIVE)
            ):
                yield NONZERO
        if len(names) > 1 and len(parts := combinations.factors(term)) > 1:
            yield functools.reduce(signs.of_product, map(self.signs, parts))

    def _by_form(self, term: Term) -> Signs:
        op, args = term.op, term.args
        if op == "variable":
            return ANY if self.kinds.get(term.data, COMPLEX) == COMPLEX else REAL
        if op in ("add", "mul"):
            join = signs.of_sum if op == "add" else signs.of_product
            return functools.reduce(join, map(self.signs, args))
        if op == "pow":
            return self._of_power(*args)
        if op == "integrate":
            return self._of_integral(term)
        if op in ("sum", "product"):
            return self._of_range(term)
        if (record := record_of(term)) is None:
            return ANY
        own = record.signs(self, *args) or ANY
        if (
            record.kind not in (HOLOMORPHIC, ARITHMETIC)
            and (piece := record.definition(self, *args)) is not None
        ):
            own &= self.signs(piece)
        return own & REAL if self._stays_real(record, args) else own

    def _stays_real(self, record: Function, args: tuple[Term, ...]) -> bool:
        if record.kind not in (HOLOMORPHIC, STEPWISE) or not all(map(self.is_real, args)):
            return False
        if record.has_index and not self.is_whole(args[0]):
            return False
        allowed = NONNEGATIVE if record.cut and (record.cut.is_closed or record.poles) else POSITIVE
        return all(self.shows(margin, allowed) for margin in margins(record, args[-1]))

    def _of_power(self, base: Term, exponent: Term) -> Signs:
        of_base, of_exponent = self.signs(base), self.signs(exponent)
        if of_base <= REAL and terms.is_integer(exponent):
            found: Signs = frozenset(sign ** (2 + int(exponent.data) % 2) for sign in of_base)
        elif of_base <= NONNEGATIVE and of_exponent <= REAL:
            found = of_base
        elif of_base <= REAL and self.is_whole(exponent):
            found = REAL
        else:
            found = ANY
        if 0 not in of_base or of_exponent <= signs.NONPOSITIVE:
            found -= signs.NAUGHT
        return found | POSITIVE if 0 in of_exponent else found

    def _of_range(self, term: Term) -> Signs:
        found = self._within(term)
        each = found[0].signs(found[1]) if found else ANY
        if term.op == "product":
            return each | POSITIVE if each <= NONNEGATIVE else REAL if each <= REAL else ANY
        if not each <= REAL:
            return ANY
        has_terms = self.shows(terms.subtract(term.args[3], term.args[2]), NONNEGATIVE)
        return each | signs.of_sum(each, each) | (frozenset() if has_terms else signs.NAUGHT)

    def _of_integral(self, term: Term) -> Signs:
        body, bound_variable, start, stop = term.args
        if "infinity" in (start.op, stop.op) or not (self.is_real(start) and self.is_real(stop)):
            return ANY
        x = terms.fresh(bound_variable.data, set(self.kinds))
        way = self.weak_sign(terms.subtract(stop, start))
        ends = [Relation(start, "<=", x), Relation(x, "<=", stop)] if way > 0 else []
        plain = (each for each in self.relations if not terms.contains(each.difference, *BINDERS))
        inside = Facts({**self.kinds, x.data: "real"}, (*plain, *ends))
        each = inside.signs(substitute(body, {bound_variable.data: x}))
        if not each <= REAL:
            return ANY
        return each | signs.NAUGHT if way > 0 else REAL

    def _by_constraints(self, term: Term, names: set[str]) -> Iterator[Signs]:
        if any(names & terms.variables(given) for given in self.constraints):
            known = tuple(pair for pair in self.constraints.items() if terms.variables(pair[0]))
            for rest, so_far in combinations.splittings(term, known):
                values = self._range(rest)
                yield ANY if values is None else signs.of_sum(so_far, signs_in(values))

    def _on_a_line(self, term: Term, names: set[str]) -> Iterator[Signs]:
        x = terms.variable(min(names))
        if term != x and set(atoms_of(term)) == {x} and self.is_real(x):
            yield frozenset(sign for _, sign in self.on_line(term, x))

    def on_line(self, term: Term, x: Term) -> list[tuple[Any, int]]:
        """Leaving out the constraints that are not rational functions of x only covers more points."""
        conditions = (pair for pair in self.constraints.items() if set(atoms_of(pair[0])) == {x})
        return signs_on_line(term, x, tuple(conditions), self.is_whole(x))

    def range_of(self, term: Term) -> Interval | None:
        """None unless it is shown to be real."""
        return self._range(term, self.signs)

    def _range(self, term: Term, ask: Any = None) -> Interval | None:
        try:
            return bound(term, self.box, BITS, ask)
        except Unknown:
            return None

    @functools.cached_property
    def box(self) -> dict[str, Interval]:
        """It holds the real variables' values."""
        field = intervals_of(BITS)
        box = {
            name: field(-infinity, infinity)
            for name, kind in self.kinds.items()
            if kind != COMPLEX or self.constraints.get(terms.variable(name), ANY) <= REAL
        }
        for _ in range(min(len(box), 3)):
            for term, allowed in self.constraints.items():
                for summand in (
                    (term.args if term.op == "add" else [term]) if allowed < REAL else ()
                ):
                    with contextlib.suppress(Unknown):
                        self._tighten(box, summand, term, allowed)
        return box

    def _tighten(self, box: dict[str, Interval], summand: Term, term: Term, allowed: Signs) -> None:
        """Use that c*x, or c*abs(x), and the rest of the term add up to something of known sign."""
        is_multiple = (
            summand.op == "mul" and len(summand.args) == 2 and summand.args[1].op == "number"
        )
        moving, c = summand.args if is_multiple else (summand, ONE)
        x = moving.args[0] if moving.op == "abs" else moving
        if x.op != "variable" or x.data not in box or not c.data:
            return
        rest = list(term.args if term.op == "add" else [term])
        rest.remove(summand)
        edge = bound(terms.divide(terms.add(*rest), terms.negate(c)), box, BITS)
        past = signs.of_product(allowed, frozenset({int(c.data.sign())}))  # Of moving - edge.
        low, high = (
            -infinity if -1 in past else edge.lower(),
            infinity if 1 in past else edge.upper(),
        )
        if moving.op == "abs":
            low = -high
        if self.is_whole(x):
            is_open = 0 not in past
            low = low if low == -infinity else low.floor() + 1 if is_open else low.ceil()
            high = high if high == infinity else high.ceil() - 1 if is_open else high.floor()
        old = box[x.data]
        if max(low, old.lower()) <= min(high, old.upper()):  # Otherwise there is no point at all.
            box[x.data] = old.parent()(max(low, old.lower()), min(high, old.upper()))


def facts_of(kinds: Mapping[str, str], formulas: Iterable[Formula]) -> Facts:
    """The search, the kernel and the telling of a proof meet the same facts, and share their signs."""
    return _shared(tuple(kinds.items()), tuple(formulas))


@functools.lru_cache(maxsize=512)
def _shared(kinds: tuple[tuple[str, str], ...], formulas: tuple[Formula, ...]) -> Facts:
    return Facts(dict(kinds), formulas)


def margins(record: Function, z: Term) -> list[Term]:
    """Return what is positive where a real argument is off the function's cut."""
    below, above = record.cut[:2] if record.cut else (None, None)
    return [
        *([] if below is None else [terms.subtract(z, terms.number(below))]),
        *([] if above is None else [terms.subtract(terms.number(above), z)]),
    ]
