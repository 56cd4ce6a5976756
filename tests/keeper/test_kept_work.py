"""Kept work outlasts pruning, a full disk and an upgrade. On the fake Sage."""

import asyncio
import resource
import shutil
import unittest
from unittest import mock

import psutil
from support import ROOT, ExecutorTest, eventually

from sagemath_mcp import Executor, Settings
from sagemath_mcp.history import export, store
from sagemath_mcp.history.reader import HistoryReader
from sagemath_mcp.keeper import records
from sagemath_mcp.system.kernel import LINUX
from sagemath_mcp.values.results import Failure

from .keeper_support import KeeperTest


def stored_steps(home, name):
    try:
        return [step.code for step in export.from_history(home, name).steps]
    except Failure:
        return None


class Pruning(KeeperTest):
    async def flood(self, count=8, code="0"):
        async with Executor(history=True) as other:
            for _ in range(count):
                await other.execute(code)

    async def test_a_kept_sessions_steps_stay_until_it_is_closed(self):
        self.enterContext(mock.patch.object(store, "MAX_CALLS", 3))
        self.enterContext(mock.patch.object(store, "MAX_BYTES", 200_000))
        sage = await self.open()
        steps = [f"print('x' * 70_000); a = {number}" for number in range(4)]
        for code in (*steps, "undone = 1"):
            await sage.execute(code, session="first", keep=True)
        await sage.undo("first")
        await sage.fork("first", "copy")
        await sage.close_session("first")
        await self.flood()
        self.assertEqual(stored_steps(self.home, "copy"), steps)
        self.assertEqual(len(HistoryReader(self.home).new_summaries()), 4 + 1 + 3)

        await self.kill_keeper()  # They must now wait to be recovered.
        await self.flood()
        self.assertEqual(stored_steps(self.home, "copy"), steps)
        self.assertEqual((await self.command("keeper", "stop")).returncode, 0)
        await self.flood()
        self.assertIsNone(stored_steps(self.home, "copy"))
        self.assertEqual(list((self.home / "live").iterdir()), [])

    async def test_so_do_a_servers(self):
        self.enterContext(mock.patch.object(store, "MAX_CALLS", 3))
        sage = await self.open()
        await sage.execute("a = 1", session="s")
        await asyncio.wrap_future(sage._engine.history.flush())
        await self.flood()
        self.assertEqual(stored_steps(self.home, "s"), ["a = 1"])
        await sage.close_session("s")
        await asyncio.wrap_future(sage._engine.history.flush())
        self.assertIsNone(stored_steps(self.home, "s"))


@unittest.skipUnless(LINUX, "Only Linux can limit another process's files.")
class FullDisk(KeeperTest):
    def set_room(self, has_room):
        size = resource.RLIM_INFINITY if has_room else 0
        psutil.Process(self.family()[0]).rlimit(
            resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY)
        )

    async def test_a_step_is_stored_once_there_is_room(self):
        sage = await self.open()
        self.assertEqual((await sage.execute("a = 1", session="s", keep=True)).notes, ())
        self.set_room(False)
        self.assertIn("not on disk", (await sage.execute("a = 2", session="s")).notes[0])
        self.assertEqual(stored_steps(self.home, "s"), ["a = 1"])
        done = await self.command("export", "s", "s.sage")
        self.assertTrue(done.returncode or "a = 2" in (self.folder / "s.sage").read_text())
        self.set_room(True)
        await eventually(lambda: stored_steps(self.home, "s") == ["a = 1", "a = 2"], "it is stored")
        self.assertEqual((await sage.execute("a", session="s")).notes, ())

    async def test_a_session_that_began_without_room_is_found_by_its_name(self):
        sage = await self.open()
        await sage.execute("1", session="other", keep=True)
        self.set_room(False)
        self.assertIn("not on disk", (await sage.execute("a = 7", session="s", keep=True)).notes[0])
        self.assertEqual(self.keepers()[0].sessions, ["other"])
        for client in (sage, await self.open()):
            self.assertEqual((await client.execute("a", session="s")).result, "7")
            self.assertFails(await client.fork("other", "s"), "invalid", "already")
        self.set_room(True)
        await eventually(lambda: "s" in self.keepers()[0].sessions, "it is on record")


