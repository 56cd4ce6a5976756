"""Rows as CSV and as JSON lines. A record is a row's fields, and its further columns by name."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

from ...results import Row

FIELDS = ("index", "input", "status", "result", "error", "seconds")

_MAX_RECORD_BYTES = 1 << 30
_FORMULA = re.compile(r"'*(?:\s*[=+\-@]|[\t\r])")
_NUMBER = re.compile(r"-\d+(?:\.\d*)?(?:e[+-]?\d+)?")

Record = dict[str, Any]


def record_of(row: Row, columns: dict[str, str]) -> Record:
    record = dict(vars(row))
    for name, text in columns.items():
        while name in record or not name:
            name = f"result_{name}"
        record[name] = text
    return record


def row_of(record: Record) -> Row:
    """Raises KeyError, TypeError or ValueError for what no sweep wrote."""
    index, status = int(record["index"]), record["status"]
    if index < 0 or status not in ("ok", "error", "timeout"):
        raise ValueError("a row has no index or status")
    return Row(
        index=index,
        input=str(record["input"]),
        status=status,
        result=str(record["result"]) if status == "ok" else None,
        error=None if status == "ok" else str(record["error"]),
        seconds=float(record["seconds"]),
    )


class JsonLines:
    def __init__(self) -> None:
        self.whole_bytes = (
            0  # Of the file that was read. What follows is a record that was cut off.
        )

    def read(self, file: BinaryIO) -> Iterator[Record]:
        return map(json.loads, self._texts(file))

    def widen(self, records: Iterable[Record]) -> bool:
        """Make room for these records' columns; return whether the file must be written anew."""
        return False

    def heading(self) -> bytes:
        return b""

    def encode(self, records: Iterable[Record]) -> bytes:
        return "".join(json.dumps(each, ensure_ascii=False) + "\n" for each in records).encode()

    def _is_open_at_its_end(self, line: bytes) -> bool:
        return False

    def _texts(self, file: BinaryIO) -> Iterator[str]:
        self.whole_bytes, lines, is_open = 0, [], False
        while line := file.readline(_MAX_RECORD_BYTES):
            lines.append(line)
            is_open ^= self._is_open_at_its_end(line)
            if line.endswith(b"\n") and not is_open:
                data, lines = b"".join(lines), []
                text = data.decode("utf-8" if self.whole_bytes else "utf-8-sig")
                self.whole_bytes += len(data)
                if text.strip():
                    yield text


class Csv(JsonLines):
    _MAX_COLUMNS = 200  # Each new one rewrites the file. Those beyond are still in `result`.

    def __init__(self) -> None:
        super().__init__()
        self._columns = dict.fromkeys(FIELDS)

    def read(self, file: BinaryIO) -> Iterator[Record]:
        csv.field_size_limit(max(csv.field_size_limit(), _MAX_RECORD_BYTES))
        try:
            lines = ([_unguarded(cell) for cell in line] for line in csv.reader(self._texts(file)))
            names = next(lines, list(FIELDS))
            if tuple(names[: len(FIELDS)]) != FIELDS:
                raise ValueError("its first line is not a sweep's heading")
            self._columns = {**dict.fromkeys(names), **self._columns}
            yield from (dict(zip(names, line, strict=True)) for line in lines)
        except csv.Error as error:
            raise ValueError(str(error)) from None

    def widen(self, records: Iterable[Record]) -> bool:
        before = len(self._columns)
        for record in records:
            for name in record if len(record) > len(FIELDS) else ():
                if len(self._columns) < self._MAX_COLUMNS:
                    self._columns.setdefault(name)
        return len(self._columns) > before

    def heading(self) -> bytes:
        return self.encode([{name: name for name in self._columns}])

    def encode(self, records: Iterable[Record]) -> bytes:
        text = io.StringIO()
        lines = ([_guarded(each.get(name)) for name in self._columns] for each in records)
        csv.writer(text).writerows(lines)
        return text.getvalue().encode()

    def _is_open_at_its_end(self, line: bytes) -> bool:
        return line.count(b'"') % 2 == 1


def _guarded(cell: object) -> object:
    """Put ' before what a spreadsheet would run, and before what looks as if that had been done."""
    if isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell):
        return "'" + cell
    return cell


def _unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
