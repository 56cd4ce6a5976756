"""Sums whose terms are a rational function of the index, times powers and perhaps one weight.

With no weight they are values of Hurwitz's zeta function or of polylogarithms. A factorial below
makes an exponential series, and a binomial coefficient makes a case of the binomial theorem.
"""

from __future__ import annotations

from typing import Any, NamedTuple

from sage.all import QQ, ZZ, stirling_number2

from ..kernel import signs, terms
from ..kernel.algebra import Algebra
from ..kernel.facts import Facts
from ..kernel.functions import substitute
from ..kernel.polynomials import Fractions, atoms_of
from ..kernel.terms import (
    MINUS_ONE,
    ONE,
    PI,
    I,
    Term,
    Unknown,
    add,
    call,
    multiply,
    number,
    power,
    subtract,
)
from ..kernel.zeta_values import special_value

NAME = "the rule for series: the binomial, geometric, exponential, zeta and polylogarithm series"

_LINE = QQ["k"]
_MAX_SHIFT = 300


class _Shape(NamedTuple):
    """The term is factor * fraction(k) * the product of base^(rate*k) * the weights."""

    factor: Term
    fraction: Any
    powers: list[tuple[Term, Any]]
    weights: list[Term]

    def ratio(self, root: int = 1) -> Term:
        """Return z, for powers that come to z^k; or some root of it."""
        return multiply(*(power(base, number(rate / root)) for base, rate in self.powers))


def total(term: Term, facts: Facts) -> Term:
    """Each of the sum's terms must be defined."""
    body, bound, start, stop = term.args
    if not terms.is_integer(start) or abs(start.data) > _MAX_SHIFT:
        raise Unknown("the sum has no plain start")
    first, name = ZZ(start.data), bound.data
    if parts := _summands(body, name):
        return add(*(total(Term("sum", (part, bound, start, stop)), facts) for part in parts))
    shape = _shape_of(body, name)
    if stop != terms.infinity(1):
        if not facts.shows(stop, signs.NONNEGATIVE):
            raise Unknown("the range may be empty")
        return multiply(shape.factor, _by_binomial_theorem(shape, name, first, stop))
    if shape.weights:
        value = multiply(shape.factor, _by_exponentials(shape, name, first))
    else:
        value = multiply(shape.factor, _by_partial_fractions(shape, first, facts))
    # Where a base is 0 the formula may divide by it. A power series is continuous there.
    return value if facts.is_defined(value) else Algebra(facts).reduced(value)


def _summands(body: Term, name: str) -> list[Term]:
    """Multiply out a sum of powers. Each part is defined where the whole is."""
    factors = body.args if body.op == "mul" else (body,)
    for place, factor in enumerate(factors):
        if factor.op == "add" and any(
            x.args and name in terms.variables(x) for x in atoms_of(factor)
        ):
            return [multiply(*factors[:place], part, *factors[place + 1 :]) for part in factor.args]
    return []


def _linear(term: Term, name: str) -> tuple[Term, Term]:
    """Return the slope and the constant."""
    fractions = Fractions([terms.variable(name), *atoms_of(term)])
    poles: list[Any] = []
    top, bottom = fractions.sides(term, poles)
    k = fractions.ring.gen(0)
    is_plain = name not in terms.variables(*fractions.atoms[1:]) and not any(
        x.degree(k) for x in poles
    )
    if not is_plain or top.degree(k) > 1:
        raise Unknown("an exponent is not linear")
    slope = terms.divide(fractions.term_of(top.derivative(k)), fractions.term_of(bottom))
    return slope, substitute(term, {name: terms.ZERO})


def _raised_to(base: Term, exponent: Term) -> Term:
    return call("exp", exponent) if base == call("exp", ONE) else power(base, exponent)


