"""Each kind of certificate is taken when it is right, and rejected when it is damaged or misapplied."""

import dataclasses
import unittest

from notation import parse, statement
from sage.all import QQ

from sagemath_mcp.worker.checks.kernel import certificates as c
from sagemath_mcp.worker.checks.kernel.facts import Facts
from sagemath_mcp.worker.checks.kernel.statements import denial
from sagemath_mcp.worker.checks.kernel.terms import Unknown
from sagemath_mcp.worker.checks.kernel.verify import Theorem, verify
from sagemath_mcp.worker.checks.search.contradictions import Prover


def point(bits=128, forms=(), **values):
    return c.Point({name: parse(str(text)) for name, text in values.items()}, bits, tuple(forms))


def against(goal, make):
    """Return the step that rules out an inequality's denial: `make` gets its opposite."""
    *unreal, opposite = (failing := denial(parse(goal))).parts
    return c.Split(failing, (*(c.Clash(each.parts[-1]) for each in unreal), make(opposite)))


def stretch(start, stop):
    return c.Stretch(parse(start), parse(stop))


class Case(unittest.TestCase):
    def assertVerified(self, given, certificate, is_true=True):
        self.assertIs(verify(given, certificate).is_true, is_true)

    def assertRejected(self, given, certificate, reason):
        with self.assertRaisesRegex(Unknown, reason):
            verify(given, certificate)


class Points(Case):
    def test_a_counterexample_must_be_allowed_defined_and_false(self):
        self.assertVerified(statement("x^2 >= x", "x > 0"), point(x="1/2"), False)
        for given, values, reason in (
            (statement("x^2 >= x", "x > 0"), point(x=2), "settles nothing"),
            (statement("x^2 >= x", "x > 1"), point(x="1/2"), "hypotheses"),
            (statement("x^2 >= x", x="integer"), point(x="1/2"), "kind"),
            (statement("x^2 == abs(x)^2"), point(x="I"), "kind"),
            (statement("x^2 >= x*y"), point(x=1), "other variables"),
            (statement("x^2/x != 0"), point(x=0), "settles nothing"),
            (statement("x + 0*log(x) != 0"), point(x=0), "settles nothing"),
            (statement("sqrt(x) > 5"), point(x=-1), "settles nothing"),
            (statement("arcsin(x) == 0"), point(x=2), "settles nothing"),
            (statement("x^y == 0"), point(x=0, y=0), "settles nothing"),
            (statement("x > 0 or x < 0 or 1/x == 1"), point(x=0), "settles nothing"),
        ):
            with self.subTest(given=given):
                self.assertRejected(given, values, reason)

    def test_an_enclosure_needs_enough_bits(self):
        given = statement("tanh(200) == 1")
        self.assertVerified(given, point(bits=2048), False)
        given = statement("tanh(2000) == 1")
        self.assertRejected(given, point(), "settles nothing")

    def test_an_enclosed_integral_refutes_and_a_pole_prevents_one(self):
        self.assertVerified(statement("integrate(sqrt(x^2 + x^4), x, -2, 2) == 0"), point(), False)
        self.assertRejected(statement("integrate(1/x, x, -1, 2) == 1"), point(), "settles nothing")

    def test_only_verify_makes_a_theorem(self):
        with self.assertRaises(TypeError):
            Theorem(statement("1 == 2"), True, point(), (), None)


