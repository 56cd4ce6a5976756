"""Whatever the kernel says of a random term must hold at random points."""

import os
import random
import unittest

from notation import parse
from sage.all import QQ

from sagemath_mcp.worker.checks.clock import OutOfTime, within
from sagemath_mcp.worker.checks.estimate.rough import error
from sagemath_mcp.worker.checks.kernel import terms
from sagemath_mcp.worker.checks.kernel.algebra import Algebra
from sagemath_mcp.worker.checks.kernel.balls import is_finite, signs_of
from sagemath_mcp.worker.checks.kernel.facts import Facts
from sagemath_mcp.worker.checks.kernel.functions import substitute
from sagemath_mcp.worker.checks.kernel.statements import with_sides
from sagemath_mcp.worker.checks.kernel.terms import Unknown
from sagemath_mcp.worker.checks.kernel.verify import truth
from sagemath_mcp.worker.checks.printing import text_of
from sagemath_mcp.worker.checks.rules import limits

ROUNDS = int(os.environ.get("KERNEL_ROUNDS", 250))
FUNCTIONS = "sqrt sqrt exp log log abs abs sin cos tan arctan arcsin tanh arccosh gamma floor sgn conjugate real_part erf arg".split()
LEAVES = "x x x y y n 1 2 (-1) (1/2) 3 pi I (x-1) (x+y) (-x)".split()
EXPONENTS = "2 3 (-1) (-2) (1/2) (1/3) (3/2) (-1/2) n y".split()
HYPOTHESES = [
    "x > 0",
    "x >= 0",
    "x < 0",
    "y > x",
    "y <= 0",
    "abs(x) < 1",
    "x*y >= 1",
    "n >= 0",
    "n < 1",
    "x != 1",
    "x < pi",
    "y^2 <= x",
]
VALUES = [parse(text) for text in "0 1 -1 2 -2 1/2 -1/2 3 -7/3 9/2 1/7 -5".split()]
UNREAL = [parse(text) for text in "I -I 1+4*I -2-I/3 -7*I".split()]


def expression(chance, depth, leaves=LEAVES, functions=FUNCTIONS):
    if depth == 0 or chance.random() < 0.15:
        return chance.choice(leaves)
    left, roll = expression(chance, depth - 1, leaves, functions), chance.random()
    if roll < 0.35:
        return f"{chance.choice(functions)}({left})"
    if roll < 0.5:
        return f"({left})^{chance.choice(EXPONENTS if 'n' in leaves else EXPONENTS[:-2])}"
    return f"({left} {chance.choice('+-*/*')} {expression(chance, depth - 1, leaves, functions)})"


def settings(seed):
    """Yield a term, some facts, and the points among a few that meet them."""
    chance = random.Random(seed)
    for _ in range(ROUNDS):
        kinds = {"x": chance.choice(["real", "real", "complex"]), "y": "real", "n": "integer"}
        hypotheses = [parse(text) for text in chance.sample(HYPOTHESES, chance.randint(0, 3))]
        options = {"real": VALUES, "complex": VALUES + UNREAL, "integer": VALUES[:5] + VALUES[7:8]}
        points = [
            {name: chance.choice(options[kind]) for name, kind in kinds.items()} for _ in range(25)
        ]
        allowed = [
            p
            for p in points
            if all(truth(with_sides(h, lambda s, p=p: substitute(s, p)), 128) for h in hypotheses)
        ]
        yield parse(expression(chance, 3)), Facts(kinds, hypotheses), allowed[:8]


def at(term, point):
    return Facts.ball(substitute(term, point), 200)


class Properties(unittest.TestCase):
    def context(self, term, facts, point):
        return self.subTest(
            term=text_of(term),
            given=list(map(text_of, facts.formulas)),
            x=facts.kinds["x"],
            at={k: text_of(v) for k, v in point.items()},
        )

    def test_signs_ranges_and_domains(self):
        told = 0
        for term, facts, points in settings(1):
            signs, values, is_defined = (
                facts.signs(term),
                facts.range_of(term),
                facts.is_defined(term),
            )
            told += len(signs) < 3
            for point in points:
                ball = at(term, point)
                with self.context(term, facts, point):
                    if is_finite(ball):
                        self.assertTrue(signs & signs_of(ball))
                        self.assertTrue(
                            values is None or values.overlaps(values.parent()(ball.real()))
                        )
                    elif (
                        is_defined
                    ):  # The kernel's balls also refuse a cut, and a step's argument near 0.
                        self.assertTrue(
                            terms.contains(
                                term, "arcsin", "arccosh", "arctan", "floor", "sgn", "arg", "pow"
                            )
                        )
        self.assertGreater(told, ROUNDS // 6)

    def test_a_reduced_or_unfolded_term_has_the_same_value(self):
        compared = 0
        for term, facts, points in settings(2):
            try:
                others = [within(5, Algebra(facts).reduced, term), facts.unfolded(term)]
            except (Unknown, OutOfTime):
                continue
            for other in others:
                for point in points:
                    one, two = at(term, point), at(other, point)
                    if is_finite(one) and is_finite(two):
                        compared += 1
                        with self.context(term, facts, point):
                            self.assertTrue(one.overlaps(two), text_of(other))
        self.assertGreater(compared, 3 * ROUNDS)

    def test_a_limit_is_what_the_values_come_to(self):
        chance, found = random.Random(3), 0
        for _ in range(ROUNDS):
            term = parse(
                expression(
                    chance,
                    3,
                    "x x x 1 2 (-1) (1/2) (x-1)".split(),
                    "sqrt exp log abs sin cos arctan tanh erf".split(),
                )
            )
            centre, side = chance.choice([("0", 1), ("0", -1), ("1", -1), ("oo", 0), ("-oo", 0)])
            try:
                value = within(5, limits.limit, term, "x", parse(centre), side, Facts({}))
            except (Unknown, OutOfTime):
                continue
            step = QQ(2) ** -600
            place = parse(centre).data / step if side == 0 else parse(centre).data + side * step
            near = Facts.ball(substitute(term, {"x": terms.number(place)}), 8000)
            if (
                is_finite(near)
                and error(near) < 1e-3
                and (value.op == "infinity" or is_finite(at(value, {})))
            ):
                found += 1
                with self.subTest(
                    term=text_of(term), centre=centre, side=side, value=text_of(value)
                ):
                    if value.op == "infinity":
                        self.assertTrue(near.real() * value.data > 2)
                    else:
                        self.assertFalse(abs(near - at(value, {})) > QQ((1, 10)))
        self.assertGreater(found, ROUNDS // 3)