class LockedHistory(ExecutorTest):
    async def test_no_step_is_dropped_however_many_wait(self):
        self.enterContext(mock.patch.object(store, "_MAX_UNWRITTEN", 2))
        sage = await self.open()
        steps = [f"a = {number}" for number in range(8)]
        with mock.patch.object(store.HistoryWriter, "_store", side_effect=OSError(28, "Full")):
            with self.assertLogs(store.__name__):
                for code in steps:
                    await sage.execute(code, session="s")
                await asyncio.wrap_future(sage._engine.history.flush())
            done = await asyncio.to_thread(self.launch, "export", "s", "s.sage")
            self.assertIn("Wrote 8 steps", done.stdout)
        await eventually(lambda: stored_steps(self.home, "s") == steps, "they are stored")


class Upgrading(KeeperTest):
    async def test_the_keeper_goes_on_with_the_code_that_it_started_with(self):
        checkout = self.folder / "checkout"
        shutil.copytree(ROOT / "sagemath_mcp", checkout / "sagemath_mcp")
        launcher = shutil.copy(ROOT / "launch.sh", checkout)
        await self.command("run", "--session", "s", "a = 7", launcher=launcher)
        shutil.rmtree(checkout)
        sage = await self.open()
        self.assertTrue((await sage.export("s", str(self.folder / "s.sage"))).ok)
        (record,) = self.keepers()
        await self.command("keeper", "stop")
        self.assertFalse(records.code_of(self.home, record.id).exists())


class Closing(KeeperTest):
    async def close(self, name):
        done = await self.command("keeper", "close", name)
        return done.returncode, done.stdout + done.stderr

    async def test_the_shell_closes_one_session(self):
        self.assertRegex(str(await self.close("a")), r"\(1, .*Kept sessions: none")
        sage = await self.open(max_sessions=2)
        for name in "ab":
            await sage.execute("x = 1", session=name, keep=True)
        refused = await self.command("run", "--session", "c", "1", SAGEMATH_MCP_MAX_SESSIONS="2")
        self.assertIn("keeper close NAME", refused.stderr)
        self.assertRegex(str(await self.close("c")), r"\(1, .*Kept sessions: .*a.*b")
        self.assertEqual(await self.close("a"), (0, "Closed session 'a'.\n"))
        self.assertEqual([each.name for each in (await sage.list_sessions()).sessions], ["b"])
        await self.kill_keeper()
        self.assertEqual(await self.close("b"), (0, "Forgot session 'b', which was lost.\n"))
        self.assertEqual((await self.command("run", "--session", "b", "2")).stdout, "2\n")

    async def test_of_two_with_one_name_it_closes_only_the_one_named(self):
        await (await self.open(pass_environment=["A"])).execute("1", session="s", keep=True)
        await (await self.open(pass_environment=["B"])).execute("2", session="s", keep=True)
        first, second = self.keepers()
        self.assertRegex(str(await self.close("s")), rf"\(1, .*s@{first.id}, s@{second.id}")
        self.assertEqual((await self.close(f"s@{second.id}"))[0], 0)
        self.assertEqual([each.sessions for each in self.keepers()], [["s"], []])


class ManySessions(ExecutorTest):
    async def test_the_default_fits_in_few_descriptors(self):
        limits = resource.getrlimit(resource.RLIMIT_NOFILE)
        self.addCleanup(resource.setrlimit, resource.RLIMIT_NOFILE, limits)
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, limits[1]))
        sage = await self.open()
        for name in map(str, range(min(Settings().max_sessions, 20))):
            for _ in range(7):
                result = await sage.execute("1", session=name, include_latex=False)
                self.assertEqual((result.error, result.notes), (None, ()))
