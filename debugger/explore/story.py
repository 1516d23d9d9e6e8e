"""Watching the failing run once more, to record it and to say in words what happened out of turn."""

from __future__ import annotations

import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from traceback import walk_stack
from typing import Any, NamedTuple

from ...scheduler import events, hooks, view
from ...scheduler.choices import Option
from ...scheduler.deadlock import explain
from ...scheduler.errors import StepLimit
from ...scheduler.kernel.node import Node
from ...scheduler.kernel.thread import Thread
from ...scheduler.pid import NUMBER_BITS
from ...scheduler.remote.message import Message
from .failure import Failure, format_error, place, short
from .forks import send_output_to
from .policies.replay import Replay
from .record import Identity, checks, checksum, identity, node_at
from .search import Hit
from .target import Attempt, Target

_LINES = 8
_NOTABLE_DELAY = 0.0009
_OUTPUT_BYTES, _OUTPUT_LINES = 2000, 10
_NOUNS = {
    "reply": "the reply",
    "send": "the message",
    "value": "the value",
    "kill": "the kill",
    "down": "the news of a thread's end",
    "lost": "the news of a lost node",
    "take": "the touch",
    "peek": "the wait_any",
    "hurry": "the end of a wait",
    "refund": "the value given back",
}


class Telling(NamedTuple):
    failure: Failure | None
    error: str
    output: str
    """The last lines that the program wrote."""
    story: list[str]
    length: int
    picks: list[tuple[int, int]]
    checks: str


def tell(target: Target, hit: Hit) -> Telling:
    """Run `hit` again. Call it in a fork, for it takes over the process's output."""
    narrator = _Narrator(target, Replay(hit.picks))
    with tempfile.TemporaryFile() as output:
        stream = send_output_to(output.fileno())
        with (
            hooks.listening(narrator.forked, events.Forked),
            hooks.listening(narrator.sent, events.Sent),
            hooks.listening(narrator.fatal, events.Fatal),
        ):
            failure = narrator.run(hit.random_seed).failure
        if not stream.closed:
            stream.flush()
        output.seek(max(output.seek(0, 2) - _OUTPUT_BYTES, 0))
        written = output.read().decode(errors="replace").splitlines()[-_OUTPUT_LINES:]
    error = "" if narrator.error is None else format_error(narrator.error)
    sums = narrator.sums
    return Telling(
        failure,
        error + narrator.why,
        "\n".join(written),
        narrator.story(),
        len(sums),
        narrator.turns,
        checks(sums),
    )


@dataclass
class _Held:
    """An option that was passed over."""

    what: str
    node: int
    since: float
    overtaker: str = ""
    rank: int = -1
    """How much `overtaker` tells: an arrival more than a thread that goes on, and most on the same node."""
    late: float | None = None
    """The seconds for which it waited, once it has been taken."""

    def __str__(self) -> str:
        after = f" after {self.overtaker}" if self.overtaker else ""
        if self.late is None:
            return f"{self.what} was still held back when the run failed{after and ','}{after}"
        if self.late >= _NOTABLE_DELAY or not after:
            return f"{self.what} came {self.late:.2g} s late{after and ','}{after}"
        return f"{self.what} was held back until{after}"


