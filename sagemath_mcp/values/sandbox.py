"""What the `sandbox` setting means for a path. The server does nothing for a caller that code may not."""

import os

from ..system import hidden, landlock
from .results import invalid
from .settings import Settings, variable_of

NO_LANDLOCK = "the guard needs Landlock (Linux 5.13), which this system lacks or has turned off"


def is_guard_possible() -> bool:
    return landlock.abi() > 0


def in_force(settings: Settings) -> str:
    """Strict mode refuses to run where it can't be given. The guard, as a default, gives way."""
    return "off" if settings.sandbox == "guarded" and not is_guard_possible() else settings.sandbox


def shown_folders(settings: Settings) -> list[str]:
    """Those in our home folder whose paths we give out."""
    return [str(settings.home / name) for name in ("images", "sweeps")]


def tool_folders(settings: Settings) -> list[str]:
    return [*dict.fromkeys(settings.tool_folders)] or [str(settings.home / "tools")]


def hidden_by(settings: Settings) -> hidden.Hidden:
    shown = map(os.path.realpath, [*shown_folders(settings), *tool_folders(settings)])
    plain = hidden.Hidden(str(settings.home), (), ())
    readable = [*settings.sandbox_read, *(path for path in shown if path not in plain.divided)]
    return hidden.Hidden(plain.ours, readable, settings.sandbox_write)


def allows(settings: Settings, real: str | os.PathLike[str], *, to_write: bool) -> bool:
    path, mode = os.fspath(real), in_force(settings)
    if mode == "strict":
        return hidden.lies_in(path, _listed(settings, to_write=to_write))
    if mode == "off" or not hidden.Hidden(str(settings.home), (), ()).has(path):
        return True  # As for nearly every path, at half the cost.
    return not hidden_by(settings).forbids(path, to_write=to_write)


def allows_all_of(settings: Settings, real: str, *, to_write: bool) -> bool:
    """An ordinary folder may have hidden ones below it."""
    if in_force(settings) == "guarded" and real in hidden_by(settings).divided:
        return hidden.lies_in(real, _listed(settings, to_write=to_write))
    return allows(settings, real, to_write=to_write)


def has_own_rule(settings: Settings, run_folder: str) -> bool:
    """Under the guard, an Executor's temporary folder needs one only if no folder above can have it."""
    if in_force(settings) != "guarded":
        return settings.sandbox == "strict"
    return not hidden_by(settings).takes_new_entries(os.path.dirname(run_folder))


def _listed(settings: Settings, *, to_write: bool) -> tuple[str, ...]:
    return settings.sandbox_write + (() if to_write else settings.sandbox_read)


def check(
    settings: Settings, argument: str, given: str, real: str | os.PathLike[str], *, to_write: bool
) -> None:
    """Raise the Failure that refuses an argument, if code could not use its real path."""
    if allows(settings, real, to_write=to_write):
        return
    keys = ("sandbox_write",) if to_write else ("sandbox_read", "sandbox_write")
    start = f"{argument} is {given[:500]!r}, but"
    if settings.sandbox == "strict":
        lists = " or ".join(map(variable_of, keys))
        raise invalid(f"{start} in strict mode it must lie in a folder that {lists} lists.")
    raise invalid(f"{start} the guard hides that place.", hidden.advice(os.fspath(real)))
