"""Evaluate a term in Arb's complex balls, each of which is sure to hold the true value."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import Any

from sage.all import QQ, RR, ComplexBallField

from .functions import FUNCTIONS, HYPERGEOMETRIC, POINTWISE, Ball, Function, exact_integer
from .terms import BINDERS, HALF, Term, Unknown, contains, is_integer, parts_of, variables

Values = Mapping[str, Any]  # Balls or rationals, by the variable's name.
STEPWISE = ("abs", "sgn", "heaviside", "unit_step", "floor", "ceil", "max", "min", "arctan2")
_LOG = FUNCTIONS["log"]

field_of = functools.lru_cache(maxsize=None)(ComplexBallField)


class Doubts:
    """What an evaluation met that makes its value weaker evidence than its radius suggests."""

    def __init__(self) -> None:
        self.left_the_reals = False  # A function of real numbers had a value that isn't real.
        self.is_by_convention = False  # Systems differ on a value that was used.
        self.is_estimate = False  # A radius comes from observed convergence, and not from a bound.
        self.is_unconfirmed = False  # Quadrature may have missed a narrow peak.


class Evaluator:
    def __init__(self, bits: int, doubts: Doubts | None = None, blur: float = 0) -> None:
        self.bits = bits
        self.field = field_of(bits)
        self.doubts = doubts or Doubts()
        self.blur = blur  # The relative error of each float.
        # Arb's integrator sets this to ask for a finite ball only where the term is holomorphic.
        self.analytic = False

    def with_bits(self, bits: int) -> Evaluator:
        return type(self)(bits, self.doubts, self.blur)

    def undefined(self) -> Ball:
        return 1 / self.field.zero()

    def value(self, term: Term, at: Values) -> Ball:
        op, args, data = term
        if op == "variable":
            if data not in at:
                raise Unknown(f"{data} has no value")
            given = at[data]
            return given if given.parent() is self.field else self.field(given)
        if op == "number":
            return self.field(data)
        if op == "mul":
            result = self.value(args[0], at)
            for arg in args[1:]:
                result *= self.value(arg, at)
            return result
        if op == "add":
            result = self.value(args[0], at)
            for arg in args[1:]:
                result += self.value(arg, at)
            return result
        if op == "pow":
            return self._power(self.value(args[0], at), args[1], at)
        if op in BINDERS:
            return self.undefined() if self.analytic else self._operation(term, at)
        if op == "hypergeometric":
            upper, lower = ([self.value(x, at) for x in arg.args] for arg in args[:2])
            return self._apply(HYPERGEOMETRIC, [upper, lower, self.value(args[2], at)])
        if op == "function":
            raise Unknown(f"{data[0]} is an unspecified function")
        if not args:
            return self._constant(term)
        balls = [self.value(arg, at) for arg in args]
        if op == "gamma" and len(args) == 2:
            op = "incomplete_gamma"
        if op in FUNCTIONS:
            return self._apply(FUNCTIONS[op], balls)
        if not all(map(is_finite, balls)):
            return self.undefined()
        if self.analytic and (op not in STEPWISE or contains(term, "I", "algebraic")):
            return self.undefined()
        if op in POINTWISE and not self.analytic:
            return POINTWISE[op](*balls)
        if op in STEPWISE:
            return self._stepwise(op, balls)
        raise Unknown(f"{op} can't be evaluated here")

    def _operation(self, term: Term, at: Values) -> Ball:
        raise Unknown(f"it holds an unevaluated {term.op}")

    def _constant(self, term: Term) -> Ball:
        if term.op == "float":
            ball = self.field(term.data)
            if not self.blur or (term.data.denominator() <= 2 and abs(term.data) < 1000):
                return ball  # As an exponent, 2.0 must stay an integer.
            return self.field(ball.real().add_error(abs(ball) * QQ(self.blur.as_integer_ratio())))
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

    def _apply(self, function: Function, balls: list[Ball]) -> Ball:
        z = balls[-1]
        if not is_finite(z):
            return self.undefined()  # Arb would give the sine of anything as [-1, 1].
        if not function.may_be_on_cut(z):
            return function.value(*balls)
        if self.analytic:
            return self.undefined()
        z = self._onto_the_cut(z)
        result = function.value(*balls[:-1], z)
        if not (z.is_real() and result.imag().contains_zero()):
            self.doubts.left_the_reals |= z.is_real()
            self.doubts.is_by_convention |= not function.is_standard_on_cut
        return result

    def _power(self, base: Ball, exponent: Term, at: Values) -> Ball:
        if not is_finite(base):
            return base
        if is_integer(exponent) and (exponent.data or base.is_nonzero()):
            return base ** exponent.data.numerator()
        power = self.value(exponent, at)
        if (whole := exact_integer(power)) is not None:
            self.doubts.is_by_convention |= whole == 0 and base.contains_zero()
            return base**whole
        if _LOG.may_be_on_cut(base):
            if self.analytic:
                return self.undefined()
            if base.contains_zero():
                if not (power.is_real() and power.real() > 0):
                    return self.undefined()
                if base.is_zero():
                    return base
                return self.field.zero().add_error((base.above_abs() ** power.real()).above_abs())
            base = self._onto_the_cut(base)
            self.doubts.left_the_reals |= base.is_real() and power.is_real()
        return base.sqrt() if exponent == HALF else base**power

    def _onto_the_cut(self, z: Ball) -> Ball:
        """Where floats are allowed for, so is taking a number for real that is so to many digits."""
        is_nearly_real = z.imag().contains_zero() and error(z.parent()(z.imag())) < 1e-100
        if not self.blur or z.is_real() or not is_nearly_real:
            return z
        self.doubts.is_by_convention = True
        return self.field(z.real())

    def _stepwise(self, op: str, balls: list[Ball]) -> Ball:
        """Between its steps each is holomorphic, continued from the real line."""
        if not self.analytic and not all(ball.imag().contains_zero() for ball in balls):
            raise Unknown(f"{op} is given a number that is not real")
        z, x = balls[0], balls[0].real()
        if op == "arctan2":
            return self._angle(*balls)
        if op in ("max", "min"):
            for other in balls[1:]:
                if z.real().overlaps(other.real()):
                    z = self._either(z, other)
                elif (other.real() > z.real()) == (op == "max"):
                    z = other
            return z
        if op in ("floor", "ceil"):
            if self.analytic and x.contains_integer():
                return self.undefined()
            return self.field(getattr(x, op)())
        low = -z if op == "abs" else self.field(-1 if op == "sgn" else 0)
        high = z if op == "abs" else self.field.one()
        if z.is_zero() and op == "sgn" and not self.analytic:
            return z
        return high if x > 0 else low if x < 0 else self._either(low, high)

    def _either(self, one: Ball, other: Ball) -> Ball:
        if self.analytic:
            return self.undefined()
        return self.field(one.real().union(other.real()), one.imag().union(other.imag()))

    def _angle(self, y: Ball, x: Ball) -> Ball:
        if not self.analytic:
            return POINTWISE["arg"](self.field(x.real(), y.real()))
        if x.real() > 0:
            return self._apply(FUNCTIONS["arctan"], [y / x])
        if y.real().contains_zero():
            return self.undefined()
        quarter = self.field.pi() / (2 if y.real() > 0 else -2)
        return quarter - self._apply(FUNCTIONS["arctan"], [x / y])


def is_finite(ball: Ball) -> bool:
    return bool(ball.real().is_finite() and ball.imag().is_finite())


def size(ball: Ball) -> Any:
    """Return the modulus of the midpoint, as a float whose exponent doesn't overflow."""
    if not is_finite(ball):
        return RR("inf")
    modulus = abs(ball.squash())
    if modulus > _HUGE:
        return RR("inf")
    return RR.zero() if modulus < 1 / _HUGE else RR(modulus.mid())


