"""The request loop that every Sage process runs: template, worker, checkpoint and throwaway."""

from __future__ import annotations

import contextlib
import gc
import os
import random
import threading
import traceback
import warnings
from collections.abc import Callable, Iterator
from typing import NoReturn, Protocol

from ..protocol import messages as m
from ..protocol.channel import Channel
from ..protocol.sweeping import SweepRequest
from ..system import confine, guard, kernel
from . import branching, files, signals
from .children import Children
from .handles import Handles
from .sweeps.items import Items

_REHEARSE_AFTER_MS = 30  # In a burst of calls, a rehearsal would only take a core from them.


class Runtime(Protocol):
    """The part that knows Sage. The tests put a plain Python in its place."""

    version: str
    library: str
    installed_in: list[str]  # Folders that a confined worker must be able to read.
    caches: list[str]  # Folders that a guarded worker must be able to write.
    items: Items

    def warm_up(self, stage: str, serve: Callable[[Channel], None]) -> None: ...
    def become_worker(self, request: m.ForkWorker) -> None: ...
    def rehearse(self) -> Iterator[None]: ...
    def drop_child_programs(self) -> None: ...
    def evaluate(self, request: m.Evaluate, send: Callable[[m.Message], None]) -> m.Done: ...
    def finish(self, request: m.Finish) -> m.Finished: ...
    def check_answers(self, seconds: float) -> Iterator[m.Finding]: ...
    def answer(self, question: m.Question) -> m.Answer: ...


def serve(make_runtime: Callable[[], Runtime]) -> NoReturn:
    """Serve as the template. The channel arrives as stdin, which survives any wrapper script."""
    channel = Channel(os.dup(0))
    files.silence(0)
    try:
        runtime = make_runtime()
        channel.send(m.Booted(os.getpid(), runtime.version, runtime.library))
        _Loop(runtime, channel).run()
    except ConnectionError:
        os._exit(0)  # Sage's exit handlers would remove files that other forks still use.
    except BaseException:
        traceback.print_exc()
        os._exit(1)


