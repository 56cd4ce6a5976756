"""The checks that follow a call without being asked."""

import json
from pathlib import Path

from sage_support import Client, SageTest

WRONG = "integrate(sqrt(x^2 + x^4), x, -2, 2)"
ALARMS = {"disagrees", "doubtful"}
STATE = (
    "sorted(n for n in globals() if not n.startswith('_')), assumptions(), "
    "str(maxima_calculus('facts()')), ZZ.random_element(10^20), len(SR.symbols)"
)
RIGHT = {
    "integrate": ("integrate(x*cos(x), x, 0, 2)", "(x*cos(x)).integral(x)"),
    "limit": ("limit((1 + 3/x)^x, x=oo)", "(sin(3*x)/x).limit(x=0)"),
    "sum": ("var('k n'); sum(k^2, k, 1, n)", "(1/x^4).sum(x, 1, oo)"),
    "solve": ("solve(x^2 == 7, x)", "(x^3 == 8).solve(x)"),
    "simplify_full": ("(sin(x)^2 + cos(x)^2).simplify_full()",),
    "series": ("tan(x).series(x, 6)",),
    "taylor": ("taylor(log(x), x, 1, 4)", "cos(x).taylor(x, 0, 4)"),
    "residue": ("(exp(x)/x^3).residue(x)",),
    "desolve": ("y = function('y')(x); desolve(diff(y, x) == 3*y, y)",),
    "factor": ("factor(x^4 - 16)", "(x^2 - 9).factor()"),
    "numerical_integral": (
        "numerical_integral(x^x, 1, 2)",
        "numerical_integral(lambda t: t^3, 0, 1)",
    ),
    "n": ("(pi + e).n()", "N(sqrt(3), digits=40)"),
    "bool": ("bool(sqrt(2) < 3/2)", "if (x + 1)^2 == x^2 + 2*x + 1: pass"),
}


def cases(name):
    return json.loads((Path(__file__).parents[2] / "cases" / f"{name}.json").read_text())


def verdicts(result):
    return [check["verdict"] for check in result.get("checks", ())]


