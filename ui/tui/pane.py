"""What every pane is made from. To add one, subclass `ListPane` in a file of `panes/`, and list it there."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import Any, ClassVar, Generic, NamedTuple, Protocol, TypeVar

from textual import events
from textual.binding import Binding, BindingType

from ...debugger.records import CommandError, Focus, Frame
from ...debugger.session import Session
from .canvas import Canvas, box
from .snapshot import Snapshot
from .spans import Line, Span, first_that_fits, fit, wrap
from .worker import Told

Answer = TypeVar("Answer")
_WHEEL_ROWS = 3


class Host(Protocol):
    """What a pane may ask of the screen."""

    def run(self, line: str) -> None: ...
    def select(self, focus: Focus) -> None: ...
    def show_place(self, place: Frame) -> None: ...
    def show_more_threads(self) -> None: ...
    def bring_forward(self, pane: Pane[Any], focus: bool = False, roomy: bool = False) -> None: ...
    def ask_again(self) -> None: ...
    def say(self, text: str, look: str = "") -> None: ...
    def prompt(
        self,
        label: str,
        submit: Callable[[str], object],
        text: str = "",
        change: Callable[[str], object] | None = None,
    ) -> None: ...


def key(keys: str, action: str, hint: str = "") -> Binding:
    """A key of a pane. With priority, keys that come in a burst are carried out in their order."""
    return Binding(keys, action, hint, priority=True)


class Pane(Canvas, Generic[Answer], can_focus=True):
    TITLE: ClassVar[str]
    SHORT_TITLE: ClassVar[str] = ""
    SLOTS: ClassVar[tuple[str, ...]]
    """Where it stands: the first of these that the layout has at this size. Panes of one slot are tabs."""
    HINTS: ClassVar[dict[str, str]] = {}
    """Its own keys and what they do, for its bottom edge and the help."""

    def __init__(self, host: Host) -> None:
        super().__init__()
        self.host = host
        self.snapshot = Snapshot()
        self.answer: Answer | None = None
        self.refusal = ""
        self.tabs: Sequence[Pane[Any]] = [self]
        self.closed = True

    def ask(self, session: Session, snapshot: Snapshot) -> Answer | None:
        """Fetch what it shows, while it is in view. This alone runs on the worker's OS thread."""
        return None

    def show(self, before: Snapshot) -> None:
        """There is a new `snapshot` and, if the pane is in view, a new `answer`."""

    def hear(self, news: Sequence[Told]) -> None:
        """Records have come from the session."""

    def receive(self, snapshot: Snapshot) -> None:
        before, self.snapshot = self.snapshot, snapshot
        answer: Any = snapshot.answers.get(self.TITLE)
        self.answer, self.refusal = (None, str(answer)) if isinstance(answer, CommandError) else (answer, "")
        self.show(before)

    def label(self) -> str:
        """The text of its tab."""
        return self.TITLE

    def title(self, width: int) -> Line:
        front = "bold primary" if self.has_focus else "bold"
        choices = [
            [tab.label() for tab in self.tabs],
            [tab.SHORT_TITLE or tab.label() for tab in self.tabs],
            [tab.label()[: None if tab is self else 1] for tab in self.tabs],
        ]
        titles = (
            [
                Span(f" {name} ", front if tab is self else "muted", tab)
                for name, tab in zip(names, self.tabs, strict=True)
            ]
            for names in choices
        )
        return first_that_fits(width - 4, titles)

    def footer(self, width: int) -> Line:
        hints = [[Span(f" {keys}", "key"), Span(f" {text} ", "muted")] for keys, text in self.HINTS.items()]
        counts = range(len(hints) if self.has_focus else 0, -1, -1)
        return first_that_fits(width - 5, (sum(hints[:count], []) for count in counts))

    def clicked(self, target: Hashable, times: int) -> None:
        if isinstance(target, Pane):
            self.host.bring_forward(target, focus=True)

    def watch_has_focus(self, _has_focus: bool) -> None:
        self.redraw()  # no style depends on the focus, and restyling is slow


class Row(NamedTuple):
    line: Line
    item: Any = None
    look: str = ""


class RowAt(NamedTuple):
    """The target of a click on a row."""

    position: int


