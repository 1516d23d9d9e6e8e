"""The themes, and what each word of a span's `look` comes to under the present one.

`@PID` is a thread's colour and `~PID` its tint, for a background. Without colour, weight takes over.
"""

from __future__ import annotations

import asyncio
import functools
import itertools
import os
import signal
from collections.abc import Iterable
from typing import Any

from rich.segment import Segment
from rich.style import Style
from textual.app import App
from textual.color import Color
from textual.strip import Strip
from textual.theme import Theme

from .spans import Span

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
    primary="#0b5fc4",
    secondary="#7d3cc8",
    accent="#a35a00",
    warning="#a35a00",
    error="#c4262e",
    success="#1a7334",
    foreground="#22272f",
    background="#fcfcfa",
    surface="#f1f2f3",
    panel="#e3e6ea",
    dark=False,
)
_HUES = (210, 135, 305, 22, 180, 262, 68, 350)
_MAX_REMEMBERED = 4096
_WEIGHTS = {"bold": "bold", "italic": "italic", "underline": "underline", "reverse": "reverse"}
_WITHOUT_COLOUR = _WEIGHTS | {
    "muted": "dim",
    "faint": "dim",
    "comment": "dim",
    "keyword": "bold",
    "accent": "bold",
    "error": "bold",
    "here": "bold",
    "cursor": "reverse",
    "badge": "reverse bold",
    "alarm": "reverse bold",
    "ask": "reverse bold",
    "calm": "reverse",
    "match": "reverse",
    "key": "bold",
}


class Ink:
    def __init__(self, variables: dict[str, str], dark: bool, coloured: bool) -> None:
        self._dark, self._coloured = dark, coloured
        self._threads: dict[str, int] = {}
        self._hues = itertools.cycle(_HUES)
        self._looks = _WITHOUT_COLOUR
        self.style = functools.lru_cache(_MAX_REMEMBERED)(self._style)
        self.strip = functools.lru_cache(1024)(self._strip)
        if coloured:
            self._paper = Color.parse(variables["background"])
            self._looks = _WEIGHTS | self._mix(variables)

    def _mix(self, variables: dict[str, str]) -> dict[str, str]:
        paper = self._paper
        names = "foreground", "primary", "secondary", "accent", "error", "success", "panel"
        text, primary, secondary, accent, error, success, panel = (
            paper + Color.parse(variables[name]) for name in names
        )
        muted = paper.blend(text, 0.68 if self._dark else 0.72)
        return {
            "": f"{text.hex6} on {paper.hex6}",
            "muted": muted.hex6,
            "faint": paper.blend(text, 0.27).hex6,
            "primary": primary.hex6,
            "accent": accent.hex6,
            "error": error.hex6,
            "key": f"bold {accent.hex6}",
            "keyword": secondary.hex6,
            "string": success.hex6,
            "number": accent.hex6,
            "comment": f"italic {muted.hex6}",
            "bar": f"on {panel.hex6}",
            "here": f"on {paper.blend(accent, 0.2 if self._dark else 0.16).hex6}",
            "cursor": f"on {paper.blend(primary, 0.25 if self._dark else 0.16).hex6}",
            "match": f"{paper.hex6} on {accent.hex6}",
            "ask": f"bold {paper.hex6} on {accent.hex6}",
            "badge": f"bold {paper.hex6} on {primary.hex6}",
            "alarm": f"bold {paper.hex6} on {error.hex6}",
            "calm": f"bold {paper.hex6} on {success.hex6}",
        }

    def meet(self, pids: Iterable[str]) -> None:
        """Give colours to the threads that have none, each unlike that of the one before it."""
        if len(self._threads) > _MAX_REMEMBERED:
            self._threads.clear()
            self.style.cache_clear()
            self.strip.cache_clear()
        hue = None
        for pid in pids:
            if pid not in self._threads:
                self._threads[pid] = next(other for other in self._hues if other != hue)
            hue = self._threads[pid]

    def _style(self, look: str) -> Style:
        return Style.parse(" ".join(self._word(word) for word in ("", *look.split())).strip() or "none")

    def _word(self, word: str) -> str:
        if not self._coloured or not word.startswith(("@", "~")):
            return self._looks.get(word, "")
        self.meet([word[1:]])
        colour = Color.from_hsl(
            self._threads[word[1:]] / 360, *((0.75, 0.73) if self._dark else (0.85, 0.26))
        )
        return colour.hex6 if word[0] == "@" else f"on {self._paper.blend(colour, 0.16).hex6}"

    def _strip(self, line: tuple[Span, ...]) -> Strip:
        return Strip([Segment(span.text, self.style(span.look)) for span in line if span.text])


class Themed(App[Any]):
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
        self._ink: tuple[str, Ink] | None = None

    @property
    def ink(self) -> Ink:
        if self._ink is None or self._ink[0] != self.theme:
            theme = self.current_theme
            coloured = not (self.no_color or theme.ansi)
            self._ink = self.theme, Ink(theme.to_color_system().generate(), theme.dark, coloured)
        return self._ink[1]

    def on_mount(self) -> None:
        if not self.is_headless:
            for number in signal.SIGTERM, signal.SIGHUP, signal.SIGINT:
                asyncio.get_running_loop().add_signal_handler(number, self.exit, None, 128 + number)

    def action_toggle_theme(self) -> None:
        if not self.no_color:
            self.theme = (LIGHT if self.current_theme.dark else DARK).name
