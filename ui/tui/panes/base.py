"""What every pane has in common, and what it may ask of the screen."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import Any, ClassVar, Generic, Protocol, TypeVar

from textual.binding import Binding

from ....debugger.records import CommandError, Focus, Frame
from ....debugger.session import Session
from ..drawing.canvas import Canvas
from ..drawing.spans import Line, Span, first_that_fits
from ..snapshot import Snapshot
from ..worker import Notification

Answer = TypeVar("Answer")


class PaneHost(Protocol):
    """What a pane may ask of the screen."""

    def run(self, line: str) -> None: ...
    def perform(self, work: Callable[[Session], object], moves: bool = False) -> None: ...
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


def hint_chips(hints: dict[str, str]) -> list[list[Span]]:
    return [[Span(f" {keys}", "key"), Span(f" {text} ", "muted")] for keys, text in hints.items()]


class Pane(Canvas, Generic[Answer], can_focus=True):
    TITLE: ClassVar[str]
    SHORT_TITLE: ClassVar[str] = ""
    SLOTS: ClassVar[tuple[str, ...]]
    """Where it stands: the first of these that the layout has at this size. Panes of one slot are tabs."""
    HINTS: ClassVar[dict[str, str]] = {}
    """Its own keys and what they do, for its bottom edge and the help."""

    def __init__(self, host: PaneHost) -> None:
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

    def hear(self, news: Sequence[Notification]) -> None:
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
        hints = hint_chips(self.HINTS)
        counts = range(len(hints) if self.has_focus else 0, -1, -1)
        return first_that_fits(width - 5, (sum(hints[:count], []) for count in counts))

    def clicked(self, target: Hashable, times: int) -> None:
        if isinstance(target, Pane):
            self.host.bring_forward(target, focus=True)

    def watch_has_focus(self, _has_focus: bool) -> None:
        self.redraw()  # no style depends on the focus, and restyling is slow
