"""How onlookers and the history see a request, whichever tool it is for."""

import itertools
import json
import reprlib
import time
from typing import Any

import msgspec

from ..api import tools
from ..api.events import CallQueued
from ..values.requests import Check, Execute, Map, Request, RunFunction, ToolCall
from ..values.results import Outcome, Result, encodable

_OF_A_CALL = ("code", "timeout_seconds", "include_latex", "session", "cwd", "background")
_MAX_CHARS = 2000
_MAX_ARGUMENTS = 20
_SHORT = reprlib.Repr()
_SHORT.maxstring, _SHORT.maxlevel = 200, 2


def describe(request: Request[Any], **known: Any) -> CallQueued:
    """The request is valid, unless it `is_refused`."""
    tool, arguments = _as_tool_call(request)
    code = arguments.get("code")
    fields: dict[str, Any] = {"tool": tool}
    if known.get("is_refused"):
        is_call = tool == "sage_execute" and isinstance(code, str)
        fields["code"] = encodable(str(code)[:_MAX_CHARS]) if is_call else _spelled_out(arguments)
    elif isinstance(request, Execute):
        fields.update({name: getattr(request, name) for name in _OF_A_CALL})
        if isinstance(request, RunFunction):
            fields.update(tool=request.function, code=request.spelled_out())
    elif isinstance(request, Map):
        fields.update(code=request.spelled_out(), session=request.session, cwd=request.cwd)
        fields.update(background=True, timeout_seconds=known["settings"]["max_background_seconds"])
    else:
        fields["session"] = arguments.get("session") or arguments.get("name", "")
        fields["code"] = _spelled_out(arguments)
        if isinstance(request, Check):
            code = f"{request.setup}\n{request.claim}".lstrip("\n")
            if request.given:
                code += f", given {request.given}"
            fields.update(code=code, timeout_seconds=request.timeout_seconds)
    return CallQueued(at=time.time(), **fields, **known)


def as_result(outcome: Outcome, seconds: float) -> Result:
    fields = {name: value for name, value in outcome.to_dict().items() if name != "ok"}
    text = None if outcome.error else json.dumps(fields, ensure_ascii=False)
    return Result(
        error=outcome.error,
        result=text and text[:_MAX_CHARS],
        result_chars=len(text or ""),
        result_truncated=len(text or "") > _MAX_CHARS,
        elapsed_seconds=round(seconds, 4),
    )


def _as_tool_call(request: Request[Any]) -> tuple[str, dict[str, Any]]:
    if isinstance(request, ToolCall):
        return encodable(request.name[:100]), request.arguments
    given = {name: value for name, value in msgspec.structs.asdict(request).items() if value != ""}
    for name, tool in tools.TOOLS.items():
        for action, kind in tool.actions.items():
            if isinstance(request, kind):
                return name, {"action": action, **given} if action else given
    return type(request).__name__, given


def _spelled_out(arguments: dict[str, Any]) -> str:
    pairs = itertools.islice(arguments.items(), _MAX_ARGUMENTS)
    return encodable(", ".join(f"{name[:50]}={_SHORT.repr(value)}" for name, value in pairs))
