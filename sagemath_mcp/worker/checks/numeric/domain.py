"""Where the assumptions let the variables lie, and sample points from there."""

from __future__ import annotations

import operator
import random
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from sage.all import QQ, ZZ, RealIntervalField

from . import terms
from .balls import Evaluator, is_finite, sharp, to_rational
from .operations import Calculator
from .terms import Term, Unknown

Point = dict[str, Term]
SYMBOLS = {
    operator.eq: "==",
    operator.ne: "!=",
    operator.lt: "<",
    operator.le: "<=",
    operator.gt: ">",
    operator.ge: ">=",
}
_INTEGERS = {"integer", "even", "odd"}
_REALS = {"real", "rational", "irrational", "noninteger", *_INTEGERS}
_KINDS = {"complex", "imaginary", "constant", *_REALS}


class Relation(NamedTuple):
    left: Term
    symbol: str
    right: Term

    @classmethod
    def read(cls, expression: Any) -> Relation:
        sides = terms.read(expression.lhs()), terms.read(expression.rhs())
        return cls(sides[0], SYMBOLS[expression.operator()], sides[1])

    @property
    def excess(self) -> Term:
        """The side that is to be greater, less the other."""
        sides = (self.right, self.left) if "<" in self.symbol else (self.left, self.right)
        return terms.subtract(*sides)

    @property
    def is_order(self) -> bool:
        return self.symbol not in ("==", "!=")

    def at(self, point: Mapping[str, Term]) -> Relation:
        left, right = (terms.substitute(side, point) for side in (self.left, self.right))
        return Relation(left, self.symbol, right)

    def holds_for(self, sign: int) -> bool:
        """Say whether it holds when its excess has this sign."""
        if self.is_order:
            return sign > 0 or (sign == 0 and "=" in self.symbol)
        return (sign == 0) == (self.symbol == "==")

    def truth(self, evaluator: Evaluator | None = None) -> bool | None:
        """Decide it, if it has no variables and rationals or balls can tell."""
        excess = self.excess
        if excess.op == "number":
            return self.holds_for(excess.data.sign())
        ball = sharp(excess, {}, evaluator or Calculator(128), good_bits=4)
        if not is_finite(ball) or (self.is_order and not ball.is_real()):
            return None
        if ball.is_zero():
            return self.holds_for(0)
        return None if ball.contains_zero() else self.holds_for(-1 if ball.real() < 0 else 1)


class End(NamedTuple):
    """One end of a variable's range."""

    term: Term
    near: Any  # A rational close to it.
    is_open: bool


