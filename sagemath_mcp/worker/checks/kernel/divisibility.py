"""That one integer divides another, by an identity of polynomials over the integers.

Each gcd brings its cofactors and Bezout's coefficients as new integers, and each modulus its sign.
"""

from __future__ import annotations

import itertools
from typing import Any, NamedTuple

from sage.all import ZZ

from . import certificates as c
from . import signs, terms
from .facts import Facts
from .functions import build
from .polynomials import Fractions, atoms_of, is_arithmetic
from .statements import Relation
from .terms import ONE, Term, Unknown, add, multiply, require, subtract


class Question(NamedTuple):
    atoms: list[Term]
    zeros: list[Any]  # Polynomials that are 0.
    pairs: list[tuple[Any, Any]]  # The fact is false if in each the first divides the second.


def question_of(facts: Facts, fact: Relation) -> Question:
    require(fact in facts.relations and fact.symbol == "!=", "it is no fact of divisibility")
    left, right = fact.left, fact.right
    if left.op == "mod" and right == terms.ZERO:
        pairs = [(left.args[1], left.args[0])]
    elif left.op == "is_integer" and right == ONE:
        pairs = [(ONE, left.args[0])]
    else:
        are_counts = facts.shows(left, signs.NONNEGATIVE) and facts.shows(right, signs.NONNEGATIVE)
        require(are_counts, "a side may be negative")
        pairs = [(left, right), (right, left)]
    laws = _Laws(facts)
    pairs = [(laws.opened(one), laws.opened(other)) for one, other in pairs]
    for each in (x for x in facts.relations if x.symbol == "==" and x.left != x.right):
        try:
            laws.zeros.append(laws.opened(each.difference))
        except Unknown:
            continue
    fractions = Fractions(atoms_of(*laws.zeros, *itertools.chain(*pairs)))
    # Multiplying out may have made a power that is too high to be opened.
    require(
        all(x.op != "pow" or facts.is_whole(x) for x in fractions.atoms), "it may not be an integer"
    )
    ring = fractions.ring.change_ring(ZZ)

    def sides(term: Term) -> tuple[Any, Any]:
        top, bottom = fractions.sides(term)
        scale = top.denominator() * bottom.denominator()
        return ring(scale * top), ring(scale * bottom)

    crossed = [(a * d, b * e) for (a, b), (e, d) in (map(sides, pair) for pair in pairs)]
    return Question(
        fractions.atoms, [sides(term)[0] for term in dict.fromkeys(laws.zeros)], crossed
    )


def check(facts: Facts, step: c.Multiples) -> None:
    _, zeros, pairs = question_of(facts, step.fact)
    require(len(step.cofactors) == len(pairs), "a case is missing")
    for (divisor, multiple), row in zip(pairs, step.cofactors):
        require(all(x.parent() is multiple.parent() for x in row), "a cofactor may not be whole")
        total = sum(x * y for x, y in zip(row, (divisor, *zeros)))
        require(total == multiple, "the multiples don't add up")


class _Laws:
    def __init__(self, facts: Facts) -> None:
        self._facts = facts
        self.zeros: list[Term] = []
        self._cofactors: dict[frozenset[Term], tuple[Term, Term]] = {}

    def opened(self, term: Term) -> Term:
        """Return it as a rational function of integers."""
        op, args = term.op, term.args
        if op == "number":
            return term
        if is_arithmetic(term):
            return build(op, *map(self.opened, args))
        require(self._facts.is_whole(term), "it may not be an integer")
        if op == "mod":
            dividend, divisor = map(self.opened, args)
            return subtract(dividend, multiply(divisor, Term("quotient", args)))
        if op == "abs":
            return multiply(self._sign(term), self.opened(args[0]))
        if op not in ("gcd", "lcm"):
            return term
        if (key := frozenset(args)) not in self._cofactors:
            common = Term("gcd", args)
            s, t, u, v = (Term(name, args) for name in ("s", "t", "u", "v"))
            self.zeros += [
                subtract(self.opened(args[0]), multiply(common, s)),
                subtract(self.opened(args[1]), multiply(common, t)),
                subtract(add(multiply(u, s), multiply(v, t)), ONE),
            ]
            self._cofactors[key] = common, multiply(common, s, t)
        least, most = self._cofactors[key]
        return least if op == "gcd" else multiply(self._sign(term), most)

    def _sign(self, term: Term) -> Term:
        sign = Term("sign", (term,))
        self.zeros.append(subtract(terms.square(sign), ONE))
        return sign
