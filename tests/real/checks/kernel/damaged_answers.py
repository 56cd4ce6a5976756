"""Sage is right on most matrices and polynomials. So here its answers are damaged, and must be caught."""

import random
import unittest

from sage.all import (
    AA,
    CDF,
    GF,
    QQ,
    RDF,
    SR,
    ZZ,
    QuadraticField,
    RealField,
    Zmod,
    copy,
    matrix,
    sqrt,
    vector,
)

from sagemath_mcp.worker.checks.answers import check, corrected
from sagemath_mcp.worker.checks.answers.linear.decimals import spelled
from sagemath_mcp.worker.checks.records import MATRIX, POLYNOMIAL, Answer

SECONDS = 60
# Each ring, with an element that is no integer where it has one.
RINGS = [
    (ZZ, 1),
    (QQ, QQ((2, 7))),
    (GF(101), 1),
    (GF(49, "a"), GF(49, "a").gen()),
    (QuadraticField(5), QuadraticField(5).gen()),
    (QQ["t"], QQ["t"].gen()),
    (RDF, 0.25),
    (RDF, RDF.pi()),
    (CDF, CDF(0.5, 1.5)),
    (SR, sqrt(2)),
    (SR, SR.var("p")),
]


def moved(given):
    given = copy(given)
    place = (0, given.ncols() - 1) if hasattr(given, "ncols") else 0
    given[place] += 1
    return given


def as_lists(value):
    return [as_lists(x) for x in value] if isinstance(value, (list, tuple)) else value


class Damaged(unittest.TestCase):
    def setUp(self):
        self.source = random.Random(7)

    def entries(self, ring, more, rows, columns):
        draw = self.source.randint
        return matrix(ring, rows, columns, lambda j, k: draw(-9, 9) + draw(1, 4) * ring(more))

    def try_both(self, operation, arguments, damage, family=MATRIX):
        right = as_lists(getattr(arguments[0], operation)(*arguments[1:]))
        answer = Answer(1, operation, arguments, {}, right, [], family=family)
        with self.subTest(operation=operation, given=arguments):
            found = check(answer, SECONDS)
            self.assertTrue(found.verdict == "agrees" or "general" in found.evidence, found)
            wrong = answer._replace(value=damage(right))
            self.assertTrue(check(wrong, SECONDS).is_alarm, check(wrong, SECONDS))
        return corrected(wrong, check(wrong, SECONDS), SECONDS).correction, right

    def test_matrices(self):
        for ring, more in RINGS:
            square, wide = self.entries(ring, more, 3, 3), self.entries(ring, more, 2, 4)
            self.try_both("rank", [wide], lambda rank: rank - 1)
            self.try_both("right_kernel_matrix", [wide], moved)
            self.try_both("right_kernel_matrix", [wide], lambda basis: basis[:1])
            self.try_both("rref", [wide], moved)
            self.try_both("det", [square], lambda value: 2 * value)
            self.try_both("inverse", [square], moved)
            self.try_both("solve_right", [square, vector(ring, [1, 2, 3])], moved)
            self.try_both("charpoly", [square], lambda f: f + f[0])

    def test_eigenvalues_and_their_vectors(self):
        for ring in (QQ, GF(101), RDF, SR):
            change = matrix(ZZ, [[1, 2, 0], [0, 1, 3], [1, 2, 1]])
            given = matrix(ring, 3, (change * matrix.diagonal([2, 5, -7]) * ~change).list())
            self.try_both("eigenvalues", [given], lambda values: values[1:])
            self.try_both("eigenvalues", [given], lambda values: [values[1], *values[1:]])
            self.try_both("minpoly", [given], lambda f: f * f.parent().gen())
            if ring is RDF:  # With some builds of NumPy, Sage can't give its eigenvectors.
                continue
            for damage in (
                lambda vectors: [],
                lambda vectors: [moved(vectors[0]) + vector([0, 1, 7])],
            ):
                self.try_both(
                    "eigenvectors_right",
                    [given],
                    lambda found: [[found[0][0], damage(found[0][1]), 1], *found[1:]],  # noqa: B023
                )

    def test_roots_and_resultants(self):
        for ring in (ZZ, QQ, GF(101), QuadraticField(2), RDF):
            t = ring["t"].gen()
            f = (t - 3) * (t + 4) * (t**2 - 2)
            self.try_both("roots", [f], lambda roots: roots[1:], POLYNOMIAL)
            self.try_both(
                "roots", [f], lambda roots: [[roots[0][0] + 1, 1], *roots[1:]], POLYNOMIAL
            )
            self.try_both("roots", [f], lambda roots: [[roots[0][0], 2], *roots[1:]], POLYNOMIAL)
            self.try_both("resultant", [f, t**3 + 5], lambda value: -value, POLYNOMIAL)
        self.try_both("roots", [QQ["t"]([-2, 0, 0, 1]), AA], lambda roots: [], POLYNOMIAL)
        squares = Zmod(35)["t"]([-1, 0, 1])
        self.try_both("roots", [squares, None, False], lambda roots: roots[1:], POLYNOMIAL)

    def test_a_correction_is_the_value_that_was_damaged(self):
        square = self.entries(QQ, QQ((2, 7)), 2, 2)
        for operation in ("rank", "det", "charpoly"):
            text, right = self.try_both(operation, [square], lambda value: value - 1)
            self.assertEqual(text, str(right))

    def test_a_float_spells_what_was_typed_and_nothing_by_chance(self):
        field = RealField(53)
        for value, fraction in (
            (field("0.7") - 1, "-3/10"),
            (field(1) / 3, "1/3"),
            (field("1.00000000000001"), "100000000000001/100000000000000"),
            (field("1e-20"), "1/100000000000000000000"),
        ):
            self.assertEqual(spelled(value), QQ(fraction))
        self.assertIsNone(spelled(1 + field(2) ** -52))
        by_chance = [spelled(self.source.random()) for _ in range(300)]
        self.assertLess(sum(x is not None for x in by_chance), 3)
