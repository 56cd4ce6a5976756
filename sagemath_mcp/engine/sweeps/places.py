"""Where a sweep's rows go: the file that `output` names, or else one in the folder `sweeps`."""

import contextlib
import fcntl
import os
import time
from pathlib import Path

from ...system import links
from ...values import sandbox
from ...values.remedies import Advice, Remedy
from ...values.requests import Map
from ...values.results import Failure, invalid
from ...values.settings import Settings
from .output import FORMATS, LOG_SUFFIX

MAX_SWEEP_BYTES = 1 << 30
_MAX_KEPT_BYTES = 1 << 30  # Of earlier sweeps, as another begins.
_MAX_KEPT_SWEEPS = 100


def chosen(request: Map, settings: Settings) -> Path:
    """Return the real path of `output`, or raise the Failure that refuses it."""
    given, path = request.output[:500], os.path.join(request.cwd, request.output)
    if not os.path.isabs(path):
        raise invalid(f"output is {given!r}, but must be an absolute path, or one within cwd.")
    real = Path(os.path.realpath(path))
    if real.suffix.lower() not in FORMATS:
        raise invalid(f"output is {given!r}, but must end in .csv or .jsonl.")
    if not _is_ours(real, settings):
        sandbox.check(settings, "output", request.output, real, to_write=True)
    if not os.path.isdir(real.parent):
        raise invalid(f"output is {given!r}, whose folder doesn't exist.")
    return real


def _is_ours(path: Path, settings: Settings) -> bool:
    """A sweep that had no `output` can go on in the file that it was given."""
    is_in_folder = path.parent == Path(os.path.realpath(settings.home), "sweeps")
    return is_in_folder and os.path.isfile(f"{path}{LOG_SUFFIX}")


def unnamed(job_id: str, settings: Settings, temporary_folder: str) -> Path:
    """Make room for a sweep without `output`, and return its file. This blocks."""
    if settings.history:
        with contextlib.suppress(OSError):  # It is full or read-only.
            settings.home.mkdir(0o700, parents=True, exist_ok=True)
            return _new_file(Path(os.path.realpath(settings.home)), job_id)
    return _new_file(Path(temporary_folder), job_id)


def too_large(path: Path) -> Failure:
    return Failure(
        "limit",
        f"Without `output`, a sweep keeps at most {MAX_SWEEP_BYTES >> 30} GB of rows.",
        hint=[Advice("", Remedy.RESUME_THE_SWEEP, str(path))],
        limit="disk",
    )


def _new_file(parent: Path, job_id: str) -> Path:
    (folder := parent / "sweeps").mkdir(0o700, exist_ok=True)
    if not os.access(folder, os.W_OK):
        raise PermissionError(f"{folder} is read-only")
    with links.opened_folder(folder) as descriptor:
        _prune(os.listdir(folder), descriptor)
    return folder / f"{time.strftime('%Y%m%d-%H%M%S')}-{job_id}.jsonl"


def _prune(entries: list[str], folder: int) -> None:
    """The newest sweep always stays, as does one that is running."""
    sweeps = []
    for log in entries:
        if log[0].isdigit() and log.endswith(".jsonl" + LOG_SUFFIX):
            names, size, changed = (log.removesuffix(LOG_SUFFIX), log), 0, 0
            for name in names:
                with contextlib.suppress(OSError):  # Another Executor may be pruning too.
                    status = os.stat(name, dir_fd=folder, follow_symlinks=False)
                    size, changed = size + status.st_size, max(changed, status.st_mtime_ns)
            sweeps.append((changed, size, names))
    kept_bytes = 0
    for newer, (_, size, names) in enumerate(sorted(sweeps, reverse=True)):
        kept_bytes += size
        if newer and (newer + 1 >= _MAX_KEPT_SWEEPS or kept_bytes > _MAX_KEPT_BYTES):
            with contextlib.suppress(OSError):  # It is locked, or has gone.
                _remove(names, folder)


def _remove(names: tuple[str, str], folder: int) -> None:
    with open(links.open_in(folder, names[1], os.O_RDWR), "rb") as log:
        fcntl.flock(log, fcntl.LOCK_EX | fcntl.LOCK_NB)
        for name in names:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(name, dir_fd=folder)
