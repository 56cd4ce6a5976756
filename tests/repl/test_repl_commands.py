"""Entries and commands on the fake Sage."""

import asyncio
import io
import json

from support import HANG, PNG, ExecutorTest, eventually, is_alive

# isort: split
from sagemath_mcp.api import tools
from sagemath_mcp.api.events import CallFinished
from sagemath_mcp.history.reader import HistoryReader
from sagemath_mcp.values.requests import Execute
from sagemath_mcp.values.results import Check, Result
from sagemath_mcp_repl.commands import COMMANDS, handle
from sagemath_mcp_repl.completion import Assistant
from sagemath_mcp_repl.display import Display
from sagemath_mcp_repl.prompt import status
from sagemath_mcp_repl.shell import Shell

OPTIONS = Execute("", timeout_seconds=30, include_latex=False)


class ShellTest(ExecutorTest):
    settings = ()

    async def asyncSetUp(self):
        self.out, self.err = io.StringIO(), io.StringIO()
        self.executor = await self.open("repl", **dict(self.settings))
        self.shell = Shell(self.executor, Display(self.out, self.err, styled=False), OPTIONS)

    async def enter(self, *entries):
        """Return what the last entry printed, as its output and its remarks."""
        for entry in entries:
            for stream in (self.out, self.err):
                stream.seek(0)
                stream.truncate()
            await handle(self.shell, entry)
        return self.out.getvalue(), self.err.getvalue()

    async def output(self, *entries):
        return (await self.enter(*entries))[0]

    async def remarks(self, *entries):
        return (await self.enter(*entries))[1]

    def calls(self):
        return [event.call for event in self.seen.events if isinstance(event, CallFinished)]


