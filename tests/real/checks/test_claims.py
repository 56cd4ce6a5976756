"""sage_check."""

import random

from sage_support import SageTest

from .test_checks import cases

ALLOWED = {
    "true": ("proved", "supported", "undecided"),
    "false": ("refuted", "undecided"),
    "undecided": ("supported", "undecided"),
}
RULES = (
    "(A + B)^2 == (A)^2 + 2*(A)*(B) + (B)^2",
    "(A)^3 - (B)^3 == (A - (B))*((A)^2 + (A)*(B) + (B)^2)",
    "sin(A + B) == sin(A)*cos(B) + cos(A)*sin(B)",
    "cos(2*(A)) == 1 - 2*sin(A)^2",
    "exp(A + B) == exp(A)*exp(B)",
    "cosh(A)^2 == 1 + sinh(A)^2",
    "1/(A) - 1/(A + 1) == 1/((A)*(A + 1))",
    "sqrt((A)^2) == abs(A)",
    "log((A)^2 + 1) + log(3) == log(3*(A)^2 + 3)",
    "integrate(2*t + A, t, 0, 2) == 4 + 2*(A)",
    "sum(t + A, t, 1, 5) == 15 + 5*(A)",
)
PARTS = ("N*x", "x + N", "N*y - x", "x*y/N", "x^2 - N", "sqrt(N)", "pi/N", "N/7")
REALS = "var('y t'); assume(x, y, 'real')"
INTEGERS = "var('n a b'); assume(n, a, b, 'integer')"
# Sage answers these for a general value of a variable, by a value's spelling or class, or in sorting order.
BY_FORM = (
    (INTEGERS, "gcd(n, n + 2) == 1", "false"),
    (INTEGERS + "; assume(n, 'even')", "gcd(n, 2) == 2", "true"),
    (INTEGERS, "lcm(a, b) == a*b", "false"),
    (INTEGERS, "(n/2).denominator() == 2", "false"),
    ("", "matrix([[x, 1], [1, x]]).rank() == 2", "false"),
    ("", "matrix([[x, 1], [1, x]]).kernel().dimension() == 0", "false"),
    ("var('a b')", "(a*x^2 + x).degree(x) == 2", "false"),
    (INTEGERS + "\ndef g(n): return gcd(n, n + 2)", "g(n) == 1", "false"),
    (INTEGERS, "list(map(gcd, [n], [n + 2])) == [1]", "false"),
    (INTEGERS, "gcd(k for k in [n, n + 2]) == 1", "false"),
    ("def f(t): return 0 if t == 2 else 1", "f(x) == 1", "false"),
    ("var('a b')", "all(t == 7 for t in [a, b] if t == 0)", "false"),
    ("var('a b')", "a not in [b]", "false"),
    ("var('a b')", "{a} != {b}", "false"),
    ("G = SymmetricGroup(3)", "G.subgroup([(1, 2)]) <= G.subgroup([(1, 2, 3)])", "false"),
    ("", "len({sqrt(5 + 2*sqrt(6)), sqrt(2) + sqrt(3)}) == 1", "true"),
    ("", "{sqrt(3 + 2*sqrt(2))} & {1 + sqrt(2)} == set()", "false"),
    ("a = integrate(tan(x), x, 0, pi)", "a == I*pi", "false"),
    ("R.<t> = QQ[]", "not (t^2 > 4) or t > 2", "false"),
    ("", "gcd(2 + I, 5) == 1", "false"),
    ("", "7.5 // 2 == 3", "true"),
    ("", "matrix([[1, 1], [0, 1]]) in GL(2, QQ)", "true"),
    ("", "AlternatingGroup(4) in SymmetricGroup(4).normal_subgroups()", "true"),
    ("", "(1, 2) in matrix([[1, 2], [3, 4]]).rows()", "true"),
    ("", "(0, 1) in graphs.PathGraph(3).edges(sort=True)", "true"),
    ("C.<z> = CyclotomicField(5)", "z + z^4 in AA", "true"),
    ("", "oo in RR", "false"),
    ("d = {'p': 0.1, 'q': 0.2}", "d['p'] + d['q'] == 0.3", "true"),
    ("L.<z> = LazyLaurentSeriesRing(QQ)", "(1 - z)*L(lambda n: 1, valuation=0) != 1", "false"),
    ("", "Mod(1, 10) == Mod(7, 12)", "false"),
    ("", "{a^2 for a in GF(5)}.isdisjoint({-1})", "false"),
    ("", "ZZ[I](2).divides(ZZ[I](3))", "false"),
    ("", "{1, 2} not in subsets([1, 2, 3])", "false"),
)
BY_VALUE = (
    ("var('y')", "(x^2*y).gradient() == vector([2*x*y, x^2])", "proved"),
    ("var('a'); assume(a > 0)", "taylor(1/(x + a), x, 0, 1) == 1/a - x/a^2", "proved"),
    ("A = matrix(QQ, [[1, 2, 3], [2, 4, 6]])", "A.rank() + A.right_nullity() == 3", "proved"),
    ("A = matrix(QQ, [[1, 2, 3], [2, 4, 6]])", "A.rank() + A.nullity() == 3", "undecided"),
    ("A = matrix(QQ, [[0, 1], [0, 0]])", "vector([1, 0]) in kernel(A)", "undecided"),
    ("", "Mod(2, 5)^4 == 1 and quotient(7, 2) == 7/2", "proved"),
    ("", "all((-1 in {a^2 for a in GF(p)}) == (p % 4 == 1) for p in primes(3, 30))", "proved"),
    ("", "len([n for n in range(9) if n not in {2, 3}]) == 7", "proved"),
    ("", "expand((1 + x)^5).coefficient(x^2) == 10", "proved"),
    ("", "-1 in {a^2 for a in GF(5)}", "proved"),
    ("", "{a^3 for a in GF(7)} == {0, 1, -1}", "proved"),
    ("safe = lambda p: is_prime((p - 1)/2)", "safe(23)", "proved"),
    ("f(x) = x^2 + 1", "is_prime(f(2))", "proved"),
    ("R.<t> = QQ[]", "(t + 2).divides((t^2 - 1)/(t - 1))", "refuted"),
    ("R.<t> = QQ[]", "(t^2 - 1)/(t - 1) in R.ideal(t)", "refuted"),
    ("", "7 in (k for k in NN)", "proved"),
    ("R.<t> = QQ[]", "not (t^2 < t^2 + 1)", "refuted"),
    ("R.<t> = QQ[]", "not (t^2 < 0)", "proved"),
    ("", "all(is_prime((p - 1)/2) for p in [5, 7, 11, 23])", "proved"),
    ("", "(10/2) // 2 == 2", "proved"),
    ("", "4 in Primes()", "refuted"),
    ("", "factor(60) == 2^2*3*5 and factor(4*x^2 - 4) == 4*(x - 1)*(x + 1)", "proved"),
    ("assume(x == sqrt(2))", "x == 1.424", "refuted"),
    ("", "-exp(-20) == -2.06*10^-9", "supported"),
    ("", "SymmetricGroup(4)((1, 2)) in AlternatingGroup(4)", "refuted"),
    ("", "integrate(1/x, x) == log(abs(x))", "proved"),
    ("def f(t): return t^2 + cos(t)/2", "f(x) == f(-x)", "proved"),
    ("", "NumberField(x^2 + 23, 'a').class_number() == 3", "proved"),
    ("M = matrix([[x, 1], [2, x]])", "M^2 - M.trace()*M + M.det() == 0", "proved"),
    ("", "Set([1, 2]) <= Set([3, 4])", "refuted"),
    ("", "Set([1]) < Set([1, 2])", "proved"),
    ("", "{1, 2} < {1, 2}", "refuted"),
    ("", "{sqrt(3 + 2*sqrt(2))} == {1 + sqrt(2)}", "proved"),
    ("", "{sqrt(2), pi} == {pi, sqrt(3)}", "refuted"),
    ("", "QQbar(2) in {2}", "proved"),
    (INTEGERS, "integrate(cos((n - 37)*x), x, 0, 2*pi) == 0", "refuted"),
)


