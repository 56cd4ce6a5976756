"""Copy pictures out of a worker's folder, and prune old ones."""

import contextlib
import os
import stat
import time
from collections.abc import Callable
from pathlib import Path

from ...results import Image

MAX_IMAGES = 8
MAX_IMAGE_BYTES = 1_000_000
MAX_TOTAL_BYTES = 5_000_000  # With base64 and the texts, a reply stays under clients' 10 MiB.

_MAX_KEPT_FILES = 500
_MAX_KEPT_BYTES = 100 << 20
_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"


def read_picture(folder: str, number: int) -> bytes:
    """The worker could have put anything under that name: a link, a pipe, a huge file."""
    path = os.path.join(folder, f"picture-{number}.png")
    with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
        is_file = stat.S_ISREG(os.fstat(file.fileno()).st_mode)
        data = file.read(MAX_IMAGE_BYTES + 1) if is_file else b""
    os.unlink(path)
    if len(data) > MAX_IMAGE_BYTES or not data.startswith(_PNG_SIGNATURE):
        raise OSError("it is not a PNG file within the size limit")
    return data


class ImageStore:
    def __init__(self, home: Path | None, temporary_folder: Callable[[], str]) -> None:
        """Without a home folder, pictures last as long as the Executor."""
        self._home, self._temporary_folder = home, temporary_folder

    def save(self, name: str, data: bytes) -> Image:
        if self._home:
            with contextlib.suppress(OSError):
                return _save(self._home, name, data)
        return _save(Path(self._temporary_folder()), name, data)


def _save(parent: Path, name: str, data: bytes) -> Image:
    parent.mkdir(0o700, parents=True, exist_ok=True)
    folder = parent / "images"
    folder.mkdir(0o700, exist_ok=True)
    path = folder / f"{time.strftime('%Y%m%d-%H%M%S')}-{name}.png"
    path.write_bytes(data)
    _prune(folder)
    return Image(mime_type="image/png", path=str(path))


def _prune(folder: Path) -> None:
    kept_bytes = 0
    for count, path in enumerate(sorted(folder.glob("[0-9]*-*.png"), reverse=True), 1):
        with contextlib.suppress(OSError):  # Another Executor may be pruning too.
            kept_bytes += path.stat().st_size
            if count > _MAX_KEPT_FILES or kept_bytes > _MAX_KEPT_BYTES:
                path.unlink()
