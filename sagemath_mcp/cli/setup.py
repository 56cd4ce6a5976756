"""`setup`: install a private Sage."""

import argparse
import contextlib
import fcntl
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

from ..engine.sage.locate import SageNotFound, completion_mark, find_sage, private_prefix
from ..values.settings import Settings
from .usage import UsageError

_GB = 10**9
_CONDA_PACKAGES = ("sage", "setuptools")  # cython(...) needs setuptools, which sage doesn't bring.


def main(arguments: argparse.Namespace) -> int:
    print(f"Sage is ready: {ensure_sage(Settings())}")
    return 0


def ensure_sage(settings: Settings) -> str:
    try:
        return find_sage(settings)
    except SageNotFound:
        pass
    try:
        settings.home.mkdir(0o700, parents=True, exist_ok=True)
        # Installers inherit it, so that it is held while one runs, even if this process is killed.
        with open(settings.home / "setup.lock", "a") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                _say("Waiting for another installation of Sage to finish.")
                fcntl.flock(lock, fcntl.LOCK_EX)
            if not (completion_mark(settings.home).exists() and shutil.which(_sage(settings.home))):
                _install(settings.home, lock.fileno())
    except OSError as error:
        raise UsageError(f"Sage can't be installed in {settings.home}: {error}") from None
    return find_sage(settings)


def _sage(home: Path) -> str:
    return str(private_prefix(home) / "bin" / "sage")


def _plan(prefix: Path) -> tuple[str, float, float, list[list[str]]]:
    """Return what will be installed, the GB that it takes at most and in the end, and the commands."""
    for name in ("micromamba", "mamba", "conda"):
        if tool := shutil.which(name):
            create = [tool, "create", "--yes", "--prefix", str(prefix), "--override-channels"]
            return (
                f"SageMath from conda-forge, with {name},",
                8.5,
                5.7,
                [[*create, "-c", "conda-forge", *_CONDA_PACKAGES]],
            )
    pip = [str(prefix / "bin" / "python"), "-m", "pip", "install", "--only-binary", ":all:"]
    commands = [[sys.executable, "-m", "venv", str(prefix)], [*pip, "passagemath-standard"]]
    return "passagemath, a fork of SageMath, with pip,", 6, 4.6, commands


def _install(home: Path, lock: int) -> None:
    """Environments can't be moved, so it is built in place and marked as complete at the end."""
    prefix = private_prefix(home)
    what, size, final_size, commands = _plan(prefix)
    _say(
        f"Installing {what} into {prefix}. It needs a few minutes and about {size:g} GB, of which "
        f"{final_size:g} stay. To uninstall it, delete that folder."
    )
    downloads = home / "sage.downloads"
    begun = home / "sage.installing"
    if prefix.exists() and not (begun.exists() or completion_mark(home).exists()):
        raise UsageError(f"{prefix} exists, but wasn't made by `setup`. Move it away first.")
    for leftover in (prefix, downloads):
        shutil.rmtree(leftover, ignore_errors=True)
    free = shutil.disk_usage(home).free / _GB
    if free < size:
        raise UsageError(
            f"Only {free:.1f} GB are free in {home}. SAGEMATH_MCP_HOME can name another folder."
        )
    begun.touch()
    handlers = {
        number: signal.signal(number, signal.default_int_handler)
        for number in (signal.SIGTERM, signal.SIGHUP)
        if signal.getsignal(number) != signal.SIG_IGN  # As under nohup.
    }
    try:
        downloads.mkdir()
        for command in commands:
            _run(command, lock, _caching_in(downloads))
        shutil.rmtree(downloads, ignore_errors=True)
        _say("Starting Sage once, to check it.")
        _run([_sage(home), "-c", "assert factor(91).value() == 91"], lock, {})
        completion_mark(home).touch()
    except BaseException:
        for leftover in (prefix, downloads):
            shutil.rmtree(leftover, ignore_errors=True)
        raise
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    begun.unlink()


def _caching_in(folder: Path) -> dict[str, str]:
    """In the installer's own cache, gigabytes would outlast the Sage that they were for."""
    places = ("CONDA_PKGS_DIRS", "PIP_CACHE_DIR", "XDG_CACHE_HOME")
    links = ("CONDA_ALLOW_SOFTLINKS", "CONDA_ALWAYS_SOFTLINK")  # They would point into the cache.
    return dict.fromkeys(places, str(folder)) | dict.fromkeys(links, "false")


def _run(command: list[str], lock: int, variables: dict[str, str]) -> None:
    # Without stored bytecode, Sage takes three times as long to start.
    dropped = ("PYTHONDONTWRITEBYTECODE", "PYTHONPATH")
    environment = {name: value for name, value in os.environ.items() if name not in dropped}
    installer = subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=sys.stderr,
        env=environment | variables,
        pass_fds=[lock],
        start_new_session=True,
    )
    try:
        status = installer.wait()
    except BaseException:
        with contextlib.suppress(ProcessLookupError):  # It has just ended.
            os.killpg(installer.pid, signal.SIGKILL)  # Its helpers would go on writing.
        installer.wait()
        raise
    if status != 0:
        name = os.path.basename(command[0])
        raise UsageError(
            f"Installing Sage failed: {name} exited with {status}. Its output is above."
        )


def _say(text: str) -> None:
    print(f"sagemath-mcp: {text}", file=sys.stderr, flush=True)
