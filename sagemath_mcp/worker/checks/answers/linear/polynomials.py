"""The roots of a polynomial: each by substitution, and all by a count."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from sage.all import AA, QQ, RR, SR, ZZ, PolynomialRing, QQbar, Zmod, crt

from ...estimate.rough import error, size
from ...kernel.balls import field_of
from ...kernel.records import Ball
from ...kernel.terms import Unknown
from ...printing import show, text_of
from ...records import Answer
from ...search.regions import Region, as_term
from .. import corrections, verdicts
from ..verdicts import FAR_OFF, LOST, Repair, Verdict, agrees, miscalculated
from . import decimals, views
from .views import Decimals

_MAX_DEGREE = 60
_MAX_TRIED = 5000  # Residues.
_BITS = 256


class Root(NamedTuple):
    ball: Ball  # Its imaginary part is exactly 0 if it is real.
    multiplicity: int
    factor: Any  # Which has it once.


def isolated(f: Any) -> list[Root]:
    """Of a polynomial over the fractions or the Gaussian fractions. Arb proves its enclosures."""
    views.require_at_most(_MAX_DEGREE, f.degree())
    found = []
    for factor, multiplicity in f.squarefree_decomposition():
        is_real = all(x in QQ for x in factor.list())
        for ball in _enclosures(factor):
            if is_real and ball.imag().contains_zero():  # Its conjugate would overlap it.
                ball = ball.parent()(ball.real())
            found.append(Root(ball, multiplicity, factor))
    return sorted(found, key=lambda root: (root.ball.real().mid(), root.ball.imag().mid()))


def _enclosures(f: Any) -> list[Ball]:
    at_zero = [field_of(_BITS).zero()] if not f[0] else []
    f = f.shift(-len(at_zero))
    for bits in (_BITS, 4 * _BITS) if f.degree() else ():
        try:
            balls = PolynomialRing(field_of(bits), "x")(f.list()).roots(multiplicities=False)
        except ValueError:
            continue
        if all(error(ball) < 1e-30 * size(ball) for ball in balls):
            return at_zero + list(map(field_of(_BITS), balls))
    if f.degree():
        raise Unknown("its roots could not be told apart")
    return at_zero


def exact_text(root: Root) -> str:
    """Write it exactly where radicals of squares will do, and otherwise by its certain digits."""
    if root.factor.base_ring() is QQ:
        for factor, _ in root.factor.factor():
            for value in factor.roots(QQbar, multiplicities=False) if factor.degree() <= 2 else ():
                if root.ball.overlaps(root.ball.parent()(value)):
                    return text_of(as_term(value))
    return corrections.certain_digits(root.ball)


def as_ball(x: Any) -> tuple[Ball, bool]:
    """Return one of Sage's numbers as a ball, and whether it was exact."""
    if x.parent() is SR or x.parent() in (ZZ, QQ, AA, QQbar):
        view = views.Symbolic(Region({}, ()), {}, has_floats=False)
        has_floats = x.parent() is SR and not x.is_exact()
        return field_of(_BITS)(view.read(x)), not has_floats
    if decimals.is_decimal(x):
        return field_of(_BITS)(*map(decimals.stored, decimals.parts_of(x))), False
    if views.is_number_field(x.parent()) and x.parent().coerce_embedding() is not None:
        return field_of(_BITS)(QQbar(x)), True
    raise Unknown("there is no check for its ring")


def matched(
    wanted: Sequence[Root],
    told: Sequence[Any],
    *,
    is_rough: bool,
    scale: Any = 0,
    noun: str = "root",
) -> tuple[str, Any]:
    """Pair each root with one that was given. Return what is amiss, and the worst relative error.

    `is_rough` says that the question had floats, which Maxima turns into fractions of its own.
    """
    left, worst = list(map(as_ball, told)), RR(0)
    balls = [root.ball for root in wanted for _ in range(root.multiplicity)]
    largest, unpaired = max([RR(scale), *map(size, balls)]), []
    for ball in balls:
        nearest = min(range(len(left)), key=lambda k: size(left[k][0] - ball), default=None)
        if nearest is not None:
            other, is_exact = left[nearest][0], left[nearest][1] and not is_rough
            gap = size(other - ball) / (max(RR(scale), size(ball)) or largest or 1)
            if other.overlaps(ball) if is_exact else gap <= LOST:
                worst = max(worst, 0 if is_exact else gap)
                del left[nearest]
                continue
            worst = max(worst, RR(1) if is_exact else gap)
        unpaired.append(ball)
    worst = worst if len(told) == len(balls) else RR(1)
    if unpaired and left:
        nearest_ball = min((x for x, _ in left), key=lambda x: size(x - unpaired[0]))
        return f"one {noun} is {show(unpaired[0], 9)}, not {show(nearest_ball, 9)}", worst
    if unpaired:
        shown = min(unpaired, key=lambda ball: not ball.is_real())
        return f"it has {len(balls)} {noun}s, not {len(told)}: {show(shown, 9)} is left out", worst
    return (f"{show(left[0][0], 9)} is no {noun}, or is given too often" if left else ""), worst