class EntryTest(ShellTest):
    async def test_output_comes_once_and_before_the_value(self):
        code = "print('a', end=''); print('b', file=sys.stderr); 6 * 7"
        self.assertEqual(await self.enter(code), ("a\n42\n", "b\n"))
        self.assertFalse(self.shell.has_failed)

    async def test_an_error_has_its_type_and_line(self):
        self.assertEqual(
            await self.enter("a = 0\n1 / a"),
            ("", "ZeroDivisionError on line 2: division by zero\n"),
        )
        self.assertTrue(self.shell.has_failed)

    async def test_a_name_from_an_earlier_entry_points_to_sessions(self):
        self.assertIn(":session NAME", await self.remarks("a = 1", "a"))
        self.assertNotIn(":session", await self.remarks("b"))
        self.assertIn(
            ":session s returns", await self.remarks(":session s", "c = 1", ":fresh", "c")
        )
        self.assertEqual(await self.output(":session s", "c"), "1\n")

    async def test_a_missed_name_is_told_even_if_the_entry_succeeds(self):
        await self.enter("max = min; k = 1")
        for entry in ("max(1, 2)", "max = max", "def g(): return max", "max?"):
            self.assertIn("max was set in an earlier entry", await self.remarks(entry), entry)
        for entry in (
            "k = 2; k",
            "for k in [1]: k",
            "[k for k in [1]]",
            "def h(): k\nk = 1",
            "'k'",
        ):
            self.assertEqual(await self.remarks(entry), "", entry)
        self.assertIn("enter it again", await self.remarks(":session s", "max(1, 2)"))
        self.assertEqual(await self.remarks("k = 5", ":fresh", "k = 6", ":session s", "k"), "")

    async def test_continue_goes_on_in_a_session_with_the_entries_that_matter(self):
        await self.enter(":session repl", "taken = 1", ":fresh", "v = [1]", "print('only looks')")
        await self.enter(f":cd {self.folder}", "v.append(os.getcwd())", "n = 3")
        await self.enter("sys.setrecursionlimit(999)")
        self.assertIn(":continue goes on in a session, by running 4", await self.remarks("v * n"))
        out, err = await self.enter(":continue")
        self.assertEqual(out.splitlines()[-2:], ["sage: v * n", str([1, str(self.folder)] * 3)])
        self.assertNotIn("only looks", out)
        self.assertRegex(
            err, r"\ASession 'repl-2' begins with 4 .*\nSession .* has moved .*\nNote: .*\n\Z"
        )
        self.assertIn("no name: `sys.setrecursionlimit(999)`, `print('only looks')`. If", err)
        self.assertEqual(await self.enter("n"), ("3\n", ""))
        self.assertIn("a session already", await self.remarks(":continue"))
        self.assertIn("No fresh entry", await self.remarks(":fresh", ":continue"))

    async def test_cancelling_keeps_the_output_and_the_session(self):
        await self.enter(":session s", "a = 1")
        entry = asyncio.create_task(self.enter("a = 2\n" + HANG))
        [pid] = await self.seen.hanging()
        await eventually(lambda: str(pid) in self.out.getvalue(), "the output is streamed")
        self.assertTrue(self.shell.calls.cancel_current())
        self.assertIn("CancelledError", (await entry)[1])
        self.assertEqual(await self.output("a"), "1\n")

    async def test_options_reach_the_call_and_the_toolbar(self):
        self.assertEqual(status(self.shell)[:2], ["fresh call per entry", "timeout 30 s"])
        printed = await self.output(":timeout 45.5", ":latex on", ":session s", "7")
        self.assertEqual(printed, "7\n\\mathrm{7}\n")
        [call] = self.calls()
        self.assertEqual((call.client, call.timeout_seconds, call.session), ("repl", 45.5, "s"))
        self.assertRegex("|".join(status(self.shell)), r"^session s\|timeout 45.5 s\|last \d")

    async def test_the_usual_words_leave(self):
        for word in ("exit", "quit", "exit()", "quit( )"):
            self.shell.is_finished = False
            self.assertEqual((await self.enter(word), self.shell.is_finished), (("", ""), True))

    async def test_hints_name_commands(self):
        remarks = await self.remarks("1", ":timeout 2", HANG) + await self.remarks(":timeout 500")
        self.assertRegex(remarks, r"(?s):timeout N allows longer.*:bg.*:wait")
        self.assertNotRegex(remarks, "background=|sage_job|on_timeout")

    async def test_a_cut_stream_shows_its_end_once(self):
        for count in (16_500, 30_000):  # The start and the end overlap, and then don't.
            text = "".join(f"{n % 10_000:04}\n" for n in range(count))
            printed = await self.output(f"for n in range({count}): print(f'{{n % 10_000:04}}')")
            gap = len(text) - 84_000
            expected = f"{text[:80_000]}[... {gap:,} bytes left out ...]\n{text[-4000:]}"
            self.assertEqual(printed, expected if gap > 0 else text)

    async def test_a_disagreement_comes_last_and_an_agreement_is_short(self):
        wrong = Check(
            line=2, operation="limit", verdict="disagrees", evidence="numerically 2", correction="2"
        )
        right = Check(line=3, operation="sum", verdict="agrees", evidence="to 20 digits")
        self.shell.report("", Result(result="1", checks=(wrong, right), notes=("A note.",)))
        self.assertEqual(
            self.err.getvalue(),
            "Note: A note.\nChecked: sum\nCHECK DISAGREES: limit on line 2. numerically 2\nCorrection: 2\n",
        )

    async def test_history_lists_and_searches_the_entries(self):
        self.assertEqual(await self.output("1 + 1", "2 * 3", ":history"), "1 + 1\n2 * 3\n")
        self.assertEqual(await self.output(":history *"), "2 * 3\n")

    async def test_mistakes_are_named_and_change_nothing(self):
        (self.folder / "latin.sage").write_bytes(b"1\n'\xe9'")
        for entry, cause in {
            ":tmeout 3": "Did you mean :timeout?",
            ":": ":help lists them",
            ":timeout": "needs an argument: :timeout N",
            ":timeout soon": "not 'soon'",
            ":timeout 121": "at most 120",
            ":timeout nan": "above 0",
            ":latex yes": "on or off, not 'yes'",
            ":quit now": "takes no argument",
            ":session a\n1 + 1": "more lines follow",
            ":session " + "s" * 65: "at most 64",
            ":cd /no/such/folder": "existing folder",
            ":close": "say which",
            ":close other": "no session 'other'",
            ":vars": "keeps no variables",
            ":load /no/such.sage": "No such file",
            ":load a\0b": "NUL",
            f":load {self.folder}": "not a regular file",
            ":load ~/latin.sage": "line 2 is not utf-8",
            ":save a.sage": "nothing to save",
            ":raw": "no entry yet",
            ":check": "No entry has succeeded",
            ":wait": "no jobs",
            ":edit": "needs a terminal",
            ":undo": "nothing to undo",
            ":fork b": "nothing to fork",
            ":export a.ipynb": "no steps",
            ":join nobody": "nobody",
            ":call 1": "no call '1'",
            ":map f": "a function and its inputs",
            ":expose f": "has defined f",
            ":expose sage_help": "built-in",
            ":tools f [1]": "must be JSON",
            ":tools f": "Unknown tool 'f'",
        }.items():
            with self.subTest(entry=entry):
                self.shell.has_failed = False
                self.assertIn(cause, await self.remarks(entry))
                self.assertTrue(self.shell.has_failed)
        self.assertEqual((self.shell.options, self.calls()), (OPTIONS, []))
        self.assertFalse(self.shell.is_finished)


