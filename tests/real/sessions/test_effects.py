"""What the worker records of a call, and the code that is built from that."""

import dataclasses
import subprocess
import unittest

from sage_support import PATIENCE, new_folder, real_environment, real_sage

from sagemath_mcp import Executor, Settings
from sagemath_mcp.api.events import CallFinished
from sagemath_mcp.history import export
from sagemath_mcp.values.requests import CloseSession, ReadJournal

# Entries, between bars, and what `f` returns. A tool's file must have each entry but those with a `-`.
SESSIONS = {
    "a = []|b = a|b.append(1)|-b = []|-b.append(2)": "a",
    "b = []|a = [b]|b += [1]|del b": "a",
    "a = {1: []}|for row in a.values(): row.append(2)|c = a[1]|c.append(3) or 5": "a",
    "a = []|b = []|a.append(b)|d = b|d.append(1)|-len(a)": "a",
    "a = [1]|-b = copy(a)|-b.append(2)|-c = [k^2 for k in a]|-c.sort()|-print(a)": "a",
    "a = 0|def up():\n    global a\n    a += 1\n    return a|up()|z = [up(), up()]": "a",
    "a = []|def put(k):\n    a.append(k)\n    return k|table = {1: put}|table[1](5)": "a",
    "a = []|def put(v): v.append(1)|put(a)|add = a.append|add(2)": "a",
    "a = []|g = (a.append(k) for k in [1..5])|next(g)|z = next(g)": "a",
    "a = iter([1..5])|next(a)": "next(a)",
    "def g(k, seen=[]):\n    seen.append(k)\n    return seen|g(1)": "g(2)",
    "def make():\n    n = 0\n    def up():\n        nonlocal n\n        n += 1\n        return n\n    return up|a = make()|a()": "a()",
    "class P:\n    n = 0\n    def up(self):\n        self.n += 1\n        return self|a = P()|a.up().n|-b = P()|-b.up().n|P.m = 4": "a.n, a.m",
    "a = matrix(2, [1..4])|b = a|b[0, 0] = 7|-a.det()|-c = a * a|-c.echelonize()|b.rescale_row(0, 2)": "a",
    "a = matrix(SR, 1, [x])|-a.det()|b = [a]|b[0][0, 0] = 2*x": "a",
    "a = vector(RDF, [1, 2])|-a.norm()|b = a|b[0] = 3": "a",
    "a = Graph()|b = a|b.add_vertex()|-a.size()|b.add_edge(0, 4)": "a.edges(sort=True)",
    "import numpy|a = numpy.zeros(3)|b = a[1:]|b[0] = 5|-print(a)|-numpy.sqrt(2r)": "a.tolist()",
    "a = [[k] for k in range(5000)]|b = a[4321]|b.append(1)|-len(a)": "a[4321]",
    "b = [1]|a = [b] * 10^5|b.append(2)": "a[-1]",
    "def put(): a.append(1)|b = [[0]] * 10^5 + [put]|a = []|b[-1]()": "a",
    "a = []|def put(): a.append(1)|pass" + ";1" * 30 + ";put()": "a",
    "from mine import up, get|up()|-get()": "get()",
    "import mine|a = mine.items|mine.up()|-mine.get()": "a",
    "__a = []|b = __a|b.append(1)": "__a",
    "a = libgap([1])|b = a|b.Add(2)": "a",
    "a = [1]|a|_.append(2)": "a",
    "-5|6|a = _ + 1": "a",
    "a = []|for k in [1, 0]: a.append(1/k)|-a.apend(2)": "a",
    "a = 1|exec('a += 1')|-b = 3": "a",
    "R = PolynomialRing(QQ, 'x, e')|R.inject_variables()|-b = x + e": "parent(x + e)",
    "var('n')|def positive(v): assume(v > 0)|positive(n)": "sqrt(n^2).simplify()",
    "import mpmath|mpmath.mp.dps = 30|-mpmath.sqrt(2r)": "str(mpmath.sqrt(2r))",
    "set_random_seed(3)|a = randint(1, 10^9)": "a",
    "RealNumber = RealField(100)": "1.5",
    "-N = 1|N = 2|@cached_function\ndef g(k): return k + N|-g(1) + 0": "g(5)",
    "N = 1|def g(): return N|a = g()|N = 2": "a, g()",
}
MODULE = "n, items = 0, []\ndef get(): return n\ndef up():\n    global n\n    n += 1\n    items.append(n)\n    return n"


