"""Calculations, isolation between calls, limits and recovery."""

import gzip
import json
import zipfile

from sage_support import Client, SageTest, new_folder
from support import is_alive

RANDOM_DRAWS = """[str(draw) for draw in (
    random_prime(10^18), randint(1, 10^18), pari(10^18).random(), libgap.Random(1, 10^17),
    libgap.eval('Random(1, 10^17)'), maxima_calculus('random(10^18)'),
    __import__('numpy').random.randint(10r**18r), __import__('random').random(),
    SymmetricGroup(30).random_element())]"""


class Calculations(SageTest):
    def test_areas_of_mathematics(self):
        self.assertValues(
            {
                "1/3 + 1/6": "1/2",
                "R.<t> = QQ[]\nf = t^4 - 1\nf.factor()": "(t - 1) * (t + 1) * (t^2 + 1)",
                "integrate(x*exp(x), x)": "(x - 1)*e^x",
                "f(y) = y^3\ndiff(f)(2)": "12",
                "matrix([[1, 2], [3, 4]]).inverse()": "[  -2    1]\n[ 3/2 -1/2]",
                "SymmetricGroup(5).order()": "120",
                "EllipticCurve('37a').rank()": "1",
                "QuadraticField(-23).class_number()": "3",
                "graphs.PetersenGraph().chromatic_number()": "3",
                "R.<a, b> = QQ[]\nideal(a^2 - b, a*b - 1).groebner_basis()": "[a^2 - b, a*b - 1, b^2 - a]",
            }
        )

    def test_the_result_object(self):
        reply = self.client.start(code="print('hi')\n1/3 + 1/6").result()
        result = reply.structured_content
        self.assertEqual(json.loads(reply.content[0].text), result)
        self.assertFalse(reply.is_error)
        self.assertEqual(result["type"], "sage.rings.rational.Rational")
        self.assertEqual((result["latex"], result["stdout"]), (r"\frac{1}{2}", "hi\n"))
        self.assertNotIn("latex", self.client.run("1/2", include_latex=False))
        self.assertIsNone(self.value("a = 1"))

    def test_child_programs(self):
        self.assertValues({f"{name}('2+3')": "5" for name in ("gap", "singular", "gp", "maxima")})

    def test_output_of_c_libraries_and_child_programs(self):
        code = "import ctypes\nctypes.CDLL(None).printf(b'from C ')\nos.system('echo sh; echo err >&2')"
        result = self.client.run(code)
        self.assertEqual((result["stdout"], result["stderr"]), ("from C sh\n", "err\n"))

    def test_info(self):
        info = self.client.call("sage_info")
        self.assertEqual(self.value("sage.version.version"), repr(info["sage_version"]))
        self.assertEqual(info["limits"]["max_timeout_seconds"], 120)


class Isolation(SageTest):
    def test_nothing_reaches_the_next_call(self):
        self.value(
            "leak = 1; sage.all.leak = 1; assume(x > 0); maxima_calculus('leak: 5')\n"
            "libgap.set_global('leak', 5); pari('leak = 5'); os.environ['LEAK'] = '1'\n"
            "open('leak', 'w').close()"
        )
        self.assertEqual(self.error("leak")["type"], "NameError")
        self.assertValues(
            {
                "hasattr(sage.all, 'leak'), assumptions(), sqrt(x^2).simplify()": "(False, [], sqrt(x^2))",
                "maxima_calculus('leak'), pari('leak')": "(leak, leak)",
                "libgap.eval('IsBound(leak)'), os.environ.get('LEAK'), os.listdir()": "(false, None, [])",
            }
        )

    def test_maxima_and_plotting_are_loaded_before_the_call(self):
        names = "('sage.interfaces.maxima_lib', 'matplotlib.figure')"
        self.assertEqual(self.value(f"[name in sys.modules for name in {names}]"), "[True, True]")

    def test_the_warm_up_leaves_no_trace(self):
        self.assertValues(
            {
                "show_identifiers()": "[]",
                "y = var('y')\nsolve([x + y == 1, 2*x + 2*y == 2], x, y)": "[[x == -r1 + 1, y == r1]]",
                "pari('b + a').variables()": "[b, a]",
            }
        )

    def assertDrawsDiffer(self, client):
        first, second = (client.run(f"print(*{RANDOM_DRAWS}, sep='|')") for _ in range(2))
        self.assertTrue(first["ok"], first)
        pairs = zip(first["stdout"].split("|"), second["stdout"].split("|"), strict=True)
        self.assertEqual([index for index, (a, b) in enumerate(pairs) if a == b], [])

    def test_random_numbers_differ_between_calls(self):
        self.assertDrawsDiffer(self.client)

    def test_random_numbers_differ_before_the_warm_up_has_ended(self):
        client = Client(warm=False)
        self.addCleanup(client.close)
        self.assertDrawsDiffer(client)

    def test_a_seed_repeats_random_numbers(self):
        code = "set_random_seed(5)\nrandom_prime(10^9), SymmetricGroup(9).random_element()"
        self.assertEqual(self.value(code), self.value(code))

    def test_temporary_files_are_in_the_calls_own_folder(self):
        paths = "[tmp_filename(), tmp_dir(), __import__('tempfile').mkdtemp()]"
        code = f"[str(p).startswith(os.path.dirname(os.getcwd()) + '/') for p in {paths}]"
        self.assertEqual(self.value(code), "[True, True, True]")

    def test_maxima_and_gap_use_the_working_folder(self):
        code = """
            maxima_calculus('stringout("m.txt", 1)')
            libgap.eval('PrintTo(Filename(DirectoryCurrent(), "g.txt"), 1)')
            sorted(os.listdir())"""
        self.assertEqual(self.value(code), "['g.txt', 'm.txt']")

    def test_files_left_open_are_whole(self):
        folder = new_folder()
        self.value(
            f"""
            import csv, gzip, zipfile
            rows = csv.writer(open('{folder}/a.csv', 'w'))
            rows.writerows([k, k^2] for k in [1..3000])
            packed = gzip.open('{folder}/b.gz', 'wt'); packed.write('text' * 1000)
            archive = zipfile.ZipFile('{folder}/c.zip', 'w'); archive.writestr('member', 'inside')"""
        )
        self.assertEqual((folder / "a.csv").read_text().splitlines()[2999:], ["3000,9000000"])
        self.assertEqual(gzip.decompress((folder / "b.gz").read_bytes()), b"text" * 1000)
        with zipfile.ZipFile(folder / "c.zip") as archive:
            self.assertEqual(archive.read("member"), b"inside")


