"""Zeilberger's method: a recurrence in n for a sum over k of hypergeometric terms.

Of the order 0 it is Gosper's. The certificate's poles are moved into the gamma functions, where the
kernel can see that they cancel.
"""

from __future__ import annotations

import collections
import math
from collections.abc import Iterator
from typing import Any

from sage.all import QQ, ZZ, lcm, matrix

from ..kernel import certificates as c
from ..kernel import terms
from ..kernel.functions import substitute
from ..kernel.polynomials import Fractions, atoms_of, factors_of
from ..kernel.sequences import by_gammas
from ..kernel.terms import Term, Unknown, call, multiply, number, require

_MAX_ORDER = 3
_MAX_DEGREE = 14


class _Hypergeometric:
    """A rational function, times gamma functions and powers of what is linear in k and n."""

    def __init__(self, term: Term, k: Term, n: Term) -> None:
        moving, factors = {k.data, n.data}, list(_factors(term, 1))
        self.fixed = [terms.power(x, number(times)) for x, times in factors if _is_fixed(x, moving)]
        factors = [pair for pair in factors if not _is_fixed(pair[0], moving)]
        parts = (x.args if x.op == "gamma" or _is_a_power(x) else [x] for x, _ in factors)
        self.fractions = Fractions([k, n, *atoms_of(*(arg for each in parts for arg in each))])
        require(not moving & terms.variables(*self.fractions.atoms[2:]), "it is not hypergeometric")
        self.ring = self.fractions.ring
        self.k, self.n = self.ring.gens()[:2]
        self.rational = self.ring.fraction_field().one()
        self.gammas: collections.Counter[Any] = collections.Counter()
        self.powers: list[tuple[Term, Any]] = []
        for factor, times in factors:
            if factor.op == "gamma":
                self.gammas[self._linear(*factor.args)] += times
            elif _is_a_power(factor):
                require(not moving & terms.variables(factor.args[0]), "it is not hypergeometric")
                require(self.fractions.of(factor.args[0]), "it is a power of 0")
                self.powers.append((factor.args[0], times * self._linear(factor.args[1])))
            else:
                self.rational *= self.fractions.of(factor) ** times

    def _linear(self, term: Term) -> Any:
        top, bottom = self.fractions.sides(term)
        require(top.degree() < 2 and bottom.is_constant(), "it is not hypergeometric")
        return top / QQ(bottom)

    def ratio(self, x: Any, step: int) -> Any:
        """Return its value at x + step over that at x."""

        def gain(linear: Any) -> int:
            found = linear.monomial_coefficient(x) * step
            require(found in ZZ, "it is not hypergeometric")
            return int(found)

        found = _shifted(self.rational, x, step) / self.rational
        for z, times in self.gammas.items():
            rising = math.prod((z + j for j in range(gain(z))), start=self.ring.one())
            found *= (rising / math.prod((z + j for j in range(gain(z), 0)), start=1)) ** times
        for base, exponent in self.powers:
            found *= found.parent()(self.fractions.of(base)) ** gain(exponent)
        return found

    def times(self, factor: Any) -> Term:
        rational, gammas = self.rational * factor, collections.Counter(self.gammas)
        while move := next(_absorbing(rational, gammas), None):
            z, sign, step = move
            gammas.subtract({z: sign, z + step: -sign})
            rational *= rational.parent()(z + min(step, 0)) ** (-sign * step)
        as_term = self.fractions.term_of
        parts = [
            terms.power(call("gamma" if k > 0 else "rgamma", as_term(z)), number(abs(k)))
            for z, k in gammas.items()
            if k
        ]
        for base, exponent in self.powers:
            value = rational.parent()(self.fractions.of(base))
            top = value.numerator()
            while not top.is_constant() and not top.gcd(rational.denominator()).is_constant():
                rational, exponent = rational * value, exponent - 1
            parts.append(terms.power(base, as_term(exponent)))
        return multiply(factored(rational, self.fractions), *parts, *self.fixed)


