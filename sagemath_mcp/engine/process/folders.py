"""An Executor's temporary folder. It is locked while in use, so that a dead one's can be cleared."""

import contextlib
import fcntl
import os
import shutil
import stat
import tempfile

_PREFIX = "sagemath-mcp-"
_MARK = ".executor"  # Tells our folders from others with such a name.
_OPEN_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW


class RunFolder:
    def __init__(self) -> None:
        self.path = os.path.realpath(tempfile.mkdtemp(prefix=_PREFIX))
        self._lock = os.open(self.path, _OPEN_FOLDER)
        # The lock also keeps systemd-tmpfiles away from a server that runs for weeks.
        fcntl.flock(self._lock, fcntl.LOCK_EX)
        os.mkdir(os.path.join(self.path, _MARK))

    def remove(self) -> None:
        remove(self.path)
        os.close(self._lock)


def remove(path: str) -> None:
    """Remove a tree, whatever its depth and permissions, without following a link out of it."""
    with contextlib.suppress(RecursionError):
        shutil.rmtree(path, ignore_errors=True)
    if os.path.islink(path):
        os.unlink(path)
    elif os.path.lexists(path):
        with contextlib.suppress(OSError):
            _flatten(path)
        shutil.rmtree(path, ignore_errors=True)


def _flatten(root: str) -> None:
    """Make every folder accessible, and move it to the top."""
    os.chmod(root, 0o700)
    unvisited = [root]
    while unvisited:
        for entry in list(os.scandir(unvisited.pop())):
            if entry.is_dir(follow_symlinks=False):
                os.chmod(entry.path, 0o700)
                moved = os.path.join(root, os.urandom(8).hex())
                os.rename(entry.path, moved)
                unvisited.append(moved)


def remove_if_abandoned(path: str) -> None:
    with contextlib.suppress(OSError):
        descriptor = os.open(path, _OPEN_FOLDER)
        try:
            is_ours = os.fstat(descriptor).st_uid == os.getuid()
            if is_ours and stat.S_ISDIR(os.lstat(_MARK, dir_fd=descriptor).st_mode):
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                remove(path)
        finally:
            os.close(descriptor)


def clear_abandoned() -> None:
    with contextlib.suppress(OSError):
        for name in os.listdir(tempfile.gettempdir()):
            if name.startswith(_PREFIX):
                remove_if_abandoned(os.path.join(tempfile.gettempdir(), name))
