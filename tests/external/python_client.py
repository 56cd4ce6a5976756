"""Drives the server with a 1.x Python SDK."""

import asyncio
import json
import os
import sys

from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client


async def main(command, calls):
    server = StdioServerParameters(command=command, env=dict(os.environ))
    async with stdio_client(server) as streams, ClientSession(*streams) as session:
        await session.initialize()
        await session.list_tools()
        replies = [await session.call_tool(*call) for call in json.loads(calls)]
    print(json.dumps([reply.model_dump(mode="json") for reply in replies]))


asyncio.run(main(*sys.argv[1:]))
