"""Tell a Sage notebook from any other file: for `open`, and inside Sage for `load`."""

from __future__ import annotations

import json
import re
from typing import Any

MAX_BYTES = 256 << 20
SKIPPED = "skip-execution"  # Jupyter's tag for a cell that "run all" leaves out.

_NEWEST_FORMAT = 4
_SAGE = re.compile(r"sage(?!maker)", re.IGNORECASE)
_WORKSHEETS = {
    ".sagews": "it is a CoCalc worksheet. Open it in CoCalc, and convert it to a Jupyter notebook",
    ".sws": "it is a worksheet of the old Sage notebook. Convert it to a Jupyter notebook first",
}


def is_notebook(path: str) -> bool:
    """Worksheets count, so that they are refused by name, and never run as code."""
    return path.lower().endswith((".ipynb", *_WORKSHEETS))


def parse(path: str, data: bytes) -> dict[str, Any]:
    """Return the document, in the format that it has. Raises ValueError, with the cause."""
    for ending, cause in _WORKSHEETS.items():
        if path.lower().endswith(ending):
            raise ValueError(cause)
    if len(data) > MAX_BYTES:
        raise ValueError(f"it has more than {MAX_BYTES >> 20} MB. Clear its outputs in Jupyter")
    if not data.strip():
        raise ValueError("it is empty")
    try:
        document = json.loads(data)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ValueError(f"line {line} is not {error.encoding}. Save it as UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise ValueError(_why_not_json(data, error)) from None
    if not isinstance(document, dict) or not document.keys() & {"cells", "worksheets"}:
        raise ValueError("it is JSON, but has no cells, so it is no notebook")
    version = document.setdefault("nbformat", _NEWEST_FORMAT if "metadata" in document else 1)
    if type(version) is not int or not 1 <= version <= _NEWEST_FORMAT:
        raise ValueError(f"it has format {version!r:.20}, and only 1 to {_NEWEST_FORMAT} are known")
    _check_kernel(_field(document, "metadata"))
    return document


def _why_not_json(data: bytes, error: Exception) -> str:
    if conflict := re.search(rb"(?m)^<{7} ", data):
        line = data.count(b"\n", 0, conflict.start()) + 1
        return f"it has an unresolved merge conflict, on line {line}"
    if data.startswith(b"version https://git-lfs"):
        return "it is only a pointer of Git LFS. Run `git lfs pull`"
    if data.lstrip().startswith(b"<"):
        return "it is a web page, not a notebook. Download the raw file"
    return f"it is not JSON, as a notebook is, or was cut short ({error})"


def _field(record: object, name: str) -> Any:
    return record.get(name) if isinstance(record, dict) else None


def _check_kernel(metadata: object) -> None:
    """Sage's kernel calls its language Python too, so that alone tells nothing."""
    kernel = _field(metadata, "kernelspec")
    names = [_field(kernel, key) for key in ("display_name", "name", "language")]
    language = _field(_field(metadata, "language_info"), "name")
    named = [str(name) for name in (*names, None if language == "python" else language) if name]
    if named and not any(map(_SAGE.search, named)):
        raise ValueError(
            f"it is for the kernel {named[0]!r:.80}, and Sage would misread its code: even in "
            "Python, 2^3 and 1/3 mean something else. If it is Sage code, choose the SageMath "
            "kernel in Jupyter and save it"
        )


def code_cells(path: str, data: bytes) -> dict[int, str]:
    """Return the code to run, by its cell's index. Sage may lack nbformat, so this does without."""
    document = parse(path, data)
    try:
        cells = [cell for page in document.get("worksheets", [document]) for cell in page["cells"]]
        found = {
            index: "".join(cell.get("source") or cell.get("input") or cell.get("code") or "")
            for index, cell in enumerate(cells)
            if cell["cell_type"] == "code"
            and SKIPPED not in (_field(cell.get("metadata"), "tags") or ())
        }
    except (AttributeError, KeyError, TypeError) as error:
        raise ValueError(f"its cells are damaged ({error!r})") from None
    return found
