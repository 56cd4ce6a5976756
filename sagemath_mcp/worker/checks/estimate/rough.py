"""Evaluate a term where the kernel would refuse to: with floats, and by one convention among several."""

from __future__ import annotations

from typing import Any

from sage.all import QQ, RR

from ..kernel import terms
from ..kernel.balls import Evaluator, Values, field_of, is_finite
from ..kernel.facts import Facts
from ..kernel.functions import with_args
from ..kernel.records import STEPWISE, Ball, Function, Undefined
from ..kernel.terms import BINDERS, Term

_HUGE = field_of(64).base()(2) ** (2**28)


class Doubts:
    """What an evaluation met on its way."""

    def __init__(self) -> None:
        self.unreal: set[str] = set()
        self.is_by_convention = False  # Systems differ on a value that was used.
        self.is_unconfirmed = False  # A narrow peak, or a late turn, may have been missed.

    @property
    def left_the_reals(self) -> bool:
        return bool(self.unreal)


class Rough(Evaluator):
    def __init__(self, bits: int, doubts: Doubts | None = None, blur: float = 0) -> None:
        super().__init__(bits)
        self.doubts = doubts or Doubts()
        self.unreal = self.doubts.unreal
        self.blur = blur  # The relative error of each float.
        # Beyond this size, a periodic function's argument stands for all of its phases.
        self.any_phase_beyond: Any = None

    def envelope(self, beyond: Any = 4) -> Any:
        """Return one that no choice of probes can bring into step with a wave."""
        other = self.with_bits(self.bits)
        other.any_phase_beyond = beyond
        return other

    def _by_convention(self, what: str) -> None:
        self.doubts.is_by_convention = True

    def _constant(self, term: Term) -> Ball:
        if term.op != "float":
            return super()._constant(term)
        ball = self.field(term.data)
        if not self.blur or (term.data.denominator() <= 2 and abs(term.data) < 1000):
            return ball  # As an exponent, 2.0 must stay an integer.
        return self.field(ball.real().add_error(abs(ball) * QQ(self.blur.as_integer_ratio())))

    def _apply(self, term: Term, record: Function, balls: list[Ball]) -> Ball:
        if record.kind == STEPWISE and not self.analytic:
            balls = [self.field(z.real()) if z.imag().contains_zero() else z for z in balls]
        elif record.cut and record.cut.may_hold(balls[-1]):
            balls = [*balls[:-1], self._onto_the_line(balls[-1])]
        z = balls[0]
        if (
            self.any_phase_beyond
            and abs(z.real()) > self.any_phase_beyond
            and terms.variables(term)
        ):
            unit = self.field(self.field.base()(-1).union(1))
            if term.op == "tan":
                raise Undefined("it has poles all the way")
            if term.op in ("sin", "cos"):
                return unit * self.field(z.imag()).cosh()
            if term.op in ("floor", "ceil"):
                return z + (unit + (1 if term.op == "ceil" else -1)) / 2
        return super()._apply(term, record, balls)

    def _power(self, base: Ball, exponent: Term, at: Values) -> Ball:
        is_near_the_cut = not terms.is_integer(exponent) and base.real() < 0
        return super()._power(self._onto_the_line(base) if is_near_the_cut else base, exponent, at)

    def _onto_the_line(self, z: Ball) -> Ball:
        """Where floats are allowed for, so is taking a number for real that is so to many digits."""
        is_nearly_real = z.imag().contains_zero() and error(z.parent()(z.imag())) < 1e-100
        if not self.blur or z.is_real() or not is_nearly_real:
            return z
        self.doubts.is_by_convention = True
        return self.field(z.real())


def size(ball: Ball) -> Any:
    """Return the modulus of the midpoint, as a float whose exponent doesn't overflow."""
    if not is_finite(ball):
        return RR("inf")
    modulus = abs(ball.squash())
    if modulus > _HUGE:
        return RR("inf")
    return RR((1 / _HUGE if 0 < modulus < 1 / _HUGE else modulus).mid())


def error(ball: Ball) -> Any:
    if not is_finite(ball):
        return RR("inf")
    return size(ball.parent()(ball.real().rad_as_ball() + ball.imag().rad_as_ball()))


def reach(ball: Ball) -> Any:
    return size(ball) + error(ball)


def widened(ball: Ball, radius: Any) -> Ball:
    """Add an error, leaving a real ball real."""
    radius = ball.parent().base()(radius)
    if ball.is_real():
        return ball.parent()(ball.real().add_error(radius))
    return ball.add_error(radius)


def sharp(term: Term, at: Values, start: Rough, good_bits: int = 60, most_bits: int = 2100) -> Ball:
    """Raise the precision until the ball has that many good bits, or there is no more to spend."""
    evaluator = start
    while True:
        ball = evaluator.value(term, at)
        is_good = is_finite(ball) and ball.accuracy() >= good_bits
        if is_good or evaluator.bits * 4 > most_bits or has_limits(term):
            return ball
        evaluator = evaluator.with_bits(evaluator.bits * 4)


def has_limits(term: Term) -> bool:
    """More bits don't make these much sharper."""
    return terms.contains(term, "integrate", "limit", "infinity")


def scale_in_bits(term: Term) -> int:
    """How far from 1 its constants are. A term may not show its last behaviour until beyond them."""
    bits = 0
    for part in terms.parts_of(term):
        if part.op == "number" or (part.op == "float" and part.data):
            height = part.data.height() if part.op == "number" else abs(part.data)
            bits = max(bits, int(abs(RR(height).log2())))
        elif part.args and not terms.variables(part) and not terms.contains(part, *BINDERS):
            if (ball := Facts.ball(exactly(part))).is_nonzero() and is_finite(ball):
                bits = max(bits, int(min(abs(size(ball).log2()), 10**9)))
    return bits


def to_rational(x: Any) -> Any:
    return QQ(x.real().mid().exact_rational())


def _with_floats(term: Term, change: Any) -> Term:
    if term.op == "float":
        return terms.number(change(term.data))
    return with_args(term, tuple(_with_floats(x, change) for x in term.args)) if term.args else term


def exactly(term: Term) -> Term:
    """Take each float for the fraction that it is."""
    return _with_floats(term, QQ)


def without_floats(term: Term) -> Term:
    """Take each float for the simplest fraction that it may be a rounding of."""
    return _with_floats(term, lambda q: q and RR(q).nearby_rational(max_error=abs(RR(q)) * 2**-50))
