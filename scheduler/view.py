"""A read-only view of nodes and threads, for hook listeners and debuggers. Nothing here runs program code."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, cast

from .compiled import IS_COMPILED
from .errors import RUN_ENDED as RUN_ENDED
from .exception_state import attributes_of
from .kernel.current import Frozen as Frozen
from .kernel.current import running_node as running_node
from .kernel.markers import NOTHING
from .kernel.node import Node as Node
from .kernel.reference import Address, Reference
from .kernel.thread import Future as Future
from .kernel.thread import Thread as Thread
from .kernel.wait import Ready, ValueSource
from .kernel.wait import Wait as Wait
from .kernel.wait import WaitKind as WaitKind
from .pid import Pid as Pid
from .primitives.channel import Channel as Channel
from .primitives.channel import Offer
from .primitives.down import Down as Down
from .primitives.gate import QueuedCall
from .primitives.gate import object_name as object_name
from .primitives.objects import Concurrent as Concurrent
from .primitives.objects import RemoteObject
from .primitives.touch import AnyOf
from .remote.failures import ORIGIN, PortableError
from .remote.message import Message as Message
from .remote.messenger import messenger_of
from .remote.refcounts import references_of
from .thread_frames import frames as frames
from .thread_frames import innermost as innermost
from .thread_frames import parked_frames as parked_frames
from .thread_frames import queued_frame as queued_frame
from .tracebacks import in_runtime as in_runtime
from .tracebacks import summarise as summarise
from .transports.asyncio_loop import AsyncioCall
from .transports.base import transport_of

if TYPE_CHECKING:
    from asyncio import Task

State = Literal["running", "stacked", "ready", "blocked", "ended"]

OPERATION_FRAMES, STARTING_FRAMES = (0, 0) if IS_COMPILED else (2, 4)
"""The runtime has at least so many frames between an operation's caller and a listener, which can skip them.

The second is for `Started`, of a thread that runs at once.
"""


class Holding(NamedTuple):
    """Who is inside an object's exclusive methods, and who is queued."""

    holder: Thread | None
    method: str
    queue: Collection[QueuedCall]


def nodes(node: Node) -> list[Node]:
    """The live nodes that share a process with `node`."""
    return [other for _, other in sorted(node.transport.nodes.items())]


def node_at(node: Node, index: int) -> Node | None:
    """Node `index`, if it is alive and shares a process with `node`."""
    return node.transport.nodes.get(index)


def creations(node: Node) -> list[int | None]:
    """The creation of every node of the cluster; None for a lost one."""
    transport = node.transport
    return [None if index in transport.down else value for index, value in enumerate(transport.creations)]


def pid_at(node: Node, index: int, thread_id: int) -> Pid:
    """The pid of an id, which packs number and serial, on the present creation of node `index`."""
    return Pid.of(node.transport.names[index], thread_id, node.transport.creations[index])


def id_of(pid: Pid) -> int:
    """The `Thread.id` of the thread that a pid names."""
    return pid._id


def names(node: Node) -> list[str]:
    """The name of every node of the cluster."""
    return node.transport.names


def transport_name(node: Node) -> str:
    return node.transport.name


def is_simulated(node: Node) -> bool:
    """Whether all the nodes share this process, take turns, and follow a virtual clock."""
    return node.transport.name == "sim"


def is_ending(node: Node) -> bool:
    """Whether the run is over, and only the killing of its last threads is left."""
    return node.transport.ending


def actor(node: Node) -> Thread | Message | None:
    """The message that the node is handling, or else the thread on top."""
    return node.actor()  # type: ignore[return-value]  # the kernel does not know what a message is


def clock(node: Node) -> float:
    return node.transport.now()


def stack(node: Node) -> Sequence[Thread]:
    """The stacked threads, bottom first."""
    return node.stack()


def top(node: Node) -> Thread | None:
    return node.level.thread


class heap(Collection[Thread]):
    """The spilled threads, ready ones included. They are in the order of spilling if `Blocked` is heard."""

    def __init__(self, node: Node) -> None:
        self._spilled = node.spilled
        self._stacked = {thread._id for thread in node.stack() if thread._id in node.spilled}

    def __len__(self) -> int:
        return len(self._spilled) - len(self._stacked)

    def __contains__(self, thread: Any) -> bool:
        return thread._id not in self._stacked and self._spilled.get(thread._id) is thread

    def __iter__(self) -> Iterator[Thread]:
        return self._unstacked(iter(self._spilled.values()))

    def __reversed__(self) -> Iterator[Thread]:
        return self._unstacked(reversed(self._spilled.values()))

    def _unstacked(self, threads: Iterator[Thread]) -> Iterator[Thread]:
        return (thread for thread in threads if thread._id not in self._stacked) if self._stacked else threads


def ready(node: Node) -> Collection[Thread]:
    return node.ready


def inbox(node: Node) -> Collection[Message]:
    """Messages that have been sent to the node and not yet taken, oldest first."""
    return transport_of(node).inbox(node)


def arriving(node: Node) -> Message | None:
    """The message that `Taken` is announcing, which has left the inbox and has done nothing yet."""
    return messenger_of(node).arriving


