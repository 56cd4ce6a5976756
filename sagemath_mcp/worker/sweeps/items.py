"""Read a sweep's inputs and run its items. What needs Sage is left to in_sage.py."""

from __future__ import annotations

import base64
import contextlib
import inspect
import itertools
import os
import pickle
import random
import re
import resource
import signal
import sys
import time
from collections.abc import Callable, Iterator, Sized
from typing import Any, Literal

from ...protocol import sweeping as s
from ...protocol.messages import Done, Message, Ready
from ...system import kernel
from .. import files
from .definitions import digest_of

_MAX_INPUT_CHARS = 2000
_MAX_ERROR_CHARS = 1000
_READING_SECONDS = 0.5
_WINDOW_MEMORY = 64 << (20 if sys.platform == "darwin" else 10)  # 64 MB, in getrusage's unit.
_BATCH_SECONDS = 0.25  # Then the rest goes back, in case another core is idle.
_DEFINED = re.compile(r"(?m)^(?:def\s+(\w+)|(\w+)(?:\([\w\s,]*\))?\s*=(?!=))")

Send = Callable[[Message], None]


class Items:
    """One process evaluates the sweep's code and reads its inputs. Its forks inherit both."""

    def __init__(self, namespace: dict[str, Any]) -> None:
        self._namespace = namespace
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

    def reseed(self, is_new_fork: bool) -> None:
        """Called before each item."""
        if is_new_fork:
            random.seed()

    def obey(self, request: s.SweepRequest, send: Send) -> Message:
        if isinstance(request, s.Prepare):
            return self._prepare(request)
        if isinstance(request, s.ReadInputs):
            return self._read(request)
        if isinstance(request, s.PackItems):
            return self._pack(request)
        if isinstance(request, s.LetOrphansPass):
            kernel.adopt_orphans(False)
            return Ready()
        assert isinstance(request, s.RunItems)
        return self._run(request.indexes, send)

    def _prepare(self, request: s.Prepare) -> Message:
        self._max_chars, self._is_pickled = request.max_chars, bool(request.pickles)
        self._position, self._largest_window = 0, sys.maxsize
        part: Literal["function", "inputs"] = "function"
        try:
            self._take_function(request.function, "<function>")
            digest = digest_of(self._function, self._namespace)
            part = "inputs"
            inputs = request.pickles or self.run_code(request.inputs, "<inputs>")
            try:
                self._inputs: Iterator[Any] = iter(inputs)
            except (TypeError, NotImplementedError) as error:
                raise TypeError(f"they must be a list or another iterable: {error}") from None
            try:
                return s.Prepared(digest, self.count(inputs))
            except Exception:  # It is infinite, or too long to say.
                return s.Prepared(digest, None)
        except BaseException as error:
            done = self.describe(error, f"<{part}>")
            done.message, done.traceback = done.message[:2000], done.traceback[-4000:]
            return s.NotPrepared(part, done)
        finally:
            _flush_streams()

    def _take_function(self, code: str, filename: str) -> None:
        function = self.run_code(code, filename)
        if function is None and (names := _DEFINED.findall(inspect.cleandoc("\n" + code))):
            function = self._namespace.get("".join(names[-1]))
        try:
            self._unpacks = self.argument_count(function) > 1
        except TypeError:
            raise TypeError(
                f"it is {_text(function)[:100]}, but must be a function, as in lambda n: n^2"
            ) from None
        self._function = function

    def _read(self, request: s.ReadInputs) -> s.InputsRead:
        if request.begins_window:
            self._window = {}
        done, marked = int(request.done or "0", 16), int(request.marked, 16)
        count = request.count if request.done else min(request.count, self._largest_window)
        deadline, memory = time.monotonic() + _READING_SECONDS, _peak_memory() + _WINDOW_MEMORY
        reply = s.InputsRead(0, 0, False, "")
        try:
            for item in itertools.islice(self._inputs, count):
                if marked >> reply.count & 1:
                    reply.checksum += s.mark_of(self._position, _input_text(item))
                if not done >> reply.count & 1:
                    self._window[self._position] = self.as_it_is_now(item)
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
        reply.checksum %= 1 << 63
        _flush_streams()
        return reply

    def _pack(self, request: s.PackItems) -> s.PackedItems:
        reply, room = s.PackedItems([]), request.max_bytes
        for index in request.indexes:
            item = s.PackedItem(_input_text(self._window[index])[: request.max_bytes // 24])
            try:
                item.pickle = base64.b64encode(pickle.dumps(self._window[index])).decode()
                if len(item.pickle) > request.max_bytes // 2:
                    raise ValueError("it is too large for max_worker_json_bytes")
            except Exception as error:
                item.pickle, item.error = "", _error_text(error)[:200]
            room -= len(item.pickle) + 6 * len(item.input + item.error) + 50
            if room < 0 and reply.items:
                break
            reply.items.append(item)
        return reply

    def _run(self, indexes: list[int], send: Send) -> Message:
        deadline = time.monotonic() + _BATCH_SECONDS
        for index in indexes:
            if is_new_fork := self._pid != os.getpid():
                self._pid, self._has_advised = os.getpid(), False
                os.nice(5)  # Someone may be waiting for a call.
            self.reseed(is_new_fork)
            item = self._window[index]
            send(s.ItemBegun("" if self._is_pickled else _input_text(item)))
            done = self._run_one(item)
            _flush_streams()
            if self._pid != os.getpid():
                os._exit(0)  # The function forked, and its child ran on to the end.
            send(done)
            if done.is_corrupt or time.monotonic() > deadline:
                break
        files.write_out(close=False)
        return s.BatchOver()

    def _run_one(self, item: Any) -> s.ItemDone:
        began = time.perf_counter()
        try:
            try:
                if self._is_pickled:
                    item = pickle.loads(base64.b64decode(item))
                is_many = self._unpacks and isinstance(item, (tuple, list))
                value = self._function(*item) if is_many else self._function(item)
            finally:
                signal.setitimer(signal.ITIMER_REAL, 0)  # An alarm must not hit the next item.
            text = value if isinstance(value, str) else repr(value)
            done = s.ItemDone(time.perf_counter() - began, text)
            if len(text) > self._max_chars:  # A number that was cut short would be a wrong one.
                done.result = None
                done.error = (
                    f"LimitError: The result has {len(text):,} characters; at most "
                    f"{self._max_chars:,} are allowed (SAGEMATH_MCP_MAX_RESULT_CHARS)."
                )
            elif isinstance(value, dict) and all(isinstance(key, str) for key in value):
                done.columns = {key: _text(cell) for key, cell in value.items()}
        except BaseException as error:
            done = s.ItemDone(time.perf_counter() - began, error=_error_text(error))
            done.is_corrupt = self.is_fatal(error)
            if not self._has_advised:
                self._has_advised = True
                described = self.describe(error, "<function>")
                done.advice = f"{described.traceback[-700:]}\n{described.hint or ''}".strip()
        return done


def _text(value: object) -> str:
    try:
        return value if isinstance(value, str) else repr(value)
    except Exception:  # The item can still be run.
        return f"<{type(value).__name__}>"


def _input_text(item: object) -> str:
    text = _text(item)
    return text if len(text) <= _MAX_INPUT_CHARS else text[:_MAX_INPUT_CHARS] + "…"


def _error_text(error: BaseException) -> str:
    message = ""
    with contextlib.suppress(Exception):  # Its class will have to do.
        message = str(error)
    return f"{type(error).__name__}: {message}".removesuffix(": ")[:_MAX_ERROR_CHARS]


def _peak_memory() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def _flush_streams() -> None:
    with contextlib.suppress(Exception):  # The code may have closed or replaced them.
        sys.stdout.flush()
        sys.stderr.flush()
