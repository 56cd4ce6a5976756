"""A sweep's file on the fake Sage: what people and programs do to it, and the files in the home folder."""

import asyncio
import csv
import json
from pathlib import Path
from unittest import mock

from support import ExecutorTest, eventually

from sagemath_mcp.engine.sweeps import output, places

from .test_sweeps import WAITS, counts, rows_in

RESULTS = [str(3**n) for n in range(33, 39)]


class Edits(ExecutorTest):
    async def asyncSetUp(self):
        await super().asyncSetUp()
        self.executor = await self.open(map_workers=1)
        self.path = self.folder / "a.csv"

    async def sweep(self, function="lambda n: 3**n", inputs="range(33, 39)", **arguments):
        return await self.executor.map(function, inputs, output=str(self.path), **arguments)

    async def test_what_a_person_added_stays(self):
        await self.sweep()
        heading, *lines = self.path.read_text().splitlines()
        noted = [f"{heading},notes", f'{lines[1]},5" disk', lines[0], f"{lines[2]},=B2+1"]
        notes = {"1": '5" disk', "2": "=B2+1"}
        cases = [
            (end.join(noted) + last, "notes", notes)
            for end in ("\n", "\r", "\r\n")
            for last in ("", end)
        ]
        cases += [
            (f'\ufeffnotes,{heading}\n"a\nb, é",{lines[1]}\n\n,,,\n', "notes", {"1": "a\nb, é"}),
            (f",{heading}\n0,{lines[4]}\n", "", {"4": "0"}),
            (f"{heading}\n{lines[0]}\n{lines[1]},no heading", "", {"1": "no heading"}),
            (f"{heading}\n{lines[0].replace(',,', ',look,')}\n", "error", {"0": "look"}),
            ("result,index,notes\n5.559060566555523e+15,0.0,kept\n", "notes", {"0": "kept"}),
            ('index,result,notes\n0,"5,559,060,566,555,523",kept\n', "notes", {"0": "kept"}),
            (f'{heading},notes\n{lines[0]},kept\n{lines[1][:9]}', "notes", {"0": "kept"}),
        ]  # fmt: skip
        for text, column, expected in cases:
            with self.subTest(text):
                self.path.write_bytes(text.encode())
                self.assertEqual(counts(await self.sweep()), (6, 6, 0, 0))
                rows = sorted(rows_in(self.path), key=lambda row: row["index"])
                self.assertEqual([row["result"] for row in rows], RESULTS)
                self.assertEqual(
                    {row["index"]: row[column] for row in rows if row[column]}, expected
                )

    async def test_semicolons_stay_for_the_spreadsheet_that_wrote_them(self):
        await self.sweep()
        self.path.write_text(
            "index;input;status;result;error;seconds\n0;33;ok;5,55906E+15;;1,0E-06\n"
        )
        await self.sweep()
        with open(self.path, newline="") as file:
            self.assertEqual(
                [row["result"] for row in csv.DictReader(file, delimiter=";")], RESULTS
            )

    async def test_what_cannot_be_kept_is_refused_and_left(self):
        await self.sweep()
        heading, first, second, *_ = self.path.read_bytes().splitlines()
        log = self.path.with_name("a.csv.sweep").read_bytes()
        cases = [
            (
                [heading, first.replace(b"ok,5", b"ok,6")],
                "line 2 has '6559060566555523' as its result",
            ),
            ([heading, first.replace(b",ok,", b",checked,")], "as its status"),
            ([heading, first, b"Checked by Ann"], "line 3 has no index"),
            ([heading, first, b"12 rows to go"], "line 3 has no index"),
            ([heading, first, b"77,1,ok,1,,0"], "no row for"),
            ([b"My results", heading, first], "heading"),
            ([heading + b",notes", first + b',"5 inch', second], "quotation mark"),
            ([heading + b",notes", first + b',"5" disk', second], "quotation mark"),
            ([heading + b",notes", first + b",caf\xe9", second], "line 2 is not in UTF-8"),
            ([heading.decode().encode("utf-16")], "UTF-8"),
        ]
        for lines, cause in cases:
            with self.subTest(cause):
                self.path.write_bytes(text := b"\n".join(lines))
                self.assertFails(await self.sweep(), "invalid", cause)
                self.assertEqual(self.path.read_bytes(), text)
        self.assertEqual(self.path.with_name("a.csv.sweep").read_bytes(), log)

    async def test_json_lines_keep_added_keys(self):
        self.path = self.folder / "a.jsonl"
        await self.sweep()
        first = rows_in(self.path)[0]
        self.path.write_text(json.dumps({**first, "result": float(first["result"]), "mine": [1]}))
        await self.sweep()
        rows = rows_in(self.path)
        self.assertEqual(([row["result"] for row in rows], rows[0]["mine"]), (RESULTS, [1]))

    async def test_a_retried_row_keeps_its_note(self):
        mended = self.folder / "mended"
        function = f"lambda n: dict(q=1 // (n + os.path.exists({str(mended)!r})))"
        await self.sweep(function, "[0, 1]")
        heading, failed, good = self.path.read_text().splitlines()
        self.path.write_text(f"{heading},notes\n{failed},why?\n{good}\n")
        stale = self.path.read_bytes()
        mended.touch()
        for retry in (True, False):  # The second time, as if a kill had come before the rewriting.
            self.assertEqual(
                counts(await self.sweep(function, "[0, 1]", retry=retry)), (2, 2, 0, 0)
            )
            cells = [
                (row["status"], row["error"], row["q"], row["notes"]) for row in rows_in(self.path)
            ]
            self.assertEqual(cells, [("ok", "", "1", "why?"), ("ok", "", "1", "")])
            self.path.write_bytes(stale)

    async def test_a_note_that_is_saved_while_it_runs_stays(self):
        gate = self.folder / "gate"
        setup = f"import time\ndef f(n):\n  while n and not os.path.exists({str(gate)!r}): time.sleep(0.01)"
        running = await self.sweep("f", "range(4)", setup=setup, wait_seconds=0)
        await eventually(
            lambda: self.path.exists() and rows_in(self.path), "the first row is there"
        )
        heading, first = self.path.read_text().splitlines()
        self.path.write_text(f"{heading},notes\n{first},early")
        gate.touch()
        self.assertTrue((await self.executor.wait_job(running.job.id)).ok)
        self.assertEqual([row["notes"] for row in rows_in(self.path)], ["early", "", "", ""])

    async def test_a_log_that_was_cut_costs_its_last_row_and_a_later_one_is_refused(self):
        await self.sweep()
        log = self.path.with_name("a.csv.sweep")
        log.write_bytes(log.read_bytes()[:-9])
        self.path.write_text("index\n")
        self.assertIn("the 5 rows", (await self.sweep()).notes[0])
        self.assertIn("the 6 rows", (await self.sweep()).notes[0])
        self.assertEqual([row["result"] for row in rows_in(self.path)], RESULTS)
        log.write_text('{"version": 3}\n')
        self.assertFails(await self.sweep(), "invalid", "version 3")

    async def test_a_column_that_first_comes_in_a_large_file_is_there_at_the_end(self):
        self.enterContext(mock.patch.object(output, "_SMALL_BYTES", 0))
        function = "lambda n: {f'key {n // 1000}': n}"
        self.assertTrue((await self.sweep(function, "range(20_000)")).ok)
        cells = [row[f"key {int(row['index']) // 1000}"] for row in rows_in(self.path)]
        self.assertEqual(cells, [str(n) for n in range(20_000)])

    async def test_deleting_the_file_starts_anew(self):
        await self.sweep()
        self.path.unlink()
        self.assertEqual((await self.sweep("abs", "[-1]")).notes, ())
        self.assertEqual([row["result"] for row in rows_in(self.path)], ["1"])


