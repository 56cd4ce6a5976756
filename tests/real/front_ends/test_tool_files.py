"""The user's own tools on real Sage: as a client calls them, and as the REPL writes them."""

import json
import re
import subprocess
import unittest
from pathlib import Path

from sage_support import Client, launch, new_folder, real_environment
from support import ROOT

TOOLS = """\
load("shared.txt.sage")

@tool
def kinds(n: int, q: Rational, xs: list[int], r: float, s: str):
    return [(value, type(value).__name__) for value in (n, q, xs[0]/2, r, s)]

@tool
def slope(f: Expression):
    return SCALE * diff(f, x)

@tool
def area(draw: bool = False):
    if draw:
        return plot(sin)
    return integrate(x^2, x, 0, 1) / ZERO

@tool
def rings(A: Matrix, v: Vector | None = None, q: QQ | None = None):
    return A.list(), A.base_ring(), v if v is None else A * v

@tool(timeout=1)
def endless():
    sleep(600)

@tool
def defaults(a: float = 0.5, b: float = 1/4, c: QQ = 2, d: QQ = 0.5, f: SR = 1, g=1.5, n: int = oo):
    return " ".join(type(value).__name__ for value in (a, b, c, d, f, g, n))
"""

SESSION = '''\
:session s
import itertools, json
from collections import Counter
N = 10; M = 3
N = 20
junk = 5
R.<t> = QQ[]
var('y')
assume(y > 0)
G = Graph()
G.add_edge(1, 2)
G.order()
G.order??
print(N)
:cd FOLDER
load("library.sage")
helper(3)
def f(n: int, q: QQ = 1/2):
    """Do a thing."""
    M = 7
    return Counter([helper(n)]), f"{t^2} {M}", G.size(), sqrt(y^2).simplify(), q

f(3)
:expose f
:tools f {"n": 4}
seed = randint(1, 10^30)
def lucky(n: int): return n + seed
:expose lucky
:expose f
:undo 2
:save saved.sage
'''
LIBRARY = "cache = {}\ndef helper(k):\n    return cache.setdefault(k, k^2 + N)\ndef unused(): return junk\n"


def example(language):
    return (ROOT / "docs/own-tools.md").read_text().split(f"```{language}\n")[1].partition("```")[0]


def tool_folder(environment):
    folder = Path(environment["SAGEMATH_MCP_HOME"], "tools")
    folder.mkdir(exist_ok=True)
    return folder


