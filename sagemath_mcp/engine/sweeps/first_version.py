"""Read the rows of a file whose NAME.sweep has version 1, when the file itself was the only record.

If another program has saved it since, nothing says what a number was. So a row that may have been
changed is doubted, and runs again. So does one that holds only a summary of its value.
"""

import re
from collections.abc import Iterable, Iterator

from ...values.results import Row
from .formats import FIELDS, Csv, JsonLines, Line
from .ledger import Numbers
from .log import Entry
from .merging import Edited, checked, index_of

# What becomes of an integer that passes through a double. Few true results look so.
_ROUNDED = re.compile(r"-?[\d.,]+(?:E[+-]|e\+)\d+|-?\d+\.0|-?[1-9]\d{14}0+|TRUE|FALSE")
_SUMMARY = re.compile(
    r"\d x \d+ (?:dense|sparse) matrix over|[Gg]raph on \d+ vert|array\(\[[^)]*\.\.\."
)
_SAFE_NUMBER = re.compile(r"-?\d{1,15}")
_NUMBER_OR_DATE = re.compile(r"(?=.*\d)[-+\d.,/: eE]+|\d+[-. ]+\w{3}|\w{3}[-. ]+\d+|-?inf|")
_ROW_START = re.compile(r"[\r\n]\d+,.*,(?:ok|error|timeout),")


class Rows:
    def __init__(self, lines: Iterable[Line], form: JsonLines) -> None:
        self.cut_off = ""  # The start of a last row that a kill left.
        self._lines, self._form = lines, form

    def __iter__(self) -> Iterator[Entry]:
        seen = Numbers("B")
        for line in checked(self._lines):
            if self._is_cut_off(line):
                self.cut_off = line.text
            elif (index := index_of(line, seen)) is not None:
                yield self._entry(index, line)

    def _is_cut_off(self, line: Line) -> bool:
        text = line.text
        if line.is_whole:
            return False
        if not isinstance(self._form, Csv):
            return (
                bool(line.problem) and text[:10] == '{"index": '[: len(text)] and "\n" not in text
            )
        if not re.match(r"\d+(?:,|$)", text) or _ROW_START.search(text):
            return False
        cells = {self._form.plain(name): cell for name, cell in line.record.items() if cell}
        result = cells.get("result", "")
        own = set(FIELDS) - {"error" if cells.get("status") == "ok" else "result"}
        if not all(name in own or _has_key(result, name) for name in cells):
            return False  # It has a person's note.
        return bool(line.problem) or "seconds" not in cells or "\udc80" <= text[-1] <= "\udcff"

    def _entry(self, index: int, line: Line) -> Entry:
        form = self._form
        cells = {form.plain(name): form.plain(cell) for name, cell in line.record.items()}
        status, result = cells.get("status"), cells.get("result", "")
        if status not in ("ok", "error", "timeout") or not cells.keys() >= {"input", "result"}:
            raise Edited(f"line {line.number:,} lacks its input, status or result")
        seconds = re.fullmatch(r"\d+(?:[.,]\d*)?(?:[eE][-+]?\d+)?", cells.get("seconds", ""))
        row = Row(
            index=index,
            input=cells["input"],
            status=status,
            result=result if status == "ok" else None,
            error=None if status == "ok" else cells.get("error", ""),
            seconds=float(seconds[0].replace(",", ".")) if seconds else 0,
        )
        # The other columns are a person's.
        columns = {
            name: text
            for name, text in cells.items()
            if name not in FIELDS and text and _has_key(result, name)
        }
        is_as_written = line.text == form.encode([{**line.record, "seconds": row.seconds}])
        values = [text for text in columns.values() if not _has_value(result, text)]
        if status == "ok":
            values.append(result)
        is_doubted = any(_may_be_inexact(text, is_as_written=is_as_written) for text in values)
        is_cut = not line.is_whole and result.startswith("{") and isinstance(form, Csv)
        return Entry(row, columns, is_doubted=is_doubted or is_cut)


def _has_key(result: str, name: str) -> bool:
    keys = name, re.sub("^(?:result_)+", "", name)
    return result.startswith("{") and any(f"{key!r}: " in result for key in keys)


def _has_value(result: str, text: str) -> bool:
    return any(f": {value}{end}" in result for value in (text, repr(text)) for end in ",}")


def _may_be_inexact(text: str, *, is_as_written: bool) -> bool:
    if _ROUNDED.fullmatch(text) or _SUMMARY.search(text):
        return True
    is_at_risk = _NUMBER_OR_DATE.fullmatch(text) and not _SAFE_NUMBER.fullmatch(text)
    return bool(is_at_risk) and not is_as_written