class Steps(Case):
    def test_an_identity(self):
        goal = "sin(2*x) == 2*sin(x)*cos(x)"
        proof = c.Proof(point(x=1), c.Clash(denial(parse(goal)), parse("0")))
        self.assertVerified(statement(goal), proof)
        wrong = "sin(2*x) == 2*sin(x)"
        self.assertRejected(
            statement(wrong), dataclasses.replace(proof, witness=point(x=0)), "not a fact"
        )
        self.assertRejected(
            statement(wrong),
            c.Proof(point(x=0), c.Clash(denial(parse(wrong)), parse("0"))),
            "identity fails",
        )

    def test_a_witness_is_needed(self):
        for goal, hypotheses, reason in (
            ("x == x + 0*log(0)", [], "undefined"),
            ("x == 7", ["x > 1", "x < 0"], "hypotheses"),
        ):
            step = c.Clash(denial(parse(goal)), parse("0"))
            self.assertRejected(statement(goal, *hypotheses), c.Proof(point(x=2), step), reason)

    def test_a_form_must_be_equal_defined_and_of_the_right_sign(self):
        def proof(goal, form):
            return statement(goal), c.Proof(
                point(x=3, y=1), against(goal, lambda fact: c.Clash(fact, parse(form)))
            )

        self.assertVerified(*proof("x^2 + y^2 >= 2*x*y", "(x - y)^2"))
        self.assertRejected(*proof("x^2 + y^2 > 2*x*y", "(x - y)^2"), "sign")
        self.assertRejected(*proof("x^2 + y^2 >= 3*x*y", "(x - y)^2"), "identity fails")
        self.assertRejected(*proof("x^2 + y^2 > 2*x*y", "1/(1/(x - y))^2"), "undefined")

    def test_a_split_needs_every_case(self):
        goal = "x^2 + 1 > 0"
        whole = against(goal, c.Clash)
        self.assertVerified(statement(goal), c.Proof(point(x=1), whole))
        self.assertRejected(
            statement(goal), c.Proof(point(x=1), c.Split(whole.fact, whole.steps[1:])), "missing"
        )
        self.assertRejected(statement(goal, x="complex"), c.Proof(point(x=1), whole), "sign")
        self.assertRejected(statement("x^2 + 2 > 0"), c.Proof(point(x=1), whole), "not a fact")

    def test_a_lemma_must_be_proved_and_defined(self):
        def proof(lemma, *hypotheses):
            step = against(
                "x^3 + y^2 >= 0",
                lambda fact: c.Lemma(parse(lemma), against(lemma, c.Clash), c.Clash(fact)),
            )
            return statement("x^3 + y^2 >= 0", *hypotheses), c.Proof(point(x=1, y=1), step)

        self.assertVerified(*proof("x^3 >= 0", "x >= 0"))
        self.assertRejected(*proof("x^3 >= 0"), "sign")
        self.assertRejected(*proof("1/x^2 > 0"), "undefined")

    def test_a_piece_must_be_the_one_that_the_facts_pick(self):
        fact, plain = denial(parse("abs(x) == x")), parse("x != x")
        step = c.Unfold(fact, c.Clash(plain, parse("0")))
        self.assertVerified(statement("abs(x) == x", "x >= 0"), c.Proof(point(x=1), step))
        self.assertRejected(statement("abs(x) == x"), c.Proof(point(x=1), step), "not a fact")

    def test_a_cover_must_leave_no_box_open(self):
        def proof(boxes, goal="exp(x) > 2*sin(x)"):
            return statement(goal, "x >= 0", "x <= 1"), c.Proof(
                point(x=0), against(goal, lambda _: c.Cover(boxes))
            )

        cuts = ("x", QQ((2, 5)), None, ("x", QQ((7, 10)), None, None))
        self.assertVerified(*proof(cuts))
        self.assertRejected(*proof(("x", QQ((2, 5)), None, None)), "not ruled out")
        self.assertRejected(*proof(("x", QQ(2), None, None)), "outside")
        self.assertRejected(*proof(cuts, "exp(x) > 3*sin(x)"), "not ruled out")

    def test_a_slope_needs_a_smooth_stretch_that_holds_the_variable(self):
        def proof(term, slope, ends, *hypotheses, symbol=">"):
            goal, inner = f"{term} {symbol} 0", f"{slope} > 0"
            rising = Prover().prove(Facts({"x": "real"}, [parse(f"x > {ends[0]}")]), parse(inner))

            def make(fact):
                return c.Slope(parse(term), "x", stretch(*ends), ">", rising, c.Clash(fact))

            return statement(goal, *hypotheses), c.Proof(point(x="1/2"), against(goal, make))

        self.assertVerified(*proof("exp(x) - x - 1", "exp(x) - 1", ("0", "oo"), "x > 0"))
        self.assertRejected(*proof("exp(x) - x - 1", "exp(x) - 1", ("0", "oo"), "x >= 0"), "sign")
        self.assertRejected(
            *proof("exp(x) - x - 1", "exp(x) - 1", ("0", "1"), "x > 0"), "off the stretch"
        )
        self.assertRejected(
            *proof("exp(x) - x - 9/8", "exp(x) - 1", ("0", "oo"), "x > 0"), "below 0"
        )
        self.assertRejected(*proof("tan(x)", "1 + tan(x)^2", ("0", "oo"), "x > 0"), "smooth")


