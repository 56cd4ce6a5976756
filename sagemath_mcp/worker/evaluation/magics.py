"""Which of IPython's and Sage's magics work here, and what to do in place of the others."""

from __future__ import annotations

from typing import NamedTuple

from ...syntax.ipython import INTERFACES

# These set up a notebook's page or its kernel.
WITHOUT_EFFECT = frozenset(
    "autoreload aimport autosave config gui load_ext reload_ext pdb xmode".split()
)
MARKUP = frozenset("html latex markdown md".split())
PROGRAMS = frozenset("bash sh python python3".split())

LINE = frozenset(
    "attach cd colors display env load lsmagic matplotlib pdoc pinfo pinfo2 prun psearch psource pwd reset "
    "run runfile set_env time timeit who who_ls whos".split()
).union(WITHOUT_EFFECT, INTERFACES)
CELL = frozenset("capture cython fortran prun sage time timeit writefile".split()).union(
    MARKUP, PROGRAMS, INTERFACES
)

_ADVICE = {
    "debug": "Nobody can answer a debugger here. An error comes with its line's variables.",
    "pip conda mamba uv": "Install packages into Sage's environment from a shell.",
    "edit paste cpaste iload": "Send the code itself.",
    "history hist recall rerun": "In a session, `In` lists the calls, and `Out` holds their values.",
    "ls cat cp mv rm mkdir sx system script": "Use os, shutil or subprocess, or a %%bash cell.",
    "store save": "Call save(value, 'file') or save_session('file').",
    "pylab": "Write `import numpy as np, matplotlib.pyplot as plt`.",
    "lprun mprun memit crun": "Use %prun or %timeit.",
}


class Refusal(NamedTuple):
    message: str
    hint: str


def refusal(name: str, *, is_cell: bool) -> Refusal | None:
    own, other = (CELL, LINE) if is_cell else (LINE, CELL)
    if name in own:
        return None
    hint = next((hint for names, hint in _ADVICE.items() if name in names.split()), "")
    if name in other:
        hint = f"Write %{name}." if is_cell else f"Write %%{name}, on a line before its text."
    return Refusal(
        f"the magic {'%%' if is_cell else '%'}{name} is not supported here",
        hint or "%lsmagic lists those that are.",
    )
