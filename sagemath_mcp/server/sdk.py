"""The stdio MCP server.

It uses the SDK's low-level Server: MCPServer ignores unknown arguments, coerces others, and gives
errors no structured content.
"""

import asyncio
import gc
import time
from typing import Any

from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from .. import __version__, tools
from ..executor import Executor
from ..requests import ToolCall
from ..results import Failure, Outcome
from .replies import tool_result
from .stdio import Wire

_PROGRESS_SECONDS = 2
_MAX_UNREAD_BYTES = 32 << 20

_Context = ServerRequestContext[Any]


def build(executor: Executor, wire: Wire) -> Server[Any]:
    tool_list = [types.Tool.model_validate(tool) for tool in tools.listing(executor.settings)]

    async def note_client(context: _Context, parameters: object = None) -> None:
        if client := context.session.client_params:
            executor.name_client(client.client_info.name)

    async def list_tools(context: _Context, parameters: object) -> types.ListToolsResult:
        await note_client(context)
        return types.ListToolsResult(tools=tool_list)

    async def call_tool(
        context: _Context, call: types.CallToolRequestParams
    ) -> types.CallToolResult:
        await note_client(context)
        wants_progress = context.meta and context.meta.get("progress_token") is not None
        progress = asyncio.create_task(_report_progress(context)) if wants_progress else None
        try:
            if wire.unread_bytes > _MAX_UNREAD_BYTES:
                refusal = Failure("busy", "The client has not read the earlier replies.")
                outcome = Outcome(error=refusal.error)
            else:
                outcome = await executor.ask(ToolCall(call.name, call.arguments or {}))
        finally:
            if progress:
                progress.cancel()
        return types.CallToolResult.model_validate(tool_result(outcome))

    server: Server[Any] = Server(
        "SageMath",
        version=__version__,
        instructions=tools.INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )
    server.add_notification_handler(
        "notifications/initialized", types.NotificationParams, note_client
    )
    return server


async def _report_progress(context: _Context) -> None:
    began = time.monotonic()
    while True:
        await asyncio.sleep(_PROGRESS_SECONDS)
        seconds = round(time.monotonic() - began)
        await context.session.report_progress(
            seconds, message=f"Sage has had the call for {seconds} s"
        )


async def serve(executor: Executor) -> None:
    """Serve until stdin ends."""
    wire: Any = Wire()  # It has as much of anyio's files as the SDK uses.
    await wire.open()
    server = build(executor, wire)
    gc.freeze()  # A full collection of the SDK's objects would stall a call for 40 ms.
    gc.enable()
    async with stdio_server(wire, wire) as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())
    await wire.drain(0.5)
