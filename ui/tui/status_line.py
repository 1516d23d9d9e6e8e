"""The line at the top, which says in words why the program stopped."""

from __future__ import annotations

from collections.abc import Sequence

from ...debugger.pids import titled
from ...debugger.records import Running
from .drawing.canvas import Canvas
from .drawing.spans import Line, Span, fit, spread, width_of, words, wrap
from .snapshot import Snapshot

_SPINNER = "◐◓◑◒"
_BARE = ("step", "breakpoint", "interrupt")
"""Stops whose own words do not say who stopped."""
_BADGES = {"exception": "alarm", "deadlock": "alarm", "message": "ask"}


class StatusLine(Canvas):
    snapshot = Snapshot()
    running: Running | None = None
    pace: float | None = None
    """Steps a second, during auto-step."""

    def sentence(self) -> tuple[Span, str]:
        """A badge, and the words."""
        stop, exit, running = self.snapshot.stop, self.snapshot.exit, self.running
        if running is not None:
            spinner = _SPINNER[int(running.seconds * 4) % len(_SPINNER)]
            events = f", {running.events:,} events" if running.events else ""
            return Span(
                f" {spinner} running ", "calm"
            ), f"{running.seconds:.0f} s{events}. Ctrl-C interrupts."
        if stop is not None:
            bare = stop.reason in _BARE and stop.thread and stop.function and "<" not in stop.text
            place = f" {titled(stop.thread or '', stop.name)} is in {stop.function}." if bare else ""
            if stop.past:
                return Span(f" past: {stop.reason} ", "ask"), stop.text + place
            return Span(f" {stop.reason} ", _BADGES.get(stop.reason, "badge")), stop.text + place
        if exit is not None:
            return Span(
                " exited ", "alarm" if exit.code else "calm"
            ), f"{exit.text} Press r to start it again."
        if self.snapshot.moves and not self.snapshot.alive:
            return Span(" stdb ", "badge"), "No program is being debugged."
        return Span(" stdb ", "badge"), "Starting the program…"

    def parts(self, width: int) -> tuple[Span, str, str]:
        """The badge, the words that fit beside it, and the rest."""
        badge, text = self.sentence()
        first, *rest = wrap(text, width - len(badge.text) - 2, 2)
        return badge, first, "".join(rest)

    def paint(self, width: int, height: int) -> Sequence[Line]:
        badge, text, rest = self.parts(width)
        left, stop = [badge, *words(f" {text}{'…' * bool(rest)}")], self.snapshot.stop
        right: Line = ()
        if self.pace is not None:
            right = [Span(f" auto-step {self.pace:g}/s ", "calm")]
        elif stop is not None and self.running is None:
            place = f" · {stop.file.rpartition('/')[2]}:{stop.line}" if stop.file else ""
            whence = "the program waits in the present" if stop.past else f"node {stop.node}{place}"
            right = [Span(f"  {whence} ", "muted")]
            right = right if width_of([*left, *right]) <= width else ()
        return [fit(spread(left, right, width), width, "bar")]
