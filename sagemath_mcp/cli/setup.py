"""`setup`: install a private Sage."""

import argparse
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import filelock

from ..engine.sage.locate import SageNotFound, completion_mark, find_sage, private_prefix
from ..settings import Settings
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
        lock = filelock.FileLock(settings.home / "setup.lock")
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            _say("Waiting for another installation of Sage to finish.")
            lock.acquire()
        try:
            if not completion_mark(settings.home).exists() or not shutil.which(
                _sage(settings.home)
            ):
                _install(settings.home)
        finally:
            lock.release()
    except OSError as error:
        raise UsageError(f"Sage can't be installed in {settings.home}: {error}") from None
    return find_sage(settings)


def _sage(home: Path) -> str:
    return str(private_prefix(home) / "bin" / "sage")


def _plan(prefix: Path) -> tuple[str, float, list[list[str]]]:
    """Return what will be installed, its size in GB, and the commands."""
    for name in ("micromamba", "mamba", "conda"):
        if tool := shutil.which(name):
            create = [tool, "create", "--yes", "--prefix", str(prefix), "--override-channels"]
            return (
                f"SageMath from conda-forge, with {name},",
                5.5,
                [[*create, "-c", "conda-forge", *_CONDA_PACKAGES]],
            )
    pip = [str(prefix / "bin" / "python"), "-m", "pip", "install", "--only-binary", ":all:"]
    commands = [[sys.executable, "-m", "venv", str(prefix)], [*pip, "passagemath-standard"]]
    return "passagemath, a fork of SageMath, with pip,", 4, commands


def _install(home: Path) -> None:
    """Environments can't be moved, so it is built in place and marked as complete at the end."""
    prefix = private_prefix(home)
    what, size, commands = _plan(prefix)
    _say(f"Installing {what} into {prefix}. It needs about {size:g} GB and a few minutes.")
    begun = home / "sage.installing"
    if prefix.exists() and not (begun.exists() or completion_mark(home).exists()):
        raise UsageError(f"{prefix} exists, but wasn't made by `setup`. Move it away first.")
    shutil.rmtree(prefix, ignore_errors=True)
    free = shutil.disk_usage(home).free / _GB
    if free < size:
        raise UsageError(
            f"Only {free:.1f} GB are free in {home}. SAGEMATH_MCP_HOME can name another folder."
        )
    begun.touch()
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        for command in commands:
            _run(command)
        _say("Starting Sage once, to check it.")
        _run([_sage(home), "-c", "assert factor(91).value() == 91"])
        completion_mark(home).touch()
    except BaseException:
        shutil.rmtree(prefix, ignore_errors=True)
        raise
    finally:
        signal.signal(signal.SIGTERM, previous)
    begun.unlink()


def _run(command: list[str]) -> None:
    # Without stored bytecode, Sage takes three times as long to start.
    dropped = ("PYTHONDONTWRITEBYTECODE", "PYTHONPATH")
    environment = {name: value for name, value in os.environ.items() if name not in dropped}
    status = subprocess.call(command, stdin=subprocess.DEVNULL, stdout=sys.stderr, env=environment)
    if status != 0:
        name = os.path.basename(command[0])
        raise UsageError(
            f"Installing Sage failed: {name} exited with {status}. Its output is above."
        )


def _say(text: str) -> None:
    print(f"sagemath-mcp: {text}", file=sys.stderr, flush=True)
