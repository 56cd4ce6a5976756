"""Evaluate a term in Arb's complex balls. A finite ball shows that it has a value, and holds that."""

from __future__ import annotations

import copy
import functools
from collections.abc import Mapping
from typing import Any

from sage.all import RR, ComplexBallField

from . import signs, terms
from .functions import record_of, substitute
from .records import HOLOMORPHIC, STEPWISE, Ball, Cut, Function, Undefined, exact_integer, index
from .signs import Signs
from .terms import BINDERS, HALF, Term, Unknown, is_integer

Values = Mapping[str, Any]  # Balls or fractions, by the variable's name.
_CUT_OF_POWERS = Cut(below=0, is_standard=True)
_MAX_TERMS = 20_000

field_of = functools.lru_cache(maxsize=None)(ComplexBallField)


def is_finite(ball: Ball) -> bool:
    return bool(ball.real().is_finite() and ball.imag().is_finite())


def signs_of(ball: Ball) -> Signs:
    if not is_finite(ball):
        return signs.ANY
    if not ball.imag().contains_zero():
        return signs.UNREAL
    x = ball.real()
    possible = {-1: not x >= 0, 0: x.contains_zero(), 1: not x <= 0, 1j: not ball.is_real()}
    return frozenset(sign for sign, is_possible in possible.items() if is_possible)


