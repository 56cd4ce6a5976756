"""Run conda and pip for `setup`: one at a time, with progress, and leaving no cache."""

import contextlib
import fcntl
import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from ..engine.sage.locate import lock_of
from ..values.text import duration, printable
from .usage import UsageError

GB = 10**9
_PROGRESS_SECONDS = 15
_ENDINGS = (signal.SIGTERM, signal.SIGHUP)
# They would list hundreds of packages, and then be silent for the minutes that matter.
_QUIETLY = {"CONDA_QUIET": "true", "MAMBA_QUIET": "true", "PIP_QUIET": "1"}


class StepFailed(UsageError):
    pass


class Installer:
    def __init__(self, prefix: Path, lock: int) -> None:
        self.prefix, self._lock = prefix, lock
        self.downloads = prefix.with_suffix(".downloads")

    def install(self, command: list[str], *, expected_gb: float = 0, **variables: str) -> None:
        """In the installer's own cache, gigabytes would outlast the Sage that they were for."""
        places = ("CONDA_PKGS_DIRS", "PIP_CACHE_DIR", "XDG_CACHE_HOME", "TMPDIR")
        links = ("CONDA_ALLOW_SOFTLINKS", "CONDA_ALWAYS_SOFTLINK")  # They would point into it.
        variables |= dict.fromkeys(places, str(self.downloads)) | dict.fromkeys(links, "false")
        variables |= _QUIETLY
        self.downloads.mkdir()
        try:
            # It inherits the lock, so that is held to its end, even if this process is killed.
            self._run(command, variables, expected_gb, inherited=[self._lock])
        finally:
            shutil.rmtree(self.downloads, ignore_errors=True)

    def check(self, code: str = "") -> None:
        """Sage must not get the lock: it starts a cleaner, which lives as long as any Sage does."""
        say("Starting Sage once, to check it.")
        programs = self.prefix / "bin"
        command = [str(programs / "sage"), "-c", f"assert factor(91).value() == 91{code}"]
        self._run(command, {"PATH": os.pathsep.join([str(programs), *os.get_exec_path()])})

    def _run(
        self,
        command: list[str],
        variables: dict[str, str],
        expected_gb: float = 0,
        inherited: Sequence[int] = (),
    ) -> None:
        if not shutil.which(command[0]):
            raise StepFailed(f"{command[0]} is needed, and was not found.")
        # Without stored bytecode, Sage takes three times as long to start.
        dropped = ("PYTHONDONTWRITEBYTECODE", "PYTHONPATH")
        environment = {name: value for name, value in os.environ.items() if name not in dropped}
        program, received = None, []

        def end_program() -> None:
            with contextlib.suppress(ProcessLookupError):  # It has just ended.
                if program:
                    os.killpg(program.pid, signal.SIGKILL)  # Its helpers would go on writing.

        def on_signal(number: int, _: object) -> None:
            received.append(number)
            end_program()

        # An exception from a handler could come inside Popen, and leave the program running.
        with _handling((signal.SIGINT, *_ENDINGS), on_signal):
            program = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=sys.stderr,
                env=environment | variables,
                pass_fds=inherited,
                start_new_session=True,
            )
            try:
                if received:
                    end_program()
                status = self._wait(program, expected_gb)
            except BaseException:
                end_program()
                program.wait()
                raise
        if received:
            signal.raise_signal(received[0])
        if status != 0:
            name = os.path.basename(command[0])
            raise StepFailed(f"{name} failed, with status {status}. Its output is above.")

    def _wait(self, program: subprocess.Popen[bytes], expected_gb: float) -> int:
        began = time.monotonic()
        while True:
            with contextlib.suppress(subprocess.TimeoutExpired):
                return program.wait(_PROGRESS_SECONDS)
            progress = f"{duration(time.monotonic() - began)} so far"
            if expected_gb:
                progress += f", and {self._written_gb():.1f} of about {expected_gb:g} GB written"
            say(f"  {progress}")

    def _written_gb(self) -> float:
        """`du` counts a hard link once."""
        command = ["du", "-sk", str(self.prefix), str(self.downloads)]
        search = {"PATH": os.defpath}
        sizes = subprocess.run(command, capture_output=True, env=search, check=False).stdout
        return sum(int(line.split()[0]) for line in sizes.splitlines()) * 1024 / GB


@contextlib.contextmanager
def installing_in(prefix: Path) -> Iterator[Installer]:
    """Meanwhile a hang-up or a SIGTERM raises, as Ctrl-C does, so that there is a clean-up."""
    with open(lock_of(prefix), "a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            say("Waiting for another installation to finish.")
            fcntl.flock(lock, fcntl.LOCK_EX)
        with _handling(_ENDINGS, signal.default_int_handler):
            installer = Installer(prefix, lock.fileno())
            shutil.rmtree(installer.downloads, ignore_errors=True)
            yield installer


@contextlib.contextmanager
def _handling(numbers: Sequence[int], handler: Callable[[int, Any], object]) -> Iterator[None]:
    with contextlib.ExitStack() as former:
        for number in numbers:
            if signal.getsignal(number) != signal.SIG_IGN:  # As under nohup.
                former.callback(signal.signal, number, signal.signal(number, handler))
        yield


def say(text: str) -> None:
    print(f"sagemath-mcp: {printable(text)}", file=sys.stderr, flush=True)
