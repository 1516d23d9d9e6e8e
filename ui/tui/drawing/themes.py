"""The themes, and what the debugger and the list of samples share as applications."""

from __future__ import annotations

import asyncio
import os
import signal
from typing import Any

from textual.app import App
from textual.theme import Theme

from .styles import SpanStyles

DARK = Theme(
    "stdb-dark",
    primary="#6cb2ff",
    secondary="#c49bff",
    accent="#f5c064",
    warning="#f5c064",
    error="#ff7b7b",
    success="#8bd49c",
    foreground="#d8dee9",
    background="#14171f",
    surface="#1b1f2a",
    panel="#252b3a",
)
LIGHT = Theme(
    "stdb-light",
    primary="#0a56b3",
    secondary="#7232bd",
    accent="#8a4b00",
    warning="#f5b800",
    error="#b81f27",
    success="#16682e",
    foreground="#22272f",
    background="#fcfcfa",
    surface="#f1f2f3",
    panel="#e3e6ea",
    dark=False,
)


class ThemedApp(App[Any]):
    """An app with the themes, that also restores the terminal when it is told to end."""

    CSS_PATH = "screen.tcss"
    ALLOW_SELECT = False

    def __init__(self) -> None:
        no_color = os.environ.get("NO_COLOR")
        if no_color == "":
            del os.environ["NO_COLOR"]  # empty means unset, though not to Textual
        super().__init__(ansi_color=True if no_color else None)
        if no_color is not None:
            os.environ["NO_COLOR"] = no_color  # Textual takes it away, and the program must inherit it
        self.register_theme(DARK)
        self.register_theme(LIGHT)
        wanted = "ansi-dark" if self.no_color else os.environ.get("TEXTUAL_THEME", "")
        light = os.environ.get("COLORFGBG", "").rpartition(";")[2] in ("7", "15")
        self.theme = wanted if wanted in self.available_themes else (LIGHT if light else DARK).name
        self._span_styles: tuple[str, SpanStyles] | None = None

    @property
    def span_styles(self) -> SpanStyles:
        if self._span_styles is None or self._span_styles[0] != self.theme:
            theme = self.current_theme
            coloured = not (self.no_color or theme.ansi)
            self._span_styles = (
                self.theme,
                SpanStyles(theme.to_color_system().generate(), theme.dark, coloured),
            )
        return self._span_styles[1]

    def on_mount(self) -> None:
        if not self.is_headless:
            for number in signal.SIGTERM, signal.SIGHUP, signal.SIGINT:
                asyncio.get_running_loop().add_signal_handler(number, self.exit, None, 128 + number)

    def action_toggle_theme(self) -> None:
        if not self.no_color:
            self.theme = (LIGHT if self.current_theme.dark else DARK).name
