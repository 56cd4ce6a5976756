"""Everything about one call, as lines of a given width."""

import os
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from rich.segment import Segment
from rich.style import Style

from sagemath_mcp.api.events import CallQueued
from sagemath_mcp.observer import Summary
from sagemath_mcp.values import cells
from sagemath_mcp.values.results import Check, Error, Frame, Result, Row
from sagemath_mcp.values.text import counted, duration

from ..state.timings import phases
from .lines import (
    ALARM,
    CUT,
    MUTED,
    Line,
    Wide,
    block,
    flow,
    fold,
    highlight,
    label,
    outcome,
    prose,
    section,
    span,
    swept,
)

_MAX_SHOWN_CHARS = 500_000  # Well above the default caps.


class Subject(NamedTuple):
    summary: Summary
    call: CallQueued
    result: Result
    seen_on: Counter[int | None]
    line: int | None = None  # These three are for a live call.
    stack: tuple[Frame, ...] = ()
    waits_for: str = ""


def describe(subject: Subject, width: int, height: int, *, wraps: bool) -> list[Line]:
    summary, call, result = subject[:3]
    cuts, error = _cuts(call, result), result.error

    def text(
        title: str, body: str | None, remark: str = "", style: str = "none", tail: str | None = None
    ) -> list[Line]:
        def lay_out(part: str) -> list[Line]:
            return prose(part.removesuffix("\n"), width, style) if wraps else block(part, style)

        if not body:
            return []
        lines = lay_out(body[:_MAX_SHOWN_CHARS]) + _too_long(body, width)
        if cut := cuts.get(title):
            more = ". It ends:" if tail else ""
            lines += prose(f"{CUT} cut here: {cut}{more}", width, "bold yellow")
        return section(title, lines + (lay_out(tail) if tail else []), width, remark)

    lines = flow(list(_facts(subject)), width)
    for check in result.checks or ():
        if check.verdict == "disagrees":
            heading = f"≠ {check.operation} on line {check.line} may be wrong"
            lines += prose(heading.ljust(width), width, ALARM) + prose(check.evidence, width, "red")
            lines += _correction(check, width)
    for name, amount in cuts.items():
        lines += prose(f"{CUT} {name} cut: {amount}", width, "bold yellow")
    if result.progress:
        lines += flow(swept(result.progress, min(width // 3, 30)), width)
    samples = sum(subject.seen_on.values())
    remark = f"share of {counted(samples, 'sample')}" if samples else ""
    code = section("Code" if call.is_code else "Call", _code(subject, width), width, remark)
    answer = section("Stack", [line for frame in subject.stack for line in _frame(frame)], width)
    if error:
        where = f"line {error.line}" if error.line else ""
        answer += section("Error", _error(error, width), width, where)
    answer += text("Result", result.result, (result.type or "").rpartition(".")[2])
    # Long code must not push the answer out of sight.
    is_long = len(lines) + len(code) + 2 >= height and not subject.stack
    lines += answer + code if is_long else code + answer
    checks = [c for c in result.checks or () if c.verdict != "disagrees"]
    lines += section("Checks", [line for check in checks for line in _check(check, width)], width)
    lines += text("Cells", "\n".join(map(cells.described, result.cells or ())))
    lines += section("Rows", list(map(_row, result.rows or ())), width, "the first")
    lines += section(
        "All rows", prose(result.output, width, "cyan") if result.output else [], width
    )
    lines += text("LaTeX", result.latex, style="cyan") + text(
        "Shown", result.shown_latex, style="cyan"
    )
    if result.latex_error and not result.latex:
        lines += section("LaTeX", prose(result.latex_error, width, "yellow"), width)
    pictures = [_picture(n, image.path) for n, image in enumerate(result.images)]
    lines += section("Pictures", pictures, width, "p, or a click, opens")
    notes = [line for note in result.notes for line in prose(note, width, "yellow")]
    lines += section("Notes", notes, width)
    lines += text("stdout", result.stdout, cuts.get("stdout", ""), tail=result.stdout_tail)
    lines += text("stderr", result.stderr, cuts.get("stderr", ""), tail=result.stderr_tail)
    if summary.outcome not in ("queued", "running") and call.timeout_seconds:
        times = [[span(f"{n} ", MUTED), span(duration(s))] for n, s in phases(summary).items()]
        lines += section("Time", flow(times, width), width)
    return lines


def describe_summary(summary: Summary, width: int) -> list[Line]:
    return [
        *flow([[outcome(summary.outcome)], [label(summary.client, "bold")]], width),
        *prose("Only the start of this call is still kept.", width, "yellow"),
        *section("Code", list(map(Wide, highlight(summary.code_start))), width),
        *section("Answer", block(summary.answer_start), width),
    ]


def _facts(subject: Subject) -> Iterator[Line]:
    summary, call, result = subject[:3]
    yield [outcome(summary.outcome, summary.answer_start)]
    yield [label(call.client, "bold")]
    if not call.is_code:
        yield [label(call.tool, "magenta")]
    elif call.background:
        yield [span("background job", "magenta")]
    if summary.outcome == "queued" and subject.waits_for:
        yield [label(f"waits for {subject.waits_for}", "yellow")]
    if call.session:
        yield [span("session ", MUTED), label(call.session, "cyan")]
    if result.session and result.session.state not in ("new", "kept"):
        yield [label(result.session.state.replace("_", " "), "yellow")]
    if call.timeout_seconds:
        yield [span(f"timeout {call.timeout_seconds:g} s", MUTED)]
    if name := {"strict": "strict sandbox", "off": "no sandbox"}.get(
        call.settings.get("sandbox", "")
    ):
        yield [span(name, MUTED)]
    if call.cwd:
        yield [label(f"in {call.cwd}", MUTED)]


def _cuts(call: CallQueued, result: Result) -> dict[str, str]:
    def of_bytes(text: str, total: int) -> str:
        # Bytes that aren't UTF-8 grow when they are decoded.
        kept = min(len(text.encode()), call.settings.get("max_stream_bytes", total))
        return f"{kept:,} of {total:,} bytes"

    cuts = {}
    if result.result_truncated:
        cuts["Result"] = f"{len(result.result or ''):,} of {result.result_chars:,} characters"
    if result.latex_truncated:
        cuts["LaTeX"] = f"the first {len(result.latex or ''):,} characters"
    if result.error and result.error.truncated:
        cuts["Error"] = "only its start was kept"
    if result.stdout_truncated:
        cuts["stdout"] = of_bytes(result.stdout, result.stdout_bytes)
    if result.stderr_truncated:
        cuts["stderr"] = of_bytes(result.stderr, result.stderr_bytes)
    return cuts


def _code(subject: Subject, width: int) -> list[Line]:
    """Each line with its share of the samples, and a mark where the call is, failed or is doubted."""
    code, result, seen_on = subject.call.code, subject.result, subject.seen_on
    marks = {c.line: ("≠", "bold red") for c in result.checks or () if c.verdict == "disagrees"}
    marks[subject.line or 0] = ("▶", "bold blue")
    marks[(result.error and result.error.line) or 0] = ("▶", "bold red")
    source, samples = highlight(code[:_MAX_SHOWN_CHARS]), sum(seen_on.values())
    digits = len(str(len(source)))
    indent = digits + (7 if samples else 2)
    lines: list[Line] = []
    for number, line in enumerate(source, 1):
        mark, style = marks.get(number, (" ", MUTED))
        margin = [span(f"{number:>{digits}}{mark} ", style)]
        if samples:
            share = seen_on[number] / samples
            figure = f"{share:4.0%} " if share else " " * 5
            margin.insert(0, span(figure, "bold yellow" if share >= 0.25 else MUTED))
        for piece in fold(line, max(width - indent, 2)):
            lines.append(type(piece)([*margin, *piece]))
            margin = [span(" " * indent)]
    return lines + _too_long(code, width)


def _frame(frame: Frame) -> list[Line]:
    place = [label(frame.function, "blue"), label(f"{frame.file}:{frame.line}", MUTED)]
    heading: list[Line] = [Wide([place[0], span(" "), place[1]])]
    return heading + [Wide([span("  "), *line]) for line in highlight.__wrapped__(frame.code)]


def _error(error: Error, width: int) -> list[Line]:
    lines = [*prose(f"{error.type}: {error.message}"[:_MAX_SHOWN_CHARS], width, "bold red")]
    for name, value in (error.variables or {}).items():
        lines.append(Wide([label(name, "cyan"), span(" = ", MUTED), label(value)]))
    if error.hint:
        lines += prose(f"Hint: {error.hint}", width, "yellow")
    return lines + (block(error.traceback[:_MAX_SHOWN_CHARS], MUTED) if error.traceback else [])


def _check(check: Check, width: int) -> list[Line]:
    marks = {"agrees": ("✓", "green"), "doubtful": ("!", "bold yellow")}
    sign, style = marks.get(check.verdict, ("?", MUTED))
    said = f"{sign} {check.operation}, line {check.line}: {check.verdict}. {check.evidence}"
    return prose(said, width, style) + _correction(check, width)


def _correction(check: Check, width: int) -> list[Line]:
    return prose(f"Correction: {check.correction}", width, "green") if check.correction else []


def _row(row: Row) -> Line:
    is_ok = row.status == "ok"
    answer = (row.result if is_ok else row.error or row.status) or ""
    shown = label(answer, "none" if is_ok else "red")
    ending = span("…" if len(answer) > 200 else "", MUTED)
    marks = {"disagrees": span("≠ disagrees ", "bold red"), "doubtful": span("doubtful ", "yellow")}
    doubt = [marks[check.verdict] for check in (row.checks or ())[:1] if check.verdict in marks]
    return Wide([label(row.input, "cyan"), span(" → ", MUTED), *doubt, shown, ending])


def _too_long(text: str, width: int) -> list[Line]:
    more = len(text) - _MAX_SHOWN_CHARS
    return prose(f"… {more:,} more characters: e exports all.", width, "yellow") if more > 0 else []


def _picture(number: int, path: str) -> Line:
    name = label(os.path.basename(path)).text
    opens = Style(color="blue", underline=True, meta={"@click": f"screen.pictures({number})"})
    return [span("▣ ", "blue"), Segment(name, opens)]
