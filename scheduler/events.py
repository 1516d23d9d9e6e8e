"""What the hooks report. Events hold live objects: read them during the call, and change nothing."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar, dataclass_transform

from .kernel.wait import Cause as Cause

if TYPE_CHECKING:
    from .kernel.node import Node
    from .kernel.thread import Thread
    from .kernel.wait import Wait
    from .pid import Pid
    from .remote.message import Message

E = TypeVar("E")


@dataclass_transform(eq_default=False)
def event(cls: type[E]) -> type[E]:
    return dataclass(slots=True, eq=False, repr=False, match_args=False)(cls)


@event
class Event:
    node: Node

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={getattr(self, name)!r}" for name in self.__dataclass_fields__)
        return f"{type(self).__name__}({fields})"


@event
class Forked(Event):
    """`thread` called `future` or `spawn`, or a remote method. `child` may be on another node."""

    thread: Thread
    child: Pid
    function: Callable[..., Any]
    args: tuple[Any, ...]


@event
class Started(Event):
    """A new thread is on top of the stack, about to call `function`. `by` is its creator or request."""

    thread: Thread
    function: Callable[..., Any]
    by: Thread | Message | None


@event
class Deferred(Event):
    """A new thread found the stack full, and waits in the ready queue."""

    thread: Thread


@event
class Named(Event):
    """`thread` has been given a name: by `set_name`, or by `spawn` before it starts."""

    thread: Thread
    name: str


@event
class Touched(Event):
    """`thread` touches a future or channel. It will block unless the source is `ready`."""

    thread: Thread
    source: Wait
    ready: bool


@event
class Consumed(Event):
    """`thread` takes a value that waits in a channel. Unlike `Touched`, it costs futures nothing."""

    thread: Thread
    channel: Wait


@event
class Replied(Event):
    """`thread` is about to reply to a channel, or to put a value in it."""

    thread: Thread
    channel: Wait
    value: object


@event
class Mailed(Event):
    """`thread` is about to send to a mailbox."""

    thread: Thread
    to: Pid
    value: object


@event
class Receiving(Event):
    """`thread` called `receive`."""

    thread: Thread


@event
class Blocked(Event):
    """`thread` has spilled to the heap."""

    thread: Thread
    wait: Wait


@event
class Resumed(Event):
    """`thread` is back on top of the stack, about to go on from `wait`."""

    thread: Thread
    wait: Wait
    cause: Cause
    by: Thread | Message | None


@event
class Ended(Event):
    """`thread` has returned or raised. It stays on the stack while it wakes those who wait for it."""

    thread: Thread
    error: BaseException | None


@event
class Left(Event):
    """`thread` is off the stack, and whatever is beneath goes on."""

    thread: Thread
    ended: bool


@event
class Queued(Event):
    """An exclusive call of `thread` found `target` held by `holder`."""

    thread: Thread
    target: object
    method: str
    holder: Thread


@event
class Entered(Event):
    """An exclusive call of `thread` now holds `target`."""

    thread: Thread
    target: object
    method: str


@event
class Sent(Event):
    """A message is about to leave the node. `value` is its content before copying."""

    message: Message
    value: object


@event
class Taken(Event):
    """The node is about to handle a message."""

    message: Message


@event
class Handled(Event):
    """What a message started or woke has ended or blocked."""

    message: Message


@event
class Dropped(Event):
    """A value was sent to a dead or stale pid, or to a channel of a lost node."""

    to: object
    value: object


@event
class NodeLost(Event):
    """This node has learnt that node `lost` is gone."""

    lost: int


@event
class Opened(Event):
    """A node exists and has run nothing yet. Reported in the node's own process."""


@event
class Closed(Event):
    """The run is over. Reported on node 0."""


@event
class Fatal(Event):
    """`run` is going to raise `error`. Blocked threads have not been killed yet."""

    error: BaseException
    pid: Pid | None


KINDS: tuple[type[Event], ...] = tuple(
    kind for kind in list(globals().values()) if isinstance(kind, type) and Event in kind.__bases__
)
