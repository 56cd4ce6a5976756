"""A sweep's row depends on its input alone, holds its whole value, and is checked."""

import subprocess
from pathlib import Path

from sage_support import Client, new_folder, real_environment
from support import LAUNCH

from .sweep_support import SweepTest, rows_in

# Setup, what an item reads, and how it then changes that.
TRACES = [
    ("", "bool(x > 0)", "assume(x > 0)"),
    ("", "bool(x > 0)", "(x > 0).assume()"),
    ("var('y')", "y.is_real()", "SR.var('y', domain='real')"),
    ("", "proof.arithmetic()", "proof.arithmetic(False)"),
    ("G = graphs.PetersenGraph()", "G.order()", "G.delete_vertex(G.random_vertex())"),
    ("G = Graph([(0, 1, [])])", "G.edge_label(0, 1)", "G.edge_label(0, 1).append(1)"),
    ("G = Graph(2)", "G.name()", "G.name('other')"),
    ("M = matrix(QQ, 2, [1, 2, 3, 4])", "M.list()", "M.echelonize()"),
    ("M = diagonal_matrix([1, 2, 3])", "len(M.eigenvalues())", "M.eigenvalues().pop()"),
    ("v = vector([1, 2])", "v", "v[0] += 1"),
    ("F = factor(12)", "F", "F.sort(key=lambda pair: -pair[0])"),
    ("import numpy; a = numpy.zeros(2)", "a", "a[:] += 1"),
    ("count = 0\ndef g():\n  global count; count += 1", "count", "g()"),
    ("seen = []", "len(seen)", "seen.append(n)"),
    ("seen = []", "len(seen)", "mine = seen; mine += [n]"),
    ("seen = []", "len(seen)", "mine = seen if n >= 0 else []; mine.append(n)"),
    ("seen = []; note = seen.append", "len(seen)", "note(n)"),
    ("cells = {'a': [1]}", "cells", "cells['a'][0] = 1.0"),
    ("order = [1..50]", "order", "shuffle(order)"),
    ("def g(n, kept=[]): kept.append(n); return len(kept)", "g(n)", "pass"),
    ("def make():\n  k = 0\n  def g():\n    nonlocal k; k += 1; return k\n  return g\ng = make()", "g()", "pass"),
    ("numbers = iter(range(99))", "next(numbers)", "pass"),
    ("class A: k = 0", "A.k", "A.k += 1"),
    ("@cached_function\ndef g(n): return n", "g(2 if n else 2.0).str() == (2 if n else 2.0).str()", "pass"),
    ("@cached_function\ndef g(): return []", "len(g())", "g().append(1)"),
    ("import functools\n@functools.cache\ndef g(): return []", "len(g())", "g().append(1)"),
    ("a = QQbar(2).sqrt()^2", "a", "a == 2"),
    ("R = QQ['t']", "R", "R.rename('mine')"),
    ("", "Partition([2, 1])", "Partitions.options(display='exp')"),
    ("", "pari.get_real_precision()", "pari.set_real_precision(50)"),
    ("", "libgap.eval('IsBound(mine)')", "libgap.set_global('mine', 1)"),
    ("var('y')", "solve([x + y == 1, 2*x + 2*y == 2], x, y)", "pass"),
    ("import mpmath", "mpmath.mp.dps", "mpmath.mp.dps += 1"),
    ("import os", "os.environ.get('MINE')", "os.environ['MINE'] = '1'"),
    ("import os", "os.listdir()", "open('left', 'w').close()"),
]  # fmt: skip
PURE = [
    ("lambda n: euler_phi(n)^2 + 1/n", "[1..40]"),
    ("factor", "[1..40]"),
    ("lambda n: dict(prime=is_prime(n), count=len(n.divisors()), root=sqrt(n) > 1.5)", "srange(1, 41)"),
    ("def f(n):\n  steps = 0\n  while n > 1:\n    n = 3*n + 1 if n % 2 else n // 2\n    steps += 1\n  return steps", "[1..40]"),
    ("def f(n):\n  row = [1] * n\n  for k in range(1, n): row[k] += row[k - 1]\n  return row[-1]", "[1..40]"),
    ("def f(n):\n  found = []\n  for p in Partitions(n % 4): found.append(p.conjugate())\n  return found", "[1..40]"),
    ("lambda n: table[n] + G.degree(0) + (M^n).trace() + fib(n % 9) + math.floor(n)", "[1..40]"),
    ("lambda g: g.size() + graphs.PathGraph(3).diameter()", "list(graphs(5))"),
    ("lambda p: (R.gen()^2 + 1).change_ring(GF(p)).is_irreducible()", "primes(150)"),
    ("def f(n):\n  set_random_seed(n)\n  return randint(1, 6)", "[1..40]"),
]  # fmt: skip
PURE_SETUP = """
import math
table, G, M, R = [0..10^5], graphs.PetersenGraph(), matrix([[1, 1], [1, 0]]), ZZ['t']
@cached_function
def fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)"""
WRONG = "sqrt(3 - 3*cos(x))"  # Over [0, 2 pi] Sage gives 0.


