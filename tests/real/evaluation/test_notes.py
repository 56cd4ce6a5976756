"""Notes where a right answer misleads."""

from sage_support import SageTest


class Notes(SageTest):
    def test_each_kind_is_noted_with_its_line_and_the_value_stays(self):
        cases = [
            ("1;\nbool(arctan(1/2) + arctan(1/3) == pi/4)", "False", "Line 2: False may only mean"),
            ("for i in range(3): pass\nexp(i*pi)", "e^(2*pi)", "Line 2: `i` was rebound"),
            ("for i in range(3): pass\n3 + 4*i", "11", "Line 2: `i` was rebound"),
            ("e = 3\ndiff(e^x, x)", "3^x*log(3)", "Line 2: `e` was rebound"),
            (
                "sum(k/n for n in range(2, 5) for k in range(1, n))",
                "3.0",
                "Line 1: two Python ints",
            ),
            (
                "def f(a, b):\n    return a/b\nf(len('a'), len('ab'))",
                "0.5",
                "Line 2: two Python ints",
            ),
            ("for n in range(1, 3):\n    q = n; q /= n\nq", "1.0", "Line 2: two Python ints"),
            ("v = [len('a')]; n = len('ab')\nv[0] /= n\nv", "[0.5]", "Line 2: two Python ints"),
            (
                "def f(v):\n    a, b = 0.5, len(v)\n    a = b; c = a\n    return c/b\nf('a')",
                "1.0",
                "Line 4: two Python",
            ),
            ("[k^2/k for k in range(2, 3)]", "[2.0]", "Line 1: two Python ints"),
            ("[k^-1 for k in range(2, 3)]", "[0.5]", "Line 1: a Python int"),
            ("s = -2\nsum(k^s for k in range(1, 3))", "1.25", "Line 2: a Python int"),
            (
                "def f(n): return n\nfor k in [1]: a = 1.5\nsave_session(p := tmp_filename())\nsorted(load(p))",
                "['a', 'k', 'p']",
                "Line 3: `f` was not saved",
            ),
            ("solve(sqrt(x + 2) == x, x)", "[x == sqrt(x + 2)]", "Line 1: solve() returned"),
            ("solve(x^5 - x - 1, x)", "[0 == x^5 - x - 1]", "Line 1: solve() returned"),
            ("from sympy import *\nfactor(12)", "12", "Line 2: `factor` is not Sage's"),
            (r'"$\frac{1}{2}$"', r"'$\x0crac{1}{2}$'", r"Line 1: in a plain string, \frac"),
            (
                "A = matrix([[2]])\nA.eigenvalues()\nA.det()\nA.rank()",
                "1",
                "Lines 2, 3: the value was not",
            ),
        ]
        for code, expected, note in cases:
            with self.subTest(code=code):
                result = self.client.run(code)
                self.assertEqual(result["result"], expected, result)
                self.assertEqual([text[: len(note)] for text in result["notes"]], [note])

    def test_a_watched_division_warns_of_the_callers_line(self):
        result = self.client.run("import numpy\na = numpy.zeros(1)\na/a")
        self.assertTrue(result["stderr"].startswith("<input>:3: RuntimeWarning"), result)

    def test_a_function_is_watched_anew_in_each_call(self):
        session = self.new_session()
        self.value("def f(a): return a/a\nfor k in srange(1, 5000): s = f(k)", session=session)
        self.assertIn("two Python ints", self.client.run("f(2r)", session=session)["notes"][0])

    def test_no_note_cries_wolf(self):
        cases = [
            "for i in range(3): print(i)",
            "[exp(2*pi*I*i/5) for i in range(5)]",
            "for i in range(3): print(exp(i*pi))",
            "for i in range(3): pass\ni + 1",
            "exp(i*pi)",
            "e = 65537\npower_mod(2, e, 77), e^2",
            "bool(sqrt(2) == 1)",
            "bool(sqrt(x^2) == x)",
            "bool(exp(pi*sqrt(163)) == 262537412640768744)",
            "bool(exp(-500) == 0)",
            "bool(tanh(200) == 1)",
            "open('own.py', 'w').write('from sage.all import *')\nfrom own import *\nos.remove('own.py')\nWeylGroup('A2')",
            "sum(k/3 for k in range(4)), float(len('a')/len('ab'))",
            "q = 1\nfor n in range(1, 4): q /= n; q *= n^n + 2^-n",
            "solve(x^2 == 2, x)",
            "y = var('y')\nsolve([x + y == 1, 2*x + 2*y == 2], x, y), solve(x^2 > 1, x)",
            "from sympy import *\nsymbols('a')",
            "from sage.all import *\nfactor(12)",
            r'r"$\frac{1}{2}$", "one\ntwo\tto", "a\nu"',
            "var('y')\nfunction('f')\nprint(1)\n[1].pop()\n2;\n'a docstring'\n3",
        ]
        for code in cases:
            with self.subTest(code=code):
                result = self.client.run(code)
                self.assertEqual((result["ok"], result["notes"]), (True, []), result)