def identities(count):
    """Yield true identities, each with an error far below what floats would show."""
    chance = random.Random(7)
    for index in range(count):
        claim = RULES[index % len(RULES)]
        for name in "AB":
            claim = claim.replace(
                name, chance.choice(PARTS).replace("N", str(chance.randint(2, 9)))
            )
        yield claim, chance.choice(("1", "x", "-y^2", "sqrt(2)")) + f"/10^{chance.randint(9, 90)}"


class Claims(SageTest):
    def check(self, claim, **arguments):
        found = self.client.call("sage_check", claim=claim, **arguments)
        self.assertTrue(found["ok"], found)
        self.assertNotIn("A method failed", found["evidence"])
        return found

    def test_no_verdict_is_wrong_and_most_claims_are_decided(self):
        found = []
        for case in cases("claims"):
            with self.subTest(claim=case["claim"]):
                found.append(self.check(case["claim"], setup=case.get("setup", ""))["verdict"])
                self.assertIn(found[-1], ALLOWED[case["verdict"]])
        self.assertGreater(found.count("proved") + found.count("refuted"), 0.85 * len(found))

    def test_no_trap_gets_a_wrong_verdict_and_many_are_decided(self):
        found = []
        for case in cases("traps"):
            with self.subTest(kind=case["kind"], claim=case["claim"]):
                session = self.new_session() if "session" in case else ""
                if session:
                    self.value(case["session"], session=session)
                given = {"setup": case.get("setup", ""), "session": session, "timeout_seconds": 8}
                found.append(self.check(case["claim"], **given)["verdict"])
                if session:
                    self.client.call("sage_session", action="close", name=session)
                self.assertIn(found[-1], ALLOWED[case["verdict"]])
        self.assertGreater(found.count("proved") + found.count("refuted"), 0.3 * len(found))

    def test_no_verdict_goes_against_what_the_writer_meant(self):
        for case in cases("misreadings"):
            kind, meant = case.pop("kind"), case.pop("verdict")
            with self.subTest(kind=kind, claim=case["claim"]):
                if case.pop("may_lack", False):
                    reply = self.client.call("sage_check", **case, timeout_seconds=8)
                    if not reply["ok"]:
                        self.assertRegex(
                            reply["error"]["type"], "AttributeError|NotImplementedError"
                        )
                        continue
                self.assertIn(self.check(**case, timeout_seconds=8)["verdict"], ALLOWED[meant])

    def test_what_only_resembles_a_misreading_is_decided(self):
        path = "G = Graph([(0, 1, 5), (1, 2, 7)], weighted=True)"
        for setup, claim, verdict in (
            ("", "Zmod(8).unit_group().is_isomorphic(Zmod(5).unit_group())", "refuted"),
            (
                "",
                "Zmod(8).unit_group().permutation_group().is_isomorphic(KleinFourGroup())",
                "proved",
            ),
            ("", "QQ.is_subring(ZZ) or GF(4).is_subring(GF(8))", "refuted"),
            ("", "span([[1, 1]], QQ).is_subspace(span([[1, 0]], QQ))", "refuted"),
            ("", "MatrixSpace(QQ, 2).one() == 0", "refuted"),
            ("", "diff(2^x, x) == 0.695147*2^x", "refuted"),
            ("", "(x + 0.125)^2 == x^2 + 0.125^2", "refuted"),
            ("", "matrix([[a, 1], [1, a]]).charpoly() == (x - a)^2", "refuted"),
            ("", "matrix([[0, 1], [1, 0]]).charpoly()(t) == t^2 + 1", "refuted"),
            ("", "matrix([[0, 1], [1, 0]]).charpoly()(t) == t^2 - 1", "proved"),
            ("R.<x> = QQ[]", "(x^2 - 2).roots() == []", "proved"),
            ("", "len(matrix([[1, 1], [1, 0]]).charpoly().roots(AA)) == 2", "proved"),
            ("O = GaussianIntegers()", "O(3).is_prime()", "proved"),
            (
                "E = EllipticCurve([0, -2])",
                "E(3, 5) in E.integral_points(both_signs=True)",
                "proved",
            ),
            ("R.<x, y> = QQ[]", "len(R.ideal(x^2 - 2, y).variety(QQbar)) == 2", "proved"),
            ("R.<x> = QQ[]", "R.ideal(x^2 + 1).reduce(x^2) == -1", "proved"),
            ("", "QuaternionAlgebra(-1, -1).is_commutative()", "refuted"),
            ("T = simplicial_complexes.Torus()", "T.betti()[0] + T.betti(1) == 3", "proved"),
            ("", "matrix([[1, 2], [0, 1]]).is_similar(matrix([[1, 1], [0, 1]]))", "proved"),
            ("R.<x> = ZZ[]", "(x + 1).divides(x^2 + 1)", "refuted"),
            ("", "digraphs.Circuit(3).is_transitive()", "refuted"),
            ("", "Graph([(0, 1), (0, 1)], multiedges=True).size() == 2", "proved"),
            ("P = polytopes.cube()", "P.volume() == P.n_vertices()", "proved"),
            (path, "G.distance(0, 2, by_weight=True) == 12", "proved"),
            (path, "G.distance(0, 2, False) == 2", "proved"),
            (path, "G.flow(0, 2) == 5 and G.is_tree() and G.chromatic_number() == 2", "proved"),
        ):
            with self.subTest(claim=claim):
                self.assertEqual(self.check(claim, setup=setup)["verdict"], verdict)

    def test_an_oracle_that_gives_up_leaves_the_claim_its_time(self):
        setup = (
            "import sys; (oracles,) = [m for k, m in sys.modules.items() if k.endswith('.oracles')]\n"
            "oracles._SECONDS = 0"
        )
        found = self.check("integrate(log(sin(x)), x, 0, pi/2) == -pi*log(2)/2", setup=setup)
        self.assertEqual(found["verdict"], "supported")

    def test_two_fair_readings_that_differ_are_both_told(self):
        for setup, claim, words in (
            ("", "log(exp(x)) == x", "proved: .*real x.*false: .*complex x"),
            ("", "abs(sin(x)) <= 1", "proved: .*real x.*false: .*complex x"),
            ("var('n')", "n^2 >= n", "proved: .*integer n.*false: .*real n"),
            (
                "A = matrix([[1, 2], [3, 4]])",
                "A.is_invertible()",
                "own it is refuted.*field.*proved",
            ),
            ("", "not (sqrt(x^2) == x)", "never.*not always"),
        ):
            with self.subTest(claim=claim):
                found = self.check(claim, setup=setup)
                self.assertEqual(found["verdict"], "undecided")
                self.assertRegex(found["evidence"], words)

    def test_the_reading_is_the_statement_before_any_rewriting(self):
        setup = "assume(0 <= x <= 0.5); f(t) = max(sqrt(1/t), 0)"
        self.assertRegex(
            self.check("f(x) >= 1", setup=setup)["reading"],
            r"^max\(sqrt\(1/x\), 0\) >= 1, for all real x with 0 <= x and x <= 1/2, wherever",
        )

    def test_a_verdict_lists_what_it_trusts_beyond_the_kernel(self):
        session = self.new_session()
        self.value(
            "J = integrate(x, x, 0, 2); assume(x > 1)\ndef half(p): return (p - 1)/2",
            session=session,
        )
        for claim, trusts in (
            ("sin(2) > 0", None),
            ("SymmetricGroup(4).is_solvable()", "Sage's is_solvable"),
            ("limit(sin(x)/x, x=0) == 1", "rule for limits"),
            ("J == 2", "session's J, as Sage computed it"),
            ("x^2 > x", "session's assumptions"),
            ("half(11).is_prime()", "session's half"),
        ):
            with self.subTest(claim=claim):
                found = self.check(claim, session=session)
                self.assertEqual(found["verdict"], "proved")
                if trusts:
                    self.assertIn(trusts, "; ".join(found["trusts"]))
                else:
                    self.assertNotIn("trusts", found)

    def test_a_claim_gets_the_same_verdict_every_time(self):
        for claim in (
            "randint(0, 1) == 1",
            "x^4 - x + 1/3 > 0",
            "Permutations(4).random_element().is_even()",
        ):
            found = {(x["verdict"], x["evidence"]) for x in map(self.check, [claim] * 6)}
            self.assertEqual(len(found), 1, found)

    def test_what_sage_answers_by_form_settles_nothing(self):
        for setup, claim, truth in BY_FORM:
            with self.subTest(claim=claim):
                found = self.client.call("sage_check", claim=claim, setup=setup)
                if found["ok"]:
                    self.assertIn(found["verdict"], ALLOWED[truth])
                else:  # Some builds refuse to answer.
                    self.assertRegex(found["error"]["message"], "undecidable|divergent")

    def test_formulas_structures_and_sets_are_still_decided(self):
        for setup, claim, verdict in BY_VALUE:
            with self.subTest(claim=claim):
                self.assertEqual(self.check(claim, setup=setup)["verdict"], verdict)

    def test_identities_are_proved_and_slightly_wrong_ones_refuted(self):
        for claim, error in identities(33):
            with self.subTest(claim=claim, error=error):
                self.assertEqual(self.check(claim, setup=REALS)["verdict"], "proved")
                self.assertEqual(
                    self.check(f"{claim} + {error}", setup=REALS)["verdict"], "refuted"
                )

    def test_a_counterexample_can_be_pasted_back(self):
        for setup, claim in (
            ("assume(x > 0)", "x^10 < 10^30 + exp(x/100)"),
            ("var('y')", "(x - 1234/1000)^2 + y^2 > 1/10^8"),
            ("", "sqrt(x^2) == x"),
        ):
            point = self.check(claim, setup=setup)["counterexample"]
            values = "".join(f"{name} = CC({text}); " for name, text in point.items())
            self.assertEqual(self.value(f"{values}bool({claim})"), "False", point)

    def test_all_names_its_first_failing_case(self):
        found = self.check("all(is_prime(n^2 + n + 41) for n in range(100))")
        self.assertEqual((found["verdict"], found["counterexample"]), ("refuted", {"n": "40"}))

    def test_the_reading_says_how_decimals_and_variables_were_taken(self):
        for claim, verdict, words in (
            ("0.1 + 0.2 == 0.3", "proved", "exact fraction"),
            ("pi == 3.14159", "supported", "digits shown"),
            ("x^2 >= 0", "proved", "for all real x"),
        ):
            found = self.check(claim)
            self.assertEqual(found["verdict"], verdict)
            self.assertIn(words, found["reading"])

    def test_the_reading_says_when_a_matrix_is_over_the_integers(self):
        for ring, verdict in (("ZZ", "refuted"), ("QQ", "proved")):
            found = self.check(f"matrix({ring}, [[1, 2], [3, 4]]).is_invertible()")
            self.assertEqual(found["verdict"], verdict)
            self.assertEqual("over the integers" in found["reading"], ring == "ZZ")

    def test_latex_is_a_formula_or_the_text_as_typed(self):
        self.assertEqual(
            self.check("sqrt(x)^4 <= x^4 + 1")["latex"], r"\sqrt{x}^{4} \leq x^{4} + 1"
        )
        self.assertEqual(
            self.check("a^2 == 4", setup="a = 2")["latex"], r"\texttt{a\textasciicircum{}2 == 4}"
        )

    def test_what_rests_on_floats_or_an_unverified_answer_is_not_proved(self):
        for setup, claim in (
            ("a = RDF(1)/3", "3*a == 1"),
            ("a = solve(x^2 == 4, x)", "len(a) == 2"),
            ("", "is_pseudoprime(2^89 - 1)"),
        ):
            self.assertIn(self.check(claim, setup=setup)["verdict"], ("supported", "undecided"))

    def test_a_session_lends_its_state_and_is_left_unchanged(self):
        session = self.new_session()
        self.value("assume(x > 0); v = [2]", session=session)
        found = self.check("sqrt(x^2) + v.pop() == x + w", setup="w = 2", session=session)
        self.assertEqual(found["verdict"], "proved")
        state = self.value("v, 'w' in globals(), assumptions()", session=session)
        self.assertEqual(state, "([2], False, [x > 0])")

    def test_a_claim_that_is_none_gets_an_error_that_names_the_cause(self):
        for claim, words in (("x = 1", "write =="), ("1 + 1", "true or false"), ("qq > 0", "'qq'")):
            found = self.client.call("sage_check", claim=claim)
            self.assertIn(words, found["error"]["message"])
        self.assertIn("session", found["error"]["hint"])

    def test_an_endless_claim_is_undecided(self):
        found = self.check("all(n >= 0 for n in NN)", timeout_seconds=2)
        self.assertEqual(found["verdict"], "undecided")
