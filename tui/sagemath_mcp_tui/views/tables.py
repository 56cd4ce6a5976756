"""The four tables: executors, queue, workers and calls."""

import dataclasses
import os
import time
from collections import Counter

from sagemath_mcp.events import ExecutorChanged
from sagemath_mcp.observer import Summary
from sagemath_mcp.text import duration

from ..state.activity import LiveCall
from ..state.calls import position
from ..state.timings import run_seconds
from .lines import CUT, MUTED, Line, bar, brief, code_start, label, memory, outcome, span
from .table import Chosen, Column, Table

_TEMPLATE_STATES = {"ready": ("●", "green"), "failed": ("✗", "red"), "stopped": ("○", MUTED)}


def _code(live: LiveCall) -> Line:
    job = [span("job ", "bold magenta")] if live.call.background else []
    return [*job, *code_start(live.call.code)]


class ExecutorTable(Table[ExecutorChanged]):
    """Choosing an executor shows only its client's calls."""

    BORDER_TITLE = "Executors"
    COLUMNS = (
        Column("client"),
        Column("pid", 7, True, needs=50),
        Column("Sage", 6),
        Column("template", 12),
        Column("busy", 4, True),
    )
    _chosen: str | None = None

    def current_rows(self) -> list[ExecutorChanged]:
        return list(self.activity.executors.values())

    def cells(self, row: ExecutorChanged) -> list[Line]:
        sign, style = _TEMPLATE_STATES.get(row.template, ("◐", "yellow"))
        busy = sum(live.executor_id == row.id for live in self.activity.running())
        return [
            [label(row.client, "bold")],
            [span(str(row.pid), MUTED)],
            [label(row.sage_version or "–")],
            [label(f"{sign} {row.template}", style)],
            [span(f"{busy}/{row.workers}", "none" if busy else MUTED)],
        ]

    def placeholder(self) -> list[Line]:
        return [[span("No client is running.", MUTED)]]

    def cursor_id(self) -> str | None:
        chosen = self.activity.executors.get(self._chosen or "")
        return chosen.id if chosen and chosen.client == self.activity.calls.filter.client else None

    def choose(self, row: ExecutorChanged, *, opens: bool = False) -> None:
        self._chosen = row.id
        self.activity.set_filter(dataclasses.replace(self.activity.calls.filter, client=row.client))
        self.post_message(Chosen())


class QueueTable(Table[LiveCall]):
    BORDER_TITLE = "Queue"
    COLUMNS = (
        Column("#", 3, True),
        Column("wait", 6, True),
        Column("client", 12, needs=50),
        Column("code"),
    )

    def current_rows(self) -> list[LiveCall]:
        rows = self.activity.queued()
        lengths: Counter[str] = Counter()  # Each Executor has a queue of its own.
        self._positions = {}
        for row in rows:
            lengths[row.executor_id] += 1
            self._positions[row.id] = lengths[row.executor_id]
        return rows

    def cells(self, row: LiveCall) -> list[Line]:
        return [
            [span(str(self._positions[row.id]), MUTED)],
            [span(brief(self.now - row.call.at))],
            [label(row.call.client)],
            _code(row),
        ]

    def placeholder(self) -> list[Line]:
        return [[span("Nothing is waiting.", MUTED)]]


class WorkerTable(Table[LiveCall]):
    BORDER_TITLE = "Workers"
    COLUMNS = (
        Column("pid", 7, True),
        Column("client", 14, needs=100),
        Column("code"),
        Column("session", 8),
        Column("elapsed / timeout", 21),
        Column("CPU", 4, True),
        Column("memory", 7, True),
    )

    def current_rows(self) -> list[LiveCall]:
        return self.activity.running()

    def cells(self, row: LiveCall) -> list[Line]:
        elapsed, timeout = self.now - (row.started_at or self.now), row.call.timeout_seconds or 0
        used = elapsed / timeout if timeout else 0
        style = "blue" if used < 0.6 else "yellow" if used < 0.85 else "red"
        limit = f"{timeout:g}s" if timeout < 1000 else brief(timeout)
        sample = row.sample
        is_measured = sample and (sample.cpu_percent or sample.memory_bytes)
        return [
            [span(str(sample.pid) if sample else "–", MUTED)],
            [label(row.call.client)],
            _code(row),
            [label(row.call.session, "cyan")],
            [*bar(used, 8, style), span(f" {brief(elapsed)}"), span(f"/{limit}", MUTED)],
            [span(f"{sample.cpu_percent:.0f}%" if sample and is_measured else "–")],
            [span(memory(sample.memory_bytes) if sample and is_measured else "–")],
        ]

    def placeholder(self) -> list[Line]:
        return [[span("Nothing is running.", MUTED)]]


class CallTable(Table[Summary]):
    COLUMNS = (
        Column("sent", 8, needs=70),
        Column("client", 12),
        Column("code"),
        Column("answer", needs=105),
        Column("outcome", 13),
        Column("queue", 7, True),
        Column("run", 7, True),
    )

    def current_rows(self) -> list[Summary]:
        return self.activity.calls.shown.copy()

    def index_of(self, row_id: str | None) -> int | None:
        call = self.activity.calls.by_id.get(row_id or "")
        index = position(self.rows, call) if call else len(self.rows)
        return index if index < len(self.rows) and self.rows[index].id == row_id else None

    def cells(self, row: Summary) -> list[Line]:
        waited, ran = duration(row.queue_seconds), duration(run_seconds(row))
        if row.outcome == "queued":
            waited, ran = duration(max(self.now - row.at, 0)), ""
        elif row.outcome == "running":
            ran = duration(max(self.now - row.at - row.queue_seconds, 0))
        sent = time.localtime(row.at)
        is_today = sent[:3] == time.localtime(self.now)[:3]
        return [
            [span(time.strftime("%H:%M:%S" if is_today else "%b %d", sent), MUTED)],
            [label(row.client)],
            code_start(row.code_start),
            [label(row.answer_start, MUTED)],
            [outcome(row.outcome), span(f" {CUT}" if row.truncated else "", "bold yellow")],
            [span(waited, MUTED if row.queue_seconds < 0.1 else "none")],
            [span(ran)],
        ]

    def placeholder(self) -> list[Line]:
        if self.activity.calls.by_id:
            return [[span("No call matches the filter. Escape clears it.", MUTED)]]
        command = "./launch.sh" if "SAGEMATH_MCP_LAUNCHER" in os.environ else "sagemath-mcp"
        ways = {
            "n": "try a snippet here",
            f"{command} run 'factor(2026)'": "in another terminal",
            f"{command} config CLIENT": "connect an MCP client",
        }
        return [
            [span("No calls yet. Every client's calls appear here as they run.", "bold")],
            [],
            *([span(f"{how:<33}", "blue"), span(what, MUTED)] for how, what in ways.items()),
        ]

    def action_jump(self, index: int) -> None:
        super().action_jump(index)
        if index == -1:
            self.activity.is_following = True

    def on_mouse_scroll_up(self) -> None:
        """Following would pull the list back down."""
        if self.activity.is_following and self.max_scroll_y:
            self.activity.select(self.activity.selected)
            self.post_message(Chosen())
