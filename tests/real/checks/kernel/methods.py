"""The certificates of inequalities, inductions, integers and sequences: right ones, and damaged ones."""

import contextlib
import unittest

from notation import parse, statement
from sage.all import QQ, PolynomialRing

from sagemath_mcp.worker.checks.kernel import certificates as c
from sagemath_mcp.worker.checks.kernel import signs, terms
from sagemath_mcp.worker.checks.kernel.facts import Facts
from sagemath_mcp.worker.checks.kernel.induction import cases, telescoped
from sagemath_mcp.worker.checks.kernel.polynomials import factors_of
from sagemath_mcp.worker.checks.kernel.steps import Checker
from sagemath_mcp.worker.checks.kernel.systems import System
from sagemath_mcp.worker.checks.kernel.terms import Term, Unknown
from sagemath_mcp.worker.checks.rules.cells import count_of_cells
from sagemath_mcp.worker.checks.search import integers
from sagemath_mcp.worker.checks.search.contradictions import Prover

RING = PolynomialRing(QQ, "a, b, t")
A, B, T = RING.gens()
SIGNS = {
    "<": signs.NEGATIVE,
    ">": signs.POSITIVE,
    ">=": signs.NONNEGATIVE,
    "==": signs.NAUGHT,
}


def system(*constraints):
    return System(RING, [(factors_of(p), SIGNS[symbol]) for p, symbol in constraints])


def facts(*relations, **kinds):
    given = statement(*relations, **kinds)
    return Facts(given.kinds, (given.goal, *given.hypotheses))


class Case(unittest.TestCase):
    @contextlib.contextmanager
    def rejected(self, reason):
        with self.subTest(reason=reason), self.assertRaisesRegex(Unknown, reason):
            yield


class Moves(Case):
    def test_orders_may_be_left_out_only_by_a_symmetry(self):
        one = c.Orders((((A, B), c.Evident()),))
        ((ordered, _),) = system((A * A - A * B + B * B, "<"), (A, ">"), (B, ">")).after(one)
        self.assertTrue(ordered.is_absurd)
        with self.rejected("order is missing"):
            system((A - B, "<"), (A, ">"), (B, ">")).after(one)
        with self.rejected("order is missing"):
            system((A * A - A * B + B * B, "<"), (A, ">")).after(one)

    def test_each_move_needs_its_condition(self):
        done = c.Evident()
        for given, move, reason in (
            (system((A, ">=")), c.Cases(A, ((signs.POSITIVE, done),)), "case is missing"),
            (system((A * B - T, "==")), c.Eliminate(A * B - T, A, done), "may be 0"),
            (system((A - B, ">")), c.Eliminate(A - B, A, done), "no equation"),
            (system((A - B, ">")), c.Change((A, A, T), done), "undone"),
            (system((A - B, ">")), c.Change((A * A, B, T), done), "undone"),
            (system((A + 1, "<")), c.Powers((A,), 2, done), "no root"),
            (system((A + B - 1, ">")), c.Homogenise(A + B, done), "may not be 1"),
            (system((A - 2, ">")), c.Homogenise(A, done), "may not be 1"),
            (system((A, ">"), (A - 2, ">")), c.Scale((1, 1, 0), A, done), "not homogeneous"),
            (system((A, ">="), (A - B, ">")), c.Scale((1, 1, 0), A, done), "may be 0"),
            (system((A, ">"), (B, ">")), c.Scale((0, 1, 0), A, done), "doesn't change"),
            (system((A * A + B, "<")), done, "not seen to clash"),
        ):
            with self.rejected(reason):
                given.after(move)

    def test_squares_must_add_up_and_one_summand_must_not_vanish(self):
        def squares(symbol, weight):
            given = System(RING, [(((A * A - A * B + B * B, 1),), symbol)])
            aim = c.Summand(-RING.one(), RING.one(), tuple(given.constraints))
            parts = ((QQ((1, 4)), 2 * A - B), (weight, B))
            rest = (c.Summand(RING(k), base, ()) for k, base in parts)
            return given.after(c.Squares((aim, *rest)))

        self.assertEqual(squares(signs.NEGATIVE, QQ((3, 4))), [])
        with self.rejected("don't add up"):
            squares(signs.NEGATIVE, QQ((1, 2)))
        with self.rejected("don't add up"):
            squares(signs.NONPOSITIVE, QQ((3, 4)))

    def test_cells_find_a_tiny_region_and_need_smooth_equations(self):
        disc = (A - QQ((7, 3))) ** 2 + (B + 5) ** 2
        self.assertGreater(count_of_cells(system((disc, "<")), c.Cells((A, B), ())), 0)
        with self.rejected("hold at some point"):
            count_of_cells(system((disc - QQ(10) ** -40, "<")), c.Cells((A, B), ()))
        with self.rejected("no place"):
            count_of_cells(system((disc, "<")), c.Cells((A,), ()))
        alone = system((disc, "=="))  # Its one point is in no open cell.
        with self.rejected("may not be smooth"):
            count_of_cells(alone, c.Cells((A,), ((*alone.equations, B),)))


