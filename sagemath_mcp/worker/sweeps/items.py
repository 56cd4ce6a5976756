"""Read a sweep's inputs and run its items. What needs Sage is left to in_sage.py."""

from __future__ import annotations

import contextlib
import inspect
import itertools
import os
import random
import re
import resource
import signal
import sys
import time
from collections.abc import Callable, Iterator, Sized
from typing import Any, Literal

from ...protocol import sweeping as s
from ...protocol.messages import Done, Finding, Message, Ready
from ...system import kernel
from .. import files
from . import travel
from .first_digest import first_digest
from .purity import Reach, Watch
from .texts import Unwritable, Writer

FUNCTION_FILE = "<function>"

_MAX_INPUT_CHARS = 2000
_MAX_ERROR_CHARS = 1000
# A part that they share is read once for these, and they are held meanwhile.
_INPUTS_PER_LOOK = 256
_READING_SECONDS = 0.5
_WINDOW_MEMORY = 64 << (20 if sys.platform == "darwin" else 10)  # 64 MB, in getrusage's unit.
_BATCH_SECONDS = 0.25  # Then the rest goes back, in case another core is idle.
_DEFINED = re.compile(r"(?m)^(?:def\s+(\w+)|(\w+)(?:\([\w\s,]*\))?\s*=(?!=))")

Send = Callable[[Message], None]


