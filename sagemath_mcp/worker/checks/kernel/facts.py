"""Some formulas that are true at a point, and what follows from them without a search.

Each answer about a term holds at every such point at which the term is defined.
"""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from sage.all import infinity, prod

from . import signs, terms
from .balls import Evaluator, is_finite, signs_of
from .functions import record_of, substitute, with_args
from .intervals import Interval, bound, intervals_of, signs_in
from .polynomials import Fractions, atoms_of, signs_on_line
from .records import HOLOMORPHIC, STEPWISE, Function
from .signs import ANY, NONNEGATIVE, NONZERO, POSITIVE, REAL, Signs
from .statements import COMPLEX, INTEGER, All, Formula, Relation, Some, sides_in
from .terms import BINDERS, ONE, Term, Unknown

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
        for formula in self.formulas:
            self._take(formula)
        rounded = [
            (record.remainder(term, *term.args), term.args[0])
            for term in self._defined
            if (record := record_of(term)) and record.remainder
        ]
        for remainder in [remainder for remainder, argument in rounded if self.is_real(argument)]:
            self._constrain(remainder, NONNEGATIVE)
            self._constrain(terms.subtract(ONE, remainder), POSITIVE)
            self._signs = {}

    def given(self, *formulas: Formula) -> Facts:
        return Facts(self.kinds, (*self.formulas, *formulas))

    def anew(self, name: str, kind: str, *formulas: Formula) -> Facts:
        """Forget all about one variable, and say these things instead."""
        others = (x for x in self.relations if name not in terms.variables(*sides_in(x)))
        return Facts({**self.kinds, name: kind}, (*others, *formulas))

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
        if allowed in (POSITIVE, signs.NEGATIVE) and term.args and self.is_whole(term):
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
            return terms.is_integer(exponent) and exponent.data > 0 and self.is_whole(base)
        if term.op in ("add", "mul"):
            return all(map(self.is_whole, term.args))
        return (
            self.kinds.get(term.data) == INTEGER
            if term.op == "variable"
            else terms.is_integer(term)
        )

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
            return not terms.variables(term) and is_finite(self.ball(term))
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
        if not term.args or term.op in BINDERS:
            return term
        term = with_args(term, tuple(map(self.unfolded, term.args)))
        if (record := record_of(term)) and record.kind != HOLOMORPHIC:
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
        known = self._signs.get(term)
        return (self._narrowed(term, allowed) if known is None else known) <= allowed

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
        if (record := record_of(term)) is None:
            return ANY
        own = record.signs(self, *args) or ANY
        if record.kind != HOLOMORPHIC and (piece := record.definition(self, *args)) is not None:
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

    def _of_integral(self, term: Term) -> Signs:
        body, bound_variable, start, stop = term.args
        if "infinity" in (start.op, stop.op) or not (self.is_real(start) and self.is_real(stop)):
            return ANY
        x = terms.fresh(bound_variable.data, set(self.kinds))
        way = self.weak_sign(terms.subtract(stop, start))
        ends = [Relation(start, "<=", x), Relation(x, "<=", stop)] if way > 0 else []
        plain = (each for each in self.relations if not terms.contains(each.difference, *BINDERS))
        inside = Facts({**self.kinds, x.data: "real"}, (*plain, *ends))
        return REAL if inside.is_real(substitute(body, {bound_variable.data: x})) else ANY

    def _by_constraints(self, term: Term, names: set[str]) -> Iterator[Signs]:
        """Write it as multiples of up to two constraints, and a rest that intervals can bound."""
        if not any(names & terms.variables(given) for given, _ in self.constraints.items()):
            return
        known = [pair for pair in self.constraints.items() if terms.variables(pair[0])]
        fractions = Fractions(_summands(term, *(given for given, _ in known)))
        own = _polynomial(fractions, term)
        others = [(_polynomial(fractions, given), allowed) for given, allowed in known]
        if any(0 not in allowed and own and p and own.divides(p) for p, allowed in others):
            yield NONZERO

        def rests(polynomial: Any, so_far: Signs) -> Iterator[tuple[Any, Signs]]:
            for other, allowed in others:
                for monomial in other.monomials()[:3]:
                    c = polynomial.monomial_coefficient(monomial)
                    if c and monomial != 1:
                        c /= other.monomial_coefficient(monomial)
                        multiple = signs.of_product(allowed, frozenset({int(c.sign())}))
                        yield polynomial - c * other, signs.of_sum(so_far, multiple)

        first = list(rests(own, signs.NAUGHT))
        second = (pair for rest in first if rest[1] < REAL for pair in rests(*rest))
        for rest, so_far in [(own, signs.NAUGHT), *first, *second]:
            if so_far < REAL or rest.is_constant():
                values = self._range(fractions.term_of(rest))
                yield ANY if values is None else signs.of_sum(so_far, signs_in(values))

    def _on_a_line(self, term: Term, names: set[str]) -> Iterator[Signs]:
        x = terms.variable(min(names))
        if term != x and set(atoms_of(term)) == {x} and self.is_real(x):
            yield frozenset(sign for _, sign in self.on_line(term, x))

    def on_line(self, term: Term, x: Term) -> list[tuple[Any, int]]:
        """Leaving out the constraints that are not rational functions of x only covers more points."""
        conditions = [pair for pair in self.constraints.items() if set(atoms_of(pair[0])) == {x}]
        return signs_on_line(term, x, conditions, self.is_whole(x))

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


def margins(record: Function, z: Term) -> list[Term]:
    """Return what is positive where a real argument is off the function's cut."""
    below, above = record.cut[:2] if record.cut else (None, None)
    return [
        *([] if below is None else [terms.subtract(z, terms.number(below))]),
        *([] if above is None else [terms.subtract(terms.number(above), z)]),
    ]


def _is_expanded(term: Term) -> bool:
    is_small_power = (
        term.op == "pow" and terms.is_integer(term.args[1]) and 0 < term.args[1].data < 9
    )
    return is_small_power or term.op in ("add", "mul", "number")


def _summands(*given: Term) -> Iterator[Term]:
    """Yield what the terms are polynomials in."""
    for term in given:
        yield from _summands(*term.args) if _is_expanded(term) else [term]


def _polynomial(fractions: Fractions, term: Term) -> Any:
    if not _is_expanded(term):
        return fractions.ring.gen(fractions.atoms.index(term))
    if term.op == "number":
        return fractions.ring(term.data)
    if term.op == "pow":
        return _polynomial(fractions, term.args[0]) ** int(term.args[1].data)
    parts = [_polynomial(fractions, arg) for arg in term.args]
    return (sum if term.op == "add" else prod)(parts)
