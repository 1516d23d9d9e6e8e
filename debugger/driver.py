"""The headless test driver: the debugger as a typed Python API.

with Debugger("bank.py") as d:
    d.break_at("Account.deposit")
    stop = d.run()
    assert d.step().reason == "step"
"""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Mapping
from typing import Any, Self, TypeVar

from . import records as r
from .pids import as_typed, pid_or_name
from .protocol import Program
from .records import CommandError
from .session import Session
from .text import render
from .timeline_filters import EventFilter

T = TypeVar("T")
R = TypeVar("R", bound=r.Record)


class DebuggerTimeout(TimeoutError):
    """A call outlasted the time limit. The program has been interrupted, and can be looked at."""


class ProgramExited(Exception):
    """A call that returns a stop ran the program to its end."""

    def __init__(self, outcome: r.Exit) -> None:
        super().__init__(f"{outcome.text} If that is expected, call run_to_exit().")
        self.outcome = outcome


class Debugger:
    """One session on one program. A failed command raises `CommandError`; a call has `timeout` seconds.

    The clock of `sim` jumps to its timers without waiting.
    """

    def __init__(
        self,
        program: str | os.PathLike[str],
        *args: str,
        module: bool = False,
        nodes: int | None = None,
        transport: str | None = None,
        seed: int | None = None,
        replay: str | os.PathLike[str] | None = None,
        cwd: str | os.PathLike[str] | None = None,
        env: Mapping[str, str] | None = None,
        timeout: float = 20.0,
    ) -> None:
        self.timeout = timeout
        self.records: list[r.Record] = []
        """Everything that the engine has said."""
        self._said: list[r.Record | str] = []
        schedule = None if replay is None else os.path.abspath(replay)
        folder = None if cwd is None else os.fspath(cwd)
        target = os.fspath(program)
        spec = Program(
            target, args, module, nodes, transport, seed, schedule, folder, dict(env or {}), real_waits=False
        )
        self._session = Session(spec, self._hear)

    def _hear(self, record: r.Record) -> None:
        if not isinstance(record, r.Running):
            self.records.append(record)
            self._said.append(record)

    @property
    def transcript(self) -> str:
        """The session so far, as the line prompt would show it."""
        return "".join(f"{said if isinstance(said, str) else render(said)}\n" for said in self._said)

    @property
    def output(self) -> str:
        """What the program has written to either stream."""
        return "".join(record.text for record in self.records if isinstance(record, r.Output))

    def command(self, line: str) -> list[r.Record]:
        """Run any command, or several lines such as a block, and return the records that it gave."""
        return self._run(line, self._session.execute)

    def _run(self, line: str, execute: Callable[[str], bool]) -> list[r.Record]:
        first = len(self.records)
        self._said.append(f"{self._session.prompt} {line}")
        if not self._limited(line, lambda: execute(line)):
            raise CommandError(next(x.message for x in self.records[first:] if isinstance(x, r.Error)))
        return self.records[first:]

    def _limited(self, what: str, action: Callable[[], T]) -> T:
        expired, over = threading.Event(), threading.Event()

        def keep_time() -> None:
            while not over.wait(0.5 if expired.is_set() else self.timeout):
                expired.set()
                self._session.interrupt()

        threading.Thread(target=keep_time, daemon=True).start()
        try:
            return action()
        finally:
            over.set()
            if expired.is_set():
                stop = self._session.engine.stop
                where = f"; the program is at {stop.file}:{stop.line}" if stop and stop.file else ""
                raise DebuggerTimeout(f"`{what}` took over {self.timeout:g} seconds{where}")

    def _last(self, kind: type[R], line: str) -> R:
        records = self._run(line.strip(), self._session.execute_command)
        for record in reversed(records):
            if isinstance(record, kind):
                return record
            if isinstance(record, r.Exit):
                raise ProgramExited(record)
        raise CommandError(f"`{line}` gave no {kind.__name__}")

    def _ask(self, question: Callable[..., T], *args: Any) -> T:
        def ask() -> T:
            self._session.begin()
            with self._session.guard():
                return question(*args)
            raise CommandError("the program could not be stopped, and was killed")

        return self._limited(question.__name__, ask)

    # Breakpoints

    def break_at(
        self,
        location: str | int,
        condition: str | None = None,
        *,
        thread: str | None = None,
        node: int | None = None,
        temporary: bool = False,
    ) -> r.Breakpoint:
        """Here and everywhere, a `thread` is a pid or a name."""
        return self._trap("tbreak" if temporary else "break", location, thread, node, condition)

    def catch(self, event: str, condition: str | None = None, *, thread: str | None = None) -> r.Breakpoint:
        return self._trap("catch", event, thread, None, condition)

    def watch(self, expression: str, *, thread: str | None = None) -> r.Breakpoint:
        return self._trap("watch", expression, thread, None, None)

    def _trap(
        self, verb: str, what: object, thread: str | None, node: int | None, condition: str | None
    ) -> r.Breakpoint:
        filters = {"thread": thread and as_typed(thread), "node": node, "if": condition}
        words = [f"{name} {value}" for name, value in filters.items() if value is not None]
        return self._last(r.Breakpoint, " ".join([verb, str(what), *words]))

    def delete(self, *breakpoints: r.Breakpoint) -> None:
        """Delete these, or all."""
        self.command(" ".join(["delete", *(str(entry.number) for entry in breakpoints)]))

    # Moving. Each raises ProgramExited if the program ends.

    def move(self, line: str) -> r.Stop:
        """Any command that moves the program, such as "until 12" or "reverse-next"."""
        return self._last(r.Stop, line)

    def run(self) -> r.Stop:
        return self.move("run")

    def start(self) -> r.Stop:
        return self.move("start")

    def cont(self) -> r.Stop:
        return self.move("continue")

    def step(self) -> r.Stop:
        return self.move("step")

    def next(self) -> r.Stop:
        return self.move("next")

    def follow(self) -> r.Stop:
        return self.move("follow")

    def finish(self) -> r.Stop:
        return self.move("finish")

    def run_to_exit(self) -> r.Exit:
        """Go on, or start, and expect the end. Raises CommandError if the program stops first."""
        return self._last(r.Exit, "continue" if self._session.engine.alive else "run")

    def send_input(self, text: str | None) -> None:
        """Give the started program standard input, or with None its end."""
        self._session.send_input(text)

    def interrupt(self) -> None:
        """From another OS thread: stop the call in progress, as Ctrl-C would."""
        self._session.interrupt()

    # Looking

    def select(self, thread: str | None = None, frame: int = 0) -> r.Selected:
        if thread is not None:
            self.command(f"thread {thread if thread.isdecimal() else as_typed(thread)}")
        return self._last(r.Selected, f"frame {frame}")

    def value(self, expression: str) -> r.Value:
        return self._last(r.Value, f"print {expression}")

    def children(self, value: r.Value, first: int = 0, count: int = 100) -> tuple[r.Value, ...]:
        return self._ask(self._session.queries.children, value.handle, first, count) if value.handle else ()

    def locals(self) -> dict[str, str]:
        return {value.name: value.value for value in self._last(r.Variables, "info locals").values}

    def backtrace(self) -> r.Backtrace:
        return self._last(r.Backtrace, "backtrace")

    def stack(self, node: int | None = None) -> r.Stack:
        return self._last(r.Stack, f"info stack {'' if node is None else node}")

    def heap(self, node: int | None = None) -> r.Heap:
        return self._last(r.Heap, f"info heap {'' if node is None else node}")

    def queues(self, node: int | None = None) -> r.Queues:
        return self._last(r.Queues, f"info queues {'' if node is None else node}")

    def threads(self) -> r.Threads:
        return self._last(r.Threads, "info threads")

    def why(self, thread: str | None = None) -> r.Why:
        return self._last(r.Why, f"why {as_typed(thread) if thread else ''}")

    def events(
        self,
        limit: int | None = 2000,
        *,
        thread: str | None = None,
        node: int | None = None,
        text: str = "",
        fold: bool = False,
    ) -> tuple[r.Happening, ...]:
        """The latest events that match, oldest first, also after the exit. `fold` makes a message one."""
        only = EventFilter(thread and pid_or_name(as_typed(thread)), node, text)
        return self._ask(self._session.queries.timeline, limit, only, fold)

    def close(self) -> None:
        """End the program, and every process that it started."""
        self._session.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self.close()
