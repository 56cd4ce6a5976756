"""Prove that a term is 0, by reducing it to a polynomial in atoms that has no terms left.

Trigonometric functions and powers become exponentials, which multiply by adding exponents. A
function with no rule here is an atom of its own. Every rule is an identity of principal values,
or is applied only where intervals show that it holds. So "zero" is a proof, wherever the term is
defined, while "not zero" shows nothing.
"""

from __future__ import annotations

import functools
from typing import Any, NamedTuple

from sage.all import QQ, ZZ, QQbar, gcd, lcm, prod

from . import terms
from .facts import Facts
from .functions import build, record_of, with_args
from .pointwise import mirrored
from .polynomials import Fractions, atoms_of
from .ratios import Monomial, Ratio
from .terms import BINDERS, HALF, MINUS_ONE, ONE, PI, Term, Unknown, call

_ONE = Ratio.constant(1)
_MAX_SHIFT = 2000


class _Atom(NamedTuple):
    term: Term  # With the exponent c it stands for term^c, or for exp(c*term) if it is an "exp".
    kind: str  # "exp", "root", "log", "angle" or "free"
    # What a root or a logarithm is of; for an angle, exp(I*angle).
    base: Ratio = _ONE
    is_sign: bool = False  # An exp(I*pi*n), whose square is 1.


