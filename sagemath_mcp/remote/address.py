"""Where the sockets are, whose they are, and how to reach one whose path is too long to bind.

Hosts may share a home folder. A socket that another host made refuses connections just as a dead
one does, so its name bears its host's mark, and only that host may take it for dead.
"""

import asyncio
import contextlib
import os
import socket
import tempfile
import zlib
from collections.abc import Iterator
from pathlib import Path

MAX_LINE_BYTES = 1 << 30

_MAX_PATH_BYTES = 100


def host_mark() -> str:
    """Cloned machines share an id, and unnamed ones a name, so it is made of both."""
    identity = os.fsencode(socket.gethostname())
    with contextlib.suppress(OSError):  # Not every system has one.
        identity += Path("/etc/machine-id").read_bytes()
    return f"{zlib.crc32(identity):08x}"


def socket_folder(home: Path) -> Path:
    return home / "sockets"


def socket_path(home: Path, executor_id: str, host: str = "") -> Path:
    return socket_folder(home) / f"{executor_id}.{host or host_mark()}.sock"


def all_sockets(home: Path) -> list[Path]:
    try:
        names = sorted(os.listdir(socket_folder(home)))
    except OSError:  # No Executor has run here yet.
        return []
    return [socket_folder(home) / name for name in names if name.endswith(".sock")]


def executor_of(path: Path) -> str:
    return path.name.partition(".")[0]


def private_folder(folder: Path) -> Path:
    """Make a folder in the home folder that only this user can enter."""
    folder.parent.mkdir(0o700, parents=True, exist_ok=True)
    folder.mkdir(0o700, exist_ok=True)
    folder.chmod(0o700)
    return folder


@contextlib.contextmanager
def reachable(path: Path) -> Iterator[str]:
    if len(os.fsencode(path)) <= _MAX_PATH_BYTES:
        yield str(path)
    elif os.path.isdir("/proc/self/fd"):
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            yield f"/proc/self/fd/{folder}/{path.name}"
        finally:
            os.close(folder)
    else:
        with tempfile.TemporaryDirectory(dir="/tmp") as short:
            os.symlink(path.parent, f"{short}/s")
            yield f"{short}/s/{path.name}"


async def connect(path: Path) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
    with reachable(path) as address:
        return await asyncio.open_unix_connection(address, limit=MAX_LINE_BYTES)


def listen(path: Path) -> socket.socket:
    private_folder(path.parent)
    # It gets its name only once it listens, or another Executor might take it for dead.
    unready = path.with_suffix(".new")
    listener = socket.socket(socket.AF_UNIX)
    try:
        with reachable(unready) as address:
            listener.bind(address)
        listener.listen()
        unready.chmod(0o600)
        unready.rename(path)
    except OSError:
        listener.close()
        raise
    return listener


def remove_if_ours(refusing: Path) -> None:
    """Remove a socket that refused a connection, unless it may be alive on another host."""
    if refusing.name.endswith(f".{host_mark()}.sock"):
        with contextlib.suppress(OSError):  # Someone else was quicker.
            refusing.unlink()


def clear_stale_sockets(home: Path) -> None:
    for path in all_sockets(home):
        # Any other error leaves open whether it is dead.
        with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX) as probe:
            probe.setblocking(False)
            try:
                with reachable(path) as address:
                    probe.connect(address)
            except ConnectionRefusedError:
                remove_if_ours(path)
