"""Euler's integrals, which are what the gamma, beta and zeta functions are defined by."""

from __future__ import annotations

from collections.abc import Iterator

from ..kernel import signs, terms
from ..kernel.facts import Facts
from ..kernel.functions import build
from ..kernel.terms import (
    MINUS_ONE,
    ONE,
    ZERO,
    Term,
    Unknown,
    add,
    call,
    divide,
    multiply,
    negate,
    power,
    require,
    subtract,
)

NAME = "the rule for integrals: those of the gamma, beta and zeta functions"


def value(term: Term, facts: Facts) -> Term:
    """The integrand is a constant, times x^(s - 1), times a power of one more function."""
    body, x, start, stop = term.args
    require(start == ZERO and stop in (ONE, terms.infinity(1)), "it has another range")
    constants, exponents = [], {x: ONE}
    for base, exponent in _factors(body, ONE, x):
        if x.data in terms.variables(base):
            exponents[base] = add(exponents.get(base, ZERO), exponent)
        else:
            constants.append(power(base, exponent))
    s = exponents.pop(x)
    require(len(exponents) == 1, "it has no known shape")
    ((base, exponent),) = exponents.items()
    if stop == ONE:
        require(base == subtract(ONE, x), "it has no known shape")
        return multiply(*constants, _beta(s, add(exponent, ONE), facts))
    return multiply(*constants, _to_infinity(s, base, exponent, x, facts))


def _to_infinity(s: Term, base: Term, exponent: Term, x: Term, facts: Facts) -> Term:
    if base.op == "exp":
        rate, degree = _monomial(base.args[0], x)
        rate, share = multiply(MINUS_ONE, rate, exponent), divide(s, degree)
        _require_right_of_zero(facts, rate, s)
        require(facts.shows(degree, signs.POSITIVE), "it may diverge")
        return divide(build("gamma", share), multiply(degree, power(rate, share)))
    require(base.op == "add" and len(base.args) == 2, "it has no known shape")
    moving, constant = base.args
    if moving == call("exp", x) and constant in (ONE, MINUS_ONE) and exponent == MINUS_ONE:
        _require_right_of_zero(facts, subtract(s, ONE))
        share = subtract(ONE, power(terms.TWO, subtract(ONE, s))) if constant == ONE else ONE
        return multiply(share, build("gamma", s), build("zeta", s))
    rate, degree = _monomial(moving, x)
    is_plain = constant == ONE and all(facts.shows(y, signs.POSITIVE) for y in (rate, degree))
    require(is_plain, "it has no known shape")
    share = divide(s, degree)
    beta = _beta(share, subtract(negate(exponent), share), facts)
    return divide(beta, multiply(degree, power(rate, share)))


def _beta(a: Term, b: Term, facts: Facts) -> Term:
    _require_right_of_zero(facts, a, b)
    return build("beta", a, b)


def _require_right_of_zero(facts: Facts, *given: Term) -> None:
    require(all(facts.shows(call("real_part", z), signs.POSITIVE) for z in given), "it may diverge")


def _factors(term: Term, times: Term, x: Term) -> Iterator[tuple[Term, Term]]:
    """Each exponent is constant. A power of a power is opened only if the outer one is whole."""
    is_whole = terms.is_integer(times)
    if term.op == "mul" and is_whole:
        for arg in term.args:
            yield from _factors(arg, times, x)
    elif term.op == "pow" and is_whole and x.data in terms.variables(term):
        require(x.data not in terms.variables(term.args[1]), "it has no known shape")
        yield from _factors(term.args[0], multiply(times, term.args[1]), x)
    elif term.op == "exp" and not is_whole:
        raise Unknown("it has no known shape")
    else:
        yield term, times


def _monomial(term: Term, x: Term) -> tuple[Term, Term]:
    """Return c and d, for c*x^d."""
    factors = list(_factors(term, ONE, x))
    others = [power(base, times) for base, times in factors if base != x]
    require(x.data not in terms.variables(*others), "it has no known shape")
    return multiply(*others), add(*(times for base, times in factors if base == x))