class CalledByAClient(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.client = Client(warm=False)
        cls.addClassCleanup(cls.client.close)
        folder = tool_folder(cls.client.environment)
        (folder / "mine.sage").write_text(TOOLS)
        (folder / "shared.txt.sage").write_text("SCALE, ZERO = 2^1, 0")

    def test_values_arrive_as_sages_and_text_stays_text(self):
        text = "'); print(2^3) #\n{1/2}"
        result = self.client.call("kinds", n="0" + "1" * 30, q="-0.25", xs=[1], r=2, s=text)
        self.assertEqual(
            result["result"].replace("\n ", " "),
            f"[({'1' * 30}, 'Integer'), (-1/4, 'Rational'), (1/2, 'Rational'), (2.0, 'float'), ({text!r}, 'str')]",
        )

    def test_an_expression_is_a_formula_and_never_code(self):
        for text, slope in {
            "a*sqrt(x) + e^x": "a/sqrt(x) + 2*e^x",
            "x^3/3 - ln(pi*x)": "2*x^2 - 2/x",
            "3x^2 + 2 sin(x) + gamma*x": "2*gamma + 12*x + 4*cos(x)",
        }.items():
            self.assertEqual(self.client.call("slope", f=text)["result"], slope)
        for text in (
            "print(1)",
            "x.subs(x=1)",
            "__import__('os')",
            "x(x + 1)",
            "x +",
            "x; 1",
            "x $ 2",
            *"sin x|sin -x|sin|sin^2 x|sinx|2 sqrt x|gamma x|tg x|x mod n|1/2x|e^2x|1 == 2".split(
                "|"
            ),
        ):
            with self.subTest(text=text):
                result = self.client.call("slope", f=text)
                self.assertRegex(result["error"]["message"], "^f is .* can't be read")
                self.assertEqual(result["stdout"], "")

    def test_it_has_pictures_checks_and_the_files_lines(self):
        self.assertEqual(len(self.client.call("area", draw=True)["images"]), 1)
        error = self.client.call("area")["error"]
        self.assertEqual((error["type"], error["line"]), ("ZeroDivisionError", 15))
        self.assertEqual(self.client.call("area", draw=False)["checks"][0]["line"], 15)
        self.assertEqual(re.findall(r'mine.sage", line (\d+)', error["traceback"]), ["15"])
        self.assertNotRegex(error["traceback"], "__arguments__|evaluate.py")

    def test_a_default_is_as_if_it_had_been_sent(self):
        self.assertEqual(
            self.client.call("defaults")["result"],
            "'float float Rational Rational Expression float PlusInfinity'",
        )

    def test_its_own_timeout(self):
        self.client.call("sage_info")
        error = self.client.call("endless")["error"]
        self.assertEqual(error["message"], "The call did not finish within 1 s.")
        self.assertEqual(re.findall(r'mine.sage", line (\d+)', error["traceback"]), ["23"])
        self.assertIn("@tool(timeout=N)", error["hint"])

    def test_a_matrix_is_exact_and_over_its_smallest_ring(self):
        for given, shown in (
            (
                {"A": [[1, "2^3"], ["4/2", 0]], "v": [1, "1/2"]},
                "([1, 8, 2, 0], Integer Ring, (5, 2))",
            ),
            ({"A": [["sgn(-2)", "sqrt(4)"]]}, "([-1, 2], Integer Ring, None)"),
            ({"A": [["1 - 2", "1-2", "abs(1 -2)"]]}, "([-1, -1, 1], Integer Ring, None)"),
            ({"A": [["0.1", "1e-3"]]}, "([1/10, 1/1000], Rational Field, None)"),
            ({"A": [["sqrt(2)", "0.5x"]]}, "([sqrt(2), 1/2*x], Symbolic Ring, None)"),
        ):
            self.assertEqual(self.client.call("rings", **given)["result"], shown)
        for entry in (
            "print(1)",
            "1/0",
            "x == 1",
            "1,5",
            "[1]",
            "sin x",
            "1 -2",
            "(x) +1",
            "2 x",
            "true",
        ):
            result = self.client.call("rings", A=[[0, entry]])
            self.assertRegex(result["error"]["message"], r"^A\[0\]\[1\] is .* can't be read")


class FromTheShell(unittest.TestCase):
    def test_the_manuals_example(self):
        environment = real_environment()
        (tool_folder(environment) / "curves.sage").write_text(example("python"))
        listing, call, test = example("sh").splitlines()
        listed, result, tested = (
            subprocess.check_output(line, shell=True, env=environment, cwd=ROOT, text=True)
            for line in (listing, call, test)
        )
        self.assertIn("count_points(a: int", listed)
        self.assertEqual(json.loads(result)["result"], call.split()[-1])
        self.assertEqual(tested, "count_points: 2 of 2 passed\n2 examples passed.\n")

    def test_a_name_from_a_fresh_entry_gets_only_the_true_hint(self):
        said = launch(real_environment(), "repl", input="n = 5\nn = n + 1\n").stderr
        self.assertRegex(said, "Hint: n was set in an earlier entry")
        self.assertEqual(said.count("Hint"), 1, said)

    def test_doctor_loads_each_file(self):
        environment = real_environment()
        for name, code in {"a": "1/0", "b": "for k in NN: pass", "c": "pass"}.items():
            (tool_folder(environment) / f"{name}.sage").write_text(
                f"@tool\ndef {name}(): 1\n{code}"
            )
        self.assertRegex(
            launch(environment, "doctor").stdout,
            r"(?s)a.sage, line 3: ZeroDivisionError.*b.sage, line 3: TimeoutError.*c.sage loads",
        )

    def test_expose_tells_which_examples_a_client_would_not_get(self):
        like = [
            "h(float(1))",
            "h(v=[1/2, QQ(3)], A=matrix([[1, 1/2]]), f=sin(x), w=vector([x, 1]), y=float(1))",
            "h(float(1), A=None)",
        ]
        unlike = {
            "h(1)": "y is 1 (Integer), but a client's would be 1.0 (float)",
            "h(float(1), v=[1/2, 3])": "v[1] is 3 (Integer), but a client's would be 3 (Rational)",
            "h(float(1), A=matrix(GF(5), [[1]]))": "A is over Finite Field of size 5",
            "h(float(1), f='a b')": "f is 'a b' (str), which no client can send",
            "h()": "called as by a client, its output differs",
        }
        examples = "".join(f"    sage: {code}\n    0.5\n" for code in like)
        examples += "".join(f"    sage: {code}\n    ...\n" for code in [*unlike][:-1])
        entries = (
            "def h(y: float = 1, v: list[QQ] = [], A: Matrix = None, f: SR = x, w: Vector = None):\n"
            f'    """\n{examples}    sage: h()\n    1/2\n    """\n    return y/2\n\n:expose h\n'
        )
        said = launch(real_environment(), "repl", input=entries).stderr
        for code, reason in unlike.items():
            self.assertIn(f"{code} stays, but may mislead: {reason}", said)
        self.assertEqual(said.count("may mislead"), len(unlike), said)

    def test_expose_writes_what_the_function_needs_and_no_more(self):
        environment, folder = real_environment(), new_folder()
        (folder / "library.sage").write_text(LIBRARY)
        ran = launch(environment, "repl", input=SESSION.replace("FOLDER", str(folder)))
        [written] = tool_folder(environment).iterdir()
        statements = [line for line in written.read_text().splitlines() if line[:1].strip()]
        self.assertEqual(
            statements,
            (
                "from collections import Counter|N = 20|R.<t> = QQ[]|var('y')|assume(y > 0)|G = Graph()|"
                "G.add_edge(1, 2)|cache = {}|def helper(k):|helper(3)|@tool|def f(n: int, q: QQ = 1/2):"
            ).split("|"),
            ran.stderr,
        )
        self.assertNotIn("was not shown", ran.stderr)
        self.assertIn('"description": "Do a thing."', ran.stdout)
        self.assertIn("(Counter({36: 1}), 't^2 7', 1, y, 1/2)", ran.stdout)
        self.assertRegex(ran.stderr, r"(?s)Nothing was written: seed is \d+ here.*left as it is")
        again = subprocess.check_output(
            [environment["SAGE_EXECUTABLE"], "saved.sage"], cwd=folder, env=environment, text=True
        )
        self.assertEqual(again.splitlines()[-1], "(Counter({29: 1}), 't^2 7', 1, y, 1/2)")
