"""What sessions, help, history, watching, the caps, strict mode and the notes cost, over stdio."""

import asyncio
import contextlib
import os
import tempfile
import time
from pathlib import Path
from statistics import median

from benchmarks.common import scratch_home
from benchmarks.servers import OURS, connect
from sagemath_mcp.remote.watcher import Watcher

TRIVIAL = ("1/3 + 1/6", "1/2")
BUSY = ("sum(k^2 for k in range(10^6))", "333332833333500000")
PAUSE_SECONDS = 0.1
TIME_THE_NOTES = """
import ast, time
from sagemath_mcp_worker.worker.advice.cautions import Cautions
code = 'A = matrix([[1, 2], [3, 4]])\\nsum(k/n for n in range(2, 5) for k in range(1, n)) + A.det()'
tree, cautions = ast.parse(preparse(code)), Cautions({})
began = time.perf_counter()
_ = cautions.watch(tree, code, 2, is_script=False)
round(1000r * (time.perf_counter() - began), 2r)
"""


async def compare(rounds, **cases):
    """Time the cases in turn, so that a drift in the machine's speed hits them all alike."""
    times = {name: [] for name in cases}
    for _ in range(rounds):
        for name, case in cases.items():
            await asyncio.sleep(PAUSE_SECONDS)
            times[name].append(await case())
    for name, values in times.items():
        print(f"  {name.replace('_', ' '):58}{median(values):9.2f} ms", flush=True)


async def start(stack, **variables):
    home = tempfile.mkdtemp(dir=os.environ["HOME"])
    named = {
        f"SAGEMATH_MCP_{key.upper()}": value for key, value in {"home": home, **variables}.items()
    }
    connection = await stack.enter_async_context(connect(OURS, **named))
    await connection.settle()
    return connection


async def features():
    async with contextlib.AsyncExitStack() as stack:
        usual = await start(stack)
        unseen = await start(stack, history="0")
        uncapped = await start(stack, max_memory_mb="0", max_processes="0", max_disk_mb="0")
        strict = await start(stack, sandbox="strict")
        watched = await start(stack)
        home = Path(watched.environment["SAGEMATH_MCP_HOME"])
        stack.callback(
            asyncio.create_task(Watcher(home, lambda *_: None, lambda _: None).run()).cancel
        )
        servers = {
            "defaults": usual,
            "without_history": unseen,
            "with_history_and_a_watcher": watched,
        }
        servers.update(without_caps=uncapped, strict=strict)
        print("A trivial call")
        await compare(100, **{name: lambda c=c: c.timed(*TRIVIAL) for name, c in servers.items()})
        print("A call long enough to be sampled")
        await compare(
            15, defaults=lambda: usual.timed(*BUSY), without_caps=lambda: uncapped.timed(*BUSY)
        )
        await notes(usual)
        await sessions(usual)
        await documentation(usual)
        await growth(usual)


async def notes(connection):
    """They are a part of every call, so they are timed from inside one."""
    reply = await connection.call(TIME_THE_NOTES)
    if reply.is_error:
        raise SystemExit(f"The notes could not be timed: {reply}")
    print(f"Placing the notes' watchers in a small call: {reply.structured_content['result']} ms")


async def sessions(connection):
    def trivial(**arguments):
        return lambda: connection.timed(*TRIVIAL, include_latex=False, **arguments)

    async def rollback(session):
        """From the deadline to the reply, which is sent once the standby has taken over."""
        began = time.perf_counter()
        reply = await connection.call("factor(2^1277 - 1)", session=session, timeout_seconds=0.3)
        if reply.structured_content["session"]["state"] != "rolled_back":
            raise SystemExit(f"No rollback: {reply}")
        return 1000 * (time.perf_counter() - began - 0.3)

    print("Sessions, without LaTeX")
    await compare(60, fresh=trivial(), in_a_session=trivial(session="small"))
    await compare(15, a_rollback=lambda: rollback("small"))
    await connection.call("state = [ZZ(3)^(5*10^4) + k for k in range(10^5)]", session="big")
    await compare(
        15, with_1_GB_of_state=trivial(session="big"), a_rollback_of_it=lambda: rollback("big")
    )
    await compare(15, with_1_GB_and_LaTeX=lambda: connection.timed(*TRIVIAL, session="big"))
    await connection.session.call_tool("sage_session", {"action": "close", "name": "big"})


async def documentation(connection):
    async def ask(query):
        began = time.perf_counter()
        reply = await connection.session.call_tool("sage_help", {"query": query})
        if not (
            reply.structured_content.get("matches") or reply.structured_content.get("documentation")
        ):
            raise SystemExit(f"No help: {reply}")
        return 1000 * (time.perf_counter() - began)

    print("Help")
    await compare(1, the_first_search=lambda: ask("elliptic curve rank"))
    await compare(
        9, a_name=lambda: ask("graphs.PetersenGraph"), words=lambda: ask("smith normal form")
    )


async def growth(connection):
    async def each_of(count):
        began = time.perf_counter()
        await asyncio.gather(*(connection.timed(*TRIVIAL) for _ in range(count)))
        return 1000 * (time.perf_counter() - began) / count

    async def each_megabyte(count):
        return (
            await connection.timed(f"for _ in range({count}): os.write(1r, b'x' * 10r**6r);", None)
            / count
        )

    async def with_history(calls):
        for _ in range(calls):
            await connection.call("")  # Refused calls are stored too, and quickly made.
        await compare(
            40,
            **{
                f"a trivial call after {calls} more in the history": lambda: connection.timed(
                    *TRIVIAL
                )
            },
        )

    print("Ten times as much")
    await compare(3, each_of_25_queued_calls=lambda: each_of(25), each_of_250=lambda: each_of(250))
    await compare(
        5,
        each_of_10_MB_printed=lambda: each_megabyte(10),
        each_of_100_MB=lambda: each_megabyte(100),
    )
    await with_history(0)
    await with_history(9000)


if __name__ == "__main__":
    with scratch_home():
        asyncio.run(features())