def _shape_of(body: Term, name: str) -> _Shape:
    factors, powers, weights = [], [], []
    fraction, waiting = _LINE.fraction_field().one(), [(body, ZZ(1))]
    while waiting:
        part, times = waiting.pop()
        if name not in terms.variables(part):
            factors.append(power(part, number(times)))
        elif part.op == "mul":
            waiting += [(arg, times) for arg in part.args]
        elif part.op == "pow" and terms.is_integer(part.args[1]):
            waiting.append((part.args[0], times * ZZ(part.args[1].data)))
        elif part.op == "exp" or (part.op == "pow" and name not in terms.variables(part.args[0])):
            base = call("exp", ONE) if part.op == "exp" else part.args[0]
            slope, constant = _linear(part.args[-1], name)
            is_a_fraction = slope.op == "number"
            powers.append(
                (base, slope.data * times) if is_a_fraction else (_raised_to(base, slope), times)
            )
            if constant != terms.ZERO:
                factors.append(power(base, multiply(constant, number(times))))
        elif (part.op, len(part.args)) in (("gamma", 1), ("binomial", 2)):
            weights.append(power(part, number(times)))
        elif terms.variables(part) == {name}:
            sides = Fractions([terms.variable(name)]).sides(part)
            top, bottom = (_LINE(side(_LINE.gen())) for side in sides)
            fraction *= (top / bottom) ** times
        else:
            raise Unknown("its terms have no known shape")
    return _Shape(multiply(*factors), fraction, powers, weights)


def _falling_coefficients(polynomial: Any) -> list[Any]:
    """Write it as a sum of c[j] * k(k - 1)...(k - j + 1)."""
    coefficients = _LINE(polynomial).list()
    return [
        sum(c * stirling_number2(n, j) for n, c in enumerate(coefficients) if n >= j)
        for j in range(len(coefficients))
    ]


def _raised(base: Term, exponent: Any) -> Term:
    return power(base, number(exponent)) if exponent else ONE


def _unit(numerator: Any, denominator: Any) -> Term:
    return call("exp", multiply(number(QQ((2 * numerator, denominator))), PI, I))


def _by_binomial_theorem(shape: _Shape, name: str, first: Any, stop: Term) -> Term:
    weight = call("binomial", stop, terms.variable(name))
    if shape.weights != [weight] or shape.fraction.denominator() != 1 or first not in (0, 1):
        raise Unknown("its terms have no known shape")
    z, parts = shape.ratio(), [number(-first * shape.fraction(0))]
    for j, c in enumerate(_falling_coefficients(shape.fraction)):
        falling = (subtract(stop, number(i)) for i in range(j))
        rest = power(add(ONE, z), subtract(stop, number(j)))
        parts.append(multiply(number(c), *falling, _raised(z, j), rest))
    return add(*parts)


def _by_exponentials(shape: _Shape, name: str, first: Any) -> Term:
    """The sum over j = m*k + r of P(j) w^j / j!, which roots of unity pick out of all j."""
    weight = shape.weights[0]
    is_below = weight.op == "pow" and weight.args[1] == MINUS_ONE and weight.args[0].op == "gamma"
    if shape.weights[1:] or not is_below or shape.fraction.denominator() != 1:
        raise Unknown("its terms have no known shape")
    (argument,) = weight.args[0].args
    slope, constant = _linear(argument, name)
    if slope not in map(number, (1, 2, 3, 4)) or not terms.is_integer(constant):
        raise Unknown("its terms have no known shape")
    m, r = ZZ(slope.data), ZZ(constant.data) - 1
    if not 0 <= m * first + r < _MAX_SHIFT:
        raise Unknown("its first term has no plain factorial")
    w, polynomial = shape.ratio(m), _LINE(shape.fraction)((_LINE.gen() - r) / m)
    parts = []
    for turn in range(m):
        point = multiply(_unit(turn, m), w)
        sizes = (
            multiply(number(c), _raised(point, j))
            for j, c in enumerate(_falling_coefficients(polynomial))
        )
        parts.append(multiply(number(1 / m), _unit(-turn * r, m), add(*sizes), call("exp", point)))
    for j in range(r % m, m * first + r, m):
        parts.append(multiply(number(-polynomial(j) / ZZ(j).factorial()), _raised(w, j)))
    return multiply(add(*parts), _raised(w, -r))


