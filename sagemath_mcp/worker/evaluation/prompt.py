"""The namespace of Sage's prompt, and the commands that otherwise need IPython."""

from __future__ import annotations

import builtins
import contextlib
import os
import sys
import types
from pathlib import Path
from typing import Any

import sage.all
import sage.all_cmdline
import sage.misc.session
import sage.repl.load
from sage.repl.user_globals import initialize_globals

from ...syntax import ipython, notebooks, paste
from ...syntax.scripts import EXPORT_LEAD, decode_script
from ..help import inspection
from ..patching import when_imported
from . import literals, notebook
from .evaluate import Evaluator, Namespace

_MAX_LOADED = 50
loaded_exports: dict[str, str] = {}  # The present call's, by the names that `load` was given.


def new_namespace() -> Namespace:
    """Make the module `__main__`, so that the caller's classes and functions can be pickled."""
    module = sys.modules["__main__"] = types.ModuleType("__main__")
    namespace = vars(module)
    namespace["__builtins__"] = builtins
    initialize_globals(sage.all_cmdline, namespace)
    return namespace


def mark_as_builtin(namespace: Namespace, prompt_names: Namespace) -> None:
    """Take the present names for Sage's own. The warm-up replaces lazy imports among them."""
    prompt_names.update(namespace)
    sage.misc.session.init(namespace)


def install_commands(namespace: Namespace, prompt_names: Namespace, evaluator: Evaluator) -> None:
    sages_load, is_code_for_sage = sage.repl.load.load, sage.repl.load.is_loadable_filename

    def load(filename: Any, globals: Namespace, attach: bool = False) -> None:
        # Sage's own way to load a .sage file shifts its lines and misreads `case 3:`.
        path = _find_script(filename)
        if path is None:
            sages_load(filename, globals, attach)
            return
        if attach:
            sys.modules["sage.repl.attach"].add_attached_file(path)
        if notebooks.is_notebook(path):
            load_notebook(os.fsdecode(filename), path, globals)
            return
        try:
            code = decode_script(Path(path).read_bytes())
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None
        if code.startswith(EXPORT_LEAD, 2) and len(loaded_exports) < _MAX_LOADED:
            loaded_exports.setdefault(os.fsdecode(filename), path)
        evaluator.run_file(code, path, globals)

    def load_notebook(name: str, path: str, globals: Namespace) -> None:
        try:
            with open(path, "rb") as file:
                cells = notebooks.code_cells(path, file.read(notebooks.MAX_BYTES + 1))
        except ValueError as error:
            raise ValueError(f"{path} can't be loaded: {error}") from None
        if (
            len(loaded_exports) < _MAX_LOADED
        ):  # Plain Sage can't load it, so a script needs its code.
            loaded_exports.setdefault(name, path)
        for index, code in cells.items():
            evaluator.run_file(paste.clean(code)[0], f"{path}, cell {index}", globals)

    def is_code(filename: Any) -> bool:
        """Sage takes any other file for a saved object."""
        return notebooks.is_notebook(os.fsdecode(filename)) or bool(is_code_for_sage(filename))

    def load_words(line: str, globals: Namespace, *, attach: bool) -> None:
        for filename in ipython.file_names(line):
            load(filename, globals, attach)

    def attach(*files: Any) -> None:
        """Load files, and in a session load each again before a call whenever it has changed."""
        for filename in files:
            load(filename, namespace, attach=True)

    def preparser(on: bool = True) -> None:
        """The preparser is always on. Write 5r and 1.5r for Python's numbers, ^^ for xor."""
        if not on:
            raise NotImplementedError(
                "the preparser can't be turned off; write 5r and 1.5r for Python's numbers and ^^ "
                "for xor, or put plain Python in a .py file and load it"
            )

    def show_identifiers(hidden: bool = False) -> list[str]:
        """Return the names that were defined here; with `hidden`, those like _name too."""
        names = inspection.users_names(namespace, prompt_names)
        shown = [name for name in names if not name.startswith("__" if hidden else "_")]
        return [name for name in shown if not literals.is_own_name(name)]

    def describe(name: str, *, source: bool) -> None:
        print(inspection.describe(name, inspection.resolve(name, namespace), source=source))

    load.__doc__ = sages_load.__doc__
    sage.repl.load.load, sage.repl.load.is_loadable_filename = load, is_code
    for_notebooks = notebook.install(evaluator)
    # reset() and restore() copy from the modules.
    for names in (namespace, vars(sage.all), vars(sage.all_cmdline)):
        names.update(attach=attach, preparser=preparser, show_identifiers=show_identifiers)
        names.update(for_notebooks, quit=sys.exit, exit=sys.exit)
    vars(builtins).update(__describe__=describe, __load_words__=load_words)
    when_imported("sage.misc.cython", _prepare_cython)


def _find_script(filename: Any) -> str | None:
    from sage.repl.attach import load_attach_path

    name = os.path.expanduser(os.fsdecode(filename))
    if not (notebooks.is_notebook(name) or name.lower().endswith((".sage", ".py"))):
        return None
    paths = (os.path.abspath(os.path.join(folder, name)) for folder in load_attach_path())
    return next(filter(os.path.isfile, paths), None)


def _prepare_cython(module: Any) -> None:
    """Sage imports distutils, which since Python 3.12 only setuptools supplies."""
    with contextlib.suppress(ImportError):
        import setuptools  # noqa: F401


def reload_attached_files(namespace: Namespace) -> list[str]:
    attach = sys.modules.get("sage.repl.attach")
    notes = []
    for path, _ in list(attach.modified_file_iterator()) if attach else ():
        sage.repl.load.load(path, namespace, attach=True)
        notes.append(f"Loaded the attached file {path} again, as it had changed.")
    return notes


class ImportWatcher:
    """Notices when a module of the working folder changes after it was imported."""

    def __init__(self) -> None:
        self._module_count = len(sys.modules)
        self._known: dict[str, tuple[object, str, int]] = {}

    def notes(self, folder: str) -> list[str]:
        if len(sys.modules) != self._module_count:
            self._module_count = len(sys.modules)
            for name, module in list(sys.modules.items()):
                spec = getattr(module, "__dict__", {}).get("__spec__")
                path = getattr(spec, "origin", None)
                if name not in self._known and path and path.startswith(folder + os.sep):
                    self._known[name] = (spec, path, _modified(path))
        notes = []
        for name, (spec, path, modified) in list(self._known.items()):
            current = getattr(sys.modules.get(name), "__spec__", None)
            if current is not spec:  # It was reloaded.
                self._known[name] = (current, path, _modified(path))
            elif _modified(path) != modified:
                notes.append(
                    f"{path} has changed, but this session still runs the version that it imported. "
                    f"Use `import importlib, {name}; importlib.reload({name})`."
                )
        return notes


def _modified(path: str) -> int:
    try:
        return os.stat(path).st_mtime_ns
    except OSError:
        return 0
