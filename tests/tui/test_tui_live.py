"""The TUI against real Executors on the fake Sage, through their sockets and the history."""

import asyncio
import contextlib
import json
import os
import sys
from unittest import mock

import support  # noqa: F401 (it puts the packages on the path)
from support import HANG, PNG, RawServer, descendants, is_alive

from sagemath_mcp.executor import Executor
from sagemath_mcp.history.store import database_path
from sagemath_mcp.values.requests import Execute
from sagemath_mcp.values.settings import Settings

from .tui_support import AppTest, finished, store


class WatchingTest(AppTest):
    async def test_a_call_is_seen_as_it_runs_and_cancelled_where_it_waits(self):
        async with self.tui():
            sage = await self.open("some client", workers=1)
            running = asyncio.create_task(sage.execute(HANG))
            waiting = asyncio.create_task(sage.execute("6 * 7"))
            [pid] = await self.seen.hanging()
            await self.sees("some client", "executors")
            await self.sees(str(pid), "workers")
            await self.sees("6 * 7", "workers")
            await self.press("x", "y")
            self.assertFails(await waiting, "cancelled", "TUI")
            await self.press("up")
            await self.sees(f"pid {pid}", "detail")
            await self.press("x", "n")
            self.assertFalse(running.done())
            await self.press("x")
            await self.click_on("Cancel it")
            self.assertFails(await running, "cancelled", "TUI")
            await self.sees("⊘ cancelled 2", "timings")
            self.assertEqual(
                [each.client for each in self.activity.executors.values()], ["some client"]
            )

    async def test_a_background_job_is_shown_and_cancelled(self):
        sage = await self.open()
        job = (await sage.execute(HANG, background=True)).job
        async with self.tui():
            await self.sees("job 1▶ import os", "workers")
            await self.press("x", "enter")
            self.assertFails(await sage.wait_job(job.id), "cancelled", "TUI")

    async def test_every_tool_call_has_a_row(self):
        with RawServer(self.environment) as server:
            server.call("sage_info")
            server.call("sage_job", action="wait", id="none")
            server.call(cod="1 + 1")
            async with self.tui():
                for text in ("sage_info", "sage_job action='wait'", "cod='1 + 1'"):
                    await self.sees(text, "calls")
                self.assertEqual(self.text("calls").count("✗ invalid"), 2)
                await self.press("up", "r")
                await self.says("a call of sage_job")

    async def test_a_late_tui_gets_the_wire_and_the_events_without_a_history(self):
        with RawServer({**self.environment, "SAGEMATH_MCP_HISTORY": "0"}) as server:
            await asyncio.to_thread(server.call, code=HANG, timeout_seconds="0.5")
            async with self.tui(history=False):
                await self.sees("Sage fake started", "events")
                await self.press("v")
                await self.sees('timeout_seconds: "0.5"', "detail")
                await self.sees("isError", "detail")

    async def test_a_running_call_is_sampled_and_a_queued_one_says_why(self):
        async with self.tui():
            sage = await self.open()
            for code in ("import time\nwhile True:\n    time.sleep(100)", "1"):
                await sage.submit(Execute(code, session="work"))
            await self.sees("3▶ time.sleep(100)", "workers")
            await self.until(lambda: self.activity.queued()[0].waits_for, "a reason")
            await self.sees("waits for", "detail")
            await self.press("up")
            await self.sees("3▶     time.sleep(100)", "detail")

    async def test_a_killed_server_goes_with_its_live_calls(self):
        with RawServer(self.environment, "doomed") as server:
            server.send(code=HANG)
            async with self.tui():
                await self.sees("import os", "workers")
                await self.press("f")
                server.process.kill()
                await self.sees("0 executors  0 running")
                await self.sees("went away", "detail")

    async def test_earlier_runs_and_runs_too_short_to_watch_come_from_the_history(self):
        store(self.home, finished(1, stdout="said long ago"))
        async with self.tui():
            await self.sees("said long ago", "detail")
            await asyncio.to_thread(store, self.home, finished(2, stdout="said just now"))
            await self.sees("said just now", "detail")
            await self.sees("2 calls")

    async def test_a_damaged_history_is_said_once_and_left_alone(self):
        self.home.mkdir()
        database_path(self.home).write_text("not a database, " * 100)
        async with self.tui():
            await self.says("can't be read")
            sage = await self.open(history=False)
            await sage.execute("6 * 7000")
            await self.sees("42000", "detail")
            self.assertEqual(len(self.said()), 1)
        self.assertEqual(database_path(self.home).read_text(), "not a database, " * 100)

    async def test_without_history_nothing_is_read_or_written(self):
        store(self.home, finished(1))
        before = {path: path.read_bytes() for path in self.home.iterdir()}
        async with self.tui(history=False):
            await self.press("n", *"6*7000", "enter")
            await self.sees("42000", "detail")
            self.assertEqual(len(self.activity.calls.shown), 1)
        files = [path for path in self.home.rglob("*") if not path.is_dir()]
        self.assertEqual({path: path.read_bytes() for path in files}, before)


