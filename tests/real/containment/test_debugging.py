"""A call that is ended says where it was, whichever library it was in."""

from sage_support import SageTest

ENDLESS = {
    "PARI": "factor(2^1277 - 1)",
    "Singular": "sage.rings.ideal.Cyclic(PolynomialRing(QQ, 9, 'v')).groebner_basis()",
    "Maxima": "maxima_calculus('while true do ratsimp((a + b + c)^9 / (a + b))')",
    "GAP": "libgap.eval('CallFuncList(function() while true do Random(1, 9); od; end, [])')",
    "a child program": "gp('while(1,)')",
    "sleep": "sleep(600)",
}


class Where(SageTest):
    def test_the_line_is_known_inside_each_library(self):
        for place, code in ENDLESS.items():
            with self.subTest(place):
                error = self.error(f"def f():\n    return {code}\nf()", timeout_seconds=1.5)
                self.assertEqual((error["kind"], error["line"]), ("timeout", 2))
                self.assertIn(code, error["traceback"])

    def test_a_call_goes_on_as_a_job_that_shows_its_stack(self):
        job = self.client.run(f"1\n{ENDLESS['PARI']}", timeout_seconds=1, on_timeout="background")[
            "job"
        ]
        self.addCleanup(self.client.call, "sage_job", action="cancel", id=job["id"])
        stack = self.client.call("sage_job", action="wait", id=job["id"], wait_seconds=0)["job"][
            "stack"
        ]
        self.assertEqual(
            stack[0],
            {"file": "<input>", "line": 2, "function": "<module>", "code": ENDLESS["PARI"]},
        )
