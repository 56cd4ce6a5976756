"""What `get_ipython()` returns: IPython's own shell, around our namespace and our preparser.

It is made at the first use, and is not IPython's registered instance. So libraries go on as they
would in a script, and don't wait for a notebook's page.
"""

from __future__ import annotations

import builtins
import fnmatch
import os
import subprocess
import sys
import tempfile
from typing import Any

import sage.interfaces.all
from IPython.core import page
from IPython.core.error import UsageError
from IPython.core.interactiveshell import InteractiveShell
from sage.misc.reset import reset
from sage.repl.interface_magic import InterfaceMagic
from sage.repl.ipython_extension import SageMagics
from traitlets.config import Config

from ...syntax import ipython
from ..help import inspection
from . import magics, source
from .brief import brief
from .evaluate import Evaluator


class Shell(InteractiveShell):  # type: ignore[misc]
    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator = evaluator
        config = Config({"HistoryManager": {"enabled": False}})
        super().__init__(
            config=config, ipython_dir=tempfile.mkdtemp(), user_module=sys.modules["__main__"]
        )
        page.page = lambda text, *arguments, **options: print(text)
        self.register_magics(SageMagics(self))

    def _leave_alone(self, *arguments: object) -> None:
        """These steps of IPython's start would change the process or the caller's names."""

    init_virtualenv = init_sys_modules = init_user_ns = init_prompts = init_alias = _leave_alone

    def init_displayhook(self) -> None:
        """IPython's hook begins by emptying the last three values."""
        last = ("_", "__", "___")
        kept = {name: self.user_ns[name] for name in last if name in self.user_ns}
        super().init_displayhook()
        for name in last:
            del self.user_ns[name]
        self.user_ns.update(kept)

    def init_builtins(self) -> None:
        from IPython.core.builtin_trap import BuiltinTrap

        self.builtin_trap = BuiltinTrap(shell=self)

    def transform_cell(self, raw_cell: str) -> str:
        return source.translate(raw_cell).python + "\n"

    def run_cell(self, raw_cell: str, *arguments: object, **options: object) -> None:
        sys.displayhook(self._evaluator.run_cell(raw_cell))

    def showtraceback(self, *arguments: object, **options: object) -> None:
        raise  # IPython would print the error and go on, and the call would count as ok.

    def system(self, command: str) -> None:
        raise UsageError("shell escapes are not supported: use subprocess.run([...])")

    getoutput = system

    def run_line_magic(self, magic_name: str, line: str, _stack_depth: int = 1) -> Any:
        _require(magic_name, is_cell=False)
        if magic_name in magics.WITHOUT_EFFECT:
            return self._evaluator.cautions.add(f"%{magic_name} has no effect here.")
        if magic_name in ipython.INTERFACES:
            return _interface(magic_name).line_magic_factory()(line)
        if own := getattr(self, f"_magic_{magic_name}", None):
            return own(line.strip())
        return super().run_line_magic(magic_name, line, _stack_depth + 1)

    def run_cell_magic(self, magic_name: str, line: str, cell: str) -> Any:
        _require(magic_name, is_cell=True)
        if magic_name in ipython.INTERFACES:
            return _interface(magic_name).cell_magic_factory()(line, cell)
        if magic_name in magics.MARKUP:
            return print(cell, end="")
        if magic_name == "sage":
            return self._evaluator.run_cell(cell)
        if magic_name in magics.PROGRAMS:
            return _run_program(magic_name, line, cell)
        return super().run_cell_magic(magic_name, line, cell)

    def _magic_matplotlib(self, line: str) -> None:
        """Pictures come back by themselves."""

    def _magic_colors(self, line: str) -> None:
        """Output has none. An older IPython runs this as it starts."""

    def _magic_display(self, line: str) -> None:
        # A result has its LaTeX in any case, beside the plain text.
        mode = "plain" if line.removeprefix("text ") in ("latex", "typeset") else line
        super().run_line_magic("display", mode)

    def _magic_lsmagic(self, line: str) -> None:
        for sign, names in (("%", magics.LINE - magics.WITHOUT_EFFECT), ("%%", magics.CELL)):
            print(*(sign + name for name in sorted(names)))

    def _magic_load(self, line: str, *, attach: bool = False) -> None:
        vars(builtins)["__load_words__"](line, self.user_ns, attach=attach)

    _magic_runfile = _magic_load

    def _magic_attach(self, line: str) -> None:
        self._magic_load(line, attach=True)

    def _magic_run(self, line: str) -> None:
        words = ipython.file_names(line.removeprefix("-i "))
        if not words or words[0].startswith("-"):
            raise UsageError("%run takes a file and its arguments here, and no option but -i")
        argv, sys.argv = sys.argv, words
        had_file = self.user_ns.get("__file__")
        self.user_ns["__file__"] = os.path.abspath(words[0])
        try:
            sys.modules["sage.repl.load"].load(words[0], self.user_ns)
        except SystemExit as end:  # It ends the script, not the code around it.
            if end.code:
                raise
        finally:
            sys.argv = argv
            self.user_ns.pop("__file__", None)
            self.user_ns.update({"__file__": had_file} if had_file else {})

    def _magic_cd(self, line: str) -> None:
        os.chdir(os.path.expanduser(self.var_expand(line).strip("'\"") or "~"))
        print(os.getcwd())

    def _magic_reset(self, line: str) -> None:
        if set(line.split()) - {"-f", "-s", "-sf"}:
            raise UsageError("%reset can only reset everything here. Use `del` for single names.")
        eval("reset()", self.user_ns, {"reset": reset})  # It clears its caller's globals.

    def _magic_who_ls(self, line: str) -> list[str]:
        names = sys.modules["sage.all"].show_identifiers()
        kinds = line.split()
        return sorted(n for n in names if not kinds or type(self.user_ns[n]).__name__ in kinds)

    def _magic_who(self, line: str) -> None:
        print(*self._magic_who_ls(line))

    def _magic_whos(self, line: str) -> None:
        for name in self._magic_who_ls(line):
            value = self.user_ns[name]
            print(f"{name:12} {type(value).__name__:24} {brief(value) or ''}".rstrip())

    def _magic_pinfo(self, line: str, *, with_source: bool = False) -> None:
        if line.startswith("%"):
            is_cell, name = line.startswith("%%"), line.lstrip("%")
            _require(name, is_cell=is_cell)
            magic = self.find_magic(name, "cell" if is_cell else "line")
            print(getattr(magic, "__doc__", None) or f"{line} has no documentation.")
        else:
            vars(builtins)["__describe__"](line, source=with_source)

    def _magic_pinfo2(self, line: str) -> None:
        self._magic_pinfo(line, with_source=True)

    _magic_pdoc, _magic_psource = _magic_pinfo, _magic_pinfo2

    def _magic_psearch(self, line: str) -> None:
        """IPython's own search reads every match, which imports half of Sage."""
        owner, dot, pattern = line.rpartition(".")
        names = dir(inspection.resolve(owner, self.user_ns)) if owner else [*self.user_ns]
        found = sorted(name for name in names if fnmatch.fnmatchcase(name, pattern))
        shown = [owner + dot + name for name in found if name[0] != "_" or pattern[:1] == "_"]
        print("\n".join(shown) or f"No name matches {line}.")


def _require(name: str, *, is_cell: bool) -> None:
    if refusal := magics.refusal(name, is_cell=is_cell):
        raise UsageError(f"{refusal.message}. {refusal.hint}")


def _interface(name: str) -> Any:
    if not hasattr(sage.interfaces.all, name):
        raise UsageError(f"this Sage has no interface to {name}")
    return InterfaceMagic(name, getattr(sage.interfaces.all, name))


def _run_program(name: str, line: str, cell: str) -> None:
    if line:
        raise UsageError(f"%%{name} takes no options here")
    sys.stdout.flush()
    program = sys.executable if name.startswith("python") else name
    if status := subprocess.run([program, "-c", cell]).returncode:
        raise subprocess.CalledProcessError(status, f"%%{name}")
