"""Commands for the user's own tools."""

import contextlib
import json
import os
import re
from collections.abc import AsyncIterator, Sequence
from pathlib import Path

from msgspec import structs

from sagemath_mcp.api import tools
from sagemath_mcp.history.export import tool_file
from sagemath_mcp.own_tools import folders, reading
from sagemath_mcp.values.request import TOOLS
from sagemath_mcp.values.requests import CloseSession, ListSessions, ReadJournal, RunFunction
from sagemath_mcp.values.results import SessionList, Step, Variable

from ..shell import CommandError, Shell
from . import files

_ADDRESS = re.compile(r"0x[0-9a-f]+")


async def list_or_call(shell: Shell, typed: str) -> None:
    settings = shell.executor.settings
    found = tools.own(settings)
    if not typed:
        rows = [
            (each.signature, each.description.partition("\n")[0][:60])
            for each in found.tools.values()
        ]
        shell.display.table(rows, empty="You have no tools yet. :expose FUNCTION makes one.")
        for problem in found.problems:
            shell.display.remark(str(problem), "yellow", label="Problem")
        return
    name, text = [*typed.split(maxsplit=1), "{}"][:2]
    try:
        if not isinstance(given := json.loads(text), dict):
            raise ValueError("it is no object")
    except (ValueError, RecursionError) as error:
        raise CommandError(f'The arguments must be JSON, as in {{"n": 5}}, but: {error}.') from None
    if name in TOOLS:
        raise CommandError(f"{name} is built in; :help lists the commands that stand for it.")
    request = tools.resolve(name, given, settings).checked(settings)
    assert isinstance(request, RunFunction)
    request = structs.replace(request, include_latex=shell.request("").include_latex)
    shell.display.result(
        result := await shell.calls.execute(request, request.code, is_entry=False), request.code
    )
    shell.count(result)


async def expose(shell: Shell, name: str) -> None:
    if not name.isidentifier():
        raise CommandError(f":expose takes a function's name, not {name!r}.")
    settings = shell.own.executor.settings
    if name in TOOLS:
        raise CommandError(f"{name} is a built-in tool's name. Choose another.")
    variables = _variables(await shell.ask(ListSessions()), shell.options.session)
    code, used = tool_file(name, await _steps(shell, name))
    path = _path(name, folders.of(settings)[0], tools.own(settings))
    tool = next(each for each in reading.read(str(path), code) if name in _names(each))
    if isinstance(tool, reading.Problem):
        raise CommandError(tool.message)
    await _prove(shell, tool, {key: variables[key] for key in used & variables.keys()})
    try:
        settings.home.mkdir(0o700, parents=True, exist_ok=True)
        path.parent.mkdir(exist_ok=True)
    except OSError as error:
        raise CommandError(f"{path.parent}: {error.strerror}.") from None
    await files.write(shell, str(path), code)
    shown = {"name": name, "description": tool.description, "inputSchema": tool.input_schema()}
    shell.display.code(json.dumps(shown, indent=2, ensure_ascii=False), "json")
    shell.display.remark(
        f"It loads in a fresh process, and servers now offer it. Its file is {path}"
    )


def _names(found: reading.OwnTool | reading.Problem) -> tuple[str, ...]:
    return found.tools if isinstance(found, reading.Problem) else (found.name,)


def _variables(listed: SessionList, name: str) -> dict[str, Variable]:
    session = next((each for each in listed.sessions if each.name == name), None)
    if session and session.variables is None:
        raise CommandError(f"The variables of {name!r} can't be read now; it is {session.state}.")
    return {each.name: each for each in (session and session.variables) or ()}


async def _steps(shell: Shell, name: str) -> Sequence[Step]:
    """A fresh entry's statements are not recorded, so the one that defined it runs in a session."""
    journal = await shell.journal()
    defining = [step for step in shell.calls.fresh if step.effects and name in step.effects.bound]
    if defining and not shell.options.session:
        async with _scratch_session(shell) as scratch:
            await shell.ask(shell.request(defining[-1].code, session=scratch))
            journal = (await shell.ask(ReadJournal(scratch))).journal
    return journal.steps if journal else ()


@contextlib.asynccontextmanager
async def _scratch_session(shell: Shell) -> AsyncIterator[str]:
    name = f"expose-{os.urandom(4).hex()}"
    try:
        yield name
    finally:
        await shell.executor.ask(CloseSession(name))


def _path(name: str, folder: Path, found: folders.Catalogue) -> Path:
    """Replacing a file must not take other tools with it."""
    path = Path(found.tools[name].path) if name in found.tools else folder / f"{name}.sage"
    if others := [
        key for key, each in found.tools.items() if each.path == str(path) and key != name
    ]:
        raise CommandError(
            f"{path} also holds {', '.join(others)}, so it was left as it is. Edit it, or use another name."
        )
    return path


async def _prove(shell: Shell, tool: reading.OwnTool, expected: dict[str, Variable]) -> None:
    """Load the file in a new process, where what the function uses must be as it is here."""
    async with _scratch_session(shell) as scratch:
        result = await shell.executor.ask(structs.replace(tool.load(), session=scratch))
        loaded = _variables(await shell.ask(ListSessions()), scratch)
    if error := result.error:
        line = dict(enumerate(tool.code.split("\n"), 1)).get(error.line or 0)
        place = f" at `{line.strip()}`" if line else ""
        problem = f"{error.type}: {error.message.rstrip('.')}."
        if error.type in ("ModuleNotFoundError", "OSError", "FileNotFoundError"):
            problem += f" Modules and files that it needs go in {os.path.dirname(tool.path)}."
        raise CommandError(
            f"Nothing was written, as the file fails in a fresh process{place}: {problem}"
        )
    for name, here in sorted(expected.items()):
        there = loaded.get(name)
        if name != tool.name and _described(there) != _described(here):
            raise CommandError(
                f"Nothing was written: {name} is {_described(here)} here, but would be "
                f"{_described(there)} in the tool. Set it again, by one entry that always gives the same."
            )


def _described(variable: Variable | None) -> str:
    if variable is None:
        return "undefined"
    return _ADDRESS.sub("...", variable.value or f"a {variable.type}")
