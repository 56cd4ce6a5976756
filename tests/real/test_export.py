"""Exports of real sessions: plain Sage runs the script, and nbformat reads the notebook."""

import asyncio
import subprocess
import unittest

import nbformat
from sage_support import PATIENCE, new_folder, real_environment, real_sage

from sagemath_mcp import Executor, Settings
from sagemath_mcp.history import export
from sagemath_mcp.history.journal import Journal, Step

STEPS = [
    "R.<t> = QQ[]; p = t^2 - 1; p.factor()  # a comment",
    "len(_), 2^10",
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
    "print('shown'); matrix(2, [1, 2, 3, 4])",
    "plot(sin(x))",
]


class Export(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = new_folder()
        (cls.folder / "data.txt").write_text("from the folder")
        cls.settings = Settings(home=new_folder(), sage_executable=real_sage())

        async def run():
            async with Executor(cls.settings, history=True) as sage:
                cls.results = [
                    await sage.execute(
                        code, session="work", cwd=str(cls.folder), timeout_seconds=120
                    )
                    for code in STEPS
                ]

        asyncio.run(run())
        steps = tuple(
            Step(str(n), c, r) for n, (c, r) in enumerate(zip(STEPS, cls.results, strict=True))
        )
        for suffix in ("sage", "ipynb", "md"):
            export.write(
                Journal("work", str(cls.folder), "", steps),
                str(cls.folder / f"work.{suffix}"),
                cls.settings,
            )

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
        self.assertEqual(cells[2].source, "f(x) = x^2\nf(3)")
        self.assertEqual(cells[4].outputs[-1].ename, "ZeroDivisionError")
        self.assertEqual(cells[4].metadata.tags, ["raises-exception"])
        printed, value = cells[-2].outputs
        self.assertEqual((printed.text, value.data["text/plain"]), ("shown\n", "[1 2]\n[3 4]"))
        self.assertIn(r"\begin{array}", value.data["text/latex"])
        self.assertTrue(cells[-1].outputs[0].data["image/png"].startswith("iVBOR"))

    def test_the_markdown_has_them_too(self):
        text = (self.folder / "work.md").read_text()
        for part in (
            "```text\n[1 2]\n[3 4]\n```",
            r"\begin{array}",
            "(data:image/png;base64,iVBOR",
        ):
            self.assertIn(part, text)