def factored(rational: Any, fractions: Fractions) -> Term:
    parts = []
    for polynomial, side in ((rational.numerator(), 1), (rational.denominator(), -1)):
        found = factors_of(fractions.ring(polynomial))
        parts += [terms.power(fractions.term_of(p), number(side * k)) for p, k in found]
    return multiply(*parts)


def _absorbing(rational: Any, gammas: collections.Counter[Any]) -> Iterator[tuple[Any, int, int]]:
    """Yield an argument, 1 for gamma or -1 for its reciprocal, and a step that takes up a factor."""
    top, bottom = rational.numerator(), rational.denominator()
    for z, times in gammas.items():
        if times and not z.is_constant():
            if z.divides(top if times > 0 else bottom):
                yield z, 1 if times > 0 else -1, 1
            elif times > 0 and (z - 1).divides(bottom):
                yield z, 1, -1


def _factors(term: Term, times: int) -> Iterator[tuple[Term, int]]:
    if term.op == "mul":
        for arg in term.args:
            yield from _factors(arg, times)
    elif term.op == "pow" and terms.is_integer(term.args[1]):
        yield from _factors(term.args[0], times * int(term.args[1].data))
    elif term.op == "binomial":
        yield from _factors(by_gammas(*term.args), times)
    elif term.op == "rgamma":
        yield call("gamma", *term.args), -times
    else:
        require(term.op != "gamma" or len(term.args) == 1, "it is not hypergeometric")
        yield term, times


def _is_fixed(term: Term, moving: set[str]) -> bool:
    return term.op != "gamma" and not moving & terms.variables(term)


def _is_a_power(term: Term) -> bool:
    return term.op == "pow"


def _shifted(rational: Any, x: Any, step: int) -> Any:
    ring = x.parent()
    top, bottom = (
        ring(side).subs({x: x + step}) for side in (rational.numerator(), rational.denominator())
    )
    return ring.fraction_field()(top) / bottom


def as_hypergeometric(term: Term, body: Term, name: str) -> c.ClosedForm:
    k = terms.variable(name)
    shape = _Hypergeometric(
        substitute(body, {name: terms.add(k, term.args[2])}), k, terms.variable("")
    )
    ratio, sides = shape.ratio(shape.k, 1) * (shape.k + 1), []
    for side in (ratio.numerator(), ratio.denominator()):
        moving = [p for p, times in factors_of(side) for _ in range(times) if p.degree(shape.k) > 0]
        require(all(p.degree() == 1 for p in moving), "its ratio has other factors")
        sides.append([p / p.monomial_coefficient(shape.k) for p in moving])
    z = ratio * math.prod(sides[1]) / math.prod(sides[0])
    upper, lower = (tuple(shape.fractions.term_of(p - shape.k) for p in side) for side in sides)
    return c.Ratios(term, name, upper, lower, factored(z, shape.fractions))


def recurrences(weight: Term, total: Term, name: str, new: str) -> Iterator[c.Recurrence]:
    """Yield that of weight * total, with fewer and fewer of the last terms left to telescope."""
    body, own, start, _ = total.args
    require(name not in terms.variables(start), "the sum's start moves")
    k, n = terms.variable(new), terms.variable(name)
    shape = _Hypergeometric(multiply(weight, substitute(body, {own.data: k})), k, n)
    coefficients, certificate = next(
        filter(None, (_solved(shape, r) for r in range(_MAX_ORDER + 1))), ([], 0)
    )
    require(coefficients, "no recurrence was found")
    sums = []
    for back, coefficient in enumerate(coefficients):
        earlier = {name: terms.subtract(n, number(back))}
        factor = multiply(factored(coefficient, shape.fractions), substitute(weight, earlier))
        sums.append((factor, substitute(total, earlier)))
    for spared in range(4):
        last = terms.subtract(sums[-1][1].args[3], number(spared))
        yield c.Recurrence(tuple(sums), new, last, shape.times(certificate))


