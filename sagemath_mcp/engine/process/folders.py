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
        self._claim(tempfile.mkdtemp(prefix=_PREFIX))

    def _claim(self, path: str) -> None:
        self._lock = os.open(path, _OPEN_FOLDER)
        self._path = os.path.realpath(path)
        # The lock also keeps systemd-tmpfiles away from a server that runs for weeks.
        fcntl.flock(self._lock, fcntl.LOCK_EX)
        os.mkdir(os.path.join(path, _MARK))

    @property
    def path(self) -> str:
        """A call or a system's cleaner may have deleted the folder. Then it is made again."""
        try:
            if os.path.samestat(os.lstat(self._path), os.fstat(self._lock)):
                with contextlib.suppress(FileExistsError):  # As it usually does.
                    os.mkdir(os.path.join(self._path, _MARK))
                return self._path
            path = tempfile.mkdtemp(prefix=_PREFIX)  # Someone else has taken the name.
        except FileNotFoundError:
            os.makedirs(path := self._path, 0o700)
        stale = self._lock
        self._claim(path)
        os.close(stale)
        return self._path

    def remove(self) -> None:
        remove(self._path)
        os.close(self._lock)


def remove(path: str) -> None:
    """Remove a tree, whatever its depth and permissions, without following a link out of it."""
    with contextlib.suppress(RecursionError):  # Flattening mends that.
        shutil.rmtree(path, ignore_errors=True)
    if os.path.islink(path):
        os.unlink(path)
    elif os.path.lexists(path):
        with contextlib.suppress(OSError):  # Remove what can be.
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
    with contextlib.suppress(OSError):  # It is in use, or not ours.
        descriptor = os.open(path, _OPEN_FOLDER)
        try:
            is_ours = os.fstat(descriptor).st_uid == os.getuid()
            if is_ours and stat.S_ISDIR(os.lstat(_MARK, dir_fd=descriptor).st_mode):
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                remove(path)
        finally:
            os.close(descriptor)


def clear_abandoned() -> None:
    with contextlib.suppress(OSError):  # Listing it may be forbidden.
        for name in os.listdir(tempfile.gettempdir()):
            if name.startswith(_PREFIX):
                remove_if_abandoned(os.path.join(tempfile.gettempdir(), name))