class _Narrator(Attempt):
    def __init__(self, target: Target, policy: Replay) -> None:
        super().__init__(target, policy)
        self.sums: list[int] = []
        self.turns: list[tuple[int, int]] = []
        self.why = ""
        self._functions: dict[int, str] = {}
        self._messages: dict[tuple[int, int, int], str] = {}
        self._held: list[_Held] = []
        self._waiting: dict[Identity, _Held] = {}
        self._failed = False

    def story(self) -> list[str]:
        lines = [str(held) for held in self._held[:_LINES]]
        return lines + [f"and {len(self._held) - _LINES} more"] * (len(self._held) > _LINES)

    def choose(self, options: Sequence[Option]) -> Option:
        option = super().choose(options)
        self.sums.append(checksum(self.sums[-1] if self.sums else 0, options))
        if option is not options[0]:
            self.turns.append((len(self.sums) - 1, options.index(option)))
        if not self._failed and (self._waiting or option is not options[0]):
            self._note(options[: options.index(option)], option)
        return option

    def _note(self, passed: Sequence[Option], taken: Option) -> None:
        node = node_at(0)
        now = view.clock(node) if node else 0.0
        if (released := self._waiting.pop(identity(taken), None)) is not None:
            released.late = now - released.since
        for option in passed:
            if identity(option) not in self._waiting:
                self._waiting[identity(option)] = held = _Held(self._describe(option), option.node, now)
                self._held.append(held)
        if taken.kind != "wait":
            what = self._describe(taken)
            for held in self._waiting.values():
                rank = 2 * (taken.subject is not None) + (taken.node == held.node)
                if rank >= held.rank:
                    held.overtaker, held.rank = what, rank

    def _describe(self, option: Option) -> str:
        kind, index, subject = option
        if isinstance(subject, Message):
            route = f"from node {subject.source} to node {index}"
            noun = _NOUNS.get(subject.kind, f'the runtime\'s "{subject.kind}" message')
            return self._messages.get(_name(subject), f"{noun} {route}")
        thread = subject or _top(index)
        if thread is None:
            return f"the turn of node {index}"
        who = f"{thread.pid} {place(view.frames(thread))}".rstrip()
        if kind != "timer":
            return f"the turn of {who}"
        wait = view.wait_of(thread)
        asleep = wait is not None and view.describe(wait) == "a timer"
        return f"the {'end of the sleep' if asleep else 'timeout'} of {who}"

    def forked(self, event: events.Forked) -> None:
        function: Any = getattr(event.function, "func", event.function)
        self._functions[event.child.serial << NUMBER_BITS | event.child.number] = getattr(
            function, "__qualname__", ""
        )

    def sent(self, event: events.Sent) -> None:
        message, node = event.message, event.node
        route = f"from node {message.source} to node {message.dest}"
        if message.kind in ("future", "spawn", "result"):
            noun = "result" if message.kind == "result" else "call"
            what = f"the {noun} of {short(self._functions.get(message.target[0], '')) or 'a function'}"
        elif message.kind in ("reply", "send"):
            what = f"{_NOUNS[message.kind]} {_brief(event.value)}"
        else:
            what = _NOUNS[message.kind]
        where = place(view.frames(top)) if (top := view.top(node)) and message.kind != "result" else ""
        self._messages[_name(message)] = f"{what} {route}" + (f" (sent {where})" if where else "")

    def fatal(self, event: events.Fatal) -> None:
        self._failed = True
        if isinstance(event.error, StepLimit):
            self.why = "\n" + _why(event.node)


def _name(message: Message) -> tuple[int, int, int]:
    return message.source, message.creation, message.number


def _top(index: int) -> Thread | None:
    node = node_at(index)
    return None if node is None else view.top(node)


def _brief(value: object) -> str:
    """A short repr that runs none of the program's code, which could change the run."""
    if type(value) in (tuple, list):
        items: Any = value
        parts = [_brief(item) if type(item) not in (tuple, list) else "..." for item in items[:4]]
        inside = ", ".join(parts + ["..."] * (len(items) > 4))
        return f"({inside})" if type(value) is tuple else f"[{inside}]"
    if type(value) is str:
        return repr(value if len(value) <= 30 else value[:27] + "...")
    small = type(value) is int and value.bit_length() < 64
    return repr(value) if small or type(value) in (type(None), bool, float) else f"<{type(value).__name__}>"


def _why(node: Node) -> str:
    """What `main` waits for at the step limit, and who keeps the run going."""
    main = view.pid_at(node, 0, 1)
    alive = view.find(view.nodes(node)[0], main) is not None
    lines = [
        "",
        "Why main has not ended:" if alive else "main has ended, but other threads keep the run going:",
    ]
    for other in view.nodes(node):
        for thread in view.stack(other)[-5:]:
            where = place(view.frames(thread)) or place(frame for frame, _ in walk_stack(sys._getframe()))
            lines.append(f"  {thread.pid} {where} is on the stack of node {other.index}")
    return "\n".join(lines + explain(node.transport, main).splitlines()[1:])
