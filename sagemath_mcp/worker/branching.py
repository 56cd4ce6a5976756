"""Give a copy of a session a folder of its own, with the files that the session has made."""

from __future__ import annotations

import os
import shutil

from ..protocol.messages import ForkWorker

_MAX_BYTES = 32 << 20
_MAX_FILES = 500


def make_folder(request: ForkWorker) -> list[str]:
    """Return notes. The copy does this itself, since the folder above may be untrusted."""
    os.makedirs(os.path.join(request.folder, "tmp"), 0o700)
    source, target = (os.path.join(folder, "work") for folder in (request.source, request.folder))
    os.mkdir(target, 0o700)
    size = count = 0
    try:
        for parent, folders, names in os.walk(source):
            count += len(folders) + len(names)
            size += sum(os.lstat(os.path.join(parent, name)).st_size for name in names)
            if count > _MAX_FILES or size > _MAX_BYTES:
                raise OSError(f"there are over {_MAX_FILES} files or {_MAX_BYTES >> 20} MB")
        if count:
            shutil.copytree(source, target, symlinks=True, dirs_exist_ok=True)
    except OSError as error:
        return [f"The files in {source} were not all copied: {str(error)[:300]}."]
    return []


def inherited_folders(request: ForkWorker) -> list[str]:
    """Variables may hold the paths of temporary files that the earlier sessions made."""
    found, folder = [], request.source
    while folder and folder not in request.private:
        found += [os.path.join(folder, name) for name in ("tmp", "work")]
        folder = os.path.dirname(folder)
    return found
