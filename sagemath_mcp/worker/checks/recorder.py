"""Note the answers that the caller's own code gets from Sage, and check them afterwards."""

from __future__ import annotations

import collections
import contextlib
import copy
import dis
import os
import time
from collections.abc import Iterator
from types import FrameType, FunctionType
from typing import Any

from sage.symbolic import assumptions
from sage.symbolic.expression import Expression

from ..patching import wrap_method
from . import hooks
from .frozen import FrozenFunction
from .records import Answer, Finding

MAX_FOR_EACH_PLACE = 5  # One place in the code, which a loop comes back to.
MAX_FOR_EACH_OPERATION = 20
MAX_IN_ALL = 40

# Sage looks these up at each use, in methods too.
_FUNCTIONS = {
    "integrate": ("sage.symbolic.integration.integral", "integral"),
    "limit": ("sage.calculus.calculus", "limit"),
    "sum": ("sage.calculus.calculus", "symbolic_sum"),
    "solve": ("sage.symbolic.relation", "solve"),
    "numerical_integral": ("sage.calculus.integration", "numerical_integral"),
    "desolve": ("sage.calculus.desolvers", "desolve"),
    "desolve_laplace": ("sage.calculus.desolvers", "desolve_laplace"),
    "desolve_rk4": ("sage.calculus.desolvers", "desolve_rk4"),
    "desolve_system_rk4": ("sage.calculus.desolvers", "desolve_system_rk4"),
    "desolve_odeint": ("sage.calculus.desolvers", "desolve_odeint"),
    "desolve_system": ("sage.calculus.desolvers", "desolve_system"),
}
_METHODS = {
    **{name: name for name in vars(Expression) if "simplify" in name.split("_")},
    **{name: name for name in ("series", "taylor", "residue", "factor")},
    "numerical_approx": "n",
}
_OTHER_NAMES = {
    "integrate": ("integral",),
    "limit": ("lim",),
    "numerical_integral": ("integral_numerical",),
    "n": ("N", "numerical_approx"),
    "bool": ("all", "any"),
}
# Functions such as integrate(f, x), which only call the method.
_FORWARDERS = {
    "sage.misc.functional": ("integral", "symbolic_sum", "numerical_approx"),
    "sage.calculus.functional": ("integral", "limit", "simplify", "taylor"),
    "sage.arith.misc": ("factor",),
}
_TRAJECTORIES = ("desolve_rk4", "desolve_system_rk4", "desolve_odeint")
_TRUTH_TESTS = ("TO_BOOL", "UNARY_NOT", "COMPARE_OP", "POP_JUMP", "JUMP_IF")
_WORKER_FOLDER = os.path.dirname(os.path.dirname(__file__)) + os.sep


