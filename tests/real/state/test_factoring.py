"""Symbolic factoring doesn't depend on what was factored before."""

from sage_support import SageTest

CASES = {
    "factor(x^2 - 529)": "(x + 23)*(x - 23)",
    "factor(x^2 + 2*x + 1)": "(x + 1)^2",
    "(x^2 - 144).factor_list()": "[(x + 12, 1), (x - 12, 1)]",
    "k = var('k'); ((k^2 + 100)*2^k).gosper_sum(k, 1, 3)": "1490",
    "k = var('k'); ((k^2 + 100)*2^k).gosper_term(k)": "(k^2 - 4*k + 106)/(k^2 + 100)",
    "matrix(SR, [[0, 529], [1, 0]]).fcp()": "(x - 23) * (x + 23)",
    "(gamma(x + 32)/gamma(x + 30)).gamma_normalize()": "(x + 31)*(x + 30)",
    "((x^2 - 529)/(x + 1)).resultant((x - 24)/(x + 1), x)": "47",
    "n, k = var('n k'); (binomial(n + 30, k)/2^n).WZ_certificate(n, k).subs(n=1, k=3)": "-3/58",
}
EARLIER_WORK = (
    "",
    "R.<a,b> = GF(11)[]; (a^2 - b^2).factor()",
    "R.<a,b> = GF(2^3, 'g')[]; (a^2 + b^2).factor()",
    "R.<a,b> = GF(7)[]; gcd(a^2 - b^2, a^3 - b^3)",
    "R.<a,b> = GF(13)[]; R.ideal(a^2 - b^2).radical()",
)


class Factoring(SageTest):
    def test_after_the_warm_up_and_after_the_callers_own_work_modulo_a_prime(self):
        for earlier in EARLIER_WORK:
            self.assertValues({f"{earlier}\n{code}": right for code, right in CASES.items()})

    def test_factoring_modulo_a_prime_is_undisturbed(self):
        code = "R.<a,b> = GF(5)[]\n(a^2 + b^2).factor(); factor(x^2 - 4); len((a^2 + b^2).factor())"
        self.assertEqual(self.value(code), "2")

    def test_the_methods_keep_their_help(self):
        text = self.client.run("x.gosper_sum?")["stdout"]
        self.assertIn("x.gosper_sum(*args)", text)
        self.assertIn(
            "dontfactor", self.client.call("sage_help", query="x.factor")["documentation"]
        )