def _solved(shape: _Hypergeometric, order: int) -> tuple[list[Any], Any] | None:
    """Return a[j] and R, for which a[j] * F(n - j, k) add up to the step in k of R * F."""
    k, ring = shape.k, shape.ring
    ratios = [shape.ratio(shape.n, -back) for back in range(order + 1)]
    common = ring(lcm([x.denominator() for x in ratios]))
    p, q, r = _gosper_form(shape.ratio(k, 1) * common / common.subs({k: k + 1}), k)
    before = ring(r.subs({k: k - 1}))
    wanted = [ring(-p * common * x) for x in ratios]
    degree = _degree_bound(q, before, max(x.degree(k) for x in wanted), k)
    columns = [*(q * (k + 1) ** d - before * k**d for d in range(degree + 1)), *wanted]
    rows = range(max(x.degree(k) for x in columns) + 1)
    found = last_relation([[x.coefficient({k: d}) for x in columns] for d in rows], ring)
    if found is None:
        return None
    unknown = sum(x * k**d for d, x in enumerate(found[: degree + 1]))
    return found[degree + 1 :], ring.fraction_field()(before * unknown) / (p * common)


def last_relation(rows: list[list[Any]], ring: Any) -> list[Any] | None:
    """Return polynomials by which the columns add up to 0, the last of which is not 0; or None."""
    point = [QQ(10007 + 2003 * k * k) / (97 + k) for k in range(ring.ngens())]
    near = matrix(QQ, [[x(*point) for x in row] for row in rows])
    last, used = near.ncols() - 1, list(near.pivots())
    if last in used:
        return None
    field = ring.fraction_field()
    square = matrix(
        field,
        len(used),
        len(used) + 1,
        [rows[i][j] for i in near.pivot_rows() for j in (*used, last)],
    )
    values = dict(zip(used, -square.echelon_form().column(-1))) if used else {}
    scale = lcm([field(x).denominator() for x in (1, *values.values())])
    found = [ring(scale * values.get(j, int(j == last))) for j in range(last + 1)]
    return [x / found[-1].content() for x in found]


def _gosper_form(ratio: Any, k: Any) -> tuple[Any, Any, Any]:
    """Write it as p(k + 1)/p(k) * q(k)/r(k), where q(k) and r(k + h) have no common factor."""
    ring = k.parent()
    p, q, r = ring.one(), ring(ratio.numerator()), ring(ratio.denominator())
    upper, lower = ([f for f, _ in side.factor() if f.degree(k)] for side in (q, r))
    pairs = ((f, g, _distance(f, g, k)) for f in upper for g in lower)
    for f, g, distance in sorted((x for x in pairs if x[2]), key=lambda x: x[2]):
        while f.divides(q) and g.divides(r):
            q, r = q // f * (f.lc() / g.lc()), r // g
            p *= math.prod(g.subs({k: k + j}) for j in range(distance))
    return p, q, r


def _distance(f: Any, g: Any, k: Any) -> int:
    """Return the h > 0 for which f(k) is a multiple of g(k + h), or 0."""
    d = f.degree(k)
    if d != g.degree(k):
        return 0
    centres = [x.coefficient({k: d - 1}) / (d * x.coefficient({k: d})) for x in (f, g)]
    h = centres[0] - centres[1]
    if h not in ZZ or not 0 < ZZ(h) < 50:
        return 0
    return int(ZZ(h)) if f * g.lc() == g.subs({k: k + ZZ(h)}) * f.lc() else 0


def _degree_bound(q: Any, before: Any, wanted: int, k: Any) -> int:
    d = max(q.degree(k), before.degree(k))
    bound = wanted - d
    if (q - before).degree(k) < d:  # The leading terms cancel.
        special = (before - q).coefficient({k: max(d - 1, 0)}) / q.coefficient({k: d})
        bound = max(bound + 1, int(ZZ(special)) if special in ZZ else 0)
    if bound > _MAX_DEGREE:
        raise Unknown("the certificate's degree is too high")
    return int(max(bound, -1))
