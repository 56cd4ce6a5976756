"""What the request loop asks of Sage."""

from __future__ import annotations

import contextlib
import gc
import logging
import os
import sys
import time
from collections.abc import Callable, Iterator

import sage.env
import sage.version

from ..protocol.channel import Message
from ..syntax import paste
from ..system import confine, kernel
from .advice.cautions import Cautions
from .evaluation import errors, prompt, source
from .evaluation.evaluate import Evaluator
from .help import inspection
from .output import display
from .output.pictures import Gallery
from .state import factoring, reset, warmup

_SAGES_FOLDERS = [
    *filter(None, (sage.env.SAGE_LOCAL, sage.env.SAGE_SHARE, sage.env.SAGE_LIB)),
    os.path.join(sage.env.DOT_SAGE, "gap"),
]


class SageRuntime:
    def __init__(self) -> None:
        # Sage runs Singular, gp and others from its own bin folder, which clients don't have on PATH.
        os.environ["PATH"] = os.pathsep.join([os.path.join(sys.prefix, "bin"), os.environ["PATH"]])
        sys.path[:] = [entry for entry in sys.path if entry not in ("", os.getcwd())]
        sys.argv[:] = [""]
        # `sage -c` turns on INFO, and libraries' chatter would reach each call's stderr.
        logging.root.handlers.clear()
        logging.root.setLevel(logging.WARNING)
        if hasattr(sys, "set_int_max_str_digits"):
            sys.set_int_max_str_digits(0)
        factoring.keep_symbolic_factoring_rational()
        self._namespace = prompt.new_namespace()
        self._prompt_names: Message = {}
        self._cautions = Cautions(self._prompt_names)
        self._evaluator = Evaluator(self._namespace, self._cautions)
        self._gallery = Gallery()
        self._display = display.Display(self._gallery)
        prompt.install_commands(self._namespace, self._prompt_names, self._evaluator)
        prompt.mark_as_builtin(self._namespace, self._prompt_names)
        if os.environ.pop("SAGEMATH_MCP_CONFINED", ""):
            with warmup.optional("GAP's workspaces"):
                reset.build_gap_workspaces()
        self._is_warm = False
        self._calls = 0
        self._value: object = None
        gc.freeze()  # A collection in a fork would otherwise copy every page that holds an object.

    def about(self) -> Message:
        return {"version": sage.version.version, "library": os.path.dirname(sage.version.__file__)}

    def warm_up(self) -> None:
        warmup.run(self._prompt_names, self._display)
        prompt.mark_as_builtin(self._namespace, self._prompt_names)
        self._is_warm = True
        gc.collect()
        gc.freeze()
        kernel.use_huge_pages()

    def become_worker(self, request: Message) -> None:
        self._folder = request["folder"]
        reset.use_temporary_folder(os.path.join(self._folder, "tmp"))
        reset.enter_folder(os.path.join(self._folder, "work"))
        reset.reseed()
        if request["confine"]:
            reset.use_as_home(os.path.join(self._folder, "tmp"))
            confine.apply(self._folder, request["confine"], request["fds"].pop(0), _SAGES_FOLDERS)

    def rehearse(self) -> Iterator[None]:
        return warmup.rehearse(self._prompt_names, self._display, self._is_warm and not self._calls)

    def drop_child_programs(self) -> None:
        reset.drop_child_programs()

    def execute(self, request: Message, send: Callable[[Message], None]) -> Message:
        self._calls += 1
        filename = "<input>" if self._calls == 1 else f"<input {self._calls}>"
        code, notes = paste.clean(request["code"])
        reply: Message = {}
        began = time.perf_counter()
        if self._calls == 1:
            self._begin_in(request["cwd"])
        self._gallery.open(request, self._working_folder, self._folder, send)
        try:
            notes += prompt.reload_attached_files(self._namespace)
            value = self._evaluator.run(code, filename)
            reply["evaluation_seconds"] = time.perf_counter() - began
            if value is not None:
                self._evaluator.remember(value)
                text = self._display.text_of(value)
                reply.update(
                    result=text, result_chars=len(text), class_name=inspection.type_name(value)
                )
        except BaseException as error:
            value = None
            reply.setdefault("evaluation_seconds", time.perf_counter() - began)
            reply.update(errors.describe(error, filename, self._namespace, request))
        self._value = value
        notes += self._gallery.close() + self._cautions.take_notes(slow=False)
        if request["in_session"]:
            notes += self._imports.notes(self._working_folder)
        # One character more than the cap tells the Executor that a text was cut.
        reply = {
            k: v[: request["max_chars"] + 1] if type(v) is str else v for k, v in reply.items()
        }
        reply["has_latex"] = value is not None and display.has_latex(value)
        return {**reply, "notes": notes, "has_slow_notes": self._cautions.needs_confirming}

    def _begin_in(self, cwd: str) -> None:
        if cwd:
            reset.enter_folder(cwd)
        self._working_folder = os.getcwd()
        self._imports = prompt.ImportWatcher()
        sys.path.insert(0, self._working_folder)
        sys.dont_write_bytecode = True
        os.environ["PYTHONDONTWRITEBYTECODE"] = "1"

    def finish(self, request: Message) -> Message:
        reply: Message = {"notes": self._cautions.take_notes(slow=True)}
        if request["latex"]:
            try:
                reply["latex"] = display.latex_of(self._value)[: request["max_chars"] + 1]
            except BaseException as error:
                reply["latex_error"] = type(error).__name__
                with contextlib.suppress(Exception):
                    reply["latex_error"] += f": {error}"[:500]
        return reply

    def inspect(self, request: Message) -> Message:
        topic, text = request["topic"], request["text"]
        if topic == "documentation":
            try:
                value = inspection.resolve(text, self._namespace)
            except (NameError, AttributeError):
                return {}
            return {"text": inspection.describe(text, value)[: request["max_chars"] + 1]}
        if topic == "completions":
            return {"matches": inspection.complete(text, self._namespace)}
        if topic == "variables":
            return inspection.variables(self._namespace, self._prompt_names)
        if topic == "preparse":
            return {"text": source.translate(paste.clean(text)[0]).python}
        from .help import index

        index.build(text, self._namespace)
        return {}