def timers(node: Node) -> tuple[int, Iterator[tuple[float, Thread]]]:
    """How many timers there are, and each one's deadline and thread, soonest first."""
    return node.timers.live, iter(node.timers)


def objects(node: Node, limit: int | None = None) -> list[Concurrent]:
    """The node's live concurrent objects, oldest first."""
    return cast(list[Concurrent], list(islice(node.objects.values(), limit)))


def object_at(node: Node, number: int) -> Concurrent | None:
    return cast("Concurrent | None", node.objects.get(number))


def exported_channel(node: Node, number: int) -> Channel[Any] | None:
    """A channel of this node, if another node has heard of it."""
    channel: Channel[Any] | None = references_of(node).find(("channel", node.index, node.creation, number))
    return channel


def address(reference: Reference) -> Address:
    """The kind, node, creation and number of a future, channel or object."""
    return reference.__reference__()[1]


def channel_number(channel: Channel[Any]) -> tuple[int, int]:
    """The node that a channel lives on, and its number there."""
    home = address(channel)
    return home.node, home.number


def target_thread(message: Message) -> int | None:
    """The id of the thread that a message starts, is addressed to, or (for "result") brings the result of."""
    if message.kind in ("future", "spawn", "result"):
        return int(message.target[0])
    return message.target if message.kind in ("send", "down", "kill") else None


def target_channel(message: Message) -> tuple[int, int] | None:
    """The `channel_number` of the channel that a "reply" is for."""
    return (message.target[1], message.target[3]) if message.kind == "reply" else None


def is_failure(message: Message) -> bool:
    """Whether a "result" or "value" carries an exception."""
    return message.kind in ("result", "value") and not message.target[1]


def sent_error(value: object) -> BaseException:
    """The exception in the `Sent.value` of a message for which `is_failure` is true."""
    return value.error if isinstance(value, PortableError) else cast(BaseException, value)


def holding(target: Concurrent) -> Holding:
    gate = target._stackthreads_gate
    return Holding(gate.holder, gate.method, gate.queue.values() if gate.queue else ())


def find(node: Node, pid: Pid) -> Thread | None:
    if (pid.node, pid.creation) != (node.index, node.creation):
        return None
    return node.find(pid._id)


def node_of(thread: Thread) -> Node:
    return thread._node  # type: ignore[return-value]  # a thread knows only a part of its node


def state(thread: Thread) -> State:
    node = node_of(thread)
    if thread._has_value():
        return "ended"
    if node.level.thread is thread:
        return "running"
    if thread._wait is not None:
        return "ready" if isinstance(thread._wait, Ready) else "blocked"
    return "stacked" if node.level.height else "ended"


def outcome(thread: Thread) -> tuple[bool, Any, BaseException | None]:
    """Whether a thread or future has ended, its value, and its exception."""
    return thread._has_value(), None if thread._value is NOTHING else thread._value, thread._error()


def result_node(thread: Thread) -> int | None:
    """The other node that the thread's result goes to, if any."""
    return None if thread._extras is None or thread._extras.result_to is None else thread._extras.result_to[0]


def mailbox(thread: Thread) -> Collection[Any]:
    extras = thread._extras
    return (extras.mailbox.messages or ()) if extras is not None and extras.mailbox is not None else ()


def contents(channel: Channel[Any]) -> Collection[Any]:
    return channel._values or ()


def capacity(channel: Channel[Any]) -> int | None:
    """The bound of a channel of this node, if it has one."""
    return None if channel._room is None else channel._room.capacity


def name(thread: Thread) -> str | None:
    return None if thread._extras is None else thread._extras.name


def wait_of(thread: Thread) -> Wait | None:
    return thread._wait


def has_timeout(thread: Thread) -> bool:
    """Whether a timer will end the thread's wait: it sleeps, or gave a `timeout`."""
    return thread._timer is not None


def wait_kind(wait: Wait) -> WaitKind:
    return wait._kind


def describe(wait: Wait) -> str:
    """What is waited for, in words that follow "waits for"."""
    return wait._describe()


def depends_on(wait: Wait) -> tuple[Pid, ...]:
    return wait._depends_on()


def sources(wait: Wait) -> Sequence[ValueSource]:
    """The futures and channels that a wait is for."""
    if isinstance(wait, Offer):
        return [wait.channel]
    return wait.sources if isinstance(wait, AnyOf) else [wait] if isinstance(wait, (Future, Channel)) else []


def asyncio_task(wait: Wait) -> Task[Any] | None:
    """The task that a `from_asyncio` waits for."""
    return wait.task if isinstance(wait, AsyncioCall) else None


def is_remote(value: object) -> bool:
    return type(value) is RemoteObject


def origin(error: BaseException) -> Pid | None:
    """The thread that raised the original, if `error` is a copy from another node."""
    pid: Pid | None = attributes_of(error).get(ORIGIN)
    return pid


def unstarted(thread: Thread) -> Any:
    """The function of a thread that found the stack full, and has not started."""
    wait = thread._wait
    return wait.value[0] if isinstance(wait, Ready) and wait.wait is None else None
