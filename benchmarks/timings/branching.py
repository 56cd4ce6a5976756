"""Time a session's calls, undo and fork, on a warm server, for sessions of several sizes."""

import argparse
import os
import statistics
import time

from benchmarks.common import RawServer, scratch_home, wait_until_warm

PAUSE_SECONDS = 0.4  # As between a model's calls.


def milliseconds(server, tool, **arguments):
    time.sleep(PAUSE_SECONDS)
    began = time.perf_counter()
    result = server.call(tool, **arguments)
    if not result["ok"]:
        raise SystemExit(result)
    return 1000 * (time.perf_counter() - began)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=9)
    rounds = parser.parse_args().rounds
    with scratch_home(), RawServer(dict(os.environ)) as server:
        wait_until_warm(os.environ)
        for megabytes in (0, 500, 2000):
            server.call(code=f"held = bytes([1]) * ({megabytes} << 20)", session="a")
            times = {"call": [], "undo": [], "fork": []}
            for _ in range(rounds):
                times["call"].append(milliseconds(server, "sage_execute", code="1/3", session="a"))
                times["undo"].append(milliseconds(server, "sage_session", action="undo", name="a"))
                times["fork"].append(
                    milliseconds(server, "sage_session", action="fork", name="a", to="b")
                )
                server.call("sage_session", action="close", name="b")
            server.call("sage_session", action="close", name="a")
            medians = (f"{name} {statistics.median(all):.0f} ms" for name, all in times.items())
            print(f"holding {megabytes:,} MB:", ", ".join(medians))


if __name__ == "__main__":
    main()
