"""Commands that only look: none of them makes a call."""

import json
import textwrap

from sagemath_mcp.requests import Help, Info, Preparse
from sagemath_mcp.server.replies import Replies

from ..shell import CommandError, Shell


async def documentation(shell: Shell, query: str) -> None:
    session = shell.options.session
    is_open = session in shell.calls.session_folders
    answer = await shell.ask(Help(query, session if is_open else ""))
    if answer.documentation:
        cut = "\n\n[Cut here, as it is for a client.]" if answer.documentation_truncated else ""
        if not await shell.dialogue.page(answer.documentation + cut):
            shell.display.say(answer.documentation + cut)
    elif answer.matches:
        shell.display.remark(f"The best matches for {query!r}:")
        for match in answer.matches:
            shell.display.say(match.name + match.signature, "cyan")
            shell.display.say("    " + textwrap.shorten(match.summary, 76, placeholder=" ..."))
    else:
        raise CommandError(f"Nothing in Sage's documentation matches {query!r}.")


async def info(shell: Shell, _: str) -> None:
    answer = await shell.ask(Info())
    rows = [("sage", f"{answer.sage_version} at {answer.sage_executable}")]
    rows += [("server", answer.server_version), *((k, f"{v:,}") for k, v in answer.limits.items())]
    shell.display.table(rows)
    for protection in answer.protections:
        shell.display.say(f"- {protection}")


async def variables(shell: Shell, _: str) -> None:
    name = shell.options.session
    if not name:
        raise CommandError("A fresh call keeps no variables. :session NAME begins a session.")
    sessions = (await shell.executor.list_sessions()).sessions
    session = next((each for each in sessions if each.name == name), None)
    if session and session.variables is None:
        raise CommandError(f"The variables of {name!r} can't be read now; it is {session.state}.")
    if not (session and session.variables):
        return shell.display.remark(f"Session {name!r} has no variables yet.")
    shell.display.table([(variable.name, variable.type) for variable in session.variables])
    if more := (session.variable_count or 0) - len(session.variables):
        shell.display.remark(f"... and {more:,} more.")


async def raw(shell: Shell, _: str) -> None:
    result = shell.last_entry().result
    reply = await Replies(shell.executor.settings.reply).reply(result, {})
    text = json.dumps(reply, indent=2)
    if not (result.images and await shell.dialogue.page(text)):
        shell.display.code(text, "json")
    size = len(json.dumps(reply, ensure_ascii=False, separators=(",", ":")).encode())
    characters = len(reply["content"][0]["text"])
    shell.display.remark(f"{size:,} bytes as sent; the text block has {characters:,} characters.")


async def preparse(shell: Shell, code: str) -> None:
    answer = await shell.ask(Preparse(code or shell.last_entry().code))
    shell.display.code((answer.documentation or "").strip("\n"), "python")
