"""A notebook's cells, from a file of any format.

It is not validated against the schema, which CoCalc's files and many others break harmlessly. Only
what is used here must have its type.
"""

import os
import stat
from typing import Any

import msgspec

from ...syntax import notebooks
from ...system import links
from ...values.results import invalid

MAX_CELLS = 5000


class Output(msgspec.Struct):
    output_type: str = ""
    name: str = "stdout"
    text: str = ""
    data: dict[str, Any] = {}
    ename: str = ""
    evalue: str = ""


class Metadata(msgspec.Struct):
    tags: list[str] = []


class SavedCell(msgspec.Struct):
    cell_type: str
    source: str = ""
    outputs: list[Output] = []
    metadata: Metadata = msgspec.field(default_factory=Metadata)
    attachments: dict[str, dict[str, Any]] = {}


class _Notebook(msgspec.Struct):
    cells: list[SavedCell]


def read(path: str, real: str) -> list[SavedCell]:
    """Raise the Failure that says why it can't be opened. `real` is the path without links."""
    try:
        with open(real, "rb", opener=links.opener) as file:
            if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
                raise ValueError("it is not a regular file")
            data = file.read(notebooks.MAX_BYTES + 1)
        cells = _cells(notebooks.parse(path, data))
        if len(cells) > MAX_CELLS:
            raise ValueError(f"it has {len(cells):,} cells, and at most {MAX_CELLS:,} are allowed")
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise invalid(f"{path[:500]} can't be opened: {cause}.") from None
    return cells


def _cells(document: dict[str, Any]) -> list[SavedCell]:
    import nbformat  # It takes a fifth of a second.

    library: Any = nbformat  # It has no annotations.
    document.setdefault("metadata", {})
    try:
        notebook = library.versions[document["nbformat"]].to_notebook_json(document)
        return msgspec.convert(library.convert(notebook, 4), _Notebook).cells
    except Exception as error:  # A missing or mistyped field makes nbformat raise anything.
        raise ValueError(f"its cells are damaged ({error!s:.300})") from None