class RunningTest(AppTest):
    async def own_record(self):
        def record():
            found = self.activity.records.get(self.activity.selected or "")
            return found if found and found.call.client == "tui" else None

        await self.until(record, "the TUI's own call")
        return record()

    async def test_sage_starts_only_when_asked_and_stops_on_quitting(self):
        def children():
            return {child.pid for child in descendants(os.getpid())}

        before = children()
        async with self.tui(finished(1)):
            await self.press("y", "n", "escape")
            self.assertEqual(children() - before, set())
            await self.press("n", *"if 1:", "enter", *"import signal; signal.pause()", "ctrl+r")
            await self.until(lambda: any(live.sample for live in self.activity.running()), "a pid")
            [live] = self.activity.running()
            self.assertEqual(live.call.code, "if 1:\n    import signal; signal.pause()")
            started = children() - before
            self.assertIn(live.sample.pid, started)
            await self.press("q")
        self.assertEqual(list(filter(is_alive, started)), [])
        self.assertEqual(list(self.home.glob("sockets/*")), [])

    async def test_running_again_keeps_the_limits_and_the_arguments(self):
        async with Executor(Settings(max_stream_bytes=5), history=True, client="first") as sage:
            arguments = {"timeout_seconds": 77, "cwd": str(self.folder), "include_latex": False}
            await sage.execute("print('0123456789'); os.getcwd()", background=True, **arguments)
            await sage.wait_job((await sage.list_jobs()).jobs[0].id)
        os.environ["SAGEMATH_MCP_MAX_STREAM_BYTES"] = "999"
        async with self.tui():
            await self.sees("5 of 11 bytes", "detail")
            first = self.activity.records.get(self.activity.selected).call
            await self.press("r")
            again = await self.own_record()
            for name in ("code", "background", *arguments):
                self.assertEqual(getattr(again.call, name), getattr(first, name))
            self.assertEqual(json.loads(json.dumps(again.call.settings)), first.settings)
            self.assertEqual(again.result.stdout, "01234")
            self.assertEqual(again.result.result, repr(str(self.folder)))
            await self.press("n", *"print(10**9)", "enter")
            await self.sees("1000000000", "detail")
            await self.until(lambda: len(self.activity.executors) == 1, "the idle Sage to stop")

    async def test_running_again_stays_confined(self):
        target = self.project / "escaped"
        async with Executor(Settings(sandbox="strict"), history=True, client="first") as sage:
            first = await sage.execute(f"open({str(target)!r}, 'w')")
        async with self.tui():
            await self.sees("strict sandbox", "detail")
            await self.press("r")
            again = await self.own_record()
        self.assertEqual(again.call.settings["sandbox"], "strict")
        self.assertEqual(again.result.error.type, first.error.type)
        self.assertFalse(target.exists())

    async def test_a_call_that_had_no_sandbox_is_run_again_under_the_guard(self):
        async with Executor(Settings(sandbox="off"), history=True, client="first") as sage:
            await sage.execute("1")
        async with self.tui():
            await self.sees("no sandbox", "detail")
            await self.press("r")
            self.assertEqual((await self.own_record()).call.settings["sandbox"], "guarded")

    async def test_it_says_where_there_can_be_no_guard(self):
        with mock.patch("sagemath_mcp.system.landlock.abi", return_value=0):
            async with self.tui():
                await self.sees("no guard")

    async def test_what_cannot_be_repeated_is_declined(self):
        gone = self.folder / "gone"
        gone.mkdir()
        sage = await self.open(sandbox_read=[gone])
        await sage.execute("1")
        await sage.execute("x = 1", session="work")
        await sage.execute("1", timeout_seconds=-1)
        gone.rmdir()
        async with self.tui():
            await self.sees("3 calls")
            for reason in ("was refused", "session 'work'", "can't be restored"):
                await self.press("r", "up")
                await self.says(reason)
            self.assertEqual(len(self.activity.executors), 1)

    async def test_an_edited_call_keeps_its_arguments_and_leaves_its_session(self):
        sage = await self.open(max_stream_bytes=5)
        await sage.execute("6 * 7", session="work", timeout_seconds=77)
        async with self.tui():
            await self.sees("42", "detail")
            await self.press("R")
            await self.sees("without the variables of work")
            await self.press(*"00", "enter")
            again = await self.own_record()
        call = again.call
        self.assertEqual(
            (again.result.result, call.timeout_seconds, call.session), ("4200", 77, "")
        )
        self.assertEqual(call.settings["max_stream_bytes"], 5)

    async def test_a_missing_sage_is_explained(self):
        async with self.tui(sage_executable=self.folder / "none"):
            await self.press("n", "1", "enter")
            self.assertFails((await self.own_record()).result, "unavailable", "none")
            await self.sees("ConfigurationError", "detail")


