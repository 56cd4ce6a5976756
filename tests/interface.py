"""List a checkout's public interface, a fact on each line: `python interface.py CHECKOUT`.

formats/interface-0.1.0.txt is what this printed for that release.
"""

import argparse
import dataclasses
import inspect
import os
import sys
import tempfile
from pathlib import Path

sys.path[0] = str(Path(sys.argv[1], "tests").resolve())

from support import HANG, PNG, RawServer, bare_environment, write_fake_sage  # noqa: E402

import sagemath_mcp  # noqa: E402
from sagemath_mcp.cli import _parser  # noqa: E402
from sagemath_mcp_repl.commands import COMMANDS  # noqa: E402

DEPENDS_ON_THE_MACHINE = ("home", "max_sessions", "max_memory_mb", "map_workers")


def library():
    for name in sagemath_mcp.__all__:
        exported = getattr(sagemath_mcp, name)
        yield f"export {name}"
        for field in dataclasses.fields(exported) if dataclasses.is_dataclass(exported) else ():
            yield f"attribute {name}.{field.name}"
        for member, value in inspect.getmembers(exported):
            if member in ("__init__", "__aenter__", "__aexit__") or not member.startswith("_"):
                if inspect.isfunction(value):
                    yield from signature(f"{name}.{member}", value)
                elif isinstance(value, property):
                    yield f"attribute {name}.{member}"


def signature(name, function):
    parameters = inspect.signature(function).parameters.values()
    yield f"has {name}"
    if inspect.iscoroutinefunction(function):
        yield f"coroutine {name}"
    for position, p in enumerate(parameters):
        if "VAR" not in p.kind.name and p.name != "self":
            yield f"parameter {name}({p.name}), " + (
                "keyword" if p.kind is p.KEYWORD_ONLY else f"position {position}"
            )
            yield (
                f"requires {name}: {p.name}"
                if p.default is p.empty
                else f"parameter {name}({p.name}) = {p.default!r}"
            )


def settings():
    for key, value in dataclasses.asdict(sagemath_mcp.Settings()).items():
        yield f"setting {key}" + f" = {value!r}" * (key not in DEPENDS_ON_THE_MACHINE)


def flags(parser, command="command"):
    yield f"has {command}"
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for name, inner in action.choices.items():
                yield from flags(inner, f"{command} {name}")
            continue
        for flag in action.option_strings or [action.dest]:
            yield f"{command} {flag}, nargs {action.nargs}"
            if action.required:
                yield f"requires {command}: {flag}"
            yield from (f"{command} {flag} {choice}" for choice in action.choices or ())


def tools(server):
    for tool in server.reply(server.request("tools/list"))["result"]["tools"]:
        name, inputs = tool["name"], tool["inputSchema"]
        yield f"has {name}"
        yield from (f"requires {name}: {argument}" for argument in inputs.get("required", ()))
        yield f"tool {name} is read-only: {tool['annotations']['readOnlyHint']}"
        for argument, schema in inputs["properties"].items():
            yield f"argument {name}({argument}): {schema['type']}"
            yield from (
                f"argument {name}({argument}={choice})" for choice in schema.get("enum", ())
            )
            if schema.get("default", "") != "":
                yield f"argument {name}({argument}) defaults to {schema['default']}"
        yield from (f"output {name}.{field}" for field in tool["outputSchema"]["properties"])


def results(server):
    job = server.call(code=HANG, background=True)["job"]["id"]
    calls = {
        "value": ("sage_execute", {"code": f"a = 1; picture({PNG}); a", "session": "s"}),
        "statement": ("sage_execute", {"code": "pass", "include_latex": False}),
        "exception": ("sage_execute", {"code": "1/0"}),
        "timeout": ("sage_execute", {"code": HANG, "timeout_seconds": 0.5}),
        "crash": ("sage_execute", {"code": "os._exit(1)"}),
        "refusal": ("sage_execute", {"code": "1", "timeout_second": 1}),
        "running": ("sage_job", {"action": "wait", "id": job, "wait_seconds": 0}),
        "cancelled": ("sage_job", {"action": "cancel", "id": job}),
        "jobs": ("sage_job", {"action": "list"}),
        "sessions": ("sage_session", {"action": "list"}),
        "help": ("sage_help", {"query": "factor"}),
        "info": ("sage_info", {}),
    }
    for name, (tool, arguments) in calls.items():
        yield from fields(f"result {name}", server.call(tool, **arguments))


def fields(path, value):
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from fields(f"{path}.{name}", inner)
    elif isinstance(value, list):
        yield f"{path}: list"
        if not path.endswith(".notes"):  # Whether there are any is a matter of wording.
            for inner in value:
                yield from fields(f"{path}[]", inner)
    elif path.endswith((".ok", ".error.kind", ".error.type", ".state", ".outcome")):
        yield f"{path} = {value}"
    else:
        yield f"{path}: {'number' if type(value) in (int, float) else type(value).__name__}"


with tempfile.TemporaryDirectory() as folder:
    environment = bare_environment(Path(folder), write_fake_sage(Path(folder, "sage")))
    os.environ.clear()
    os.environ["HOME"] = folder
    with RawServer(environment) as running:
        facts = {*library(), *settings(), *flags(_parser()), *tools(running), *results(running)}
print(*sorted(facts | {f"repl :{name}" for name in COMMANDS}), sep="\n")
