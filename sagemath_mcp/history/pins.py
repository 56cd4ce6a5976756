"""The calls that the history must not prune: the steps of live sessions.

Whichever Executor writes also prunes. So each lists its own in a file of `live/`, before it stores them.
"""

import contextlib
import json
import os
from collections.abc import Callable
from pathlib import Path

from ..api.events import CallFinished, SessionsChanged

FORMAT = 1  # A later one only adds fields.


class Pins:
    def __init__(self, home: Path, executor_id: str, may_hold: Callable[[str], bool]) -> None:
        """`may_hold` says whether another Executor's sessions are alive, or wait to be recovered."""
        self._path, self._may_hold = home / "live" / f"{executor_id}.json", may_hold
        self._previous: dict[str, str] = {}  # For each step.
        self._ends: dict[str, tuple[str, str]] = {}  # Each session's last request, and last step.
        self._saved: set[str] = set()

    def follow(self, event: CallFinished | SessionsChanged) -> None:
        if isinstance(event, SessionsChanged):
            names = {each.name for each in event.sessions}
            self._ends = {name: end for name, end in self._ends.items() if name in names}
        elif mark := event.journal:
            self._ends[mark.session] = event.call.id, mark.last
            if mark.last == event.call.id:
                self._previous[mark.last] = mark.previous

    def own(self) -> set[str]:
        reached: dict[str, str] = {}
        for _, step in self._ends.values():
            while step in self._previous and step not in reached:
                reached[step] = self._previous[step]
                step = reached[step]
        self._previous = reached
        return {*reached, *(request for request, _ in self._ends.values())}

    def save(self, calls: set[str]) -> None:
        if not calls:
            self._path.unlink(missing_ok=True)
        elif calls != self._saved or not self._path.exists():
            self._path.parent.mkdir(0o700, exist_ok=True)
            unready = self._path.with_suffix(".new")
            unready.write_text(json.dumps({"version": FORMAT, "calls": list(calls)}))
            unready.replace(self._path)
        self._saved = calls

    def of_all(self) -> set[str]:
        calls = set(self._saved)
        for path in set(self._path.parent.glob("*.json")) - {self._path}:
            with contextlib.suppress(FileNotFoundError, ValueError, TypeError, KeyError):  # Junk.
                if self._may_hold(path.stem):
                    calls.update(json.loads(path.read_bytes())["calls"])
                else:
                    os.unlink(path)
        return calls
