"""Sweeps of real mathematics."""

import json

from sage_support import Client, new_folder

from .sweep_support import SweepTest


class Sweeps(SweepTest):
    def test_each_way_to_write_a_function(self):
        cases = [
            ("lambda n: 1/2^n", "[1..2]", ["1/2", "1/4"]),
            ("factor", "[12, x^2 - 529]", ["2^2 * 3", "(x + 23)*(x - 23)"]),
            ("def g(n):\n    return n^2\ndef f(n):\n    return g(n) + 1", "[3]", ["10"]),
            ("f(t) = t^2", "[1/2]", ["1/4"]),
            ("lambda a, b: a^b", "[(2, 5)]", ["32"]),
            ("binomial", "[(5, 2)]", ["10"]),
            ("len", "[(5, 2)]", ["2"]),
            ("lambda f: integrate(f, x)", "[cos(x), 1/x]", ["sin(x)", "log(x)"]),
        ]
        for function, inputs, expected in cases:
            with self.subTest(function):
                self.assertEqual(self.results(function, inputs), expected)

    def test_inputs_may_be_any_objects(self):
        setup = "G = libgap.SymmetricGroup(4); F = FreeGroup(2); mine = object()"
        cases = [
            ("lambda g: g.Order()", "G.GeneratorsOfGroup()", ["4", "2"]),
            ("lambda f: f(3)", "[lambda n: n + 1]", ["4"]),
            ("lambda item: item is mine", "[mine]", ["True"]),
            ("lambda E: E.rank()", "(EllipticCurve([0, 0, 1, -a, 0]) for a in [0, 1])", ["0", "1"]),
            ("lambda g: g.size()", "graphs.nauty_geng('3 -c')", ["2", "3"]),
            ("str", "(v for v in [[0]] for v[0] in [1, 2])", ["[1]", "[2]"]),
        ]
        for function, inputs, expected in cases:
            with self.subTest(inputs):
                self.assertEqual(self.results(function, inputs, setup=setup), expected)

    def test_an_infinite_set_has_no_total_and_a_finite_one_has(self):
        for inputs, total in (("Primes()", None), ("Partitions(100)", 190569292)):
            reply = self.client.call("sage_map", function="str", inputs=inputs, wait_seconds=0)
            job = reply["job"]["id"]
            while not reply["rows"]:
                reply = self.client.call("sage_job", action="wait", id=job, wait_seconds=0.2)
                self.assertTrue(reply["ok"], reply)
            self.client.call("sage_job", action="cancel", id=job)
            self.assertEqual(reply["progress"]["total"], total)

    def test_a_hard_or_crashing_input_costs_itself_alone(self):
        setup = """
            import os, signal
            def f(n):
                if n == 0: os.kill(os.getpid(), signal.SIGSEGV)
                return factor(n)"""
        rows = self.sweep("f", "[6, 2^1277 - 1, 0, 10]", setup=setup, item_timeout_seconds=2)[
            "rows"
        ]
        self.assertEqual([row["status"] for row in rows], ["ok", "timeout", "error", "ok"])

    def test_random_numbers_differ_between_items_even_after_a_seed(self):
        function = """
            def draw(n):
                drawn = dict(sage=ZZ.random_element(10^15), pari=pari('random(10^15)'))
                drawn['gap'] = libgap.Random(1, 10^8)
                set_random_seed(1)
                return drawn"""
        path = new_folder() / "rows.jsonl"
        self.sweep(function, "range(20)", setup="set_random_seed(1)", output=str(path))
        rows = [json.loads(line) for line in path.read_text().splitlines()]
        for column in ("sage", "pari", "gap"):
            self.assertEqual(len({row[column] for row in rows}), 20)

    def test_a_session_is_copied_and_left_unchanged(self):
        session = self.new_session()
        self.value("K.<a> = QuadraticField(-5); seen = []", session=session)
        function = "lambda n: seen.append(n) or (n + a).norm()"
        self.assertEqual(self.results(function, "[1, 2]", session=session), ["6", "9"])
        self.assertEqual(self.value("seen", session=session), "[]")

    def test_a_changed_file_that_setup_loads_is_noticed(self):
        folder = new_folder()
        arguments = {"setup": "load('f.sage')", "cwd": str(folder), "output": "rows.csv"}
        text = "@cached_function\ndef g(n): return {}/n\ndef f(n): return g(n)"
        (folder / "f.sage").write_text(text.format(1))
        for _ in range(2):
            self.assertEqual(self.results("f", "[2]", **arguments), ["1/2"])
        (folder / "f.sage").write_text(text.format(3))
        reply = self.client.call("sage_map", function="f", inputs="[2]", **arguments)
        self.assertIn("defined differently", reply["error"]["message"])

    def test_a_function_mended_in_setup_runs_only_the_failed_rows_again(self):
        path = new_folder() / "rows.jsonl"
        arguments = {"function": "f", "inputs": "[0, 1]", "output": str(path)}
        self.client.call("sage_map", setup="def f(n): return 1/n", **arguments)
        arguments["setup"] = "def f(n): return 1/(n + 5)"
        refusal = self.client.call("sage_map", **arguments)["error"]
        self.assertIn("defined differently", refusal["message"])
        self.client.call("sage_map", retry=True, **arguments)
        rows = map(json.loads, path.read_text().splitlines())
        self.assertEqual({row["input"]: row["result"] for row in rows}, {"0": "1/5", "1": "1"})

    def test_child_programs_work_in_strict_mode(self):
        client = Client(warm=False, SAGEMATH_MCP_SANDBOX="strict")
        self.addCleanup(client.close)
        results = self.results("lambda n: gp(n)^2", "[2, 3]", client=client)
        self.assertEqual(results, ["4", "9"])
