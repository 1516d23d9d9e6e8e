"""The debugger's screen: it passes the worker's news down to the panes, and their wishes up to the worker."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from textual.app import ComposeResult
from textual.message import Message
from textual.screen import Screen

from ...debugger import records as r
from ...debugger.text import render
from .command_line import CommandLine, Prompt
from .desk import Desk
from .keys import KeyBar
from .pane import Pane
from .panes import PANES
from .panes.source import SourcePane
from .player import Player
from .snapshot import Snapshot
from .status import StatusLine
from .worker import Completions, Told, Worker, moves_program

P = TypeVar("P")


class Workbench(Screen[None]):
    AUTO_FOCUS = "SourcePane"

    class News(Message):
        """The worker has some."""

    def __init__(self, worker: Worker) -> None:
        super().__init__()
        self.worker = worker
        self.snapshot = Snapshot()
        self.status = StatusLine()
        self.desk = Desk([kind(self) for kind in PANES], self.ask_again)
        self.command_line = CommandLine(
            self.attempt, lambda: self.bring_forward(self.desk.current, focus=True)
        )
        self.key_bar = KeyBar()
        self.player = Player(self, worker)

    def compose(self) -> ComposeResult:
        yield from (self.status, self.desk, self.command_line, self.key_bar)

    def pane(self, kind: type[P]) -> P:
        return next(pane for pane in self.desk.panes if isinstance(pane, kind))

    def on_mount(self) -> None:
        self.worker.on_news = lambda: self.post_message(self.News())
        self.post_message(self.News())

    # Down

    def on_workbench_news(self) -> None:
        told: list[Told] = []
        for news in self.worker.take_news():
            if isinstance(news, Told):
                told.append(news)
            else:
                self.hear(told)
                self._show(news)
                told = []
        self.hear(told)
        self.redraw()
        if self.worker.finished:
            self.app.exit()

    def hear(self, news: Sequence[Told]) -> None:
        for record, typed in news:
            if isinstance(record, r.Running):
                self.status.running = record
            elif isinstance(record, r.Error):
                self.player.pause()
                self.say(record.message, "error")
            elif isinstance(record, Completions):
                self.key_bar.options = self.command_line.offer(record)
            elif isinstance(record, r.Breakpoint) and not typed:
                self.say(render(record))
        for pane in self.desk.panes if news else ():
            pane.hear(news)

    def _show(self, snapshot: Snapshot) -> None:
        before, self.snapshot = self.snapshot, snapshot
        self.status.snapshot, self.status.running = snapshot, None
        if snapshot.moves != before.moves:
            self.desk.settle()
            self.player.arrived(snapshot)
        self.command_line.pose(snapshot.stop)
        for pane in self.desk.panes:
            pane.receive(snapshot)

    def redraw(self) -> None:
        self.redraw_bars()
        for pane in self.desk.in_view:
            pane.redraw()

    def redraw_bars(self) -> None:
        prompt, status = self.command_line.prompt, self.status
        status.pace = self.player.pace if self.player.playing else None
        if prompt is not None:
            self.key_bar.state = "command" if prompt.complete else "input" if prompt.end else "prompt"
        elif status.running is not None:
            self.key_bar.state = "running"
            self.command_line.pose(None)
        else:
            self.key_bar.state = "playing" if status.pace else "ended" if self.snapshot.exit else "stopped"
        status.redraw()
        self.key_bar.redraw()

    def on_descendant_focus(self) -> None:
        if isinstance(self.focused, Pane) and self.command_line.prompt is not None:
            self.desk.current = self.focused
            self.command_line.close()
            self.redraw()

    # Up: this is the panes' `Host`

    def attempt(self, action: Callable[[], object]) -> None:
        try:
            action()
        except r.CommandError as error:
            self.say(str(error), "error")
        self.redraw()

    def run(self, line: str, typed: bool = False) -> None:
        moves = moves_program(line) or not line.strip()
        if self.status.running is not None and moves:
            self.say("The program is running: Ctrl-C interrupts it.")
            return
        if moves:
            self.player.pause()
        self.say("That will be done when the program stops." if self.status.running else "")
        self.worker.run(line, typed)

    def select(self, focus: r.Focus) -> None:
        self.pane(SourcePane).action_back()
        self.worker.select(focus)

    def show_place(self, place: r.Frame) -> None:
        self.pane(SourcePane).visit(place.path, place.line)

    def show_more_threads(self) -> None:
        self.worker.node_limit *= 4
        self.ask_again()

    def bring_forward(self, pane: Pane[Any], focus: bool = False, roomy: bool = False) -> None:
        self.desk.bring_forward(pane, focus, roomy)

    def ask_again(self) -> None:
        self.worker.questions = {pane.TITLE: pane.ask for pane in self.desk.in_view}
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
