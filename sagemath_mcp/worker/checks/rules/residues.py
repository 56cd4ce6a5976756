"""Relations that are periodic in their integers need be tried only on one period."""

from __future__ import annotations

import contextlib
import copy
import functools
import itertools
import math
from typing import Any

from sage.all import QQ, ZZ, euler_phi, lcm

from ..kernel import signs, terms
from ..kernel.balls import is_finite
from ..kernel.facts import Facts
from ..kernel.functions import build, record_of, substitute
from ..kernel.polynomials import Fractions, atoms_of
from ..kernel.relations import exact_signs
from ..kernel.statements import Relation
from ..kernel.terms import ONE, PI, Term, Unknown, number, require

NAME = "the rule for residues: what is periodic in an integer is tried on a whole period, or range"

_MAX_POINTS = 8000
_MAX_MODULUS = 10**5


def ranges_ruled_out(facts: Facts, modulus: int) -> dict[str, range]:
    """Return the values that were tried. Raises Unknown if the facts may hold for some."""
    cycles = _Cycles(facts)
    periodic: list[Relation] = []
    for relation in facts.relations:
        for form in _consequences(relation, modulus, facts):
            with contextlib.suppress(Unknown):
                cycles, periodic = cycles.covering(form.difference), [*periodic, form]
                break
    names = sorted(terms.variables(*(each.difference for each in periodic)))
    ranges = {name: cycles.range_of(name) for name in names}
    require(math.prod(map(len, ranges.values())) <= _MAX_POINTS, "the period is too long")
    require(_never_hold(tuple(periodic), tuple(ranges.items())), "some residues are not ruled out")
    return ranges


def _consequences(relation: Relation, modulus: int, facts: Facts) -> list[Relation]:
    if relation.has_infinite_side or relation.left == relation.right:
        return []
    found, (left, right) = [relation], (relation.left, relation.right)
    if relation.symbol == "==" and modulus > 1:
        found.append(Relation(build("mod", relation.difference, number(modulus)), "=="))
    if (left.op, relation.symbol, right) == ("is_prime", "==", ONE):
        (prime,) = left.args
        others = (q for q in ZZ(modulus).prime_divisors() if facts.is_nonzero(_less(prime, q)))
        found.append(Relation(build("gcd", prime, number(math.prod(others))), "==", ONE))
    return found


def _less(term: Term, amount: Any) -> Term:
    return terms.subtract(term, number(amount))


@functools.lru_cache(maxsize=64)  # The search has asked before the kernel does.
def _never_hold(relations: tuple[Relation, ...], ranges: tuple[tuple[str, range], ...]) -> bool:
    tests, nothing = [(x.difference, x.signs) for x in relations], Facts({})

    def fails(term: Term, allowed: signs.Signs) -> bool:
        if term.op == "number":
            return int(term.data.sign()) not in allowed
        if not is_finite(Facts.ball(term)):
            return False
        return not exact_signs(term, nothing, nothing.signs(term)) & allowed

    for values in itertools.product(*(map(number, each) for _, each in ranges)):
        point = {name: value for (name, _), value in zip(ranges, values)}
        if not any(fails(substitute(term, point), allowed) for term, allowed in tests):
            return False
    return True