class Domain:
    """The named variables, those that assumptions tie to them, and those assumptions."""

    def __init__(self, assumptions: Iterable[Any], names: Collection[str]) -> None:
        self.kinds: dict[str, set[str]] = {name: set() for name in names}
        self.relations: list[Relation] = []
        self.lower: dict[str, End] = {}
        self.upper: dict[str, End] = {}
        self.texts: list[str] = []
        waiting = [(item, _names_in(item)) for item in assumptions]
        while tied := [pair for pair in waiting if pair[1] & set(self.kinds)]:
            waiting = [pair for pair in waiting if not pair[1] & set(self.kinds)]
            for item, used in tied:
                self.texts.append(str(item))
                self.kinds.update({name: set() for name in used - set(self.kinds)})
                if not hasattr(item, "_assumption"):
                    self.require(Relation.read(item))
                elif item._assumption in _KINDS:
                    self.kinds[str(item._var)].add(item._assumption)
                else:
                    raise Unknown(f"the assumption that {item} can't be used here")

    @property
    def names(self) -> list[str]:
        return sorted(self.kinds)

    def copy(self) -> Domain:
        other = Domain([], [])
        other.kinds = {name: set(kinds) for name, kinds in self.kinds.items()}
        other.relations, other.lower, other.upper = (
            [*self.relations],
            {**self.lower},
            {**self.upper},
        )
        return other

    def is_integer(self, name: str) -> bool:
        return bool(self.kinds.get(name, set()) & _INTEGERS)

    def is_real(self, name: str) -> bool:
        return bool(self.kinds.get(name, set()) & _REALS)

    def require(self, relation: Relation) -> None:
        self.relations.append(relation)
        if relation.symbol == "!=":
            return
        excess = relation.excess
        names = terms.variables(excess)
        for name in names if relation.is_order else ():
            self.kinds[name].add("real")
        if len(names) == 1:
            self._narrow(names.pop(), excess, relation)

    def _narrow(self, name: str, excess: Term, relation: Relation) -> None:
        unknown = terms.variable(name)
        parts = excess.args if excess.op == "add" else (excess,)
        moving = [part for part in parts if terms.variables(part)]
        rest = terms.add(*(part for part in parts if not terms.variables(part)))
        if len(moving) != 1:
            return
        factors = moving[0].args if moving[0].op == "mul" else (moving[0], terms.ONE)
        if len(factors) != 2 or factors[1].op != "number" or not factors[1].data:
            return
        if terms.contains(rest, "infinity"):
            self.relations.remove(relation)
            return
        edge = terms.multiply(rest, terms.number(-1 / factors[1].data))
        is_lower = factors[1].data > 0
        if factors[0] == unknown:
            sides = [(is_lower, edge)] + ([] if relation.is_order else [(not is_lower, edge)])
        elif factors[0] == terms.call("abs", unknown) and relation.is_order and not is_lower:
            sides = [(True, terms.negate(edge)), (False, edge)]
        else:
            return
        for is_lower, edge in sides:
            ball = Calculator(256).value(edge, {})
            if not (is_finite(ball) and ball.is_real()):
                return
            near = edge.data if edge.op == "number" else to_rational(ball)
            ends = self.lower if is_lower else self.upper
            if name not in ends or (near > ends[name].near) == is_lower:
                ends[name] = End(edge, near, "=" not in relation.symbol)

    def allows(self, point: Mapping[str, Term]) -> bool:
        """Say whether the point surely meets every assumption on the variables that it gives."""
        return all(self._is_of_kind(name, value) for name, value in point.items()) and all(
            relation.at(point).truth()
            for relation in self.relations
            if terms.variables(relation.left, relation.right) <= set(point)
        )

    def _is_of_kind(self, name: str, value: Term) -> bool:
        kinds = self.kinds.get(name, set()) - {"complex", "constant"}
        if not kinds:
            return True
        if value.op != "number":
            ball = Calculator(128).value(value, {})
            if kinds == {"imaginary"}:
                return bool(ball.real().is_zero())
            return kinds == {"real"} and ball.is_real()
        is_whole = terms.is_integer(value)
        meets = {
            "real": True,
            "rational": True,
            "integer": is_whole,
            "noninteger": not is_whole,
            "even": is_whole and value.data % 2 == 0,
            "odd": is_whole and value.data % 2 == 1,
        }
        return all(meets.get(kind) for kind in kinds)

    def points(
        self, signed: Collection[str] = (), whole: Collection[str] = (), tries: int = 200
    ) -> Iterator[Point]:
        """Yield unremarkable points, the same ones each time.

        A variable is positive unless it is `signed` or assumed otherwise, and is no integer
        unless it is `whole` or assumed so.
        """
        source = random.Random(20011)
        seen: list[Point] = []
        for turn in range(tries if self.kinds else 1):
            point = {}
            for index, name in enumerate(self.names):
                is_free = name in signed or (turn > tries // 4 and not seen)
                is_negative = is_free and (turn % 2 if index == 0 else source.random() < 0.5)
                is_whole = name in whole or self.is_integer(name)
                point[name] = self._draw(name, source, turn, bool(is_negative), is_whole)
            if point not in seen and self.allows(point):
                seen.append(point)
                yield point

    def _draw(
        self, name: str, source: random.Random, turn: int, is_negative: bool, is_whole: bool
    ) -> Term:
        low, high = self.lower.get(name), self.upper.get(name)
        reach = (3, 1, 12, 3, 1, 40)[turn // 2 % 6]
        step = QQ((source.randrange(7, 97 * reach), 97))
        if is_whole:
            step = ZZ(source.randrange(2, 6 + turn))
        elif step.denominator() == 1:
            step += QQ((1, 7))
        if low and high:
            if low.near == high.near:
                return low.term
            value = low.near + (high.near - low.near) * QQ((source.randrange(1, 97), 97))
        elif low and (low.near >= 0 or is_negative):
            value = low.near + step
        elif high and (high.near <= 0 or not is_negative):
            value = high.near - step
        else:
            value = -step if is_negative else step
        if is_whole:
            return terms.number(value.round())
        if value.height() > 2**200:  # It is measured from an irrational end.
            value = QQ(((value * 997).round(), 997))
        if "imaginary" in self.kinds[name]:
            return terms.multiply(terms.I, terms.number(value))
        return terms.number(value)


def _names_in(assumption: Any) -> set[str]:
    if hasattr(assumption, "_assumption"):
        return {str(assumption._var)}
    return set(map(str, assumption.variables()))


def text_of(term: Term) -> str:
    """Write a sample's coordinate as Sage would read it."""
    if term.op in ("number", "float"):
        return str(term.data)
    if term.op == "algebraic":
        near = term.data.interval_fast(RealIntervalField(200)).endpoints()
        width = QQ(10) ** -30
        ends = ((near[0] / width).floor() - 1, (near[1] / width).ceil() + 1)
        if term.data.degree() <= 2:
            return str(term.data.radical_expression())
        ring = f"QQ['x']({term.data.minpoly().list()})"
        return (
            f"AA.polynomial_root({ring}, RealIntervalField(200)({ends[0]}/10^30, {ends[1]}/10^30))"
        )
    if term.op == "add":
        return " + ".join(map(text_of, term.args)).replace("+ -", "- ")
    if term.op in ("mul", "pow"):
        args = term.args[::-1] if term.op == "mul" else term.args
        loose = ("add",) if term.op == "mul" else ("add", "mul", "pow", "number")
        texts = [f"({text_of(arg)})" if arg.op in loose else text_of(arg) for arg in args]
        return ("*" if term.op == "mul" else "^").join(texts)
    return f"{term.op}({', '.join(map(text_of, term.args))})" if term.args else term.op


def describe(point: Mapping[str, Term]) -> str:
    """Return words to put before a statement about the point."""
    place = ", ".join(f"{name} = {text_of(value)}" for name, value in sorted(point.items()))
    return f"at {place}, " if point else ""
