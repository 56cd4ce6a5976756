"""The registry: one record for each tool, from which its listing and its arguments follow.

Some clients fail on $ref, anyOf or type arrays in an input schema, and cut a description at 2 KB.
"""

import asyncio
import dataclasses
from collections.abc import AsyncIterator, Collection, Iterable
from typing import Any

import msgspec

from ..own_tools import folders
from ..values import declared, requests
from ..values.requests import Request, ToolCall
from ..values.results import Outcome, invalid
from ..values.settings import Settings

_POLL_SECONDS = 0.5

INSTRUCTIONS = (
    "Exact and numerical mathematics with SageMath. Use sage_execute to compute, sage_check to "
    "test a claim, and sage_help to find a function or to read its documentation."
)

# By Gemini CLI, Cline and n8n. To ignore any other would answer a question that was not asked.
_ADDED_BY_CLIENTS = ("wait_for_previous", "task_progress", "toolCallId")

_EXECUTE = """\
Run SageMath code as at the `sage:` prompt. Returns the last expression's value and LaTeX, printed \
output, plots as images, or an error with its line and a hint. Read `notes`, and `checks`: \
integrals, limits, sums and the like are tested independently. `disagrees` means that Sage is wrong, \
`doubtful` that it may be.

Sage is Python with exact numbers: 2^10 is a power and 1/3 a fraction. All of Sage is imported. Only \
x is a symbolic variable: declare others with var('y z'). R.<t> = QQ[] makes a polynomial ring, \
f(x) = x^2 a function, [1..5] a range; == makes an equation, and .n(digits=30) a decimal. Most \
operations are methods: A.eigenvalues(). print() whatever isn't the last line.

Each call starts fresh: variables, imports and files in its temporary folder don't last. To build on \
earlier results, give those calls the same `session` name. A timeout or crash then undoes only that \
call, and tells the line it was at. For work that may take over a minute, set on_timeout="background" \
and use sage_job."""


@dataclasses.dataclass(frozen=True)
class Tool:
    title: str
    description: str
    actions: dict[str, type[Request[Outcome]]]  # A tool with one request has the action "".
    output: dict[str, str]  # Its chief fields, by JSON type. There may be more.
    is_read_only: bool = False
    is_destructive: bool = True  # Clients then ask before every call. A read-only tool never is.

    def fields(self) -> dict[str, msgspec.structs.FieldInfo]:
        kinds = reversed(self.actions.values())
        return {field.name: field for kind in kinds for field in msgspec.structs.fields(kind)}


TOOLS = {
    "sage_execute": Tool(
        "Run Sage code",
        _EXECUTE,
        {"": requests.Execute},
        {
            "string or null": "result type latex",
            "string": "stdout stderr stdout_tail stderr_tail latex_error",
            "array": "checks notes images",
            "object": "session job",
            "number": "result_chars stdout_bytes stderr_bytes elapsed_seconds queue_seconds",
            "boolean": "result_truncated latex_truncated stdout_truncated stderr_truncated",
        },
    ),
    "sage_check": Tool(
        "Check a claim",
        "Decide an identity, inequality or predicate: proved, refuted (with a counterexample), "
        "supported (by samples only) or undecided. Unlike bool(), it doesn't guess. See that "
        "`reading` is what you meant.",
        {"": requests.Check},
        {
            "string": "verdict reading latex method evidence",
            "object": "counterexample",
            "array": "proof trusts",
        },
    ),
    "sage_map": Tool(
        "Sweep",
        "Run a function on each input, after setup or in a session's copy, on all cores, as a job. "
        "A crash or timeout costs one row. Returns 50; `output` has all, and resending resumes it.",
        {"": requests.Map},
        {"object": "progress", "array": "rows", "string": "output"},
    ),
    "sage_help": Tool(
        "Sage documentation",
        "Read the installed Sage's documentation. A name (graphs.PetersenGraph) gives its "
        "signature, text, examples and methods. Words (smith normal form) give the best "
        "matching names; ask again with one to read it.",
        {"": requests.Help},
        {"string": "documentation", "array": "matches"},
        is_read_only=True,
    ),
    "sage_session": Tool(
        "Sessions",
        "list the sessions with their variables; close one, which discards its state and cancels "
        "its calls; undo its last calls; fork it, to try several things from one set-up; or export "
        "what built it. A session begins when sage_execute first names it.",
        {
            "list": requests.ListSessions,
            "close": requests.CloseSession,
            "undo": requests.Undo,
            "fork": requests.ForkSession,
            "export": requests.ExportSession,
        },
        {"array": "sessions notes"},
    ),
    "sage_job": Tool(
        "Background jobs",
        "Wait for, cancel or list background jobs and sweeps. wait returns the result, or while "
        "job.state isn't finished, the output so far and job.stack: where it is.",
        {"wait": requests.WaitJob, "cancel": requests.CancelJob, "list": requests.ListJobs},
        {"string or null": "result type", "string": "stdout", "object": "job", "array": "jobs"},
        is_destructive=False,
    ),
    "sage_info": Tool(
        "Sage version and limits",
        "Report Sage's version and path, the limits, and the protections in force.",
        {"": requests.Info},
        {
            "string": "sage_version sage_executable server_version",
            "object": "limits",
            "array": "protections",
        },
        is_read_only=True,
    ),
}
_OUTPUT_OF_OWN = {"string or null": "result type latex", "string": "stdout"}


def own(settings: Settings) -> folders.Catalogue:
    return folders.catalogue(settings, built_in=TOOLS)


