"""Take the code out of what was pasted. Dropped lines become blank, so line numbers hold."""

from __future__ import annotations

import re

from . import lexer
from .ipython import cell_magic_call, without_ipython

_FENCE = re.compile(r"\s*(`{3,}|~{3,})[\w+#. -]*$")
PROMPT = re.compile(r"(\s*)(sage:|>>>|In\s?\[(?:(\d{1,9})|[\s*]?)\]:(?!=)) ?")
_CONTINUATION = re.compile(r"\s*(?:\.{3,}: ?|(\.\.\.)(?: |$))")
_OUTPUT_PROMPT = re.compile(r"\s*Out\s?\[[\d\s]*\]:")
# The shell's command that starts Sage, the top of its banner's box, or the box's first line.
_BANNER = re.compile(
    r"(?:[^#='\"]*(?:\$|[@~].* %|❯) +\S*sage"
    r"|[┌┏+-][─━-]{20,}[┐┓+]?"
    r"|[│|]? *(SageMath|Sage|passagemath) [Vv]ersion \d.*)"
)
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
    has_banner = _BANNER.fullmatch(first.strip()) and any(map(PROMPT.match, lines))
    if PROMPT.match(first) or has_banner:
        dropped = _drop_prompts_and_output(lines)
        output = f" and the output on {describe_lines(dropped)}" if dropped else ""
        notes.append(f"Read as a transcript: dropped the prompts{output}.")
    code = "\n".join(lines)
    dedented = _dedent(code)
    if dedented != code:
        notes.append("Dropped the common indent.")
    return dedented, notes


def as_script(code: str) -> str:
    """Return what plain `sage FILE` should run to have this input's effects."""
    return without_ipython(clean(code)[0])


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


def entry_numbers(text: str) -> dict[int, int]:
    """Return, for each line with a prompt such as `In [7]:`, the prompt's number."""
    prompts = map(PROMPT.match, re.split(r"\r\n?|\n", text)) if "]:" in text else ()
    return {line: int(found[3]) for line, found in enumerate(prompts, 1) if found and found[3]}


def _drop_prompts_and_output(lines: list[str]) -> list[int]:
    dropped, index = [], 0
    while index < len(lines):
        if prompt := PROMPT.match(lines[index]):
            entry = _read_entry(lines, index, prompt)
            lines[index : index + len(entry)] = _with_cell_magic_closed(entry)
            index += len(entry)
            continue
        if lines[index].strip()[:1] not in ("", "#"):
            dropped.append(index + 1)
        lines[index] = ""
        index += 1
    return dropped


def _read_entry(lines: list[str], start: int, prompt: re.Match[str]) -> list[str]:
    """Return the code of the entry that begins at `start`, up to its output or the next prompt."""
    code = [lines[start][prompt.end() :]]
    is_notebook = prompt[2].startswith("In")
    is_below_prompt = is_notebook and not code[0].strip()  # As copied from a notebook's page.
    is_foreign = code[0].startswith("%%")  # Another language has other quotes and brackets.
    aligned = " " * prompt.end()
    in_bare_block = False  # A block typed without continuation prompts.
    entry = lexer.Entry()
    for index in range(start + 1, len(lines)):
        entry.add("%%" if is_foreign else code[-1])
        line = lines[index]
        bare = line.removeprefix(prompt[1])
        needs_more = entry.is_unfinished or entry.opens_block
        continuation = _CONTINUATION.match(line)
        # After `sage:`, three dots may also stand for output that was left out.
        continues = continuation and (not continuation[1] or prompt[2] == ">>>" or needs_more)
        if not entry.is_unfinished and (PROMPT.match(line) or _OUTPUT_PROMPT.match(line)):
            break
        if continuation and continues and not entry.is_empty:
            code.append(line[continuation.end() :])
        elif is_below_prompt:
            code.append(bare)
        elif is_notebook and (line.startswith(aligned) or not line.strip()):
            code.append(line[len(aligned) :])
        elif needs_more or (in_bare_block and _BLOCK_LINE.match(bare)):
            in_bare_block = in_bare_block or not entry.is_unfinished
            code.append(bare)
        else:
            break
    return code


def _with_cell_magic_closed(entry: list[str]) -> list[str]:
    """Without the prompts, nothing would show where a cell magic's text ends."""
    first = next((index for index, line in enumerate(entry) if line.strip()), 0)
    if not entry[first].startswith("%%"):
        return entry
    closed = [""] * len(entry)
    closed[first] = cell_magic_call("\n".join(entry[first:]))
    return closed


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
