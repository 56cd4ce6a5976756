"""What the keeper costs: a shell command, a call over the socket, and an idle Executor's memory."""

import argparse
import asyncio
import statistics
import subprocess
import sys
import time

import psutil

from benchmarks.common import LAUNCH, Executor, Settings, scratch_home
from sagemath_mcp.remote.joining import join

CODE, VALUE = "1/3 + 1/6", "1/2"


def report(label, seconds):
    ordered = sorted(1000 * each for each in seconds)
    median, high = statistics.median(ordered), ordered[int(0.95 * (len(ordered) - 1))]
    print(f"{label}: median {median:.1f} ms, 95th percentile {high:.1f} ms, of {len(ordered)}")


def timed(*argv, prints):
    began = time.perf_counter()
    output = subprocess.check_output(argv, text=True)
    seconds = time.perf_counter() - began
    if output.strip() != prints:
        raise SystemExit(f"{argv} printed {output!r}")
    return seconds


def timed_run(*options):
    return timed(LAUNCH, "run", *options, CODE, prints=VALUE)


async def until_the_keeper_is_warm():
    keeper, _ = await join("kept", Settings(), "benchmark")
    is_warm = asyncio.Event()
    async with keeper:
        keeper.subscribe(lambda event: getattr(event, "template", "") == "ready" and is_warm.set())
        await is_warm.wait()


def megabytes_below():
    family = psutil.Process().children(recursive=True)
    sizes = [each.memory_full_info() for each in family if each.status() != psutil.STATUS_ZOMBIE]
    return sum(getattr(size, "pss", size.uss) for size in sizes) / 2**20


async def timed_call(sage, **arguments):
    began = time.perf_counter()
    result = await sage.execute(CODE, **arguments)
    seconds = time.perf_counter() - began
    if result.result != VALUE:
        raise SystemExit(f"The call gave {result}")
    return seconds


async def through_an_executor(count):
    async with Executor(Settings(idle_minutes=0.1)) as sage:
        await sage.execute("pass", session="own")
        await sage.wait_until_warm()
        for name in ("own", "kept"):
            seconds = []
            for _ in range(count):
                await asyncio.sleep(0.1)  # A session makes its checkpoint between calls.
                seconds.append(await timed_call(sage, session=name))
            report(f"A call in the Executor's {name} session", seconds)
        has_let_go = asyncio.Event()
        sage.subscribe(
            lambda event: getattr(event, "template", "") == "stopped" and has_let_go.set()
        )
        await sage.close_session("own")
        before = megabytes_below()
        await has_let_go.wait()
        await asyncio.sleep(1)
        print(f"Its Sage holds {before:.0f} MB, and {megabytes_below():.0f} MB after idle_minutes")
        print(f"The call that starts it again: {await timed_call(sage):.2f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=30)
    count = parser.parse_args().count
    with scratch_home():
        try:
            timed_run()  # A new home has its caches to build.
            print(f"`run`, with a Sage of its own: {timed_run():.2f} s")
            print(f"`run --session`, starting the keeper: {timed_run('--session', 'kept'):.2f} s")
            asyncio.run(until_the_keeper_is_warm())
            for options in (["--session", "kept"], ["--keep"]):
                seconds = [timed_run(*options) for _ in range(count)]
                report(f"`run {options[0]}`, with the keeper up", seconds)
            floor = [timed(sys.executable, "-c", "import asyncio", prints="") for _ in range(count)]
            report("Python that only imports asyncio", floor)
            asyncio.run(through_an_executor(count))
        finally:
            subprocess.run([LAUNCH, "keeper", "stop"], stdout=subprocess.DEVNULL)


if __name__ == "__main__":
    main()
