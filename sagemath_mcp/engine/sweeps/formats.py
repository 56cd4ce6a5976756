"""Rows as CSV and as JSON lines, also as other programs save them.

A record is a line's cells by their columns' names, just as the file has them.
"""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, TextIO

from .log import MAX_LINE_BYTES, Entry

FIELDS = ("index", "input", "status", "result", "error", "seconds")

_CHECKS = "checks"
_BOM = "\ufeff"
_FORMULA = re.compile(r"'*(?:\s*[=+\-@]|[\t\r])")
_NUMBER = re.compile(r"-\d+(?:\.\d*)?(?:e[+-]?\d+)?")

Record = dict[str, Any]


class Line(NamedTuple):
    number: int
    text: str
    record: Record
    problem: str = ""  # Why its record is only a guess.

    @property
    def is_whole(self) -> bool:
        return not self.problem and self.text.endswith(("\n", "\r"))


class JsonLines:
    def __init__(self) -> None:
        self.heading_as_read = ""

    def read(self, file: TextIO) -> Iterator[Line]:
        """Raises ValueError if the file doesn't begin as it should."""
        for number, text in enumerate(_texts(file), 1):
            try:
                record = json.loads(text.lstrip(_BOM).strip() or "{}")
            except (ValueError, RecursionError):
                record = None
            is_record = isinstance(record, dict)
            yield Line(
                number, text, record if is_record else {}, "" if is_record else "is no JSON object"
            )

    def record_of(self, entry: Entry) -> Record:
        record = dict(vars(entry.row))
        checks = record.pop(_CHECKS)
        for name, text in entry.columns.items():
            while name in record or name in ("", _CHECKS):
                name = f"result_{name}"
            record[name] = text
        if checks:
            findings = (f"{c.verdict}: line {c.line}, {c.operation}: {c.evidence}" for c in checks)
            record[_CHECKS] = "; ".join(findings)
        return record

    def lacks_columns(self, record: Record) -> bool:
        return False

    def widen(self, record: Record) -> None:
        """Make room for this record's columns. Then the file must be written anew."""

    def heading(self) -> str:
        return ""

    def encode(self, records: Iterable[Record]) -> str:
        return "".join(json.dumps(each, ensure_ascii=False) + "\n" for each in records)

    def plain(self, cell: object) -> str:
        """Return the text that a cell stands for."""
        return "" if cell is None else str(cell)


class Csv(JsonLines):
    _MAX_COLUMNS = 200  # Those beyond are still in `result`.

    def __init__(self) -> None:
        super().__init__()
        self._columns = dict.fromkeys(FIELDS)  # A name that isn't unique ends in NUL and its place.
        self._start, self._delimiter = "", ","

    def read(self, file: TextIO) -> Iterator[Line]:
        csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))
        texts, taken = _texts(file), list[str]()
        first = next(texts, "")
        if ",".join(FIELDS).startswith(first):  # It was cut off.
            return

        def lines() -> Iterator[str]:
            taken.append(first)
            yield first.removeprefix(_BOM)
            for text in texts:
                taken.append(text)
                yield text

        self._start, self._delimiter = _BOM if first.startswith(_BOM) else "", _delimiter_of(first)
        reader, number = csv.reader(lines(), delimiter=self._delimiter, strict=True), 1
        names: list[str] = []
        while True:
            try:
                cells, problem = next(reader), ""
            except StopIteration:
                return
            except csv.Error as error:
                cells = next(csv.reader(taken, delimiter=self._delimiter))
                problem = f"has a quotation mark out of place ({error})"
            text = "".join(taken)
            if number == 1 and not problem:
                self.heading_as_read, names = text, _unique(cells)
                self._columns = {**dict.fromkeys(names), **self._columns}
            else:
                for place in range(len(names), len(cells)):  # A note under no heading.
                    names.append(f"\0{place}")
                    self._columns.setdefault(names[-1])
                yield Line(number, text, dict(zip(names, cells, strict=False)), problem)
            number += len(taken)
            taken.clear()

    def record_of(self, entry: Entry) -> Record:
        record = super().record_of(entry)
        if len(record) == len(FIELDS):
            return {name: _guarded(cell) for name, cell in record.items()}
        return {_guarded(name): _guarded(cell) for name, cell in record.items()}

    def lacks_columns(self, record: Record) -> bool:
        return len(record) > len(FIELDS) and any(map(self._would_add, record))

    def widen(self, record: Record) -> None:
        for name in filter(self._would_add, record):
            self._columns[name] = None

    def _would_add(self, name: str) -> bool:
        has_room = len(self._columns) < self._MAX_COLUMNS or name == _CHECKS
        return has_room and name not in self._columns

    def heading(self) -> str:
        return self._start + self.encode(
            [{name: name.partition("\0")[0] for name in self._columns}]
        )

    def encode(self, records: Iterable[Record]) -> str:
        text = io.StringIO()
        lines = (map(each.get, self._columns) for each in records)
        csv.writer(text, delimiter=self._delimiter).writerows(lines)
        return text.getvalue()

    def plain(self, cell: object) -> str:
        text = super().plain(cell)
        return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def _texts(file: TextIO) -> Iterator[str]:
    return iter(lambda: file.readline(MAX_LINE_BYTES), "")


def _delimiter_of(heading: str) -> str:
    for delimiter in ",;\t":
        names = heading.removeprefix(_BOM).lower().split(delimiter)
        if "index" in (name.strip('" \r\n') for name in names):
            return delimiter
    raise ValueError("is not a sweep's heading in UTF-8, with a column named index")


def _unique(names: list[str]) -> list[str]:
    unique: dict[str, None] = {}
    for place, name in enumerate(names):
        if name not in FIELDS and name.strip().lower() == "index" and "index" not in names:
            name = "index"
        unique[f"{name}\0{place}" if name in unique or not name else name] = None
    return list(unique)


def _guarded(cell: Any) -> Any:
    """Put ' before what a spreadsheet would run, and before what looks as if that had been done."""
    if isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell):
        return "'" + cell
    return cell
