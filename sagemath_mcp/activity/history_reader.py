"""Read the history, without ever changing it."""

import contextlib
import os
import sqlite3
from pathlib import Path
from typing import Any

import pydantic

from ..events import CallFinished
from .history import COLUMNS, LOCK_SECONDS, HistoryError, Summary, database_path, is_ready

_RECORD = pydantic.TypeAdapter(CallFinished)


class HistoryReader:
    def __init__(self, home: Path) -> None:
        self._path = database_path(home)
        self._last_number = 0

    def _query(self, sql: str, *values: object) -> list[Any]:
        if not os.path.exists(self._path):
            return []
        try:
            address = self._path.as_uri() + "?mode=ro"
            with contextlib.closing(
                sqlite3.connect(address, timeout=LOCK_SECONDS, uri=True)
            ) as database:
                return database.execute(sql, values).fetchall() if is_ready(database) else []
        except (sqlite3.Error, HistoryError) as error:
            raise HistoryError(f"{self._path} can't be read: {error}") from None

    def new_summaries(self) -> list[Summary]:
        """Return the calls that were stored since this was last asked, oldest first."""
        sql = f"SELECT number, {COLUMNS} FROM calls WHERE number > ? ORDER BY number"
        rows = self._query(sql, self._last_number)
        self._last_number = rows[-1][0] if rows else self._last_number
        return [Summary(*row[1:]) for row in rows]

    def record(self, call_id: str) -> CallFinished | None:
        rows = self._query("SELECT record FROM calls WHERE id = ?", call_id)
        try:
            return _RECORD.validate_json(rows[0][0]) if rows else None
        except pydantic.ValidationError:
            raise HistoryError(f"The record of call {call_id} is damaged.") from None
