"""Make the user's file from the log, keeping all that a person has added to it.

A cell that the log leaves empty is the person's. One that the log fills is written from the log: a
spreadsheet may have rounded it. If it says something else altogether, a person may have typed that,
so the file is refused. Rows keep the file's order, and those that it lacks come last.
"""

import decimal
import re
import unicodedata
from collections.abc import Iterable, Iterator

from .formats import JsonLines, Line, Record
from .ledger import Numbers
from .log import Log

_NOT_UTF8 = re.compile("[\udc80-\udcff]")
_GROUPED = re.compile(r"-?\d{1,3}(?:,\d{3})+(?:\.\d*)?")
_DOUBLES_ERROR = decimal.Decimal("1e-14")  # Spreadsheets keep 15 digits.
_ANY_SIZE = decimal.Context(Emax=decimal.MAX_EMAX, Emin=decimal.MIN_EMIN)


class Edited(ValueError):
    """Its text completes "The file's ..."."""


def checked(lines: Iterable[Line]) -> Iterator[Line]:
    try:
        yield from lines
    except ValueError as error:
        raise Edited(f"line 1 {error}") from None


def index_of(line: Line, seen: Numbers) -> int | None:
    """Return None for an empty line."""
    if line.problem:
        raise Edited(f"line {line.number:,} {line.problem}")
    if not line.text.isascii() and _NOT_UTF8.search(line.text):
        raise Edited(f"line {line.number:,} is not in UTF-8")
    found = re.fullmatch(r"\s*(\d{1,15})(?:[.,]0*)?\s*", str(line.record.get("index")))
    if not found:
        if any(cell not in ("", None) for cell in line.record.values()) and line.text.strip():
            raise Edited(f"line {line.number:,} has no index, so it is none of the sweep's rows")
        return None
    if seen[index := int(found[1])]:
        raise Edited(f"line {line.number:,} has index {index:,}, which is there twice")
    seen[index] = 1
    return index


def merged(lines: Iterable[Line], log: Log, form: JsonLines) -> Iterator[tuple[str, Record | None]]:
    """Yield each line's text as it is, and its record as it should be. Raises Edited."""
    seen = Numbers("B")

    def missing() -> Iterator[Record]:
        return (form.record_of(log.latest(index)) for index in log.indexes() if not seen[index])

    for line in checked(lines):
        if not line.is_whole and any(is_start_of(line, form.encode([r])) for r in missing()):
            yield line.text, None  # A kill cut it off.
        elif (index := index_of(line, seen)) is None:
            yield line.text, None
        else:
            yield line.text, _merge(line, [form.record_of(e) for e in log.versions(index)], form)
    yield from (("", record) for record in missing())


def is_start_of(line: Line, text: str) -> bool:
    return text.encode().startswith(line.text.encode(errors="surrogateescape"))


def _merge(line: Line, versions: list[Record], form: JsonLines) -> Record:
    """The file may still have a failed row whose retry is in the log."""
    if not versions:
        raise Edited(f"line {line.number:,} has an index that the sweep has no row for")
    cells = {name: cell for name, cell in line.record.items() if cell not in ("", None)}
    latest, added = versions[0], cells
    for version in versions:
        own = {name: version[name] for name in cells if version.get(name) not in ("", None)}
        others = {
            name: cell
            for name, cell in cells.items()
            if name not in own or not _says_the_same(name, cell, own[name], form)
        }
        if version is latest or len(others) < len(added):
            added = others
    for name, cell in added.items():
        if latest.get(name) not in ("", None):
            raise Edited(
                f"line {line.number:,} has {_short(cell)} as its {name}, where the sweep has "
                f"{_short(latest[name])}"
            )
    return {**latest, **added}


def _short(cell: object) -> str:
    return repr(text if len(text := str(cell)) <= 60 else text[:60] + "…")


def _says_the_same(name: str, cell: object, own: object, form: JsonLines) -> bool:
    if str(cell) == str(own):
        return True
    texts = (unicodedata.normalize("NFC", form.plain(each)) for each in (cell, own))
    saved, exact = ("".join(text.split()) for text in texts)
    if _GROUPED.fullmatch(saved) and saved.replace(",", "") == exact:
        return True
    if saved == exact or (exact in ("True", "False") and saved.capitalize() == exact):
        return True
    try:
        rounded, number = decimal.Decimal(saved.replace(",", ".")), decimal.Decimal(exact)
        if name == "seconds" or rounded.is_infinite():
            return name == "seconds" or float(rounded) == float(number)
        with decimal.localcontext(_ANY_SIZE):
            last_digit = decimal.Decimal(1).scaleb(int(rounded.as_tuple().exponent))
            return abs(rounded - number) <= last_digit / 2 + abs(number) * _DOUBLES_ERROR
    except (ArithmeticError, ValueError):  # One is no number.
        return False