class Inductions(Case):
    def test_it_needs_an_integer_a_start_and_earlier_values(self):
        def chain(fact, *more, start="1", kind="integer"):
            return cases(facts(fact, *more, n=kind), parse(fact), "n", parse(start), 1, 1)

        self.assertEqual(len(chain("2^n <= n", "n >= 1")), 2)
        with self.rejected("no integer"):
            chain("2^n <= n", "n >= 1", kind="real")
        with self.rejected("before the start"):
            chain("n^2 != 7", "n >= 0")
        with self.rejected("start may be no integer"):
            chain("2^n <= n", "n >= 1", start="1/2")
        with self.rejected("undefined before"):
            chain("1/(n - 5) != 7", "n >= 1")

    def test_the_step_forgets_what_else_was_known_of_the_variable(self):
        given = facts("n > 3", "n >= 0", "n >= 9", n="integer")
        later = cases(given, parse("n > 3"), "n", parse("0"), 1, 1)[-1]
        self.assertNotIn(parse("n >= 9"), later.relations)

    def test_a_telescoping_sum_counts_its_ends_and_may_have_no_pole(self):
        def total(body, form, stop="n", simpler=None):
            term, given = parse(f"sum({body}, k, 0, n)"), facts("n >= 9", n="integer")
            simpler = simpler and parse(simpler)
            recurrence = c.Recurrence(((terms.ONE, term),), "j", parse(stop), parse(form), simpler)
            return telescoped(given, recurrence).right

        self.assertEqual(total("2*k + 1", "j^2", "n - 2", "(n + 1)^2"), parse("(n + 1)^2"))
        for arguments, reason in (
            (("2*k + 1", "j^2", "n", "0"), "another total"),
            (("2*k + 1", "j^2", "n - 2", "(n - 1)^2"), "another total"),
            (("2*k + 1", "j^2 + j"), "don't telescope"),
            (("2*k + 1", "j^2*(j - 3)/(j - 3)"), "pole"),
            (("1/((k - 3)*(k - 2))", "j"), "undefined"),
            (("2*k + 1", "j^2", "n + 1"), "end apart"),
        ):
            with self.rejected(reason):
                total(*arguments)


