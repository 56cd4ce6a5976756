"""Where an export may write, and what the history can give it. tests/real runs the scripts."""

import contextlib
import dataclasses
import json
import re
import sqlite3
import unittest

import support  # noqa: F401 (it puts the packages on the path)
from support import PNG, Scratch
from tui.tui_support import finished, store

from sagemath_mcp.api.events import JournalMark
from sagemath_mcp.history import export
from sagemath_mcp.history.store import database_path
from sagemath_mcp.values.results import Failure, Image, Journal, Result, SessionState, Step
from sagemath_mcp.values.settings import Settings


def journal(code="a = 1", session="work", **result):
    return Journal(session, "", "", (Step("e-1", code, Result(elapsed_seconds=1, **result)),))


def marked(number, session="work", *, previous="", last=None, seeding=""):
    record = finished(number)
    mark = JournalMark(
        session=session, cwd="", last=last or f"e-{number}", previous=previous, seeding=seeding
    )
    return dataclasses.replace(record, journal=mark)


class Files(Scratch, unittest.TestCase):
    def write(self, path, source=None, **settings):
        return export.write(source or journal(), str(path), Settings(**settings))

    def test_it_replaces_only_an_export_that_nobody_edited(self):
        for suffix in ("sage", "md", "ipynb"):
            with self.subTest(suffix):
                path = self.folder / f"work.{suffix}"
                self.write(path)
                self.write(path, journal("second = 2"))
                self.assertIn("second = 2", path.read_text())
                for text, reason in (
                    (path.read_text().replace("second", "third"), "has been edited"),
                    ("mine", "didn't write it"),
                    ("", "didn't write it"),
                ):
                    path.write_text(text)
                    with self.assertRaisesRegex(Failure, reason):
                        self.write(path)
                    self.assertEqual(path.read_text(), text)
        self.assertEqual(list(self.folder.glob(".export*")), [])

    def test_it_does_not_replace_a_script_that_a_step_ran_without_leaving_a_copy(self):
        self.write(path := self.folder / "work.sage")
        for code in ("load('work.sage')", "%run work.sage", "exec(open('work.sage').read())"):
            with self.subTest(code), self.assertRaisesRegex(Failure, "would lose work"):
                self.write(path, journal(code))  # As the first release recorded it.
        self.assertIn("a = 1", path.read_text())
        self.write(path, journal("load('homework.sage')"))

    def test_a_bad_path_is_explained(self):
        (self.folder / "folder.md").mkdir()
        cases = {
            "work.sage": "absolute path",
            self.folder / "work.txt": ".ipynb, .sage or .md",
            self.folder / "none" / "work.md": "No such file",
            self.folder / "folder.md": "not a file",
        }
        for path, reason in cases.items():
            with self.subTest(path), self.assertRaisesRegex(Failure, reason):
                self.write(path)

    def test_strict_mode_writes_only_in_its_folders(self):
        allowed = self.folder / "allowed"
        allowed.mkdir()
        (allowed / "link").symlink_to(self.folder)
        (allowed / "link.md").symlink_to(self.folder / "work.md")
        strict = {"sandbox": "strict", "sandbox_write": [allowed], "sandbox_read": [self.folder]}
        for name in ("../work.md", "link/work.md", "link.md"):
            with self.subTest(name), self.assertRaisesRegex(Failure, "SANDBOX_WRITE"):
                self.write(allowed / name, **strict)
        self.assertFalse((self.folder / "work.md").exists())
        self.write(allowed / "work.md", **strict)
        self.assertIn("a = 1", (allowed / "work.md").read_text())

    def test_text_stays_text_in_markdown(self):
        source = journal("s = '```'", "<b>", result="````\n# x", latex="a<b\n\n# c")
        self.write(self.folder / "work.md", source)
        text = (self.folder / "work.md").read_text()
        for part in ("&#60;b&#62;", "````sage\ns = '```'\n````", "`````text\n````\n# x\n`````"):
            self.assertIn(part, text)
        self.assertIn("a\\lt b # c\n$$", text)

    def test_a_picture_that_has_gone_is_said(self):
        (self.folder / "kept.png").write_bytes(PNG)
        images = [
            Image(mime_type="image/png", path=str(self.folder / n)) for n in ("kept.png", "x")
        ]
        notes = self.write(self.folder / "work.ipynb", journal(images=tuple(images)))
        self.assertIn("A picture is no longer kept: step 1.", notes)
        [cell] = json.loads((self.folder / "work.ipynb").read_text())["cells"]
        self.assertEqual([list(output["data"]) for output in cell["outputs"]], [["image/png"]])


class FromHistory(Scratch, unittest.TestCase):
    def codes(self, name):
        return [step.code for step in export.from_history(self.home, name).steps]

    def test_it_follows_undoing_and_forking(self):
        store(
            self.home,
            marked(1),  # An earlier session of the same name.
            marked(2, seeding="seed()"),
            marked(3, previous="e-2"),
            marked(4, last="e-2"),
            marked(5, "branch", last="e-2"),
            marked(6, previous="e-2"),
            marked(7, "branch", previous="e-2"),
            finished(8),
        )
        self.assertEqual(self.codes("work"), ["f(2)", "f(6)"])
        self.assertEqual(self.codes("branch"), ["f(2)", "f(7)"])
        self.assertEqual(export.from_history(self.home, "branch").seeding, "seed()")

    def test_the_command_writes_a_whole_session_or_says_why_not(self):
        def refusal(name, **variables):
            done = self.launch("export", name, "out.sage", **variables)
            self.assertEqual((done.returncode, list(self.folder.glob("out.*"))), (1, []))
            return done.stderr

        self.assertIn("nothing has run", refusal("work"))
        store(self.home, marked(1), marked(3, "holed", previous="e-2"))
        self.assertIn("history is off", refusal("work", SAGEMATH_MCP_HISTORY="0"))
        self.assertIn("has dropped steps", refusal("holed"))
        self.assertIn("no session named 'other'", refusal("other"))
        self.assertIn("Wrote 1 step", self.launch("export", "work", "out.sage").stdout)
        self.assertIn("f(1)", (self.folder / "out.sage").read_text())

    def test_a_session_whose_name_was_used_again_can_still_be_exported(self):
        def first(number):
            state = SessionState(name="work", state="new")
            return dataclasses.replace(marked(number), result=Result(session=state))

        store(self.home, first(1), marked(2, previous="e-1"), first(3), marked(4, previous="e-3"))
        self.assertEqual(self.codes("work"), ["f(3)", "f(4)"])
        self.launch("export", "work", "out.sage", "--earlier", "1")
        self.assertEqual(
            re.findall(r"f\(\d\)", (self.folder / "out.sage").read_text()), ["f(1)", "f(2)"]
        )
        done = self.launch("export", "work", "out.sage", "--earlier", "2")
        self.assertIn("has 1 earlier session", done.stderr)

    def test_a_session_of_the_first_release_has_no_journal(self):
        store(self.home, marked(1))
        with contextlib.closing(sqlite3.connect(database_path(self.home))) as database, database:
            database.execute(
                """UPDATE calls SET session = 'work', record = json_set(
                    json_remove(record, '$.journal', '$.call.tool'),
                    '$.result.session', json('{"name": "work", "state": "new"}'))"""
            )
        with self.assertRaisesRegex(Failure, "older release"):
            self.codes("work")

    def test_strict_mode_does_not_reveal_an_unconfined_session(self):
        store(self.home, marked(1))
        with self.assertRaisesRegex(Failure, "strict mode can't export it"):
            export.from_history(self.home, "work", Settings(sandbox="strict"))
