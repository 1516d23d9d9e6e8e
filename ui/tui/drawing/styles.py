"""What each word of a span's `look` comes to under a theme.

`@PID` is a thread's colour and `~PID` its tint, for a background. Without colour, weight takes over.
"""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Iterable

from rich.segment import Segment
from rich.style import Style
from textual.color import Color, Lab, lab_to_rgb
from textual.strip import Strip

from .spans import Span

_HUES = (265, 140, 335, 60, 195, 300, 105, 20)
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


class SpanStyles:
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
        muted = paper.blend(text, 0.72 if self._dark else 0.74)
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
            "here": f"on {paper.blend(Color.parse(variables['warning']), 0.2).hex6}",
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
        # In CIE Lab, so that every hue is as legible as the others.
        angle = math.radians(self._threads[word[1:]])
        colour = lab_to_rgb(Lab(76 if self._dark else 37, 48 * math.cos(angle), 48 * math.sin(angle))).clamped
        return colour.hex6 if word[0] == "@" else f"on {self._paper.blend(colour, 0.14).hex6}"

    def _strip(self, line: tuple[Span, ...]) -> Strip:
        return Strip([Segment(span.text, self.style(span.look)) for span in line if span.text])
