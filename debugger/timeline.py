"""The bounded record of what has happened, which the runtimes write.

They write for every event of a debugged program, so they keep plain tuples, and words are made on demand.
"""

from __future__ import annotations

from collections import OrderedDict, deque
from collections.abc import Callable
from time import time
from types import TracebackType
from typing import Any, NamedTuple

from .records import HappeningKind

MAX_EVENTS = 50_000
"""Old entries have left the processor's cache when they are freed. With twice as many, that costs a program
which only forks and joins more than a tenth."""
MAX_ANCESTORS = 16
_MAX_REMEMBERED = 1000

Place = tuple[str, str, int, str]
"""The fields of a `Frame` record. It is a plain tuple so that it can travel in a message's note."""

Ancestry = tuple[int, int | None, Place | None, Any, int]
"""The creator's node and id, where it stood, its own ancestry, and how long the chain is."""


class Entry(NamedTuple):
    """The timeline keeps these fields as a plain tuple, which takes a third of the time to make."""

    number: int
    time: float
    kind: HappeningKind
    node: int
    thread_id: int | None
    place: Place | None
    detail: Any
    """Words, a tuple of things to print, or a `partial` that makes a `MessageInfo`."""
    cause: Any
    """The id of a thread of the same node, a tuple that begins with a node and an id, or such a `partial`."""


class FailedThread(NamedTuple):
    pid: str
    name: str | None
    ancestry: Ancestry | None
    error: BaseException | None = None
    traceback: TracebackType | None = None
    """As it was when the thread ended. A runtime whose errors must be freed on time gives neither."""


def descend(node: int, creator_id: int | None, place: Place | None, older: Ancestry | None) -> Ancestry:
    """The ancestry of a thread that is started at `place`. A long line of descent begins afresh."""
    if older is not None:
        _, _, _, _, length = older
        if length < MAX_ANCESTORS:
            return node, creator_id, place, older, length + 1
    return node, creator_id, place, None, 1


def remember(table: OrderedDict[Any, Any], key: object, value: object, limit: int = _MAX_REMEMBERED) -> None:
    table[key] = value
    if len(table) > limit:
        table.popitem(last=False)


def fingerprint_of(error: BaseException) -> tuple[int, int]:
    """Names an exception without keeping it: by its address, and that of the place that raised it."""
    entry = error.__traceback__
    while entry is not None and entry.tb_next is not None:
        entry = entry.tb_next
    return id(error), id(entry)


class Timeline:
    __slots__ = (
        "alarm", "entries", "epoch", "failures", "merged", "names", "on_alarm", "pauses", "raisers", "time",
        "_paused_at",
    )  # fmt: skip

    on_alarm: Callable[..., None]
    """Takes whether the event is urgent, what makes it, and the arguments for that."""

    def __init__(self) -> None:
        self.epoch = 0
        """How many events there have been."""
        self.alarm = 0
        """Events before this epoch need only be counted."""
        self.entries: deque[tuple[Any, ...]] = deque(maxlen=MAX_EVENTS)
        self.names: OrderedDict[tuple[int, int], str] = OrderedDict()
        self.failures: OrderedDict[str, FailedThread] = OrderedDict()
        self.raisers: OrderedDict[tuple[int, int], FailedThread] = OrderedDict()
        self.merged = False
        """Whether the events will be merged by time with another process's. If not, a run of starts and ends
        may share a reading of the clock, which saves a tenth of their cost."""
        self.time = time()
        self.pauses = [(self.time, self.time)]
        """When the program began or went on after a stop, and what to take off a later time to count only
        the seconds for which it has run."""
        self._paused_at = 0

    def add(
        self,
        kind: HappeningKind,
        node: int,
        thread_id: int | None,
        place: Place | None,
        detail: Any,
        cause: Any = None,
    ) -> None:
        """Record an event. `count` must follow."""
        self.time = when = time()
        self.entries.append((self.epoch + 1, when, kind, node, thread_id, place, detail, cause))

    def record(
        self, kind: HappeningKind, node: int, thread_id: int, place: Place | None, detail: Any, cause: Any
    ) -> bool:
        """`add` and `count` in one, for the commonest events. If it gives True, `ring` must follow."""
        self.time = when = time()
        self.epoch = epoch = self.epoch + 1
        self.entries.append((epoch, when, kind, node, thread_id, place, detail, cause))
        return epoch >= self.alarm

    def ring(self, make: Callable[..., object], *fields: Any) -> None:
        self.on_alarm(False, make, fields)

    def count(self, make: Callable[..., object], *fields: Any) -> None:
        """Begin an epoch. If the agent is listening, it gets `make(*fields)`, and the program may stop."""
        self.epoch += 1
        if self.epoch >= self.alarm:
            self.on_alarm(False, make, fields)

    def count_urgent(self, make: Callable[..., object], *fields: Any) -> None:
        """`count`, for an event that the agent must hear of."""
        self.epoch += 1
        self.on_alarm(True, make, fields)

    def discount(self, seconds: float) -> None:
        """A stop of this length is over."""
        self.time, (_, idle) = time(), self.pauses[-1]
        if self._paused_at == self.epoch and len(self.pauses) > 1:
            self.pauses.pop()  # no event needs it
        self._paused_at = self.epoch
        self.pauses.append((self.time, idle + seconds))

    def name(self, node: int, thread_id: int, name: str) -> None:
        remember(self.names, (node, thread_id), "".join([name, ""]), MAX_EVENTS)  # as a plain `str`

    def note_failure(self, thread: FailedThread, error: BaseException) -> None:
        remember(self.failures, thread.pid, thread)
        # Each thread that waited for a failed one fails with the same exception. The first raised it.
        if (key := fingerprint_of(error)) not in self.raisers:
            remember(self.raisers, key, thread)