def is_known(name: str, settings: Settings) -> bool:
    """A tool whose file is broken counts, so that its caller learns the cause."""
    if name in TOOLS:
        return True
    found = own(settings)
    return name in found.tools or found.problem_of(name) is not None


async def changes(settings: Settings) -> AsyncIterator[None]:
    """Yield whenever the user's own tools have changed."""
    known = own(settings).tools
    while True:
        await asyncio.sleep(_POLL_SECONDS)
        if known != (known := (await asyncio.to_thread(own, settings)).tools):
            yield


def listing(settings: Settings) -> list[dict[str, Any]]:
    """Return the tools as MCP lists them, with the user's own as they are now."""
    listed = [
        _listed(name, tool, _input_schema(tool, settings), settings) for name, tool in TOOLS.items()
    ]
    for name, mine in own(settings).tools.items():
        tool = Tool(name, mine.description, {"": requests.RunFunction}, _OUTPUT_OF_OWN)
        listed.append(_listed(name, tool, mine.input_schema(), settings))
    return listed


def _listed(name: str, tool: Tool, inputs: dict[str, Any], settings: Settings) -> dict[str, Any]:
    runs_code = any(
        issubclass(kind, requests.Execute | requests.Check | requests.Map)
        for kind in tool.actions.values()
    )
    return {
        "name": name,
        "title": tool.title,
        "description": tool.description,
        "inputSchema": inputs,
        "outputSchema": _output_schema(tool),
        "annotations": {
            "readOnlyHint": tool.is_read_only,
            "destructiveHint": tool.is_destructive and not tool.is_read_only,
            "idempotentHint": tool.is_read_only,
            "openWorldHint": runs_code and settings.sandbox != "strict",
        },
    }


def _input_schema(tool: Tool, settings: Settings) -> dict[str, Any]:
    properties: dict[str, Any] = {}
    required = [name for name, field in tool.fields().items() if field.required]
    if "" not in tool.actions:
        properties["action"], required = {"type": "string", "enum": list(tool.actions)}, ["action"]
    for name, field in tool.fields().items():
        # msgspec gives a choice of words no type, and Gemini's API wants one.
        properties[name] = {"type": "string", **msgspec.json.schema(field.type)}
        if not field.required and field.default not in ("", None):
            properties[name]["default"] = field.default
    if "timeout_seconds" in properties:
        text = f"Default {settings.default_timeout:g}, at most {settings.max_timeout_seconds:g}"
        if settings.max_background_seconds and "background" in properties:
            text += f"; in the background, both are {settings.max_background_seconds:g}"
        properties["timeout_seconds"] = {"type": "number", "description": text + "."}
    schema = {"type": "object", "properties": properties, "additionalProperties": False}
    return {**schema, "required": required} if required else schema


def _output_schema(tool: Tool) -> dict[str, Any]:
    error = {"type": "object", "required": ["kind", "type", "message"]}
    properties: dict[str, Any] = {"ok": {"type": "boolean"}, "error": error}
    for kinds, names in tool.output.items():
        choices = [{"type": kind} for kind in kinds.split(" or ")]
        schema = {"anyOf": choices} if len(choices) > 1 else choices[0]
        properties.update(dict.fromkeys(names.split(), schema))
    return {"type": "object", "properties": properties, "required": ["ok"]}


def resolve(call: ToolCall, settings: Settings) -> Request[Outcome]:
    """Return the request that a tool call stands for. Its values are checked later."""
    if call.name not in TOOLS:
        return _resolve_own(call, own(settings))
    tool = TOOLS[call.name]
    known = tool.fields()
    hints = {name: field.type for name, field in known.items()}
    given = as_meant(call.arguments, hints if "" in tool.actions else {"action": str, **hints})
    action = given.pop("action", "")
    if not isinstance(action, str) or action not in tool.actions:
        choices = ", ".join(tool.actions)
        raise invalid(f"action is {declared.shown(action)}, but must be one of: {choices}.")
    fields = {field.name: field for field in msgspec.structs.fields(tool.actions[action])}
    for name in given.keys() - fields.keys():
        if given.pop(name) not in ("", known[name].default):  # Some clients send every default.
            raise invalid(f"The action {action} takes no {name}.")
    missing = {name: "" for name, field in fields.items() if field.required}
    return tool.actions[action](**missing | given)


def _resolve_own(call: ToolCall, found: folders.Catalogue) -> requests.RunFunction:
    if tool := found.tools.get(call.name):
        return tool.call(as_meant(call.arguments, dict.fromkeys(tool.parameters, Any)))
    if problem := found.problem_of(call.name):
        raise invalid(f"The tool {call.name} can't be used. {problem}")
    names = ", ".join([*TOOLS, *found.tools])
    raise invalid(f"Unknown tool {declared.shown(call.name)}. The tools are: {names}.")


def as_meant(arguments: dict[str, Any], hints: dict[str, Any]) -> dict[str, Any]:
    """Undo what clients do to arguments: add their own, send null for unset, and "60" for 60."""
    refuse_unknown((name for name in arguments if name not in _ADDED_BY_CLIENTS), hints)
    return {
        name: declared.from_text(value, hints[name])
        for name, value in arguments.items()
        if name in hints and value is not None
    }


def refuse_unknown(arguments: Iterable[str], known: Collection[str]) -> None:
    for name in arguments:
        if name not in known:
            allowed = f"The arguments are: {', '.join(known)}." if known else "There are none."
            hint = declared.suggestion(name, known)
            raise invalid(f"Unknown argument {declared.shown(name)}. {allowed}", hint)
