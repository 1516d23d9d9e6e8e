"""What the agent asks of a runtime, and what it gives one. The rest of the debugger knows only this.

A runtime records what happens on the timeline, which is cheap. It builds a `RuntimeEvent` only when the
agent is listening, and views of its threads and nodes only when it is asked.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence, Set
from contextlib import AbstractContextManager
from dataclasses import dataclass
from types import CodeType, FrameType
from typing import Any, Literal, NamedTuple, Protocol

from .. import records as r
from ..pids import format_pid
from ..protocol import Intervention, Shared, Use
from ..timeline import Ancestry, Place, Timeline


class WaitView(NamedTuple):
    """What a thread waits for."""

    text: str
    """Words that follow "waits for"."""
    threads: Sequence[str] = ()
    """The pids of the first few threads that it depends on."""
    details: Sequence[str] = ()
    shared: Sequence[Shared] = ()
    """Channels and queues, whose last users are likely to end the wait."""


class ThreadView(ABC):
    """A lightweight thread, a task, or an OS thread's own code. Two objects may stand for the same one."""

    __slots__ = ()
    node: NodeView
    id: int
    ancestry: Ancestry | None
    name: str | None = None
    """What the program called it."""
    function: str | None = None
    """The one that it began in."""

    @property
    def pid(self) -> str:
        return format_pid(self.node.index, self.id)

    @property
    def title(self) -> str:
        return self.pid if self.name is None else f"{self.pid} {self.name}"

    @abstractmethod
    def state(self) -> r.ThreadState: ...

    @abstractmethod
    def frames(self) -> list[FrameType]:
        """Innermost first."""

    @abstractmethod
    def wait(self, in_full: bool = False) -> WaitView | None:
        """Only `why` asks `in_full`; else the text alone is used."""

    def system_wait(self) -> str | None:
        """What it waits for in a call of the system, while its runtime takes it to be running."""
        return None

    def blockers(self) -> Iterable[ThreadView]:
        """The threads of this process that must each move before its wait can end."""
        return ()

    def has_timeout(self) -> bool:
        return False

    def about_to_begin(self) -> CodeType | None:
        """The function that it will go on with, if that has run no statement yet."""
        return None

    def principal(self) -> ThreadView:
        """The thread on whose behalf it takes a lock."""
        return self

    def mail(self) -> int:
        return 0


class NodeView(ABC):
    name: str
    creation: int = 1
    terms: r.Terms
    is_guest = False
    """It runs in the idle moments of other nodes, so their steps enter it."""

    _index = 0

    @property
    def index(self) -> int:
        return self._index

    @index.setter
    def index(self, value: int) -> None:
        self._index = value

    @abstractmethod
    def stack(self) -> Sequence[ThreadView]:
        """Bottom first."""

    @abstractmethod
    def find(self, thread_id: int) -> ThreadView | None: ...

    @abstractmethod
    def is_empty(self, leaving: ThreadView | None) -> bool:
        """Whether it has nothing left to do, once `leaving` has gone."""

    @abstractmethod
    def queues(self, limit: int) -> r.Queues: ...

    @abstractmethod
    def loose_frames(self) -> list[FrameType]:
        """The frames that run here outside every thread, innermost first."""

    def top(self) -> ThreadView | None:
        return next(reversed(self.stack()), None)

    def heap(self) -> Sequence[ThreadView]:
        """Oldest first."""
        return ()

    def ended(self) -> Sequence[ThreadView]:
        """Some that are over, and can still be asked about."""
        return ()

    def heap_groups(self, heap: Sequence[ThreadView]) -> list[Hashable]:
        """A key for each thread of `heap()`, equal for those at the same place with the same sort of wait."""
        return []


EventKind = Literal[
    "started", "blocked", "resumed", "ended", "queued", "sent", "taken", "handled", "lost", "closed", "fatal",
    "deadlock", "noted", "left", "forked", "touched", "replied", "mailed", "receiving", "woke",
]  # fmt: skip
"""Those from "left" on are reported only on demand, and do not count on the timeline."""


@dataclass(slots=True)
class RuntimeEvent:
    kind: EventKind
    node: NodeView
    thread: ThreadView | None = None
    describe: Callable[[], tuple[str, dict[str, Any]]] | None = None
    """What a catchpoint says, and the names that it offers. Without this, no catchpoint stops."""
    step_text: str = ""
    """Why the program stops here. Without this, `step` passes on."""
    at_statement: bool = False
    """The stop of `step` is at the thread's next statement, and not here."""
    token: Hashable = None
    """What a "sent" or "woke" event has in common with the event that it leads to, for `follow`."""
    message: r.MessageInfo | None = None
    error: BaseException | None = None
    pid: str | None = None
    """The thread that a "fatal" error is reported for; or the one that this event creates, on any node."""
    ended: bool = False
    """For "left": it has not merely blocked."""
    sends_result: bool = False
    """For "ended": its result is about to go to another node."""


