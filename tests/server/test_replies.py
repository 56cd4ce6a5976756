"""The two styles of reply, and their bounds."""

import asyncio
import base64
import io
import json
import random
import unittest

from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image as Pillow
from support import PNG, Scratch

from sagemath_mcp.engine.process.capture import Capture
from sagemath_mcp.server.replies import MAX_REPLY_BYTES, Replies
from sagemath_mcp.values import results as r

from .test_server import ServerTest

RUNNING, FINISHED = (r.JobState(id="j-1", state=state) for state in ("running", "finished"))
WRONG = r.Check(line=2, operation="integrate", verdict="disagrees", evidence="it is 2, not 0")
RIGHT = r.Check(line=1, operation="solve", verdict="agrees", evidence="both roots fit")


def reply(outcome, style="compact", replies=None, **arguments):
    return asyncio.run((replies or Replies(style)).reply(outcome, arguments))


def text(outcome, replies=None, **arguments):
    return reply(outcome, "compact", replies, **arguments)["content"][0]["text"]


def printed(capture, **fields):
    return r.Result(
        stdout=capture.text, stdout_tail=capture.tail, stdout_bytes=capture.total_bytes, **fields
    )


def wire_bytes(made):
    return len(json.dumps(made, ensure_ascii=False).encode())


class Wording(unittest.TestCase):
    def test_a_value(self):
        self.assertEqual(
            text(r.Result(result="1/2", type="sage.rings.rational.Rational")),
            "Result (Rational): 1/2",
        )
        self.assertEqual(
            text(r.Result(result="[1]\n[2]", type="sympy.Matrix")),
            "Result (sympy.Matrix):\n[1]\n[2]",
        )
        self.assertEqual(text(r.Result()), "Done, with no value.")

    def test_a_disagreement_comes_first_and_is_never_crowded_out(self):
        result = r.Result(result="0" * 10**5, type="t", checks=(RIGHT,) * 30_000 + (WRONG,))
        self.assertRegex(text(result), "^WARNING.*disagrees.*line 2, integrate: it is 2, not 0\n")
        self.assertIn("disagrees", reply(result, "full")["content"][0]["text"])

    def test_an_error(self):
        error = r.Error(
            kind="code", type="KeyError", message="3", line=2, hint="Use get.", variables={"k": "3"},
            traceback='Traceback (most recent call last):\n  File "<input>", line 2\n    d[k]\nKeyError: 3',
        )  # fmt: skip
        result = r.Result(
            error=error, stdout="\x1b[2J\n", session=r.SessionState(name="s", state="lost")
        )
        self.assertEqual(
            text(result),
            "Error at line 2: KeyError: 3\nHint: Use get.\nVariables: k = 3\nSession 's' was lost.\nOutput: \\x1b[2J",
        )
        self.assertTrue(reply(result)["isError"])

    def test_what_is_kept_says_so_once(self):
        session = r.SessionSummary(
            name="s", state="idle", age_seconds=1, idle_seconds=1, calls=1, memory_mb=1, kept=True
        )
        job = r.JobSummary(id="j", state="running", code="1", elapsed_seconds=1, kept=True)
        for listing in (r.SessionList(sessions=(session,)), r.JobList(jobs=(job,))):
            self.assertEqual(text(listing).count("kept"), 1)

    def test_the_other_tools(self):
        variables = (r.Variable(name="a", type="Integer", value="3"),)
        session = r.SessionSummary(
            name="s",
            state="idle",
            age_seconds=9,
            idle_seconds=2,
            calls=1,
            memory_mb=4,
            variables=variables,
            variable_count=5,
        )
        stack = (r.Frame(file="<input>", line=3, function="f", code="g()"),)
        cases = [
            (r.Verdict(verdict="refuted", reading="n^2 > n", counterexample={"n": "1"}), "^Verdict: refuted\nClaim, as read: n.2 > n\nCounterexample: n = 1$"),
            (r.Verdict(verdict="supported"), "not a proof"),
            (r.Help(documentation="text", pages=3), r"^text\n.Page 2 of 3. .*page=3"),
            (r.Help(matches=(r.Match(name="gcd", signature="(a, b)", summary="Divisor."),)), r"gcd\(a, b\): Divisor."),
            (r.Help(matches=()), "Matches: none"),
            (r.SessionList(sessions=(session,), notes=("Undid 1 call.",), path="/s.md"), "(?s)^Undid 1 call.\nFile: /s.md.*a: Integer = 3\n  and 4 more"),
            (r.JobList(jobs=(r.JobSummary(id="j", state="finished", code="1", elapsed_seconds=2, outcome="ok"),)), r"j \(finished, ok, 2.0 s\): 1"),
            (r.Result(job=r.JobState(id="j", state="running", stack=stack)), r"(?s)Job j is running.*line 3, in f: g\(\)"),
            (r.Info(sage_version="10.9", limits={"workers": 2}), "(?s)10.9.*workers = 2"),
        ]  # fmt: skip
        for outcome, pattern in cases:
            self.assertRegex(text(outcome, page="2"), pattern)


