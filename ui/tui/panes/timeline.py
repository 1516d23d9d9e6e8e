"""What has happened, an event a row, beside the lanes of the threads. Choosing an event goes back to it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate
from typing import NamedTuple

from ....debugger.records import CommandError, Happening
from ....debugger.session import Session
from ....debugger.timeline_filters import EventFilter
from ..drawing.spans import Line, Span, width_of, words, wrap
from ..drawing.timeline_lanes import EventIndex, Lanes
from ..snapshot import Snapshot
from .base import PaneHost, key
from .list_pane import ListPane, Row

_LATEST = 60
"""How many events are fetched, until the user looks further back."""
_LANES_SHARE = 0.4
_ALARMING = ("fail", "lost", "drop", "slow")


class Wish(NamedTuple):
    """Which events are wanted at one stop. No `limit` means all."""

    moves: int
    limit: int | None
    only: EventFilter | None


class Fetched(NamedTuple):
    wish: Wish
    history: EventIndex


class Piece(NamedTuple):
    """What one row shows."""

    position: int
    """That of its event."""
    event: Happening
    """That event, or a step of it."""
    text: str
    start: int = 0
    """Where `text` begins in the event's words."""


class TimelinePane(ListPane[Fetched]):
    TITLE = "Timeline"
    SLOTS = ("story",)
    HINTS = {"enter": "go back to it", "/": "search", "=": "filter", "→←": "open"}
    HEADER_ROWS = 1
    BINDINGS = [
        key("right,l", "open(True)"),
        key("left,h", "open(False)"),
        key("equals_sign", "filter"),
        key("home", "oldest"),
    ]

    def __init__(self, host: PaneHost) -> None:
        super().__init__(host)
        self._wish = Wish(-1, _LATEST, None)  # replaced whole, for the worker reads it
        self._fetched = Fetched(self._wish, EventIndex(()))
        self._lanes = Lanes(self._fetched.history, range(0), 0)
        self._rows: list[Piece] = []
        self._opened: set[tuple[float, int]] = set()
        self._filter_text = ""
        self._search: EventFilter | None = None
        self._after_fetch: Callable[[], None] | None = None
        self._last_seen = 0.0, 0
        self._time_width = 0

    def ask(self, session: Session, snapshot: Snapshot) -> Fetched | None:
        wish = self._wish
        if wish.moves != snapshot.moves:
            wish = Wish(snapshot.moves, _LATEST, wish.only)
        if wish == (fetched := self._fetched).wish and not any(node.running for node in snapshot.nodes):
            return fetched
        events = session.queries.timeline(wish.limit, wish.only, fold=True)
        if not events and not snapshot.alive and wish.only == fetched.wish.only:
            return fetched  # its process died without a word
        return Fetched(wish, EventIndex(events, is_whole=wish.only is None))

    def show(self, before: Snapshot) -> None:
        if self.answer is None or self.answer is self._fetched:
            return
        (was, old), (wish, new) = self._fetched, self.answer
        at_end, rows_below = self.cursor >= len(self._rows) - 1, len(self._rows) - self.cursor
        self._fetched = self.answer
        if wish.moves != was.moves and (seen := new.events if self.snapshot.went_back else old.events):
            self._last_seen = _order(seen[-1])
        self._lay_out()
        if wish.moves != was.moves or wish.only != was.only or (at_end and wish == was):
            self.go_to(self.count())
        elif wish != was:
            earlier = len(self._rows) - rows_below - self.cursor
            self.top, self.cursor = self.top + earlier, self.cursor + earlier
        if wish.limit is None and (action := self._after_fetch) is not None:
            self._after_fetch = None
            action()

    def _lay_out(self) -> None:
        events = self._fetched.history.events
        self._time_width = len(f"{events[-1].elapsed:.3f}") if events else 0
        self._rows = rows = []
        spare = self.page - len(events)
        for position, event in enumerate(events):
            if self._opened and _order(event) in self._opened:
                rows += [piece for each in (event, *event.steps) for piece in self._wrapped(position, each)]
            elif spare > 0:
                rows += (pieces := self._wrapped(position, event, 1 + spare))
                spare -= len(pieces) - 1
            else:
                rows.append(Piece(position, event, event.text))

    def _wrapped(self, position: int, event: Happening, most: int = 8) -> list[Piece]:
        history, width = self._fetched.history, self.size.width - 2
        near = range(max(position - self.page, 0), min(position + self.page, len(history.events)))
        lanes = Lanes(history, near, int(width * _LANES_SHARE))
        parts = wrap(event.text, width - self._time_width - 4 - width_of(lanes.header()), most)
        starts = accumulate(map(len, parts), initial=0)
        return [Piece(position, event, part, start) for part, start in zip(parts, starts, strict=False)]

    def _want(self, limit: int | None, only: EventFilter | None) -> None:
        self._wish = Wish(self.snapshot.moves, limit, only)
        self.host.ask_again()

    def on_resize(self) -> None:
        at_end = self.cursor >= self.count() - 1
        self._lay_out()
        self.go_to(self.count() if at_end else self.cursor)
        self.redraw()

    def caption(self) -> Line:
        if self._filter_text:
            return words(f" only {self._filter_text} ", "accent")
        is_stale = self._fetched.wish.moves != self.snapshot.moves and self.count()
        return [Span(" as it was last seen ", "muted")] if is_stale else ()

    def why_empty(self) -> str:
        return "No event matches. Press = to change the filter." if self._filter_text else "No events."

    def count(self) -> int:
        return len(self._rows)

    @property
    def item(self) -> Happening | None:
        """Without drawing its row, for the lanes are those of the last painting."""
        return self._rows[self.cursor].event if self.cursor < self.count() else None

    def header(self, width: int, shown: range) -> Sequence[Line]:
        wish, history = self._fetched
        if shown.start == 0 and wish.limit == len(history.events) and self._wish[:2] != (wish.moves, None):
            more = Wish(wish.moves, 8 * len(history.events), wish.only)
            if more != self._wish and wish.moves == self.snapshot.moves:
                self._want(more.limit, more.only)
        margin = self._time_width + 2
        longest = max(width_of([Span(self._rows[index].text)]) for index in shown) + 2
        events = range(self._rows[shown[0]].position, self._rows[shown[-1]].position + 1)
        self._lanes = Lanes(history, events, int(width * _LANES_SHARE), spare=width - margin - longest)
        return [[Span(f"{'secs':>{margin - 1}} ", "muted"), *self._lanes.header()]]

    def row(self, index: int, width: int) -> Row:
        piece = position, event, text, start = self._rows[index]
        is_head = event is self._fetched.history.events[position] and not start
        fresh = _order(event) > self._last_seen
        look = "error" if event.kind in _ALARMING else "" if fresh else "muted"
        sign = Span("+" if fresh and is_head else " ", "accent bold")
        seconds = "" if start else f"{event.elapsed:.3f}"
        time = Span(f"{seconds:>{self._time_width}}", "match" if self._matches(piece) else "muted")
        lead = (
            "  "
            if not is_head
            else ""
            if not event.steps
            else "▾ "
            if _order(event) in self._opened
            else "▸ "
        )
        payload = max(len(event.payload or "") - start, 0) if event.steps else 0
        said = [Span(lead, "muted"), *words(text[:payload], f"{look} bold"), *words(text[payload:], look)]
        return Row([sign, time, Span(" "), *self._lanes.row(position, bare=not is_head), *said], event)

    def moved(self) -> None:
        if (event := self.item) is not None:
            self.host.say(event.text)
            if event.place is not None:
                self.host.show_place(event.place)

    def row_clicked(self, times: int) -> None:
        if times == 2:
            self.action_choose()

    def choose(self, item: Happening) -> None:
        self.host.run(f"goto {item.index}")

    def action_open(self, wanted: bool) -> None:
        if self._rows:
            position = self._rows[self.cursor].position
            chosen = {_order(self._fetched.history.events[position])}
            self._opened = self._opened | chosen if wanted else self._opened - chosen
            self._lay_out()
            rows = [index for index, piece in enumerate(self._rows) if piece.position == position]
            self.top = max(self.top, rows[-1] + 1 - self.page)
            self.go_to(rows[0])
            self.redraw()

    def action_filter(self) -> None:
        def submit(text: str) -> None:
            only = EventFilter.parse(text)
            self._filter_text = text.strip()
            self.host.bring_forward(self, roomy=True)
            self._want(_LATEST, only if self._filter_text else None)

        self.host.prompt("Only [thread T] [node N] [TEXT]:", submit, self._filter_text)

    def action_oldest(self) -> None:
        self._with_all(lambda: self.action_move(-self.count()))

    def action_search(self) -> None:
        def submit(text: str) -> None:
            self._search = EventFilter(text=text) if text else None
            if text:
                self.host.bring_forward(self, roomy=True)
                self._with_all(partial(self._find, 0, -1))

        self.host.prompt("Search the timeline", submit)

    def end_search(self) -> None:
        self._search = None
        self.redraw()

    def action_match(self, step: int) -> None:
        if self._search is None:
            raise CommandError("there is no search yet: press /")
        self._with_all(partial(self._find, step, step))

    def _with_all(self, action: Callable[[], None]) -> None:
        """Have the whole history fetched, and then move the cursor."""
        wish, history = self._fetched
        if wish.limit is None or len(history.events) < wish.limit or wish.moves != self.snapshot.moves:
            action()
        else:
            self._after_fetch = action
            self._want(None, wish.only)

    def _matches(self, piece: Piece) -> bool:
        return self._search is not None and not piece.start and self._search.passes(piece.event)

    def _find(self, offset: int, step: int) -> None:
        count = self.count()
        order = ((self.cursor + offset + step * distance) % count for distance in range(count))
        found = next((index for index in order if self._matches(self._rows[index])), None)
        if found is None:
            self.host.say("No event matches.", "error")
            return
        self.go_to(found, 1)
        self.moved()
        self.host.say("[ goes to the match before, and ] to the next.")
        self.redraw()


def _order(event: Happening) -> tuple[float, int]:
    return event.time, event.index
