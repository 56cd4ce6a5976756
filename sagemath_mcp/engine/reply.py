"""Turn what a worker said, or failed to say, into a result's fields."""

import dataclasses
from typing import Any

from ..results import Error, Failure
from ..settings import Settings, variable_of
from .job import Job
from .process.channel import Message, list_of, optional, required
from .request import Request

_MAX_NOTES = 20
_MAX_NOTE_CHARS = 1000


def caps(settings: Settings) -> dict[str, int]:
    """The sizes that a request tells the worker to keep its reply within."""
    return {"max_chars": settings.max_result_chars, "max_bytes": settings.max_worker_json_bytes}


def notes(message: Message) -> list[str]:
    return [note[:_MAX_NOTE_CHARS] for note in list_of(message, "notes", str)[:_MAX_NOTES]]


def value_or_error(done: Message, cap: int) -> dict[str, Any]:
    if name := optional(done, "error", str):
        return {"error": _error(name, done, cap)}
    text = optional(done, "result", str)
    if text is None:
        return {}
    size = max(required(done, "result_chars", int), len(text))
    return {
        "result": text[:cap],
        "type": required(done, "class_name", str)[:_MAX_NOTE_CHARS],
        "result_chars": size,
        "result_truncated": size > len(text[:cap]),
    }


def _error(name: str, done: Message, cap: int) -> Error:
    message, traceback = (
        optional(done, "message", str) or "",
        optional(done, "traceback", str) or "",
    )
    hint = optional(done, "hint", str)
    error = Error(
        kind="code",
        type=name[:_MAX_NOTE_CHARS],
        message=message[:cap],
        line=optional(done, "line", int),
        hint=hint and hint[:_MAX_NOTE_CHARS],
        traceback=traceback[:cap] or None,
        truncated=max(len(message), len(traceback)) > cap or "shortened" in done,
    )
    if done.get("corrupt") is True:
        failure = Failure(
            "crash", f"The worker caught a fatal signal: {error.message.rstrip('.')}."
        )
        failure.error = dataclasses.replace(
            failure.error, line=error.line, traceback=error.traceback
        )
        raise failure
    return error


def latex(finished: Message, cap: int) -> dict[str, Any]:
    text, problem = optional(finished, "latex", str), optional(finished, "latex_error", str)
    if text is None:
        return {"latex_error": (problem or "No LaTeX was made.")[:_MAX_NOTE_CHARS]}
    return {"latex": text[:cap], "latex_truncated": len(text) > cap or "shortened" in finished}


def cut_notes(fields: dict[str, Any], job: Job) -> list[str]:
    found = []
    if fields.get("result_truncated"):
        kept = len(fields["result"])
        in_session = "In this session" if job.request.session else "In a session"
        found.append(
            f"The result was cut to {kept:,} of {fields['result_chars']:,} characters. {in_session}, "
            "set `text = str(_)` and read `text` in slices from its start; or write it to a file in `cwd`."
        )
    for name, capture in (("stdout", job.stdout), ("stderr", job.stderr)):
        if capture.truncated:
            found.append(
                f"Only the start of {name}'s {capture.total_bytes:,} bytes was kept. For all of it, "
                "write to a file in `cwd`."
            )
    return found


def crash(end: str) -> Failure:
    hint = "The system may have killed it for lack of memory." if "by SIGKILL (" in end else None
    return Failure("crash", f"The worker {end}.", hint=hint)


def timeout(request: Request, settings: Settings, start_seconds: float | None) -> Failure:
    message = f"The call did not finish within {request.timeout_seconds:g} s."
    if start_seconds is None:
        return Failure(
            "timeout",
            f"{message} Its code never ran.",
            hint="Sage was not ready yet: send it again.",
        )
    advice = []
    if start_seconds > request.timeout_seconds / 2:
        advice.append(f"{start_seconds:.1f} s of that went to waiting for Sage to start.")
    longest = (
        settings.max_background_seconds if request.background else settings.max_timeout_seconds
    )
    if request.timeout_seconds < longest:
        advice.append(f"timeout_seconds may be up to {longest:g}.")
    if request.background:
        advice.append(f"{variable_of('max_background_seconds')} sets the longest job.")
    elif settings.max_background_seconds:
        advice.append(
            f"With background=true a call may run for {settings.max_background_seconds:g} s; "
            "sage_job then fetches its result."
        )
    if request.session:
        advice.append(
            "A loop's finished rounds were rolled back too. To keep them, use smaller calls, or "
            "give each item its own limit with @fork(timeout=...)."
        )
    return Failure("timeout", message, hint=" ".join(advice) or "Try a smaller case.")
