"""Driving the TUI as a user does: with Textual's Pilot, and on a real pseudo-terminal."""

import asyncio
import functools
import os
import sys
import time
from contextlib import asynccontextmanager
from pathlib import Path

import pexpect
import pyte
from rich.cells import cell_len
from textual import events
from textual.widgets import Input, OptionList

import stackthreads
from stackthreads.debugger.protocol import Program
from stackthreads.ui.tui.app import DebuggerApp
from stackthreads.ui.tui.worker import Worker

SAMPLES = Path(stackthreads.__file__).parent / "samples"
DEADLINE = 30


def piloted(test):
    """Run an async test."""

    @functools.wraps(test)
    def run(*args, **kwargs):
        asyncio.run(test(*args, **kwargs))

    return run


def line_of(path, marker):
    return next(n for n, line in enumerate(Path(path).read_text().split("\n"), 1) if marker in line)


class User:
    def __init__(self, pilot):
        self.pilot, self.app, self.main_screen = pilot, pilot.app, pilot.app.main_screen

    @property
    def stop(self):
        return self.main_screen.snapshot.stop

    def pane(self, title):
        return next(pane for pane in self.main_screen.grid.panes if title == pane.TITLE)

    def rows(self, widget):
        widget = self.pane(widget) if isinstance(widget, str) else widget
        assert widget.display, f"{widget} is not in view"
        return [widget.render_line(y).text for y in range(widget.size.height)]

    def text(self, widget):
        return "\n".join(self.rows(widget))

    def row(self, widget, part):
        found = [row for row in self.rows(widget) if part in row]
        assert found, f"no {part!r} in\n{self.text(widget)}"
        return found[0]

    @property
    def status(self):
        return self.text(self.main_screen.status)

    @property
    def notice(self):
        return self.text(self.main_screen.command_line.notice)

    async def until(self, condition):
        deadline = time.monotonic() + DEADLINE
        while not condition():
            assert time.monotonic() < deadline, f"gave up waiting, at: {self.status}"
            await asyncio.sleep(0.005)

    async def settle(self):
        """Wait until the worker has nothing to do, and all that it said has been drawn."""
        while True:
            await self.pilot.pause(0)
            await self.until(lambda: not self.main_screen.worker.busy)
            await self.pilot.pause(0)
            drawn = asyncio.Event()
            self.app.screen.call_after_refresh(drawn.set)
            await self.until(drawn.is_set)
            if not self.main_screen.worker.busy:
                return

    async def press(self, *keys):
        for key in keys:
            if len(key) == 1 and not key.isalnum():
                await self.pilot.press(key)  # it knows the names of the signs, but waits for an idle CPU
            else:
                self.app.post_message(events.Key(key, " " if key == "space" else None))
            await self.settle()

    async def type(self, text):
        for character in text:
            self.app.post_message(events.Key(character, character))
        await self.press("enter")

    async def command(self, line):
        await self.press(":")
        await self.type(line)
        self.main_screen.command_line.close()
        await self.settle()

    async def choose_in_palette(self, key, query):
        await self.press(key)
        await self.until(lambda: self.app.screen.query_one(OptionList).option_count)
        options = self.app.screen.query_one(OptionList)
        unfiltered = options.options[0]
        self.app.screen.query_one(Input).value = query
        await self.until(lambda: options.options and options.options[0] is not unfiltered)
        await self.press("enter")
        await self.until(lambda: self.app.screen is self.main_screen)
        await self.settle()

    async def click(self, widget, part, times=1, shift=0):
        row = self.row(widget, part)
        offset = cell_len(row[: row.index(part)]) + shift, self.rows(widget).index(row)
        await self.pilot.click(self.pane(widget) if isinstance(widget, str) else widget, offset, times=times)
        await self.settle()


@asynccontextmanager
async def debugging(path, *commands, size=(120, 40), **options):
    with Worker(Program(str(path), real_waits=False, **options), commands) as worker:
        async with DebuggerApp(worker).run_test(size=size) as pilot:
            user = User(pilot)
            await user.settle()
            yield user


class Terminal:
    """The real `stdb` on a pseudo-terminal, and the screen that its output makes."""

    def __init__(self, *args, size=(120, 40), env=None, cwd=None):
        environment = {name: value for name, value in os.environ.items() if name not in ("COLUMNS", "LINES")}
        environment |= {"TERM": "xterm-256color", "COLORTERM": "truecolor", **(env or {})}
        stdb = str(Path(sys.executable).with_name("stdb"))
        self.child = pexpect.spawn(stdb, [*map(str, args)], env=environment, cwd=cwd, dimensions=size[::-1])
        self.child.delaybeforesend = None
        self.screen = pyte.Screen(*size)
        self.raw = b""
        self._stream = pyte.ByteStream(self.screen)

    @property
    def text(self):
        return "\n".join(self.screen.display)

    def read(self):
        try:
            data = self.child.read_nonblocking(1 << 16, 0.05)
        except pexpect.TIMEOUT:
            return
        self.raw += data
        self._stream.feed(data)

    def expect(self, *parts):
        deadline = time.monotonic() + DEADLINE
        while not all(part in self.text for part in parts):
            assert time.monotonic() < deadline, f"no {parts} in\n{self.text}"
            self.read()

    def press(self, keys, *parts):
        self.child.send(keys)
        self.expect(*parts)

    def resize(self, width, height):
        self.screen.resize(height, width)
        self.child.setwinsize(height, width)

    def wait(self):
        """Read to the end, and return the exit code."""
        self.child.expect(pexpect.EOF, DEADLINE)
        self.raw += self.child.before
        return self.child.wait()

    def __enter__(self):
        return self

    def __exit__(self, *details):
        self.child.close(force=True)
