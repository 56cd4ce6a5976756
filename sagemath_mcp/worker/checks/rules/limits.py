"""Limits, from expansions in a step t that falls to 0, each with a bound on what it leaves out."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from sage.all import QQ, ZZ

from ..kernel import signs, terms
from ..kernel.algebra import Algebra
from ..kernel.calculus import derivative, is_smooth
from ..kernel.facts import Facts
from ..kernel.functions import build, record_of, substitute
from ..kernel.ratios import Ratio
from ..kernel.statements import REAL, Relation
from ..kernel.terms import HALF, ONE, PI, Term, Unknown, call

NAME = (
    "the rule for limits and convergence: expansions in powers and logarithms, with bounded errors"
)

T = TypeVar("T")
Key = tuple[Any, int]  # (e, k) stands for t^e * log(1/t)^k.
Parts = dict[Key, Ratio]
_STEP = terms.variable("the step")
_CONSTANT, _LOG = (QQ(0), 0), (QQ(0), 1)
_EXACT = QQ(10**6)  # The order of an error that is 0, or smaller than any power.
_ONE = Ratio.constant(1)
_BY_TAYLOR = ("arctan", "arcsin", "arcsinh", "erf")
# For large positive z: a term that differs from the function by O(z^-order), and that order.
_FAR_OUT: dict[str, tuple[Callable[[Term], Term], int]] = {
    "psi": (lambda z: terms.subtract(call("log", z), terms.divide(HALF, z)), 2),
    "sin_integral": (lambda z: terms.multiply(HALF, PI), 1),
    "cos_integral": (lambda z: terms.ZERO, 1),
    "fresnel_sin": (lambda z: HALF, 1),
    "fresnel_cos": (lambda z: HALF, 1),
}


class _TooShort(Unknown):
    """More terms may tell."""


class _Germ(NamedTuple):
    """exp(scale) * (parts + an error that is O(t^order) times a power of log(1/t))."""

    parts: Parts
    order: Any = _EXACT
    scale: Parts = {}  # noqa: RUF012

    @property
    def valuation(self) -> Any:
        return min([self.order, *(e for e, _ in self.parts)])


def limit(body: Term, name: str, point: Term, side: int, facts: Facts) -> Term:
    """Return the limit from one side, which may be infinite, for every value of the parameters."""
    return _expanding(_Expander.limit, body, name, point, side, facts)


def growth(body: Term, name: str, point: Term, side: int, facts: Facts) -> int:
    """Return 0 if the body's modulus has a finite integral near the point; or else the body's sign.

    At infinity the same goes for its sum, as whatever it is compared with is monotonic in the end.
    """
    # t^e is integrable at 0 for e > -1; and with x = 1/t, dx is dt/t^2.
    edge = 1 if point.op == "infinity" else -1
    return _expanding(
        functools.partial(_Expander.growth, edge=edge), body, name, point, side, facts
    )


def _expanding(
    question: Callable[[_Expander, Term], T],
    body: Term,
    name: str,
    point: Term,
    side: int,
    facts: Facts,
) -> T:
    if point.op == "infinity":
        if not point.data:
            raise Unknown("the point is an infinity with no sign")
        place = terms.multiply(terms.number(point.data), terms.invert(_STEP))
    elif not (facts.is_defined(point) and facts.is_real(point)):
        raise Unknown("the point may not be real")
    else:
        place = terms.add(point, terms.multiply(terms.number(side), _STEP))
    local = substitute(body, {name: place})
    for depth in (2, 4, 8, 14):
        try:
            return question(_Expander(facts, depth), local)
        except _TooShort:
            continue
    raise Unknown("its expansion does not show a limit")


def _largest(parts: Parts) -> Key:
    return min(parts, key=lambda key: (key[0], -key[1]))


class _Expander:
    def __init__(self, facts: Facts, depth: int) -> None:
        self._facts, self._depth = facts, depth
        self._algebra = Algebra(facts)
        small = terms.number(QQ((1, 10**9)))
        self._near = facts.anew(_STEP.data, REAL, Relation(_STEP, ">"), Relation(_STEP, "<", small))

    def limit(self, term: Term) -> Term:
        germ = self._expand(term)
        if set(germ.scale) == {_LOG} and germ.valuation >= 0 and self._trend(germ.scale) < 0:
            return terms.ZERO  # A power whose exponent is not a fraction.
        if germ.scale and self._trend(germ.scale) > 0:
            is_faster = _largest(germ.scale)[0] < 0 or self._lead(germ)[0][0] <= 0
            grows = is_faster and all(map(self._is_real, germ.scale.values()))
            if not grows:
                raise Unknown("it can't be expanded")
        else:
            germ = self._unscaled(germ)
            grows = any(e < 0 or (e == 0 and k > 0) for e, k in germ.parts)
        if grows:
            rising = (
                x for (e, k), x in germ.parts.items() if germ.scale or e < 0 or (e == 0 and k > 0)
            )
            if not (
                self._near.is_real(term) or (germ.order > 0 and all(map(self._is_real, rising)))
            ):
                raise Unknown("it may not grow along the real line")
            return Term("infinity", (), self._sign(self._lead(germ)[1]))
        if germ.order <= 0:
            raise _TooShort
        return self._term(germ.parts.get(_CONSTANT, Ratio({})))

    def growth(self, term: Term, edge: int) -> int:
        germ = self._expand(term)
        if set(germ.scale) == {_LOG}:  # It is a power whose exponent is not a fraction.
            exponent = terms.subtract(terms.number(germ.valuation), self._term(germ.scale[_LOG]))
            if self._facts.strict_sign(terms.subtract(exponent, terms.number(edge))) > 0:
                return 0
        elif germ.scale and self._trend(germ.scale) > 0:
            if _largest(germ.scale)[0] == 0 or not all(map(self._is_real, germ.scale.values())):
                raise Unknown("it can't be expanded")
        elif (germ := self._unscaled(germ)).valuation > edge or (
            (key := self._lead(germ)[0])[0] == edge and key[1] < -1
        ):
            return 0
        return self._sign(self._lead(germ)[1])

    def _expand(self, term: Term) -> _Germ:
        op, args = term.op, term.args
        if terms.contains(term, "function", "infinity", *terms.BINDERS):
            raise Unknown("it can't be expanded")
        if _STEP.data not in terms.variables(term):
            if not self._facts.is_defined(term):
                raise Unknown("a part of it may be undefined")
            return self._germ({_CONSTANT: self._algebra.convert(term)})
        if op == "variable":
            return _Germ({(QQ(1), 0): _ONE})
        if op in ("add", "mul"):
            return functools.reduce(
                self._add if op == "add" else self._times, map(self._expand, args)
            )
        if op == "pow" and terms.is_integer(args[1]):
            return self._power(self._expand(args[0]), int(args[1].data))
        if op == "pow" and args[0] == terms.ZERO and self._near.shows(args[1], signs.POSITIVE):
            return _Germ({})
        if op == "pow":
            if _STEP.data not in terms.variables(args[0]) and not self._facts.is_nonzero(args[0]):
                raise Unknown("the base of a power may be 0")
            return self._expand(call("exp", terms.multiply(args[1], call("log", args[0]))))
        if op == "exp":
            return self._exp(self._expand(args[0]))
        if op == "log":
            return self._log(self._expand(args[0]))
        if op in ("abs", "sgn") and self._near.is_real(args[0]):
            inner = self._expand(args[0])
            if op == "abs" and not inner.parts and not inner.scale:
                return inner
            if op == "abs" and inner.scale and not self._trend(inner.scale):
                return self._unscaled(inner)
            sign = terms.number(self._sign(self._lead(inner)[1]))
            return self._expand(terms.multiply(sign, args[0]) if op == "abs" else sign)
        if op in ("floor", "ceil") and self._near.is_real(args[0]):
            return self._rounded(op, self._unscaled(self._expand(args[0])))
        if op in _FAR_OUT and len(args) == 1 and (far := self._far_out(op, args[0])) is not None:
            return far
        if op in _BY_TAYLOR:
            return self._special(op, args[0])
        if op == "erfc":
            return self._expand(terms.subtract(ONE, call("erf", *args)))
        if op == "rgamma":
            return self._power(self._stirling(args[0]), -1)
        if op == "gamma" and len(args) == 1:
            return self._stirling(args[0])
        record = record_of(term)
        if record is None or (simpler := record.definition(self._near, *args)) is None:
            raise Unknown(f"{op} can't be expanded here")
        return self._expand(simpler)

    def _germ(self, parts: Parts, order: Any = _EXACT, scale: Parts | None = None) -> _Germ:
        """Drop the parts that are 0, lost in the error, or beyond the depth."""
        kept: Parts = {}
        for key in sorted(parts):
            if kept and key[0] >= min(kept)[0] + self._depth:
                order = min(order, key[0])
            if key[0] < order:
                ratio = self._algebra.reduce(parts[key])
                if not self._algebra.vanishes(ratio):
                    kept[key] = ratio
        return _Germ(kept, order, scale or {})

    def _merged(self, one: Parts, other: Parts, factor: int = 1) -> Parts:
        total = dict(one)
        for key, ratio in other.items():
            total[key] = total.get(key, Ratio({})).plus(ratio.scaled(factor))
        return {key: x for key, x in total.items() if not self._algebra.vanishes(x)}

    def _add(self, one: _Germ, other: _Germ) -> _Germ:
        gap = self._merged(other.scale, one.scale, -1)
        if gap and self._trend(gap) > 0:
            return self._add(other, one)
        other = self._unscaled(other._replace(scale=gap))
        return self._germ(
            self._merged(one.parts, other.parts), min(one.order, other.order), one.scale
        )

    def _times(self, one: _Germ, other: _Germ) -> _Germ:
        order = min(one.order + other.valuation, other.order + one.valuation)
        parts: Parts = {}
        for (e, k), a in one.parts.items():
            for (f, m), b in other.parts.items():
                parts[e + f, k + m] = parts.get((e + f, k + m), Ratio({})).plus(a.times(b))
        return self._germ(parts, order, self._merged(one.scale, other.scale))

    def _trend(self, scale: Parts) -> int:
        """Return the sign of the real part's leading term, or 0 if exp(scale) only turns."""
        parts = {key: self._term(ratio) for key, ratio in scale.items()}
        real = self._merged(
            {}, {k: self._algebra.convert(call("real_part", x)) for k, x in parts.items()}
        )
        if not real:
            return 0
        if _largest(real)[0] == 0 and _largest(real) != _largest(scale):
            raise Unknown("it can't be expanded")
        return self._sign(real[_largest(real)])

    def _unscaled(self, germ: _Germ) -> _Germ:
        """Write a factor that vanishes quickly, or only turns, as an error."""
        if not germ.scale:
            return germ
        trend = self._trend(germ.scale)
        if not trend:
            return _Germ({}, germ.valuation)
        if trend > 0 or _largest(germ.scale)[0] == 0:
            raise Unknown("it can't be expanded")
        return _Germ({})

    def _lead(self, germ: _Germ) -> tuple[Key, Ratio]:
        if not germ.parts:
            raise _TooShort
        key = _largest(germ.parts)
        return key, germ.parts[key]

    def _term(self, ratio: Ratio) -> Term:
        """It may have a smaller domain than what it came from: a^p becomes exp(p*log(a))."""
        term = self._algebra.term_of(ratio)
        if not self._facts.is_defined(term):
            raise Unknown("a coefficient may be 0 or undefined")
        return term

    def _is_real(self, ratio: Ratio) -> bool:
        return self._facts.is_real(self._term(ratio))

    def _sign(self, ratio: Ratio) -> int:
        return self._facts.strict_sign(self._term(ratio))

    def _split(self, germ: _Germ) -> tuple[Key, Ratio, _Germ]:
        """Return the leading part, and the small r with germ = exp(scale) * lead * (1 + r)."""
        (e, k), lead = self._lead(germ)
        if not self._facts.is_nonzero(self._term(lead)):
            raise Unknown("a coefficient may be 0")
        rest = _Germ({key: x for key, x in germ.parts.items() if key != (e, k)}, germ.order)
        return (e, k), lead, self._times(rest, _Germ({(-e, -k): lead.inverse()}))

    def _series(self, small: _Germ, coefficient: Any) -> _Germ:
        """Sum a convergent power series of a germ that tends to 0 like a power."""
        if small.valuation <= 0:
            raise _TooShort if not small.parts else Unknown("it can't be expanded")
        count = min(int((self._depth / small.valuation).ceil()), 3 * self._depth) + 1
        total, power = _Germ({}, count * small.valuation), _Germ({_CONSTANT: _ONE})
        for n in range(count):
            factor = coefficient(n)
            factor = factor if isinstance(factor, Ratio) else Ratio.constant(factor)
            total = self._add(total, self._times(power, _Germ({_CONSTANT: factor})))
            power = self._times(power, small)
        return total

    def _power(self, germ: _Germ, n: int) -> _Germ:
        if n < 0:
            (e, k), lead, rest = self._split(germ)
            inverse = _Germ({(-e, -k): lead.inverse()}, scale=self._merged({}, germ.scale, -1))
            return self._power(self._times(inverse, self._series(rest, lambda j: (-1) ** j)), -n)
        if n < 2:
            return germ if n else _Germ({_CONSTANT: _ONE})
        half = self._power(germ, n // 2)
        return self._times(self._times(half, half), self._power(germ, n % 2))

    def _exp(self, germ: _Germ) -> _Germ:
        germ = self._unscaled(germ)
        if germ.order <= 0:
            raise _TooShort
        if any(e == 0 and k not in (0, 1) for e, k in germ.parts):
            raise Unknown("it can't be expanded")
        scale = {key: x for key, x in germ.parts.items() if key[0] < 0 or key == _LOG}
        exponent = scale[_LOG].rational if _LOG in scale else None
        if exponent is not None:
            del scale[_LOG]
        constant = self._term(germ.parts.get(_CONSTANT, Ratio({})))
        lead = {(-QQ(exponent or 0), 0): self._algebra.convert(call("exp", constant))}
        small = _Germ({key: x for key, x in germ.parts.items() if key[0] > 0}, germ.order)
        series = self._series(small, lambda n: 1 / ZZ(n).factorial())
        return self._times(_Germ(lead, scale=scale), series)

    def _log(self, germ: _Germ) -> _Germ:
        (e, k), lead, rest = self._split(germ)
        if k or self._sign(lead) < 0 or not all(map(self._is_real, germ.scale.values())):
            raise Unknown("the logarithm can't be expanded")
        constant = self._algebra.convert(call("log", self._term(lead)))
        parts = self._merged(germ.scale, {_CONSTANT: constant, _LOG: Ratio.constant(-e)})
        series = self._series(rest, lambda n: QQ((-((-1) ** n), n)) if n else 0)
        return self._add(self._germ(parts), series)

    def _rounded(self, op: str, germ: _Germ) -> _Germ:
        if germ.order <= 0 or any(e < 0 or (e == 0 and k) for e, k in germ.parts):
            return self._add(germ, _Germ({}, QQ(0)))
        centre = self._term(germ.parts.get(_CONSTANT, Ratio({})))
        if self._facts.is_whole(centre):
            small = _Germ({key: x for key, x in germ.parts.items() if key != _CONSTANT}, germ.order)
            centre = terms.add(centre, terms.number(QQ((self._sign(self._lead(small)[1]), 2))))
        elif not self._facts.is_nonzero(call("sin", terms.multiply(PI, centre))):
            raise Unknown("it may be at a step")
        return self._expand(build(op, centre))

    def _far_out(self, op: str, z: Term) -> _Germ | None:
        """Return None unless its argument is real, and grows like a power."""
        germ = self._expand(z)
        if germ.scale or not germ.parts or not self._near.is_real(z):
            return None
        (e, _), lead = self._lead(germ)
        if e >= 0 or self._sign(lead) < 0:
            return None
        near, order = _FAR_OUT[op]
        return self._add(self._expand(near(z)), _Germ({}, -order * e))

    def _special(self, op: str, z: Term) -> _Germ:
        germ = self._unscaled(self._expand(z))
        if germ.parts and _largest(germ.parts)[0] < 0:
            sign = terms.number(self._sign(self._lead(germ)[1]))
            if op == "erf":
                return self._expand(sign)  # The rest is smaller than any power.
            if op == "arctan":
                quarter = terms.multiply(sign, HALF, PI)
                return self._expand(terms.subtract(quarter, call(op, terms.invert(z))))
            if op == "arcsinh":
                far = terms.multiply(sign, z)
                root = terms.power(terms.add(ONE, terms.power(far, terms.number(2))), HALF)
                return self._expand(terms.multiply(sign, call("log", terms.add(far, root))))
        centre = self._term(germ.parts.get(_CONSTANT, Ratio({})))
        small = _Germ({key: x for key, x in germ.parts.items() if key != _CONSTANT}, germ.order)
        if op == "arcsin" and centre in (ONE, terms.MINUS_ONE) and small.valuation > 0:
            if self._sign(self._lead(small)[1]) == centre.data:
                raise Unknown("arcsin is approached along its cut")
            value = self._algebra.convert(terms.multiply(centre, HALF, PI))
            return self._germ({_CONSTANT: value}, small.valuation / 2)
        at_centre = self._facts.anew(_STEP.data, REAL, Relation(_STEP, "==", centre))
        if not (self._facts.is_real(centre) and is_smooth(call(op, _STEP), _STEP.data, at_centre)):
            raise Unknown(f"{op} can't be expanded there")

        @functools.cache
        def slope() -> _Germ:
            moved = substitute(
                derivative(call(op, _STEP), _STEP.data).formula,
                {_STEP.data: terms.add(centre, _STEP)},
            )
            return _Expander.sharing(self, 3 * self._depth + 1)._expand(moved)

        def coefficient(n: int) -> Ratio:
            if not n:
                return self._algebra.convert(call(op, centre))
            if slope().order < n:
                raise _TooShort
            return slope().parts.get((QQ(n - 1), 0), Ratio({})).scaled(QQ((1, n)))

        return self._series(small, coefficient)

    @classmethod
    def sharing(cls, other: _Expander, depth: int) -> _Expander:
        """Return one of another depth whose coefficients use the same atoms."""
        expander = cls(other._facts, depth)
        expander._algebra = other._algebra
        return expander

    def _stirling(self, z: Term) -> _Germ:
        germ = self._unscaled(self._expand(z))
        (e, _), lead = self._lead(germ)
        if e >= 0 or self._sign(lead) < 0:
            raise Unknown("gamma can't be expanded there")
        logarithm = terms.add(
            terms.multiply(terms.subtract(z, HALF), call("log", z)),
            terms.negate(z),
            terms.multiply(HALF, call("log", terms.multiply(terms.number(2), PI))),
            terms.invert(terms.multiply(terms.number(12), z)),
        )
        return self._exp(self._add(self._expand(logarithm), _Germ({}, -2 * e)))
