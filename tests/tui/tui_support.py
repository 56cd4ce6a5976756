"""What the TUI's tests share: made-up events, and an app whose screen can be read."""

import asyncio
import contextlib
import os
import time
from unittest import mock

import support  # noqa: F401 (it puts the packages on the path)
from support import PATIENCE, ExecutorTest

from sagemath_mcp.api.events import CallFinished, CallQueued, ExecutorChanged, Phases
from sagemath_mcp.history.store import HistoryWriter
from sagemath_mcp.values.results import Error, Result
from sagemath_mcp.values.settings import Settings
from sagemath_mcp_tui.app import SageApp

NOW = 1_750_000_000.0
WIDE, SMALL = (130, 40), (80, 24)


def executor(id="e", client="claude", template="ready"):
    return ExecutorChanged(
        id=id, pid=4000, client=client, workers=2, template=template, sage_version="10.9"
    )


def queued(number, code="", **fields):
    defaults = {"at": NOW - 1000 + number, "client": "claude", "timeout_seconds": 30}
    settings = {"max_stream_bytes": 80_000}
    return CallQueued(
        id=f"e-{number}",
        code=code or f"f({number})",
        **{**defaults, "settings": settings, **fields},
    )


def finished(number, code="", *, client="claude", error=None, seconds=0.01, **result):
    if isinstance(error, str):
        error = Error(kind=error, type="SomeError", message="it failed")
    return CallFinished(
        call=queued(number, code, client=client),
        result=Result(**{"error": error, "result": None if error else f"<{number}>", **result}),
        phases=Phases(queue=0.0002, start=0.003, evaluation=seconds, formatting=0.001),
    )


def store(home, *calls):
    with contextlib.closing(HistoryWriter(home)) as history:
        for call in calls:
            history.on_event(call)


class AppTest(ExecutorTest):
    maxDiff = None

    def setUp(self):
        super().setUp()
        self.addCleanup(time.tzset)
        self.enterContext(mock.patch.dict(os.environ, TZ="UTC"))
        time.tzset()
        self.enterContext(contextlib.chdir(self.folder))

    @contextlib.asynccontextmanager
    async def tui(self, *events, size=WIDE, clock=time.time, **settings):
        asyncio.get_running_loop().set_debug(False)
        self.app = SageApp(Settings(**settings), clock)
        async with self.app.run_test(size=size, notifications=True) as self.pilot:
            self.activity = self.app.dashboard.activity
            await self.send(*events)
            yield

    async def send(self, *events):
        for event in events:
            self.activity.apply(event.id if isinstance(event, ExecutorChanged) else "e", event)
        self.app.dashboard.draw()
        await self.pilot.pause()

    async def press(self, *keys):
        await self.pilot.press(*keys)
        await self.pilot.pause()

    def strips(self):
        return self.app.screen._compositor.render_strips()

    def text(self, pane=None):
        strips = self.strips()
        if pane:
            area = self.app.screen.query_one(f"#{pane}").region
            strips = [strip.crop(area.x, area.right) for strip in strips[area.y : area.bottom]]
        return "".join(strip.text.rstrip() + "\n" for strip in strips)

    async def until(self, condition, what):
        """A frame has no event to wait for."""
        deadline = time.monotonic() + PATIENCE
        while not condition():
            if time.monotonic() > deadline:
                self.fail(f"Gave up waiting for {what!r} on:\n{self.text()}")
            await self.pilot.pause(0.02)

    async def sees(self, text, pane=None):
        await self.until(lambda: text in self.text(pane), text)

    def said(self):
        return [notification.message for notification in self.app._notifications]

    async def says(self, text):
        await self.until(lambda: any(text in message for message in self.said()), text)

    async def click_on(self, text, times=1):
        await self.sees(text)
        lines = self.text().split("\n")
        y = next(y for y, line in enumerate(lines) if text in line)
        await self.pilot.click(offset=(lines[y].index(text), y), times=times)
        await self.pilot.pause()
