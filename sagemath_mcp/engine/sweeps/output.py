"""A sweep's output file, which is also all that it needs to go on after a kill.

Rows are appended, so a kill can only leave the last one unfinished; that one is dropped and made
again. Any other change writes a new file and renames it. NAME.sweep, beside it, says whose rows they
are, and holds the lock. Nothing is changed until there is a row to add.

These methods block. They use the folder's descriptor and follow no link, because in strict mode the
sweep's own confined code may be changing that folder.
"""

import contextlib
import fcntl
import itertools
import json
import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from ...requests import Map
from ...results import Failure, Row, invalid
from ...settings import Settings, variable_of
from . import formats

VERSION = 1
_FORMATS = {".csv": formats.Csv, ".jsonl": formats.JsonLines}
_PASS_THROUGH = getattr(os, "O_PATH", os.O_RDONLY) | os.O_DIRECTORY | os.O_NOFOLLOW
_ANOTHER_NAME = "Give output another name, or delete the file."


def real_path(request: Map, settings: Settings) -> Path:
    """Return where the rows will go, or raise the Failure that refuses it."""
    given, path = request.output[:500], os.path.join(request.cwd, request.output)
    if not os.path.isabs(path):
        raise invalid(f"output is {given!r}, but must be an absolute path, or one within cwd.")
    real = Path(os.path.realpath(path))
    if real.suffix.lower() not in _FORMATS:
        raise invalid(f"output is {given!r}, but must end in .csv or .jsonl.")
    if settings.sandbox == "strict" and not any(map(real.is_relative_to, settings.sandbox_write)):
        raise invalid(
            f"output is {given!r}, but in strict mode it must lie in a folder that "
            f"{variable_of('sandbox_write')} lists."
        )
    if not os.path.isdir(real.parent):
        raise invalid(f"output is {given!r}, whose folder doesn't exist.")
    return real


