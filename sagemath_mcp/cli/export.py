"""`export`: write a session from the history to a file. It needs no Sage."""

import argparse
import os
import sys

from ..history import export
from ..results import Failure
from ..settings import Settings
from ..text import printable


def main(arguments: argparse.Namespace) -> int:
    settings = Settings()
    try:
        journal = export.from_history(
            settings.home, arguments.session, settings, earlier=arguments.earlier
        )
        notes = export.write(journal, os.path.abspath(arguments.file), settings)
    except Failure as failure:
        message = f"{failure} {failure.error.hint or ''}".strip()
        print(f"sagemath-mcp: {printable(message)}", file=sys.stderr)
        return 1
    print(printable("\n".join(notes)))
    return 0