class _Loop:
    def __init__(self, runtime: Runtime, channel: Channel) -> None:
        self._runtime = runtime
        self._channel = channel
        self._children = Children()
        self._handles: Handles | None = None  # Only a checkpoint has them.
        self._stack_pipe = -1
        self._was_collecting = False
        self._guard: guard.Guard | None = None  # Until a worker enforces it.
        self._is_worker = False
        signals.hide_from_pause()
        signals.hide_from_writes()

    def run(self) -> NoReturn:
        while True:
            self._serve_on(self._channel)

    def _serve_on(self, channel: Channel) -> None:
        """Answer one request. Only a rehearsal's fork brings another channel than the present one."""
        self._channel = channel
        request, descriptors = channel.receive()
        if self._guard and self._is_worker and not isinstance(request, m.Rehearse):
            self._enforce(self._guard)
        if isinstance(request, m.Fork):
            self._fork(request, descriptors)
        elif reply := self._obey(request):
            channel.send(reply)

    def _refresh_guard(self, request: m.ForkWorker) -> None:
        home, run_folder = request.private
        self._guard = self._guard or guard.Guard(
            home,
            request.readable,
            request.writable,
            shown=request.shown,
            sage=self._runtime.installed_in,
            caches=[*self._runtime.caches, run_folder],
        )
        with contextlib.suppress(OSError):  # Out of descriptors: the worker tries again.
            self._guard.refresh()

    def _enforce(self, rules: guard.Guard) -> None:
        self._guard = None
        try:
            rules.enforce()
        except OSError as error:
            self._channel.send(
                m.Failed(f"The guard can't be set up: {error}.", is_misconfigured=True)
            )
            os._exit(1)

    def _obey(self, request: m.Message) -> m.Message | None:
        if isinstance(request, m.Evaluate):
            return self._evaluate(request)
        if isinstance(request, SweepRequest):
            return self._runtime.items.obey(request, self._channel.send)
        if isinstance(request, m.Finish):
            return self._runtime.finish(request)
        if isinstance(request, m.Question):
            try:
                return self._runtime.answer(request)
            except Exception as error:
                return m.Answer(error=type(error).__name__, text=str(error))
        if isinstance(request, m.Reap):
            return m.Exited(request.pid, self._children.reap(request.pid))
        if isinstance(request, m.Resume):
            return m.Resumed(self._wake(is_shared=False))
        if isinstance(request, m.Rehearse):
            self._rehearse()
            return None
        if isinstance(request, m.WarmUp):
            self._runtime.warm_up(request.stage, self._serve_on)
            self._children.end_all()
        elif isinstance(request, m.CheckAnswers):
            for finding in self._runtime.check_answers(request.seconds):
                self._channel.send(finding)
        elif isinstance(request, m.Retire):
            self._children.retire(request.pid)
        elif isinstance(request, m.Close):
            files.write_out(close=True)
        return m.Ready()

    def _evaluate(self, request: m.Evaluate) -> m.Done:
        pid = os.getpid()

        def send(message: m.Message) -> None:
            if os.getpid() == pid:
                self._channel.send(message)

        send(m.Begun())
        done = self._runtime.evaluate(request, send)
        files.flush_streams()
        if os.getpid() != pid:
            os._exit(0)  # The code forked, and its child ran on to the end.
        done.notes += files.write_out(close=not request.in_session)
        done.has_threads = threading.active_count() > 1
        return done

    def _fork(self, request: m.Fork, descriptors: list[int]) -> None:
        if not descriptors:
            return  # Out of descriptors: the kernel closed the new channel, which tells the Executor.
        channel = Channel(descriptors.pop(0), self._channel.max_bytes)
        if isinstance(request, m.ForkCheckpoint):
            self._children.collect(request.zombies)
            # In a paused copy, a finalizer would flush or close files that the worker still uses.
            self._was_collecting = gc.isenabled()
            gc.disable()
        elif isinstance(request, m.ForkWorker):
            if request.sandbox == "guarded" and not request.source:
                self._refresh_guard(request)
        python_random = random.getstate()
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # Python 3.12 warns of Maxima's idle thread.
                pid = os.fork()
        except OSError as error:
            pid = -1
            with contextlib.suppress(OSError):  # The Executor may have given up on this fork.
                channel.send(m.Failed(f"fork failed: {error}"))
        if pid != 0:
            if isinstance(request, m.ForkCheckpoint):
                self._resume_collecting()
            self._children.forks.add(pid)
            channel.close()
            for descriptor in descriptors:
                os.close(descriptor)
            return
        self._channel.close()
        self._channel = channel
        self._children.begin_anew()
        if self._stack_pipe >= 0:  # A fork of a session. Python reseeds in every fork.
            random.setstate(python_random)
        try:
            notes = self._take_role(request, descriptors)
        except Exception as error:
            is_refusal = isinstance(error, confine.Impossible)
            reason = str(error) if is_refusal else repr(error)
            channel.send(m.Failed(reason, is_misconfigured=is_refusal, pid=os.getpid()))
            os._exit(1)
        channel.send(m.Hello(os.getpid(), notes))
        if isinstance(request, m.ForkWorker) and not channel.has_request(_REHEARSE_AFTER_MS):
            self._rehearse()

    def _take_role(self, request: m.Fork, descriptors: list[int]) -> list[str]:
        os.setsid()
        if not isinstance(request, m.ForkTemplate):
            kernel.adopt_orphans()
        if isinstance(request, m.ForkWorker):
            return self._become_worker(request, descriptors)
        if isinstance(request, m.ForkThrowaway):
            files.silence(1, 2)
            files.release_child_pipes(but=self._stack_pipe)
            self._runtime.drop_child_programs()
        elif isinstance(request, m.ForkCheckpoint):
            self._handles = Handles()
            if request.has_children:
                files.release_child_pipes(but=self._stack_pipe)
        return []

    def _become_worker(self, request: m.ForkWorker, descriptors: list[int]) -> list[str]:
        self._channel.max_bytes, self._is_worker = request.max_bytes, True
        notes = []
        if request.source:
            notes = self._wake(is_shared=True) + branching.make_folder(request)
            os.close(self._stack_pipe)
        stdout, stderr, self._stack_pipe, *errands = descriptors
        for target, descriptor in ((1, stdout), (2, stderr)):
            os.dup2(descriptor, target)
            os.close(descriptor)
        signals.report_stack_to(self._stack_pipe)
        self._runtime.become_worker(request)
        if request.sandbox == "strict":
            readable = [*self._runtime.installed_in, *request.readable]
            readable += branching.inherited_folders(request)
            confine.apply(request.folder, readable, request.writable, request.private, *errands)
        elif self._guard:
            self._guard.prepare_fork()
        return notes

    def _wake(self, *, is_shared: bool) -> list[str]:
        """Turn a checkpoint into a process that can run code; return notes on what it has lost."""
        assert self._handles is not None
        self._runtime.drop_child_programs()
        if confine.is_active():
            confine.regain_memory_map()
        notes = self._handles.revive(is_shared=is_shared)
        self._resume_collecting()
        return notes

    def _resume_collecting(self) -> None:
        if self._was_collecting:
            gc.enable()

    def _rehearse(self) -> None:
        """Take the page faults that follow a fork now, but give way to any request."""
        steps = self._runtime.rehearse()
        with contextlib.suppress(Exception):  # A session's code may have broken anything.
            list(files.descriptors())  # The kernel makes their entries at the first look.
            while not self._channel.has_request():
                next(steps)
