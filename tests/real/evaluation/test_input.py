"""What people type or paste gets the answer of Sage's prompt."""

from sage_support import SageTest, new_folder


class Pastes(SageTest):
    def test_wrappings_are_dropped_with_a_note(self):
        cases = {
            "sage: n = 6\nsage: n\n6\nsage: n^2\n35": ("36", "lines 3, 5"),
            "    sage: for k in [1, 2]:\n    ....:     t = k\n    sage: t": ("2", "transcript"),
            ">>> def f(k):\n...     return k^2\n...\n>>> f(5)\n25": ("25", "line 5"),
            "# a title\nsage: gcd(12, 18)": ("6", "transcript"),
            "sage: v = [1,\n  2]\nsage: v\n[1, ...\n...]": ("[1, 2]", "lines 4, 5"),
            "sage: 2 + 3\n5\nsage: _^2": ("25", "line 2"),
            "sage: if 1:\n    r = 4\nelse:\n    r = 5\nsage: r": ("4", "transcript"),
            "sage: t = 0\nsage: for k in [1..3]:\n    a = k\n\n    t += a\nsage: t": (
                "6",
                "transcript",
            ),
            "```sage\nsage: 3^3\n27\n```\n": ("27", "fence"),
            "~~~\n3^2\n~~~": ("9", "fence"),
            "\tb = 3\n\tif b:\n\t\tb += 1\n\tb^2": ("16", "indent"),
            "\ufeffb = 3\r\nb^2\r\n": ("9", "byte order mark"),
        }
        for code, (expected, note) in cases.items():
            with self.subTest(code=code):
                result = self.client.run(code)
                self.assertEqual(result["result"], expected, result)
                self.assertIn(note, " ".join(result["notes"]))

    def test_strings_are_never_altered(self):
        self.assertValues(
            {
                "'''\nsage: 2^3\n....: 1\n%time 1\n!ls\n```\nx?'''": r"'\nsage: 2^3\n....: 1\n%time 1\n!ls\n```\nx?'",
                "  s = '''a\n  b'''\n  s": r"'a\n  b'",
                "sage: s = '''a\n....:  b'''\nsage: s": r"'a\n b'",
                "'@0@', \"1..3 # R.<t>\", '%s' % 2^2": "('@0@', '1..3 # R.<t>', '4')",
                r"r'\'^', 'a\\'": r"""("\\'^", 'a\\')""",
            }
        )

    def test_a_prompt_among_plain_lines_is_refused(self):
        error = self.error("a = 12\nsage: factor(a)")
        self.assertEqual((error["type"], error["line"]), ("SyntaxError", 2))


class Preparsing(SageTest):
    def test_f_strings(self):
        self.assertValues(
            {
                "k = 3\nf'{k:>3} {2^k} {1/k}'": "'  3 8 1/3'",
                "f'{{2^3}} {2^3!r:>{1 + 2^1}} {3^2}'": "'{2^3}   8 9'",
                "f'{2^3=} {2^2 = :>3}'": "'2^3=8 2^2 =   4'",
                "f'{1.5^2} {[1..3]} {2 != 3} { {1: 2^2}[1] }'": "'2.25000000000000 [1, 2, 3] True 4'",
                "f'''{1:d} {f\"{1:d}{2^3}\"}\n{2^4}'''": r"'1 18\n16'",
                r"rf'\{2^2}' + f'\N{DIGIT ONE}{3^2}'": r"'\\419'",
            }
        )

    def test_case_patterns(self):
        code = """
            def kind(v):
                match v:
                    case 0 | -1: return 2^3
                    case [1, rest] if rest > 2^3: return 'big'
                    case {2: y}: return y/4
                    case 0.5: return 'half'
                    case _: return 'other'
            case = 2^2
            [kind(v) for v in (0, -1, [1, 9], [1, 7], {2: 2}, 0.5, 7)], case"""
        self.assertEqual(self.value(code), "([8, 8, 'big', 'other', 1/2, 'half', 'other'], 4)")

    def test_sage_syntax_over_several_lines(self):
        self.assertValues(
            {
                "h(u, v) = u^2 + \\\n  v\nh(2, 1)": "5",
                "R.<p, q> = PolynomialRing(\n  QQ,  # the field\n  2)\nR.1^2": "q^2",
                "(23\n % 5)": "3",
                "from __future__ import annotations\ndef f(a: Missing): return a^2\nf(3)": "9",
                "[1,\n 3..9]": "[1, 3, 5, 7, 9]",
                "5 ^^ 1": "4",
                "# only a comment": None,
            }
        )

    def test_integers_of_any_size(self):
        self.assertEqual(self.value("9" * 6000 + " + 1"), "1" + "0" * 6000)
        self.assertEqual(self.value("int(10^6000)"), "1" + "0" * 6000)

    def test_a_long_sum(self):
        self.assertEqual(self.value(" + ".join(["x"] * 700)), "700*x")