class _Cycles:
    """For each variable a period, and how many values from its least one come before the periods."""

    def __init__(self, facts: Facts) -> None:
        self._facts = facts
        self._periods: dict[str, Any] = {}
        self._leads: dict[str, int] = {}
        self._bounded: set[str] = set()  # These run through all their values.

    def covering(self, term: Term) -> _Cycles:
        """Return one whose ranges also give all the term's values."""
        names, other = terms.variables(term), copy.copy(self)
        require(all(self._facts.is_whole(terms.variable(x)) for x in names), "it is not periodic")
        other._periods, other._leads = dict(self._periods), dict(self._leads)
        if all(abs(self._facts.box[name]) < _MAX_POINTS for name in names):
            other._bounded = self._bounded | names
        else:
            other.take(term)
        return other

    def range_of(self, name: str) -> range:
        if name in self._bounded:
            low, high = self._facts.box[name].endpoints()
            return range(int(low.ceil()), int(high.floor()) + 1)
        first = self._least(name) if name in self._leads else 0
        return range(first, first + self._leads.get(name, 0) + int(self._periods.get(name, 1)))

    def _least(self, name: str) -> int:
        least = self._facts.box[name].lower()
        require(abs(least) < _MAX_MODULUS, "an exponent has no least value")
        return int(least.ceil())

    def take(self, term: Term) -> None:
        """Raises Unknown unless its value is periodic."""
        term = _with_remainders(term)
        fractions = Fractions(atoms_of(term))
        used = {x for side in fractions.sides(term) for x in side.variables()}
        for atom, x in zip(fractions.atoms, fractions.ring.gens()):
            if x in used and terms.variables(atom):
                self._take_atom(atom)

    def _take_atom(self, atom: Term) -> None:
        op, args = atom.op, atom.args
        if op in ("mod", "gcd") and args[1].op == "number" and args[1].data:
            self._take_modulo(args[0], args[1].data.numerator())
        elif op == "gcd" and terms.is_integer(args[0]) and args[0].data:
            self._take_modulo(args[1], args[0].data)
        elif op == "is_integer":
            self._take_modulo(args[0], 1)
        elif op == "pow" and args[0] == terms.MINUS_ONE:
            self._take_modulo(args[1], 2)
        elif op in ("sin", "cos", "tan") and terms.contains(args[0], "pi"):
            fractions = Fractions([PI, *atoms_of(args[0])])
            top, bottom = fractions.sides(terms.divide(args[0], PI))
            require(bottom.is_constant(), "it is not periodic")
            self._take_modulo(fractions.term_of(top / QQ(bottom)), 2)
        else:
            require(record_of(atom) and op != "derivative", "it is not periodic")
            for arg in args:
                self.take(arg)

    def _take_modulo(self, term: Term, modulus: Any) -> None:
        """A polynomial in integers changes by a multiple of the modulus."""
        fractions = Fractions(atoms_of(term))
        poles: list[Any] = []
        top, bottom = fractions.sides(term, poles)
        require(all(pole.is_constant() for pole in poles), "it is not periodic")
        modulus = abs(ZZ(modulus)) * (top / QQ(bottom)).denominator()
        require(modulus < _MAX_MODULUS, "the period is too long")
        for atom in fractions.atoms:
            require(self._facts.is_whole(atom), "it may be no integer")
            if atom.op == "variable":
                self._periods[atom.data] = lcm(self._periods.get(atom.data, 1), modulus)
            elif atom.op == "fibonacci":
                self._take_modulo(atom.args[0], _pisano(modulus))
            elif atom.op == "pow" and terms.is_integer(atom.args[1]):
                self._take_modulo(atom.args[0], modulus)
            elif atom.op == "pow" and atom.args[0] != terms.MINUS_ONE:
                self._take_power(atom.args[0], atom.args[1], modulus)
            else:
                self.take(atom)

    def _take_power(self, base: Term, exponent: Term, modulus: Any) -> None:
        """Powers repeat by Euler's theorem, once the exponent has passed that of each prime."""
        names = terms.variables(exponent)
        fractions = Fractions(map(terms.variable, sorted(names)))
        line = fractions.of(exponent)
        require(line.parent() is fractions.ring and line.degree() == 1, "it is not periodic")
        slopes = [line.monomial_coefficient(x) for x in fractions.ring.gens()]
        at_first = line(*map(self._least, sorted(names)))
        require(all(x in ZZ and x >= 0 for x in (*slopes, at_first)), "an exponent may fall")
        self._take_modulo(base, modulus)
        is_a_unit = terms.is_integer(base) and modulus.gcd(ZZ(base.data)) == 1
        order = ZZ.quotient(modulus)(base.data).multiplicative_order() if is_a_unit else 0
        self._take_modulo(exponent, order or euler_phi(modulus))
        for name in names:
            self._leads[name] = max(self._leads.get(name, 0), 0 if is_a_unit else modulus.nbits())


def _pisano(modulus: Any) -> int:
    pair, count = (1 % modulus, 1 % modulus), 1
    while pair != (0, 1 % modulus):
        pair, count = (pair[1], sum(pair) % modulus), count + 1
    return count


def _with_remainders(term: Term) -> Term:
    """A rounded number is the number less its remainder."""
    op, args = term.op, term.args
    if op in ("add", "mul") or (op == "pow" and terms.is_integer(args[1])):
        return build(op, *map(_with_remainders, args))
    if op == "quotient":
        return _with_remainders(build("floor", terms.divide(*args)))
    if op == "ceil":
        return terms.negate(_with_remainders(build("floor", terms.negate(args[0]))))
    return terms.subtract(args[0], build("mod", args[0], ONE)) if op == "floor" else term
