"""The provers alone, on false statements. In a claim a sample would refute these first, and hide a fault."""

import itertools
import random
import unittest

from notation import parse, statement
from sage.all import QQ

from sagemath_mcp.worker.checks.kernel.facts import Facts
from sagemath_mcp.worker.checks.kernel.statements import denial
from sagemath_mcp.worker.checks.kernel.steps import Checker
from sagemath_mcp.worker.checks.kernel.terms import Unknown
from sagemath_mcp.worker.checks.kernel.verify import truth
from sagemath_mcp.worker.checks.search.contradictions import Prover
from sagemath_mcp.worker.checks.search.regions import Region, at

POSITIVE = ("a > 0", "b > 0", "c > 0")
WHOLE = {"n": "integer"}
# A true statement, and its false twin.
TWINS = (
    ("a + b + c >= 3", "a + b + c > 3", (*POSITIVE, "a*b*c == 1"), {}),
    ("a*b*c <= 1", "a*b*c <= 1 - 1/10^9", (*POSITIVE, "a + b + c == 3"), {}),
    ("a^2 + b^2 >= a*b", "a^2 + b^2 > a*b", (), {}),
    ("a^4*b^2 + a^2*b^4 + 1 >= 3*a^2*b^2", "a^4*b^2 + a^2*b^4 + 1 > 3*a^2*b^2", (), {}),
    ("a + b <= sqrt(2)", "a + b < sqrt(2)", ("a^2 + b^2 == 1",), {}),
    ("a <= 2", "a >= 1", ("a^2*(a - 1)*(a - 2) <= 0",), {}),
    ("a + b >= 0", "a > 1/2", ("b^2 == a^2*(a - 1)", "b >= 0"), {}),
    (
        "sqrt(a) + sqrt(b) >= sqrt(a + b)",
        "sqrt(a) + sqrt(b) > sqrt(a + b)",
        ("a >= 0", "b > 0"),
        {},
    ),
    ("2^n >= n^2", "2^n > n^2", ("n >= 4",), WHOLE),
    ("factorial(n) >= 2^(n - 1)", "factorial(n) >= 2^n", ("n >= 0",), WHOLE),
    ("mod(n^5 - n, 30) == 0", "mod(n^5 - n, 60) == 0", (), WHOLE),
    ("gcd(2*n + 1, 2*n + 3) == 1", "gcd(n + 1, n + 3) == 1", (), WHOLE),
    ("chebyshev_U(n, 1) == n + 1", "chebyshev_U(n, 1) == abs(n) + 1", (), WHOLE),
    (
        "sum(binomial(n, k)^2, k, 0, n) == binomial(2*n, n)",
        "sum(binomial(n, k)^2, k, 0, n - 1) == binomial(2*n, n)",
        ("n >= 1",),
        WHOLE,
    ),
    (
        "sum((-1)^k*binomial(n, k)/(k + 1), k, 0, n) == 1/(n + 1)",
        "sum((-1)^k*binomial(n, k)*k, k, 0, n) == 0",
        ("n >= 0",),
        WHOLE,
    ),
)


def is_proved(given):
    facts = Facts(given.kinds, given.hypotheses)
    try:
        step = Prover().prove(facts, given.goal)
    except Unknown:
        return False
    Checker().contradiction(facts.given(denial(given.goal)), step)
    return True


class Falsehoods(unittest.TestCase):
    def test_of_two_twins_only_the_true_one_is_proved(self):
        for true, false, hypotheses, kinds in TWINS:
            with self.subTest(true=true, false=false):
                self.assertTrue(is_proved(statement(true, *hypotheses, **kinds)))
                self.assertFalse(is_proved(statement(false, *hypotheses, **kinds)))

    def test_a_random_inequality_that_is_proved_holds_on_a_grid(self):
        chance, proved = random.Random(29), 0
        grid = [parse(str(QQ(k) / 2)) for k in range(-4, 5)]

        def polynomial(count):
            monomials = chance.sample(["1", "a", "b", "a*b", "a^2", "b^2"], count)
            return " + ".join(f"({chance.choice((-2, -1, 1, 1, 2))})*{x}" for x in monomials)

        for _ in range(40):
            goal = f"({polynomial(2)})^2 + {polynomial(2)} {chance.choice(('>', '>='))} 0"
            hypotheses = [f"{polynomial(2)} {chance.choice(('>', '>=', '=='))} 0" for _ in range(2)]
            given = statement(goal, *hypotheses)
            if is_proved(given):
                proved += 1
                region = Region(given.kinds, given.hypotheses)
                places = itertools.product(grid, repeat=len(region.names))
                for point in region.allowed(
                    dict(zip(region.names, x, strict=True)) for x in places
                ):
                    self.assertIsNot(truth(at(given.goal, point), 128), False, (goal, hypotheses))
        self.assertGreater(proved, 8)
