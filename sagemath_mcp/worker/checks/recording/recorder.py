"""Note the answers that the caller's own code gets from Sage, and check them afterwards."""

from __future__ import annotations

import collections
import functools
import os
import time
from collections.abc import Iterator
from types import CodeType, FrameType
from typing import Any

from sage.symbolic import assumptions

from ..records import Answer, Finding
from . import callers, catalogue, hooks, operands
from .catalogue import Watch
from .lineage import Lineage

MAX_FOR_EACH_PLACE = 5  # One place in the code, which a loop comes back to.
MAX_FOR_EACH_OPERATION = 20
MAX_IN_ALL = 40

# A pass through a hook costs about a microsecond, so at this pace it adds a hundredth.
_TIGHT_SECONDS = 1e-4
_PASSES = 1000  # Between looks at the pace.
_WORKER_FOLDER = os.path.dirname(os.path.dirname(os.path.dirname(__file__))) + os.sep


class Recorder:
    def __init__(self, namespace: dict[str, Any], user_files: set[str]) -> None:
        self._user_files = user_files
        self._filename = ""  # Empty between calls.
        self._answers: list[Answer] = []
        self._room: dict[tuple[int, int, str], int] = {}  # By place; -1 if its use isn't direct.
        self._codes: list[CodeType] = []  # Of those places, so that no other takes their id.
        self._passed_over: dict[tuple[int, int, str], Finding] = {}
        self._counts: collections.Counter[str] = collections.Counter()
        self._lineage = Lineage()
        self._paces: dict[hooks.MethodHook, list[float]] = {}  # The passes, and since when.
        self._resting: set[hooks.MethodHook] = set()
        for operation, (module, name) in catalogue.FUNCTIONS.items():
            watcher = functools.partial(self._notice, Watch(operation), None)
            hooks.wrap_function(module, name, hooks.watched_by(watcher), namespace)
        catalogue.for_each_method(self._hook)

    def _hook(self, owner: type, name: str, watch: Watch) -> None:
        def wrap(hook: hooks.MethodHook) -> hooks.Wrap:
            paced = hook if watch.is_quick else None
            return hooks.watched_by(functools.partial(self._notice, watch, paced))

        hooks.MethodHook(owner, name, wrap)

    def begin(self, filename: str) -> None:
        self._filename = filename
        self._answers, self._room, self._codes, self._passed_over = [], {}, [], {}
        self._counts.clear()
        self.begin_statement(None)

    def begin_statement(self, statement: CodeType | None) -> None:
        self._lineage.move_on(statement)
        self._paces.clear()
        while self._resting:
            self._resting.pop().put_on()

    def end(self) -> bool:
        """Stop recording, and say whether there is anything to check."""
        self._filename = ""
        return bool(self._answers)

    def pending(self) -> list[Finding]:
        """Return what to report of each answer, in the order of `check`, if that is cut short."""
        late = [
            Finding(each.line, each.operation, "unchecked", each.obstacle or "out of time")
            for each in self._answers
        ]
        return late + self._notices_of_limits()

    def check(self, seconds: float) -> Iterator[Finding]:
        """Yield each finding; then, if any answer is wrong, each again with its correction."""
        from ..answers import check, corrected

        deadline, findings = time.monotonic() + seconds, []
        for index, answer in enumerate(self._answers):
            share = (deadline - time.monotonic()) / min(len(self._answers) - index, 3)
            findings.append(check(answer, share))
            yield findings[-1]
        yield from self._notices_of_limits()
        waiting = sum(found.is_alarm for found in findings)
        deadline = time.monotonic() + seconds
        for answer, found in zip(self._answers, findings if waiting else ()):
            if found.is_alarm:
                found = corrected(answer, found, (deadline - time.monotonic()) / min(waiting, 2))
                waiting -= 1
            yield found

    def _notices_of_limits(self) -> list[Finding]:
        return list(dict.fromkeys(self._passed_over.values()))[:3]

    def _notice(
        self,
        watch: Watch,
        hook: hooks.MethodHook | None,
        frame: FrameType,
        arguments: Any,
        keywords: Any,
        value: Any,
    ) -> None:
        if not self._filename:
            return
        if hook:
            self._pace(hook, 1)
        is_forwarded = False
        while frame.f_code.co_filename not in self._user_files:
            code = frame.f_code
            if code.co_name in catalogue.FORWARDERS.get(frame.f_globals.get("__name__", ""), ()):
                is_forwarded = _is_forwarded(watch, code.co_name)
            elif not (code.co_name == "watcher" and code.co_filename.startswith(_WORKER_FOLDER)):
                return  # Sage's own use. The watchers of notes stand in for the caller.
            if frame.f_back is None:
                return
            frame = frame.f_back
        place = (id(frame.f_code), frame.f_lasti, watch.operation)
        if self._room.get(place, 0) < 0 or place in self._passed_over:
            if hook:  # The caller's own loop may be far tighter than any of Sage's.
                self._pace(hook, _PASSES // 50)
            return
        try:
            if not operands.is_trivial(watch.operation, arguments, keywords, value):
                if place not in self._room:
                    is_direct = is_forwarded or callers.asks_for(watch.operation, frame)
                    self._room[place] = MAX_FOR_EACH_PLACE if is_direct else -1
                    self._codes.append(frame.f_code)
                if self._room[place] >= 0:
                    self._record(watch, frame, arguments, keywords, value)
        except Exception:  # Taking a note must never fail the call.
            self._room[place] = -1

    def _pace(self, hook: hooks.MethodHook, passes: int) -> None:
        """Take a hook off until the next statement, if it slows the code."""
        pace = self._paces.get(hook) or self._paces.setdefault(hook, [0, time.process_time()])
        pace[0] += passes
        if pace[0] >= _PASSES:
            if time.process_time() - pace[1] < _PASSES * _TIGHT_SECONDS:
                hook.take_off()
                self._resting.add(hook)
            self._paces.pop(hook, None)

    def _record(
        self, watch: Watch, frame: FrameType, arguments: Any, keywords: Any, value: Any
    ) -> None:
        operation, line = watch.operation, self._line_of(frame)
        place = (id(frame.f_code), frame.f_lasti, operation)
        is_full = len(self._answers) >= MAX_IN_ALL
        if not self._room[place] or is_full or self._counts[operation] >= MAX_FOR_EACH_OPERATION:
            notice = "too many answers: the later ones were not checked"
            self._passed_over[place] = Finding(line, operation, "unchecked", notice)
            return
        self._room[place] -= 1
        answer = Answer(line, operation, [], {}, None, [], family=watch.family)
        try:
            if operation == "diff" and operands.is_formal_derivative(arguments):
                self._room[place] = -1
                return
            given, options, value = operands.kept(watch, arguments, keywords, value)
        except operands.TooLarge:
            answer = answer._replace(obstacle="it is too large to check quickly")
        else:
            answer = answer._replace(
                arguments=given,
                keywords={"use": callers.use_of_truth(frame)} if operation == "bool" else options,
                value=value,
                assumptions=list(assumptions._assumptions),
                is_operand=operation == "limit" and callers.is_followed_by_arithmetic(frame),
            )
        self._counts[operation] += 1
        self._answers.append(answer._replace(built_on=self._lineage.current))
        if operation == "bool" and answer.keywords["use"] and arguments[0].variables():
            self._lineage.add(answer)

    def _line_of(self, frame: FrameType) -> int:
        """A function from an earlier call, or from a file, counts for the line that calls it."""
        outer: FrameType | None = frame
        while outer is not None and outer.f_code.co_filename != self._filename:
            outer = outer.f_back
        return (outer or frame).f_lineno or 1


def _is_forwarded(watch: Watch, forwarder: str) -> bool:
    """What a forwarder calls is compiled, so its own uses of other operations seem to be forwarded."""
    if watch.is_quick:
        aliases = {"diff": "derivative", "minpoly": "minimal_polynomial"}
        aliases["charpoly"] = "characteristic_polynomial"
        return aliases.get(watch.operation, watch.operation) == forwarder
    return watch.operation != "bool"
