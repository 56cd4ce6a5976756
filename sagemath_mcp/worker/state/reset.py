"""What a fork must change to behave like a Sage that was just started."""

from __future__ import annotations

import json
import os
import sys
import tempfile
from typing import Any

import sage.env
import sage.misc.misc
import sage.misc.temporary_file
from sage.interfaces import quit as interfaces
from sage.misc.randstate import current_randstate, set_random_seed

from ...system import confine
from ..patching import before_first_use, when_imported


def _seed() -> int:
    return int.from_bytes(os.urandom(4), "big") >> 1


def reseed() -> None:
    """Forks would repeat each other's random numbers. Python reseeds only `random` by itself."""
    set_random_seed()
    current_randstate().set_seed_pari()
    current_randstate().set_seed_libc(True)
    if "numpy.random" in sys.modules:
        sys.modules["numpy.random"].seed()
    if "sympy.core.random" in sys.modules:
        sys.modules["sympy.core.random"].seed()
    when_imported("sage.interfaces.maxima_lib", _reseed_maxima)
    when_imported("sage.libs.gap.libgap", _prepare_gap)


def _reseed_maxima(module: Any) -> None:
    module.ecl_eval(f"(maxima::$set_random_state (maxima::$make_random_state {_seed()}))")


def _prepare_gap(module: Any) -> None:
    """Wait until GAP is used: it may not have started yet, and starting takes a second."""

    def prepare() -> None:
        module.libgap.eval(
            f"CallFuncList(function() Reset(GlobalMersenneTwister, {_seed()}); "
            f"Reset(GlobalRandomSource, {_seed()}); GAPInfo.DirectoryCurrent := fail; end, [])"
        )
        if confine.is_active():
            # GAP's own TmpName insists on /tmp, and some of its library retries that for ever.
            start = json.dumps(os.path.join(tempfile.gettempdir(), "gap-"), ensure_ascii=False)
            module.libgap.eval(
                'CallFuncList(function() MakeReadWriteGlobal("TmpName"); UnbindGlobal("TmpName"); '
                'BindGlobal("TmpName", function() local name; '
                f"name := Concatenation({start}, String(NanosecondsSinceEpoch())); "
                'PrintTo(name, ""); return name; end); end, [])'
            )

    before_first_use(module.Gap, ("eval", "__getattr__", "get_global"), prepare)


def use_temporary_folder(folder: str) -> None:
    """Keep temporary files in the call's own folder. Sage remembers the template's."""
    os.environ["TMPDIR"] = tempfile.tempdir = folder
    temporary_file = sage.misc.temporary_file
    if hasattr(temporary_file, "TMP_DIR_FILENAME_BASE"):
        temporary_file.TMP_DIR_FILENAME_BASE.name = folder
        temporary_file._spyx_tmp = None
    else:  # Sage 9.5 derives its temporary paths from this, and @parallel reads it anew.
        sage.misc.misc.DOT_SAGE = sage.env.DOT_SAGE = folder
    if hasattr(interfaces, "sage_spawned_process_file"):
        interfaces.sage_spawned_process_file.clear_cache()
    when_imported("sage.interfaces.gp", _stop_logging_gp)


def _stop_logging_gp(module: Any) -> None:
    """By default `gp` appends all its traffic to one file that every call would share."""
    module.gp._Expect__logfilename = None


def use_as_home(folder: str) -> None:
    """A confined worker can't reach the real one, where Sage, Maxima and matplotlib keep caches."""
    for name in ("HOME", "DOT_SAGE", "MAXIMA_USERDIR", "MPLCONFIGDIR", "XDG_CACHE_HOME"):
        os.environ[name] = folder
    sage.env.DOT_SAGE = folder  # GAP's modules were loaded before, and still find their workspaces.


def build_gap_workspaces() -> None:
    """GAP saves these at its first start, which a confined worker can't do."""
    from sage.interfaces.gap import WORKSPACE, gap
    from sage.libs.gap.libgap import libgap
    from sage.libs.gap.saved_workspace import timestamp, workspace

    if not workspace()[1]:
        libgap(1)
    if not os.path.exists(WORKSPACE) or os.path.getmtime(WORKSPACE) < timestamp():
        gap(1)
        interfaces.expect_quitall()


def enter_folder(folder: str) -> None:
    """Change the working folder, for Maxima and GAP too: they remember the one they began in."""
    os.chdir(folder)
    if "sage.interfaces.maxima_lib" in sys.modules:
        ecl_eval = sys.modules["sage.interfaces.maxima_lib"].ecl_eval
        ecl_eval("(setf *default-pathname-defaults* (ext:getcwd))")


def drop_child_programs() -> None:
    """Forget gap(...), singular(...) and their like: those programs belong to another process."""
    interfaces.invalidate_all()
