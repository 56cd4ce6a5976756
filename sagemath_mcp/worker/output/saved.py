"""Find the images that a call saved in its working folder.

A temporary folder is the call's alone, so all that changed there is its work. Other calls may share
a `cwd`, so there an image counts only if this process or a fork wrote it, or if the call started a
program and named the file.
"""

from __future__ import annotations

import contextlib
import itertools
import os
import re
import sys
from collections.abc import Iterator
from typing import Any

BITMAPS = (".png", ".jpg", ".jpeg", ".gif", ".bmp", ".webp")

_MAX_ENTRIES = 2000  # A folder may be huge, and is looked at twice in every call.
_STARTS = frozenset({"subprocess.Popen", "os.system", "os.posix_spawn", "os.forkpty", "os.exec"})
_EVENTS = _STARTS | {"open", "os.rename"}


class SavedImages:
    def __init__(self) -> None:
        self._is_listening = False
        self._log = ""  # A file, so that forks can add to it. Empty while nothing is recorded.
        self._has_programs = False

    def begin(self, folder: str, code: str, store: str, *, is_shared: bool) -> None:
        self.folder, self.is_shared = folder, is_shared
        self._commands = [code]
        self._figures: dict[str, bytes | None] = {}
        self._before = dict(self._scan())
        if is_shared:
            self._log = os.path.join(store, "written")
            if not self._is_listening:  # A hook is for good and costs time, so only with a `cwd`.
                self._is_listening = True
                sys.addaudithook(self._hear)

    def add_figure(self, path: str, data: bytes | None) -> None:
        """With `data`, another call that saves under the same name can't change this picture."""
        self._figures[path] = data

    def end(self) -> dict[str, bytes | None]:
        """Return each image's path, and its content if that is known."""
        changed = sorted(path for path, mark in self._scan() if self._before.get(path) != mark)
        if self.is_shared:
            written = self._take_log()
            changed = [p for p in changed if os.path.realpath(p) in written or self._was_named(p)]
        return {**self._figures, **{path: self._figures.get(path) for path in changed}}

    def _hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event not in _EVENTS or not self._log:
            return
        with contextlib.suppress(Exception):  # It would surface in the caller's own `open`.
            if event in _STARTS:
                self._has_programs = True
                if len(self._commands) < _MAX_ENTRIES:
                    self._commands.append(str(arguments[:2]))
            elif event == "os.rename":
                self._record(arguments[1])
            elif arguments[2] & os.O_ACCMODE != os.O_RDONLY:
                self._record(arguments[0])

    def _record(self, file: Any) -> None:
        if not isinstance(file, int) and os.fsdecode(file).lower().endswith(BITMAPS):
            path = os.path.abspath(os.fsdecode(file))
            if path in self._figures:
                self._figures[path] = None
            with open(self._log, "ab") as log:
                log.write(os.fsencode(os.path.realpath(path)) + b"\0")

    def _take_log(self) -> set[str]:
        path, self._log = self._log, ""
        try:
            with open(path, "rb") as log:
                os.unlink(path)
                return set(os.fsdecode(log.read()).split("\0"))
        except OSError:  # No image was written.
            return set()

    def _was_named(self, path: str) -> bool:
        name = re.compile(rf"(?<![\w.-]){re.escape(os.path.basename(path))}")
        return self._has_programs and any(map(name.search, self._commands))

    def _scan(self) -> Iterator[tuple[str, tuple[int, int]]]:
        folders, budget = [self.folder], _MAX_ENTRIES
        while folders and budget > 0:
            # The call may have removed the folder, or its right to read it.
            with contextlib.suppress(OSError), os.scandir(folders.pop()) as entries:
                for entry in itertools.islice(entries, budget):
                    budget -= 1
                    is_image = entry.name.lower().endswith(BITMAPS)
                    if is_image and entry.is_file(follow_symlinks=False):
                        status = entry.stat()
                        yield entry.path, (status.st_mtime_ns, status.st_size)
                    elif not self.is_shared and entry.is_dir(follow_symlinks=False):
                        folders.append(entry.path)