class LookingTest(ShellTest):
    async def test_looking_makes_no_call(self):
        await self.enter(":session s", "alpha = 1")
        self.assertEqual(await self.output(":vars"), "alpha  int\n")
        self.assertEqual(await self.output("alpha?"), "documentation of alpha\n")
        self.assertEqual(await self.output(":preparse"), "preparse of alpha = 1\n")
        self.assertRegex(await self.output(":info"), r"max_timeout_seconds +120\n")
        self.assertRegex(await self.output(":session"), r"^s  idle  1 call")
        listed = [line.split()[0] for line in (await self.output(":help")).splitlines() if line]
        self.assertEqual(listed[: len(COMMANDS)], [f":{name}" for name in COMMANDS])
        self.assertEqual(len(self.calls()), 1)

    async def test_raw_is_the_tool_result_with_its_size(self):
        printed, size = await self.enter(f"picture({PNG!r}); 'é\\x9b'", ":raw")
        reply = json.loads(printed)
        self.assertEqual(reply["structuredContent"]["result"], "'é\\x9b'")
        self.assertEqual(json.loads(reply["content"][0]["text"]), reply["structuredContent"])
        self.assertEqual([block["type"] for block in reply["content"]], ["text", "image"])
        sent = json.dumps(reply, ensure_ascii=False, separators=(",", ":")).encode()
        self.assertIn(f"{len(sent):,} bytes", size)

    async def test_completions(self):
        async def offered(text):
            return [(c.text, c.display_meta_text) for c in await assistant.completions(text)]

        (self.folder / "curves.sage").touch()
        (self.folder / "curves").mkdir()
        await self.enter(":cd ~", ":session work", "factory = 1")
        assistant = Assistant(self.shell)
        self.assertEqual(await offered("1 + factori"), [("factorial", "(n)")])
        self.assertIn("factory", dict(await offered("fac")))
        self.assertEqual(await assistant.signature_at("factor(1, "), "factor(n)")
        self.assertEqual(await offered(":ti"), [(":timeout", "allow each call N seconds")])
        self.assertEqual(await offered(":latex of"), [("off", "")])
        self.assertEqual(await offered(":close w"), [("work", str(self.folder))])
        self.assertEqual(await offered(":load cu"), [("curves.sage", ""), ("curves/", "")])
        self.assertEqual(await offered("load('cu"), [("curves.sage", ""), ("curves/", "")])
        self.assertEqual(await offered(":cd cu"), [("curves/", "")])
        self.assertEqual(len(self.calls()), 1)