class ListPane(Pane[Answer]):
    """Rows with a cursor. Fill `rows` in `show`; or, for a long list, override `count` and `row`."""

    EMPTY: ClassVar[str] = ""
    HEADER_ROWS: ClassVar[int] = 0
    BINDINGS: ClassVar[list[BindingType]] = [
        key("up,k", "move(-1)"),
        key("down,j", "move(1)"),
        key("pageup", "page(-1)"),
        key("pagedown", "page(1)"),
        key("home", "move(-1_000_000_000)"),
        key("end", "move(1_000_000_000)"),
        key("enter", "choose"),
    ]

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self.rows: Sequence[Row] = ()
        self.cursor = self.top = 0
        self._margin: int | None = None  # the next painting scrolls the cursor this far into view

    def count(self) -> int:
        return len(self.rows)

    def row(self, index: int, width: int) -> Row:
        return self.rows[index]

    def header(self, width: int, shown: range) -> Sequence[Line]:
        """`HEADER_ROWS` lines that do not scroll. It is called before the rows are made."""
        return ()

    def caption(self) -> Line:
        return ()

    def why_empty(self) -> str:
        return self.EMPTY

    def cursor_look(self) -> str:
        return "cursor" if self.has_focus else ""

    def choose(self, item: Any) -> None:
        """Enter was pressed on a row, or it was clicked."""

    def moved(self) -> None:
        """The user has moved the cursor."""

    @property
    def item(self) -> Any:
        """That of the row under the cursor."""
        return self.row(self.cursor, self.size.width - 2).item if self.cursor < self.count() else None

    @property
    def page(self) -> int:
        return max(self.size.height - 1 - self.closed - self.HEADER_ROWS, 1)

    def go_to(self, index: int, margin: int = 0) -> None:
        self.cursor, self._margin = max(min(index, self.count() - 1), 0), margin

    def _scroll(self) -> range:
        count, page = self.count(), self.page
        self.cursor = max(min(self.cursor, count - 1), 0)
        if self._margin is not None:
            margin, self._margin = min(self._margin, (page - 1) // 2), None
            if margin and not self.top - margin <= self.cursor < self.top + page + margin:
                self.top = self.cursor - page // 2
            self.top = max(min(self.top, self.cursor - margin), self.cursor + margin + 1 - page)
        self.top = max(min(self.top, count - page), 0)
        return range(self.top, min(self.top + page, count))

    def paint(self, width: int, height: int) -> Sequence[Line]:
        count, shown, inner = self.count(), self._scroll(), width - 2
        body: list[Line] = [fit(line, inner) for line in self.header(inner, shown)] if count else []
        for index in shown:
            row = self.row(index, inner)
            look = f"{row.look} {self.cursor_look()}" if index == self.cursor else row.look
            body.append(fit(row.line, inner, look, RowAt(index)))
        if not count:
            text = self.refusal or (self.why_empty() if self.snapshot.moves else "")
            body = [fit([Span(f" {line}", "muted")], inner) for line in wrap(text, inner - 2, height)]
        thumb = range(0)
        if count > len(shown):
            size = max(len(shown) ** 2 // count, 1)
            start = self.HEADER_ROWS + (len(shown) - size) * shown.start // (count - len(shown))
            thumb = range(start, start + size)
        return box(
            body,
            width,
            height,
            self.title(width),
            caption=self.caption(),
            footer=self.footer(width),
            strong=self.has_focus,
            closed=self.closed,
            thumb=thumb,
        )

    def action_move(self, rows: int) -> None:
        self.go_to(self.cursor + rows)
        self.moved()
        self.redraw()

    def action_page(self, pages: int) -> None:
        self.top += pages * self.page
        self.action_move(pages * self.page)

    def action_choose(self) -> None:
        if (item := self.item) is not None:
            self.choose(item)

    def clicked(self, target: Hashable, times: int) -> None:
        if isinstance(target, RowAt):
            self.action_move(target.position - self.cursor)
            self.row_clicked(times)
        else:
            super().clicked(target, times)

    def row_clicked(self, times: int) -> None:
        self.action_choose()

    def scroll_rows(self, rows: int) -> None:
        self.top += rows
        self.redraw()

    def on_mouse_scroll_down(self) -> None:
        self.scroll_rows(_WHEEL_ROWS)

    def on_mouse_scroll_up(self) -> None:
        self.scroll_rows(-_WHEEL_ROWS)

    def on_mouse_down(self, event: events.MouseDown) -> None:
        if event.x == self.size.width - 1 and event.y > 0:
            self.capture_mouse()
            self._drag(event.y)

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self.app.mouse_captured is self:
            self._drag(event.y)

    def on_mouse_up(self) -> None:
        self.release_mouse()

    def _drag(self, y: int) -> None:
        top = (y - 1 - self.HEADER_ROWS) * (self.count() - self.page) // max(self.page - 1, 1)
        self.scroll_rows(top - self.top)
