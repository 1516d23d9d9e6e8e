"""The row above the keys. It takes a command or a short answer; at rest it holds a notice or the question."""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from textual.app import ComposeResult
from textual.binding import Binding
from textual.widget import Widget
from textual.widgets import Input

from ...debugger.records import Stop
from ...debugger.session import BLOCK_PROMPT, INDENT, PROMPT
from .drawing.canvas import Canvas
from .drawing.spans import Line, Span, fit, spread, width_of, words
from .panes.base import key
from .worker import Completions

_MAX_HISTORY = 1000


@dataclass(frozen=True)
class Prompt:
    label: str
    submit: Callable[[str], object]
    change: Callable[[str], object] | None = None
    complete: Callable[[str], object] | None = None
    """Asks for completions, which come to `CommandLine.offer`."""
    end: Callable[[], object] | None = None
    """Called for Ctrl-D."""
    closed: Callable[[], object] | None = None
    """Called when it closes."""
    stays: bool = False
    """It is still open after Enter."""


class Notice(Canvas):
    line: Line = ()

    def paint(self, width: int, height: int) -> Sequence[Line]:
        return [fit(self.line, width)]

    def clicked(self, target: Hashable, times: int) -> None:
        self.app.call_next(self.app.run_action, str(target), self.screen)


class LineInput(Input):
    # With priority, the editing keys keep their place among letters that come in a burst.
    BINDINGS = [replace(binding, priority=True) for binding in Input.BINDINGS if isinstance(binding, Binding)]


class CommandLine(Widget):
    BINDINGS = [
        key("enter", "submit"),
        key("up", "recall(-1)"),
        key("down", "recall(1)"),
        key("tab", "complete"),
        key("ctrl+d", "end"),
    ]

    def __init__(self, attempt: Callable[[Callable[[], object]], None], leave: Callable[[], object]) -> None:
        """`attempt` calls an action and shows its refusal. `leave` gives the keys back to the panes."""
        super().__init__()
        self.prompt: Prompt | None = None
        self.session_prompt = PROMPT
        """Takes the place of the label `PROMPT`, since it changes inside a block."""
        self.notice = Notice()
        self.entry = LineInput(select_on_focus=False, compact=True)
        self.entry.cursor_blink = self.entry.display = False
        self._attempt, self._leave = attempt, leave
        self._histories: dict[str, list[str]] = {}
        self._recalled = 0
        self._draft = self._rest = ""
        self._said: Line = ()
        self._question: Stop | None = None

    def compose(self) -> ComposeResult:
        yield self.notice
        yield self.entry

    def open(self, prompt: Prompt, text: str = "") -> None:
        self.prompt, self._recalled, self._said = prompt, 0, ()
        self._set(text)
        self.entry.display = True
        self.screen.set_focus(self.entry, scroll_visible=False)
        self.redraw()

    def close(self) -> None:
        if (prompt := self.prompt) is not None:
            self.prompt = None
            if prompt.closed is not None:
                prompt.closed()
            self._leave()
            self.entry.display = False
            self.redraw()

    def say(self, text: str, look: str = "") -> None:
        self._said = words(f" {'✗ ' if look == 'error' else ''}{text}", look) if text else ()
        self.redraw()

    def pose(self, stop: Stop | None, rest: str) -> None:
        """Put the question of a stop. If it has none, show the `rest` of its words, that the top cut off."""
        self._rest = rest
        self._question = stop if stop is not None and stop.question else None
        self.redraw()

    def redraw(self) -> None:
        if self.prompt is not None:
            label = self.session_prompt if self.prompt.label == PROMPT else self.prompt.label
            self.notice.line = [Span(f" {label[:40]} ", "accent bold")]
        elif self._said:
            self.notice.line = self._said
        elif self._question is not None:
            self.notice.line = _question(self._question, self.size.width)
        elif self._rest:
            self.notice.line = words(f" … {self._rest}")
        else:
            hint = [Span(f" {PROMPT} ", "muted"), Span("press : to type a command", "muted")]
            self.notice.line = fit(hint, self.size.width, target="command('')")
        self.notice.styles.width = width_of(self.notice.line) if self.prompt else "1fr"
        self.notice.redraw()

    def on_input_changed(self) -> None:
        if self.prompt is not None and self.prompt.change is not None:
            self.prompt.change(self.entry.value)

    def _set(self, text: str) -> None:
        self.entry.value = text
        self.entry.cursor_position = len(text)

    def action_submit(self) -> None:
        prompt, text = self.prompt, self.entry.value
        if prompt is None:
            return
        history = self._histories.setdefault(prompt.label, [])
        if text.strip() and history[-1:] != [text]:
            history[:] = [*history[-_MAX_HISTORY:], text]
        if prompt.change is not None:
            prompt.change(text)
        if prompt.stays:
            self._set("")
            self._recalled = 0
        else:
            self.close()
        self._attempt(lambda: prompt.submit(text))

    def action_recall(self, step: int) -> None:
        history = self._histories.get(self.prompt.label, []) if self.prompt else []
        self._draft = self._draft if self._recalled else self.entry.value
        self._recalled = max(min(self._recalled + step, 0), -len(history))
        self._set(history[self._recalled] if self._recalled else self._draft)

    def action_end(self) -> None:
        prompt = self.prompt
        if self.entry.value:
            self.entry.action_delete_right()
        elif prompt is not None:
            self.close()
            self._attempt(prompt.end or (lambda: None))

    def action_complete(self) -> None:
        typed = self.entry.value[: self.entry.cursor_position]
        if self.session_prompt == BLOCK_PROMPT and not typed.strip():
            self.entry.insert_text_at_cursor(INDENT)
        elif self.prompt is not None and self.prompt.complete is not None:
            self.prompt.complete(typed)

    def paste_lines(self, text: str) -> bool:
        """The entry holds one line, so a prompt that stays is given several at once. False if it was not."""
        prompt, lines = self.prompt, re.split(r"\r\n?|\n", text.rstrip("\r\n"))
        if prompt is None or not prompt.stays or len(lines) == 1:
            return False
        start, end = sorted(self.entry.selection)
        whole = self.entry.value[:start] + "\n".join(lines) + self.entry.value[end:]
        self._set("")
        self._attempt(lambda: prompt.submit(whole))
        return True

    def offer(self, completions: Completions) -> Sequence[str]:
        """Fill in what the options have in common. Returns them, if there is still a choice."""
        line, options = completions.line, completions.options
        if not options or self.entry.value[: self.entry.cursor_position] != line:
            return ()
        columns = takewhile(lambda letters: len(set(letters)) == 1, zip(*options, strict=False))
        common = "".join(letters[0] for letters in columns)
        whole = len(options) == 1 and not common.endswith((":", "/", "."))
        self.entry.insert_text_at_cursor(common[len(line.rpartition(" ")[2]) :] + " " * whole)
        return options if len(options) > 1 else ()


def _question(stop: Stop, width: int) -> Line:
    message = stop.message
    about = f" {message.sender or f'node {message.source}'}: {message.text}" if message else ""
    answers = [
        Span(text, look, f"run({command!r})")
        for press, label, command in (("s", "trace", "step"), ("n", "let it run", "next"))
        for text, look in ((f" {press}", "key"), (f" {label} ", ""))
    ]
    return fit(spread([Span(" Trace this request? ", "ask"), *words(about)], answers, width), width, "here")