class Checks(SageTest):
    def test_a_wrong_integral_keeps_its_value_and_gets_the_right_one_as_evidence(self):
        result = self.client.run(f"1 + 1\n{WRONG}")
        self.assertEqual((result["ok"], result["result"]), (True, "0"))
        (check,) = result["checks"]
        self.assertEqual([check[key] for key in ("line", "operation")], [2, "integrate"])
        self.assertEqual(check["verdict"], "disagrees")
        self.assertEqual(check["evidence"], "numerically 6.78689, not 0")

    def test_each_operation_is_checked_as_a_function_and_as_a_method(self):
        for operation, codes in RIGHT.items():
            for code in codes:
                with self.subTest(code=code):
                    found = [
                        (x["operation"], x["verdict"]) for x in self.client.run(code)["checks"]
                    ]
                    self.assertEqual(found, [(operation, "agrees")])

    def test_answers_that_this_build_gets_wrong_are_caught(self):
        tried = 0
        for case in cases("wrong-answers"):
            result = self.client.run(case["code"])
            if (result["result"] or "").startswith(case["sage_gives"]):
                tried += 1
                with self.subTest(code=case["code"]):
                    self.assertTrue(ALARMS & set(verdicts(result)), result["checks"])
        self.assertGreater(tried, 15)

    def test_hard_right_answers_raise_no_alarm(self):
        found = []
        for case in cases("right-answers"):
            result = self.client.run(case["code"])
            if not (result["result"] or "").startswith(case.get("right_if", "")):
                continue
            found += verdicts(result)
            with self.subTest(code=case["code"]):
                self.assertFalse(ALARMS & set(verdicts(result)), result.get("checks"))
        self.assertGreater(found.count("agrees"), 0.75 * len(found))

    def test_a_fault_that_a_convention_may_excuse_is_named_and_others_raise_an_alarm(self):
        for code, verdict, evidence in (
            ("solve((x^2 - 1)/(x - 1) == 2, x)", "disagrees", "undefined"),
            ("solve(x*log(x) == 0, x)", "unchecked", "undefined"),
            ("taylor(sqrt(1 - cos(x)), x, 0, 3)", "unchecked", "only above"),
        ):
            with self.subTest(code=code):
                (check,) = self.client.run(code)["checks"]
                self.assertEqual(check["verdict"], verdict)
                self.assertIn(evidence, check["evidence"])

    def test_an_estimate_alone_only_casts_doubt(self):
        for code, verdict in (("exp(3/x).residue(x == 0)", "doubtful"), (WRONG, "disagrees")):
            self.assertEqual(verdicts(self.client.run(code)), [verdict])

    def test_agreement_takes_in_0_1_both_signs_and_closed_ends_and_says_so(self):
        for code, covered in (
            ("var('a'); integrate(a*x, x, 0, 1)", "a: 0, 1, both signs"),
            ("var('a'); assume(a >= 1, a <= pi); integrate(x^a, x, 0, 1)", "a: 1, pi, above 0"),
            ("var('a'); integrate(cos(a*x), x, 0, 1)", "at a = 0, the answer has no value"),
        ):
            with self.subTest(code=code):
                (check,) = self.client.run(code)["checks"]
                self.assertEqual(check["verdict"], "agrees")
                self.assertIn(covered, check["evidence"])
        code = "var('n'); assume(n, 'integer'); integrate(cos(n*x), x, 0, 2*pi)"
        (check,) = self.client.run(code)["checks"]
        self.assertEqual(check["verdict"], "disagrees")
        self.assertIn("at n = 0", check["evidence"])

    def test_a_call_without_such_an_answer_has_no_checks(self):
        for code in (
            "1/3 + 1/6",
            "factor(2026)",
            "sum(range(9))",
            "matrix([[x, 1], [1, x]]).trace()",
        ):
            with self.subTest(code=code):
                self.assertNotIn("checks", self.client.run(code))

    def test_a_loop_gets_a_few_checks_and_says_so(self):
        checks = self.client.run("for k in [1..60]: integrate(x^k, x, 0, 1)")["checks"]
        self.assertEqual([check["verdict"] for check in checks], ["agrees"] * 5 + ["unchecked"])
        self.assertIn("too many answers", checks[-1]["evidence"])

    def test_an_answer_is_checked_though_the_call_fails_later(self):
        result = self.client.run(f"a = {WRONG}\n1/a")
        self.assertEqual((result["ok"], verdicts(result)), (False, ["disagrees"]))

    def test_the_assumptions_are_those_of_the_moment(self):
        code = "assume(x < 0); a = sqrt(x^2).simplify_full(); forget(); assume(x > 0); a"
        result = self.client.run(code)
        self.assertEqual((result["result"], verdicts(result)), ("-x", ["agrees"]))

    def test_a_python_integrand_with_effects_is_not_run_again(self):
        path = self.value("tmp_filename()", session=(session := self.new_session()))
        code = (
            f"def f(t):\n    with open({path}, 'a') as log: log.write('.')\n    return t\n"
            f"numerical_integral(f, 0, 1); size = len(open({path}).read())"
        )
        self.assertEqual(verdicts(self.client.run(code, session=session)), ["unchecked"])
        self.assertEqual(self.value(f"len(open({path}).read()) - size", session=session), "0")

    def test_a_session_is_as_it_would_be_without_checks_and_nothing_is_printed(self):
        plain = Client(SAGEMATH_MCP_CHECKS="0")
        self.addCleanup(plain.close)
        codes = [
            "set_random_seed(5); assume(x > -9)",
            WRONG,
            *(x[0] for x in RIGHT.values()),
            STATE,
        ]
        fields, session = ("result", "stdout", "stderr"), self.new_session()
        for code in codes:
            checked, unchecked = (x.run(code, session=session) for x in (self.client, plain))
            self.assertEqual([checked[x] for x in fields], [unchecked[x] for x in fields], code)
            self.assertNotIn("checks", unchecked)
