"""Exports of real sessions: plain Sage runs the script, and nbformat reads the notebook."""

import asyncio
import subprocess
import unittest

import nbformat
from sage_support import PATIENCE, new_folder, real_environment, real_sage

from sagemath_mcp import Executor, Settings

STEPS = [
    "R.<t> = QQ[]; p = t^2 - 1; p.factor()  # a comment",
    "len(_), 2^10, x + 1",
    "random_prime(10^12), random(), ZZ.random_element(10^9), SymmetricGroup(9).random_element()",
    "import numpy; int(numpy.random.randint(10^9)), libgap.Random(1, 10^8), pari(10^9).random()",
    "Out[2], _1, __ == Out[3]",
    "sage: f(x) = x^2\nsage: f(3)\n9",
    "```\n%time total = sum([1..10])\ntotal\n```",
    "seen = []\ntext = '''a\n  b'''\nfor k in [3, 2, 1, 0, -1]:\n    seen.append(1/k)\nseen = None",
    "seen, text",
    "seen = 1\nseen +",
    "seen.append(7); eval('1 +')",
    "k = 3; f'{k:2d} {2^k} {k:{k}} {k^2!r} {1/k}'",
    "match 4:\n    case 3: which = 'three'\n    case 4 if 2^2 == 4: which = 'four'\nwhich",
    "from __future__ import annotations\nopen('data.txt').read(), seen",
    "sys = [1, 2]; sorted(sys,\n  key=lambda n: -n)",
    "find_root((x - 1)*exp(-x^2), 0, 40)",
    "print('shown'); matrix(2, [1, 2, 3, 4])",
    "plot(sin(x))",
]


class Export(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = new_folder()
        (cls.folder / "data.txt").write_text("from the folder")
        cls.settings = Settings(home=new_folder(), sage_executable=real_sage())

        asyncio.run(cls.work())
        asyncio.run(cls.export_after_its_end())

    @classmethod
    async def work(cls):
        async with Executor(cls.settings, history=True) as sage:

            def run(code, session, timeout=120):
                return sage.execute(
                    code, session=session, cwd=str(cls.folder), timeout_seconds=timeout
                )

            cls.results = [await run(code, "first") for code in STEPS[:2]]
            await run("undone = random()", "first")
            await sage.undo("first")
            await sage.fork("first", "work")
            await run("elsewhere = random()", "first")
            await run("rolled_back = random(); sleep(100)", "work", 0.5)
            cls.results += [await run(code, "work") for code in STEPS[2:]]
            for suffix in ("sage", "ipynb", "md"):
                exported = await sage.export("work", str(cls.folder / f"work.{suffix}"))
                assert exported.ok, exported

    @classmethod
    async def export_after_its_end(cls):
        async with Executor(cls.settings) as sage:
            cls.later = await sage.export("work", str(cls.folder / "later.sage"))
            cls.loaded = await sage.execute(
                f"load({str(cls.folder / 'later.sage')!r}); Out[3]", timeout_seconds=120
            )

    def test_an_ended_session_comes_back_from_the_history(self):
        self.assertIn("the history's latest", self.later.notes[-1])
        script = (self.folder / "later.sage").read_text()
        self.assertEqual(script, (self.folder / "work.sage").read_text())
        self.assertNotRegex(script, "undone|elsewhere|rolled_back")
        self.assertEqual(self.loaded.result, self.results[2].result, self.loaded.error)

    def test_plain_sage_runs_the_script_to_the_same_values(self):
        done = subprocess.run(
            [real_sage(), str(self.folder / "work.sage")],
            env=real_environment(),
            cwd=new_folder(),
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertEqual(sum(not result.ok for result in self.results), 3)
        self.assertNotIn("Warning: this step", done.stdout)
        rest = "\n" + done.stdout
        for result in self.results:
            if result.result is not None:
                self.assertIn(f"\n{result.result}\n", rest)
                rest = "\n" + rest.partition(f"\n{result.result}\n")[2]

    def test_the_notebook_is_valid_and_has_the_outputs(self):
        notebook = nbformat.read(self.folder / "work.ipynb", as_version=nbformat.NO_CONVERT)
        nbformat.validate(notebook)
        self.assertEqual(notebook.metadata.kernelspec.name, "sagemath")
        cells = notebook.cells[-len(STEPS) :]
        self.assertEqual(cells[5].source, "f(x) = x^2\nf(3)")
        self.assertEqual(cells[7].outputs[-1].ename, "ZeroDivisionError")
        self.assertEqual(cells[7].metadata.tags, ["raises-exception"])
        printed, value = cells[-2].outputs
        self.assertEqual((printed.text, value.data["text/plain"]), ("shown\n", "[1 2]\n[3 4]"))
        self.assertIn(r"\begin{array}", value.data["text/latex"])
        self.assertTrue(cells[-1].outputs[0].data["image/png"].startswith("iVBOR"))

    def test_the_markdown_has_them_too(self):
        text = (self.folder / "work.md").read_text()
        for part in (
            "```text\n[1 2]\n[3 4]\n```",
            r"\begin{array}",
            "Correction: 1\n",
            "(data:image/png;base64,iVBOR",
        ):
            self.assertIn(part, text)
