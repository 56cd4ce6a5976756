"""What people bring from Jupyter, CoCalc and Sage's prompt."""

from sage_support import SageTest, new_folder


class NotebookTest(SageTest):
    def assertPrints(self, cases):
        for code, pattern in cases.items():
            with self.subTest(code=code):
                result = self.client.run(code)
                self.assertTrue(result["ok"], result)
                self.assertRegex(result["stdout"], pattern)


class Magics(NotebookTest):
    def test_those_that_give_or_leave_a_value(self):
        self.assertValues(
            {
                "%display latex\nx^2/3": "1/3*x^2",
                "%display ascii_art\nx^2": " 2\nx ",
                "%matplotlib inline\n%config InlineBackend.figure_format = 'svg'\n2^5": "32",
                "a = %gp 2^3\na.sage() + 1": "9",
                "v = %time 2/6\nv": "1/3",
                "def f(k):\n    v = %time k^2\n    return v\nf(3)": "9",
                "get_ipython().run_line_magic('time', 'n = 3^7')\nn + 1": "2188",
                "t = %timeit -o -q -n 2 -r 3 2^3\nt.loops, t.repeat": "(2, 3)",
                "%env COLOUR=red\nos.environ['COLOUR']": "'red'",
                "a = 1\n%reset -f\n'a' in globals(), 2^3": "(False, 8)",
                "%%sage\n2^3": "8",
                "In [1]: %%capture c\n   ...: print(2^3)\n\nIn [2]: c.stdout": r"'8\n'",
                "In [1]: %%writefile a.sage\n   ...: a = 2^3 # it's\nIn [2]: %load a.sage\nIn [3]: a": "8",
                "_n = open('a.py', 'w').write('import sys; v = sys.argv[1:], 2^3; sys.exit()')\n%run a.py 'b c'\nv": "(['b c'], 1)",
                "%who\nimport IPython\nIPython.get_ipython(), show_identifiers()": "(None, ['IPython'])",
            }
        )

    def test_those_that_print(self):
        self.assertPrints(
            {
                "%timeit -n 3 -r 2 factor(1001)": "per loop",
                "%%timeit -n 1 -r 1\nR.<t> = QQ[]\nassert t^2 == t*t": "per loop",
                "%prun factor(2^64 + 1)": "function calls",
                "%%gap\nSize(SymmetricGroup(4));": "^24\n$",
                "# From CoCalc\n%gp\na = 2^3; \\\\ it's (gp\nprint(a)": "^\\s*8\n$",
                "%%singular\nring r = 0, (x, y), dp; poly f = x2 + y; f;": r"x2\+y",
                "%%bash\necho $((2^3))": "^1\n$",
                "%%markdown\n# Title": "^# Title\n$",
                "b = 2/3; a = 1\n%who\n%whos": "^a b\na +Integer +1\nb +Rational +2/3\n$",
                "graphs.*Pet*?": "\ngraphs.PetersenGraph\n",
                "*next_prim*?": "^next_prime\nnext_prime_power\n$",
                "%timeit?": "Time execution",
            }
        )

    def test_an_error_inside_one_fails_the_call(self):
        cases = {
            "1;\nv = %time 1/0": "ZeroDivisionError",
            "1;\n%timeit 1/0": "ZeroDivisionError",
            "1;\n%%capture\n1/0": "ZeroDivisionError",
            "1;\n%%sh\nexit 3": "CalledProcessError",
            "1;\n%%gap\nSize(;": "RuntimeError",
        }
        for code, kind in cases.items():
            with self.subTest(code=code):
                error = self.error(code)
                self.assertEqual((error["type"], error["line"]), (kind, 2))

    def test_one_without_effect_says_so(self):
        self.assertIn("%autoreload has no effect", self.client.run("%autoreload 2")["notes"][0])


class Habits(NotebookTest):
    def test_earlier_values(self):
        self.assertValues(
            {
                "2 + 3; _ * 2": "10",
                "1; 6*7; 10^2; ___ + __ + _": "143",
                "for _ in [7]: pass\n1; _": "7",
                "In [1]: a = 2^3\n\nIn [2]: a + 1\nOut[2]: 9": "9",
                "In [7]: 2^3\nOut[7]: 8\nIn [9]: 5\nOut[9]: 5\nIn [10]: Out[7] + _9": "13",
            }
        )
        session = self.new_session()
        steps = {
            "2^3": "8",
            "for _ in [7]: pass": None,
            "2 + 3; _ * 2": "10",
            "Out[1], _3, _, __, In[1]": "(8, 10, 10, 5, '2^3')",
        }
        for code, expected in steps.items():
            self.assertEqual(self.value(code, session=session), expected)

    def test_await(self):
        self.assertValues(
            {
                "import asyncio\nawait asyncio.sleep(0r, result=5)": "5",
                "import asyncio\nasync def f(k): return k^2\nt = asyncio.create_task(f(2))\nv = []\n"
                "for k in [3]: v.append(await f(k))\nv + [await t]": "[9, 4]",
                "import asyncio\nasyncio.run(asyncio.sleep(0r, result=5))": "5",
            }
        )
        self.assertEqual(self.error("async def f(): 1/0\nawait f()")["line"], 1)
        self.assertEqual(self.error("next(iter([]))")["type"], "StopIteration")

    def test_display_interact_and_quit(self):
        self.assertPrints(
            {
                "display(x^2, matrix([[1], [2]]))": r"^x\^2\n\[1\]\n\[2\]\n$",
                "from IPython.display import display, Math\ndisplay(Math('a^2'))": r"^a\^2\n$",
                "@interact\ndef f(n=2):\n    print(n^2)": "^4\n$",
                "@interact\ndef _(a=slider(1, 9, 2, default=3), f=input_box(sin(x)), c=['u', 'v'], b=True):\n"
                "    print(a/6, f.diff(), c, b)": r"^1/2 cos\(x\) u True\n$",
                "from ipywidgets import interact, fixed\n@interact(a=fixed(3))\ndef f(a): return a^2": "^9\n$",
                "print('ok')\nquit()\nprint('no')": "^ok\n$",
                "print('ok'); sys.exit(0)": "^ok\n$",
            }
        )
        self.assertIn("once", self.client.run("@interact\ndef f(n=2): pass")["notes"][0])
        self.assertEqual(self.error("@interact\ndef f(n=0):\n    1/n")["line"], 3)

    def test_unittest(self):
        code = "import unittest\nclass T(unittest.TestCase):\n    def test(self): self.assertEqual(2^3, {})\nunittest.main()"
        for expected, is_ok in ((8, True), (1, False)):
            result = self.client.run(code.format(expected))
            self.assertEqual(result["ok"], is_ok)
            self.assertIn("Ran 1 test", result["stderr"])


