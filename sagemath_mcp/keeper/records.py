"""Each keeper's record: a file that says what it holds, and under which settings.

A keeper writes it before it accepts a request, and removes it first of all when it ends. So clients
find a session without asking anybody, and a record without a process means that a keeper has died.
"""

import contextlib
import os
import shutil
from pathlib import Path
from typing import Any

import msgspec

from ..remote import address, wire
from ..values.settings import Settings, unchecked

FORMAT = 1
ID_PREFIX = "k"  # Other Executors' ids are hexadecimal, so a job's id tells whether it was kept.


class Job(msgspec.Struct):
    code: str
    session: str


class Record(msgspec.Struct, kw_only=True):
    version: int = FORMAT
    protocol: int = 1  # Of its socket. The first records don't say.
    id: str
    pid: int
    host: str  # Its mark.
    host_name: str
    started_at: float
    profile: str  # See `starting.profile`.
    settings: dict[str, Any]
    sessions: list[str] = []
    jobs: dict[str, Job] = {}  # The unfinished ones.
    mourned: list[str] = []  # After its death, the sessions of whose loss a caller has been told.

    def socket(self, home: Path) -> Path:
        return address.socket_path(home, self.id, self.host)

    def in_force(self, home: Path) -> Settings:
        return unchecked(self.settings, home)

    def is_running(self) -> bool:
        """Its command line has its id, which a process that has reused the pid hasn't."""
        import psutil  # Slow to import, and needed only when its socket has failed.

        try:
            return self.id in psutil.Process(self.pid).cmdline()
        except (psutil.Error, ValueError):
            return False

    def is_of_another_release(self) -> bool:
        return self.protocol != wire.PROTOCOL and self.is_running()

    def is_elsewhere(self) -> bool:
        return self.host != address.host_mark()

    def save(self, home: Path) -> None:
        unready = folder(home) / f"{self.id}.{os.getpid()}.new"
        with open(unready, "wb", opener=private) as file:
            file.write(msgspec.json.encode(self))
        unready.replace(path_of(home, self.id))

    def try_to_save(self, home: Path) -> str:
        """Return what went wrong, if anything did."""
        try:
            self.save(home)
        except OSError as error:
            return error.strerror or str(error)
        return ""


def private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def folder(home: Path) -> Path:
    return home / "keepers"


def path_of(home: Path, keeper_id: str) -> Path:
    return folder(home) / f"{keeper_id}.json"


def log_of(home: Path, keeper_id: str) -> Path:
    return folder(home) / f"{keeper_id}.log"


def code_of(home: Path, keeper_id: str) -> Path:
    """The folder with its own copy of this package."""
    return folder(home) / f"{keeper_id}.code"


def ids(home: Path) -> list[str]:
    try:
        names = os.listdir(folder(home))
    except OSError:  # Nothing was ever kept.
        return []
    return [name.removesuffix(".json") for name in names if name.endswith(".json")]


def may_hold_sessions(home: Path, executor_id: str) -> bool:
    """A keeper's record outlasts its death, until its sessions have had time to be recovered."""
    return executor_id in (*map(address.executor_of, address.all_sockets(home)), *ids(home))


def read(home: Path, keeper_id: str) -> Record | None:
    try:
        record = msgspec.json.decode(path_of(home, keeper_id).read_bytes(), type=Record)
    except (OSError, ValueError):  # It has just ended, or this is no record of ours.
        return None
    return record if record.id == keeper_id else None


def read_all(home: Path) -> list[Record]:
    """Oldest first. A later format only adds fields; its keeper says whether it can serve us."""
    found = filter(None, (read(home, keeper_id) for keeper_id in ids(home)))
    return sorted(found, key=lambda record: record.started_at)


def remove(home: Path, keeper_id: str) -> None:
    for path in (path_of(home, keeper_id), log_of(home, keeper_id)):
        with contextlib.suppress(OSError):  # It has gone already.
            path.unlink()


def forget(home: Path, keeper_id: str) -> None:
    """For one that has ended, and so needs its code no longer."""
    remove(home, keeper_id)
    shutil.rmtree(code_of(home, keeper_id), ignore_errors=True)
