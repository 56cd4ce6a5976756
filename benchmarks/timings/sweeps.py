"""A sweep's speed, beside Sage's own @parallel and a plain loop, and the server's memory."""

import argparse
import os
import time
from pathlib import Path

import psutil

from benchmarks.common import RawServer, Settings, scratch_home, wait_until_warm

TINY = "def f(n): return euler_phi(n)"
CHANGING = "seen = []\ndef f(n): return seen.append(n) or euler_phi(n)"  # Each needs a new fork.
INTEGRAL = "def f(n): return integrate(x^(n % 7) * sin(n * x), x, 0, pi)"
# Wall time would hide that two items share a core.
SLOW = """from time import process_time
def f(n):
    end = process_time() + float(0.05)
    while process_time() < end: pass
    return n"""
TIMED = "from time import perf_counter\nbegan = perf_counter()\n{}\nperf_counter() - began"


def finished(server, result, watch=lambda: None):
    while result["ok"] and result["job"]["state"] != "finished":
        watch()
        result = server.call("sage_job", action="wait", id=result["job"]["id"], wait_seconds=0.5)
    if not result["ok"]:
        raise SystemExit(result["error"])
    return result


def sweep(server, function, count, watch=lambda: None, **arguments):
    began = time.perf_counter()
    inputs = f"xsrange(1, {count} + 1)"
    first = server.call("sage_map", function=function, inputs=inputs, wait_seconds=0, **arguments)
    result = finished(server, first, watch)
    if result["progress"]["ok"] != count:
        raise SystemExit(result["progress"])
    return time.perf_counter() - began


def in_one_call(server, function, work):
    code = f"{function}\n{TIMED.format(work)}"
    return float(finished(server, server.call(code=code, background=True))["result"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tiny", type=int, default=20_000, help="how many tiny items")
    parser.add_argument("--many", type=int, default=1_000_000, help="how many, for memory")
    parser.add_argument("--integrals", type=int, default=2000, help="how many, for the checks")
    arguments = parser.parse_args()
    with scratch_home(), RawServer(dict(os.environ)) as server:
        wait_until_warm(os.environ)
        cores = Settings().map_workers
        cases = (
            ("tiny", TINY, arguments.tiny),
            ("tiny, changing", CHANGING, 400),
            ("50 ms", SLOW, 400),
        )
        for title, function, count in cases:
            ours = sweep(server, function, count)
            loop = in_one_call(server, function, f"rows = [f(n) for n in [1..{count}]]")
            forks = in_one_call(
                server, function, f"rows = list(parallel({cores})(f)([1..{count}]))"
            )
            print(f"{count:,} {title} items on {cores} cores: a sweep {ours:.2f} s, ", end="")
            print(f"a loop {loop:.2f} s ({loop / ours:.2f} times), ", end="")
            print(f"@parallel {forks:.1f} s ({forks / ours:.1f} times)", flush=True)
        process = psutil.Process(server.process.pid)
        for count in (10_000, arguments.many):
            sizes = []

            def watch(sizes=sizes):
                sizes.append(process.memory_info().rss >> 20)

            output = str(Path(os.environ["TMPDIR"], f"{count}.csv"))
            for title in ("into a file", "read from it again"):
                seconds = sweep(server, TINY, count, watch, output=output)
                print(
                    f"{count:,} items {title}: {seconds:.1f} s, the server at most {max(sizes)} MB"
                )
    for checks in ("1", "0"):
        with scratch_home(), RawServer({**os.environ, "SAGEMATH_MCP_CHECKS": checks}) as server:
            wait_until_warm(os.environ)
            seconds = sweep(server, INTEGRAL, arguments.integrals)
            print(f"{arguments.integrals:,} integrals with checks={checks}: {seconds:.1f} s")


if __name__ == "__main__":
    main()
