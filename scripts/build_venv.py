"""Bring .venv up to a lock file. launch.sh runs this before any package is installed."""

import contextlib
import fcntl
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
PYTHON = VENV / "bin" / "python"

_HAS_PINS = """
import importlib.metadata, sys
pins = (pin.split("==") for pin in sys.argv[1:])
sys.exit(any(importlib.metadata.version(name) != version for name, version in pins))
"""


def succeeds(*command: str | Path, quiet: bool = False) -> bool:
    output = subprocess.DEVNULL if quiet else sys.stderr
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    try:
        # pip inherits the lock, and holds it even if this process is killed.
        status = subprocess.call(
            command, stdout=output, stderr=output, env=environment, close_fds=False
        )
        return status == 0
    except OSError:
        return False


def say(text: str) -> None:
    print(f"sagemath-mcp: {text}", file=sys.stderr, flush=True)


def build(lock: Path) -> bool:
    stamp = VENV / lock.name.replace("requirements", "installed")
    unfinished = VENV / "installing"
    # A pin with a marker may not apply to this Python, so only pip can judge it.
    pins = re.findall(r"(?m)^[\w.-]+==\S+$", lock.read_text())
    if unfinished.exists() or not succeeds(PYTHON, "-I", "-c", _HAS_PINS, *pins, quiet=True):
        stamp.unlink(missing_ok=True)
        if not succeeds(PYTHON, "-m", "pip", "--version", quiet=True):
            say(f"creating {VENV}")
            if not succeeds(os.path.realpath(sys.executable), "-m", "venv", "--clear", VENV):
                say("Python's venv module failed. On Debian and Ubuntu, install python3-venv.")
                return False
        say(f"installing {lock.name} into {VENV}")
        unfinished.touch()
        pip = ("-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--no-input")
        if not succeeds(PYTHON, *pip, "--requirement", lock):
            say("pip failed; its output is above.")
            return False
        unfinished.unlink()
    if os.access(VENV, os.W_OK):
        shutil.copyfile(lock, stamp)
    return True


def main() -> int:
    try:
        with contextlib.ExitStack() as stack:
            if os.access(ROOT, os.W_OK):  # In a read-only checkout, the pins are only checked.
                # NFS locks only a file that is open for writing.
                one_at_a_time = stack.enter_context(open(ROOT / ".venv.lock", "a"))
                os.set_inheritable(one_at_a_time.fileno(), True)
                fcntl.flock(one_at_a_time, fcntl.LOCK_EX)
            return 0 if build(Path(sys.argv[1])) else 2
    except OSError as error:
        say(f"{VENV} can't be built: {error}")
        return 2


if __name__ == "__main__":
    sys.exit(main())