class OutputFile:
    def __init__(self, path: Path, sweep: str, retries: bool) -> None:
        """`sweep` is a digest of the texts of the function and the inputs."""
        self.path = path
        self._sweep, self._retries = sweep, retries
        self._format = _FORMATS[path.suffix.lower()]()
        self._label_name = path.name + ".sweep"
        self._open_files = contextlib.ExitStack()
        self._file: BinaryIO | None = None  # Set once it is ready for new rows.
        self._definitions = ""
        self._old_definitions: object = None  # Set if the file has content.
        self._has_dropped_rows = False

    def open(self) -> Iterator[tuple[Row, bool]]:
        """Take the lock. Yield the rows that are there, each with whether it stays."""
        self._folder = _open_folder(self.path.parent)
        self._open_files.callback(os.close, self._folder)
        if self._size_of(self.path.name) and not self._size_of(self._label_name):
            raise self._refusal(f"exists, and no {self._label_name} says that a sweep wrote it")
        self._label = self._open_files.enter_context(self._open(self._label_name))
        try:
            fcntl.flock(self._label, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Failure("busy", f"Another sweep is writing to {self.path} now.") from None
        self._open_files.callback(self._remove_unused_label)
        if not self._size_of(self.path.name):
            return
        try:
            label = json.loads(self._label.read(10_000))
            if label["version"] != VERSION:
                raise self._refusal(
                    f"has version {label['version']!r}; this release reads {VERSION}"
                )
            if label["sweep"] != self._sweep:
                raise self._refusal("is another sweep's, with a different function or inputs")
            self._old_definitions = label["definitions"]
            with self._open(self.path.name) as file:
                for record in self._format.read(file):
                    row = formats.row_of(record)
                    self._has_dropped_rows |= not self._stays(record)
                    yield row, self._stays(record)
        except (KeyError, TypeError, ValueError, RecursionError) as error:
            raise self.unreadable(error) from None

    def unreadable(self, error: Exception) -> Failure:
        return self._refusal(f"is not as a sweep left it ({type(error).__name__}: {error})")

    def check_definitions(self, digest: str) -> list[str]:
        """Return notes."""
        self._definitions = digest
        if self._old_definitions in (None, digest):
            return []
        problem = (
            "was begun when setup, or something that the function uses, was defined differently"
        )
        if not self._retries:
            hint = f"retry=true keeps its good rows all the same. Or start anew: {_ANOTHER_NAME}"
            raise invalid(f"{self.path} {problem}.", hint)
        return [f"{self.path} {problem}. Its good rows were kept."]

    def append(self, records: list[formats.Record]) -> None:
        is_wider = self._format.widen(records)
        if self._file is None:
            self._write_label()
            self._file = self._open_files.enter_context(self._open(self.path.name))
            self._file.truncate(self._format.whole_bytes)
            if not self._format.whole_bytes:
                self._file.write(self._format.heading())
                is_wider = False
        if is_wider or self._has_dropped_rows:
            self._rewrite()
        if not os.path.samestat(os.fstat(self._file.fileno()), self._status_of(self.path.name)):
            raise OSError("it was replaced while the sweep ran")
        self._file.seek(0, os.SEEK_END)
        self._file.write(self._format.encode(records))
        self._file.flush()

    def close(self) -> None:
        with self._open_files:
            if self._file:
                os.fsync(self._file.fileno())

    def _stays(self, record: formats.Record) -> bool:
        return not self._retries or record["status"] == "ok"

    def _write_label(self) -> None:
        """Its length never changes, so one write replaces it whole."""
        label = {"version": VERSION, "sweep": self._sweep, "definitions": self._definitions}
        data = json.dumps(label).encode() + b"\n"
        os.pwrite(self._label.fileno(), data, 0)
        os.ftruncate(self._label.fileno(), len(data))
        os.fsync(self._label.fileno())

    def _remove_unused_label(self) -> None:
        with contextlib.suppress(OSError):  # Someone else has removed it.
            if not self._size_of(self._label_name):
                os.unlink(self._label_name, dir_fd=self._folder)

    def _rewrite(self) -> None:
        assert self._file is not None
        name = self._label_name + ".new"
        with contextlib.suppress(FileNotFoundError):  # Only a kill leaves one.
            os.unlink(name, dir_fd=self._folder)
        new = self._open_files.enter_context(self._open(name))
        os.fchmod(new.fileno(), stat.S_IMODE(os.fstat(self._file.fileno()).st_mode))
        new.write(self._format.heading())
        self._file.seek(0)
        records = self._format.read(self._file)
        kept = filter(self._stays, records) if self._has_dropped_rows else records
        while some := list(itertools.islice(kept, 500)):
            new.write(self._format.encode(some))
        new.flush()
        os.fsync(new.fileno())
        os.replace(name, self.path.name, src_dir_fd=self._folder, dst_dir_fd=self._folder)
        self._file.close()
        self._file, self._has_dropped_rows = new, False

    def _status_of(self, name: str) -> os.stat_result:
        return os.stat(name, dir_fd=self._folder, follow_symlinks=False)

    def _size_of(self, name: str) -> int:
        try:
            status = self._status_of(name)
        except FileNotFoundError:
            return 0
        if not stat.S_ISREG(status.st_mode):
            raise invalid(f"{self.path.with_name(name)} is not a plain file.")
        return status.st_size

    def _open(self, name: str) -> BinaryIO:
        flags = os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW | os.O_NONBLOCK
        return open(os.open(name, flags, 0o666, dir_fd=self._folder), "r+b")

    def _refusal(self, problem: str) -> Failure:
        return invalid(f"{self.path} {problem}. It was left as it is.", _ANOTHER_NAME)


def _open_folder(folder: Path) -> int:
    descriptor = os.open(os.sep, _PASS_THROUGH)
    for name in folder.parts[1:]:
        try:
            inner = os.open(name, _PASS_THROUGH, dir_fd=descriptor)
        finally:
            os.close(descriptor)
        descriptor = inner
    return descriptor
