"""Going on from a file: whatever has changed since, no row is mixed up, rounded or lost."""

import csv
import shutil

from sage_support import Client, new_folder
from support import ROOT

from .sweep_support import SweepTest, rows_in

RELEASED = ROOT / "tests" / "formats" / "sweeps-0.1.0"
POWERS = [str(3**n) for n in range(30, 40)]
COLUMNS = """[[('power', 3^n), ('status', '=é"\\n')] for n in [30..35]]"""

# A definition with a place for what changes, which must be named, and a use that may fill caches.
DEFINITIONS = [
    ("thing = {{'a', 'b', 'c', {}}}", "len(thing)"),
    ("thing = Set(['a', 'b', 'c', 'd', {}])", "len(thing)"),
    ("thing = Graph([(0, {}), (1, 2), ('a', 'b')])", "thing.chromatic_number()"),
    ("thing = matrix(30, 30, {{(29, 29): {}}}, sparse=False)", "thing.det()"),
    ("import numpy; thing = numpy.zeros(5000); thing[2500] = {}", "thing.sum()"),
    ("thing = [0] * 10^5 + [{}]", "len(thing)"),
    ("thing = RealField(200)(1) + {} / 2^198", "thing.floor()"),
    ("thing = Polyhedron([[0, 0], [0, 1], [{}, 0]])", "thing.volume()"),
    ("thing = Poset([[0, 1, 2], [[0, {}]]])", "thing.height()"),
    ("thing = EllipticCurve([{}, 1])", "thing.conductor()"),
    ("thing = PermutationGroup([[(3, {})]])", "thing.order()"),
    ("@cached_function\ndef thing(n): return n + {}", "thing(1)"),
    ("import functools\n@functools.lru_cache\ndef thing(n): return n + {}", "thing(1)"),
    ("def thing(n, *, k={}): return n + k", "thing(1)"),
    ("import functools; thing = functools.partial(pow, {})", "thing(1)"),
    ("class thing:\n  k = {}", "thing.k"),
    ("class A: pass\nthing = A(); thing.k = {}", "thing.k"),
    ("class thing:\n  @cached_method\n  def k(self): return {}", "thing().k()"),
    ("@parallel\ndef thing(n): return n + {}", "thing(1)"),
    ("thing = NumberField(x^2 + {}, 'a').ideal(6)", "thing.factor()"),
    ("thing = libgap.Group(libgap.eval('({}, 3)'))", "thing.Order()"),
    ("thing = codes.LinearCode(matrix(GF(3), [[1, 0, {}]]))", "thing.minimum_distance()"),
    ("thing(t) = t + {}", "thing(1)"),
    ("thing = {}", "eval('thing')"),
]


def resave(path, change, **options):
    """As a spreadsheet or pandas does, which reads numbers as doubles."""
    with open(path, newline="", encoding="utf-8") as file:
        heading, *lines = csv.reader(file)
    lines = [[change(c) if c.isdigit() and len(c) > 9 else c for c in line] for line in lines]
    with open(path, "w", newline="", encoding="utf-8") as file:
        csv.writer(file, **options).writerows([heading, *lines])


ROUNDINGS = [
    (lambda cell: repr(float(cell)), {"lineterminator": "\n"}),
    (lambda cell: f"{float(cell):.5E}", {}),
    (lambda cell: cell[:15].ljust(len(cell), "0"), {}),
    (lambda cell: f"{float(cell):.5E}".replace(".", ","), {"delimiter": ";"}),
]


