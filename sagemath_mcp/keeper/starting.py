"""Start a keeper: once, however many ask together."""

import asyncio
import contextlib
import fcntl
import hashlib
import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import AsyncIterator
from pathlib import Path

from .. import __version__
from ..remote import address, wire
from ..values.results import Failure
from ..values.settings import Settings, values_of
from . import records

_START_SECONDS = 60
_MOURNING_SECONDS = 30 * 86_400
_OF_A_FRONT_END = ("reply", "idle_minutes", "tool_folders")

# It forks, so that it is nobody's child: some clients kill all that descends from their server.
_BOOT = """\
import os, sys
if os.fork():
    os._exit(0)
sys.path.insert(0, sys.argv[1])
from sagemath_mcp.keeper.process import main
main(*sys.argv[2:])"""


def orders(settings: Settings, sage: str) -> dict[str, object]:
    """Return a new keeper's settings. How long a call may wait is for each sender to say."""
    return {**values_of(settings), "sage_executable": sage, "max_queue_seconds": 0}


def profile(orders: dict[str, object], settings: Settings) -> str:
    """Clients whose code would run alike share a keeper, so nobody's new work gets another's rights."""
    shared = {key: value for key, value in orders.items() if key not in _OF_A_FRONT_END}
    passed = [os.environ.get(name) for name in settings.pass_environment]
    text = json.dumps([__version__, wire.PROTOCOL, shared, passed], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()


@contextlib.asynccontextmanager
async def turn_to_start(home: Path) -> AsyncIterator[int]:
    """Hold this host's lock, and give its descriptor."""
    try:
        path = address.private_folder(records.folder(home)) / f"{address.host_mark()}.lock"
        lock = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)  # NFS locks only what is writable.
    except OSError as error:
        raise _not_started(str(error)) from None
    try:
        async with asyncio.timeout(_START_SECONDS):
            while not _take(lock):
                await asyncio.sleep(0.02)
            yield lock
    except TimeoutError:
        raise _not_started(f"it was not ready in {_START_SECONDS} s") from None
    finally:
        os.close(lock)


def _take(lock: int) -> bool:
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    except OSError:
        pass  # This file system has no locks. At worst there will be two keepers.
    return True


async def start(settings: Settings, orders: dict[str, object], lock: int) -> records.Record:
    """The keeper shares the lock until it is ready, in case its starter dies first."""
    home, keeper_id = settings.home, records.ID_PREFIX + os.urandom(4).hex()[1:]
    _clear_old_records(home)
    log = records.log_of(home, keeper_id)
    package, root = Path(__file__).absolute().parents[1], records.code_of(home, keeper_id)
    arguments = [str(root), keeper_id, str(home), str(lock), json.dumps(orders)]
    try:
        # It may outlive an upgrade, and it and its workers load some modules only when they need them.
        await asyncio.to_thread(shutil.copytree, package, root / package.name)
        with open(log, "ab", opener=records.private) as errors:
            process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-c", _BOOT, *arguments),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=errors,
                cwd="/",
                pass_fds=[lock],
                start_new_session=True,
            )
        await process.communicate()  # It closes its stdout when it is ready.
        if record := records.read(home, keeper_id):
            return record
        problem = log.read_text(errors="replace").strip()[-2000:] or "it ended at once"
    except OSError as error:
        problem = str(error)[:2000]
    records.forget(home, keeper_id)
    raise _not_started(problem)


def _clear_old_records(home: Path) -> None:
    for record in records.read_all(home):
        with contextlib.suppress(OSError):  # Someone else was quicker.
            age = time.time() - records.path_of(home, record.id).stat().st_mtime
            is_over = age > _MOURNING_SECONDS or not (record.sessions or record.jobs)
            if is_over and not record.is_elsewhere() and not record.is_running():
                records.forget(home, record.id)


def _not_started(problem: str) -> Failure:
    return Failure("unavailable", f"The keeper could not be started: {problem.rstrip('.')}.")
