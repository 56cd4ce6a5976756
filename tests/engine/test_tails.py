"""The end of a stream that was cut."""

import tracemalloc
import unittest

from hypothesis import given, settings
from hypothesis import strategies as st
from support import HANG, ExecutorTest

from sagemath_mcp.api.events import CallSampled
from sagemath_mcp.engine.process.capture import TAIL_BYTES, Capture


class Captures(unittest.TestCase):
    @settings(derandomize=True, database=None, deadline=None, max_examples=50)
    @given(st.text("aé€😀\n", min_size=1), st.integers(1, 3000), st.integers(3, 9000))
    def test_the_tail_is_whole_characters_however_it_arrives(self, piece, times, chunk):
        text = "start" + piece * times
        data, capture = text.encode(), Capture(3)
        for start in range(0, len(data), chunk):
            capture.feed(data[start : start + chunk])
            self.assertNotIn("\ufffd", capture.tail or "")
        capture.end()
        self.assertEqual(capture.tail, data[-TAIL_BYTES:].decode(errors="ignore"))

    def test_a_flood_takes_no_memory(self):
        capture, chunk = Capture(10), bytes(1 << 16)
        tracemalloc.start()
        self.addCleanup(tracemalloc.stop)
        for _ in range(1000):
            capture.feed(chunk)
        self.assertLess(tracemalloc.get_traced_memory()[1], 5 * TAIL_BYTES)


class Calls(ExecutorTest):
    async def test_only_a_stream_that_was_cut_has_one(self):
        sage = await self.open(max_stream_bytes=100)
        result = await sage.execute("print('x' * 10**6); print('end'); sys.stderr.write('e')")
        self.assertEqual(result.stdout, "x" * 100)
        self.assertEqual(result.stdout_tail, "x" * 3995 + "\nend\n")
        self.assertNotIn("stderr_tail", result.to_dict())

    async def test_a_running_job_has_one(self):
        sage = await self.open(max_stream_bytes=100)
        job = (await sage.execute(f"print('x' * 10**5); {HANG}", background=True)).job
        await self.seen.until(
            lambda events: any(
                isinstance(event, CallSampled) and "pid" in (event.stdout_tail or "")
                for event in events
            )
        )
        self.assertIn("x\npid", (await sage.wait_job(job.id, wait_seconds=0)).stdout_tail)