class _Question(NamedTuple):
    polynomial: Any
    ring: Any  # In which the roots are sought.
    has_counts: bool


def _question(answer: Answer) -> _Question:
    f = answer.arguments[0]
    if answer.operation != "roots":
        return _Question(f, RR if answer.operation == "real_roots" else QQbar, has_counts=False)
    if f.parent() is SR:
        given = verdicts.named(answer, "self", "x", "explicit_solutions", "multiplicities", "ring")
        f = _polynomial_of(f, given["x"])
        ring = given["ring"] or QQbar
    else:
        given = verdicts.named(answer, "self", "ring", "multiplicities")
        ring = given["ring"] or f.base_ring()
    return _Question(f, ring, has_counts=not verdicts.is_off(given["multiplicities"]))


def is_rational_polynomial(answer: Answer) -> bool:
    """Of an expression's `roots`, with no assumption to rule one out."""
    try:
        f = _question(answer).polynomial
    except (Unknown, TypeError, ValueError):
        return False
    region = verdicts.region_of(answer, f.parent().variable_names())
    is_free = not region.hypotheses and set(region.kinds.values()) == {"complex"}
    return is_free or verdicts.named(answer, "", "", "", "", "ring")["ring"] is not None


def _polynomial_of(expression: Any, x: Any) -> Any:
    if expression.is_relational():
        expression = expression.lhs() - expression.rhs()
    x = expression.default_variable() if x is None else x
    if not expression.is_polynomial(x) or len(expression.variables()) != 1:
        raise Unknown("it is not a polynomial in one variable")
    views.require_at_most(_MAX_DEGREE, expression.degree(x))
    factors = [SR(factor).pyobject() for factor in expression.expand().list(x)]
    return PolynomialRing(RR if any(map(decimals.is_decimal, factors)) else QQ, str(x))(factors)


def check_roots(answer: Answer) -> Verdict:
    f, ring, has_counts = _question(answer)
    pairs = [tuple(x) if has_counts else (x, 1) for x in answer.value]
    if ring in (ZZ, QQ, AA) and any(decimals.is_decimal(x) for x, _ in pairs):
        raise Unknown(
            "they are not in the ring that was asked for"
        )  # A ring's finder can be replaced.
    if views.is_plainly_finite(ring):
        return _check_finite(f.change_ring(ring), pairs, has_counts=has_counts)
    if views.is_number_field(ring):
        return _check_by_division(f.change_ring(ring), pairs, has_counts=has_counts)
    wanted, view = _wanted(f, ring)
    told = [x for x, count in pairs for _ in range(count)]
    amiss, worst = matched(wanted, told, is_rough=bool(view))
    if amiss and not has_counts:  # Floats may give a double root once, or twice.
        once = [root._replace(multiplicity=1) for root in wanted]
        amiss, worst = matched(once, told, is_rough=bool(view))
    if not amiss:
        return verdicts.with_digits("Arb encloses the same roots", worst)
    if view:
        return view.objects(amiss, is_certain=worst >= FAR_OFF)
    return miscalculated(amiss) if worst >= FAR_OFF else verdicts.doubtful(amiss)


def _wanted(f: Any, ring: Any) -> tuple[list[Root], Decimals | None]:
    base, view = f.base_ring(), None
    views.require_at_most(_MAX_DEGREE, f.degree())
    if views.has_floats(base):
        view = Decimals(f.list(), is_complex=any(decimals.parts_of(x)[1] for x in f.list()))
        f = PolynomialRing(view.ring, "x")(list(map(view.read, f.list())))
    elif base in (ZZ, QQ):
        f = PolynomialRing(QQ, "x")(f.list())
    else:
        raise Unknown("there is no check for its ring")
    is_known = ring in (ZZ, QQ, AA, QQbar, SR) or (views.has_floats(ring) and ring.prec() >= 40)
    if not is_known or (view and not views.has_floats(ring) and ring is not QQbar):
        raise Unknown("there is no check for its ring")
    roots = isolated(f)
    if ring in (ZZ, QQ):
        return [root for root in roots if _fraction_at(root) in ring], view
    if ring is AA or type(ring).__name__.startswith("Real"):
        return [root for root in roots if root.ball.imag().contains_zero()], view
    return roots, view