class Output(unittest.TestCase):
    def test_a_redrawn_line_comes_once(self):
        result = r.Result(stdout="a\r\n" + "".join(f"\r{n}%" for n in range(101)) + "\r\ndone\n")
        self.assertEqual(text(result), "Output:\na\n100%\ndone")

    def test_a_gap_is_counted(self):
        (capture := Capture(5)).feed(b"start" + b"x" * 10_000 + b"end")
        self.assertRegex(
            text(printed(capture)), r"start\n.... 6,003 bytes were not kept ....\nx{3997}end$"
        )

    @settings(derandomize=True, database=None, deadline=None, max_examples=60)
    @given(st.lists(st.text("aé€😀", max_size=300), min_size=1, max_size=9), st.integers(1, 900))
    def test_waits_add_up_to_what_was_printed(self, pieces, cap):
        capture, replies, received = Capture(cap), Replies("compact"), ""
        for piece in pieces:
            capture.feed(piece.encode())
            new = text(printed(capture, job=RUNNING), replies).partition("\nOutput")[2]
            received += new.partition(": ")[2]
        self.assertEqual(received, "".join(pieces))

    def test_a_sweeps_rows_come_once_and_its_failures_are_counted(self):
        replies = Replies("compact")
        first = r.Row(index=1, input="2", status="ok", result="4")
        second = r.Row(index=0, input="0", status="error", error="ZeroDivisionError")
        running = r.Result(
            job=RUNNING, progress=r.Progress(total=9, ok=1, eta_seconds=3), rows=(first,)
        )
        self.assertRegex(
            text(running, replies), "Progress: 1 of 9 done, 1 ok, about 3.0 s to go\nRows: 2 -> 4$"
        )
        finished = r.Result(
            job=FINISHED, progress=r.Progress(total=9, ok=8, error=1), rows=(second, first)
        )
        self.assertRegex(
            text(finished, replies),
            "1 FAILED\nRows, since the last reply: 0 -> error: ZeroDivisionError\n.7 more",
        )

    def test_a_finished_job_can_be_read_again_in_full(self):
        replies = Replies("compact")
        text(r.Result(job=RUNNING, stdout="one\n", stdout_bytes=4), replies)
        finished = r.Result(job=FINISHED, stdout="one\ntwo\n", stdout_bytes=8)
        self.assertRegex(text(finished, replies), "Output, since the last reply: two$")
        self.assertRegex(text(finished, replies), "Output:\none\ntwo$")