class Items:
    """One process evaluates the sweep's code and reads its inputs. Its forks inherit both."""

    reach, writer = Reach, Writer

    def __init__(self, namespace: dict[str, Any]) -> None:
        self._namespace, self._fingerprints = namespace, self.reach.fingerprints
        self._window: dict[int, Any] = {}
        self._pid = 0  # Of the process that last ran items.

    def run_code(self, code: str, filename: str) -> Any:
        return eval(compile(code, filename, "eval"), self._namespace)

    def describe(self, error: BaseException, filename: str) -> Done:
        return Done(error=type(error).__name__, message=str(error))

    def is_fatal(self, error: BaseException) -> bool:
        return False

    def count(self, inputs: Any) -> int | None:
        return len(inputs) if isinstance(inputs, Sized) else None

    def as_it_is_now(self, item: Any) -> Any:
        return item

    def argument_count(self, function: Any) -> int:
        """How many it needs. Raises TypeError if it is no function."""
        if not callable(function):
            raise TypeError
        try:
            parameters = inspect.signature(function).parameters.values()
        except (TypeError, ValueError):  # It is compiled.
            return 1
        return sum(p.default is p.empty and p.kind < p.VAR_POSITIONAL for p in parameters)

    def seed(self, number: int) -> None:
        random.seed(number)

    def reseed(self, *, is_new_fork: bool) -> None:
        """Called before each item."""
        if is_new_fork:
            random.seed()

    def as_callers(self, function: Any) -> Any:
        return function

    def begin_recording(self) -> None:
        """Note the answers that an item gets, for the checks."""

    def end_recording(self) -> list[Finding]:
        return []

    def slow_libraries(self, *, will_check: bool) -> list[str]:
        """Name those that this fork has, and that are slow to load."""
        return []

    def load(self, names: list[str]) -> None:
        """Load libraries that `slow_libraries` has named."""

    def obey(self, request: s.SweepRequest, send: Send) -> Message | None:
        if isinstance(request, s.RunItems):
            return self._run(request, send)
        if isinstance(request, s.Prepare):
            return self._prepare(request)
        if isinstance(request, s.ReadInputs):
            return self._read(request)
        if isinstance(request, s.PackItems):
            return self._pack(request)
        if isinstance(request, s.Adopt):
            given = self._function, self._namespace, self._fingerprints
            return s.Adopted(travel.adopt(*given, request.definitions, request.variables))
        if isinstance(request, s.LoadAhead):
            self.load(request.libraries)
            return None
        if isinstance(request, s.Seed):
            self.seed(request.number)
        else:
            kernel.adopt_orphans(adopts=False)
        return Ready()

    def _prepare(self, request: s.Prepare) -> Message:
        self._is_pickled = bool(request.pickles)
        self._position, self._largest_window = 0, sys.maxsize
        self._result_writer = self.writer(request.max_chars)
        self._input_writer = self.writer(_MAX_INPUT_CHARS)
        part: Literal["function", "inputs"] = "function"
        try:
            self._take_function(request.function, FUNCTION_FILE)
            prepared = s.Prepared()
            if request.wants_first_digest:
                prepared.first_digest = first_digest(self._function, self._namespace)
            before = self._code_and_definitions() if request.room_to_travel else None
            part = "inputs"
            prepared.total = self._take_inputs(request)
            look = self._fingerprints()
            if request.wants_definitions:
                prepared.definitions = look.definitions(self._function)
            if request.room_to_travel:
                prepared.inputs_define = before != self._code_and_definitions()
                room = request.room_to_travel
                prepared.variables = travel.pack_variables(look.named, self._namespace, room)
            return prepared
        except BaseException as error:
            done = self.describe(error, f"<{part}>")
            done.message, done.traceback = done.message[:2000], done.traceback[-4000:]
            return s.NotPrepared(part, done)
        finally:
            files.flush_streams()

    def _code_and_definitions(self) -> object:
        code = {name: id(value) for name, value in self._namespace.items() if travel.is_code(value)}
        return code, self._fingerprints().definitions(self._function)

    def _take_function(self, code: str, filename: str) -> None:
        function = self.run_code(code, filename)
        if function is None and (names := _DEFINED.findall(inspect.cleandoc("\n" + code))):
            function = self._namespace.get("".join(names[-1]))
        try:
            self._unpacks = self.argument_count(function) > 1
        except TypeError:
            raise TypeError(
                f"it is {_short_text(function)[:100]}, but must be a function, as in lambda n: n^2"
            ) from None
        self._function, self._call = function, self.as_callers(function)

    def _take_inputs(self, request: s.Prepare) -> int | None:
        """Return how many there are."""
        if request.pickles:
            with contextlib.suppress(Exception):  # What it should have defined is compared next.
                self.run_code(request.inputs, "<inputs>")
        inputs = request.pickles or self.run_code(request.inputs, "<inputs>")
        self._needs_watch, self._reading_runs_code = True, type(inputs) not in (list, tuple, range)
        try:
            self._inputs: Iterator[Any] = iter(inputs)
        except (TypeError, NotImplementedError) as error:
            raise TypeError(f"they must be a list or another iterable: {error}") from None
        try:
            return self.count(inputs)
        except Exception:  # It is infinite, or too long to say.
            return None

    def _read(self, request: s.ReadInputs) -> s.InputsRead:
        if request.begins_window:
            self._window = {}
        count = request.count if request.done else min(request.count, self._largest_window)
        deadline, memory = time.monotonic() + _READING_SECONDS, _peak_memory() + _WINDOW_MEMORY
        reply = s.InputsRead()
        try:
            for given in itertools.islice(self._inputs, count):
                item = self.as_it_is_now(given)
                if reply.count % _INPUTS_PER_LOOK == 0:
                    look = self._fingerprints()
                if request.wants_marks:
                    reply.marks.append(look.mark(item))
                if request.wants_text_marks:
                    reply.text_marks.append(s.text_mark(_short_text(item)))
                if request.done[reply.count : reply.count + 1] != "1":
                    self._window[self._position] = item
                self._position += 1
                reply.count += 1
                if not request.done and _peak_memory() > memory:
                    self._largest_window = reply.count
                    break
                if not request.done and time.monotonic() > deadline:
                    break
            else:
                reply.has_ended = reply.count < count
        except BaseException as error:
            reply.error = _error_text(error)
        if self._window and self._needs_watch:  # Here, so that no fork need do it.
            self._watch = Watch(self._function, self.reach)
            self._needs_watch = self._reading_runs_code
        files.flush_streams()
        return reply

    def _pack(self, request: s.PackItems) -> s.PackedItems:
        reply, room = s.PackedItems([]), request.max_bytes
        for index in request.indexes:
            item = s.PackedItem(self._input_text(self._window[index])[: request.max_bytes // 24])
            try:
                item.pickle = travel.pack(self._window[index])
                if len(item.pickle) > request.max_bytes // 2:
                    raise ValueError("it is too large for max_worker_json_bytes")
            except Exception as error:
                item.pickle, item.error = "", _error_text(error)[:200]
            room -= len(item.pickle) + 6 * len(item.input + item.error) + 50
            if room < 0 and reply.items:
                break
            reply.items.append(item)
        return reply

    def _run(self, request: s.RunItems, send: Send) -> Message | None:
        deadline = time.monotonic() + _BATCH_SECONDS
        for index in request.indexes:
            if is_new_fork := self._pid != os.getpid():
                self._pid = os.getpid()
                os.nice(5)  # Someone may be waiting for a call.
            self.reseed(is_new_fork=is_new_fork)
            item = self._window[index]
            send(s.ItemBegun("" if self._is_pickled else self._input_text(item)))
            done = self._run_one(item, request)
            files.flush_streams()
            if self._pid != os.getpid():
                os._exit(0)  # The function forked, and its child ran on to the end.
            will_check = request.may_check and bool(done.unchecked)
            done.is_last = done.is_last or will_check or not self._watch.is_unchanged()
            if done.is_last:
                files.write_out(close=True)
                done.libraries = self.slow_libraries(will_check=will_check)
            send(done)
            if done.is_last:
                return None
            if time.monotonic() > deadline:
                break
        kernel.flush_c_streams()
        return s.BatchOver()

    def _run_one(self, item: Any, request: s.RunItems) -> s.ItemDone:
        done, began = s.ItemDone(), time.perf_counter()
        try:
            if self._is_pickled:
                done.is_last = True  # Unless it can be opened.
                item, done.is_last = travel.unpack(item), False
            self._watch.begin(item)
            is_many = self._unpacks and isinstance(item, (tuple, list))
            self.begin_recording()
            try:
                value = self._call(*item) if is_many else self._call(item)
            finally:
                signal.setitimer(signal.ITIMER_REAL, 0)  # An alarm must not hit what follows.
                answers = self.end_recording()
            write = self._result_writer.text_of
            text = write(value)
            if isinstance(value, dict) and all(isinstance(key, str) for key in value):
                done.columns = {key: write(cell) for key, cell in value.items()}
            done.result, done.unchecked = text, answers
        except Unwritable as refusal:
            done.error = str(refusal)
        except BaseException as error:
            done.error, done.seconds = _error_text(error), time.perf_counter() - began
            done.is_last |= self.is_fatal(error)
            if request.wants_advice:
                request.wants_advice = False
                described = self.describe(error, FUNCTION_FILE)
                done.advice = f"{described.traceback[-700:]}\n{described.hint or ''}".strip()
        done.seconds = done.seconds or time.perf_counter() - began
        return done

    def _input_text(self, item: object) -> str:
        try:
            return self._input_writer.text_of(item)
        except Exception:  # The text only labels the row.
            return _short_text(item)


def _short_text(value: object) -> str:
    """Version 1 of NAME.sweep knows inputs by this text."""
    try:
        text = value if isinstance(value, str) else repr(value)
    except Exception:  # The item can still be run.
        return f"<{type(value).__name__}>"
    return text if len(text) <= _MAX_INPUT_CHARS else text[:_MAX_INPUT_CHARS] + "…"


def _error_text(error: BaseException) -> str:
    message = ""
    with contextlib.suppress(Exception):  # Its class will have to do.
        message = str(error)
    return f"{type(error).__name__}: {message}".removesuffix(": ")[:_MAX_ERROR_CHARS]


def _peak_memory() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