class Evaluator:
    def __init__(self, bits: int) -> None:
        self.bits, self.field = bits, field_of(bits)
        # Arb's integrator sets this to ask for a finite ball only where the term is holomorphic.
        self.analytic = False
        # Each power or function of real numbers that was seen to have a value that isn't real.
        self.unreal: set[str] = set()
        self._cuts_met = self._jumps_met = 0

    def with_bits(self, bits: int) -> Any:
        other = copy.copy(self)
        other.bits, other.field = bits, field_of(bits)
        return other

    def undefined(self) -> Ball:
        return 1 / self.field.zero()

    def value(self, term: Term, at: Values) -> Ball:
        try:
            return self._value(term, at)
        except Undefined:
            return self.undefined()

    def _value(self, term: Term, at: Values) -> Ball:
        op, args, data = term
        if op == "number":
            return self.field(data)
        if op in ("add", "mul"):
            result = self._value(args[0], at)
            for arg in args[1:]:
                other = self._value(arg, at)
                result = result + other if op == "add" else result * other
            return result
        if op == "variable":
            if data not in at:
                raise Unknown(f"{data} has no value")
            result = self.field(at[data])
        elif op in BINDERS:
            result = self._operation(term, at)
        elif not args:
            return self._constant(term)
        else:
            result = self._of_function(term, at)
        # Arb would give the sine of anything as [-1, 1], and 0 times anything as 0.
        if not is_finite(result):
            raise Undefined("it may be undefined")
        return result

    def _of_function(self, term: Term, at: Values) -> Ball:
        op, record, (cuts, jumps) = term.op, record_of(term), (self._cuts_met, self._jumps_met)
        if record is None and op != "pow":
            name = term.data[0] if op == "function" else op
            raise Unknown(f"{name} is a function that can't be evaluated here")
        balls = [self._value(arg, at) for arg in (term.args if record else term.args[:1])]
        inner = self._cuts_met
        result = (
            self._apply(term, record, balls) if record else self._power(balls[0], term.args[1], at)
        )
        # A real argument moves along a cut, but any other may cross it.
        if self._cuts_met > inner and (inner > cuts or terms.contains(term, "I", "algebraic")):
            self._jumps_met += 1
        if op == "derivative" and self._jumps_met > jumps:
            raise Undefined("on a cut a function may jump")
        return result

    def _constant(self, term: Term) -> Ball:
        if term.op == "I":
            return self.field(0, 1)
        if term.op == "pi":
            return self.field.pi()
        if term.op == "euler_gamma":
            return self.field(self.field.base().euler_constant())
        if term.op == "catalan":
            return self.field(self.field.base().catalan_constant())
        if term.op == "algebraic":
            return self.field(term.data)
        raise Unknown(f"{term.op} is not a number that can be evaluated here")

    def _by_convention(self, what: str) -> None:
        raise Unknown(f"conventions differ on {what}")

    def _apply(self, term: Term, record: Function, balls: list[Ball]) -> Ball:
        assert record.ball
        if self.analytic and record.kind != HOLOMORPHIC:
            return self._continued(term, record, balls)
        if record.kind == STEPWISE and not all(ball.is_real() for ball in balls):
            raise Undefined(f"{term.op} may be given a number that is not real")
        result = record.ball(*([] if term.data is None else [term.data]), *balls)
        cut, z = record.cut, balls[-1]
        if term.op == "hypergeometric" and 2 * term.data < len(balls):
            cut = None  # It is entire.
        if cut is None or not cut.may_hold(z):
            return result
        self._meet_a_cut()
        is_on_it = z.is_real() and cut.surely_holds(z.real())
        if is_on_it and not result.imag().contains_zero():
            self.unreal.add(term.op)
        if cut.is_closed and not is_on_it:
            # On the cut the conventions give conjugate values, so this holds either.
            return result.union(result.conjugate())
        if not cut.is_standard:
            self._by_convention(f"{term.op} on its cut")
        return result

    def _meet_a_cut(self) -> None:
        self._cuts_met += 1
        if self.analytic:
            raise Undefined("it may be on a cut")

    def _continued(self, term: Term, record: Function, balls: list[Ball]) -> Ball:
        """Between its corners a function of real numbers has a holomorphic continuation."""
        if terms.contains(term, "I", "algebraic") or (record.kind != STEPWISE and term.op != "abs"):
            raise Undefined("it is not holomorphic")
        z, x = balls[0], balls[0].real()
        if term.op in ("max", "min") and not x.overlaps(balls[1].real()):
            return z if (x > balls[1].real()) == (term.op == "max") else balls[1]
        if term.op == "abs" and not x.contains_zero():
            return z if x > 0 else -z
        if term.op in ("sgn", "unit_step", "heaviside", "floor", "ceil") and record.ball:
            if not (x.contains_integer() if record.remainder else x.contains_zero()):
                return record.ball(self.field(x))
        raise Undefined("it may be at a corner")

    def _power(self, base: Ball, exponent: Term, at: Values) -> Ball:
        if is_integer(exponent) and exponent.data:
            return base ** exponent.data.numerator()
        power = self._value(exponent, at)
        if (whole := exact_integer(power)) is not None:
            if whole == 0 and base.contains_zero():
                self._by_convention("0^0")
            return base**whole
        if _CUT_OF_POWERS.may_hold(base):
            self._meet_a_cut()
            if base.contains_zero():
                if not (power.is_real() and power.real() > 0):
                    raise Undefined("it may raise 0 to a power that is not positive")
                if base.is_zero():
                    return base
                return self.field.zero().add_error((base.above_abs() ** power.real()).above_abs())
            if base.is_real() and power.is_real():
                self.unreal.add("pow")
        return base.sqrt() if exponent == HALF else base**power

    def _operation(self, term: Term, at: Values) -> Ball:
        body, bound, start, stop = term.args
        if term.op == "limit" or "infinity" in (start.op, stop.op):
            raise Unknown("it holds a limit, or has no end")
        ends = self._value(start, at), self._value(stop, at)
        if term.op == "integrate":
            return self._integral(term, ends, at)
        first, last = map(index, ends)
        if last < first - 1:
            raise Undefined("a range runs backwards")
        if last - first > _MAX_TERMS:
            raise Unknown("it has too many terms")
        result = self.field(term.op == "product")
        for k in range(first, last + 1):
            value = self._value(substitute(body, {bound.data: terms.number(k)}), at)
            result = result + value if term.op == "sum" else result * value
        return result

    def _integral(self, term: Term, ends: tuple[Ball, Ball], at: Values) -> Ball:
        """Arb's integrator misses nothing. It needs a bounded integrand, and gives up otherwise."""
        body, bound = term.args[:2]
        if terms.variables(term) or terms.contains(body, "integrate"):
            raise Unknown("it is an integral inside another")
        if not all(end.is_real() for end in ends):
            raise Unknown("an end of an integral may not be real")
        inner = self.with_bits(min(self.bits, 256))

        def integrand(x: Ball, analytic: bool) -> Ball:
            inner.analytic = analytic
            try:
                return inner.value(body, {bound.data: x})
            except Unknown:
                return inner.undefined()

        goal = RR(2) ** -(inner.bits // 4)
        options = {"eval_limit": 30 * inner.bits, "depth_limit": 30 * inner.bits, "use_heap": True}
        ball = inner.field.integral(integrand, *ends, rel_tol=goal, abs_tol=goal**2, **options)
        return self.field(ball)
