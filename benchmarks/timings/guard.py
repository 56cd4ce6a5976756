"""What the guard adds to a trivial call over stdio, with 200 entries in the home folder.

Two servers, one guarded and one not, take turns. The figure is the median of the pairs' differences.
"""

import ast
import contextlib
import os
import tempfile
import time
from pathlib import Path
from statistics import median

from benchmarks.common import RawServer, scratch_home, wait_until_warm

ENTRIES, PAIRS, PAUSE_SECONDS = 200, 200, 0.1


def used(server):
    """A spare's CPU time from the request to the code. All that the guard adds to it is in there."""
    before = {}
    for pid in server.descendants():
        with contextlib.suppress(OSError):  # It has ended.
            before[pid] = int(Path(f"/proc/{pid}/schedstat").read_text().split()[0])
    code = "import time; time.thread_time_ns(), os.getpid()"
    now, pid = ast.literal_eval(server.call(code=code, include_latex=False)["result"])
    return (now - before.get(pid, 0)) / 1e6


def timed(server):
    began = time.perf_counter()
    if (result := server.call(code="1/3 + 1/6", include_latex=False))["result"] != "1/2":
        raise SystemExit(f"A wrong answer: {result}")
    return 1000 * (time.perf_counter() - began)


def compare(title, servers, measure, pause, before=lambda: None):
    times = {name: [] for name in servers}
    for number in range(PAIRS):
        for name in sorted(servers, reverse=bool(number % 2)):
            time.sleep(pause)
            before()
            times[name].append(measure(servers[name]))
    added = median(a - b for a, b in zip(times["guarded"], times["off"], strict=True))
    print(f"{title}: {median(times['off']):.2f} ms, and the guard adds {added:.2f}", flush=True)


def main():
    tempfile.tempdir = "/var/tmp"  # Each change in a folder above the home renews the rules.
    with scratch_home(), contextlib.ExitStack() as stack:
        home, servers = Path(os.environ["HOME"]), {}
        for number in range(ENTRIES):
            (Path.mkdir if number % 2 else Path.touch)(home / f"entry{number}")
        for name in ("guarded", "off"):
            own = {"SAGEMATH_MCP_SANDBOX": name, "SAGEMATH_MCP_HOME": str(home / f".{name}")}
            servers[name] = stack.enter_context(RawServer({**os.environ, **own}))
            wait_until_warm(own)
        compare("The worker's CPU time", servers, used, 2 * PAUSE_SECONDS)
        compare("Paced", servers, timed, PAUSE_SECONDS)
        compare("Back to back", servers, timed, 0)
        draft = home / "draft"
        compare(
            "After a change in the home",
            servers,
            timed,
            PAUSE_SECONDS,
            lambda: draft.mkdir() or draft.rmdir(),
        )


if __name__ == "__main__":
    main()
