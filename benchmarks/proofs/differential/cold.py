"""The side that never warmed up: a plain Sage, forked for each input.

Starting Maxima or GAP in every fork that needs it would take an hour. So a fork that is about to
load such a library gives up, and its input is run again from a copy of this Sage that has loaded
that library, and has computed nothing with it. With `bare`, each fork loads what it needs itself.
"""

import collections
import importlib
import json
import os
import select
import signal
import sys
import tempfile
import types

import sage.all_cmdline
from sage.repl.user_globals import initialize_globals

from benchmarks.proofs.orphans import adopt_orphans, kill_orphans

from . import examples

GAP = "sage.libs.gap.saved_workspace"  # GAP imports this as it starts.
LIBRARIES = ("sage.interfaces.maxima_lib", GAP, "matplotlib", "sympy", "networkx", "scipy.optimize")
WALL_SECONDS_PER_CPU_SECOND = 30  # Only for an input that waits, as for a child program.


class GiveUpAtLibraries:
    def __init__(self, report):
        self.report = report

    def find_spec(self, name, path, target=None):
        if name in LIBRARIES:
            os.write(self.report, f"{name}\n".encode())
            os._exit(0)


def run_input(sources, output, seconds):
    os.setpgid(0, 0)
    os.chdir(tempfile.mkdtemp())
    os.dup2(output.fileno(), 1)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    main = sys.modules["__main__"] = types.ModuleType("__main__")
    initialize_globals(sage.all_cmdline, vars(main))
    signal.signal(signal.SIGVTALRM, signal.SIG_DFL)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    examples.run(sources, vars(main))


def in_fork(sources, seconds, bare):
    """Return the library that the input asked for, if any, and the outputs of finished examples."""
    results, report = os.pipe()
    with tempfile.TemporaryFile(buffering=0) as output:
        if (pid := os.fork()) == 0:
            try:
                if not bare:
                    sys.meta_path.insert(0, GiveUpAtLibraries(report))
                run_input(sources, output, seconds)
                os.write(report, b"\n")  # A child of its own may still hold the pipe.
            finally:
                os._exit(0)
        os.close(report)
        is_ready = select.select([results], [], [], WALL_SECONDS_PER_CPU_SECOND * seconds)[0]
        # Each of an input's own forks may have asked for a library.
        library = os.read(results, 100).decode().partition("\n")[0] if is_ready else ""
        os.close(results)
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)
        kill_orphans()
        output.seek(0)
        text = output.read(1 << 20).decode(errors="replace")
    return library, text.split(examples.END_OF_EXAMPLE)[:-1]


def answer_into(file, inputs, seconds, bare):
    adopt_orphans()
    waiting = collections.defaultdict(dict)
    for name, sources in inputs.items():
        library, outputs = in_fork(sources, seconds, bare)
        if library:
            waiting[library][name] = sources
        else:
            file.write(json.dumps([name, outputs]).encode() + b"\n")
    for library, group in waiting.items():
        if (pid := os.fork()) == 0:
            try:
                importlib.import_module(library)
                if library == GAP:
                    sage.all_cmdline.libgap(1)
                if library == "matplotlib":
                    importlib.import_module("matplotlib.figure")
                answer_into(file, group, seconds, bare)
                os._exit(0)
            finally:
                os._exit(1)
        if os.waitpid(pid, 0)[1]:
            raise RuntimeError(f"the plain Sage with {library} failed")


def answer(inputs, seconds, bare):
    """Return {name: the outputs of those examples that ended within `seconds` of CPU time}."""
    with tempfile.TemporaryFile(buffering=0) as file:
        answer_into(file, inputs, seconds, bare)
        file.seek(0)
        return dict(map(json.loads, file.read().splitlines()))
