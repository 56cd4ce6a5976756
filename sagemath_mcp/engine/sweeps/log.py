"""NAME.sweep: every row as it was computed. The user's file is made from this, and never the reverse.

It is JSON lines, and only grows, so a kill can only leave its last line unfinished. A header says
whose rows they are. A later header replaces an earlier one, and a later row one of the same index.
Version 1 was a header alone.
"""

import os
from collections.abc import Iterable, Iterator
from typing import BinaryIO

import msgspec

from ...values.results import Row
from .ledger import Numbers

VERSION = 2
MAX_LINE_BYTES = 1 << 30


class Header(msgspec.Struct):
    version: int
    sweep: str  # A digest of the texts of the function and the inputs.
    definitions: dict[str, str] | str  # Digests by name. Version 1 has one for all.


class Entry(msgspec.Struct, omit_defaults=True, gc=False):
    row: Row
    columns: dict[str, str] = {}  # Of a result that is a dict.
    mark: int | None = None  # The input's fingerprint. A row from version 1 has none.
    is_doubted: bool = False  # It is from version 1, and may not hold its exact value.


class OtherVersion(Exception):
    pass


class _Version(msgspec.Struct):
    version: int


_ENTRY, _ENCODER = msgspec.json.Decoder(Entry), msgspec.json.Encoder()


class Log:
    """Its methods raise ValueError for what no sweep wrote."""

    def __init__(self, file: BinaryIO) -> None:
        self.header: Header | None = None
        self._file = file
        self._size = 0  # Up to the end of the last whole line that counts.
        self._places = Numbers("q")  # Of each index's latest row. A header lies at 0.
        self._earlier_places: dict[int, list[int]] = {}

    def read(self) -> None:
        self._places, self._earlier_places = Numbers("q"), {}
        self._file.seek(place := 0)
        while (line := self._file.readline(MAX_LINE_BYTES)).endswith(b"\n"):
            if line.startswith(b'{"row"') and self.header:
                self._note(_ENTRY.decode(line).row.index, place)
            else:
                if (version := msgspec.json.decode(line, type=_Version).version) > VERSION:
                    raise OtherVersion(version)
                self.header = msgspec.json.decode(line, type=Header)
            place += len(line)
            # Rows after a header of version 1 are from a conversion that was cut short.
            if not self._size or (self.header and self.header.version == VERSION):
                self._size = place
        if not self.header:
            raise ValueError("it has no header")

    def _note(self, index: int, place: int) -> None:
        if index < 0:
            raise ValueError("a row has no index")
        if earlier := self._places[index]:
            self._earlier_places.setdefault(index, []).append(earlier)
        self._places[index] = place

    def indexes(self) -> Iterator[int]:
        return self._places.indexes()

    def latest(self, index: int) -> Entry:
        return self._entry_at(self._places[index])

    def versions(self, index: int) -> list[Entry]:
        """The latest comes first."""
        places = [self._places[index], *reversed(self._earlier_places.get(index, ()))]
        return [self._entry_at(place) for place in places if place]

    def _entry_at(self, place: int) -> Entry:
        self._file.seek(place)
        return _ENTRY.decode(self._file.readline(MAX_LINE_BYTES))

    def begin_anew(self) -> None:
        self._size, self.header = 0, None

    def append(self, lines: Iterable[Entry | Header]) -> None:
        """`read` finds these. They are on the disk at the end, so the user's file is never ahead."""
        self._file.truncate(self._size)
        self._file.seek(self._size)
        self._file.writelines(_ENCODER.encode(line) + b"\n" for line in lines)
        self._file.flush()
        os.fsync(self._file.fileno())
        self._size = self._file.tell()