class Independence(SweepTest):
    def test_no_item_sees_what_an_earlier_one_did(self):
        for setup, reading, change in TRACES:
            with self.subTest(change=change, reading=reading):
                function = f"def f(n):\n  found = str({reading})\n  {change}\n  return found"
                rows = self.sweep(function, "[0..7]", setup=setup)["rows"]
                self.assertEqual([row["error"] for row in rows], [None] * 8)
                self.assertEqual({row["result"] for row in rows}, {rows[0]["result"]})

    def test_inputs_that_share_a_part_each_get_it_whole(self):
        setup = "G, deep = graphs.PetersenGraph(), [[[[[]]]]]"
        cases = [
            ("lambda G, v: G.delete_vertex(v) or G.order()", "[(G, v) for v in G]", "9"),
            ("lambda d: d[0][0][0][0].append(1) or len(d[0][0][0][0])", "[deep] * 10", "1"),
            ("lambda g: g()", "[lambda: deep.append(1) or len(deep)] * 10", "2"),
        ]
        for function, inputs, expected in cases:
            with self.subTest(function):
                self.assertEqual(self.results(function, inputs, setup=setup), [expected] * 10)

    def test_what_is_loaded_for_later_items_changes_no_answer(self):
        """The command's Sage is not warm. On 9.5, mpmath breaks if its parts are loaded one by one."""
        inputs = (
            f"[({WRONG}, 0, 1), (x, 0, 1), (x, 0, 2), ((x + 2)*log(x^2), 1, 3), (sin(3*x)/x, 1, 2)]"
        )
        command = [LAUNCH, "map", "lambda f, a, b: integrate(f, x, a, b).n().real()", inputs]
        done = subprocess.run(command, env=real_environment(), capture_output=True, text=True)
        self.assertEqual([line.split("\t")[2] for line in done.stdout.splitlines()], ["ok"] * 5)

    def test_pure_items_share_a_fork(self):
        client = Client(warm=False, SAGEMATH_MCP_MAP_WORKERS="1", SAGEMATH_MCP_CHECKS="0")
        self.addCleanup(client.close)
        counting = (
            "import os; path = os.path.abspath('forks')\n"
            "os.register_at_fork(after_in_child=lambda: open(path, 'a').write('.'))"
        )
        for function, inputs in [*PURE, ("lambda n: assume(x > 0)", "[1..40]")]:
            with self.subTest(function):
                folder = new_folder()
                arguments = {"setup": f"{counting}\n{PURE_SETUP}", "cwd": str(folder)}
                progress = self.sweep(function, inputs, client=client, **arguments)["progress"]
                self.assertEqual(progress["ok"], progress["total"])
                forks = len((folder / "forks").read_text())
                self.assertEqual(forks < 10, "assume" not in function, forks)