class Recovery(SageTest):
    def tearDown(self):
        self.assertEqual(self.value("2^10"), "1024")

    def test_a_timeout_in_c_code(self):
        result = self.client.run("print(os.getpid())\nfactor(2^1277 - 1)", timeout_seconds=1)
        self.assertEqual(result["error"]["kind"], "timeout")
        self.assertIn("background=true", result["error"]["hint"])
        self.assertFalse(is_alive(int(result["stdout"])))

    def test_printing_the_value_counts_against_the_timeout(self):
        code = "class Slow:\n    def __repr__(self): factor(2^1277 - 1)\nSlow()"
        self.assertEqual(self.error(code, timeout_seconds=1)["kind"], "timeout")

    def test_a_segfault(self):
        result = self.client.run("import ctypes\nprint('before')\nctypes.string_at(8r)")
        self.assertEqual((result["error"]["kind"], result["stdout"]), ("crash", "before\n"))
        self.assertIn("SIGSEGV", result["error"]["message"])

    def test_a_segfault_that_a_library_turns_into_an_exception(self):
        # The signal comes once the worker has spent half a second of its own time in the library.
        signal_later = (
            "if not os.fork():\n"
            "    while sum(map(int, open(f'/proc/{os.getppid()}/stat').read().split()[13:15])) < 60: pass\n"
            "    os.kill(os.getppid(), 11r); os._exit(0r)\n"
        )
        for code in ("factor(2^1277 - 1)", "maxima_calculus('while true do 1')"):
            with self.subTest(code=code):
                error = self.error(signal_later + code)
                self.assertEqual((error["kind"], error["type"]), ("crash", "WorkerError"), error)

    def test_exits_and_unprintable_values(self):
        cases = {
            "sys.exit(3)": "SystemExit",
            "quit(1)": "SystemExit",
            "raise KeyboardInterrupt": "KeyboardInterrupt",
            "class A:\n    def __repr__(self): 1/0\nA()": "ZeroDivisionError",
            "class E(Exception):\n    def __str__(self): 1/0\nraise E": "E",
            "def f(): f()\nf()": "RecursionError",
        }
        for code, name in cases.items():
            with self.subTest(code=code):
                error = self.error(code)
                self.assertEqual((error["kind"], error["type"]), ("code", name))

    def test_lone_surrogates(self):
        code = "print(chr(0xd800))\nclass A:\n    def __repr__(self): return chr(0xdc00)\nA()"
        result = self.client.run(code)
        self.assertEqual((result["stdout"], result["result"]), ("\\ud800\n", "\\udc00"))
        self.assertEqual(self.error("raise ValueError(chr(0xd800))")["message"], "\\ud800")

    def test_output_limits(self):
        result = self.client.run("print('a' + 'é' * 10^6)\n10^30000")
        self.assertEqual(result["stdout"], "a" + "é" * 39_999)
        self.assertEqual((result["stdout_bytes"], result["result_chars"]), (2_000_002, 30_001))
        self.assertEqual((len(result["result"]), len(result["latex"])), (20_000, 20_000))
        self.assertTrue(all(result[f"{name}_truncated"] for name in ("stdout", "result", "latex")))
        self.assertIn("30,001", result["notes"][0])
