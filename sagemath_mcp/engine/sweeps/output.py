"""A sweep's output file, and its log beside it, which also holds the lock.

Rows go into the log, and are then appended to the file. Any other change writes a new file and renames
it. A file that someone else has saved meanwhile is left alone until the sweep ends. Nothing is changed
until there is a row to add.

These methods block. They use the folder's descriptor and follow no link, because the sweep's own
confined code may be changing that folder.
"""

import contextlib
import fcntl
import itertools
import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, TextIO

from ...system import links
from ...values.remedies import Advice, Remedy
from ...values.results import Failure, invalid
from ...values.text import first_few
from . import first_version, formats, merging
from .log import VERSION, Entry, Header, Log, OtherVersion

FORMATS = {".csv": formats.Csv, ".jsonl": formats.JsonLines}
LOG_SUFFIX = ".sweep"

_ANOTHER_NAME = "Give output another name, or delete the file."
_MAX_NAMED = 8
_SMALL_BYTES = 1 << 20


class OutputFile:
    def __init__(self, path: Path, sweep: str, *, retries: bool) -> None:
        """`sweep` is a digest of the texts of the function and the inputs."""
        self.path = path
        self.size = 0  # Of both files, since the last append.
        self._sweep, self._retries = sweep, retries
        self._format = FORMATS[path.suffix.lower()]()
        self._log_name = path.name + LOG_SUFFIX
        self._open_files = contextlib.ExitStack()
        self._old: Header | None = None
        self._new: Header | None = None
        self._has_begun = False
        self._as_we_know_it: tuple[int, ...] | None = None  # None if there is no file.
        self._needs_rewriting = True  # Before anything is appended.
        self._rewritten_size = 0
        self._is_behind = False  # The log has rows that only a rewriting will bring in.
        self._to_replace: set[int] = set()  # Rows of the file that are to run again.

    @property
    def has_first_version(self) -> bool:
        return self._old is not None and self._old.version < VERSION

    def open(self) -> Iterator[tuple[Entry, bool]]:
        """Take the lock. Yield the rows that are there, each with whether it stays."""
        self._folder = self._open_files.enter_context(links.opened_folder(self.path.parent))
        if self._size_of(self.path.name) and not self._size_of(self._log_name):
            raise self._refusal(f"exists, and no {self._log_name} says that a sweep wrote it")
        file = self._open_files.enter_context(self._open(self._log_name, os.O_CREAT))
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Failure("busy", f"Another sweep is writing to {self.path} now.") from None
        self._open_files.callback(self._remove_unused_log)
        self._log, self._as_we_know_it = Log(file), self._signature()
        if not self._as_we_know_it or not self._size_of(self._log_name):
            return  # Deleting the file is the way to start anew.
        with self._refusing():
            self._log.read()
            assert self._log.header is not None
            if self._log.header.sweep != self._sweep:
                if not self._size_of(self.path.name):
                    return
                raise self._refusal("is another sweep's, with a different function or inputs")
            self._old = self._log.header
            for entry in self._entries():
                stays = not entry.is_doubted and (entry.row.status == "ok" or not self._retries)
                if not stays:
                    self._to_replace.add(entry.row.index)
                yield entry, stays

    def _entries(self) -> Iterator[Entry]:
        if self.has_first_version:
            with self._reading() as file:
                yield from first_version.Rows(self._format.read(file), self._format)
        else:
            self._needs_rewriting = self._differs_from_log()
            yield from map(self._log.latest, self._log.indexes())

    def check_definitions(self, definitions: dict[str, str], first_digest: str) -> list[str]:
        """Return notes."""
        self._new = Header(VERSION, self._sweep, definitions)
        old = self._old.definitions if self._old else definitions
        if old in (definitions, first_digest):
            return []
        changed = ["setup, or something that the function uses"]
        if isinstance(old, dict):
            changed = [name for name in old | definitions if old.get(name) != definitions.get(name)]
        names = first_few(changed, _MAX_NAMED)
        problem = f"{self.path} was begun when this was defined differently: {names}."
        if not self._retries:
            hint = [Advice("", Remedy.RETRY_THE_SWEEP), Advice(f"Or start anew: {_ANOTHER_NAME}")]
            raise invalid(problem, hint)
        return [f"{problem} Its good rows were kept."]

    def append(self, entries: list[Entry]) -> None:
        if not self._has_begun:
            self._begin()
        self._log.append(entries)
        new = [entry for entry in entries if entry.row.index not in self._to_replace]
        records = list(map(self._format.record_of, new))
        if any(map(self._format.lacks_columns, records)):
            # So that all the rewriting costs no more than twice the last one.
            self._is_behind = True
            self._needs_rewriting |= (
                self.size < _SMALL_BYTES or self.size > 2 * self._rewritten_size
            )
        self._is_behind |= len(new) < len(entries)
        if self._signature() != self._as_we_know_it:
            self._is_behind = True
        elif self._needs_rewriting:
            self._rewritten_size = self.size
            self._rewrite()
        else:
            with self._open(self.path.name, os.O_APPEND) as file:
                file.write(self._format.encode(records).encode())
            self._as_we_know_it = self._signature()
        self.size = self._size_of(self.path.name) + self._size_of(self._log_name)

    def close(self) -> None:
        with self._open_files:
            if self._has_begun and (self._is_behind or self._signature() != self._as_we_know_it):
                self._rewrite()

    def _begin(self) -> None:
        assert self._new is not None
        if self.has_first_version:
            with self._refusing(), self._reading() as file:
                rows = first_version.Rows(self._format.read(file), self._format)
                self._log.append(rows)
            if cut := len(rows.cut_off.encode(errors="surrogateescape")):
                with self._open(self.path.name) as written:
                    written.truncate(self._size_of(self.path.name) - cut)
            self._as_we_know_it = self._signature()
        elif not self._old:
            self._log.begin_anew()
        if self._new != self._old:
            self._log.append([self._new])
        self._has_begun = True

    def _differs_from_log(self) -> bool:
        """This also finds all the columns."""
        form, differs = self._format, False
        for text, record in self._merged():
            if record and form.lacks_columns(record):
                form.widen(record)
            differs = differs or record is None or text != form.encode([record])
        return differs or form.heading() != form.heading_as_read

    def _merged(self) -> Iterator[tuple[str, formats.Record | None]]:
        if not self._size_of(self.path.name):
            yield from merging.merged((), self._log, self._format)
            return
        with self._reading() as file:
            yield from merging.merged(self._format.read(file), self._log, self._format)

    def _rewrite(self) -> None:
        name, before = self._log_name + ".new", self._signature()
        with self._refusing():
            self._log.read()
            if self._differs_from_log() or before is None:
                try:
                    self._write_merged(name)
                    if self._signature() != before:
                        raise self._refusal(
                            "was saved just as the sweep wrote it", "Send it again."
                        )
                    os.replace(
                        name, self.path.name, src_dir_fd=self._folder, dst_dir_fd=self._folder
                    )
                finally:
                    self._remove(name)
        self._as_we_know_it = self._signature()
        self._needs_rewriting = self._is_behind = False

    def _write_merged(self, name: str) -> None:
        self._remove(name)  # Only a kill leaves one.
        with self._open(name, os.O_CREAT | os.O_EXCL) as new:
            with contextlib.suppress(FileNotFoundError):  # This is the first.
                os.fchmod(new.fileno(), stat.S_IMODE(self._status_of(self.path.name).st_mode))
            new.write(self._format.heading().encode(errors="surrogateescape"))
            records = (record for _, record in self._merged() if record)
            while some := list(itertools.islice(records, 500)):
                new.write(self._format.encode(some).encode(errors="backslashreplace"))
            new.flush()
            os.fsync(new.fileno())

    @contextlib.contextmanager
    def _refusing(self) -> Iterator[None]:
        try:
            yield
        except merging.Edited as edit:
            hint = "Undo that, and keep notes in columns of your own. Or take that line out"
            if not self.has_first_version:
                hint += f": rows that the file lacks are written again from {self._log_name}"
            raise self._refusal(f"can't go on: its {edit}", f"{hint}.") from None
        except OtherVersion as version:
            raise self._refusal(f"has version {version}; this release reads {VERSION}") from None
        except ValueError as error:
            raise self._refusal(f"has a damaged {self._log_name} ({error})") from None

    def _remove_unused_log(self) -> None:
        with contextlib.suppress(OSError):  # Someone else has removed it.
            if not self._size_of(self._log_name):
                self._remove(self._log_name)

    def _remove(self, name: str) -> None:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(name, dir_fd=self._folder)

    def _signature(self) -> tuple[int, ...] | None:
        try:
            status = self._status_of(self.path.name)
        except FileNotFoundError:
            return None
        return status.st_ino, status.st_size, status.st_mtime_ns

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

    def _open(self, name: str, flags: int = 0) -> BinaryIO:
        return open(links.open_in(self._folder, name, os.O_RDWR | flags), "r+b")

    def _reading(self) -> TextIO:
        """It is opened for writing too, so that a read-only one fails at once."""
        descriptor = links.open_in(self._folder, self.path.name, os.O_RDWR)
        return open(descriptor, encoding="utf-8", errors="surrogateescape", newline="")

    def _refusal(self, problem: str, hint: str = _ANOTHER_NAME) -> Failure:
        return invalid(f"{self.path} {problem}. It was left as it is.", hint)
