"""Copy pictures out of a worker's folder, and prune old ones."""

import contextlib
import os
import stat
import time
from collections.abc import Callable
from pathlib import Path

from ...system import links
from ...values.results import Image

MAX_IMAGES = 8
MAX_IMAGE_BYTES = 5_000_000  # Of a file. The server makes its own copies fit a reply.
MAX_TOTAL_BYTES = MAX_IMAGES * MAX_IMAGE_BYTES

_MAX_KEPT_FILES = 500
_MAX_KEPT_BYTES = 100 << 20
_MAX_ANIMATION_BYTES = 20 << 20
_CLOCK_SLACK_SECONDS = 10
_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"


def read_picture(folder: str, number: int) -> bytes:
    data = _take(os.path.join(folder, f"picture-{number}.png"), MAX_IMAGE_BYTES)
    if not data.startswith(_PNG_SIGNATURE):
        raise OSError("it is not a PNG file within the size limit")
    return data


def keep_animation(folder: str, number: int, image: Image) -> list[str]:
    """If the picture shows an animation's frames, put the GIF beside it. Return notes."""
    path = Path(image.path).with_suffix(".gif")
    try:
        data = _take(os.path.join(folder, f"picture-{number}.gif"), _MAX_ANIMATION_BYTES)
        if not data.startswith(b"GIF8"):
            raise OSError(f"it is not a GIF file of at most {_MAX_ANIMATION_BYTES >> 20} MB")
        _write_new(path.parent.resolve() / path.name, data)
    except FileNotFoundError:
        return []
    except OSError as error:
        return [f"The animation of picture {number + 1} was not kept: {error}."]
    return [f"Picture {number + 1} shows frames of an animation, which is saved as {path}"]


def _take(path: str, max_bytes: int) -> bytes:
    """The worker could have put anything under that name: a link, a pipe, a huge file."""
    with open(path, "rb", opener=links.opener) as file:
        is_file = stat.S_ISREG(os.fstat(file.fileno()).st_mode)
        data = file.read(max_bytes + 1) if is_file else b""
    os.unlink(path)
    return data if len(data) <= max_bytes else b""


def _write_new(path: Path, data: bytes) -> None:
    with open(path, "xb", opener=links.opener) as file:
        file.write(data)


class ImageStore:
    def __init__(self, home: Path | None, temporary_folder: Callable[[], str]) -> None:
        """Without a home folder, pictures last as long as the Executor."""
        self._home, self._temporary_folder = home, temporary_folder

    def save(self, name: str, data: bytes) -> Image:
        if self._home:
            with contextlib.suppress(OSError):  # It is full or read-only.
                self._home.mkdir(0o700, parents=True, exist_ok=True)
                folder = self._home / "images"
                return _save(folder, folder.resolve(), name, data)
        folder = Path(self._temporary_folder(), "images")  # Code can put a link in its place.
        return _save(folder, folder, name, data)


def _save(folder: Path, real: Path, name: str, data: bytes) -> Image:
    folder.mkdir(0o700, exist_ok=True)
    path = folder / f"{time.strftime('%Y%m%d-%H%M%S')}-{name}.png"
    _write_new(real / path.name, data)
    _prune(folder, path)
    return Image(mime_type="image/png", path=str(path))


def _prune(folder: Path, newest: Path) -> None:
    """Names hold local time, which can go back. So can the clock, which dates files ahead of now."""
    files, now = [], newest.stat().st_mtime
    for path in (*folder.glob("[0-9]*-*.png"), *folder.glob("[0-9]*-*.gif")):
        with contextlib.suppress(OSError):  # Another Executor may be pruning too.
            status = path.stat()
            is_past = status.st_mtime <= now + _CLOCK_SLACK_SECONDS
            files.append((path == newest, is_past, status.st_mtime_ns, path, status.st_size))
    kept_bytes = 0
    for count, (*_, path, size) in enumerate(sorted(files, reverse=True), 1):
        kept_bytes += size
        if count > _MAX_KEPT_FILES or kept_bytes > _MAX_KEPT_BYTES:
            with contextlib.suppress(OSError):  # Likewise.
                path.unlink()
