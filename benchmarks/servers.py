"""The servers under comparison, each driven over stdio by the SDK's client."""

import asyncio
import contextlib
import os
import subprocess
import time
from pathlib import Path
from typing import NamedTuple

from mcp import ClientSession, StdioServerParameters, stdio_client

from benchmarks.common import LAUNCH, wait_until_warm

PEERS = {"sagemath-mcp": "0.9.7", "mcp-sage": "0.1.1"}


class Server(NamedTuple):
    name: str
    command: str
    tool: str = "sage_execute"
    variables: tuple = ()
    first_code: str = ""


OURS = Server("SageMath MCP", LAUNCH)


def install_peers(folder, sage):
    """Give each a venv of its own: the first has our import name. They need Python 3.12 or later."""
    python = subprocess.check_output(
        [sage, "-c", "import sys; print(sys.executable)"], text=True
    ).strip()
    for name, version in PEERS.items():
        if not (folder / name / "bin" / name).exists():
            subprocess.run([python, "-m", "venv", folder / name], check=True)
            subprocess.run(
                [folder / name / "bin" / "pip", "install", "-q", f"{name}=={version}"], check=True
            )
    # mcp-sage starts `sage -python`, which Sage 10.9 no longer has.
    shim = folder / "shim" / "sage"
    shim.parent.mkdir(exist_ok=True)
    shim.write_text(
        f'#!/bin/sh\n[ "$1" = -python ] && shift && exec "{python}" "$@"\nexec "{sage}" "$@"\n'
    )
    shim.chmod(0o755)
    variables = (
        ("PATH", f"{shim.parent}:{Path(sage).parent}:{os.defpath}"),
        ("SAGEMATH_MCP_SAGE_BINARY", sage),
        ("FASTMCP_CHECK_FOR_UPDATES", "off"),
    )
    return [
        Server(
            "sagemath-mcp 0.9.7",
            str(folder / "sagemath-mcp/bin/sagemath-mcp"),
            "evaluate_sage",
            variables,
        ),
        Server(
            "mcp-sage 0.1.1",
            str(folder / "mcp-sage/bin/mcp-sage"),
            "sage_exec",
            variables,
            "%load_ext sage",
        ),
    ]


class Connection:
    def __init__(self, server, session, environment):
        self.server, self.session, self.environment = server, session, environment

    async def call(self, code, **arguments):
        return await self.session.call_tool(self.server.tool, {"code": code, **arguments})

    async def timed(self, code, expected, **arguments):
        """Return the milliseconds that a call took, having checked its answer."""
        began = time.perf_counter()
        reply = await self.call(code, **arguments)
        milliseconds = 1000 * (time.perf_counter() - began)
        fields = reply.structured_content or {}
        if self.server.tool == OURS.tool:
            is_right = fields["result"] == expected and fields["ok"]
        else:
            is_right = expected in str(fields.get("result") or reply.content[0].text)
        if reply.is_error or not is_right:
            raise SystemExit(f"{self.server.name} answered {code!r} with {reply}")
        return milliseconds

    async def settle(self):
        if self.server.tool == OURS.tool:
            await asyncio.to_thread(wait_until_warm, self.environment)
        await asyncio.sleep(2)


@contextlib.asynccontextmanager
async def connect(server, **variables):
    environment = {**os.environ, **dict(server.variables), **variables}
    parameters = StdioServerParameters(
        command=server.command, env=environment, cwd=environment["HOME"]
    )
    with open(os.devnull, "w") as log:
        async with stdio_client(parameters, log) as streams, ClientSession(*streams) as session:
            await session.initialize()
            await session.list_tools()
            connection = Connection(server, session, environment)
            if server.first_code:
                await connection.call(server.first_code)
            yield connection