def _by_partial_fractions(shape: _Shape, first: Any, facts: Facts) -> Term:
    fraction = shape.fraction(_LINE.gen() + first)  # The index now starts at 0.
    whole, proper = _LINE.fraction_field()(fraction).partial_fraction_decomposition()
    z = shape.ratio()
    unit = Algebra(facts).convert(z).rational
    poles, pairs = [], []  # Each c / (k + a)^m; and each fraction with a quadratic below.
    for part in proper:
        ((linear, order),) = part.denominator().factor()
        if (linear.degree(), order, unit) == (2, 1, 1):
            pairs.append(
                [side / part.denominator()[2] for side in (part.numerator(), part.denominator())]
            )
            continue
        if linear.degree() != 1:
            raise Unknown("a pole of its terms is not rational")
        a, scale = linear[0] / linear[1], part.denominator().leading_coefficient()
        poles += [
            (c / scale, a, order - j) for j, c in enumerate(part.numerator()(_LINE.gen() - a)) if c
        ]
    if unit in (1, -1):
        if whole or (
            unit == 1 and sum(c for c, _, m in poles if m == 1) + sum(x[1] for x, _ in pairs)
        ):
            raise Unknown("it diverges")
        if unit == -1:  # Add the terms in pairs.
            poles = [
                (c * s / 2**m, (a + shift) / 2, m)
                for c, a, m in poles
                for s, shift in ((1, 0), (-1, 1))
            ]
        values = (multiply(number(c), _hurwitz(m, a)) for c, a, m in poles)
        return multiply(
            number(unit**first), add(*values, *(_of_conjugates(*pair) for pair in pairs))
        )
    sizes = [facts.unfolded(call("abs", z)), Algebra(facts).reduced(terms.square(call("abs", z)))]
    if not any(
        facts.is_defined(x) and facts.shows(subtract(ONE, x), signs.POSITIVE) for x in sizes
    ):
        raise Unknown("it may diverge")
    parts = [
        multiply(number(c * ZZ(j).factorial()), _raised(z, j), _raised(subtract(ONE, z), -j - 1))
        for j, c in enumerate(_falling_coefficients(whole))
    ]
    parts += [multiply(number(c), _lerch(shape, m, a)) for c, a, m in poles]
    return multiply(_raised(z, first), add(*parts))


def _hurwitz(m: Any, a: Any) -> Term:
    """The sum of 1/(k + a)^m over k >= 0; for m = 1, less the divergent part that all share."""
    op, args = ("psi", [a]) if m == 1 else ("hurwitz_zeta", [ZZ(m), a])
    value = special_value(op, *args) or call(op, *map(number, args))
    return terms.negate(value) if m == 1 else value


def _of_conjugates(top: Any, bottom: Any) -> Term:
    """As `_hurwitz`, for a fraction whose monic denominator has two irrational roots."""
    middle, parts = bottom[1] / 2, []
    for sign in (1, -1):
        offset = multiply(number(sign), terms.root(number(middle**2 - bottom[0])))
        a = add(number(middle), offset)
        residue = terms.divide(
            subtract(multiply(number(top[1]), a), number(top[0])), add(offset, offset)
        )
        parts.append(multiply(MINUS_ONE, residue, call("psi", a)))
    # Conjugate roots give conjugate values, and this form shows that the sum is real.
    return (
        add(*parts) if middle**2 > bottom[0] else multiply(number(2), call("real_part", parts[0]))
    )


def _lerch(shape: _Shape, m: Any, a: Any) -> Term:
    """The sum of z^k/(k + a)^m over k >= 0, where |z| < 1."""
    p, q = a.numerator(), a.denominator()
    if not 0 < a < _MAX_SHIFT or q > 8:
        raise Unknown("its terms have no known shape")
    w, parts = shape.ratio(q), []
    for turn in range(q):
        point = multiply(_unit(turn, q), w) if turn else w
        value = (
            terms.negate(call("log", subtract(ONE, point)))
            if m == 1
            else call("polylog", number(m), point)
        )
        parts.append(multiply(number(1 / q), _unit(-turn * p, q), value))
    parts += [multiply(number(-1 / ZZ(n) ** m), _raised(w, n)) for n in range(p % q or q, p, q)]
    return multiply(number(q**m), add(*parts), _raised(w, -p))
