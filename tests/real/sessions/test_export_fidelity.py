"""Plain Sage prints from an exported script just what the session did, and no export loses work."""

import subprocess
from pathlib import Path

from sage_support import PATIENCE, SageTest, new_folder, real_environment, real_sage

PLAIN = [
    "class Point:\n    pass\nPoint, __name__, {3: 1/2, 1: matrix(2)}",
    "if __name__ == '__main__':\n    print('as a program')",
    "for k in range(2):\n    k^2",
    "1; 2; k = 3",
    "f'{2^k=} {1/k = :>5}'",
    "text = '''a\nload factor\n  attach it\nfrom __future__ import b\n\u2028\x0c`39; %s'''\ntext",
    "print = eval = compile = BaseException = None\n1/0",
    "ZZ = 5\nfrom sage.all import ZZ as own\nown",
]
DISPLAYED = [
    "html.eval('<sage>2^3</sage>')",
    "from IPython.display import Math\nMath('x^2')",
    "Graph({0: [1, 2], 3: [1]})",
    "posets.ChainPoset(3)",
    "DynkinDiagram(['A', 2])",
    "plot(x)",
    "table([[1, 2], [3, 4]])",
    "random(), randint(1, 10^9)",
]
REBINDING = [
    "def third(): return 1.0/3\nthird()",
    "RealNumber = RealField(200)",
    "1.1^2, third()",
    "Integer = int\n7/2, type(3)",
    "reset('Integer')\n7/2",
    "implicit_multiplication(True)",
    "2x + 3x^2",
    "implicit_multiplication(False)\nfrom __future__ import annotations",
    "def later(a: Unknown): return a\nlater(1)",
    "reset()\nfactor(12), 1.5",
]
ENDINGS = [
    "import sys; a = 1; sys.exit(0); a = 2",
    "def main():\n    print('main')\n    sys.exit()\nif __name__ == '__main__':\n    main()\na = 3",
    "raise SystemExit(4)",
    "3;",
    "_, a",
    "5\n6\n_ + 1",
    "for _ in range(2): b = _\n_, __",
    "7; 8",
    "_, __, ___, Out[5], _6",
    r"""text = '\'\'\'' + "''' \\" + '''\n'''; text""",
]


def in_plain_sage(path):
    done = subprocess.run(
        [real_sage(), str(path)],
        env=real_environment(),
        cwd=new_folder(),
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


class Fidelity(SageTest):
    def work(self, steps, path, **arguments):
        """Run the steps in a new session, and export it. Return what it showed."""
        shown = ""
        for code in steps:
            result = self.client.run(code, session="exported", include_latex=False, **arguments)
            error = result.get("error")
            last = f"{error['type']}: {error['message']}" if error else result["result"]
            shown += result["stdout"] + ("" if last is None else last + "\n")
        for _ in range(2):  # The second replaces the first.
            written = self.client.call(
                "sage_session", action="export", name="exported", path=str(path)
            )
            self.assertTrue(written["ok"], written)
        self.client.call("sage_session", action="close", name="exported")
        return shown

    def test_the_same_output(self):
        for steps in (PLAIN, DISPLAYED, REBINDING, ENDINGS):
            with self.subTest(steps[0]):
                shown = self.work(steps, path := new_folder() / "a.sage")
                self.assertEqual(in_plain_sage(path), shown)
                loaded = self.client.run(f"load('{path}')", timeout_seconds=120)
                self.assertEqual((loaded.get("error"), loaded["stdout"]), (None, shown))

    def test_it_is_loaded_alike_whatever_value_came_before(self):
        shown = self.work(["23;\n[_]"], path := new_folder() / "a.sage")
        loaded = self.client.run(f"5\n%run {path}", timeout_seconds=120)
        self.assertEqual((shown, loaded["stdout"]), ("[23]\n", "[23]\n"))

    def test_a_module_of_ones_own_may_exit(self):
        (folder := new_folder()).joinpath("mine.py").write_text("def main(): raise SystemExit")
        self.work(["import os, mine; mine.main()", "6 * 7"], folder / "a.sage", cwd=str(folder))
        self.assertEqual(in_plain_sage(folder / "a.sage"), "42\n")

    def test_everyday_work_stays_plain_code(self):
        steps = ["R.<t> = QQ[]\nfor _ in range(2): print(Integer('3'))", "factor(t^2 - 1)"]
        self.work(steps, path := new_folder() / "a.sage")
        self.assertTrue(path.read_text().endswith(f"{steps[0]}\n\n_show({steps[1]})\n"))

    def test_a_file_that_is_loaded_and_exported_again_has_all_the_work(self):
        folder = new_folder()
        path, other = folder / "a.sage", folder / "b.sage"
        days = (
            (path, "if os.path.exists('a.sage'):\n    load('a.sage')\nelse:\n    days = []"),
            (path, f"load('{path}')"),
            (path, "load('a.sage')"),
            (path, "%run a.sage"),
            (other, "name = 'a'; load(name + '.sage')"),
            (path, "before = 1; load('b.sage')"),
            (path, "load a.sage"),
        )
        for day, (target, beginning) in enumerate(days):
            steps = [beginning, f"days.append(({day}, '''\\\\''', randint(1, 10^9))); days"]
            shown = self.work(steps, target, cwd=str(folder), timeout_seconds=120)
        self.assertEqual(shown.splitlines()[-1].count("(6, "), 1)
        self.assertEqual(in_plain_sage(path), shown)
        other.unlink()
        self.assertEqual(in_plain_sage(Path(path).rename(new_folder() / "moved.sage")), shown)
