"""The application: a screen, the palette, and the way in for every key."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from textual import events
from textual.binding import Binding
from textual.dom import DOMNode

from ...debugger.records import CommandError
from .drawing.themes import ThemedApp
from .key_actions import KeyActions
from .palette import Commands
from .worker import Worker


class DebuggerApp(ThemedApp):
    TITLE = "stdb"
    COMMANDS = {Commands}
    BINDINGS = [Binding("ctrl+z", "suspend_process", priority=True)]

    def __init__(self, worker: Worker) -> None:
        super().__init__()
        self._worker = worker

    def get_default_screen(self) -> KeyActions:
        self.main_screen = KeyActions(self._worker)
        return self.main_screen

    def on_mount(self) -> None:
        self.app_resume_signal.subscribe(self, lambda _: self.refresh(layout=True))  # back from Ctrl-Z

    async def on_event(self, event: events.Event) -> None:
        pasted = event.text if isinstance(event, events.Paste) and not event.is_forwarded else ""
        if pasted and self.screen is self.main_screen and self.main_screen.command_line.paste_lines(pasted):
            return
        pressed = event if isinstance(event, events.Key) and not event.is_forwarded else None
        if pressed and pressed.key == "ctrl+c" and self.screen is not self.main_screen:
            self.screen.dismiss()
            return
        if pressed and self.screen is self.main_screen:
            line = self.main_screen.command_line
            self.main_screen.key_bar.options = ()
            if line.prompt is None:
                line.say("")
            elif pressed.is_printable and pressed.character:
                # At once, and not through the entry's queue, or the Enter of a burst would overtake it.
                line.entry.replace(pressed.character, *sorted(line.entry.selection))
                self.main_screen.key_bar.redraw()
                return
        await super().on_event(event)

    async def run_action(
        self,
        action: Any,
        default_namespace: DOMNode | None = None,
        namespaces: Mapping[str, DOMNode] | None = None,
    ) -> bool:
        """Any action may refuse with `CommandError`, and may change what is shown."""
        try:
            handled = await super().run_action(action, default_namespace, namespaces)
        except CommandError as error:
            self.main_screen.say(str(error), "error")
            handled = True
        self.main_screen.redraw_bars()
        return handled
