"""Everything about one call, as lines of a given width."""

import os
from collections.abc import Iterator

from rich.segment import Segment
from rich.style import Style

from sagemath_mcp.events import CallQueued
from sagemath_mcp.observer import Summary
from sagemath_mcp.results import Error, Result
from sagemath_mcp.text import duration

from ..state.timings import phases
from .lines import CUT, MUTED, Line, block, flow, fold, highlight, label, outcome, prose, span

_MAX_SHOWN_CHARS = 500_000  # Well above the default caps.


def describe(
    summary: Summary, call: CallQueued, result: Result, width: int, height: int
) -> list[Line]:
    cuts = _cuts(call, result)
    lines = flow(list(_facts(summary, call)), width)
    for name, amount in cuts.items():
        lines += prose(f"{CUT} {name} cut: {amount}", width, "bold yellow")
    error = result.error
    code = _section("Code", _code(call.code, error.line if error else None, width), width)
    answer: list[Line] = []
    if error:
        where = f"line {error.line}" if error.line else ""
        answer += _section("Error", _error(error, width), width, where)
    if result.result is not None:
        kind = (result.type or "").rpartition(".")[2]
        answer += _section("Result", _text(result.result, cuts.get("result"), width), width, kind)
    # Long code must not push the answer out of sight.
    lines += code + answer if len(lines) + len(code) + 2 < height else answer + code
    if result.latex:
        lines += _section("LaTeX", _text(result.latex, cuts.get("LaTeX"), width, "cyan"), width)
    elif result.latex_error:
        lines += _section("LaTeX", prose(result.latex_error, width, "yellow"), width)
    if result.images:
        pictures = [_picture(n, image.path) for n, image in enumerate(result.images)]
        lines += _section("Pictures", pictures, width, "p, or a click, opens")
    if result.notes:
        notes = [line for note in result.notes for line in prose(note, width, "yellow")]
        lines += _section("Notes", notes, width)
    for name, text in (("stdout", result.stdout), ("stderr", result.stderr)):
        if text:
            lines += _section(name, _text(text, cuts.get(name), width), width, cuts.get(name, ""))
    if summary.outcome not in ("queued", "running") and call.timeout_seconds:
        times = [[span(f"{n} ", MUTED), span(duration(s))] for n, s in phases(summary).items()]
        lines += _section("Time", flow(times, width), width)
    return lines


def describe_summary(summary: Summary, width: int) -> list[Line]:
    return [
        *flow([[outcome(summary.outcome)], [label(summary.client, "bold")]], width),
        *prose("Only the start of this call is still kept.", width, "yellow"),
        *_section("Code", _code(summary.code_start, None, width), width),
        *_section("Answer", block(summary.answer_start, width), width),
    ]


def _facts(summary: Summary, call: CallQueued) -> Iterator[Line]:
    yield [outcome(summary.outcome)]
    yield [label(call.client, "bold")]
    if call.background:
        yield [span("background job", "magenta")]
    if call.session:
        yield [span("session ", MUTED), label(call.session, "cyan")]
    if call.timeout_seconds:
        yield [span(f"timeout {call.timeout_seconds:g} s", MUTED)]
    if call.settings.get("sandbox") == "strict":
        yield [span("strict sandbox", MUTED)]
    if call.cwd:
        yield [label(f"in {call.cwd}", MUTED)]


def _cuts(call: CallQueued, result: Result) -> dict[str, str]:
    def of_bytes(text: str, total: int) -> str:
        # Bytes that aren't UTF-8 grow when they are decoded.
        kept = min(len(text.encode()), call.settings.get("max_stream_bytes", total))
        return f"{kept:,} of {total:,} bytes"

    cuts = {}
    if result.result_truncated:
        cuts["result"] = f"{len(result.result or ''):,} of {result.result_chars:,} characters"
    if result.latex_truncated:
        cuts["LaTeX"] = f"the first {len(result.latex or ''):,} characters"
    if result.error and result.error.truncated:
        cuts["error"] = "only its start was kept"
    if result.stdout_truncated:
        cuts["stdout"] = of_bytes(result.stdout, result.stdout_bytes)
    if result.stderr_truncated:
        cuts["stderr"] = of_bytes(result.stderr, result.stderr_bytes)
    return cuts


def _section(title: str, body: list[Line], width: int, remark: str = "") -> list[Line]:
    ending = [label(remark, MUTED)] if remark else []
    room = width - len(title) - Segment.get_line_length(ending) - len(ending) - 1
    rule = span(f" {'─' * room}{' ' * len(ending)}", f"dim {MUTED}")
    return [[], [span(title, "bold"), rule, *ending], *body]


def _code(code: str, failed_line: int | None, width: int) -> list[Line]:
    source = highlight(code[:_MAX_SHOWN_CHARS])
    digits = len(str(len(source)))
    lines = []
    for number, line in enumerate(source, 1):
        mark, style = ("▶", "bold red") if number == failed_line else (" ", MUTED)
        margin = span(f"{number:>{digits}}{mark} ", style)
        for piece in fold(line, max(width - digits - 2, 2)):
            lines.append([margin, *piece])
            margin = span(" " * (digits + 2))
    return lines + _too_long(code, width)


def _error(error: Error, width: int) -> list[Line]:
    lines = prose(f"{error.type}: {error.message}"[:_MAX_SHOWN_CHARS], width, "bold red")
    if error.hint:
        lines += prose(f"Hint: {error.hint}", width, "yellow")
    return lines + (_text(error.traceback, None, width, MUTED) if error.traceback else [])


def _text(text: str, cut: str | None, width: int, style: str = "none") -> list[Line]:
    lines = block(text[:_MAX_SHOWN_CHARS], width, style) + _too_long(text, width)
    return lines + (prose(f"{CUT} cut here: {cut}", width, "bold yellow") if cut else [])


def _too_long(text: str, width: int) -> list[Line]:
    more = len(text) - _MAX_SHOWN_CHARS
    return prose(f"… {more:,} more characters: e exports all.", width, "yellow") if more > 0 else []


def _picture(number: int, path: str) -> Line:
    name = label(os.path.basename(path)).text
    opens = Style(color="blue", underline=True, meta={"@click": f"screen.pictures({number})"})
    return [span("▣ ", "blue"), Segment(name, opens)]
