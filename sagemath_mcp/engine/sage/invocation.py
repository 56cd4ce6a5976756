"""The command and the environment that start a template."""

import os
from pathlib import Path

from ...values import sandbox
from ...values.settings import Settings

# `sage -c` is the one way in that every build has. It preparses this, so the path travels apart.
_BOOT = "import os, runpy; runpy.run_path(os.environ.pop('SAGEMATH_MCP_BOOT'), run_name='__main__')"
_BOOT_FILE = Path(__file__).absolute().parents[2] / "worker" / "boot.py"
_PASSED_VARIABLES = (
    "HOME USER LOGNAME PATH LANG LC_ALL LC_CTYPE TZ DOT_SAGE SAGE_ROOT SAGE_LOCAL SAGE_NUM_THREADS "
    "SAGE_DATA_PATH LD_LIBRARY_PATH DYLD_LIBRARY_PATH OPENBLAS_CORETYPE OPENBLAS_L2_SIZE"
)
_SET_VARIABLES = {
    "OMP_NUM_THREADS": "1",  # OpenMP's threads hang a later fork.
    "CYSIGNALS_CRASH_NDEBUG": "1",  # Or a crash attaches gdb, for nine seconds.
    "CYSIGNALS_CRASH_LOGS": "",
    "PYTHONUNBUFFERED": "1",  # Output must be out before a kill.
    "PYTHONIOENCODING": "utf-8:backslashreplace",
    "PYTHONUTF8": "1",
    "MPLBACKEND": "agg",
    "SAGE_BROWSER": "true",
    "BROWSER": "true",
    "PAGER": "cat",
    "TERM": "dumb",
}


def command(sage: str) -> list[str]:
    return [sage, "-c", _BOOT]


def environment(temporary_folder: str, settings: Settings) -> dict[str, str]:
    names = [*_PASSED_VARIABLES.split(), *settings.pass_environment]
    passed = {name: os.environ[name] for name in names if name in os.environ}
    own = {"TMPDIR": temporary_folder, "SAGEMATH_MCP_BOOT": str(_BOOT_FILE)}
    if settings.checks:
        own["SAGEMATH_MCP_CHECKING"] = "1"
    own["SAGEMATH_MCP_CONFINED"] = mode = sandbox.in_force(settings)
    # Git takes a file of settings that it can't read for a fatal error.
    if mode == "guarded" and "GIT_CONFIG_GLOBAL" not in passed:
        settings_of_git = os.path.realpath(os.path.expanduser("~/.gitconfig"))
        is_open = sandbox.allows(settings, settings_of_git, to_write=False)
        own["GIT_CONFIG_GLOBAL"] = settings_of_git if is_open else os.devnull
    return {"PATH": os.defpath, **passed, **_SET_VARIABLES, **own}