class ClosedForms(Case):
    def integral(self, goal, *pieces):
        given = statement(goal)
        made = tuple(c.Piece(stretch(start, stop), parse(form)) for start, stop, form in pieces)
        return given, point(forms=[c.Antiderivative(given.goal.left, "t", made)])

    def test_an_antiderivative_must_be_right_continuous_and_cover_the_range(self):
        goal = "integrate(1/sqrt(x), x, 0, 4) == 4"
        self.assertVerified(*self.integral(goal, ("0", "4", "2*sqrt(t)")))
        self.assertRejected(*self.integral(goal, ("0", "4", "sqrt(t)")), "wrong")
        self.assertRejected(
            *self.integral(goal, ("0", "1", "2*sqrt(t)"), ("2", "4", "2*sqrt(t)")), "gap"
        )
        self.assertRejected(
            *self.integral(goal, ("0", "9", "2*sqrt(t)"), ("9", "4", "2*sqrt(t)")), "backwards"
        )
        self.assertRejected(
            *self.integral("integrate(1/x^2, x, -1, 1) == -2", ("-1", "1", "-1/t")), "smooth"
        )
        jumping = "integrate(1/(1 + x^2), x, -1, 1) == -pi/2"
        self.assertRejected(*self.integral(jumping, ("-1", "1", "-arctan(1/t)")), "jump")

    def test_a_divergent_integral_is_infinite(self):
        pieces = ("-1", "0", "-1/t"), ("0", "1", "-1/t")
        self.assertVerified(*self.integral("integrate(1/x^2, x, -1, 1) == oo", *pieces))
        odd = ("-1", "0", "log(-t)"), ("0", "1", "log(t)")
        for value in ("0", "oo"):  # It runs to both infinities, and so doesn't exist.
            self.assertVerified(*self.integral(f"integrate(1/x, x, -1, 1) == {value}", *odd), False)

    def test_an_entire_antiderivative_must_be_defined_for_every_parameter(self):
        def proof(*hypotheses):
            given = statement("integrate(cos(n*x), x, 0, 2*pi) == 0", *hypotheses, n="integer")
            form = c.Antiderivative(given.goal.left, "t", parse("sin(n*t)/n"))
            own = c.Antiderivative(parse("integrate(cos(x), x, 0, 2*pi)"), "t", parse("sin(t)"))
            plain = parse("sin(n*2*pi)/n - sin(n*0)/n != 0")
            return given, c.Proof(
                point(n=1, forms=[own]), c.Replace(form, c.Clash(plain, parse("0")))
            )

        self.assertVerified(*proof("n > 0"))
        self.assertRejected(*proof(), "jump")

    def test_an_induction_needs_its_start_its_step_and_defined_terms(self):
        def total(goal, form):
            given = statement(goal)
            return given, point(forms=[c.Induction(given.goal.left, "m", parse(form))])

        goal = "sum(1/(k*(k + 1)), k, 1, oo) == 1"
        self.assertVerified(*total(goal, "m/(m + 1)"))
        self.assertRejected(*total(goal, "m/(m + 1) + 1"), "no start")
        self.assertRejected(*total(goal, "1/(m + 1)"), "step fails")
        self.assertRejected(
            *total("sum(1/((k - 5)*(k - 4)), k, 1, oo) == -1/4", "-1/4 - 1/(m - 4)"), "undefined"
        )

    def test_an_inner_operation_must_have_its_closed_form_all_along_the_range(self):
        def nested(start):
            given = statement(f"integrate(integrate(exp(x*y), y, 0, 1), x, {start}, 2) > 1")
            inner = c.Antiderivative(
                parse("integrate(exp(t*y), y, 0, 1)"), "u", parse("exp(t*u)/t")
            )
            return given, point(forms=[c.Inside(given.goal.left, "t", inner)])

        self.assertVerified(*nested(1))
        self.assertRejected(*nested(-1), "jump")

    def test_a_rule_is_named_and_keeps_to_its_conditions(self):
        def direct(goal):
            given = statement(goal)
            return given, point(forms=[c.Direct(given.goal.left)])

        (rule,) = verify(*direct("sum(1/k^2, k, 1, oo) == pi^2/6")).rules
        self.assertIn("series", rule)
        self.assertRejected(*direct("sum(2^k, k, 0, oo) == -1"), "diverge")
        self.assertRejected(*direct("sum((k - 3)/((k - 3)*k^2), k, 1, oo) == pi^2/6"), "undefined")
        self.assertVerified(*direct("limit(abs(x)/x, x, 0, 0) == 1"), False)
        self.assertRejected(*direct("limit(abs(x)/x, x, 0, 2) == 1"), "may differ")
        self.assertRejected(*direct("limit(sin(x), x, oo, 0) == 0"), "limit")
