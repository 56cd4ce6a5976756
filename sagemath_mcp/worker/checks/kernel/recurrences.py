"""The second layer of the algebra: the members of a sequence, written in its first ones."""

from __future__ import annotations

from collections.abc import Iterator

from sage.all import QQ, ZZ

from . import signs, terms
from .exponentials import UNIT, Atom, Exponentials
from .facts import Facts
from .functions import build, record_of, substitute, with_args
from .ratios import Monomial, Ratio
from .records import Shift
from .terms import BINDERS, HALF, PI, Term, call

BOUND = terms.variable("the bound one")
_MAX_SHIFT = 2000
_MAX_STEPS = 60  # Of a recurrence, where a variable is in it.


class Recurrences(Exponentials):
    def __init__(self, facts: Facts) -> None:
        super().__init__(facts)
        self._firsts: dict[object, tuple[int, Term]] = {}  # Of each sequence, with its offset.
        self._members: dict[object, Ratio] = {}

    def anchor(self, term: Term) -> None:
        """Meet the first members of each sequence first, so that the later ones are written in them."""
        members = {x: index for x in _outside_binders(term) if (index := _index_of(x)) is not None}
        for member in sorted(members, key=lambda x: self._offset(members[x])[1]):
            self.convert(member)

    def _offset(self, index: Term) -> tuple[Ratio, int]:
        """Split it into the rest and the whole part of its constant."""
        ratio = self.convert(index)
        offset = int(ratio.top.get((), QQ.zero()).floor()) if ratio.is_polynomial else 0
        return ratio.minus(Ratio.constant(offset)), offset

    def _by_recurrence(self, term: Term, shift: Shift) -> Ratio | None:
        place, order = shift.place, len(shift.weights(*term.args))
        moving, offset = self._offset(term.args[place])
        fixed = (self._index(self.convert(x)) for k, x in enumerate(term.args) if k != place)
        family = (term.op, self._index(moving), *fixed)
        if (family, offset) in self._members:
            return self._members[family, offset]

        def back(steps: int) -> Term:
            index = terms.subtract(term.args[place], terms.number(steps))
            return with_args(term, (*term.args[:place], index, *term.args[place + 1 :]))

        first = back(order)
        is_late = order <= offset - self._firsts.setdefault(family, (offset, term))[0] < _MAX_STEPS
        if not (is_late and first.op == term.op and shift.holds(self._facts, *first.args)):
            return None
        parts = (
            terms.multiply(w, back(order - k)) for k, w in enumerate(shift.weights(*first.args))
        )
        value = terms.divide(terms.add(*parts, shift.rest(*first.args)), shift.divisor(*first.args))
        self._members[family, offset] = self.convert(value)
        return self._members[family, offset]

    def _accumulated(self, term: Term) -> Ratio:
        """Of two sums or products that differ only in their ends, the longer has the shorter in it."""
        op, (body, own, start, stop), _ = term
        moving, offset = self._offset(stop)
        plain = substitute(body, {own.data: BOUND})
        family = (op, plain, self._index(self.convert(start)), self._index(moving))
        least, shortest = self._firsts.setdefault(family, (offset, term))
        if not 0 < offset - least < _MAX_STEPS:
            return Ratio.atom(self._number_of((family, offset), Atom(term, "free")))
        indices = (terms.subtract(stop, terms.number(k)) for k in range(offset - least))
        more = (substitute(body, {own.data: k}) for k in indices)
        return self.convert((terms.add if op == "sum" else terms.multiply)(shortest, *more))

    def _is_a_polynomial_in_its_top(self, top: Term, bottom: Term) -> bool:
        """Then an identity reaches the poles of gamma by continuity, as the top moves alone."""
        is_a_count = self._facts.is_whole(bottom) and self._facts.shows(bottom, signs.NONNEGATIVE)
        is_fixed = all(self._facts.is_whole(terms.variable(x)) for x in terms.variables(bottom))
        return is_a_count and is_fixed and self._is_mostly_no_integer(self.convert(top))

    def _can_shift(self, z: Ratio) -> bool:
        """The recurrence fails at poles. An identity in plain variables reaches them by continuity."""
        if not z.is_polynomial:
            return False
        moving = {k: self._atoms[k].term for m in z.top for k, _ in self._without_i(m)}
        if not terms.variables(*moving.values()) and z.rational is None:
            return not Facts.ball(self.term_of(z)).contains_integer()
        are_plain = all(
            self._atoms[k].kind == "free" and x.op == "variable" for k, x in moving.items()
        )
        return are_plain and all(exponent > 0 for monomial in z.top for _, exponent in monomial)

    def _without_i(self, monomial: Monomial) -> Monomial:
        return tuple(pair for pair in monomial if pair != (self._minus_one, HALF.data))

    def _is_mostly_no_integer(self, z: Ratio) -> bool:
        """Say whether it is a constant that is none, or moves with a variable that need not be whole."""
        if not self._can_shift(z) or z.rational in ZZ:
            return False
        monomials = list(map(self._without_i, z.top))
        alone = [self._atoms[m[0][0]].term for m in monomials if len(m) == 1]
        mixed = {self._atoms[atom].term for m in monomials if len(m) > 1 for atom, _ in m}
        is_constant = not terms.variables(*alone, *mixed)
        return is_constant or any(x not in mixed and not self._facts.is_whole(x) for x in alone)

    def _shifted(self, op: str, z: Ratio) -> Ratio:
        """Bring the argument's constant into (0, 1], by the function's recurrence."""
        shift = int(z.top.get((), QQ.zero()).ceil()) - 1 if self._can_shift(z) else 0
        shift = shift if abs(shift) < (_MAX_SHIFT if z.rational is not None else _MAX_STEPS) else 0
        start = z.minus(Ratio.constant(shift))
        result = self._at_start(op, start)
        for k in range(min(shift, 0), max(shift, 0)):
            step = start.plus(Ratio.constant(k))
            if op == "gamma":
                result = result.times(step if shift > 0 else step.inverse())
            else:
                result = result.plus(step.inverse().scaled(1 if shift > 0 else -1))
        return result

    def _at_start(self, op: str, z: Ratio) -> Ratio:
        if z.rational == 1:
            return UNIT if op == "gamma" else self.convert(terms.negate(Term("euler_gamma")))
        if z.rational == HALF.data and op == "gamma":
            return self._power(PI, HALF)
        # Of z and 1 - z, only one gets an atom.
        lead = z.top[max(z.top)] if z.top else 0
        is_mirrored = lead < 0 if z.rational is None else z.rational > HALF.data
        if not (is_mirrored and self._is_mostly_no_integer(z)):
            atom = Atom(call(op, self.term_of(z)), "free")
            return Ratio.atom(self._number_of((op, self._index(z)), atom))
        other, angle = self._shifted(op, UNIT.minus(z)), terms.multiply(PI, self.term_of(z))
        if op == "gamma":
            return self.convert(terms.divide(PI, call("sin", angle))).times(other.inverse())
        return other.minus(self.convert(terms.multiply(PI, build("cot", angle))))


def _outside_binders(term: Term) -> Iterator[Term]:
    for arg in term.args[2:] if term.op in BINDERS else term.args:
        yield from _outside_binders(arg)
    yield term


def _index_of(term: Term) -> Term | None:
    """Return what counts the members of its sequence, if it is in one."""
    if term.op in ("sum", "product"):
        return None if term.args[3].op == "infinity" else term.args[3]
    record = record_of(term) if term.args else None
    return term.args[record.shift.place] if record and record.shift else None
