"""Write an export without harming any other file.

Each export carries a stamp with its format and a digest of its text. A file whose digest is right is
an export that nobody has edited, and only such a file is replaced.
"""

import contextlib
import functools
import hashlib
import os
import re
import stat
from pathlib import Path
from typing import BinaryIO

from ...syntax import notebooks, paste
from ...syntax.scripts import EXPORT_LEAD
from ...system import links
from ...values import sandbox
from ...values.results import encodable, invalid
from ...values.settings import Settings

_LEAD = EXPORT_LEAD + "format 1, digest "
STAMP = _LEAD + "0" * 16  # It must come before any of the user's text.
_STAMPED = re.compile(re.escape(_LEAD.encode()) + b"[0-9a-f]{16}")
_MAX_EXPORT_BYTES = 1 << 30
_MAX_LOADED_BYTES = 20 << 20  # For one step, whose record must fit the history.


def _stamped(data: bytes) -> bytes:
    blank = _STAMPED.sub(STAMP.encode(), data, count=1)
    stamp = _LEAD + hashlib.sha256(blank).hexdigest()[:16]
    return blank.replace(STAMP.encode(), stamp.encode(), 1)


def stamped(text: str) -> str:
    return _stamped(encodable(text).encode()).decode()


def loaded_exports(paths: dict[str, str], settings: Settings) -> dict[str, str]:
    """Return the texts of those files that export may replace, and the code of notebooks.

    The paths are a worker's word.
    """
    texts, room = {}, _MAX_LOADED_BYTES
    for name, path in paths.items():
        with contextlib.suppress(OSError, ValueError):  # It has gone, or is no export.
            real = os.path.realpath(path)
            if sandbox.allows(settings, real, to_write=False):
                with open(real, "rb", opener=links.opener) as file:
                    data = file.read(room) or b""
                if notebooks.is_notebook(path):
                    code = "\n".join(
                        map(paste.as_script, notebooks.code_cells(path, data).values())
                    )
                    texts[name], room = encodable(code) + "\n", max(room - len(code), 0)
                elif _STAMPED.search(data[:500]) and _stamped(data) == data:
                    texts[name], room = data.decode().partition("\n")[2], room - len(data)
    return texts


def write(path: str, text: str, settings: Settings) -> None:
    real = Path(os.path.realpath(path))
    sandbox.check(settings, "path", path, real, to_write=True)
    with links.opened_folder(real.parent) as folder:
        opener = functools.partial(links.open_in, folder)
        try:
            mode = os.lstat(real.name, dir_fd=folder).st_mode
        except FileNotFoundError:
            mode = 0
        if mode and not stat.S_ISREG(mode):
            raise invalid(f"{path} exists, and is not a file.")
        if mode:
            with open(real.name, "rb", opener=opener) as old:
                _check_replaceable(path, old)
        name = f".export-{os.urandom(4).hex()}" if mode else real.name
        with contextlib.ExitStack() as on_failure:
            with open(name, "xb", opener=opener) as file:
                on_failure.callback(os.unlink, name, dir_fd=folder)
                if mode:
                    os.fchmod(file.fileno(), stat.S_IMODE(mode))
                file.write(stamped(text).encode())
            os.replace(name, real.name, src_dir_fd=folder, dst_dir_fd=folder)
            on_failure.pop_all()


def _check_replaceable(path: str, old: BinaryIO) -> None:
    start = old.read(500)
    if not _STAMPED.search(start):
        raise invalid(f"{path} exists, and export didn't write it.", "Choose another name.")
    data = start + old.read(_MAX_EXPORT_BYTES)
    if _stamped(data) != data:
        raise invalid(f"{path} has been edited since export wrote it.", "Choose another name.")
