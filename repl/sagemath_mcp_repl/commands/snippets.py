"""Turn what was tried step by step into the single call that a client would make."""

import json
import re

from msgspec import structs

from sagemath_mcp.history.export import one_call
from sagemath_mcp.values.requests import Check, Execute, ExportSession, Guess
from sagemath_mcp.values.results import Result, Step
from sagemath_mcp.values.text import duration, one_line

from ..shell import CommandError, Shell
from . import files, sessions

_TIMES = re.compile(r"(?m)^(?:CPU|Wall) time: .*\n")


async def _as_one_call(shell: Shell) -> tuple[list[Step], Execute]:
    entries = await files.successes(shell)
    if not entries:
        raise CommandError("No entry has succeeded here yet.")
    entries = entries if shell.options.session else entries[-1:]  # Fresh calls stand alone.
    cwd = entries[0].cwd if shell.options.session else shell.folder  # A move is one of the entries.
    call = structs.replace(shell.options, code=one_call(entries), session="", cwd=cwd)
    return entries, call


async def claim(shell: Shell, text: str) -> None:
    session = shell.options.session if shell.options.session in shell.calls.session_folders else ""
    said, *given = re.split(r",?\s+given\s+", text, maxsplit=1)
    answer = await shell.ask(
        Check(said, "", session, shell.options.timeout_seconds, "".join(given))
    )
    shell.has_failed |= answer.verdict == "refuted"
    shell.display.verdict(answer)


async def guess(shell: Shell, text: str) -> None:
    session = shell.options.session if shell.options.session in shell.calls.session_folders else ""
    indexed = re.fullmatch(r"(?s)(.*?),?\s+from\s+(-?\d{1,18})", text)
    data, start = (indexed[1], int(indexed[2])) if indexed else (text, 0)
    shell.display.guesses(
        await shell.ask(Guess(data, start, session, shell.options.timeout_seconds))
    )


async def check(shell: Shell, text: str) -> None:
    if text:
        return await claim(shell, text)
    entries, call = await _as_one_call(shell)
    result = await shell.calls.execute(call, call.code, is_entry=False)
    shell.display.result(result, call.code)
    if result.error and result.error.kind in ("cancelled", "busy", "unavailable"):
        raise CommandError("The check did not finish, so it says nothing about the entries.")
    subject = "the entry" if len(entries) == 1 else f"the {len(entries)} entries"
    if difference := _difference(entries, result):
        shell.has_failed = True
        shell.display.say(f"Not the same: as one fresh call, {subject} {difference}.", "bold red")
    else:
        extent = ", as far as it was kept" if result.result_truncated else ""
        shell.display.say(
            f"Same result{extent}: {subject} ran as one fresh call, in "
            f"{duration(result.elapsed_seconds)} of {shell.options.timeout_seconds:g} s.",
            "green",
        )


def _difference(entries: list[Step], fresh: Result) -> str:
    last = entries[-1].result
    if fresh.error:
        return f"failed with {fresh.error.type}"
    if (fresh.result, fresh.result_chars) != (last.result, last.result_chars):
        return f"gave {_value(fresh)} instead of {_value(last)}"
    if fresh.type != last.type:
        return f"gave a {fresh.type} instead of a {last.type}"
    for stream in ("stdout", "stderr"):
        flag = f"{stream}_truncated"
        if getattr(fresh, flag) and not any(getattr(entry.result, flag) for entry in entries):
            return f"passed the cap on {stream}"
    printed, expected = _TIMES.sub("", fresh.stdout), _TIMES.sub("", last.stdout)
    if not fresh.stdout_truncated and not printed.endswith(expected):
        return "printed something else at the end"
    if len(fresh.images) < len(last.images):
        return "returned fewer pictures"
    return ""


def _value(result: Result) -> str:
    if result.result is None:
        return "no value"
    return one_line(result.result, 60) + ("..." if result.result_chars > 60 else "")


async def export(shell: Shell, typed: str) -> None:
    if (path := files.unquoted(typed)).lower().endswith((".ipynb", ".sage", ".md")):
        request = ExportSession(shell.session("has no steps to export"), str(shell.path(path)))
        return sessions.tell(shell, await shell.ask(request))
    await _export_request(shell, typed)


async def _export_request(shell: Shell, typed: str) -> None:
    one = (await _as_one_call(shell))[1]
    one.checked(shell.executor.settings)
    names = ["code", "timeout_seconds", "include_latex"] + (["cwd"] if one.cwd else [])
    call = {"name": one.tool_name, "arguments": {name: getattr(one, name) for name in names}}
    # One line, as the stdio transport needs it.
    request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call})
    if typed:
        path = await files.write(shell, typed, request + "\n")
        shell.display.remark(f"Saved the request in {path}.")
    else:
        shell.display.code(request, "json")
