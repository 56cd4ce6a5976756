"""Whether a cell gave what its notebook has saved.

Texts are compared word by word. What changes with every run is left out: stderr, timings, addresses
and a picture's pixels. Numbers must agree in every digit.
"""

import re
from typing import NamedTuple

from ...values.results import Result
from .reading import Output, SavedCell

_MAY_RAISE, _NOT_COMPARED = "raises-exception", "nbval-ignore-output"
_SHOWN_CHARS = 1000
_PICTURE = "[a picture]"

_COLOUR = re.compile(r"\x1b\[[\d;]*[A-Za-z]")
_REDRAWN = re.compile(r"(?m)^.*\r(?!$)")
_ADDRESS = re.compile(r"(?<= at )0x[0-9a-fA-F]+")
_TIMING = re.compile(
    r"(?m)^(CPU times?: |Wall time: |\d+ loops?, best of \d+: |[\d.]+ \w+ (±|\+-) .* per loop).*"
)
_ONLY_A_CLASS = re.compile(r"<IPython\.[\w.]+ object>")
_MARKUP = ("text/markdown", "text/latex", "text/html")
_DISPLAY_STYLE = re.compile(r"(?s)\$\\displaystyle (.*)\$")
_OLD_FORMULA = r"\newcommand{\Bold}[1]{\mathbf{#1}}"  # Older Sages saved LaTeX as the plain text.
_WIDGET = "application/vnd.jupyter.widget-view+json"


class Comparison(NamedTuple):
    status: str
    result: str
    saved: str | None = None  # Where it differs.
    notes: tuple[str, ...] = ()


def compare(cell: SavedCell, result: Result) -> Comparison:
    outputs = [each for each in cell.outputs if each.name != "stderr"]
    if _NOT_COMPARED in cell.metadata.tags or any(_WIDGET in each.data for each in outputs):
        outputs = []
    saved, now = _saved_text(outputs), _text(result)
    if error := result.error:
        is_expected = _MAY_RAISE in cell.metadata.tags or any(
            each.ename == error.type for each in outputs
        )
        if error.kind != "code" or not is_expected:
            return Comparison("error", _shown(now), _shown(saved) or None)
        now += f"{error.type}: {error.message}\n"
    has_picture = any(map(_is_picture, outputs))
    if not (saved or has_picture):
        return Comparison("ok", _shown(now))
    # Whether a picture's caption is printed depends on how it was shown.
    captions = {_plain(each) for each in outputs if _is_captioned_picture(each)}
    theirs = _words(saved)
    ours = _words("\n".join(line for line in now.split("\n") if line not in captions))
    if has_picture and not result.images:
        return Comparison("differs", _shown(now), f"{_shown(saved)}\n{_PICTURE}".lstrip())
    if result.stdout_truncated or result.result_truncated:
        start = _words(result.stdout if result.stdout_truncated else now)[:-1]
        if theirs[: len(start)] == start:
            note = "Its output is too long to compare. As far as it was kept, it is as saved."
            return Comparison("ok", _shown(now), notes=(note,))
    elif theirs in (ours, _words(now)) or _is_typeset_alike(saved, result):
        return Comparison("same", _shown(now))
    agreed = next(
        (place for place, (a, b) in enumerate(zip(saved, now, strict=False)) if a != b),
        min(len(saved), len(now)),
    )
    return Comparison("differs", _shown(now, agreed), _shown(saved, agreed))


def has_pictures(cell: SavedCell) -> bool:
    return any(map(_is_picture, cell.outputs))


def _text(result: Result) -> str:
    printed = result.stdout.removesuffix("\n")
    return "".join(f"{text}\n" for text in (printed, result.result) if text)


def _saved_text(outputs: list[Output]) -> str:
    text = ""
    for output in outputs:
        if output.output_type == "error":
            part = f"{output.ename}: {output.evalue}"
        else:
            part = "" if _is_captioned_picture(output) else _plain(output)
        # A stream may be saved in pieces that end anywhere.
        is_line_open = bool(text) and not text.endswith("\n")
        text += output.text or (part and ("\n" if is_line_open else "") + part + "\n")
    return _COLOUR.sub("", text)


def _plain(output: Output) -> str:
    """IPython's own objects print only their class, and we print their text."""
    plain = str(output.data.get("text/plain", ""))
    markup = next((str(output.data[kind]) for kind in _MARKUP if kind in output.data), None)
    if markup is None or not _ONLY_A_CLASS.fullmatch(plain):
        return plain
    formula = _DISPLAY_STYLE.fullmatch(markup)
    return formula[1] if formula else markup


def _is_picture(output: Output) -> bool:
    is_scene = output.data.get("text/plain") == "Graphics3d Object"  # Saved as a web page.
    return is_scene or any(kind.startswith("image/") for kind in output.data)


def _is_captioned_picture(output: Output) -> bool:
    return output.output_type == "display_data" and _is_picture(output)


def _is_typeset_alike(saved: str, result: Result) -> bool:
    if not saved.startswith(_OLD_FORMULA) or result.error:
        return False
    if result.stdout and result.result is not None and not result.shown_latex:
        return False  # It printed something too.
    ours = f"{result.shown_latex or ''} {result.latex or ''}".replace(" \\\\\n", " ")
    return saved.replace(_OLD_FORMULA, "").split() == ours.split()


def _words(text: str) -> list[str]:
    text = _REDRAWN.sub("", _COLOUR.sub("", text))
    return _ADDRESS.sub("0x", _TIMING.sub("", text)).split()


def _shown(text: str, agreed: int = 0) -> str:
    """Of a long text, give the part where it begins to differ."""
    text = text.rstrip("\n")
    start = max(agreed - _SHOWN_CHARS // 4, 0) if agreed > _SHOWN_CHARS // 2 else 0
    end = start + _SHOWN_CHARS
    return ("[...] " if start else "") + text[start:end] + (" [...]" if text[end:] else "")