def error(ball: Ball) -> Any:
    if not is_finite(ball):
        return RR("inf")
    return size(ball.parent()(ball.real().rad_as_ball() + ball.imag().rad_as_ball()))


_HUGE = field_of(64).base()(2) ** (2**28)


def widened(ball: Ball, radius: Any) -> Ball:
    """Add an error, leaving a real ball real."""
    radius = ball.parent().base()(radius)
    if ball.is_real():
        return ball.parent()(ball.real().add_error(radius))
    return ball.add_error(radius)


def sharp(
    term: Term, at: Values, start: Evaluator, good_bits: int = 60, most_bits: int = 2100
) -> Ball:
    """Raise the precision until the ball has that many good bits, or there is no more to spend."""
    evaluator = start
    while True:
        ball = evaluator.value(term, at)
        is_limited = evaluator.doubts.is_estimate and contains(term, *BINDERS)
        is_good = is_finite(ball) and ball.accuracy() >= good_bits
        if is_good or is_limited or evaluator.bits * 4 > most_bits:
            return ball
        evaluator = evaluator.with_bits(evaluator.bits * 4)


def scale_in_bits(term: Term) -> int:
    """How far from 1 its constants are. A term may not show its last behaviour until beyond them."""
    bits = 0
    for part in parts_of(term):
        if part.op in ("number", "float"):
            if part.op == "number" or part.data:
                height = part.data.height() if part.op == "number" else abs(part.data)
                bits = max(bits, int(abs(RR(height).log2())))
        elif part.op in ("exp", "pow", "gamma") and not variables(part):
            modulus = size(Evaluator(128).value(part, {}))
            bits = max(bits, int(min(abs(modulus.log2()), 10**9)) if modulus else 10**9)
    return bits


def show(ball: Ball, digits: int = 6) -> str:
    """Write a ball with no more digits than it has."""
    if not is_finite(ball):
        return "undefined"
    real, imaginary = ball.real(), ball.imag()
    if imaginary.contains_zero() or abs(imaginary) < abs(real) / 10 ** (digits + 3):
        return _show_real(real, digits)
    text = _show_real(imaginary, digits) + "*I"
    text = {"1*I": "I", "-1*I": "-I"}.get(text, text)
    if real.contains_zero() or abs(real) < abs(imaginary) / 10 ** (digits + 3):
        return text
    return f"{_show_real(real, digits)} + {text}".replace("+ -", "- ")


def _show_real(x: Any, digits: int) -> str:
    if x.contains_zero():
        return "0"
    if not 1 / _HUGE < abs(x) < _HUGE:
        return ("-" if x < 0 else "") + ("a vast number" if abs(x) > 1 else "almost 0")
    digits = max(2, min(digits, int(x.accuracy() * 0.301)))
    mantissa, _, exponent = x.mid().str(digits=digits).partition("e")
    if "." in mantissa:
        mantissa = mantissa.rstrip("0").rstrip(".")
    return str(mantissa + (f"e{exponent}" if exponent else ""))


def show_apart(one: Ball, other: Ball) -> tuple[str, str]:
    """Write two balls with enough digits to tell them apart, if that takes no more than 40."""
    for digits in (6, 12, 20, 40):
        texts = show(one, digits), show(other, digits)
        if texts[0] != texts[1]:
            break
    return texts


def to_rational(x: Any) -> Any:
    return QQ(x.real().mid().exact_rational())
