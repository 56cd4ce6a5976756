"""The MCP tools' descriptions and schemas.

Some clients fail on $ref, anyOf or type arrays in an input schema, and cut a description at 2 KB.
Output schemas allow further fields, and hold for failures too.
"""

from typing import Any

from ..engine.request import default_timeout
from ..settings import Settings

INSTRUCTIONS = (
    "Exact and numerical mathematics with SageMath. Use sage_execute to compute, and sage_help to "
    "find a function or to read its documentation."
)

_EXECUTE = """\
Run SageMath code as at the `sage:` prompt. Returns the last expression's value and LaTeX, printed \
output, plots as images, or an error with its line and a hint. Read `notes`.

Sage is Python with exact numbers: 2^10 is a power and 1/3 a fraction. All of Sage is imported. Only \
x is a symbolic variable: declare others with var('y z'). R.<t> = QQ[] makes a polynomial ring, \
f(x) = x^2 a function, [1..5] a range; == makes an equation, and .n(digits=30) a decimal. Most \
operations are methods: A.eigenvalues(). print() whatever isn't the last line.

Each call starts fresh: variables, imports and files in its temporary folder don't last. To build on \
earlier results, give those calls the same `session` name. A timeout or crash then undoes only that \
call. For work of over a minute, set `background` and use sage_job."""

_STRING, _NUMBER, _BOOLEAN = {"type": "string"}, {"type": "number"}, {"type": "boolean"}
_ARRAY, _OBJECT = {"type": "array"}, {"type": "object"}
_STRING_OR_NULL = {"anyOf": [_STRING, {"type": "null"}]}


def _input(required: list[str], **properties: dict[str, Any]) -> dict[str, Any]:
    schema = {"type": "object", "properties": properties, "additionalProperties": False}
    return {**schema, "required": required} if required else schema


def _output(**properties: dict[str, Any]) -> dict[str, Any]:
    error = {**_OBJECT, "required": ["kind", "type", "message"]}
    return {
        **_OBJECT,
        "properties": {"ok": _BOOLEAN, "error": error, **properties},
        "required": ["ok"],
    }


def _described(kind: dict[str, str], description: str, **more: object) -> dict[str, Any]:
    return {**kind, "description": description, **more}


def _hints(*, read_only: bool, open_world: bool = False) -> dict[str, bool]:
    return {
        "readOnlyHint": read_only,
        "destructiveHint": not read_only,
        "idempotentHint": read_only,
        "openWorldHint": open_world,
    }


def tool_list(settings: Settings) -> list[dict[str, Any]]:
    timeout = f"Default {default_timeout(settings):g}, at most {settings.max_timeout_seconds:g}"
    if settings.max_background_seconds:
        timeout += f"; in the background, both are {settings.max_background_seconds:g}"
    value: dict[str, Any] = {
        "result": _STRING_OR_NULL,
        "type": _STRING_OR_NULL,
        "stdout": _STRING,
        "job": _OBJECT,
    }
    return [
        {
            "name": "sage_execute",
            "title": "Run Sage code",
            "description": _EXECUTE,
            "inputSchema": _input(
                ["code"],
                code=_described(_STRING, "Sage code, of one line or many."),
                timeout_seconds=_described(_NUMBER, timeout + "."),
                include_latex=_described(_BOOLEAN, "Also return the value's LaTeX.", default=True),
                session=_described(_STRING, "Any name. Calls with the same one share variables."),
                cwd=_described(
                    _STRING, "Absolute path of a folder to load, import and save files in."
                ),
                background=_described(_BOOLEAN, "Answer at once with job.id.", default=False),
            ),
            "outputSchema": _output(
                **value,
                latex=_STRING_OR_NULL,
                latex_error=_STRING,
                stderr=_STRING,
                notes=_ARRAY,
                images=_ARRAY,
                session=_OBJECT,
                **dict.fromkeys(("result_chars", "stdout_bytes", "stderr_bytes"), _NUMBER),
                **{
                    f"{name}_truncated": _BOOLEAN
                    for name in ("result", "latex", "stdout", "stderr")
                },
                **dict.fromkeys(("elapsed_seconds", "queue_seconds"), _NUMBER),
            ),
            "annotations": _hints(read_only=False, open_world=settings.sandbox != "strict"),
        },
        {
            "name": "sage_help",
            "title": "Sage documentation",
            "description": (
                "Read the installed Sage's documentation. A name (graphs.PetersenGraph) gives its "
                "signature, text, examples and methods. Words (smith normal form) give the best "
                "matching functions, classes and methods; ask again with a match's name to read it."
            ),
            "inputSchema": _input(
                ["query"],
                query=_described(_STRING, "A dotted name, or some words."),
                session=_described(_STRING, "Also see this session's variables."),
            ),
            "outputSchema": _output(documentation=_STRING, matches=_ARRAY),
            "annotations": _hints(read_only=True),
        },
        {
            "name": "sage_session",
            "title": "List or close sessions",
            "description": (
                "List the sessions with their variables, or close one, which discards its state and "
                "cancels its calls. A session begins when sage_execute first names it."
            ),
            "inputSchema": _input(
                ["action"],
                action={**_STRING, "enum": ["list", "close"]},
                name=_described(_STRING, "The session to close."),
            ),
            "outputSchema": _output(sessions=_ARRAY),
            "annotations": _hints(read_only=False),
        },
        {
            "name": "sage_job",
            "title": "Background jobs",
            "description": (
                "Wait for, cancel or list the jobs that sage_execute(background=true) started. wait "
                "returns the result as sage_execute would, or, while job.state isn't finished, the "
                "output so far."
            ),
            "inputSchema": _input(
                ["action"],
                action={**_STRING, "enum": ["wait", "cancel", "list"]},
                id=_described(_STRING, "The job's id, for wait and cancel."),
                wait_seconds=_described(_NUMBER, "How long to wait, at most 120.", default=20),
            ),
            "outputSchema": _output(**value, jobs=_ARRAY),
            "annotations": _hints(read_only=False),
        },
        {
            "name": "sage_info",
            "title": "Sage version and limits",
            "description": "Report Sage's version and path, the limits, and the protections in force.",
            "inputSchema": _input([]),
            "outputSchema": _output(
                **dict.fromkeys(("sage_version", "sage_executable", "server_version"), _STRING),
                limits=_OBJECT,
                protections=_ARRAY,
            ),
            "annotations": _hints(read_only=True),
        },
    ]
