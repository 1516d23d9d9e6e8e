"""What the engine tells its clients: plain frozen records. A thread is named by its printed pid.

`event` is a record's name in JSON. `file` is a short name for people, and `path` is absolute.
"""

from __future__ import annotations

from dataclasses import FrozenInstanceError, dataclass, fields
from typing import Any, ClassVar, Literal, dataclass_transform

from .program import CommandError as CommandError

Reason = Literal[
    "step", "started", "resumed", "blocked", "ended", "queued", "message",
    "breakpoint", "watch", "catch", "finish", "exception", "deadlock", "interrupt", "history",
]  # fmt: skip
ThreadState = Literal["running", "stacked", "ready", "blocked", "ended"]
HappeningKind = Literal[
    "start", "end", "fail", "block", "queue", "resume", "send", "take", "drop", "lost", "cancel", "slow",
    "message",
]  # fmt: skip
Names = tuple[tuple[str, str], ...]
"""The pid and name of each named thread that a record mentions."""

GLOBALS_FRAME = -1
"""As a `Focus.frame`: no frame, but the globals of `__main__`."""


@dataclass_transform(frozen_default=True)
class Record:
    """Its subclasses are frozen dataclasses that share these methods.

    Generating them for each class would add a quarter to the time to the first stop.
    """

    event: ClassVar[str] = ""
    __dataclass_fields__: ClassVar[dict[str, Any]]
    _defaults: ClassVar[dict[str, Any]]
    _names: ClassVar[dict[str, None]]

    def __init_subclass__(cls, event: str = "") -> None:
        cls.event = event
        cls.__doc__ = cls.__doc__ or cls.__name__
        dataclass(init=False, eq=False, repr=False)(cls)
        cls._names = dict.fromkeys(field.name for field in fields(cls))
        cls._defaults = {name: vars(cls)[name] for name in cls._names if name in vars(cls)}

    def __init__(self, /, *args: Any, **named: Any) -> None:
        values, names = vars(self), self._names
        values.update(self._defaults)
        values.update(zip(names, args, strict=False), **named)
        if len(args) > len(names) or values.keys() != names.keys():
            raise TypeError(f"{type(self).__name__}() takes {', '.join(names)}")

    def __setattr__(self, name: str, value: object) -> None:
        raise FrozenInstanceError(f"cannot assign to field {name!r}")

    def __delattr__(self, name: str) -> None:
        raise FrozenInstanceError(f"cannot delete field {name!r}")

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash(tuple(map(vars(self).get, self._names)))

    def __repr__(self) -> str:
        shown = ", ".join(f"{name}={getattr(self, name)!r}" for name in self._names)
        return f"{type(self).__qualname__}({shown})"


class Frame(Record):
    function: str
    file: str
    line: int
    path: str


class Focus(Record):
    """Where commands look. `thread` is None outside every thread; frame 0 is the innermost."""

    node: int = 0
    thread: str | None = None
    frame: int = 0


class ThreadInfo(Record):
    pid: str
    node: int
    state: ThreadState
    frames: tuple[Frame, ...]
    """Innermost first."""
    hidden_frames: int = 0
    waiting: str | None = None
    """Words that follow "waits for"."""
    mail: int = 0
    name: str | None = None
    """What the program called it."""
    function: str | None = None
    """The one that it began in, which tells what it is when it has no frame of the program."""


class MessageInfo(Record):
    id: str
    kind: str
    source: int
    dest: int
    sender: str | None
    text: str
    """The call and its arguments, or the value."""


class WaitEntry(Record):
    """One thread in a `Why`. Its parent, which waits for it, is the nearest earlier one of less depth."""

    depth: int
    thread: ThreadInfo
    details: tuple[str, ...] = ()
    in_cycle: bool = False
    repeated: bool = False
    """The thread stands higher up already, and is not followed again."""


class Why(Record, event="why"):
    waits: tuple[WaitEntry, ...]
    cut_short: bool = False


class Stop(Record, event="stop"):
    reason: Reason
    node: int
    thread: str | None
    function: str | None
    file: str | None
    line: int | None
    path: str | None
    text: str
    """Why the program stopped, in one line of words."""
    source: str | None = None
    breakpoints: tuple[int, ...] = ()
    value: str | None = None
    """What `finish` returned, a watch's new value, or the exception."""
    old: str | None = None
    by: str | None = None
    """The thread that changed a watched value."""
    message: MessageInfo | None = None
    question: bool = False
    """`step` traces the message, and `next` lets it run unseen."""
    why: Why | None = None
    name: str | None = None
    """What the program called the thread."""
    past: bool = False
    """A copy shows the past, and the program itself waits in the present."""


class Exit(Record, event="exit"):
    code: int
    """Negative for a signal."""
    text: str


class Running(Record, event="running"):
    """Sent a few times a second while the program runs."""

    seconds: float
    events: int


class Output(Record, event="output"):
    stream: Literal["stdout", "stderr"]
    text: str
    thread: str | None = None


class Note(Record, event="note"):
    text: str


class Error(Record, event="error"):
    message: str


class Happening(Record, event="trace"):
    """An event of the timeline."""

    index: int
    """Counts the events of its process; `goto` takes it."""
    time: float
    kind: HappeningKind
    node: int
    thread: str | None
    text: str
    place: Frame | None = None
    other: str | None = None
    """The thread that started or woke `thread`, on any node; or the one that a message is for."""
    peer: int | None = None
    """The node that a message goes to or comes from."""
    message: str | None = None
    """The id that a send, its take, and what that starts or wakes have in common."""
    elapsed: float = 0.0
    """Seconds since the program began, less those for which it was stopped."""
    name: str | None = None
    other_name: str | None = None
    payload: str | None = None
    """What its message carries; or else the function that starts."""
    steps: tuple[Happening, ...] = ()
    """A "message" stands for these: its sending, its taking, and what it started or woke."""