def _fraction_at(root: Root) -> Any:
    """Return the root if it is a fraction: its denominator then divides the leading coefficient."""
    f = root.factor * root.factor.denominator()
    scaled = root.ball * f.leading_coefficient()
    if error(scaled) > 0.1:
        raise Unknown("its coefficients are too large")
    guess = scaled.real().mid().round() / f.leading_coefficient()
    return guess if root.ball.overlaps(root.ball.parent()(guess)) and not f(guess) else None


def _divided(f: Any, pairs: Sequence[Any], *, has_counts: bool) -> tuple[str, Any]:
    """Divide out the roots, over a field. Return what is amiss, and what is left."""
    for root, told in pairs:
        line, count = f.parent().gen() - f.base_ring()(root), 0
        while not f(root):
            f, count = f // line, count + 1
        if not count:
            return f"{root} is no root, or is given twice", f
        if has_counts and count != told:
            return f"the root {root} has multiplicity {count}, not {told}", f
    return "", f


def _check_by_division(f: Any, pairs: Sequence[Any], *, has_counts: bool) -> Verdict:
    views.require_at_most(60, f.degree() * f.base_ring().absolute_degree())
    amiss, rest = _divided(f, pairs, has_counts=has_counts)
    lines = [g for g, _ in rest.factor() if g.degree() == 1] if rest.degree() and not amiss else []
    if amiss or (lines and not f(-lines[0][0] / lines[0][1])):
        return miscalculated(amiss or f"the root {-lines[0][0] / lines[0][1]} is left out")
    return agrees("by dividing them out, and factoring what is left")


def _check_finite(f: Any, pairs: Sequence[Any], *, has_counts: bool) -> Verdict:
    ring = f.base_ring()
    views.require_at_most(400, f.degree())
    if not f:
        raise Unknown("the polynomial is 0")
    if ring.is_field():
        views.require_at_most(20_000, f.degree() * ring.order().nbits())
        amiss, rest = _divided(f, pairs, has_counts=has_counts)
        x = f.parent().gen()
        if not amiss and rest.degree():
            count = rest.gcd(pow(x, ring.order(), rest) - x).degree()
            amiss = f"{count} more roots are left out" if count else ""
        return miscalculated(amiss) if amiss else agrees("by substitution, and by a count")
    told = {ring(root) for root, _ in pairs}
    for root in sorted(told):
        if f(root):
            return miscalculated(f"{root} is no root: the value there is {f(root)}")
    for root in _residues(f):
        if root not in told:
            return miscalculated(f"the root {root} is left out")
    return agrees("by substitution, and by lifting from each prime")


def _residues(f: Any) -> list[Any]:
    """Return all its roots modulo n: those modulo each prime, lifted by trial, and then combined."""
    ring, lifted = f.base_ring(), f.change_ring(ZZ)
    order = ring.order()
    if order.nbits() > 64:
        raise Unknown("they are roots, but the modulus is too large to seek others")
    moduli, choices = [], []
    for prime, power in order.factor():
        roots = [ZZ(0)]
        for k in range(power):
            if len(roots) * prime > _MAX_TRIED:
                raise Unknown("they are roots, but the modulus is too large to seek others")
            g = lifted.change_ring(Zmod(prime ** (k + 1)))
            trials = (root + step * prime**k for root in roots for step in range(prime))
            roots = [x for x in trials if not g(x)]
        moduli.append(prime**power)
        choices.append(roots)
    combined = list(itertools.islice(itertools.product(*choices), _MAX_TRIED + 1))
    views.require_at_most(_MAX_TRIED, len(combined))
    return sorted(ring(crt(list(each), moduli)) for each in combined)


def repair_roots(answer: Answer) -> Iterator[Repair]:
    f, ring, has_counts = _question(answer)
    if views.is_plainly_finite(ring) and ring.order() == ring.characteristic():
        f = f.change_ring(ring)
        line = f.parent().gen()
        pairs = [(str(x), f.valuation(line - x) if has_counts else 1) for x in _residues(f)]
    else:
        wanted, view = _wanted(f, ring)
        if view and not view.is_spelled:
            return
        pairs = [(exact_text(root), root.multiplicity) for root in wanted]
    texts = (f"({text}, {count})" if has_counts else text for text, count in pairs)
    yield Repair(f"[{', '.join(texts)}]")
