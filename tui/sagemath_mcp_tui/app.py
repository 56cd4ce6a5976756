"""The app: its themes, its notifications, and its one screen."""

import logging
import os
import time
from collections.abc import Callable
from typing import Any

from textual.app import App

from sagemath_mcp.values.settings import Settings
from sagemath_mcp.values.text import printable

from .dashboard import Dashboard
from .views import theme


class _Notifier(logging.Handler):
    def __init__(self, app: App[None]) -> None:
        super().__init__(logging.WARNING)
        self._app = app

    def emit(self, record: logging.LogRecord) -> None:
        self._app.notify(record.getMessage(), severity="warning", timeout=20)


class SageApp(App[None]):
    TITLE = "SageMath MCP"
    CSS_PATH = "app.tcss"
    ENABLE_COMMAND_PALETTE = False
    ALLOW_SELECT = False

    def __init__(self, settings: Settings, clock: Callable[[], float] = time.time) -> None:
        # Without colour, the terminal's own foreground and background are kept.
        has_colour = "NO_COLOR" not in os.environ
        super().__init__(ansi_color=None if has_colour else True)
        self.animation_level = "none"
        self.ansi_theme_dark, self.ansi_theme_light = theme.DARK_ANSI, theme.LIGHT_ANSI
        self.register_theme(theme.DARK)
        self.register_theme(theme.LIGHT)
        is_light = os.environ.get("COLORFGBG", "").rpartition(";")[2] in ("7", "15")
        self.theme = theme.LIGHT.name if is_light else theme.DARK.name
        self._settings, self._clock = settings, clock
        self._log_handlers: list[logging.Handler] = []

    def get_default_screen(self) -> Dashboard:
        self.dashboard = Dashboard(self._settings, self._clock)
        return self.dashboard

    def on_load(self) -> None:
        """A warning written to stderr would land in the middle of the screen."""
        root = logging.getLogger()
        self._log_handlers, root.handlers = root.handlers, [_Notifier(self)]

    async def on_unmount(self) -> None:
        await self.dashboard.feed.runner.close()
        logging.getLogger().handlers = self._log_handlers

    def notify(self, message: str, **options: Any) -> None:
        super().notify(printable(message), **{**options, "markup": False})

    def action_switch_theme(self) -> None:
        self.theme = theme.LIGHT.name if self.current_theme.dark else theme.DARK.name
