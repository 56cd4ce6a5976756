"""`export`: write a session from the history to a file. It needs no Sage."""

import argparse
import asyncio
import os
import sys
from collections.abc import Sequence

from ..history import export
from ..remote import address
from ..remote.connection import Connection, Refused
from ..values import sandbox
from ..values.requests import ReadJournal
from ..values.results import Failure
from ..values.settings import Settings
from ..values.text import printable
from .hints import IN_A_SHELL


def main(arguments: argparse.Namespace) -> int:
    settings, name, path = Settings(), arguments.session, os.path.abspath(arguments.file)
    try:
        sandbox.check(settings, "path", path, os.path.realpath(path), to_write=True)
        notes = () if arguments.earlier else asyncio.run(_export_if_ahead(name, path, settings))
        if not notes:
            journal = export.from_history(settings.home, name, settings, earlier=arguments.earlier)
            notes = export.write(journal, path, settings)
    except Failure as failure:
        message = f"{failure} {failure.error.hint_in(IN_A_SHELL)}".strip()
        print(f"sagemath-mcp: {printable(message)}", file=sys.stderr)
        return 1
    print(printable("\n".join(notes)))
    return 0


async def _export_if_ahead(name: str, path: str, settings: Settings) -> Sequence[str]:
    """A live session may have steps that the history lacks, as when the disk was full."""
    ours = settings if settings.sandbox == "strict" else Settings(sandbox="off")  # It runs no code.
    for socket in address.all_sockets(settings.home):
        try:
            holder = await Connection.open(socket, ours, "export")
        except (OSError, Refused):  # It is dead, elsewhere, or not for us.
            continue
        async with holder:
            live = (
                (await holder.ask(ReadJournal(name))).journal if name in holder.sessions else None
            )
            if live and [step.id for step in live.steps] != _stored_steps(name, holder, settings):
                written = await holder.export(name, path)
                if error := written.error:
                    raise Failure.carrying(error)
                return written.notes or ()
    return ()


def _stored_steps(name: str, holder: Connection, settings: Settings) -> list[str]:
    try:
        return [s.id for s in export.from_history(settings.home, name, settings, holder.id).steps]
    except Failure:
        return []
