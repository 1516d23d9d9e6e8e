"""The keys that work in every pane. The bindings, the key bar, the help and the palette come from here."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from textual.binding import BindingType

from .drawing.canvas import Canvas
from .drawing.spans import Line, Span, fit, spread, width_of
from .panes.base import key


class Key(NamedTuple):
    press: str
    action: str
    help: str
    label: str = ""
    """Its word in the bar."""


def _command(press: str, line: str, help: str, label: str = "") -> Key:
    return Key(press, f"run({line!r})", help, label)


KEYS = {
    "Running": [
        _command("s", "step", "Step: follow the processor", "step"),
        _command("n", "next", "Next: follow the thread", "next"),
        _command("f", "finish", "Finish the selected frame", "finish"),
        _command("c", "continue", "Continue", "continue"),
        _command(">", "follow", "Follow what the line sets off", "follow"),
        Key("t", "source('run_to_cursor')", "Run to the cursor's line"),
        Key("a", "play", "Auto-step, or stop that", "auto"),
        Key("+", "pace(1)", "Auto-step faster", "faster"),
        Key("-", "pace(-1)", "Auto-step slower", "slower"),
        _command("r", "start", "Restart the program", "restart"),
        Key("i", "input", "Type input for the program", "input"),
        Key("ctrl+c", "interrupt", "Interrupt the program", "interrupt"),
    ],
    "Going back": [
        _command("S", "reverse-step", "Step backwards", "back"),
        _command("N", "reverse-next", "Next, backwards"),
        _command("F", "reverse-finish", "Back to the caller"),
        _command("C", "reverse-continue", "Continue backwards"),
        _command("<", "reverse-follow", "Back to what set this off"),
        _command("P", "present", "Return to the present", "present"),
    ],
    "Source": [
        Key("b", "source('toggle_breakpoint')", "Set or delete a breakpoint", "break"),
        Key("B", "source('condition')", "Breakpoint with a condition"),
        Key("/", "search", "Search; on the timeline too"),
        Key("]", "match(1)", "Next match"),
        Key("[", "match(-1)", "Previous match"),
        Key("g", "source('go_to_line')", "Go to a line"),
        Key("o", "open", "Open another file"),
        Key(".", "source('back')", "Back to the current line"),
    ],
    "Looking": [
        Key("p", "command('print ')", "Print an expression", "print"),
        Key("e", "watch", "Watch an expression"),
        _command("w", "why", "Why does this thread wait?", "why"),
        _command("u", "up", "Select the caller"),
        _command("d", "down", "Select the frame it called"),
    ],
    "Screen": [
        Key(":", "command('')", "Type a command", "command"),
        Key("ctrl+p", "app.command_palette", "Search all commands", "palette"),
        Key("tab", "cycle(1)", "Next pane; or 1 to 9", "pane"),
        Key("shift+tab", "cycle(-1)", "Previous pane"),
        Key("z", "zoom", "Zoom the pane, or undo that", "zoom"),
        Key("T", "app.toggle_theme", "Light or dark"),
        Key("?", "help", "Help", "help"),
        Key("q", "app.quit", "Quit", "quit"),
    ],
}
_BY_PRESS = {entry.press: entry for group in KEYS.values() for entry in group}
_BARS = {
    "stopped": "s n f c b S a p w > z tab ctrl+p",
    "playing": "a + -",
    "running": "ctrl+c i",
    "past": "P s n S c p w z tab ctrl+p",
    "ended": "r S b : ctrl+p",
}
_PROMPT_BARS = {
    "command": {"enter": "run it", "tab": "complete", "↑↓": "history", "pgup": "scroll", "esc": "leave"},
    "input": {"enter": "send the line", "ctrl+d": "end the input", "esc": "leave"},
    "prompt": {"enter": "accept", "esc": "cancel"},
}


def bindings() -> list[BindingType]:
    digits = [key(str(index + 1), f"pane({index})") for index in range(9)]
    return [*(key(entry.press, entry.action) for entry in _BY_PRESS.values()), *digits]


def spelled(press: str) -> str:
    return press.replace("ctrl+", "^").replace("shift+", "⇧")


class KeyBar(Canvas):
    """As many of the keys that matter now as fit. Each can be clicked."""

    state = "stopped"
    options: Sequence[str] = ()
    """Completions, which take the place of the keys."""

    def paint(self, width: int, height: int) -> Sequence[Line]:
        if self.options:
            return [fit([Span(f" {'  '.join(self.options[:width])}")], width, "bar")]
        if self.state in _BARS:
            chips = [_chip(_BY_PRESS[press]) for press in _BARS[self.state].split()]
            right = [*_chip(_BY_PRESS["?"]), *_chip(_BY_PRESS["q"])]
        else:
            chips = [_chip(Key(press, "", "", label)) for press, label in _PROMPT_BARS[self.state].items()]
            right = []
        left: list[Span] = []
        for chip in chips:
            if width_of([*left, *chip, *right]) > width:
                break
            left += chip
        return [fit(spread(left, right, width), width, "bar")]

    def clicked(self, target: Hashable, times: int) -> None:
        self.app.call_next(self.app.run_action, str(target), self.screen)


def _chip(entry: Key) -> list[Span]:
    target = entry.action or None
    return [Span(f" {spelled(entry.press)}", "key", target), Span(f" {entry.label} ", "", target)]
