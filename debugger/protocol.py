"""What the engine and its agents say to each other. `messages.py` turns it into bytes.

The engine sends `(name, *arguments)`. An agent answers each request with an `Answer` or a `Refusal`, and
at any time may send a record or one of the notices here. "begin", "configure", "resume", "rerun",
"hold" and "interrupt" get no answer. A running agent hears of a message through SIGIO.
"""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from .program import Program as Program
from .records import Breakpoint, Focus, Frame, Happening, Stop

HANDLE_NODES = 4096
"""A value's handle, modulo this, is a node of the agent that issued it."""

Fingerprint = dict[str, tuple[str, int]]
"""For each thing that a user could look at, named in words: how it looks, and a digest of all of it."""


@dataclass
class Settings:
    on_message: str = "ask"
    libraries: bool = False
    non_stop: bool = False
    history: bool = True


class Config(NamedTuple):
    settings: Settings
    breakpoints: tuple[Breakpoint, ...]


class Motion(NamedTuple):
    """How to go on. "enter" waits for the message `message`; a "step" with no focus stops on any node.

    A "start" with a place stops at the first statement in that file, and without one in the first thread.
    """

    kind: Literal["continue", "start", "step", "follow", "next", "until", "advance", "finish", "enter"]
    focus: Focus | None = None
    places: tuple[Frame, ...] = ()
    message: str | None = None


Hops = tuple[tuple[Any, int], ...]
LOOSE = "~"
"""The key of a hop to a checkpoint that a timer took. Only copies of that checkpoint have made such a hop."""


class Moment(NamedTuple):
    """A point of a run that a second execution can find again: see `agent/reverse/moments.py`."""

    epoch: int
    hops: Hops = ()

    @property
    def is_loose(self) -> bool:
        return any(key == LOOSE for key, _ in self.hops)

    @property
    def origin(self) -> Moment:
        """Of a loose moment: the checkpoint that it is counted from."""
        last = max(index for index, (key, _) in enumerate(self.hops) if key == LOOSE)
        return Moment(self.epoch, self.hops[: last + 1])

    def way_to(self, later: Moment, routes: Routes = ()) -> Hops | None:
        """The hops that are left to make in its epoch. None if it cannot be found from here."""
        if later.epoch != self.epoch:
            return later.hops if later.epoch > self.epoch and not later.is_loose else None
        for known, way in (self, ()), *routes:
            rest = Moment(later.epoch, later.hops[len(known.hops) :])
            if later.hops[: len(known.hops)] == known.hops and not rest.is_loose:
                return (*way, *rest.hops)
        return None


Routes = tuple[tuple[Moment, Hops], ...]
"""Later moments of a loose checkpoint's epoch, each with the hops that lead there from it."""


class Intervention(NamedTuple):
    """A fault that is made at the prompt."""

    command: Literal["stop-node", "restart-node", "drop-message"]
    node: int = 0
    message: str = ""
    """The id of the one to drop."""

    def __str__(self) -> str:
        return f"{self.command} {self.message or self.node}"


class Edit(NamedTuple):
    """Code that was run at the prompt, and is run again whenever the program passes its moment."""

    number: int
    moment: Moment
    focus: Focus
    text: str
    abandons: tuple[int, ...] | None
    """For a statement, which begins a new future: the numbers of the edits in the old one."""
    intervention: Intervention | None = None
    """In place of code."""


class Mark(NamedTuple):
    """A moment, and what an execution that comes to it must agree on."""

    moment: Moment
    position: int
    """In the record of inputs."""
    fingerprint: Fingerprint
    """Empty if the program stood at no point, but somewhere after the moment."""


class Goal(NamedTuple):
    """What going back looks for. `frames` names the selected frame and those outside it."""

    kind: Literal["step", "next", "continue", "follow", "death", "fault", "nothing"]
    node: int | None = None
    thread: str | None = None
    frames: tuple[Any, ...] = ()
    token: str | None = None
    """For "follow": the message that `thread` sent, or the task that it woke, if that did not run at once."""
    before: int = 0
    """For "follow": the epoch in which the woken thread went on."""