class SnippetTest(ShellTest):
    settings = (("max_stream_bytes", 100), ("max_code_chars", 200))

    async def test_check_and_export_take_the_successful_entries(self):
        await self.enter("other = 1", ":session s", "a = 6", "1 / 0", "a * 7")
        self.assertIn("Same result: the 2 entries", await self.output(":check"))
        self.assertEqual((self.calls()[-1].code, self.calls()[-1].session), ("a = 6\na * 7", ""))
        request = json.loads(await self.output(":export"))
        self.assertEqual(request["method"], "tools/call")
        self.assertEqual(
            (
                await self.executor.ask(
                    tools.resolve(*request["params"].values(), self.executor.settings)
                )
            ).result,
            "42",
        )

    async def test_a_cancelled_check_gives_no_verdict(self):
        await self.enter(":cd ~/ordinary", f"if os.path.exists('seen'): {HANG}\nos.mkdir('seen')")
        checking = asyncio.create_task(self.enter(":check"))
        [pid] = await self.seen.hanging()
        self.shell.calls.cancel_current()
        printed, remarks = await checking
        self.assertEqual(printed, f"pid {pid}\n")
        self.assertIn("The check did not finish", remarks)

    async def test_check_is_no_entry(self):
        await self.enter("1", ":check", f":save {self.folder}/all.sage")
        self.assertEqual((self.folder / "all.sage").read_text(), "1\n")

    async def test_check_finds_what_a_failed_entry_left_behind(self):
        printed = await self.output(":session s", "a = 1", "a = 2; 1 / 0", "a", ":check")
        self.assertIn(
            "Not the same: as one fresh call, the 2 entries gave 1 instead of 2.", printed
        )
        self.assertIn("printed something else", await self.output("print(a)", ":check"))

    async def test_limits_that_only_the_whole_passes(self):
        await self.enter(":session s", "print('a' * 60)", "print('b' * 60)")
        self.assertIn("passed the cap on stdout", await self.output(":check"))
        self.assertIn("failed with ValidationError", await self.output("1" * 190, ":check"))
        printed, remarks = await self.enter(":export")
        self.assertEqual(printed, "")
        self.assertIn("at most 200", remarks)

    async def test_a_closed_session_begins_anew(self):
        await self.enter(":session s", "a = 1", ":close", ":session s", "2")
        request = json.loads(await self.output(":export"))
        self.assertEqual(request["params"]["arguments"]["code"], "2")


class FileTest(ShellTest):
    async def test_save_and_load_in_the_folder(self):
        await self.enter(":cd ~", "a = 6", "a?", "1 / 0", "a = 6; a * 7", ":save my work.sage")
        self.assertEqual((self.folder / "my work.sage").read_text(), "a = 6\na = 6; a * 7\n")
        self.assertEqual(await self.output(":load 'my work.sage'"), "42\n")

    async def test_nothing_is_overwritten_unasked(self):
        (self.folder / "kept").write_text("precious")
        for command in (":save", ":export"):
            self.assertIn("left as it is", await self.remarks("1", f"{command} ~/kept"))
        self.assertEqual((self.folder / "kept").read_text(), "precious")

    async def test_cd_moves_a_session_and_undo_moves_it_back(self):
        first, second = str(self.folder / "bin"), str(self.folder / "tmp")
        remarks = await self.remarks(f":cd {first}", ":session s", "a = os.getcwd()", ":cd ../tmp")
        self.assertIn(f"has moved to {second}", remarks)
        self.assertEqual(await self.output("a, os.getcwd()"), f"{(first, second)!r}\n")
        self.assertIn("Same result", await self.output(":check"))
        self.assertEqual((await self.executor.list_sessions()).sessions[0].cwd, second)
        self.assertIn("stays in", await self.remarks(":cd"))
        self.assertEqual(await self.output(":undo 2", "os.getcwd()"), f"{first!r}\n")
        self.assertEqual(self.shell.folder, first)
        await self.enter(":fresh", "1")
        self.assertEqual(self.calls()[-1].cwd, "")

    async def test_call_brings_back_the_code_with_its_folder_and_timeout(self):
        await self.executor.execute("6 * 7", timeout_seconds=7, cwd=str(self.folder))
        call_id = self.calls()[0].id
        await eventually(lambda: HistoryReader(self.home).record(call_id), "the call is stored")
        self.assertEqual(await self.output(f":call {call_id}"), "6 * 7\n")
        self.assertEqual(
            (self.shell.options.timeout_seconds, self.shell.folder), (7, str(self.folder))
        )