class Recorded(unittest.IsolatedAsyncioTestCase):
    async def test_all_on_one_sage(self):
        self.folder = str(folder := new_folder())
        (folder / "mine.py").write_text(MODULE)
        settings = Settings(home=new_folder(), sage_executable=real_sage())
        async with Executor(settings, warm=False) as self.sage:
            self.events = []
            self.sage.subscribe(self.events.append)
            for name in filter(lambda name: name.startswith("check_"), dir(self)):
                with self.subTest(name):
                    await getattr(self, name)()

    async def journal(self, *entries):
        for code in entries:
            await self.sage.execute(code, session="s", cwd=self.folder, include_latex=False)
        journal = (await self.sage.ask(ReadJournal("s"))).journal
        await self.sage.ask(CloseSession("s"))
        return journal

    async def fresh_effects(self, code):
        await self.sage.execute(code)
        return [each for each in self.events if isinstance(each, CallFinished)][-1].effects

    async def check_names_that_a_fresh_call_binds_and_uses(self):
        for code, names in {
            "a, b = 1, 2": "a b",
            "R.<s, t> = QQ[]": "R s t",
            "f(y) = y^2": "f y",
            "def g(n):\n    m = n": "g",
            "for k in [1..3]: pass": "k",
            "import numpy as np": "np",
            "var('u n')": "n u",
            "1; n = 2": "n",
            "def g():\n    global N\n    N = 1\ng()": "N g",
            "if False: a = 1": "",
            "a = 1; 1/0; b = 2": "a",
            "str(dict(color='a = 1')); pi == 2  # c = 3": "",
        }.items():
            self.assertEqual((await self.fresh_effects(code)).bound, tuple(names.split()), code)
        effects = await self.fresh_effects("def g(k): return k + later\nfactor(missing).unit")
        self.assertEqual(effects.used, ("factor", "later", "missing"))

    async def check_a_tool_has_every_change_and_no_more(self):
        for entries, returned in SESSIONS.items():
            with self.subTest(entries):
                codes = [code.removeprefix("-") for code in entries.split("|")]
                journal = await self.journal(*codes, f"def f(): return {returned}", "f()")
                file, _ = export.tool_file("f", journal.steps)
                tried = await self.sage.execute(f"{file}f()", cwd=self.folder)
                self.assertTrue(tried.ok, (file, tried.error))
                self.assertEqual(tried.result, journal.steps[-1].result.result, file)
                needless = {code[1:] for code in entries.split("|") if code[0] == "-"}
                self.assertEqual(needless & set(file.splitlines()), set())

    async def check_statements_are_taken_as_they_were_typed(self):
        code = "R.<t> = QQ[]; 5; g(y) = y; s = ';'  # note\n\n%time k = 2\n@cached_function\ndef h(\n): 1\n# end"
        [step] = (await self.journal(code)).steps
        self.assertEqual(
            [each.text for each in step.effects.statements],
            [
                "R.<t> = QQ[]",
                "5",
                "g(y) = y",
                "s = ';'  # note",
                "%time k = 2",
                "@cached_function\ndef h(\n): 1",
            ],
        )

    async def check_a_step_too_large_to_record_is_taken_whole(self):
        journal = await self.journal(
            "a = []", "b = a\n" + "b += [1]\n" * 2001, "def f(): return len(a)"
        )
        file, _ = export.tool_file("f", journal.steps)
        self.assertEqual((await self.sage.execute(f"{file}f()")).result, "2001")

    async def check_a_look_runs_none_of_the_users_code_and_keeps_nothing_alive(self):
        spy = (
            "class Spy(list):\n    def __del__(self): print('gone')\n"
            "    __eq__ = __len__ = __iter__ = __repr__ = __getattribute__ = lambda *a: print('seen')"
        )
        journal = await self.journal(spy, "a = [Spy()]", "if a:\n    del a[0]\n    print('after')")
        self.assertEqual(journal.steps[-1].result.stdout, "gone\nafter\n")

    async def check_one_call_names_only_the_values_that_are_used(self):
        journal = await self.journal(
            "1 + 1", "a = ';'; 2 + 3  # five", "b = 1", "%time f'{_}'", "\n%%time\n_ * 2", "'_'"
        )
        self.assertEqual(
            export.one_call(journal.steps),
            "1 + 1\na = ';'; _ = 2 + 3  # five\nb = 1\n_ = f'{_}'\n# %%time\n_ * 2\n'_'",
        )

    async def check_steps_that_were_stored_without_effects_export_whole(self):
        journal = await self.journal("a = 2; a; 3", "Integer = int", "a/0", "_, Out[1], 7/2")
        steps = tuple(dataclasses.replace(step, effects=None) for step in journal.steps)
        path = new_folder() / "old.sage"
        export.write(dataclasses.replace(journal, steps=steps), str(path), self.sage.settings)
        printed = subprocess.check_output(
            [real_sage(), path], env=real_environment(), text=True, timeout=PATIENCE
        )
        self.assertRegex(printed, r"^2\n3\nZeroDivisionError: .*\n\(3, 3, 3.5\)\n$")