class PromptCommands(SageTest):
    def test_time(self):
        for code in (
            "%time 2^5",
            "time 2^5",
            "%time R.<t> = QQ[]\n2^5",
            "%%time\na = 2\na^5",
            "if 1:\n  %time a = 32\na",
        ):
            with self.subTest(code=code):
                result = self.client.run(code)
                self.assertEqual(result["result"], "32", result)
                self.assertEqual(result["stdout"].count("Wall time"), 1)
        self.assertEqual(self.value("time = 3\ntime in [3]"), "True")

    def test_a_magic_leaves_the_last_value_alone(self):
        session = self.new_session()
        for code in ("5", "%timeit -n1 -r1 -q 1"):
            self.value(code, session=session)
        self.assertEqual(self.value("_", session=session), "5")

    def test_question_marks(self):
        self.assertIn("EXAMPLES", self.client.run("factor?")["stdout"])
        self.assertIn("def next_prime(", self.client.run("next_prime??")["stdout"])
        self.assertIn("return k^2", self.client.run("def f(k): return k^2\nf??")["stdout"])
        self.assertEqual(self.error("no_such_name?")["type"], "NameError")

    def test_load_preparses_as_a_call_does(self):
        path = new_folder() / "a.sage"
        path.write_text(
            "match 5:\n    case 1: r = 1\n    case 5: r = 2^5\ndef bad():\n    return 1/0\n"
        )
        self.assertEqual(self.value(f"load('{path}')\nr"), "32")
        error = self.error(f"load('{path}')\nbad()")
        self.assertEqual(error["line"], 2)
        self.assertIn('a.sage", line 5, in bad\n    return 1/0', error["traceback"])

    def test_attach_reset_and_show_identifiers(self):
        self.assertValues(
            {
                "open('m.sage', 'w').write('m = 2^3')\nattach('m.sage')\nm": "8",
                "u = 1; pi = 3\nreset()\n'u' in globals(), pi, x": "(False, pi, x)",
                "u = polytopes.cube(); n = 2\nsorted(show_identifiers())": "['n', 'u']",
            }
        )

    def test_what_cannot_work_here_is_refused(self):
        cases = {
            "1\n%debug": "%debug",
            "1\n%%javascript\nalert(1)": "%%javascript",
            "1\nget_ipython().run_line_magic('pip', 'list')": "%pip",
            "1\n!ls": "shell",
            "1\nfiles = !ls": "shell",
            "1\npreparser(False)": "preparser",
        }
        for code, mention in cases.items():
            with self.subTest(code=code):
                error = self.error(code)
                self.assertIn(mention, error["message"])
                self.assertEqual(error["line"], 2)

    def test_the_code_is_main(self):
        self.assertValues(
            {
                "class P: v = 3\n__name__, loads(dumps(P())).v": "('__main__', 3)",
                "@parallel(2)\ndef f(k): return k^2\nsorted(v for _, v in f([1, 2, 3]))": "[1, 4, 9]",
                "import multiprocessing\ndef f(k): return k^2\n"
                "with multiprocessing.Pool(2r) as pool: r = pool.map(f, [2, 3])\nr": "[4, 9]",
            }
        )


class Printing(SageTest):
    def test_values_print_as_at_the_prompt(self):
        self.assertValues(
            {
                "matrix([[1], [2]]), matrix([[3], [4]])": "(\n[1]  [3]\n[2], [4]\n)",
                "{3, 1, 2}": "{1, 2, 3}",
                "identity_matrix(30)": "30 x 30 dense matrix over Integer Ring (use the '.str()' method to see the entries)",
                "1 + 1;": None,
                "RiggedConfigurations(['A', 1, 1], [[1, 1]]).module_generators[0]": "\n(/)\n",
            }
        )
        self.assertTrue(self.value("list(range(1500))").endswith(" 1499]"))

    def test_every_value_on_the_last_line_is_shown(self):
        result = self.client.run("2; 3")
        self.assertEqual((result["stdout"], result["result"]), ("2\n", "3"))
        self.assertEqual(self.client.run("for k in [1, 2]: k^2")["stdout"], "1\n4\n")
        self.assertEqual(self.client.run("for k in 'ab': sys.stdout.write(k)")["stdout"], "ab")

    def test_latex_never_prints_or_runs_programs(self):
        for code in ("graphs.CycleGraph(4)", "{1: graphs.CycleGraph(4)}", "[[plot(x)]]"):
            with self.subTest(code=code):
                result = self.client.run(code)
                self.assertEqual((result["ok"], result["stdout"], result["stderr"]), (True, "", ""))

    def test_latex_that_fails_hangs_or_crashes_keeps_the_result(self):
        for body in ("1/0", "factor(2^1277 - 1)", "os._exit(1r)", "os.system('true')"):
            with self.subTest(body=body):
                code = f"class A(SageObject):\n  def _repr_(s): return 'a'\n  def _latex_(s): {body}\nA()"
                result = self.client.run(code, timeout_seconds=1.5)
                self.assertEqual(
                    (result["ok"], result["result"], result["latex"]), (True, "a", None)
                )
                self.assertTrue(result["latex_error"])