class Values(SweepTest):
    def test_each_can_be_had_again_from_its_text(self):
        setup = "import numpy; from numpy import array"
        values = [
            "matrix(20, 20, range(400))",
            "matrix(GF(7), 2, 60, range(120))",
            "identity_matrix(QQ, 500, sparse=True) / 3",
            "graphs.PetersenGraph()",
            "DiGraph([('a', (1, 2), 1/2), ('a', 'a', 3)], loops=True, weighted=True)",
            "Graph([(0, 1), (0, 1)], multiedges=True)",
            "[graphs.PathGraph(3), {'m': (matrix(20, 1, range(20)),)}]",
            "Sequence([matrix(21, 1)])",
            "span(identity_matrix(QQ, 30)[1:])",
            "polytopes.cube()",
            "simplicial_complexes.Torus()",
            "Word([0, 1] * 50)",
        ]
        checks = [(value, f"text == {value}") for value in values] + [
            ("numpy.arange(1001) / 8r", "(text == numpy.arange(1001) / 8r).all()"),
            ("numpy.array([1/3], float)", "text[0] == float(1/3)"),
            ("posets.BooleanLattice(3)", "text.is_isomorphic(posets.BooleanLattice(3))"),
        ]
        for value, check in checks:
            with self.subTest(value):
                reply = self.sweep(f"lambda n: {value}", "[1]", setup=setup)
                (row,) = rows_in(reply["output"])
                self.assertEqual(row["status"], "ok", row)
                text = f"eval({row['result']!r})" if "numpy" in value else row["result"]
                code = f"{setup}\ntext = {text}\nbool({check})"
                self.assertEqual(self.value(code), "True")

    def test_a_summary_is_an_error_and_a_whole_description_is_not(self):
        summaries = "(k for k in [1]), point((0, 0)), matroids.Uniform(2, 4), [object()], continued_fraction(pi), designs.projective_plane(2), libgap.FreeGroup(2)"
        for text in self.results("lambda value: value", f"[{summaries}]"):
            self.assertIn("only as a summary", text)
        wholes = "GF(9, 'a'), EllipticCurve([1, 2]), SymmetricGroup(3), matrix(2, [1..4]), Zp(5)(7), RR, {1: 'a...'}, (), set()"
        pairs = self.sweep("lambda value: value", f"[{wholes}]")["rows"]
        self.assertEqual([row["result"] for row in pairs], self.results("repr", f"[{wholes}]"))

    def test_a_dicts_columns_and_the_inputs_are_whole_too(self):
        reply = self.sweep("lambda g: dict(other=g.complement())", "[graphs.PathGraph(3)]")
        (row,) = rows_in(reply["output"])
        self.assertEqual(self.value(f"{row['input']}.size(), {row['other']}.size()"), "(2, 1)")

    def test_all_rows_are_kept_without_output(self):
        reply = self.sweep("lambda n: n^2", "[0..4999]")
        path = Path(reply["output"])
        self.assertEqual(path.parent, Path(self.client.environment["SAGEMATH_MCP_HOME"], "sweeps"))
        self.assertEqual(
            [row["result"] for row in rows_in(path)], [str(n * n) for n in range(5000)]
        )
        self.assertEqual(self.value(f"len(open({str(path)!r}).readlines())"), "5000")
        again = self.sweep("lambda n: n^2", "[0..4999]", output=str(path))
        self.assertIn("5,000 rows", again["notes"][0])


class Checks(SweepTest):
    def test_a_wrong_integral_marks_its_row_for_good(self):
        path = new_folder() / "rows.csv"
        arguments = ("lambda f: integrate(f, x, 0, 2*pi)", f"[x, sin(x)^2, {WRONG}, x^2]")
        for _ in range(2):
            reply = self.sweep(*arguments, output=str(path))
            verdicts = [row["checks"][0]["verdict"] for row in reply["rows"]]
            self.assertEqual(verdicts, ["agrees", "agrees", "disagrees", "agrees"])
            self.assertEqual([row["checks"].partition(":")[0] for row in rows_in(path)], verdicts)
            (warning,) = reply["checks"]
            self.assertIn("index 2", warning["evidence"])

    def test_setup_and_a_bare_function_are_checked_too(self):
        setup = f"area = integrate({WRONG}, x, 0, 2*pi)"
        (warning,) = self.sweep("lambda n: n * area", "[1]", setup=setup)["checks"]
        self.assertEqual((warning["verdict"], warning["evidence"][:8]), ("disagrees", "In setup"))
        (row,) = self.sweep("factor", "[x^2 - 1]")["rows"]
        self.assertEqual(row["checks"][0]["verdict"], "agrees")

    def test_rows_beyond_the_checks_time_say_so(self):
        reply = self.sweep("lambda n: sqrt(n + pi).n()", "[1..3000]")
        verdicts = [row["checks"].partition(":")[0] for row in rows_in(reply["output"])]
        self.assertEqual((len(verdicts), set(verdicts)), (3000, {"agrees", "unchecked"}))
        self.assertIn(f"{verdicts.count('unchecked'):,} unchecked", reply["notes"][0])

    def test_the_command_marks_the_row_and_exits_with_3(self):
        command = [LAUNCH, "map", "lambda f: integrate(f, x, 0, 2*pi)", f"[{WRONG}]"]
        done = subprocess.run(command, env=real_environment(), capture_output=True, text=True)
        self.assertEqual(
            (done.returncode, done.stdout.split("\t")[2:]), (3, ["ok", "0", "disagrees\n"])
        )
