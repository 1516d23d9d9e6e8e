"""What the keys of `keys.py` do."""

from __future__ import annotations

from ...debugger.records import CommandError
from ...debugger.session import BLOCK_PROMPT, PROMPT
from .command_line import Prompt
from .help import HelpScreen
from .keys import bindings
from .main_screen import MainScreen
from .palette import file_palette
from .panes.base import key
from .panes.output import InputEcho, OutputPane
from .panes.source import SourcePane
from .panes.timeline import TimelinePane
from .panes.variables import VariablesPane
from .worker import Notification


class KeyActions(MainScreen, inherit_bindings=False):
    BINDINGS = [*bindings(), key("escape", "escape"), key("pageup", "leaf(-1)"), key("pagedown", "leaf(1)")]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        typing = self.command_line.prompt is not None
        return action in ("escape", "interrupt") or typing == (action == "leaf")

    def action_leaf(self, pages: int) -> None:
        """Leaf through the answers without leaving the command line."""
        self.pane(OutputPane).action_page(pages)

    def action_run(self, line: str) -> None:
        self.run(line)

    def action_enter(self, line: str) -> None:
        self._submit(line)

    def action_source(self, action: str) -> None:
        source = self.pane(SourcePane)
        self.bring_forward(source, focus=True)
        getattr(source, f"action_{action}")()

    def _searched(self) -> SourcePane | TimelinePane:
        current = self.grid.current
        return current if isinstance(current, TimelinePane) else self.pane(SourcePane)

    def action_search(self) -> None:
        self.bring_forward(self._searched(), focus=True)
        self._searched().action_search()

    def action_match(self, step: int) -> None:
        self._searched().action_match(step)

    def action_open(self) -> None:
        source = self.pane(SourcePane)
        self.bring_forward(source, focus=True)
        self.app.push_screen(file_palette(self.worker, lambda file: source.visit(file, 1)))

    def action_command(self, text: str) -> None:
        self.command_line.open(
            Prompt(PROMPT, self._submit, complete=self.worker.complete, closed=self._leave_block, stays=True),
            text,
        )

    def _leave_block(self) -> None:
        if self.worker.busy or self.snapshot.prompt == BLOCK_PROMPT:
            self.worker.discard_block()

    def _submit(self, line: str) -> None:
        word, _, rest = line.strip().partition(" ")
        if self.status.running is None:
            self.run(line, typed=True)
        elif word == "input":
            self._send(rest)
        elif word in ("q", "quit", "exit"):
            self.app.exit()
        else:
            self.command_line.close()  # so that the notice shows
            self.run(line, typed=True)

    def action_watch(self) -> None:
        def submit(text: str) -> None:
            self.run(f"display {text}")
            self.bring_forward(self.pane(VariablesPane))

        self.prompt("Watch", submit)

    def action_input(self) -> None:
        self.bring_forward(self.pane(OutputPane))
        self.command_line.open(
            Prompt("Input", self._send, end=lambda: self.worker.send_input(None), stays=True)
        )

    def _send(self, text: str) -> None:
        try:
            self.worker.send_input(text + "\n")
        except CommandError:
            self.command_line.close()
            raise
        self.hear([Notification(InputEcho(text), typed=True)])

    def action_interrupt(self) -> None:
        active = self.autostep.playing or self.command_line.prompt is not None
        self.autostep.pause()
        self.command_line.close()
        if not self.worker.interrupt() and not active:
            self.say("Nothing is running. Press q to quit.")

    def action_play(self) -> None:
        if self.autostep.playing:
            self.autostep.pause()
        elif self.status.running is None:
            self.autostep.play()

    def action_pace(self, step: int) -> None:
        self.autostep.change_pace(step)
        self.say(
            "" if self.autostep.playing else f"Auto-step will take {self.autostep.pace:g} steps a second."
        )

    def action_escape(self) -> None:
        self.autostep.pause()
        self.pane(SourcePane).end_search()
        self.pane(TimelinePane).end_search()
        self.grid.settle(unzoom=self.command_line.prompt is None)
        self.command_line.close()
        self.say("")

    def action_cycle(self, step: int) -> None:
        self.grid.cycle(step)

    def action_pane(self, index: int) -> None:
        if index < len(self.grid.panes):
            self.bring_forward(self.grid.panes[index], focus=True)

    def action_zoom(self) -> None:
        self.grid.toggle_zoom()

    def action_help(self) -> None:
        self.app.push_screen(HelpScreen(self))