class Algebra:
    def __init__(self, facts: Facts) -> None:
        self._facts = facts
        self._atoms: list[_Atom] = []
        self._numbers: dict[object, int] = {}
        self._arguments: list[Ratio] = []
        self._sign = facts.weak_sign
        self._minus_one = self._root(Ratio.constant(-1))
        self._i = Ratio.atom(self._minus_one, HALF.data)
        self._pi = self._number_of(PI, _Atom(PI, "free"))

    def is_zero(self, term: Term) -> bool:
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
        if op in ("gamma", "harmonic_number") and len(args) == 1:
            return self._shifted(op, self.convert(args[0]))
        if op == "rgamma" and self._can_shift(self.convert(args[0])):
            return self._shifted("gamma", self.convert(args[0])).inverse()
        if op in ("arctan", "arcsin", "erfc"):
            return self._reflected(op, args[0])
        if record := record_of(term):
            if (simpler := record.definition(self._facts, *args)) is not None:
                return self.convert(simpler)
            if (value := self._at_exact_arguments(term)) is not None:
                return value
        if op == "abs":
            return self._power(terms.multiply(args[0], mirrored(self._facts, args[0])), HALF)
        if op == "infinity":
            raise Unknown("infinity is not a number")
        key: object = term
        if args and op not in BINDERS:
            key = (op, term.data, *(self._index(self.convert(arg)) for arg in args))
        elif op == "algebraic":
            key = id(term.data)
        return Ratio.atom(self._number_of(key, _Atom(term, "free")))

    def _at_exact_arguments(self, term: Term) -> Ratio | None:
        """A function's arguments may be fractions, or algebraic numbers, without looking it."""
        if terms.variables(term):
            return None
        values = [self.algebraic_value(arg) for arg in term.args]
        if any(value is None for value in values):
            return None
        if all(value.degree() == 1 for value in values):
            plain = with_args(term, tuple(terms.number(QQ(value)) for value in values))
            return None if plain == term else self.convert(plain)
        is_member = {"is_integer": 0, "is_rational": 0, "is_algebraic": 1}.get(term.op)
        return None if is_member is None else Ratio.constant(is_member)

    def _number_of(self, key: object, atom: _Atom) -> int:
        if key not in self._numbers:
            self._numbers[key] = len(self._atoms)
            self._atoms.append(atom)
        return self._numbers[key]

    def _index(self, ratio: Ratio) -> int:
        """Number the arguments of atoms, so that equal ones get the same number."""
        for index, known in enumerate(self._arguments):
            if not self.reduce(Ratio(ratio.minus(known).top)).top:
                return index
        self._arguments.append(ratio)
        return len(self._arguments) - 1

    def _root(self, base: Ratio) -> int:
        return self._number_of(("root", self._index(base)), _Atom(self.term_of(base), "root", base))

    def _power(self, base: Term, exponent: Term) -> Ratio:
        ratio, power = self.convert(base), self.convert(exponent)
        if power.rational is not None and power.rational in ZZ:
            return self.reduce(ratio.power(int(power.rational)))
        if not ratio.top:
            if power.rational is None or power.rational < 0:
                raise Unknown("it raises 0 to a power")
            return ratio
        if base.op in ("add", "mul") and self._facts.is_whole(exponent):
            # A whole power may be taken factor by factor, whatever their signs.
            factors = _factors(base)
            if len(factors) > 1:
                logarithms = (self._log(factor).scaled(times) for factor, times in factors)
                return self._exp(self.reduce(power.times(functools.reduce(Ratio.plus, logarithms))))
        return self._exp(self.reduce(power.times(self._log(base))))

    def _log(self, term: Term) -> Ratio:
        if term.op == "mul":
            positive = [arg for arg in term.args if self._sign(arg) > 0]
            if positive:
                rest = terms.multiply(*(arg for arg in term.args if arg not in positive))
                return functools.reduce(Ratio.plus, map(self._log, [*positive, rest]))
        if term.op == "pow" and self._sign(term.args[0]) > 0 and self._facts.is_real(term.args[1]):
            return self.convert(term.args[1]).times(self._log(term.args[0]))
        if term.op == "exp" and self._facts.is_real(term.args[0]):
            return self.convert(term.args[0])
        factors = _factors(term) if term.op == "add" and self._sign(term) > 0 else []
        if sum(abs(times) for _, times in factors) > 2:  # It is its own modulus.
            logarithms = (self._log(build("abs", x)).scaled(times) for x, times in factors)
            return functools.reduce(Ratio.plus, logarithms)
        if term.op == "abs" and (sign := self._sign(term.args[0])):
            return self._log(terms.multiply(terms.number(sign), term.args[0]))
        ratio = self.convert(term)
        if not ratio.top:
            raise Unknown("it takes the logarithm of 0")
        if (
            len(ratio.top) > 1
            and (exact := self._value_of(ratio)) is not None
            and exact != 0
            and exact.degree() == 1
        ):
            ratio = Ratio.constant(QQ(exact))
        ((monomial, value), *others) = ratio.top.items()
        if (
            others
            or not ratio.is_polynomial
            or any(atom != self._minus_one for atom, _ in monomial)
        ):
            content = gcd(list(ratio.top.values())) / gcd(list(ratio.bottom.values()))
            rest_of_it = self._log_atom(ratio.scaled(1 / abs(content)))
            return rest_of_it.plus(self._log(terms.number(abs(content))))
        turn = (monomial[0][1] if monomial else 0) + int(value < 0)  # It is |value| * (-1)^turn.
        turn = 1 - (1 - QQ(turn) - 2 * ((1 - QQ(turn)) / 2).floor())
        total = self._i.times(Ratio.atom(self._pi)).scaled(turn)
        for whole, sign in ((abs(value.numerator()), 1), (value.denominator(), -1)):
            for factor, exponent in whole.factor(limit=10**5):
                total = total.plus(self._log_atom(Ratio.constant(factor)).scaled(sign * exponent))
        return total

    def _log_atom(self, base: Ratio) -> Ratio:
        atom = _Atom(call("log", self.term_of(base)), "log", base)
        return Ratio.atom(self._number_of(("log", self._index(base)), atom))

    def _exp(self, ratio: Ratio) -> Ratio:
        result, i = _ONE, (self._minus_one, HALF.data)
        bottom = -1 if ratio.is_polynomial else self._index(Ratio(ratio.bottom))
        for monomial, c in ratio.top.items():
            factor = self._known_exponential(monomial, c) if ratio.is_polynomial else None
            if factor is None:
                term = self.term_of(Ratio({monomial: QQ.one()}, ratio.bottom))
                is_sign = (
                    ratio.is_polynomial
                    and monomial[:2] == (i, (self._pi, 1))
                    and all(
                        self._is_whole(atom) and exponent > 0 for atom, exponent in monomial[2:]
                    )
                )
                index = self._number_of(
                    ("exp", monomial, bottom), _Atom(term, "exp", _ONE, is_sign)
                )
                factor = Ratio.atom(index, c)
            result = result.times(factor)
        return self.reduce(result)

    def _is_whole(self, index: int) -> bool:
        atom = self._atoms[index]
        return atom.kind == "free" and self._facts.is_whole(atom.term)

    def _known_exponential(self, monomial: Monomial, c: Any) -> Ratio | None:
        if not monomial or monomial[-1][1] != 1:
            return None
        atom = self._atoms[monomial[-1][0]]
        if len(monomial) == 1 and atom.kind == "log":
            return Ratio.atom(self._root(atom.base), c)
        if monomial[:-1] == ((self._minus_one, HALF.data),):
            if monomial[-1][0] == self._pi:
                return Ratio.atom(self._minus_one, c)
            if atom.kind == "angle" and c in ZZ and abs(c) < 5000:
                return atom.base.power(int(c))
        return None

    def _reflected(self, op: str, z: Term) -> Ratio:
        """These take z and -z to related values, so only one of the two gets an atom."""
        ratio = self.convert(z)
        if not ratio.top:
            return Ratio.constant(int(op == "erfc"))
        sign = self._sign(z)
        if sign < 0 or (not sign and (op, self._index(ratio.scaled(-1))) in self._numbers):
            other = self._reflected(op, terms.negate(z)).scaled(-1)
            return other.plus(Ratio.constant(2)) if op == "erfc" else other
        atom = _Atom(call(op, z), "free")
        if op != "erfc" and self._facts.is_real(z):
            square, turned = terms.multiply(z, z), terms.multiply(terms.I, z)
            if op == "arctan":
                unit = terms.multiply(
                    terms.add(ONE, turned), terms.power(terms.add(ONE, square), terms.negate(HALF))
                )
            else:
                unit = terms.add(turned, terms.power(terms.subtract(ONE, square), HALF))
            if op == "arctan" or self._sign(terms.subtract(ONE, square)) > 0:
                atom = _Atom(call(op, z), "angle", self.convert(unit))
                if (turn := self._fraction_of_pi(atom)) is not None:
                    return Ratio.atom(self._pi).scaled(turn)
        return Ratio.atom(self._number_of((op, self._index(ratio)), atom))

    def _fraction_of_pi(self, angle: _Atom) -> Any:
        if terms.variables(angle.term):
            return None
        ball = Facts.ball(terms.divide(angle.term, PI)).real() * 120
        if not (ball.contains_integer() and ball.rad() < 1e-9):
            return None
        turn = QQ((ball.mid().round(), 120))
        return turn if self.vanishes(angle.base.minus(Ratio.atom(self._minus_one, turn))) else None

    def _can_shift(self, z: Ratio) -> bool:
        """The recurrence fails at poles. An identity in plain variables reaches them by continuity."""
        if not z.is_polynomial:
            return False
        moving = {atom: self._atoms[atom].term for monomial in z.top for atom, _ in monomial}
        if all(self._atoms[k].kind == "free" and x.op == "variable" for k, x in moving.items()):
            return all(exponent > 0 for monomial in z.top for _, exponent in monomial)
        if terms.variables(*moving.values()):
            return False
        return not Facts.ball(self.term_of(z)).contains_integer()

    def _shifted(self, op: str, z: Ratio) -> Ratio:
        """Bring the argument's constant into (0, 1], by the function's recurrence."""
        shift = int(z.top.get((), QQ.zero()).ceil()) - 1 if self._can_shift(z) else 0
        shift = shift if abs(shift) < (_MAX_SHIFT if z.rational is not None else 60) else 0
        start = z.minus(Ratio.constant(shift))
        if start.rational == 1:
            result = _ONE
        elif start.rational == HALF.data and op == "gamma":
            result = self._power(PI, HALF)
        elif op == "gamma" and start.rational is not None and start.rational > HALF.data:
            mirror = terms.number(1 - start.rational)
            below = terms.multiply(call("sin", terms.multiply(PI, mirror)), call(op, mirror))
            result = self.convert(terms.multiply(PI, terms.invert(below)))
        else:
            atom = _Atom(call(op, self.term_of(start)), "free")
            result = Ratio.atom(self._number_of((op, self._index(start)), atom))
        for k in range(min(shift, 0), max(shift, 0)):
            step = start.plus(Ratio.constant(k))
            if op == "gamma":
                result = result.times(step if shift > 0 else step.inverse())
            else:
                result = result.plus(step.plus(_ONE).inverse().scaled(1 if shift > 0 else -1))
        return result

    def reduce(self, ratio: Ratio) -> Ratio:
        """Bring each root's exponent into [0, 1), and each sign's into [0, 2)."""
        if not any(
            self._whole_part(*pair) for side in ratio for monomial in side for pair in monomial
        ):
            return ratio
        sides = []
        for side in ratio:
            total = Ratio({})
            for monomial, coefficient in side.items():
                part = Ratio.constant(coefficient)
                for index, exponent in monomial:
                    whole, atom = self._whole_part(index, exponent), self._atoms[index]
                    part = part.times(Ratio.atom(index, exponent - whole))
                    part = part.times(atom.base.power(whole)) if whole else part
                total = total.plus(part)
            sides.append(total)
        return self.reduce(sides[0].times(sides[1].inverse()))

    def _whole_part(self, index: int, exponent: Any) -> int:
        atom = self._atoms[index]
        if atom.is_sign:
            return 2 * int((exponent / 2).floor())
        return int(exponent.floor()) if atom.kind == "root" else 0

    def vanishes(self, ratio: Ratio) -> bool:
        groups: dict[Monomial, Any] = {}
        for monomial, coefficient in self.reduce(ratio).top.items():
            values = {pair: self._algebraic(*pair) for pair in monomial}
            rest = tuple(pair for pair in monomial if values[pair] is None)
            value = prod((x for x in values.values() if x is not None), coefficient)
            groups[rest] = groups.get(rest, 0) + value
        return all(value == 0 for value in groups.values())

    def _algebraic(self, index: int, exponent: Any) -> Any:
        atom = self._atoms[index]
        if atom.kind == "free" and atom.term.op == "algebraic":
            return QQbar(atom.term.data) ** exponent
        if index == self._minus_one:
            return QQbar.zeta(2 * exponent.denominator()) ** exponent.numerator()
        if atom.kind != "root":
            return None
        base = self._value_of(atom.base)
        return None if base is None else base**exponent

    def _value_of(self, ratio: Ratio) -> Any:
        sides = []
        for side in ratio:
            parts = [[c, *(self._algebraic(*pair) for pair in m)] for m, c in side.items()]
            if any(value is None for part in parts for value in part):
                return None
            sides.append(QQbar(sum(map(prod, parts))))
        if sides[1] == 0:
            raise Unknown("it divides by 0")
        return sides[0] / sides[1]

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
            self.vanishes(self._exp(self.reduce(ratio.scaled(multiple).times(unit))).minus(_ONE))
            for unit in (_ONE, self._i)
        )

    def term_of(self, ratio: Ratio) -> Term:
        def factor(index: int, exponent: Any) -> Term:
            atom, power = self._atoms[index], terms.number(exponent)
            if atom.kind == "exp":
                return call("exp", terms.multiply(atom.term, power))
            return (
                terms.I
                if (atom.term, power) == (MINUS_ONE, HALF)
                else terms.power(atom.term, power)
            )

        top, bottom = (
            terms.add(
                *(
                    terms.multiply(terms.number(c), *(factor(*p) for p in m))
                    for m, c in side.items()
                )
            )
            for side in ratio
        )
        return terms.multiply(top, terms.invert(bottom))


def _factors(term: Term) -> list[tuple[Term, int]]:
    """Return a constant and irreducible polynomials, with their powers; or just the term."""
    if any(atom.op != "variable" for atom in atoms_of(term)):
        return [(term, 1)]
    fractions = Fractions(terms.variable(name) for name in sorted(terms.variables(term)))
    found, unit = [], QQ.one()
    for polynomial, side in zip(fractions.sides(term), (1, -1)):
        if polynomial.is_constant():
            unit *= QQ(polynomial) ** side
            continue
        factorization = polynomial.factor()
        unit *= QQ(factorization.unit()) ** side
        for factor, times in factorization:
            unit *= factor.lc() ** (side * times)
            found.append((fractions.term_of(factor / factor.lc()), int(side * times)))
    return [(terms.number(unit), 1), *found]
