"""What the guard adds to a trivial call over stdio, with 200 entries in the home folder.

Two servers, one guarded and one not, take turns. The figure is the median of the pairs' differences.
"""

import contextlib
import os
import tempfile
import time
from pathlib import Path
from statistics import median

from common import RawServer, scratch_home, wait_until_warm

ENTRIES, PAIRS, PAUSE_SECONDS = 200, 200, 0.1


def timed(server, pause, before):
    time.sleep(pause)
    before()
    began = time.perf_counter()
    if (result := server.call(code="1/3 + 1/6", include_latex=False))["result"] != "1/2":
        raise SystemExit(f"A wrong answer: {result}")
    return 1000 * (time.perf_counter() - began)


def compare(title, servers, pause, before=lambda: None):
    times = {name: [] for name in servers}
    for number in range(PAIRS):
        for name in sorted(servers, reverse=bool(number % 2)):
            times[name].append(timed(servers[name], pause, before))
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
        compare("Paced", servers, PAUSE_SECONDS)
        compare("Back to back", servers, 0)
        draft = home / "draft"
        compare(
            "After a change in the home",
            servers,
            PAUSE_SECONDS,
            lambda: draft.mkdir() or draft.rmdir(),
        )


if __name__ == "__main__":
    main()