class Bounds(Scratch, unittest.TestCase):
    def noise(self, number, mode="RGB"):
        data = random.Random(number).randbytes(550 * 550 * 4)
        Pillow.frombytes(mode, (550, 550), data).save(path := self.folder / f"{number}.png")
        return r.Image(mime_type="image/png", path=str(path))

    def test_anything_fits(self):
        for filler in ("x", "\0", "😀", '"', "\n"):
            long = f"START{filler * 100_000}END"
            error = r.Error(kind="code", type="E", message=long, hint=long, traceback=long)
            for outcome in (
                r.Result(
                    result=long, type=long, latex=long, stdout=long, stderr=long, notes=(long,)
                ),
                r.Result(error=error, stdout=long),
                r.Help(documentation=long),
                r.Help(matches=(r.Match(name=filler * 99, signature=""),) * 9000),
            ):
                with self.subTest(filler=filler, outcome=type(outcome)):
                    self.assertLess(len(compact := text(outcome)), 30_000)
                    self.assertIn("characters left out", compact)
                    self.assertEqual(
                        compact.count("START"),
                        compact.count("END") + (outcome.to_dict().get("type") == long),
                    )
                    self.assertLess(wire_bytes(reply(outcome, "full")), MAX_REPLY_BYTES)

    def test_a_full_reply_says_what_it_cut(self):
        made = reply(r.Result(result="1", stdout="\0" * 80_000 + "end"), "full")
        fields = made["structuredContent"]
        self.assertEqual(json.loads(made["content"][0]["text"]), fields)
        self.assertEqual((fields["stdout_truncated"], fields["result_truncated"]), (True, False))
        self.assertEqual(fields["stdout_tail"][-3:], "end")
        self.assertIn("1 MB", fields["notes"][0])

    def test_big_pictures_all_arrive_and_the_originals_stay(self):
        (small := self.folder / "small.png").write_bytes(PNG)
        images = [self.noise(n, mode) for n, mode in enumerate(("RGB", "RGBA", "L", "I;16"))]
        images.append(r.Image(mime_type="image/png", path=str(small)))
        before = [path.read_bytes() for path in sorted(self.folder.glob("*.png"))]
        for style in ("full", "compact"):
            made = reply(r.Result(images=tuple(images), stdout="\0" * 80_000), style)
            self.assertLess(wire_bytes(made), MAX_REPLY_BYTES)
            *big, last = (base64.b64decode(block["data"]) for block in made["content"][1:])
            self.assertEqual((len(big), last), (4, PNG))
            for picture in (Pillow.open(io.BytesIO(data)) for data in big):
                self.assertGreater(picture.width, 150)
                self.assertGreater(len(picture.getcolors(10**6)), 50)
            self.assertEqual(made["content"][0]["text"].count("scaled down to fit"), 4)
        self.assertEqual([path.read_bytes() for path in sorted(self.folder.glob("*.png"))], before)

    def test_a_damaged_or_missing_picture_costs_only_itself(self):
        (damaged := self.folder / "damaged.png").write_bytes(PNG + bytes(900_000))
        paths = (damaged, self.folder / "gone\udcff.png")
        images = tuple(r.Image(mime_type="image/png", path=str(path)) for path in paths)
        for style in ("full", "compact"):
            made = reply(r.Result(result="1", images=images), style)
            (block,) = made["content"]
            self.assertRegex(block["text"], "(?s)can't be sent.*too large to send")
            self.assertLess(wire_bytes(made), 5000)


class OnTheWire(ServerTest):
    def test_compact_has_no_structure_and_latex_only_on_request(self):
        server = self.serve(SAGEMATH_MCP_REPLY="compact")
        self.assertNotIn("outputSchema", str(server.reply(server.request("tools/list"))))
        self.assertEqual(
            server.reply(server.send(code="6 * 7"))["result"],
            {"content": [{"type": "text", "text": "Result (int): 42"}], "isError": False},
        )
        request = server.send(code=f"picture({PNG}); 1", include_latex="true")
        words, picture = server.reply(request)["result"]["content"]
        self.assertIn("LaTeX: \\mathrm{1}", words["text"])
        self.assertEqual(picture["type"], "image")