class WithoutOutput(ExecutorTest):
    async def test_the_oldest_files_go_but_never_a_running_sweeps(self):
        self.enterContext(mock.patch.object(places, "_MAX_KEPT_SWEEPS", 3))
        sage = await self.open(map_workers=2)
        running = await sage.map("lambda n: n or wait(n)", "[1, 0]", setup=WAITS, wait_seconds=0)
        await eventually(lambda: list(self.home.glob("sweeps/*.jsonl")), "it has a row")
        paths = [Path((await sage.map("abs", "[1]")).output) for _ in range(4)]
        self.assertEqual([path.exists() for path in paths], [False, True, True, True])
        self.assertEqual(len(rows_in(Path((await sage.cancel_job(running.job.id)).output))), 1)

    async def test_at_its_bound_it_stops_and_can_go_on(self):
        self.enterContext(mock.patch.object(places, "MAX_SWEEP_BYTES", 1))
        sage, gate = await self.open(map_workers=1), self.folder / "gate"
        setup = (
            f"{WAITS}\ndef f(n): return n if n < 5 or os.path.exists({str(gate)!r}) else wait(n)"
        )
        stopped = await sage.map("f", "range(9)", setup=setup)
        self.assertFails(stopped, "limit", "Without `output`")
        gate.touch()
        result = await sage.map("f", "range(9)", setup=setup, output=stopped.output)
        self.assertIn("Went on", result.notes[0])
        self.assertEqual(len(rows_in(Path(result.output))), 9)

    async def test_without_history_the_rows_end_with_the_executor(self):
        sage = await self.open(history=False)
        path = Path((await sage.map("abs", "range(60)")).output)
        self.assertEqual((len(rows_in(path)), path.is_relative_to(self.home)), (60, False))
        await sage.__aexit__()
        self.assertFalse(await asyncio.to_thread(path.exists))