class Untold(Record, event="untold"):
    """So many events came before those that are told at this stop."""

    count: int


class Value(Record, event="value"):
    name: str
    value: str
    type: str = ""
    handle: int = 0
    """Non-zero if it has children. Good until the program next moves."""
    size: int = 0
    """How many children."""
    expression: str | None = None
    """Names it in the frame it came from, if anything does."""


class Variables(Record, event="variables"):
    values: tuple[Value, ...]


class Display(Record, event="display"):
    number: int
    expression: str
    value: str


class Origin(Record):
    """`child` was started by `creator`, at `place`."""

    child: str
    creator: str | None
    place: Frame | None


class Chained(Record):
    """After a failure: from frame `first` on, the frames are those of a related exception."""

    first: int
    text: str


class Backtrace(Record, event="backtrace"):
    thread: str | None
    frames: tuple[Frame, ...]
    first: int
    total: int
    selected: int
    origins: tuple[Origin, ...]
    chain: tuple[Chained, ...] = ()
    names: Names = ()


class Selected(Record, event="selected"):
    focus: Focus
    place: Frame | None
    source: str | None
    name: str | None = None
    """The thread's."""


class Terms(Record):
    """A runtime's own words. An empty one means that it has no such thing."""

    runtime: str = "stackthreads"
    thread: str = "thread"
    stack: str = "stack"
    heap: str = "heap"


class Stack(Record, event="stack"):
    node: int
    threads: tuple[ThreadInfo, ...]
    """Top first."""
    terms: Terms = Terms()


class Heap(Record, event="heap"):
    node: int
    threads: tuple[ThreadInfo, ...]
    """Oldest first. Of very many, the oldest and the newest."""
    hidden: int = 0
    terms: Terms = Terms()


class Call(Record):
    thread: str
    method: str


class ObjectInfo(Record):
    name: str
    node: int
    holder: Call | None
    queue: tuple[Call, ...]
    queued: int
    fields: str = ""


class TimerInfo(Record):
    thread: str
    """A pid or, on an event loop, the name of a callback."""
    seconds: float


class MailboxInfo(Record):
    thread: str
    messages: tuple[str, ...]
    count: int


class Queues(Record, event="queues"):
    """The front of each queue, and its whole length."""

    node: int
    messages: tuple[MessageInfo, ...] = ()
    message_count: int = 0
    objects: tuple[ObjectInfo, ...] = ()
    """Only those that are held."""
    ready: tuple[str, ...] = ()
    """Pids and, on an event loop, the names of callbacks."""
    ready_count: int = 0
    timers: tuple[TimerInfo, ...] = ()
    timer_count: int = 0
    mailboxes: tuple[MailboxInfo, ...] = ()
    sockets: tuple[str, ...] = ()
    """What an event loop waits to read or write, in words."""
    socket_count: int = 0
    jobs: tuple[str, ...] = ()
    """Calls that this node has given to an executor, and that have not begun."""
    job_count: int = 0
    names: Names = ()


class NodeInfo(Record):
    index: int
    name: str
    creation: int | None
    """None if the node is lost."""
    stack: Stack
    heap: Heap
    queues: Queues
    os_pid: int | None = None
    running: bool = False
    """In non-stop mode: it has not been stopped."""
    terms: Terms = Terms()


class Nodes(Record, event="nodes"):
    nodes: tuple[NodeInfo, ...]
    current: int


class Objects(Record, event="objects"):
    objects: tuple[ObjectInfo, ...]
    hidden: int
    names: Names = ()


class ThreadGroup(Record):
    """Threads of one node, or OS threads, that stand at one place and wait for the same sort of thing."""

    threads: tuple[ThreadInfo, ...]
    count: int


class Threads(Record, event="threads"):
    groups: tuple[ThreadGroup, ...]
    total: int
    hidden: int
    current: str | None


class PidInfo(Record, event="pid"):
    pid: str
    node_name: str
    number: int
    serial: int
    creation: int
    bytes: str
    """In hexadecimal."""
    state: str
    name: str | None = None


class Breakpoint(Record, event="breakpoint"):
    number: int
    kind: Literal["break", "dprintf", "catch", "watch"]
    what: str
    """The location, event or expression, as it was typed."""
    places: tuple[Frame, ...] = ()
    condition: str | None = None
    thread: str | None = None
    """A pid, or the name of a thread."""
    node: int | None = None
    enabled: bool = True
    temporary: bool = False
    ignore: int = 0
    hits: int = 0
    commands: tuple[str, ...] = ()
    template: str | None = None
    """For dprintf: an expression whose value is the text to print."""
    anchors: tuple[tuple[str, tuple[Any, ...]], ...] = ()
    """For a watch: how an agent finds its module, and then each variable that it takes from a frame."""

    @property
    def needs_frame(self) -> bool:
        return len(self.anchors) > 1


class Breakpoints(Record, event="breakpoints"):
    breakpoints: tuple[Breakpoint, ...]


class Listing(Record, event="listing"):
    file: str
    path: str
    first: int
    lines: tuple[str, ...]
    current: int | None
    marked: tuple[int, ...]