class Changes(SweepTest):
    def test_whatever_the_function_uses_is_named_when_it_has_changed(self):
        session = self.new_session()
        for definition, use in DEFINITIONS:
            with self.subTest(definition):
                sweep = {"function": f"lambda n: {use}", "inputs": "[1, 2]", "session": session}
                sweep["output"] = str(new_folder() / "rows.csv")
                self.value(definition.format(1), session=session)
                self.sweep(**sweep)
                self.value(f"{definition.format(1)}\n{use};", session=session)
                self.assertIn("2 rows", self.sweep(**sweep)["notes"][0])
                self.value(definition.format(2), session=session)
                self.assertRegex(self.refusal(**sweep), r"differently: thing\.$")

    def test_another_server_that_is_not_warm_finds_them_the_same(self):
        other = Client(warm=False)
        self.addCleanup(other.close)
        for definition, use in DEFINITIONS:
            with self.subTest(definition):
                sweep = {"function": f"lambda n: {use}", "inputs": "[thing, Partition([1])]"}
                sweep.update(setup=definition.format(1), output=str(new_folder() / "rows.csv"))
                self.sweep(**sweep)
                self.assertIn("2 rows", self.sweep(**sweep, client=other)["notes"][0])

    def test_a_sessions_assumptions_count_too(self):
        sweep = {
            "function": "lambda n: bool(x > 0)",
            "inputs": "[1]",
            "session": self.new_session(),
        }
        sweep["output"] = str(new_folder() / "rows.csv")
        self.value("1", session=sweep["session"])
        self.sweep(**sweep)
        self.value("assume(x > 0)", session=sweep["session"])
        self.assertIn("the assumptions", self.refusal(**sweep))

    def test_an_imported_file_counts_too(self):
        cases = [
            ("from helper import f", "f", "K in deeper.py"),
            ("import helper", "lambda n: helper.f(n)", "K in deeper.py"),
            ("", "def f(n):\n  import helper\n  return helper.f(n)", "the file deeper.py"),
            ("", "lambda n: load('deeper.py') or K * n", "the file deeper.py"),
        ]
        for setup, function, named in cases:
            with self.subTest(function):
                folder = new_folder()
                sweep = {"setup": setup, "cwd": str(folder), "output": "rows.csv"}
                (folder / "helper.py").write_text("import deeper\ndef f(n): return deeper.K * n")
                (folder / "deeper.py").write_text("K = 2")
                for _ in range(2):
                    self.assertEqual(self.results(function, "[5]", **sweep), ["10"])
                (folder / "deeper.py").write_text("K = 3")
                self.assertIn(named, self.refusal(function, "[5]", **sweep))

    def test_other_inputs_that_print_alike_are_refused(self):
        session = self.new_session()
        cases = [
            ("graphs.PathGraph(5)", "graphs.StarGraph(4)"),
            ("matrix(20, 20, 1)", "matrix(20, 20, 2)"),
            ("GF(5)(1)", "GF(7)(1)"),
            ("[0] * 2000 + [1]", "[0] * 2000 + [2]"),
            ("lambda: 1", "lambda: 2"),
        ]
        for first, other in cases:
            with self.subTest(first):
                sweep = {"function": "bool", "inputs": "data", "session": session}
                sweep["output"] = str(new_folder() / "rows.jsonl")
                for _ in range(2):
                    self.value(f"data = [0, {first}]", session=session)
                    self.sweep(**sweep)
                self.value(f"data = [0, {other}]", session=session)
                self.assertIn("differs has index 1", self.refusal(**sweep))


class Resaved(SweepTest):
    def test_rounded_numbers_become_exact_again_and_notes_stay(self):
        for rounding, options in ROUNDINGS[:3]:
            path = new_folder() / "rows.csv"
            self.sweep("lambda n: 3^n", "[30..39]", output=str(path))
            resave(path, rounding, **options)
            heading, first, *others = path.read_text().splitlines()
            path.write_bytes(
                "\r".join([f"{heading},notes", *others[:4], f'{first},5" disk']).encode()
            )
            self.assertEqual(self.results("lambda n: 3^n", "[30..39]", output=str(path)), POWERS)
            rows = rows_in(path)
            self.assertEqual([row["result"] for row in rows], POWERS)
            notes = {row["index"]: row["notes"] for row in rows if row["notes"]}
            self.assertEqual(notes, {first.split(",")[0]: '5" disk'})