class TakingAwayTest(AppTest):
    async def test_copy_takes_all_the_code(self):
        code = "x = 1\n" * 1000
        store(self.home, finished(1, code))
        async with self.tui():
            await self.sees("1 call")
            await self.press("y")
            await self.says("6,000 characters")
            self.assertEqual(self.app.clipboard, code)

    async def test_export_never_overwrites(self):
        (self.folder / "sage-call-e-1.json").write_text("mine")
        async with self.tui(finished(1, "π + 1", stdout="hello")):
            await self.press("e")
            await self.says("sage-call-e-1.2.json")
        self.assertEqual((self.folder / "sage-call-e-1.json").read_text(), "mine")
        exported = json.loads((self.folder / "sage-call-e-1.2.json").read_bytes())
        self.assertEqual(exported["call"]["code"], "π + 1")
        self.assertEqual(exported["result"], finished(1, stdout="hello").result.to_dict())
        self.assertEqual(exported["phases"]["evaluation"], 0.01)

    async def test_an_export_that_fails_says_so(self):
        (self.folder / "gone").mkdir()
        with contextlib.chdir(self.folder / "gone"):
            async with self.tui(finished(1)):
                (self.folder / "gone").rmdir()
                await self.press("e")
                await self.says("can't be exported")

    async def test_a_picture_opens_by_key_and_by_click(self):
        opened = self.folder / "opened"
        opener = self.folder / "bin" / ("open" if sys.platform == "darwin" else "xdg-open")
        opener.write_text(f'#!/bin/sh\ncat "$1" >> "{opened}"\n')
        opener.chmod(0o755)
        opened.touch()
        os.environ["PATH"] = f"{opener.parent}:{os.defpath}"
        [image] = (await (await self.open()).execute(f"picture({PNG!r})")).images
        async with self.tui():
            await self.click_on(os.path.basename(image.path))
            await self.until(lambda: opened.read_bytes() == PNG, "the viewer")
            await self.press("p")
            await self.until(lambda: opened.read_bytes() == PNG * 2, "the viewer")
            os.remove(image.path)
            await self.press("p")
            await self.says("no longer kept")

    def test_it_needs_a_terminal(self):
        done = self.launch("tui")
        self.assertEqual(
            (done.returncode, done.stderr), (2, "sagemath-mcp: The TUI needs a terminal.\n")
        )
