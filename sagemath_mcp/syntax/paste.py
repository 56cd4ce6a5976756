"""Take the code out of what was pasted. Dropped lines become blank, so line numbers hold."""

from __future__ import annotations

import re

from . import lexer

_FENCE = re.compile(r"\s*(`{3,}|~{3,})[\w+#. -]*$")
_PROMPT = re.compile(r"(\s*)(sage:|>>>) ?")
_CONTINUATION = re.compile(r"\s*(?:\.\.\.\.: ?|(\.\.\.)(?: |$))")
_BLOCK_LINE = re.compile(r"$|\s|(else|elif|except|finally)\b.*:")


def clean(text: str) -> tuple[str, list[str]]:
    """Return the code in `text`, and notes on what was dropped."""
    notes = []
    if text.startswith("\ufeff"):
        text = text[1:]
        notes.append("Dropped a byte order mark.")
    if "\r" in text:
        text = re.sub(r"\r\n?", "\n", text)
        notes.append("Read CR and CRLF line ends as newlines.")
    lines = text.split("\n")
    if _drop_fence(lines):
        notes.append("Dropped the Markdown fence.")
    first = next((line for line in lines if line.strip()[:1] not in ("", "#")), "")
    if _PROMPT.match(first):
        dropped = _drop_prompts_and_output(lines)
        output = f" and the output on {describe_lines(dropped)}" if dropped else ""
        notes.append(f"Read as a transcript: dropped the prompts{output}.")
    code = "\n".join(lines)
    dedented = _dedent(code)
    if dedented != code:
        notes.append("Dropped the common indent.")
    return dedented, notes


def describe_lines(numbers: list[int]) -> str:
    listed = ", ".join(map(str, numbers[:12])) + (", ..." if len(numbers) > 12 else "")
    return f"line {listed}" if len(numbers) == 1 else f"lines {listed}"


def _drop_fence(lines: list[str]) -> bool:
    filled = [index for index, line in enumerate(lines) if line.strip()]
    opening = _FENCE.match(lines[filled[0]]) if filled else None
    if not opening:
        return False
    lines[filled[0]] = ""
    if lines[filled[-1]].strip() == opening[1]:
        lines[filled[-1]] = ""
    return True


def _drop_prompts_and_output(lines: list[str]) -> list[int]:
    dropped = []
    entry = ""  # The entry being read; empty once its output has begun.
    margin = prompt = ""
    in_bare_block = False  # A block typed without continuation prompts.
    for index, line in enumerate(lines):
        unfinished = lexer.is_unfinished(entry)
        needs_more = unfinished or lexer.mask(entry).rstrip().endswith(":")
        primary, continuation = _PROMPT.match(line), _CONTINUATION.match(line)
        bare = line.removeprefix(margin)
        # After `sage:`, three dots may also stand for output that was left out.
        continues = continuation and (not continuation[1] or prompt == ">>>" or needs_more)
        if primary and not unfinished:
            margin, prompt = primary[1], primary[2]
            entry, in_bare_block = "", False
            lines[index] = line[primary.end() :]
        elif entry and continuation and continues:
            lines[index] = line[continuation.end() :]
        elif needs_more or (in_bare_block and _BLOCK_LINE.match(bare)):
            in_bare_block = in_bare_block or not unfinished
            lines[index] = bare
        else:
            if line.strip()[:1] not in ("", "#"):
                dropped.append(index + 1)
            lines[index], entry, in_bare_block = "", "", False
            continue
        entry += ("\n" if entry else "") + lines[index]
    return dropped


def _dedent(code: str) -> str:
    """Remove the indent that all statements share, but not from lines inside a string."""
    statements = [line.masked for line in lexer.logical_lines(code) if line.masked.strip()]
    indent = statements[0].removesuffix(statements[0].lstrip(" \t")) if statements else ""
    if not indent or not all(statement.startswith(indent) for statement in statements):
        return code
    starts = [found.start() for found in re.finditer("(?m)^" + indent, lexer.mask(code))]
    ends = [*starts[1:], len(code)]
    kept = (code[start + len(indent) : end] for start, end in zip(starts, ends))
    return code[: starts[0]] + "".join(kept)