class Released(SweepTest):
    def copy(self, name):
        folder = new_folder()
        for suffix in ("", ".sweep"):
            shutil.copy(RELEASED / (name + suffix), folder)
        return folder / name

    def test_a_whole_file_runs_nothing_and_stays_as_it_is(self):
        cases = [
            ("powers.csv", "f", "[30..39]", "f(t) = 3^t", 10),
            ("columns.csv", "dict", COLUMNS, "", 6),
            ("columns.jsonl", "dict", COLUMNS, "", 6),
        ]
        for name, function, inputs, setup, count in cases:
            path = self.copy(name)
            for _ in range(2):
                with self.subTest(name):
                    reply = self.sweep(function, inputs, setup=setup, output=str(path))
                    self.assertEqual(
                        reply["notes"], [f"Went on from the {count} rows that the file had."]
                    )
                    self.assertEqual(path.read_bytes(), (RELEASED / name).read_bytes())

    def test_a_function_of_the_callers_is_known_by_the_same_python(self):
        version = self.value("import sys; '%d.%d' % sys.version_info[:2]").strip("'")
        for label in RELEASED.glob("python-*.csv"):
            sweep = {"function": "f", "inputs": "[0..5]", "output": str(self.copy(label.name))}
            setup = "k = 60\ndef f(n): return k/n"
            self.assertIn("differently", self.refusal(**sweep, setup=setup.replace("60", "61")))
            if version in label.name:
                self.assertIn("6 rows", self.sweep(**sweep, setup=setup)["notes"][0])
            else:
                self.assertIn("differently", self.refusal(**sweep, setup=setup))

    def test_one_that_a_kill_cut_anywhere_goes_on(self):
        for name in ("columns.csv", "columns.jsonl"):
            whole = (RELEASED / name).read_bytes()
            for size in (*range(len(whole) - 190, len(whole), 17), whole.rindex(b"\xa9")):
                with self.subTest(name=name, size=size):
                    (path := self.copy(name)).write_bytes(whole[:size])
                    self.sweep("dict", COLUMNS, output=str(path))
                    cells = [(row["power"], row["result_status"][-4:]) for row in rows_in(path)]
                    self.assertEqual(cells, [(power, '=é"\n') for power in POWERS[:6]])

    def test_rows_that_were_rounded_since_run_again(self):
        for rounding, options in ROUNDINGS:
            resave(path := self.copy("powers.csv"), rounding, **options)
            for _ in range(2):
                results = self.results("f", "[30..39]", setup="f(t) = 3^t", output=str(path))
                self.assertEqual(results, POWERS)
            self.assertTrue(all(power in path.read_text() for power in POWERS))
        resave(path := self.copy("columns.csv"), ROUNDINGS[0][0])
        self.sweep("dict", COLUMNS, output=str(path))
        self.assertEqual([row["power"] for row in rows_in(path)], POWERS[:6])

    def test_so_does_one_that_has_only_a_summary(self):
        path = self.copy("powers.csv")
        path.write_bytes(path.read_bytes().replace(POWERS[0].encode(), b"Graph on 5 vertices"))
        self.assertEqual(
            self.results("f", "[30..39]", setup="f(t) = 3^t", output=str(path)), POWERS
        )

    def test_notes_stay(self):
        path = self.copy("powers.csv")
        heading, *lines = path.read_text().splitlines()
        path.write_text("\n".join([f"{heading},notes", f'{lines[0]},5" disk', f"{lines[1]},last"]))
        self.assertEqual(
            self.results("f", "[30..39]", setup="f(t) = 3^t", output=str(path)), POWERS
        )
        self.assertEqual(
            [row["notes"] for row in rows_in(path) if row["notes"]], ['5" disk', "last"]
        )

    def test_a_last_note_is_not_taken_for_a_row_that_was_cut(self):
        path = self.copy("columns.csv")
        text = path.read_bytes().replace(b"\r\n", b",notes\r\n", 1).removesuffix(b"\r\n")
        for note, cause in ((b',"5 inch', "quotation mark"), (b",caf\xe9", "UTF-8")):
            path.write_bytes(text + note)
            self.assertIn(cause, self.refusal("dict", COLUMNS, output=str(path)))
            self.assertEqual(path.read_bytes(), text + note)