class Code(Protocol):
    """The agent's knowledge of the program's code. Frames of libraries have no place."""

    def place(self, frame: FrameType) -> Place | None: ...
    def caller(self, depth: int) -> Place | None: ...


class LocalsReader(Protocol):
    def __call__(self, frame: FrameType, names: Collection[str] | None = None) -> Mapping[str, Any]:
        """All the variables of a frame, or at least those of `names`, which is quicker."""


class StopClock(Protocol):
    def stopped(self) -> float:
        """The seconds for which the program has stood still so far, a present stop included."""


@dataclass(frozen=True)
class Host:
    """What the agent gives a runtime."""

    timeline: Timeline
    code: Code
    places: dict[int, dict[int, Place]]
    """What `code.place` has found, by the id of a code object and an offset. Hot listeners read it."""
    clock: StopClock
    read_locals: LocalsReader
    untraced: Callable[[Callable[..., None]], Callable[..., None]]
    report: Callable[[RuntimeEvent], None]
    """Takes an event that does not count on the timeline. The program may stop in this call."""
    in_agent: Callable[[], bool]
    """Whether this OS thread is working for the agent, on an expression for example."""
    running_node: Callable[[], NodeView | None]
    top: Callable[[], ThreadView | None]
    handles_signals: Callable[[], bool]
    """Whether the program has a handler that a signal could wake it with."""
    find: Callable[[str], ThreadView | None]
    thread_for: Callable[[object], ThreadView | None]
    """The thread that another runtime's object, such as a task, stands for."""
    say: Callable[[str], None]
    tell_of_waits: Callable[[], None]
    """Have the engine ask for `untimed_waits` soon."""
    is_connected: Callable[[], bool]
    connect_as: Callable[[int], bool]
    """Become the agent of a node that was forked from this process. False if that cannot be."""
    unrecorded: Callable[[], AbstractContextManager[None]]
    """For calls that a copy will not make."""


class Runtime(ABC):
    """The defaults are those of a runtime without the ability."""

    rank: int
    """Where two runtimes claim a node or an OS thread, the lower rank has it."""
    obstacle = ""
    """The refusal to give, if its past cannot be run again."""
    agents = 1
    """How many processes its nodes are spread over, each with an agent."""

    @abstractmethod
    def attach(self) -> None: ...

    def adopt(self) -> None:  # noqa: B027
        """After `attach`, in a process that was running already: take up the threads that there are."""

    @abstractmethod
    def detach(self) -> None:
        """Leave the program to run free."""

    @abstractmethod
    def listen(self, kinds: Set[EventKind]) -> None:
        """Report these of the events that come on demand, and no others."""

    @abstractmethod
    def nodes(self) -> Sequence[NodeView]:
        """Those of this process."""

    @abstractmethod
    def running_node(self) -> NodeView | None:
        """The node whose code this OS thread is running, if it is this runtime's."""

    def node_names(self) -> Sequence[str]:
        """Of all the nodes of a cluster, lost ones and those of other processes too."""
        return ()

    def speaks_for(self, index: int) -> bool:
        """Whether a node that this process does not have is no other agent's either."""
        return True

    def parked_frames(self) -> Iterable[FrameType]:
        """Frames that are in the middle of a call, though on no OS thread's stack."""
        return ()

    def frozen(self, node: NodeView | None) -> AbstractContextManager[object] | None:
        """Keeps the user's expressions from changing the schedule."""
        return None

    def discount(self, seconds: float) -> None:  # noqa: B027
        """A stop of this length is over."""

    def go_on(self) -> None:  # noqa: B027
        """The last thing that a stop does. It does not return if the stopped node is no more."""

    def report_failures(self) -> None:  # noqa: B027
        """The script has ended: report the errors that nobody has looked at."""

    def thread_for(self, value: object) -> ThreadView | None:
        return None

    def origin(self, error: BaseException) -> str | None:
        """The thread that raised the original, if `error` is a copy from another node."""
        return None

    def is_own_exception(self, error: BaseException) -> bool:
        """Whether an exception is only the runtime's way of clearing up."""
        return False

    def objects(self, limit: int) -> tuple[list[tuple[r.ObjectInfo, object]], int]:
        """The first of the things that threads hold, each with the object whose fields to show; how many."""
        return [], 0

    def uses(self, waiter: ThreadView | None, key: Hashable) -> list[Use]:
        """The last uses, in this process, of what a `Shared` names."""
        return []

    def untimed_waits(self) -> dict[str, str]:
        """If it has several `agents`: each thread here that only one other can wake, with that one."""
        return {}

    def pid_info(self, value: object) -> r.PidInfo | None:
        """About a pid of its own, given as a value or by the three numbers that it prints with."""
        return None

    def intervene(self, intervention: Intervention, only_check: bool) -> bool | None:
        """Make a fault, and say whether the node's process ends. None if it has no such nodes."""
        return None