class Revival(NamedTuple):
    guard: bytes | None
    """The seccomp filter, where the kernel takes one."""
    is_successor: bool


class RerunSpec(NamedTuple):
    """The job of a revived checkpoint: run to `until`, and there report (with a goal) or stop (without)."""

    until: Moment
    end: int
    """How far the record may be read."""
    edits: tuple[Edit, ...] = ()
    goal: Goal | None = None
    look_from: int = 0
    """The epoch at which to begin looking for the goal."""
    is_exact: bool = False
    """Whether `until` lies at `end`."""
    effects_from: Moment | None = None
    """After this, an effect ends the rerun."""
    horizon: Moment | None = None
    """The present, at which a copy that moves forward gives way to the program."""
    routes: Routes = ()
    patience: float = float("inf")
    """How many stops it may pass, before it gives up as `Crowded`."""
    seconds: float = 0.0
    """How long the way takes, if it is to leave loose checkpoints along it."""
    tally: Moment | None = None
    """One that it never comes to. It reports how often it passed the last hop's point."""


Role = Literal["node", "checkpoint", "revived"]


class Shared(NamedTuple):
    """A channel or queue that a thread waits at."""

    name: str
    key: Hashable
    verbs: tuple[str, ...]
    """What can be done to it. The last to do the first of these is likeliest to end the wait."""


class Use(NamedTuple):
    time: float
    verb: str
    pid: str
    place: Frame | None


class Hello(NamedTuple):
    role: Role
    node: int = 0
    moment: Moment | None = None
    position: int = 0
    is_confined: bool = False
    """The checkpoint was left by a copy, and is under its guard."""
    number: int = 0
    """How many checkpoints came before."""
    routes: Routes = ()
    passed: tuple[tuple[str, int], ...] = ()
    """Of a loose checkpoint of the program: how often it had come to each point since its last hop."""


class Answer(NamedTuple):
    value: Any


class Refusal(NamedTuple):
    text: str


class Stopped(NamedTuple):
    """The agent is held. With neither `stop` nor `handoff`, it is because the engine asked."""

    stop: Stop | None = None
    handoff: Motion | None = None
    """A motion that every agent must take up before this one goes on."""
    story: tuple[Happening, ...] = ()
    untold: int = 0
    hits: tuple[tuple[int, int], ...] = ()
    """How often each breakpoint was hit since the agent last said."""
    raised_in: str | None = None
    """For an exception: the thread that raised it, if that is another agent's."""
    agents: int = 1
    """How many processes the run has. The node of an OS thread, modulo this, is the node of its agent."""


class Progress(NamedTuple):
    events: int
    hits: tuple[tuple[int, int], ...] = ()
    """As the program exits."""


class NewWaits(NamedTuple):
    """Since `untimed_waits` was last asked, a wait has begun that could close a cycle across processes."""


class Scanned(NamedTuple):
    """The end of a rerun with a goal, and the fingerprints of the two ends of its stretch."""

    found: tuple[Moment, Stop] | None
    earlier_goal: Goal
    """What to look for before this stretch, if nothing was found."""
    at_start: Mark | None
    """None if the checkpoint is loose, or the rerun did not look from there."""
    at_end: Fingerprint
    opened: set[int]
    """The descriptors that were opened after `effects_from`."""
    seconds: float
    tally: int


class Crowded(NamedTuple):
    """A rerun has run out of patience."""


class Returned(NamedTuple):
    """A copy that was moving forward has come to the present."""

    stop: Stop | None
    """The stop that it would make here."""
    rest: Motion | None


class Passed(NamedTuple):
    """A statement near the program's death."""

    mark: Mark
    stop: Stop


class HistoryEnded(NamedTuple):
    """The end of the history, as the program exits."""

    mark: Mark


class Strayed(NamedTuple):
    """A rerun was given up."""

    text: str
