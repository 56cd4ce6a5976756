"""What leaves the terminal: exported calls, and pictures opened in a viewer."""

import contextlib
import itertools
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from sagemath_mcp.api.events import CallFinished
from sagemath_mcp.values.results import plain

from .runner import Declined

_VIEWER_SECONDS = 2  # An opener that is still running by then is showing the picture.


def export(record: CallFinished) -> Path:
    """Write the call to a new file in the current folder, for this user's eyes only."""
    fields = plain(record)
    del fields["kind"], fields["call"]["kind"]
    stem = "sage-call-" + re.sub(r"[^\w-]", "_", record.call.id)
    names = itertools.chain([f"{stem}.json"], (f"{stem}.{n}.json" for n in itertools.count(2)))
    try:
        while True:
            path = Path(next(names)).absolute()
            with contextlib.suppress(FileExistsError):  # Try the next name.
                descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
                break
        with open(descriptor, "w", encoding="utf-8") as file:
            file.write(json.dumps(fields, indent=2, ensure_ascii=False) + "\n")
    except OSError as error:
        raise Declined(f"The call can't be exported: {error}") from None
    return path


def open_picture(path: str) -> None:
    """This blocks for a moment, to learn whether a viewer took it."""
    if not os.path.isfile(path):
        raise Declined(f"The picture is no longer kept: {path}")
    name = "open" if sys.platform == "darwin" else "xdg-open"
    opener = shutil.which(name)
    if opener is None:
        raise Declined(f"There is no {name} to open it with. The picture is {path}")
    try:
        viewer = subprocess.Popen(
            [opener, os.path.abspath(path)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
    except OSError as error:
        raise Declined(f"{name} can't be started: {error}. The picture is {path}") from None
    with contextlib.suppress(subprocess.TimeoutExpired):  # The viewer is open.
        if viewer.wait(_VIEWER_SECONDS):
            raise Declined(f"{name} found no viewer. The picture is {path}")
