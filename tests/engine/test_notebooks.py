"""Opening a notebook, on the fake Sage: its files, its comparisons and its job."""

import asyncio
import json
import unittest

import msgspec
from nbformat import v2, v3
from support import HANG, ExecutorTest, Recorder, Scratch, is_alive, write_fake_sage

from sagemath_mcp.engine.notebooks.comparing import compare
from sagemath_mcp.engine.notebooks.reading import SavedCell
from sagemath_mcp.server import full
from sagemath_mcp.values.requests import RunNotebook
from sagemath_mcp.values.results import Cell, Error, Image, Result


def value(text, kind="execute_result", **forms):
    return {"output_type": kind, "data": {"text/plain": text, **forms}, "metadata": {}}


def printed(text, name="stdout"):
    return {"output_type": "stream", "name": name, "text": text}


def code(source, *outputs, tags=()):
    return {"cell_type": "code", "source": source, "outputs": outputs, "metadata": {"tags": tags}}


def text(source, **more):
    return {"cell_type": "markdown", "source": source, "metadata": {}, **more}


def document(*cells, **metadata):
    return json.dumps({"nbformat": 4, "nbformat_minor": 4, "metadata": metadata, "cells": cells})


class Comparing(unittest.TestCase):
    def test_what_counts_as_a_difference(self):
        picture = value("Graphics", "display_data", **{"image/png": "AA=="})
        drawn = (Image(mime_type="image/png", path="a.png"),)
        raised = {"output_type": "error", "ename": "KeyError", "evalue": "1"}
        old = value(r"\newcommand{\Bold}[1]{\mathbf{#1}}x^{2}")
        formula = value(
            "<IPython.core.display.Math object>", **{"text/latex": r"$\displaystyle a$"}
        )

        def fails(type="KeyError", message="1", kind="code"):
            return Result(error=Error(kind=kind, type=type, message=message))

        for status, cell, result in (
            ("same", code("", value("[1,\n 2]")), Result(result="[1, 2]")),
            ("differs", code("", value("1 2")), Result(result="12")),
            ("differs", code("", value("0.10000001")), Result(result="0.1")),
            ("differs", code("", value("0x1f")), Result(result="0x20")),
            ("differs", code("", value("1")), Result()),
            ("same", code("", printed("1"), printed("2\n"), value("3")), Result(stdout="12\n", result="3")),
            ("same", code("", printed("1"), value("2")), Result(stdout="1", result="2")),
            ("same", code("", printed("Wall time: 1 s\n"), value("<f at 0x1>")), Result(result="<f at 0x2>")),
            ("ok", code("", printed("warning", "stderr")), Result(result="1")),
            ("ok", code("", value("1"), tags=["nbval-ignore-output"]), Result(result="2")),
            ("same", code("", picture), Result(images=drawn)),
            ("same", code("", picture), Result(stdout="Graphics\n", images=drawn)),
            ("differs", code("", picture), Result()),
            ("differs", code("", picture, value("1")), Result(result="2", images=drawn)),
            ("same", code("", formula), Result(result="a")),
            ("same", code("", old), Result(result="x^2", latex="x^{2}")),
            ("differs", code("", old), Result(result="x^3", latex="x^{3}")),
            ("differs", code("", old), Result(stdout="1\n", result="x^2", latex="x^{2}")),
            ("same", code("", raised), fails()),
            ("differs", code("", raised), fails(message="2")),
            ("differs", code("", raised), Result(result="1")),
            ("error", code("", raised), fails(type="NameError")),
            ("ok", code("", tags=["raises-exception"]), fails()),
            ("error", code("", tags=["raises-exception"]), fails(kind="timeout")),
            ("ok", code("", printed("1 2 3 4")), Result(stdout="1 2 3", stdout_truncated=True)),
            ("differs", code("", printed("1 0 3 4")), Result(stdout="1 2 3", stdout_truncated=True)),
        ):  # fmt: skip
            with self.subTest(cell=cell, result=result):
                self.assertEqual(compare(msgspec.convert(cell, SavedCell), result).status, status)

    def test_a_reply_that_is_cut_keeps_the_cells_that_differ(self):
        cells = [
            Cell(index=n, status="differs" if n == 998 else "same", result="1" * 1000)
            for n in range(1000)
        ]
        kept = full.reply(Result(cells=tuple(cells)), [], 100_000)["structuredContent"]["cells"]
        self.assertLess(len(kept), 1000)
        self.assertEqual(kept[-1]["index"], 998)

    def test_long_texts_are_shown_where_they_differ(self):
        cell = msgspec.convert(code("", value("1" * 9000 + "2" + "1" * 9000)), SavedCell)
        found = compare(cell, Result(result="1" * 9000 + "3" + "1" * 9000))
        self.assertEqual(found.saved.replace("2", "3"), found.result)
        self.assertIn("131", found.result)
        self.assertLess(len(found.result), 1100)


