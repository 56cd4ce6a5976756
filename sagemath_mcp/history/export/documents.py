"""A journal with its outputs, as a Jupyter notebook or as Markdown."""

import base64
import json
import re
from typing import Any

from ...syntax import paste
from ...system import links
from ...values.results import Journal, Prose, Result, TextCell
from .files import STAMP
from .scripts import setting_up, uses_numbered_outputs

_Part = dict[str, Any]  # A cell or an output, in the notebook format.
_KERNEL = {"name": "sagemath", "display_name": "SageMath", "language": "sage"}


def notebook(journal: Journal) -> tuple[str, list[str]]:
    cells, notes = _cells(journal)
    if setting_up(journal) and uses_numbered_outputs(journal.steps):
        notes.append("Its first cell takes a number, so in Jupyter Out[n] and _n are off by one.")
    metadata = {
        "sagemath_mcp": {"stamp": STAMP, "session": journal.session},
        "kernelspec": _KERNEL,
        "language_info": {"name": "python", "file_extension": ".py"},
    }
    document = {"metadata": metadata, "nbformat": 4, "nbformat_minor": 5, "cells": cells}
    return json.dumps(document, indent=1, ensure_ascii=False) + "\n", notes


def markdown(journal: Journal) -> tuple[str, list[str]]:
    cells, notes = _cells(journal)
    title = re.sub(r"[^\w ]|_", lambda found: f"&#{ord(found[0])};", journal.session)
    blocks = [f"<!-- {STAMP} -->", f"# Sage session {title}"]
    for cell in cells:
        if cell["cell_type"] != "code":
            blocks.append(_as_markdown(cell))
            continue
        code = _fenced(cell["source"], "sage")
        if not cell["execution_count"]:
            code = (
                f"<details><summary>Its folder and random state</summary>\n\n{code}\n\n</details>"
            )
        blocks.append(code)
        for output in cell["outputs"]:
            data = output.get("data", {})
            if picture := data.get("image/png"):
                blocks.append(f"![picture](data:image/png;base64,{picture})")
            elif "text/plain" in data:
                blocks.append(_fenced(data["text/plain"], "text"))
            elif not data:
                blocks.append(_fenced(output.get("text") or "\n".join(output["traceback"]), "text"))
            if latex := data.get("text/latex"):
                # On one line and without `<`, it can begin neither a block nor an HTML tag.
                formula = " ".join(latex[1:-1].split()).replace("<", r"\lt ")
                blocks.append(f"$$\n{formula}\n$$")
    return "\n\n".join(blocks) + "\n", notes


def _as_markdown(cell: _Part) -> str:
    text: str = cell["source"]
    if cell["cell_type"] == "raw":
        return _fenced(text, "text")
    for name, forms in cell.get("attachments", {}).items():
        for kind, data in forms.items():
            address = f"data:{kind};base64,{''.join(str(data).split())}"
            text = text.replace(f"(attachment:{name})", f"({address})")
    return text


def _fenced(text: str, language: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"


def _cells(journal: Journal) -> tuple[list[_Part], list[str]]:
    heading = "# The session's folder and random state"
    cells = [_cell(0, f"{heading}\n{code}", [])] if (code := setting_up(journal)) else []
    lacking: dict[str, list[int]] = {}
    for number, step in enumerate(journal.steps, 1):
        outputs, lacks = _outputs(step.result, number)
        prose = step.prose or Prose()
        cells += _text_cells(prose.before, f"before-{number}")
        if step.code:
            cells.append(_cell(number, paste.clean(step.code)[0].strip("\n"), outputs))
        cells += _text_cells(prose.after, f"after-{number}")
        for lack in lacks:
            lacking.setdefault(lack, []).append(number)
    notes = [
        f"{lack}: {paste.describe_lines(numbers).replace('line', 'step')}."
        for lack, numbers in lacking.items()
    ]
    return cells, notes


def _text_cells(texts: tuple[TextCell, ...], place: str) -> list[_Part]:
    return [
        {"cell_type": text.kind, "id": f"{place}-{count}", "metadata": {}, "source": text.source}
        | ({"attachments": text.attachments} if text.attachments else {})
        for count, text in enumerate(texts, 1)
    ]


def _cell(number: int, code: str, outputs: list[_Part]) -> _Part:
    has_failed = any(output["output_type"] == "error" for output in outputs)
    metadata: _Part = {} if number else {"jupyter": {"source_hidden": True}}
    if has_failed:
        metadata["tags"] = ["raises-exception"]  # "Run all" then goes on.
    return {
        "cell_type": "code",
        "id": f"step-{number}",
        "execution_count": number or None,
        "metadata": metadata,
        "source": code,
        "outputs": outputs,
    }


def _outputs(result: Result, number: int) -> tuple[list[_Part], set[str]]:
    """Return a step's outputs, and what they lack."""
    outputs: list[_Part] = []
    lacks = set() if result.elapsed_seconds else {"The output is no longer kept"}
    if result.stdout_truncated or result.stderr_truncated or result.result_truncated:
        lacks.add("The output was cut")
    # What the client was warned of, the reader is too.
    verbs = {"disagrees": "disagrees with", "doubtful": "doubts"}
    warnings = [f"Note: {note}\n" for note in result.notes] + [
        f"A check {verbs[check.verdict]} {check.operation} on line {check.line}: {check.evidence}\n"
        + (f"Correction: {check.correction}\n" if check.correction else "")
        for check in result.checks or ()
        if check.verdict in verbs
    ]
    for name, text in (
        ("stdout", _whole(result.stdout, result.stdout_tail, is_cut=result.stdout_truncated)),
        ("stderr", _whole(result.stderr, result.stderr_tail, is_cut=result.stderr_truncated)),
        ("stderr", "".join(warnings)),
    ):
        if text:
            outputs.append({"output_type": "stream", "name": name, "text": text})
    for image in result.images:
        try:
            data = {"image/png": base64.b64encode(links.read_file(image.path)).decode()}
            outputs.append({"output_type": "display_data", "data": data, "metadata": {}})
        except OSError:
            lacks.add("A picture is no longer kept")
    # Without a value, `latex` is that of what was shown.
    shown = result.latex if result.result is None else result.shown_latex
    if shown and not result.latex_truncated:
        data = {"text/latex": f"$\\displaystyle {shown}$"}
        outputs.append({"output_type": "display_data", "data": data, "metadata": {}})
    if result.result is not None:
        data = {"text/plain": _whole(result.result, None, is_cut=result.result_truncated)}
        if result.latex and not result.latex_truncated:
            data["text/latex"] = f"$\\displaystyle {result.latex}$"
        outputs.append(
            {
                "output_type": "execute_result",
                "execution_count": number,
                "data": data,
                "metadata": {},
            }
        )
    if error := result.error:
        traceback = (error.traceback or f"{error.type}: {error.message}").splitlines()
        outputs.append(
            {
                "output_type": "error",
                "ename": error.type,
                "evalue": error.message,
                "traceback": traceback,
            }
        )
    return outputs, lacks


def _whole(start: str, tail: str | None, *, is_cut: bool) -> str:
    return f"{start}\n[cut]\n{tail or ''}" if is_cut else start
