"""Prove that a term is 0, by reducing it to a polynomial in atoms that has no terms left.

Trigonometric functions and powers become exponentials, which multiply by adding exponents. A
function with no rule here is an atom of its own. Every rule is an identity of principal values,
or is applied only where intervals show that it holds. So "zero" is a proof, wherever the term is
defined, while "not zero" shows nothing.
"""

from __future__ import annotations

import functools
from typing import Any

from sage.all import QQ, ZZ, lcm

from . import terms
from .elementary import by_logarithms
from .exponentials import UNIT, Atom
from .facts import Facts
from .functions import record_of, substitute, with_args
from .pointwise import mirrored
from .ratios import Ratio
from .records import Function
from .recurrences import BOUND, Recurrences
from .sequences import by_gammas
from .terms import BINDERS, HALF, ONE, PI, Term, Unknown, call


class Algebra(Recurrences):
    def is_zero(self, term: Term) -> bool:
        self.anchor(term)
        ratio = self.convert(term)
        return self.vanishes(ratio) or self._is_vanishing_logarithm(term, ratio)

    def algebraic_value(self, term: Term) -> Any:
        """Return the element of QQbar that it is, or None if it isn't seen to be one."""
        ratio = self.reduce(self.convert(term))
        if not ratio.bottom:
            raise Unknown("it divides by 0")
        monomial, below = next(iter(ratio.bottom.items()))
        guess = ratio.top.get(monomial, 0) / below  # As for log(8)/log(2).
        return self._value_of(
            Ratio.constant(guess) if not ratio.minus(Ratio.constant(guess)).top else ratio
        )

    def reduced(self, term: Term) -> Term:
        self.anchor(term)
        return self.term_of(self.convert(term))

    def convert(self, term: Term) -> Ratio:
        op, args = term.op, term.args
        if op == "number":
            return Ratio.constant(term.data)
        if op == "I":
            return self._i
        if op == "add":
            return functools.reduce(Ratio.plus, map(self.convert, args))
        if op == "mul":
            return self.reduce(functools.reduce(Ratio.times, map(self.convert, args)))
        if op == "pow":
            return self._power(*args)
        if op == "exp":
            return self._exp(self.convert(args[0]))
        if op == "log":
            return self._log(args[0])
        if op in ("arctan", "arcsin", "erfc"):
            return self._reflected(op, args[0])
        if op in ("sum", "product") and args[3].op != "infinity":
            return self._accumulated(term)
        if (record := record_of(term)) and (found := self._of_function(term, record)) is not None:
            return found
        if op == "abs":
            return self._power(terms.multiply(args[0], mirrored(self._facts, args[0])), HALF)
        if op == "infinity":
            raise Unknown("infinity is not a number")
        key: object = term
        if args and op not in BINDERS:
            key = (op, term.data, *(self._index(self.convert(arg)) for arg in args))
        elif op == "integrate" and not terms.contains(args[0], *BINDERS):
            body = substitute(args[0], {args[1].data: BOUND})
            ends = (x if x.op == "infinity" else self._index(self.convert(x)) for x in args[2:])
            key = (op, self._index(self.convert(body)), *ends)
        elif op == "algebraic":
            key = id(term.data)
        return Ratio.atom(self._number_of(key, Atom(term, "free")))

    def _of_function(self, term: Term, record: Function) -> Ratio | None:
        op, args = term.op, term.args
        if (simpler := record.definition(self._facts, *args)) is not None:
            return self.convert(simpler)
        if op in ("gamma", "psi") and len(args) == 1:
            return self._shifted(op, self.convert(args[0]))
        if (value := self._at_exact_arguments(term)) is not None:
            return value
        if op == "rgamma" and self._can_shift(z := self.convert(args[0])):
            return self._shifted("gamma", z).inverse()
        if op == "binomial" and self._is_a_polynomial_in_its_top(*args):
            return self.convert(by_gammas(*args))
        return self._by_recurrence(term, record.shift) if record.shift else None

    def _at_exact_arguments(self, term: Term) -> Ratio | None:
        """A function's arguments may be fractions, or algebraic numbers, without looking it."""
        if terms.variables(term):
            values = [self.convert(arg).rational for arg in term.args if term.op != "derivative"]
            if not values or None in values:
                return None
            return self.convert(with_args(term, tuple(map(terms.number, values))))
        values = [self.algebraic_value(arg) for arg in term.args]
        if any(value is None for value in values):
            is_a_test = term.op in ("is_rational", "is_algebraic")
            return Ratio({}) if is_a_test and self._is_transcendental(term.args[0]) else None
        if all(value.degree() == 1 for value in values):
            plain = with_args(term, tuple(terms.number(QQ(value)) for value in values))
            return None if plain == term else self.convert(plain)
        is_member = {"is_integer": 0, "is_rational": 0, "is_algebraic": 1}.get(term.op)
        return None if is_member is None else Ratio.constant(is_member)

    def _is_transcendental(self, term: Term) -> bool:
        """By Lindemann, pi is, and the exponential and logarithm of a fraction. So is a function of
        one of them that isn't constant; and by Gelfond and Schneider, a quotient of such logarithms."""
        ratio = self.reduce(self.convert(term))
        atoms = [self._atoms[k] for k in {k for side in ratio for m in side for k, _ in m}]
        are_logarithms = all(
            x.kind == "log" and x.base.rational in ZZ and ZZ(x.base.rational).is_prime()
            for x in atoms
        )
        if len(atoms) == 1:
            is_known = are_logarithms or (atoms[0].term, atoms[0].kind) in (
                (PI, "free"),
                (ONE, "exp"),
            )
        else:
            is_known = are_logarithms and _is_a_quotient_of_forms(ratio)
        return bool(atoms) and is_known

    def _reflected(self, op: str, z: Term) -> Ratio:
        """These take z and -z to related values, so only one of the two gets an atom."""
        ratio = self.convert(z)
        if not ratio.top:
            return Ratio.constant(int(op == "erfc"))
        sign = self._sign(z)
        if sign < 0 or (not sign and (op, self._index(ratio.scaled(-1))) in self._numbers):
            other = self._reflected(op, terms.negate(z)).scaled(-1)
            return other.plus(Ratio.constant(2)) if op == "erfc" else other
        atom = Atom(call(op, z), "free")
        if op != "erfc" and self._is_an_angle(atom.term):
            square, turned = terms.multiply(z, z), terms.multiply(terms.I, z)
            if op == "arctan":
                unit = terms.multiply(
                    terms.add(ONE, turned), terms.power(terms.add(ONE, square), terms.negate(HALF))
                )
            else:
                unit = terms.add(turned, terms.power(terms.subtract(ONE, square), HALF))
            atom = Atom(call(op, z), "angle", self.convert(unit))
            if (turn := self._fraction_of_pi(atom)) is not None:
                return Ratio.atom(self._pi).scaled(turn)
        index = self._number_of((op, self._index(ratio)), atom)
        if op != "erfc" and atom.kind == "free" and terms.variables(z):
            return self.convert(by_logarithms(op, z))
        return Ratio.atom(index)

    def _is_an_angle(self, term: Term) -> bool:
        (z,) = term.args
        return self._facts.is_real(z) and (
            term.op == "arctan" or self._sign(terms.subtract(ONE, terms.square(z))) > 0
        )

    def _fraction_of_pi(self, angle: Atom) -> Any:
        if terms.variables(angle.term):
            return None
        ball = Facts.ball(terms.divide(angle.term, PI)).real() * 120
        if not (ball.contains_integer() and ball.rad() < 1e-9):
            return None
        turn = QQ((ball.mid().round(), 120))
        return turn if self.vanishes(angle.base.minus(Ratio.atom(self._minus_one, turn))) else None

    def _is_vanishing_logarithm(self, term: Term, ratio: Ratio) -> bool:
        """A sum of logarithms or angles is 0 if it is small and its exponential is 1."""
        kinds = {self._atoms[index].kind for monomial in ratio.top for index, _ in monomial}
        if not ratio.is_polynomial or not kinds & {"log", "angle"}:
            return False
        multiple = lcm([c.denominator() for c in ratio.top.values()])
        if multiple * max(map(abs, ratio.top.values())) > 5000:
            return False
        if terms.variables(term):
            values = self._facts.range_of(term)
            is_small = values is not None and abs(values) * multiple < 6
        else:
            is_small = abs(Facts.ball(term, 512)) * multiple < 6
        return bool(is_small) and any(
            self.vanishes(self._exp(self.reduce(ratio.scaled(multiple).times(unit))).minus(UNIT))
            for unit in (UNIT, self._i)
        )


def _is_a_quotient_of_forms(ratio: Ratio) -> bool:
    """Say whether it is a linear form in its atoms, or one over another."""

    def is_linear(side: Ratio) -> bool:
        return all(len(monomial) == 1 and monomial[0][1] == 1 for monomial in side.top)

    top = Ratio(ratio.top)
    if not ratio.is_polynomial:
        return is_linear(top) and is_linear(Ratio(ratio.bottom))
    atoms = {k for monomial in ratio.top for k, _ in monomial}
    return is_linear(top) or any(is_linear(top.times(Ratio.atom(k))) for k in atoms)
