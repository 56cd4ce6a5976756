"""The activity socket and the history."""

import asyncio
import contextlib
import json
import socket
import sqlite3
import subprocess
from unittest import mock

from support import HANG, LAUNCH, ROOT, ExecutorTest

from sagemath_mcp.history import store as history
from sagemath_mcp.history.reader import HistoryReader
from sagemath_mcp.remote import address, wire
from sagemath_mcp.values.requests import CancelCall


class Socket(ExecutorTest):
    async def connect(self, home):
        (path,) = (home / "sockets").iterdir()
        with address.reachable(path) as short:
            reader, writer = await asyncio.open_unix_connection(short)
        self.addCleanup(writer.close)
        for message in (wire.Hello("watcher", {}), wire.Subscribe(events=True, past=True)):
            writer.write(wire.encode(message))
        self.assertEqual(json.loads(await reader.readline())["type"], "Welcome")
        return path, reader, writer

    async def next_event(self, reader, kind):
        async with asyncio.timeout(60):
            while True:
                event = json.loads(await reader.readline()).get("event")
                if event and event["fields"]["kind"] == kind:
                    return event["fields"]

    async def test_a_snapshot_then_events_and_cancel_even_in_a_long_home(self):
        home = self.folder / ("long " * 40)
        sage = await self.open(home=home, history=False)
        call = asyncio.create_task(sage.execute(HANG))
        await self.seen.hanging()
        path, reader, writer = await self.connect(home)
        self.assertEqual(
            [p.stat().st_mode & 0o777 for p in (home, path.parent, path)], [0o700, 0o700, 0o600]
        )
        self.assertEqual((await self.next_event(reader, "executor"))["client"], "test")
        output = await self.next_event(reader, "output")
        self.assertTrue(output["text"].startswith("pid"))
        cancel = wire.pack(CancelCall(output["id"], "From the TUI."))
        writer.write(wire.encode(wire.Submit(1, cancel, follows=False)))
        self.assertFails(await call, "cancelled", "TUI")
        self.assertEqual((await self.next_event(reader, "finished"))["call"]["id"], output["id"])

    async def test_a_stuck_watcher_is_dropped_and_calls_go_on(self):
        sage = await self.open(history=False, max_stream_bytes=2_000_000)
        _, reader, _ = await self.connect(self.home)
        for _ in range(20):
            self.assertTrue((await sage.execute("print('x' * 2_000_000)")).ok)
        async with asyncio.timeout(60):
            self.assertLess(len(await reader.read()), 20_000_000)

    async def test_stale_sockets_are_cleared_and_live_ones_kept(self):
        await self.open()
        with socket.socket(socket.AF_UNIX) as stale:
            stale.bind(str(address.socket_path(self.home, "stale")))
        await self.open()
        self.assertEqual(
            [path.name.startswith("stale") for path in (self.home / "sockets").iterdir()],
            [False] * 2,
        )


class History(ExecutorTest):
    def setUp(self):
        super().setUp()
        self.path = self.home / "history.sqlite"
        self.home.mkdir()

    async def store(self, *codes):
        sage = await self.open()
        results = [await sage.execute(code) for code in codes]
        await sage.__aexit__()
        return results

    def stored(self):
        return [summary.code_start for summary in HistoryReader(self.home).new_summaries()]

    async def test_calls_are_stored_whole_and_privately(self):
        (result,) = await self.store('print("\'); DROP TABLE calls; --"); 1/0')
        reader = HistoryReader(self.home)
        (summary,) = reader.new_summaries()
        self.assertEqual((summary.outcome, reader.record(summary.id).result), ("code", result))
        self.assertEqual(self.path.stat().st_mode & 0o777, 0o600)
        with contextlib.closing(sqlite3.connect(self.path)) as database:
            self.assertEqual(database.execute("PRAGMA journal_mode").fetchone(), ("wal",))

    async def test_format_1_opens_whole(self):
        with contextlib.closing(sqlite3.connect(self.path)) as database:
            database.executescript((ROOT / "tests" / "formats" / "history-1.sql").read_text())
        await self.store("'new'")
        reader = HistoryReader(self.home)
        results = [reader.record(summary.id).result for summary in reader.new_summaries()]
        self.assertEqual([result.result for result in results], ["1/2", None, "'new'"])
        self.assertEqual(results[1].error.type, "ZeroDivisionError")

    async def test_several_processes_write_at_once(self):
        runs = [
            subprocess.Popen([LAUNCH, "run", f"n = {n}"], env=self.environment) for n in range(5)
        ]
        self.assertEqual([await asyncio.to_thread(run.wait) for run in runs], [0] * 5)
        self.assertEqual(sorted(self.stored()), [f"n = {n}" for n in range(5)])

    async def test_it_is_pruned_by_count_and_by_size(self):
        with mock.patch.object(history, "MAX_CALLS", 3):
            await self.store(*"12345")
        self.assertEqual(self.stored(), ["3", "4", "5"])
        with mock.patch.object(history, "MAX_BYTES", 200_000):
            await self.store(*(f"print('{n}' * 70_000)" for n in range(4)))
        self.assertEqual(self.stored(), [f"print('{n}' * 70_000)" for n in (2, 3)])

    async def assertLeftAlone(self, mention):
        before = self.path.read_bytes()
        with self.assertLogs("sagemath_mcp") as logs:
            results = await self.store("1", "2")
        self.assertEqual(
            ([result.result for result in results], self.path.read_bytes()), (["1", "2"], before)
        )
        self.assertEqual([mention in line for line in logs.output], [True])

    async def test_a_damaged_database(self):
        self.path.write_bytes(b"not a database" * 100)
        await self.assertLeftAlone("not a database")

    async def test_a_newer_database(self):
        with contextlib.closing(sqlite3.connect(self.path)) as database:
            database.execute("PRAGMA user_version = 2")
        await self.assertLeftAlone("newer release")

    async def test_a_locked_database(self):
        await self.store("0")
        with contextlib.closing(sqlite3.connect(self.path, isolation_level=None)) as database:
            database.execute("BEGIN EXCLUSIVE")
            await self.assertLeftAlone("locked")
