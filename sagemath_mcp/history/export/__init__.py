"""Write a session's journal as a notebook, a script or Markdown."""

import os

from ...results import Failure, invalid
from ...settings import Settings
from ..journal import Journal
from . import documents, files
from .recovery import from_history
from .scripts import script, script_notes

__all__ = ["from_history", "script", "write"]


def write(journal: Journal, path: str, settings: Settings) -> list[str]:
    """Return notes on what was written, or raise the Failure that says why nothing was."""
    suffix = os.path.splitext(path)[1].lower()
    if not os.path.isabs(path) or suffix not in (".ipynb", ".sage", ".md"):
        raise invalid(
            f"path is {path[:500]!r}, but must be the absolute path of an .ipynb, .sage or .md file."
        )
    if not journal.steps:
        raise invalid(f"Session {journal.session!r} has no steps to export.")
    if suffix == ".sage":
        text, notes = f"# {files.STAMP}\n{script(journal)}", script_notes(journal)
    else:
        text, notes = (documents.markdown if suffix == ".md" else documents.notebook)(journal)
    try:
        files.write(path, text, settings)
    except OSError as error:
        raise Failure("invalid", f"{path[:500]} can't be written: {error.strerror}.") from None
    count = len(journal.steps)
    return [f"Wrote {count} step{'s' * (count != 1)} to {path}", *notes]
