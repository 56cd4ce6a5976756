"""Nobody gains a right by sending a request to another Executor."""

from pathlib import Path

from ..settings import Settings


def excess(theirs: Settings, ours: Settings) -> str | None:
    """Name something that code may do under their settings, but not under ours."""
    if ours.sandbox != "strict":
        return None
    if theirs.sandbox != "strict":
        return "run without a sandbox"
    for verb, folders, allowed in (
        ("write", theirs.sandbox_write, ours.sandbox_write),
        ("read", theirs.sandbox_read, ours.sandbox_read + ours.sandbox_write),
    ):
        for folder in folders:
            if not any(map(Path(folder).is_relative_to, allowed)):
                return f"{verb} {folder}"
    for name in theirs.pass_environment:
        if name not in ours.pass_environment:
            return f"read the variable {name}"
    return None