class JoinTest(ShellTest):
    async def test_entries_go_to_the_other_executor_until_fresh(self):
        other = await self.open("model", max_timeout_seconds=9)
        await other.execute("a = 6", session="work")
        self.assertIn("Joined session 'work' of model", await self.remarks(":join work"))
        self.assertEqual(status(self.shell)[:2], ["session work of model", "timeout 9 s"])
        self.assertEqual(await self.output("b = a * 7; b"), "42\n")
        self.assertIn("Same result: the 2 entries", await self.output(":check"))
        self.assertEqual((await other.execute("b", session="work")).result, "42")
        await eventually(lambda: self.shell.news, "the model's call is announced")
        self.assertEqual(list(self.shell.news.values()), ["model ran (ok): b"])
        self.assertIn("NameError", await self.remarks(":fresh", "a"))
        self.assertEqual((await other.execute("a", session="work")).result, "6")


class JobTest(ShellTest):
    async def test_wait_gives_all_the_output_and_the_result(self):
        gate = self.folder / "gate"
        code = f"print('early')\nwhile not os.path.exists({str(gate)!r}): pass\nprint('late')\n7"
        self.assertIn("Job 1 is running", await self.remarks(":timeout 5", f":bg {code}"))
        waiting = asyncio.create_task(self.enter(":wait"))
        await eventually(lambda: "early" in self.out.getvalue(), "the output so far is shown")
        gate.touch()
        self.assertEqual(await waiting, ("early\nlate\n7\n", ""))
        self.assertEqual(await self.output(":wait 1"), "early\nlate\n7\n")
        self.assertEqual(self.calls()[0].timeout_seconds, 3600)

    async def test_a_running_entry_goes_to_the_background(self):
        entry = asyncio.create_task(self.enter(HANG))
        [pid] = await self.seen.hanging()
        await self.shell.calls.detach_current()
        self.assertIn("Job 1 is running", (await entry)[1])
        self.assertTrue(is_alive(pid))
        self.assertEqual(await self.remarks(":cancel"), "Job 1 is cancelled.\n")

    async def test_only_cancel_ends_a_job(self):
        waiting = asyncio.create_task(self.enter(f":bg {HANG}", ":wait"))
        await eventually(lambda: self.out.getvalue().endswith("\n"), "its whole line is shown")
        self.assertFalse(self.shell.calls.cancel_current())
        waiting.cancel()
        await asyncio.wait([waiting])
        self.assertEqual(await self.output("1 + 1"), "2\n")
        self.assertRegex(await self.output(":jobs"), r"^1  running .* fresh  import os")
        self.assertIn("no job '9'. The jobs are: 1.", await self.remarks(":cancel 9"))
        self.assertEqual(await self.remarks(":cancel"), "Job 1 is cancelled.\n")
        self.assertRegex(await self.output(":jobs"), r"^1  cancelled")

    async def test_the_end_of_a_job_is_announced(self):
        await self.enter("1 / 0", ":bg")
        await self.seen.until(lambda _: len(self.calls()) == 2)
        news = self.shell.news
        self.assertEqual(list(news.values()), ["Job 2 ended (code); :wait 2 shows it."])
        self.assertIn("ZeroDivisionError", await self.remarks(":wait 2"))
        self.assertEqual(news, {})