class Recorder:
    def __init__(self, namespace: dict[str, Any], user_files: set[str]) -> None:
        self._user_files = user_files
        self._filename = ""  # Empty between calls.
        self._answers: list[Answer] = []
        self._room: dict[tuple[int, int, str], int] = {}  # By place; -1 if its use isn't direct.
        self._passed_over: dict[tuple[int, int, str], Finding] = {}
        self._counts: collections.Counter[str] = collections.Counter()
        for operation, (module, name) in _FUNCTIONS.items():
            hooks.wrap_function(module, name, hooks.watched_by(self._notice, operation), namespace)
        for name, operation in _METHODS.items():
            wrap_method(Expression, name, hooks.watched_by(self._notice, operation))
        hooks.wrap_truth(Expression, hooks.watched_by(self._notice, "bool"))

    def begin(self, filename: str) -> None:
        self._filename = filename
        self._answers, self._room, self._passed_over = [], {}, {}
        self._counts.clear()

    def end(self) -> bool:
        """Stop recording, and say whether there is anything to check."""
        self._filename = ""
        return bool(self._answers)

    def pending(self) -> list[Finding]:
        """Return what to report of each answer, in the order of `check`, if that is cut short."""
        late = [Finding(a.line, a.operation, "unchecked", "out of time") for a in self._answers]
        return late + self._notices_of_limits()

    def check(self, seconds: float) -> Iterator[Finding]:
        deadline = time.monotonic() + seconds
        from .answers import check

        for index, answer in enumerate(self._answers):
            share = (deadline - time.monotonic()) / min(len(self._answers) - index, 3)
            yield check(answer, share)
        yield from self._notices_of_limits()

    def _notices_of_limits(self) -> list[Finding]:
        return list(dict.fromkeys(self._passed_over.values()))[:3]

    def _notice(
        self, operation: str, frame: FrameType, arguments: Any, keywords: Any, value: Any
    ) -> None:
        if not self._filename:
            return
        is_forwarded = False
        while frame.f_code.co_filename not in self._user_files:
            code = frame.f_code
            if code.co_name in _FORWARDERS.get(frame.f_globals.get("__name__", ""), ()):
                is_forwarded = operation != "bool"
            elif not (code.co_name == "watcher" and code.co_filename.startswith(_WORKER_FOLDER)):
                return  # Sage's own use. The watchers of notes stand in for the caller.
            if frame.f_back is None:
                return
            frame = frame.f_back
        place = (id(frame.f_code), frame.f_lasti, operation)
        room = self._room.get(place)
        if room is None:
            is_direct = is_forwarded or _asks_for(operation, frame)
            room = self._room[place] = MAX_FOR_EACH_PLACE if is_direct else -1
        if room < 0 or place in self._passed_over or _is_trivial(operation, arguments, keywords):
            return
        line = self._line_of(frame)
        is_full = len(self._answers) >= MAX_IN_ALL
        if room == 0 or is_full or self._counts[operation] >= MAX_FOR_EACH_OPERATION:
            notice = "too many answers: the later ones were not checked"
            self._passed_over[place] = Finding(line, operation, "unchecked", notice)
            return
        self._room[place] = room - 1
        self._counts[operation] += 1
        if operation in _TRAJECTORIES:
            value = _some_steps(value)
        given, options, value = _copy([list(arguments), keywords, value])
        assumed = list(assumptions._assumptions)
        is_operand = operation == "limit" and _is_followed_by_arithmetic(frame)
        self._answers.append(Answer(line, operation, given, options, value, assumed, is_operand))

    def _line_of(self, frame: FrameType) -> int:
        """A function from an earlier call, or from a file, counts for the line that calls it."""
        outer: FrameType | None = frame
        while outer is not None and outer.f_code.co_filename != self._filename:
            outer = outer.f_back
        return (outer or frame).f_lineno or 1


def _asks_for(operation: str, frame: FrameType) -> bool:
    """Compiled code has no frames, so its own uses seem to come from the caller's line."""
    code = frame.f_code
    if operation == "bool" and dis.opname[code.co_code[frame.f_lasti]].startswith(_TRUTH_TESTS):
        return True
    wanted = (operation, *_OTHER_NAMES.get(operation, ()))
    for name in code.co_names:
        bound = frame.f_globals.get(name)
        if name in wanted or (type(bound) is FunctionType and bound.__name__ in wanted):
            return True
    return False


def _is_followed_by_arithmetic(frame: FrameType) -> bool:
    names = (dis.opname[byte] for byte in frame.f_code.co_code[frame.f_lasti + 2 :: 2])
    return next(name for name in names if name not in ("CACHE", "CALL")) == "BINARY_OP"


def _is_trivial(operation: str, arguments: Any, keywords: dict[str, Any]) -> bool:
    if operation == "bool":
        relation = arguments[0]
        return not relation.is_relational() or all(x.is_numeric() for x in relation.operands())
    if operation == "n":
        return bool(arguments[0].is_numeric())
    return keywords.get("hold") is True


def _some_steps(rows: Any) -> list[tuple[int, Any, Any]]:
    """Return a few indices, each with its row and the next. The whole may be large."""
    count = len(rows) - 1 if isinstance(rows, list) or hasattr(rows, "tolist") else 0
    indices = sorted({count * k // 6 for k in range(6)} if count > 0 else ())
    return [(k, copy.copy(rows[k]), copy.copy(rows[k + 1])) for k in indices]


def _copy(value: Any, depth: int = 4) -> Any:
    """The caller may change a list of solutions before it is checked. Expressions never change."""
    if depth and type(value) is dict:
        return value.copy()  # Inserting an expression would compare it with others.
    if type(value) is FunctionType and not (value.__module__ or "").startswith("sage."):
        with contextlib.suppress(ValueError):  # A variable that it uses has no value yet.
            return FrozenFunction(value)
    if depth and (type(value) in (list, tuple) or type(value).__name__ == "Sequence_generic"):
        return [_copy(item, depth - 1) for item in value]
    return value
