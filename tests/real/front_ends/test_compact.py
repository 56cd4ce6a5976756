"""Compact replies to real answers."""

import base64
import io
import unittest

from PIL import Image
from sage_support import PATIENCE, Client


class Compact(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.client = Client(SAGEMATH_MCP_REPLY="compact")
        cls.addClassCleanup(cls.client.close)

    def reply(self, tool="sage_execute", **arguments):
        return self.client.start(tool, **arguments).result(PATIENCE)

    def text(self, tool="sage_execute", **arguments):
        return self.reply(tool, **arguments).content[0].text

    def test_a_sum(self):
        self.assertEqual(self.text(code="1/3 + 1/6"), "Result (Rational): 1/2")

    def test_a_check_and_a_claim(self):
        self.assertIn("Check agrees: line 1", self.text(code="integrate(x^2, x)"))
        self.assertRegex(self.text("sage_check", claim="sin(x) == x"), "^Verdict: refuted")

    def test_a_proof_is_shown_and_a_long_one_is_kept_short(self):
        text = self.text("sage_check", claim="a + b + c >= 3", given="a, b, c > 0, a*b*c == 1")
        self.assertRegex(
            text, r"(?s)^Verdict: proved.*Proof:\nSuppose.*By symmetry.*sides are equal"
        )
        text = self.text("sage_check", claim="chebyshev_T(n, cos(x)) == cos(n*x)")
        self.assertRegex(text, r"(?s)By induction on n.*more steps were verified")
        self.assertLess(len(text), 1300)

    def test_a_correction_follows_the_result(self):
        text = self.text(code="find_root((x - 1)*exp(-x^2), 0, 40)")
        self.assertRegex(text, r"(?s)^WARNING.*: 40.0\n+Correction.*: line 1, find_root: 1$")

    def test_twenty_checks_that_agree_take_one_line(self):
        code = "+".join(f"matrix(QQ, 2, [1, 2, 3, {k}]).rank()" for k in range(20))
        lines = self.text(code=code).split("\n")
        self.assertEqual(list(filter(None, lines))[1:], ["20 checks agree: rank (20)"])

    def test_a_long_output_keeps_both_ends(self):
        text = self.text(code="for n in range(10^5): print(n)")
        self.assertLess(len(text), 30_000)
        self.assertRegex(text, "(?s)Output:\n0\n1\n.*left out.*\n99999$")

    def test_four_big_plots_arrive_in_a_megabyte(self):
        code = (
            "for _ in range(4): show(matrix_plot(random_matrix(RDF, 500), cmap='jet'), figsize=12)"
        )
        reply = self.reply(code=code, timeout_seconds=120)
        self.assertLess(len(reply.model_dump_json()), 1_000_000)
        self.assertEqual(reply.content[0].text.count("scaled down to fit"), 4)
        pictures = [
            Image.open(io.BytesIO(base64.b64decode(block.data))) for block in reply.content[1:]
        ]
        self.assertEqual([picture.width > 250 for picture in pictures], [True] * 4)