class Opening(ExecutorTest):
    def write(self, content, name="a.ipynb"):
        path = self.project / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return str(path)

    async def opened(self, executor, path, **options):
        result = await executor.open_notebook("a", path, **options)
        while result.job and result.job.state != "finished":
            result = await executor.wait_job(result.job.id)
        return result

    async def test_old_formats_and_other_programs_files(self):
        def old(version):
            output = version.new_output("pyout", output_text="2")
            sheet = version.new_worksheet(cells=[version.new_code_cell("1 + 1", outputs=[output])])
            return version.writes_json(version.new_notebook(worksheets=[sheet]))

        plain = code(["1 +", " 1"], value(["2"]))
        cocalc = {
            "kernelspec": {"name": "sage-9.8", "language": "sagemath", "resource_dir": "/ext"}
        }
        executor = await self.open()
        for content in (
            old(v2),
            old(v3),
            document({**plain, "id": "1.5", "exec_count": 1}, **cocalc),
            document(plain, language_info={"name": "python"}).encode("utf-8-sig"),
            document(plain).encode("utf-16"),
        ):
            with self.subTest(content[:300]):
                result = await self.opened(executor, self.write(content))
                self.assertEqual([cell.status for cell in result.cells or ()], ["same"], result)

    async def test_a_refusal_names_its_cause_and_leaves_no_session(self):
        executor, good = await self.open(), document(code("1"))
        (self.folder / ".secret.ipynb").write_text(good)
        for cause, path in (
            (
                "kernel 'Python 3'",
                self.write(document(kernelspec={"display_name": "Python 3"}), "1"),
            ),
            ("kernel 'julia'", self.write(document(language_info={"name": "julia"}), "2")),
            ("cut short", self.write(good[:-9], "3")),
            ("merge conflict, on line 2", self.write("{\n<<<<<<< HEAD\n", "4")),
            ("web page", self.write("<!DOCTYPE html>", "5")),
            ("no notebook", self.write("[]", "6")),
            ("format 5", self.write(good.replace("4", "5"), "7")),
            ("damaged", self.write(document(code(3)), "8")),
            ("empty", self.write("", "9")),
            ("CoCalc worksheet", self.write("1", "a.sagews")),
            ("no such file", str(self.project / "none.ipynb")),
            ("not a regular file", str(self.project)),
            ("absolute", "a.ipynb"),
            ("guard hides", str(self.folder / ".secret.ipynb")),
        ):
            with self.subTest(cause):
                error = (await self.opened(executor, path)).error
                self.assertEqual(error.kind, "invalid")
                self.assertIn(cause, error.message)
                self.assertEqual((await executor.list_sessions()).sessions, ())

    async def test_it_keeps_the_sessions_turn_and_cancelling_keeps_the_finished_cells(self):
        executor = await self.open(workers=2)
        recorder = Recorder(executor)
        path = self.write(document(code("a = 1"), code(f"a = 2; {HANG}"), code("a = 3")))
        job = (await executor.ask(RunNotebook("a", path))).job
        later = asyncio.create_task(executor.execute("a", session="a"))
        (pid,) = await recorder.hanging()
        self.assertEqual((await executor.execute("5")).result, "5")
        self.assertEqual(len((await executor.wait_job(job.id, wait_seconds=0)).cells), 1)
        result = await executor.cancel_job(job.id)
        self.assertEqual((result.error.kind, len(result.cells)), ("cancelled", 1))
        self.assertIn("2 code cells of 3 did not run to the end.", result.notes)
        self.assertFalse(is_alive(pid))
        self.assertEqual((await later).result, "1")

    async def test_closing_the_session_ends_the_job(self):
        executor = await self.open(workers=1)
        recorder = Recorder(executor)
        job = (await executor.ask(RunNotebook("a", self.write(document(code(HANG)))))).job
        await recorder.hanging()
        self.assertEqual((await executor.close_session("a")).sessions, ())
        self.assertEqual((await executor.wait_job(job.id)).error.kind, "cancelled")

    async def test_a_session_that_exists_moves_with_its_variables(self):
        executor = await self.open()
        await executor.execute("a = 1", session="a")
        cell = code("a, os.getcwd()", value(repr((1, str(self.project)))))
        result = await self.opened(executor, self.write(document(cell)))
        self.assertEqual((result.cells[0].status, result.session.state), ("same", "kept"))


class FromAShell(Scratch, unittest.TestCase):
    def test_the_status_and_an_export_from_the_history(self):
        path, copy = self.project / "a.ipynb", self.project / "copy.ipynb"
        attached = {"a.png": {"image/png": "AA=="}}
        title = text("![](attachment:a.png)", attachments=attached)
        for status, cells in (
            (0, [code("1", value("1")), code("2")]),
            (1, [code("1", value("2"))]),
            (1, [title, code("1"), text("b"), code("os._exit(1)"), text("c")]),
        ):
            path.write_text(document(*cells))
            done = self.launch("run", "-f", str(path))
            self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        self.assertEqual(self.launch("export", "a.ipynb", str(copy)).returncode, 0)
        exported = json.loads(copy.read_text())["cells"][1:]
        self.assertEqual([each["source"] for each in exported], [each["source"] for each in cells])
        self.assertEqual(exported[0]["attachments"], attached)

    def test_a_slow_start_of_sage_costs_no_cell(self):
        path = self.project / "a.ipynb"
        path.write_text(document(code("1", value("1"))))
        slow = write_fake_sage(self.folder / "slow" / "sage", "sleep 2")
        done = self.launch("run", "--timeout", "1.5", "-f", str(path), SAGE_EXECUTABLE=slow)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        done = self.launch("run", "-f", str(path), SAGE_EXECUTABLE="/bin/false")
        self.assertEqual((done.returncode, done.stdout), (2, ""), done.stderr)

    def test_the_repl_goes_on_in_the_notebooks_session(self):
        (self.project / "a.ipynb").write_text(document(code("a = 6; a", value("7"))))
        done = self.launch("repl", input=":load ordinary/a.ipynb\na * 7\n")
        self.assertIn("Saved: 7\n  Now: 6\n", done.stdout)
        self.assertEqual((done.stdout.split()[-1], done.returncode), ("42", 1), done.stderr)
