"""Enter a session of another Executor, and return to the REPL's own."""

from sagemath_mcp.api import events
from sagemath_mcp.keeper import records
from sagemath_mcp.remote import joining
from sagemath_mcp.remote.connection import Connection
from sagemath_mcp.values.results import outcome_of
from sagemath_mcp.values.text import one_line

from .calls import Calls
from .shell import Shell


async def join(shell: Shell, target: str) -> None:
    own = shell.own.executor
    connection, name = await joining.join(
        target, own.settings, "repl", but_not=getattr(own, "id", "")
    )
    await disconnect(shell)
    calls = shell.calls = Calls(connection, shell.display, shell.news)

    def on_event(event: events.Event) -> None:
        if isinstance(event, events.CallFinished) and event.call.id not in calls.ids:
            call, outcome = event.call, outcome_of(event.result)
            if call.session == shell.options.session:
                news = f"{one_line(call.client)} ran ({outcome}): {one_line(call.code, 50)}"
                shell.news.announce(call.id, news)

    connection.subscribe(on_event)
    _adapt(shell, session=name)
    owner = f"{one_line(connection.owner)} (pid {connection.pid})"
    shell.display.remark(
        f"Joined session {name!r} of {owner}, which sees all you change. :fresh leaves it."
    )


async def join_if_kept(shell: Shell, name: str) -> bool:
    """Calls would reach a kept session anyway, but only a connection tells of its state."""
    for keeper_id in records.ids(shell.executor.settings.home):
        record = records.read(shell.executor.settings.home, keeper_id)
        if record and name in record.sessions and record.is_running():
            await join(shell, f"{name}@{record.id}")
            return True
    return False


async def leave(shell: Shell) -> None:
    """The REPL's own Sage starts only when it is first needed."""
    await disconnect(shell)
    start, shell.start_own = shell.start_own, None
    if start:
        await start()


async def disconnect(shell: Shell) -> None:
    if isinstance(connection := shell.executor, Connection):
        shell.calls = shell.own
        _adapt(shell, session="")
        await connection.close()


def _adapt(shell: Shell, session: str) -> None:
    longest = shell.executor.settings.max_timeout_seconds
    shell.set(
        session=session, timeout_seconds=min(shell.options.timeout_seconds or longest, longest)
    )
