"""The choices of `sim`. A policy only picks among legal options; the chooser records what it picked."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol

from .errors import StepLimit
from .kernel.node import Node
from .kernel.thread import Thread
from .remote.message import Message

if TYPE_CHECKING:
    from random import Random

MAX_DELAY = 0.1
"""Virtual seconds by which a policy may hold back a message or a due timer, by default."""

MAX_OPTIONS = 128
"""How many of a node's ready threads, and of its due timers, a policy is offered at once."""


class Option(NamedTuple):
    """One thing that could happen next.

    message  `node` takes `subject`, the oldest message from one sender
    timer    `node` wakes the thread `subject`, whose timer is due
    run      `node` goes on with its stack, or with its ready queue
    ready    `node` runs the thread `subject` out of its ready queue
    wait     the clock jumps to the next timer, though messages or due timers are waiting
    crash    `node` is lost
    drop     the message `subject` is lost on its way to `node`

    The last two are never offered. A chooser may answer with one, and is then asked again.
    """

    kind: Literal["message", "timer", "run", "ready", "wait", "crash", "drop"]
    node: int
    subject: Message | Thread | None = None


class Policy(Protocol):
    def choose(self, options: Sequence[Option]) -> int:
        """Pick one of two or more options. Always picking 0 gives the schedule of a run with no seed."""


class Uniform:
    """What a seed means: every option is as likely as any other."""

    def __init__(self, seed: int | Random) -> None:
        from random import Random

        self._random = seed if isinstance(seed, Random) else Random(seed)

    def choose(self, options: Sequence[Option]) -> int:
        return int(self._random.random() * len(options))


class Chooser:
    """Asks a policy, and keeps the record if asked to. Past `step_limit` the run fails with `StepLimit`."""

    max_delay = MAX_DELAY

    def __init__(self, policy: Policy, step_limit: int | None = None, record: bool = True) -> None:
        self.policy = policy
        self.step_limit = step_limit
        self.steps = 0
        self.picks: list[int] | None = [] if record else None

    def choose(self, options: Sequence[Option]) -> Option:
        if len(options) == 1:
            return options[0]
        pick = self.policy.choose(options)
        if self.picks is not None:
            self.picks.append(pick)
        return options[pick]

    def limit_error(self, node: Node) -> Exception:
        """What ends a run that has gone past `step_limit`."""
        return StepLimit(f"the run did not end within {self.step_limit} steps")
