"""What a runtime gives so that its programs can be searched, shrunk and replayed.

A run is a row of decisions. At each, the runtime lists its choices, which are the things that could legally
happen next, and is told which one to take. To join the search, a runtime's folder has a module `exploring`
whose `RUNTIME` is an `Explorable`.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from math import inf
from typing import Any, Generic, Literal, NamedTuple, TypeVar

C = TypeVar("C")
"""A choice, in whatever form the runtime has it. Only its `ControlledRun` looks inside, so none is copied."""

ChoiceKind = Literal["continue", "resume", "arrival", "clock", "fault"]
"""
continue  a node goes on with what it was doing
resume    a thread that is ready gets its turn
arrival   something reaches a node: a message, a timer, the result of a job
clock     time passes, though there is work to do
fault     something breaks; these come last among the choices, and never first
"""

Identity = tuple[str | int, ...]
Verdict = Literal["deadlock", "step limit"]
Purpose = Literal["search", "record", "replay"]

Decide = Callable[["ControlledRun[Any]", Sequence[Any]], int]
"""Gives the index of the choice to take. Always taking the first must give the schedule of a plain run."""


class CannotExplore(Exception):
    """The search must end with no answer. The text is for the user."""


class Conditions(NamedTuple):
    """What a run must keep to. A schedule file holds all of it."""

    nodes: int | None = None
    """None leaves the program's own count alone."""
    step_limit: int = 100_000
    max_delay: float = 0.1
    """Virtual seconds by which the choices may let anything be late."""
    faults: tuple[str, ...] = ()
    """The kinds of fault to offer, of those in `Explorable.faults`."""
    max_faults: int = 1


class ControlledRun(ABC, Generic[C]):
    """A runtime for the length of one run of the program. It is asked about a choice only while deciding."""

    def __init__(self, conditions: Conditions) -> None:
        self.conditions = conditions
        self.steps = 0
        """Grows while the run makes progress. It stays 0 if the program does not use this runtime."""
        self.failed = False
        """Whether the failure has happened, and the decisions that remain are only of cleanup."""
        self.faults_left = conditions.max_faults if conditions.faults else 0
        """The runtime offers faults while this is above 0, and lowers it when one is taken."""

    @abstractmethod
    def identity(self, choice: C) -> Identity:
        """Names a choice from run to run, and through edits that change no event. Files keep its checksum."""

    def key(self, choice: C) -> Hashable:
        """Equal from one decision to the next, while the choice waits. It need not hold from run to run."""
        return self.identity(choice)

    def owner(self, choice: C) -> Hashable:
        """The thread, link or node that it belongs to. The choices of a decision have different owners."""
        return self.identity(choice)

    def place(self, choice: C) -> Hashable | None:
        """Equal for choices that stand at the same point of the program. None if it has no such point."""
        return None

    @abstractmethod
    def words(self, choice: C) -> str:
        """A phrase for the story, such as "the reply 4 from node 1 to node 0". Asked only when recording."""

    def kind(self, choice: C) -> ChoiceKind:
        return "resume"

    def node(self, choice: C) -> int:
        """Where it would happen."""
        return 0

    def due(self, choice: C) -> float | None:
        """Of a timer: its deadline, which tells it from a later timer of the same identity."""
        return None

    def clock(self) -> float:
        return 0.0

    def next_timer(self) -> float:
        """The time that a "clock" choice leads to."""
        return inf

    def whereabouts(self) -> str:
        """Where the program is, such as "with <0.1.0> in main at app.py:9". Asked only when replaying."""
        return ""

    def abort(self, error: Exception) -> None:
        """End a replay with `error`. If this returns, the answer to the present decision means nothing."""
        raise error

    def was_polling(self) -> bool:
        """After the step limit: whether the run was only spinning until a timer, and so might have ended."""
        return False

    def timeouts(self) -> Mapping[float, bool]:
        """After a recording: the length of each of the program's timeouts, and whether one such ran out."""
        return {}

    def diagnosis(self) -> Sequence[str]:
        """After a recording: lines to show below the traceback."""
        return ()

    def story(self) -> list[str] | None:
        """After a recording: what was out of turn, if the runtime tells that better than `words` would."""
        return None

    def finish(self, error: BaseException | None) -> BaseException | None:
        """The program has returned, or raised `error`. Do what its exit would, and give the run's error.

        Decisions may still be made. `CannotExplore` ends the search.
        """
        return error

    def detach(self) -> None:
        """The program has ended. Undo what `Explorable.attach` did."""


class Explorable(ABC):
    """A runtime whose decisions can be made for it."""

    entry_point: str
    """What a program calls to use it, such as "stackthreads.run()"."""
    advice = ""
    """For a program that has only one schedule: what it takes to have more."""
    outside_error = ""
    """The name of the exception that its operations raise in code that it does not run."""
    max_nodes = 1
    favoured: Sequence[str] = ()
    """Policies that suit it. Each mention gives one another share of the mix."""
    faults: Mapping[str, str] = {}
    """The kinds of fault that it can offer, each with a phrase for `--help`."""

    def prepare(self) -> None:  # noqa: B027
        """Called before a search forks, to do once what each `attach` would otherwise do in its process."""

    @abstractmethod
    def attach(self, conditions: Conditions, decide: Decide, purpose: Purpose) -> ControlledRun[Any]:
        """Have `decide` make the decisions of the program that is about to run.

        Every runtime is attached to every run, so one that is dear to set up waits for the program to import
        it. A search is not told of decisions that have one choice. A recording and its replay are told of
        the same decisions as each other, and may be told of those too, to notice a departure sooner.
        """

    def verdict(self, error: BaseException) -> Verdict | None:
        """What `error` means, if this runtime raised it to end a run. No line of the program is at fault."""
        return None

    def is_running(self) -> bool:
        """Whether the caller is one of its threads."""
        return False

    def as_main(self, function: Callable[..., object], args: Sequence[object]) -> Callable[[], object] | None:
        """What runs an `async def` as a whole program. None if it is not this runtime's to run."""
        return None
