"""The first layer of the algebra: atoms, with the laws of powers, roots, logarithms and exponentials."""

from __future__ import annotations

import abc
import functools
from typing import Any, NamedTuple

from sage.all import QQ, ZZ, QQbar, gcd, prod

from . import terms
from .facts import Facts
from .functions import build
from .polynomials import Fractions, atoms_of
from .ratios import Monomial, Ratio
from .terms import HALF, MINUS_ONE, PI, Term, Unknown, call

UNIT = Ratio.constant(1)


class Atom(NamedTuple):
    term: Term  # With the exponent c it stands for term^c, or for exp(c*term) if it is an "exp".
    kind: str  # "exp", "root", "log", "angle" or "free"
    # What a root or a logarithm is of; for an angle, exp(I*angle).
    base: Ratio = UNIT
    is_sign: bool = False  # An exp(I*pi*n), whose square is 1.


class Exponentials(abc.ABC):
    def __init__(self, facts: Facts) -> None:
        self._facts = facts
        self._atoms: list[Atom] = []
        self._numbers: dict[object, int] = {}
        self._arguments: list[Ratio] = []
        self._sign = facts.weak_sign
        self._minus_one = self._root(Ratio.constant(-1))
        self._i = Ratio.atom(self._minus_one, HALF.data)
        self._pi = self._number_of(PI, Atom(PI, "free"))

    @abc.abstractmethod
    def convert(self, term: Term) -> Ratio: ...

    def _number_of(self, key: object, atom: Atom) -> int:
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
        return self._number_of(("root", self._index(base)), Atom(self.term_of(base), "root", base))

    def _power(self, base: Term, exponent: Term) -> Ratio:
        if base.op == "pow" and base.args[1].op == "number" and terms.is_integer(exponent):
            return self._power(base.args[0], terms.multiply(base.args[1], exponent))
        ratio, power = self.convert(base), self.convert(exponent)
        if power.rational is not None and power.rational in ZZ:
            return self.reduce(ratio.power(int(power.rational)))
        if not ratio.top:
            if power.rational is None or power.rational < 0:
                raise Unknown("it raises 0 to a power")
            return ratio
        if base.op in ("add", "mul") and self._facts.is_whole(exponent):
            if (logarithm := self._of_exponentials(ratio)) is not None:
                return self._exp(self.reduce(power.times(logarithm)))
            # A whole power may be taken factor by factor, whatever their signs.
            factors = _factors(base)
            if len(factors) > 1:
                logarithms = (self._log(factor).scaled(times) for factor, times in factors)
                return self._exp(self.reduce(power.times(functools.reduce(Ratio.plus, logarithms))))
        return self._exp(self.reduce(power.times(self._log(base))))

    def _of_exponentials(self, ratio: Ratio) -> Ratio | None:
        """If it is a product of exponentials, return one of its logarithms."""
        (monomial, value), *others = ratio.top.items()
        atoms = [(self._atoms[index], exponent) for index, exponent in monomial]
        if (
            others
            or value != 1
            or not ratio.is_polynomial
            or any(x.kind != "exp" for x, _ in atoms)
        ):
            return None
        return self.convert(terms.add(*(terms.multiply(x.term, terms.number(k)) for x, k in atoms)))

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
        if not others and ratio.is_polynomial and value > 0 and len(monomial) == 1:
            ((index, exponent),) = monomial
            if index == self._pi and (value, exponent) != (1, 1):
                return self._log(PI).scaled(exponent).plus(self._log(terms.number(value)))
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
        atom = Atom(call("log", self.term_of(base)), "log", base)
        return Ratio.atom(self._number_of(("log", self._index(base)), atom))

    def _exp(self, ratio: Ratio) -> Ratio:
        result, i = UNIT, (self._minus_one, HALF.data)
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
                index = self._number_of(("exp", monomial, bottom), Atom(term, "exp", UNIT, is_sign))
                factor = Ratio.atom(index, c)
            result = result.times(factor)
        return self.reduce(result)

    def _is_whole(self, index: int) -> bool:
        atom = self._atoms[index]
        if atom.kind != "free" or not self._facts.is_whole(atom.term):
            return False
        # A gamma function that was shifted may stand at a pole.
        return atom.term.op != "gamma" or self._facts.is_defined(atom.term)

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
