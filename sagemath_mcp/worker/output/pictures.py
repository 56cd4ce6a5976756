"""Collect a call's pictures as PNG files, each once, within the limits that the Executor gives."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import io
import itertools
import os
import sys
from collections.abc import Callable, Iterator
from typing import Any

from ...protocol.messages import Evaluate, Message, Picture
from ..patching import when_imported

_BITMAPS = (".png", ".jpg", ".jpeg", ".gif", ".bmp", ".webp")
_MAX_ENTRIES = 2000  # A folder may be huge, and is looked at twice in every call.
_MAX_SIDE = 4000


class Gallery:
    def __init__(self) -> None:
        self.notes: list[str] = []
        self._send: Callable[[Message], None] | None = None
        when_imported("matplotlib.pyplot", self._replace_pyplot_show)
        when_imported("matplotlib.figure", self._watch_savefig)

    def open(
        self, request: Evaluate, folder: str, store: str, send: Callable[[Message], None]
    ) -> None:
        self.notes = []
        self._send, self._store, self._pid = send, store, os.getpid()
        self._max_count, self._max_bytes = request.max_images, request.max_image_bytes
        self._folder = folder
        self._is_project = bool(request.cwd)
        self._seen: set[bytes] = set()
        self._left_out = 0
        self._saved: list[str] = []
        self._before = dict(self._image_files())

    def close(self) -> list[str]:
        """Add the images that the call saved in its working folder, and return the notes."""
        changed = [path for path, mark in self._image_files() if self._before.get(path) != mark]
        for path in dict.fromkeys(self._saved + sorted(changed)):
            name = os.path.relpath(path, self._folder)
            try:
                with open(path, "rb") as file:
                    self.add(file.read(32 * self._max_bytes), name)
            except FileNotFoundError:
                continue
            except Exception as error:
                self.notes.append(f"{name} could not be read as a picture: {type(error).__name__}.")
        if self._left_out:
            self.notes.append(
                f"{self._left_out} more picture(s) were left out: a call returns at most "
                f"{self._max_count}. graphics_array(...) joins several into one."
            )
        self._send = None
        return list(dict.fromkeys(self.notes))

    def add(self, data: bytes, saved_as: str = "") -> None:
        if self._send is None or os.getpid() != self._pid:
            return
        digest = hashlib.sha256(data).digest()
        if digest in self._seen:
            if saved_as:
                self._send(Picture(None, saved_as))
        elif len(self._seen) >= self._max_count:
            self._left_out += 1
        else:
            data = self._as_small_png(data)
            with open(os.path.join(self._store, f"picture-{len(self._seen)}.png"), "wb") as file:
                file.write(data)
            self._send(Picture(len(self._seen), saved_as))
            self._seen.add(digest)

    def add_if_picture(self, value: Any) -> None:
        """Take the pictures that Sage's display manager doesn't know."""
        figure, image = sys.modules.get("matplotlib.figure"), sys.modules.get("PIL.Image")
        if figure and isinstance(value, figure.Figure):
            self._add_figure(value)
        elif image and isinstance(value, image.Image):
            self.add(_png_of(value))

    def _as_small_png(self, data: bytes) -> bytes:
        from PIL import Image

        image = Image.open(io.BytesIO(data))
        original = image.size
        if image.format != "PNG":
            data = _png_of(image)
        while len(data) > self._max_bytes or max(image.size) > _MAX_SIDE:
            side = min(_MAX_SIDE, max(image.size) * 2 // 3)
            image.thumbnail((side, side))
            data = _png_of(image)
        if image.size != original:
            sizes = (*original, *image.size)
            self.notes.append("A picture was scaled down from {}x{} to {}x{}.".format(*sizes))
        return data

    def _image_files(self) -> Iterator[tuple[str, tuple[int, int]]]:
        folders, budget = [self._folder], _MAX_ENTRIES
        while folders and budget > 0:
            with contextlib.suppress(OSError), os.scandir(folders.pop()) as entries:
                for entry in itertools.islice(entries, budget):
                    budget -= 1
                    if entry.name.lower().endswith(_BITMAPS) and entry.is_file(
                        follow_symlinks=False
                    ):
                        status = entry.stat()
                        yield entry.path, (status.st_mtime_ns, status.st_size)
                    elif not self._is_project and entry.is_dir(follow_symlinks=False):
                        folders.append(entry.path)

    def _add_figure(self, figure: Any) -> None:
        if figure.stale or getattr(figure, "_saved_during", None) is not self._seen:
            buffer = io.BytesIO()
            figure.savefig(buffer, format="png", bbox_inches="tight")
            self.add(buffer.getvalue())

    def _replace_pyplot_show(self, pyplot: Any) -> None:
        def show(*arguments: object, **keywords: object) -> None:
            """Return every open figure as a picture, and close it."""
            for number in pyplot.get_fignums():
                self._add_figure(pyplot.figure(number))
            pyplot.close("all")

        pyplot.show = show

    def _watch_savefig(self, module: Any) -> None:
        """Sage's plots are saved through here too. Only now can a PDF or SVG be drawn as a PNG."""
        savefig = module.Figure.savefig

        @functools.wraps(savefig)
        def watched(figure: Any, fname: Any, *arguments: Any, **options: Any) -> None:
            savefig(figure, fname, *arguments, **options)
            if self._send is None or not isinstance(fname, (str, os.PathLike)):
                return
            path = os.path.abspath(fname)
            if not path.startswith(self._folder + os.sep) or not os.path.isfile(path):
                return
            if path.lower().endswith(_BITMAPS):
                self._saved.append(path)
            elif len(self._seen) >= self._max_count:
                self._left_out += 1
            else:
                buffer = io.BytesIO()
                kept = {k: v for k, v in options.items() if k not in ("backend", "metadata")}
                savefig(figure, buffer, **{**kept, "format": "png"})
                self.add(buffer.getvalue())
            # Any later change marks the figure stale again, and then it counts as a new picture.
            figure.stale, figure._saved_during = False, self._seen

        module.Figure.savefig = watched
        module.Figure.show = lambda figure, warn=True: self._add_figure(figure)


def _png_of(image: Any) -> bytes:
    buffer = io.BytesIO()
    (image if image.mode in ("RGB", "RGBA", "L", "P") else image.convert("RGB")).save(buffer, "PNG")
    return buffer.getvalue()
