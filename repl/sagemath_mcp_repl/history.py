"""The entries typed at the prompt, kept between runs. docs/repl.md describes the file."""

import contextlib
import functools
import json
import logging
import os
from collections.abc import Iterator
from pathlib import Path

from prompt_toolkit.history import History

FILE_NAME = "repl-history"
HEADER = b"# sagemath-mcp repl history, version 1\n"

_MAX_LOADED_BYTES = 2 << 20


class StoredHistory(History):
    """The file is only ever appended to, so that several REPLs can share it."""

    def __init__(self, home: Path) -> None:
        super().__init__()
        self._path = home / FILE_NAME
        self._is_usable = True

    def load_history_strings(self) -> Iterator[str]:
        lines: list[bytes] = []
        is_first_run = contextlib.suppress(FileNotFoundError)
        with self._giving_up_on_faults(), is_first_run, self._path.open("rb") as file:
            _check_header(file.readline(200))
            file.seek(max(file.seek(0, os.SEEK_END) - _MAX_LOADED_BYTES, 0))
            lines = file.read().split(b"\n")[1:]  # Without the header, or a line's tail.
        for line in reversed(lines):
            if line.startswith(b'"'):
                with contextlib.suppress(ValueError):  # A full disk may have cut it short.
                    yield json.loads(line)

    def store_string(self, string: str) -> None:
        if not self._is_usable:
            return
        with self._giving_up_on_faults():
            self._path.parent.mkdir(0o700, parents=True, exist_ok=True)
            with open(self._path, "a+b", opener=functools.partial(os.open, mode=0o600)) as file:
                file.seek(0)
                lead = HEADER
                if header := file.readline(200):
                    _check_header(header)
                    file.seek(-1, os.SEEK_END)
                    lead = b"" if file.read(1) == b"\n" else b"\n"
                file.write(lead + json.dumps(string).encode() + b"\n")

    @contextlib.contextmanager
    def _giving_up_on_faults(self) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError) as error:
            if self._is_usable:
                reason = getattr(error, "strerror", None) or error
                logging.getLogger(__name__).warning(
                    "Entries are not being saved in %s: %s.", self._path, reason
                )
            self._is_usable = False


def _check_header(line: bytes) -> None:
    if line and line.rstrip() != HEADER.rstrip():
        found = line.decode(errors="replace").strip()
        raise ValueError(f"this release reads version 1, but the file begins with {found!r}")
