"""Time calls that nothing was tuned with: whole docstrings, drawn at random from Sage's manual."""

import asyncio
import re
import subprocess
import time
from statistics import geometric_mean

from benchmarks.common import scratch_home
from benchmarks.plain import in_plain_sage
from benchmarks.servers import OURS, connect

DOCSTRINGS, SEED = 40, 7
RUN_STDIN = "import sys; from sage.all_cmdline import *; exec(preparse(sys.stdin.read()))"


def new_sage(sage, code):
    began = time.perf_counter()
    subprocess.run([sage, "-c", RUN_STDIN], input=code, text=True, capture_output=True, check=True)
    return 1000 * (time.perf_counter() - began)


async def ours(programs):
    times = []
    async with connect(OURS) as connection:
        await connection.settle()
        for code in programs:
            await asyncio.sleep(0.25)
            times.append(await connection.timed(code, None))
    return times


def main():
    with scratch_home() as sage:
        # Only the time counts here; replay.py checks the answers.
        programs = [
            "".join(item["sources"]) + "None;"
            for item in in_plain_sage(sage, "replay_plain.sample", count=DOCSTRINGS, seed=SEED)
            if all(item["reproduces"]) and not re.search(r"Traceback|\b_\b", item["docstring"])
        ]
        fast = geometric_mean(asyncio.run(ours(programs)))
        slow = geometric_mean(new_sage(sage, code) for code in programs)
    print(
        f"{len(programs)} docstrings: {fast:.1f} ms; {slow:,.0f} ms in a new Sage: {slow / fast:.0f} times"
    )


if __name__ == "__main__":
    main()
