"""What 0.1.0 offered is still offered, and what it stored still opens. Never edit formats/."""

import contextlib
import dataclasses
import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import tomllib
import unittest

from support import ROOT, ExecutorTest, Scratch

from sagemath_mcp.history.reader import HistoryReader
from sagemath_mcp.values.settings import Settings
from sagemath_mcp_repl.history import StoredHistory

FORMATS = ROOT / "tests" / "formats"
# Each of these has its upgrade step in CHANGELOG.md.
CHANGED = {
    "setting sandbox = 'off'": "setting sandbox = 'guarded'",
    "setting max_sessions = 8": "setting max_sessions",
}


class Interface(Scratch, unittest.TestCase):
    def test_nothing_is_taken_away_and_no_more_is_required(self):
        listed = subprocess.check_output(
            [sys.executable, ROOT / "tests" / "interface.py", ROOT], text=True
        )
        released = (FORMATS / "interface-0.1.0.txt").read_text().splitlines()
        released = [CHANGED.get(fact, fact) for fact in released]
        self.assertGreater(len(released), 300)
        now = listed.splitlines()
        gone = [fact for fact in released if fact not in now and not fact.startswith("requires")]
        self.assertEqual(gone, [])
        owners = {
            fact: re.fullmatch("requires (.*): .*", fact) for fact in now if fact not in released
        }
        newly_required = [
            fact for fact, owner in owners.items() if owner and f"has {owner[1]}" in released
        ]
        self.assertEqual(newly_required, [])


class Files(ExecutorTest):
    def setUp(self):
        super().setUp()
        shutil.copytree(FORMATS / "home-0.1.0", self.home)

    def connect(self):
        return contextlib.closing(
            sqlite3.connect(self.home / "history.sqlite", isolation_level=None)
        )

    def records(self):
        reader = HistoryReader(self.home)
        return [reader.record(summary.id) for summary in reader.new_summaries()]

    def test_the_settings(self):
        del os.environ["SAGE_EXECUTABLE"]
        stored = tomllib.loads((self.home / "config.toml").read_text())
        del stored["version"]
        read = json.loads(json.dumps(dataclasses.asdict(Settings()), default=str))
        self.assertEqual({key: read[key] for key in stored}, stored)

    def test_the_repls_entries(self):
        StoredHistory(self.home).store_string("new")
        self.assertEqual(
            list(StoredHistory(self.home).load_history_strings()),
            ["new", ":session é", 'def f(n):\n    return "\\n" * n', "1/3 + 1/6"],
        )

    def test_every_call_of_the_history(self):
        records = self.records()
        with self.connect() as database:
            stored = [json.loads(text) for (text,) in database.execute("SELECT record FROM calls")]
        self.assertEqual(
            [record.result.to_dict() for record in records], [each["result"] for each in stored]
        )
        self.assertEqual(
            [record.call.code for record in records], [each["call"]["code"] for each in stored]
        )
        self.assertEqual([record.call.is_refused for record in records], [False] * 6 + [True])

    async def test_an_old_server_and_a_new_one_share_the_history(self):
        (self.home / "config.toml").unlink()
        with self.connect() as old:
            schema = old.execute("SELECT * FROM sqlite_master, pragma_user_version").fetchall()
            *earlier, last = old.execute("SELECT * FROM calls").fetchall()
            old.execute("DELETE FROM calls WHERE number = ?", last[:1])
            sage = await self.open()
            await sage.execute("a = 1", session="new")
            await sage.__aexit__()
            old.execute(f"INSERT INTO calls VALUES (NULL{', ?' * len(last[1:])})", last[1:])
            self.assertEqual(
                old.execute("SELECT * FROM sqlite_master, pragma_user_version").fetchall(), schema
            )
        *others, new, written_after = self.records()
        self.assertEqual(
            [record.call.id for record in [*others, written_after]],
            [row[1] for row in [*earlier, last]],
        )
        self.assertEqual((new.journal.session, new.journal.last), ("new", new.call.id))
