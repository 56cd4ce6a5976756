"""A project's folder, and background jobs."""

import subprocess

from sage_support import SageTest, new_folder, real_environment
from support import LAUNCH


class ProjectFolder(SageTest):
    def setUp(self):
        self.folder = new_folder() / "my project"
        self.folder.mkdir()
        files = {
            "curves.sage": "load('util.sage')\ndef area(k): return half(k^2)",
            "util.sage": "def half(v): return v/2",
            "helpers.py": "VERSION = 1\n",
            "data.csv": "3\n",
        }
        for name, text in files.items():
            (self.folder / name).write_text(text)

    def test_load_import_open_and_save(self):
        before = {path.name for path in self.folder.iterdir()}
        code = """
            load('curves.sage')
            import helpers
            save(area(ZZ(open('data.csv').read())) + helpers.VERSION, 'answer')"""
        self.value(code, cwd=str(self.folder))
        self.assertEqual({path.name for path in self.folder.iterdir()} - before, {"answer.sobj"})
        self.assertEqual(self.value("load('answer')", cwd=str(self.folder)), "11/2")

    def test_only_new_pictures_come_back(self):
        self.assertEqual(
            len(self.client.run("plot(x).save('a.png')", cwd=str(self.folder))["images"]), 1
        )
        self.assertNotIn("images", self.client.run("1", cwd=str(self.folder)))

    def test_a_changed_module_is_noted_until_it_is_reloaded(self):
        name = self.new_session()
        self.value("import helpers", session=name, cwd=str(self.folder))
        (self.folder / "helpers.py").write_text("VERSION = 22\n")
        result = self.client.run("helpers.VERSION", session=name)
        self.assertEqual(result["result"], "1")
        self.assertIn("helpers.py has changed", result["notes"][0])
        result = self.client.run(
            "import importlib\nimportlib.reload(helpers).VERSION", session=name
        )
        self.assertEqual((result["result"], result["notes"]), ("22", []))

    def test_saving_today_and_resuming_tomorrow(self):
        self.value("table = {k: k^2 for k in [1..3]}\nsave_session('today')", cwd=str(self.folder))
        self.assertEqual(self.value("load_session('today')\ntable[3]", cwd=str(self.folder)), "9")

    def test_run_with_a_file_and_a_relative_folder(self):
        (self.folder / "job.sage").write_bytes(
            "load('curves.sage')\r\narea(3)\r\n".encode("utf-16")
        )
        command = [LAUNCH, "run", "--cwd", ".", "-f", "job.sage"]
        done = subprocess.run(command, env=real_environment(), cwd=self.folder, capture_output=True)
        self.assertEqual((done.returncode, done.stdout), (0, b"9/2\n"), done.stderr)

    def test_discarded_files_are_named(self):
        self.assertIn("'result.sobj'", self.client.run("save(1, 'result')")["notes"][0])

    def test_cython_works_or_says_what_is_missing(self):
        result = self.client.run(
            "cython('def twice(int k): return 2*k')\ntwice(21)", timeout_seconds=120
        )
        if result["ok"]:
            self.assertEqual(result["result"], "42")
        else:
            self.assertIn("cython(...) needs", result["error"].get("hint", ""), result)


class Jobs(SageTest):
    def test_a_job_in_a_session(self):
        name = self.new_session()
        started = self.client.run("F = factor(2^128 + 1)\nF", background=True, session=name)
        self.assertNotIn("result", started)
        result = self.client.call(
            "sage_job", action="wait", id=started["job"]["id"], wait_seconds=100
        )
        self.assertEqual(result["result"], "59649589127497217 * 5704689200685129054721")
        self.assertEqual(self.value("len(F)", session=name), "2")