class LoadedFiles(SageTest):
    def loaded(self, code, **files):
        folder = new_folder()
        for name, text in files.items():
            (folder / name.replace("_", ".")).write_bytes(text.encode())
        return self.value(code, cwd=str(folder))

    def test_a_bare_load_line(self):
        main = "load tools.sage  # cubes\nif True:\n    attach 'b.py'\nv = cube(b)"
        files = {"tools_sage": "def cube(n):\r\n    return n^3", "b_py": "\ufeffb = 10 ^ 1\r\n"}
        self.assertEqual(self.loaded("load('main.sage')\nv", main_sage=main, **files), "1331")

    def test_an_import_leaves_the_files_literals_alone(self):
        code = "load('a.sage')\nv, f(), type(1).__module__"
        body = "\nv = 28.divisors(), 1.5.parent().prec()\ndef f(): return 6.divisors()"
        for first in ("from sympy import *", "from sympy import Integer", "load('b.sage')"):
            with self.subTest(first=first):
                value = self.loaded(code, a_sage=first + body, b_sage="from sympy import *")
                self.assertEqual(
                    value, "(([1, 2, 4, 7, 14, 28], 53), [1, 2, 3, 6], 'sympy.core.numbers')"
                )

    def test_scopes_are_pythons(self):
        text = """'About.'
from __future__ import annotations
k = n = 5
for j in [1]:
    t: Missing = [k for k in [2]]
    class A: n = 7; m = n
    def f(n): k = n; return k
v = k, n, t, A.m, f(3), __doc__"""
        self.assertEqual(
            self.loaded("load('a.sage')\nv", a_sage=text), "(5, 5, [2], 7, 3, 'About.')"
        )
        self.assertEqual(self.value(text + "\nv[:-1]"), "(5, 5, [2], 7, 3)")

    def test_rebinding_holds_in_and_for_a_file(self):
        text = "v = [0.1 for k in [1]]"
        self.assertEqual(self.loaded("RealNumber = float\nload('a.sage')\nv", a_sage=text), "[0.1]")
        self.assertEqual(
            self.loaded("load('a.sage')\nv", a_sage=f"RealNumber = float\n{text}"), "[0.1]"
        )


class Loops(SageTest):
    def test_a_literal_is_built_once(self):
        self.assertValues(
            {
                "v = [10007 for k in 'ab']\nv[0] is v[1]": "True",
                "from math import *\ndef f(): return 10007\nf() is f()": "True",
                "def f(): return 1.5\nf() is f()": "True",
                "for k in 'a': v = 1, 1.0, 1.00000000000000000000, 1j, 1r\nv": "(1, 1.00000000000000, 1.0000000000000000000, 1.00000000000000*I, 1)",
                "def f():\n    reset()\n    return 2^3\nf()": "8",
                "class A:\n    def f(self, a: 1 = 2): return a/3\nA().f()": "2/3",
                "def f(): return 1\nshow_identifiers(hidden=True)": "['f']",
            }
        )

    def test_rebinding_reaches_every_literal(self):
        define = "def f(): return [0.1 for k in 'a']\n"
        self.assertValues(
            dict.fromkeys(
                (
                    f"RealNumber = float\n{define}f()",
                    f"{define}RealNumber = float\nf()",
                    f"{define}globals().update(RealNumber=float); f()",
                    f"{define}def g():\n    global RealNumber\n    RealNumber = float\n    return f()\ng()",
                    f"{define}for k in 'a':\n    exec('RealNumber = float'); v = f()\nv",
                    "def f(RealNumber): return [0.1]\nf(float)",
                    "def f():\n    from builtins import float as RealNumber\n    return [0.1]\nf()",
                    "for k in 'ab':\n    v = [0.1]; RealNumber = float\nv",
                    "class A:\n    RealNumber = float\n    for k in 'a': v = [0.1]\nA.v",
                ),
                "[0.1]",
            )
        )
        session = self.new_session()
        self.value("def make():\n    return lambda: 1/2\nf = make()", session=session)
        self.assertEqual(self.value("Integer = int\nf(), make()()", session=session), "(0.5, 0.5)")
        self.assertEqual(self.value("restore('Integer')\nf()", session=session), "1/2")
