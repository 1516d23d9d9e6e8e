"""The source, with the current line, the breakpoints, and where the other threads stand."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from ....debugger.records import Breakpoint, CommandError, Listing, ThreadInfo
from ....debugger.session import Session
from ....debugger.source.texts import Source
from ..drawing.highlight import Highlighter
from ..drawing.spans import Line, Span, first_that_fits, pid, spread, width_of, window
from ..snapshot import Snapshot
from ..worker import Notification
from .base import PaneHost, key
from .list_pane import ListPane, Row

_CONTEXT = 4
_SIDEWAYS = 8
_GUTTER = 12
_FAR = 1000
"""More characters than any pane is wide."""


class Visit(NamedTuple):
    """A place that the user has gone to look at, away from the selected frame."""

    file: str
    line: int


class SourceView(NamedTuple):
    source: Source
    visit: Visit | None


class Gutter(NamedTuple):
    """The target of a click beside a line."""

    line: int


class SourcePane(ListPane[SourceView]):
    TITLE = "Source"
    SLOTS = ("source",)
    HINTS = {"b": "break", "B": "if", "t": "run to here", "/": "search", "g": "line", "o": "open"}
    BINDINGS = [key("left,h", f"sideways(-{_SIDEWAYS})"), key("right,l", f"sideways({_SIDEWAYS})")]

    def __init__(self, host: PaneHost) -> None:
        super().__init__(host)
        self.source: Source | None = None
        self.colours: Highlighter | None = None
        self._visit: tuple[Visit, object] | None = None  # and the selection during which it holds
        self._followed: object = None
        self._stood = 0  # where the program last put the cursor
        self._column = 0
        self._pattern: re.Pattern[str] | None = None
        self._breakpoints: dict[int, list[Breakpoint]] = {}
        self._threads: dict[int, list[ThreadInfo]] = {}

    def ask(self, session: Session, snapshot: Snapshot) -> SourceView:
        sources, visit = session.engine.sources, self._visit
        if visit is not None and visit[1] == _selection(snapshot):
            return SourceView(sources.find(visit[0].file), visit[0])
        shown = snapshot.place or self.source
        return SourceView(sources.read(shown.path if shown else sources.layout.main), None)

    def hear(self, news: Sequence[Notification]) -> None:
        for record, _ in news:
            if isinstance(record, Listing):
                self.visit(record.path, record.first + len(record.lines) // 2)

    def show(self, before: Snapshot) -> None:
        snapshot = self.snapshot
        if self.refusal and self._visit is not None and self._visit[1] == _selection(snapshot):
            self._visit = None
            self.host.say(self.refusal, "error")
        elif self.refusal:
            self.source = None
        if snapshot.main is not None:
            self.answer = SourceView(snapshot.main, None)
        if self.answer is None:
            return
        self.source, visit = self.answer
        path, place = self.source.path, snapshot.place
        if self.colours is None or self.colours.source is not self.source:
            self.colours = Highlighter(self.source)
        if self._followed != (visit, _selection(snapshot)):
            self._followed, self._column = (visit, _selection(snapshot)), 0
            if visit or place:
                self.go_to((visit.line if visit else place.line if place else 1) - 1, _CONTEXT)
            self._stood = self.cursor
        self._breakpoints, self._threads = defaultdict(list), defaultdict(list)
        for entry in snapshot.breakpoints:
            for spot in entry.places:
                if spot.path == path:
                    self._breakpoints[spot.line].append(entry)
        for node in snapshot.nodes:
            for thread in (*node.stack.threads, *node.heap.threads):
                inner = next((frame for frame in thread.frames if frame.path == path), None)
                if inner is not None and not (thread.pid == snapshot.focus.thread and inner == place):
                    self._threads[inner.line].append(thread)

    # Drawing

    def label(self) -> str:
        return self.source.short.rpartition("/")[2] if self.source else self.TITLE

    def caption(self) -> Line:
        place, thread = self.snapshot.place, self.snapshot.focus.thread
        if place is None:
            idle = self.snapshot.alive and thread is None
            return [Span(f" node {self.snapshot.focus.node} is idle ", "muted")] if idle else ()
        owner = [pid(thread, self.snapshot.names.get(thread)), Span(" ")] if thread else []
        return [Span(" "), *owner, Span(f"{place.function} ", "muted")]

    def count(self) -> int:
        return len(self.source.lines) if self.source else 0

    def _is_current(self, line: int) -> bool:
        place = self.snapshot.place
        return bool(place and self.source and (place.path, place.line) == (self.source.path, line))

    def cursor_look(self) -> str:
        away = self.cursor != self._stood or (self.answer is not None and self.answer.visit is not None)
        return "cursor" if away and not self._is_current(self.cursor + 1) else ""

    def row(self, index: int, width: int) -> Row:
        assert self.colours is not None
        line, snapshot = index + 1, self.snapshot
        current, entries = self._is_current(line), self._breakpoints.get(line, [])
        threads = self._threads.get(line, [])
        mark = Span(" ")
        if current:
            stop = snapshot.stop
            running = stop is not None and stop.thread == snapshot.focus.thread and not snapshot.focus.frame
            mark = Span("▶" if running else "▷", "accent bold")
        elif threads:
            mark = _thread_mark(threads[0])
        number = Span(f"{line:>{len(str(self.count())) + 1}} ", "bold" if index == self.cursor else "muted")
        gutter = [span._replace(target=Gutter(line)) for span in (_dot(entries), number, mark, Span(" "))]
        code = self._with_matches(window(self.colours.line(index), self._column, 2 * width))
        left = [*gutter, *code]
        note = [Span(f" {text} ", "error italic") for entry in entries if (text := _terms(entry))]
        if threads and not note:
            note = list(first_that_fits(width - width_of(left), _thread_notes(threads)))
        elif width_of(note) > max(width // 2, width - width_of(left)):
            note = spread(note, (), width // 2)
        return Row(spread(left, note, width) if note else left, line, "here" if current else "")

    def _with_matches(self, code: Line) -> Line:
        text = "".join(span.text for span in code)
        matches = [match.span() for match in self._pattern.finditer(text)] if self._pattern else []
        if not matches:
            return code
        spans, start = [], 0
        for span in code:
            end = start + len(span.text)
            for first, last in matches:
                first, last = max(first, start), min(last, end)
                if first < last:
                    spans += [Span(text[start:first], span.look), Span(text[first:last], "match")]
                    start = last
            spans.append(Span(text[start:end], span.look))
            start = end
        return spans

    # Keys

    def clicked(self, target: Hashable, times: int) -> None:
        if isinstance(target, Gutter):
            self.action_move(target.line - 1 - self.cursor)
            self.app.call_next(self.app.run_action, "toggle_breakpoint", self)
        else:
            super().clicked(target, times)

    def visit(self, file: str, line: int) -> None:
        """Show a line until the program moves, or another frame is selected."""
        self._visit, self._followed = (Visit(file, line), _selection(self.snapshot)), None
        self.host.ask_again()

    def end_visit(self) -> None:
        self._visit = self._followed = None

    def action_back(self) -> None:
        self.end_visit()
        self.host.ask_again()

    def action_sideways(self, cells: int) -> None:
        self._column = max(self._column + cells, 0)
        self.redraw()

    def _location(self) -> str:
        if self.source is None:
            raise CommandError("there is no source in view")
        quote = "'" if '"' in self.source.path else '"'
        return f"{quote}{self.source.path}{quote}:{self.cursor + 1}"

    def action_toggle_breakpoint(self) -> None:
        location = self._location()

        def toggle(session: Session) -> None:
            places, _ = session.engine.sources.locate(location)
            is_set = any(set(entry.places) & set(places) for entry in session.engine.breakpoints)
            session.execute(f"{'clear' if is_set else 'break'} {location}")

        self.host.perform(toggle)

    def action_condition(self) -> None:
        entry, location = next(iter(self._breakpoints.get(self.cursor + 1, ())), None), self._location()

        def submit(text: str) -> None:
            new = f"break {location} if {text}" if text.strip() else f"break {location}"
            self.host.run(f"condition {entry.number} {text}" if entry else new)

        self.host.prompt(f"Stop at line {self.cursor + 1} if", submit, (entry and entry.condition) or "")

    def action_run_to_cursor(self) -> None:
        location = self._location()
        self.host.perform(lambda session: session.run_to(location), moves=True)

    def action_go_to_line(self) -> None:
        def submit(text: str) -> None:
            if not re.fullmatch(r"\s*[0-9]{1,9}\s*", text) or not 1 <= int(text) <= self.count():
                raise CommandError(f"write a line number from 1 to {self.count():,}")
            self.go_to(int(text) - 1, _CONTEXT)
            self.redraw()

        self.host.prompt("Go to line", submit)

    def action_search(self) -> None:
        origin = self.cursor

        def change(text: str) -> None:
            self._pattern = re.compile(re.escape(text), re.I if text.islower() else 0) if text else None
            if not self._find(origin, 1):
                self.go_to(origin, _CONTEXT)
            self.redraw()

        self.host.prompt("Search", lambda text: self.action_match(0) if text else None, change=change)

    def end_search(self) -> None:
        self._pattern = None
        self.redraw()

    def action_match(self, step: int) -> None:
        if self._pattern is None:
            raise CommandError("there is no search yet: press /")
        if not self._find(self.cursor + step, step or 1):
            raise CommandError(f"no line of {self.label()} matches")
        self.host.say("] goes to the next match, and [ to the one before.")
        self.redraw()

    def _find(self, start: int, step: int) -> bool:
        lines = self.source.lines if self.source else ()
        for distance in range(len(lines)) if self._pattern else ():
            index = (start + distance * step) % len(lines)
            if self._pattern and (match := self._pattern.search(lines[index])):
                self.go_to(index, _CONTEXT)
                hidden = width_of([Span(lines[index][: min(match.end(), _FAR)])]) > self.size.width - _GUTTER
                self._column = max(match.start() - _SIDEWAYS, 0) if hidden else 0
                return True
        return False


def _selection(snapshot: Snapshot) -> object:
    return snapshot.moves, snapshot.focus


def _dot(entries: list[Breakpoint]) -> Span:
    enabled = [entry for entry in entries if entry.enabled]
    if not enabled:
        return Span("○" if entries else " ", "error")
    return Span("◐" if all(map(_terms, enabled)) else "●", "error")


def _terms(entry: Breakpoint) -> str:
    parts = {"thread": entry.thread, "node": entry.node, "if": entry.condition, "prints": entry.template}
    return " ".join(f"{word} {value}" for word, value in parts.items() if value is not None)


def _thread_mark(thread: ThreadInfo) -> Span:
    return Span("□" if thread.state in ("blocked", "ready") else "■", f"@{thread.pid}")


def _thread_notes(threads: list[ThreadInfo]) -> list[Line]:
    """From the fullest to the shortest."""
    first = threads[0]
    state = {"blocked": "waits", "ready": "is ready"}.get(first.state, "stands")
    each = [span for thread in threads for span in (Span(" "), pid(thread.pid, thread.name))]
    fullest = [*each, Span(f" {state} here ", "muted italic")] if len(threads) == 1 else [*each, Span(" ")]
    others = [" and others ", " … "] if threads[1:] else [" "]
    heads = each[:2], [Span(" "), pid(first.pid)]
    return [fullest, *([*head, Span(text, "muted italic")] for head in heads for text in others), ()]
