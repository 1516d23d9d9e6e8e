"""The debugger's screen: it passes the worker's news down to the panes, and their wishes up to the worker."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeVar, cast

from textual.app import ComposeResult
from textual.message import Message
from textual.screen import Screen

from ...debugger import records as r
from ...debugger.session import Session
from ...debugger.text import render
from .autostep import AutoStep
from .command_line import CommandLine, Prompt
from .drawing.themes import ThemedApp
from .keys import KeyBar
from .pane_grid import PaneGrid
from .panes import PANES
from .panes.base import Pane
from .panes.source import SourcePane
from .snapshot import Snapshot
from .status_line import StatusLine
from .worker import Completions, Notification, Worker, moves_program

P = TypeVar("P")
_PATIENCE = 0.25
_BREATH = 0.02
"""Seconds left to the keys between two helpings of a running program's output."""


class MainScreen(Screen[None]):
    AUTO_FOCUS = "SourcePane"

    class News(Message):
        """The worker has some."""

    def __init__(self, worker: Worker) -> None:
        super().__init__()
        self.worker = worker
        self.snapshot = Snapshot()
        self.status = StatusLine()
        self.grid = PaneGrid([kind(self) for kind in PANES], self.ask_again)
        self.command_line = CommandLine(
            self.attempt, lambda: self.bring_forward(self.grid.current, focus=True)
        )
        self.key_bar = KeyBar()
        self.autostep = AutoStep(self, worker)

    def compose(self) -> ComposeResult:
        yield from (self.status, self.grid, self.command_line, self.key_bar)

    def pane(self, kind: type[P]) -> P:
        return next(pane for pane in self.grid.panes if isinstance(pane, kind))

    def on_mount(self) -> None:
        self.worker.on_news = lambda: self.post_message(self.News())
        self.post_message(self.News())
        self.set_interval(_PATIENCE, self._show_progress)

    def _show_progress(self) -> None:
        """The engine reports a run, but not such as a slow expression or a long way back."""
        if (seconds := self.worker.seconds_at_work) > 2 * _PATIENCE:
            self.status.running = r.Running(seconds, self.status.running.events if self.status.running else 0)
            self.redraw_bars()

    # Down

    def on_main_screen_news(self) -> None:
        if self.status.running is not None:
            self.set_timer(_BREATH, self._take_news)
        else:
            self._take_news()

    def _take_news(self) -> None:
        told: list[Notification] = []
        before = self.snapshot
        for news in self.worker.take_news():
            if isinstance(news, Notification):
                told.append(news)
            else:
                self.hear(told)
                self._show(news)
                told = []
        self.hear(told)
        if self.snapshot is before:
            self.redraw_bars()
        else:
            self.redraw()
        if self.worker.finished:
            self.app.exit()

    def hear(self, news: Sequence[Notification]) -> None:
        for record, typed in news:
            if isinstance(record, r.Running):
                self._show_running(record)
            elif isinstance(record, r.Error):
                self.autostep.pause()
                self.say(record.message, "error")
            elif isinstance(record, Completions):
                self.key_bar.options = self.command_line.offer(record)
            elif isinstance(record, r.Breakpoint) and not typed:
                self.say(render(record))
        for pane in self.grid.panes if news else ():
            pane.hear(news)

    def _show(self, snapshot: Snapshot) -> None:
        before, self.snapshot = self.snapshot, snapshot
        self.status.snapshot, self.status.running = snapshot, None
        self.command_line.session_prompt = snapshot.prompt
        if snapshot.moves != before.moves:
            self.grid.settle()
            self.autostep.arrived(snapshot)
        span_styles = cast(ThemedApp, self.app).span_styles
        for node in snapshot.nodes:
            span_styles.meet(thread.pid for thread in (*reversed(node.stack.threads), *node.heap.threads))
        for pane in self.grid.panes:
            pane.receive(snapshot)

    def _show_running(self, progress: r.Running) -> None:
        if self.snapshot.stop is not None:
            self.snapshot = replace(self.snapshot, stop=None, marks={})  # the rest stays, as last seen
            for pane in self.grid.panes:
                pane.receive(self.snapshot)
        self.status.running = progress

    def redraw(self) -> None:
        self.redraw_bars()
        for pane in self.grid.in_view:
            pane.redraw()

    def redraw_bars(self) -> None:
        prompt, status = self.command_line.prompt, self.status
        status.pace = self.autostep.pace if self.autostep.playing else None
        if prompt is not None:
            self.key_bar.state = "command" if prompt.complete else "input" if prompt.end else "prompt"
        elif status.running is not None:
            self.key_bar.state = "running"
        elif not status.pace and self.snapshot.stop is not None and self.snapshot.stop.past:
            self.key_bar.state = "past"
        else:
            self.key_bar.state = "playing" if status.pace else "ended" if self.snapshot.exit else "stopped"
        self.command_line.pose(
            None if status.running else self.snapshot.stop, status.parts(self.size.width)[2]
        )
        status.redraw()
        self.key_bar.redraw()

    def on_resize(self) -> None:
        self.call_after_refresh(self.redraw_bars)

    def on_descendant_focus(self) -> None:
        if isinstance(self.focused, Pane) and self.command_line.prompt is not None:
            self.grid.current = self.focused
            self.command_line.close()
            self.redraw()

    # Up: this is the panes' `PaneHost`

    def attempt(self, action: Callable[[], object]) -> None:
        try:
            action()
        except r.CommandError as error:
            self.say(str(error), "error")
        self.redraw()

    def run(self, line: str, typed: bool = False) -> None:
        if self._admits(moves_program(line)):
            self.worker.run(line, typed)

    def perform(self, work: Callable[[Session], object], moves: bool = False) -> None:
        if self._admits(moves):
            self.worker.perform(work, moves)

    def _admits(self, moves: bool) -> bool:
        """A motion that waited for the end of a long run would come as a surprise."""
        if self.status.running is None:
            self.say("")
        elif moves:
            self.say("The program is running: Ctrl-C interrupts it.")
            return False
        else:
            self.say("That will be done when the program stops.")
        if moves:
            self.autostep.pause()
        return True

    def select(self, focus: r.Focus) -> None:
        self.pane(SourcePane).end_visit()
        self.perform(lambda session: session.queries.select(focus))

    def show_place(self, place: r.Frame) -> None:
        self.pane(SourcePane).visit(place.path, place.line)

    def show_more_threads(self) -> None:
        self.worker.node_limit *= 4
        self.ask_again()

    def bring_forward(self, pane: Pane[Any], focus: bool = False, roomy: bool = False) -> None:
        self.grid.bring_forward(pane, focus, roomy)

    def ask_again(self) -> None:
        self.worker.questions = {pane.TITLE: pane.ask for pane in self.grid.in_view}
        self.worker.ask_again()

    def say(self, text: str, look: str = "") -> None:
        self.command_line.say(text, look)

    def prompt(
        self,
        label: str,
        submit: Callable[[str], object],
        text: str = "",
        change: Callable[[str], object] | None = None,
    ) -> None:
        self.command_line.open(Prompt(label, submit, change), text)
