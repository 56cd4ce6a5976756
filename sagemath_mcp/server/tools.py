"""Answer the MCP tools, as plain JSON. The SDK is the server's business alone."""

import base64
import contextlib
import json
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from ..engine.request import ARGUMENTS, invalid, refuse_unknown, shown
from ..executor import Executor
from ..results import Failure, Outcome, Result

Arguments = dict[str, Any]


async def call_tool(executor: Executor, name: str, arguments: Arguments) -> Outcome:
    try:
        if name not in _TOOLS:
            raise invalid(f"Unknown tool {shown(name)}. The tools are: {', '.join(_TOOLS)}.")
        answer, known = _TOOLS[name]
        refuse_unknown(arguments, known)
        for key, value in arguments.items():
            if value is None:  # This is also how NaN and Infinity arrive.
                raise invalid(f"{key} is null or not finite. Give it a value, or leave it out.")
        return await answer(executor, arguments)
    except Failure as failure:
        return (Result if name == "sage_execute" else Outcome)(error=failure.error)


def tool_result(outcome: Outcome) -> dict[str, Any]:
    """Some clients show the model only the text, others only the structure: each is complete."""
    fields = outcome.to_dict()
    content = [{"type": "text", "text": json.dumps(fields, ensure_ascii=False)}]
    for image in outcome.images if isinstance(outcome, Result) else ():
        with contextlib.suppress(OSError):  # An old job's picture may have been pruned.
            data = base64.b64encode(Path(image.path).read_bytes()).decode()
            content.append({"type": "image", "data": data, "mimeType": image.mime_type})
    return {"content": content, "structuredContent": fields, "isError": not outcome.ok}


def _action(arguments: Arguments, **uses: tuple[str, ...]) -> str:
    """Return the action. An argument that it has no use for is refused, unless it is the default."""
    action = arguments.get("action")
    if not isinstance(action, str) or action not in uses:
        raise invalid(f"action is {shown(action)}, but must be one of: {', '.join(uses)}.")
    for key, value in arguments.items():
        if key not in ("action", *uses[action]) and value != (20 if key == "wait_seconds" else ""):
            raise invalid(f"The action {action} takes no {key}.")
    return action


async def _execute(executor: Executor, arguments: Arguments) -> Outcome:
    return await executor.execute(**{"code": "", **arguments})


async def _help(executor: Executor, arguments: Arguments) -> Outcome:
    return await executor.help(**{"query": "", **arguments})


async def _session(executor: Executor, arguments: Arguments) -> Outcome:
    if _action(arguments, list=(), close=("name",)) == "list":
        return await executor.list_sessions()
    return await executor.close_session(arguments.get("name", ""))


async def _job(executor: Executor, arguments: Arguments) -> Outcome:
    action = _action(arguments, wait=("id", "wait_seconds"), cancel=("id",), list=())
    if action == "list":
        return await executor.list_jobs()
    if action == "cancel":
        return await executor.cancel_job(arguments.get("id", ""))
    return await executor.wait_job(
        arguments.get("id", ""), wait_seconds=arguments.get("wait_seconds", 20)
    )


_TOOLS: dict[str, tuple[Callable[[Executor, Arguments], Awaitable[Outcome]], tuple[str, ...]]] = {
    "sage_execute": (_execute, ARGUMENTS),
    "sage_help": (_help, ("query", "session")),
    "sage_session": (_session, ("action", "name")),
    "sage_job": (_job, ("action", "id", "wait_seconds")),
    "sage_info": (lambda executor, arguments: executor.info(), ()),
}