class Integers(Case):
    def test_only_what_is_periodic_is_tried_on_a_period(self):
        Checker().contradiction(facts("mod(n^3 - n, 6) != 0", n="integer"), c.Periodic())
        for relations, kind in (
            (["mod(n^3 - n, 6) != 0"], "real"),
            (["mod(n^3 - n, 12) != 0"], "integer"),
            (["mod(n*(n + 1)/2, 2) != mod(n, 2)"], "integer"),
            (["mod(2^n, 64) == 0", "n >= 0"], "integer"),
            (["mod(2^n, 2) == 1", "n >= 0"], "integer"),
            (["mod(n, 3) + n > 9"], "integer"),
            (["mod(fibonacci(n), 5) == 4"], "integer"),
        ):
            with self.rejected("not ruled out"):
                Checker().contradiction(facts(*relations, n=kind), c.Periodic())

    def test_cofactors_must_be_whole_and_add_up(self):
        fact = parse("gcd(n, n + 1) != 1")
        given = facts("gcd(n, n + 1) != 1", n="integer")
        step = next(integers.by_multiples(Prover(), given, fact, 1))
        Checker().contradiction(given, step)
        with self.rejected("don't add up"):
            Checker().contradiction(given, c.Multiples(fact, step.cofactors[::-1]))
        with self.rejected("missing"):
            Checker().contradiction(given, c.Multiples(fact, step.cofactors[1:]))
        halved = tuple(tuple(x / 2 for x in row) for row in step.cofactors)
        with self.rejected("may not be whole"):
            Checker().contradiction(given, c.Multiples(fact, halved))


class Sequences(Case):
    def along(self, body, side, *paths, point="oo"):
        term = Term("limit", (parse(body), parse("x"), parse(point), side))
        form = c.Along(term, "m", tuple((parse(path), parse(value)) for path, value in paths))
        return Checker().closed_form(Facts({}), form)

    def test_two_paths_can_show_that_no_limit_exists(self):
        zeros, crests = ("2*m", "0"), ("2*m + 1/2", "1")
        self.assertEqual(
            self.along("sin(pi*x)", terms.BOTH_SIDES, zeros, crests), terms.infinity(0)
        )
        for side, paths, reason in (
            (terms.WHOLE, (zeros, crests), "not whole"),
            (terms.EITHER, (zeros, crests), "not whole"),
            (terms.ALLOWED_SIDES, (zeros, crests), "no limit that has paths"),
            (terms.BOTH_SIDES, (zeros, ("2*m + 1", "0")), "other paths may differ"),
            (terms.WHOLE, (zeros,), "other paths may differ"),
            (terms.BOTH_SIDES, (zeros, ("2*m + 1/2", "-1")), "identity fails"),
            (terms.BOTH_SIDES, (zeros, ("1/2", "1")), "leads elsewhere"),
        ):
            with self.rejected(reason):
                self.along("sin(pi*x)", side, *paths)
        with self.rejected("other side"):
            self.along("sgn(x)", terms.ABOVE, ("1/m", "1"), ("-1/m", "-1"), point="0")

    def test_a_series_is_rearranged_only_where_that_keeps_its_sum(self):
        one = (terms.ONE,)
        for text, make, reason in (
            ("sum((-1)^k, k, 0, oo)", lambda x: c.Grouped(x, "m", 2, terms.ZERO), "limit|diverge"),
            ("sum(floor(100/2^k), k, 0, oo)", lambda x: c.Truncated(x, "m", parse("5")), "fails"),
            ("sum(2^k, k, 0, oo)", lambda x: c.Ratios(x, "m", one, (), terms.TWO), "diverge"),
            ("sum(1/3^k, k, 0, oo)", lambda x: c.Ratios(x, "m", one, (), terms.HALF), "fails"),
            ("sum(1/(k - 7)^2, k, 0, oo)", lambda x: c.Compared(x, "m"), "undefined"),
            ("integrate(1/(x - 7)^2, x, 0, oo)", lambda x: c.Compared(x, "m"), "smooth"),
            ("integrate(1/x, x, -1, 1)", lambda x: c.Mirrored(x, "m", terms.ZERO), "continuous"),
            ("integrate(exp(-x)/x, x, 0, oo)", c.Direct, "diverge"),
            ("integrate(x/(1 + x^2), x, 0, oo)", c.Direct, "diverge"),
        ):
            with self.rejected(reason):
                Checker().closed_form(Facts({}), make(parse(text)))
