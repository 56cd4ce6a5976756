"""The share of published inequalities that is proved, beside `triples`, and of their false twins refuted.

    python -m benchmarks.proofs.olympiad PYTHON [--count N] [--skip N] [--beside] [--verbose]

PYTHON has `triples` 0.3 (GPL-3), whose wheel holds the problems. It runs only as another program.
A twin is the inequality less 10^-6. One that is proved was not tight, and doesn't count.
Exits non-zero on a wrong verdict, or a share below its goal.
"""

import argparse
import asyncio
import collections
import json
import random
import subprocess
import sys
import time
from pathlib import Path

from ..common import Executor, Settings, scratch_home

PEER = Path(__file__).with_name("olympiad_peer.py")
SECONDS = 8
GOALS = {"rational": 0.85, "roots": 0.25}
GOAL_FOR_TWINS = 0.95


def by_peer(python, problem):
    """Its own start doesn't count towards its time."""
    command = [python, "-I", PEER, problem["name"]]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as peer:
        peer.stdout.readline()
        try:
            return peer.wait(SECONDS) == 0
        except subprocess.TimeoutExpired:
            peer.kill()
            return False


def is_misstated(python, problem, point):
    """A few of the problems are false as they stand in the wheel. SymPy has to confirm that."""
    return subprocess.call([python, "-I", PEER, problem["name"], json.dumps(point)]) == 0


async def verdicts(sage, problems, less, options):
    counts, times = collections.Counter(), []
    for problem in problems:
        began, claim = time.perf_counter(), f"{problem['margin']} >= {less}"
        found = await sage.check(claim, given=problem["given"], timeout_seconds=SECONDS)
        times.append(time.perf_counter() - began)
        point = found.counterexample if less == "0" else None
        is_false = point and is_misstated(options.python, problem, point)
        counts["rightly refuted" if is_false else found.verdict or "error"] += 1
        if options.verbose and found.verdict != ("proved" if less == "0" else "refuted"):
            print(
                f"  {problem['name']}: {found.verdict}. {found.evidence or found.error}", flush=True
            )
    return counts, sorted(times)[len(times) // 2]


async def main(executable, options):
    listed = json.loads(subprocess.check_output([options.python, "-I", PEER]))
    random.Random(1).shuffle(listed)
    are_met = []
    async with Executor(Settings(sage_executable=executable)) as sage:
        await sage.wait_until_warm()
        for kind, goal in GOALS.items():
            problems = [x for x in listed if x["kind"] == kind][options.skip :][: options.count]
            counts, median = await verdicts(sage, problems, "0", options)
            print(f"{kind}: {dict(counts)}; the median is {median:.2f} s", flush=True)
            twins, _ = await verdicts(sage, problems, "1/10^6", options)
            print(f"  their twins: {dict(twins)}", flush=True)
            tight = twins.total() - twins["proved"]
            are_met += [counts["proved"] >= goal * len(problems), not counts["refuted"]]
            are_met.append(twins["refuted"] >= GOAL_FOR_TWINS * tight)
            if options.beside:
                proved = sum(by_peer(options.python, problem) for problem in problems)
                print(f"  triples proves {proved} of {len(problems)}", flush=True)
    return all(are_met)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("python")
    parser.add_argument("--count", type=int, default=60, help="of each kind")
    parser.add_argument(
        "--skip", type=int, default=100, help="those that the methods were tried on"
    )
    parser.add_argument("--beside", action="store_true", help="run triples on them too")
    parser.add_argument("--verbose", action="store_true")
    with scratch_home() as executable:
        sys.exit(not asyncio.run(main(executable, parser.parse_args())))
