"""Measure the time from `./launch.sh repl` to its first prompt, while real Sage starts behind it.

    python -m benchmarks.timings.repl [--runs N]

The REPL runs on a pseudo-terminal, with 10,000 entries in its history.
"""

import argparse
import os
import pty
import select
import statistics
import subprocess
import termios
import time
from pathlib import Path

from benchmarks.common import LAUNCH, scratch_home

PATIENCE = 60
CURSOR_QUESTION, CURSOR_ANSWER = b"\x1b[6n", b"\x1b[1;1R"


def wait_for(terminal: int, text: bytes) -> None:
    written, deadline = b"", time.monotonic() + PATIENCE
    while text not in written:
        if not select.select([terminal], [], [], max(deadline - time.monotonic(), 0))[0]:
            raise SystemExit(f"The REPL never showed {text!r}. It wrote: {written!r}")
        data = os.read(terminal, 1 << 16)
        os.write(terminal, CURSOR_ANSWER * data.count(CURSOR_QUESTION))
        written += data


def one_start() -> tuple[float, float]:
    """Return the seconds until the prompt, and until a key typed at it is shown."""
    near, far = pty.openpty()
    termios.tcsetwinsize(far, (24, 80))
    environment = {**os.environ, "TERM": "xterm-256color"}
    began = time.perf_counter()
    with subprocess.Popen(
        [LAUNCH, "repl"], stdin=far, stdout=far, stderr=far, env=environment
    ) as process:
        try:
            wait_for(near, b"sage:")
            prompt = time.perf_counter() - began
            os.write(near, b"Z")
            wait_for(near, b"Z")
            key = time.perf_counter() - began
        finally:
            process.terminate()
    os.close(near)
    os.close(far)
    return prompt, key


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=10)
    runs = parser.parse_args().runs
    if runs < 1:
        parser.error("--runs must be at least 1")
    with scratch_home():
        from sagemath_mcp_repl.history import StoredHistory

        history = StoredHistory(Path(os.environ["SAGEMATH_MCP_HOME"]))
        for number in range(10_000):
            history.store_string(f"factor(2^{number} + 1)")
        one_start()  # It stores the bytecode, which only the very first start has to do.
        prompts, keys = zip(*(one_start() for _ in range(runs)), strict=True)
    for what, times in (("first prompt", prompts), ("first key shown", keys)):
        print(
            f"launch.sh to the {what}: median {statistics.median(times) * 1000:.0f} ms, "
            f"slowest {max(times) * 1000:.0f} ms, of {runs}"
        )
    print(f"load average: {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")


if __name__ == "__main__":
    main()
