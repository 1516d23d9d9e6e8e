"""A read-only view of nodes and threads, for hook listeners and debuggers. Nothing here runs program code."""

from __future__ import annotations

import sys
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from types import FrameType
from typing import Any, Literal, NamedTuple, cast

from greenlet import getcurrent

from .ending import RUN_ENDED as RUN_ENDED
from .kernel.current import Frozen as Frozen
from .kernel.current import running_node as running_node
from .kernel.node import Node as Node
from .kernel.thread import Future as Future
from .kernel.thread import Thread as Thread
from .kernel.wait import NOTHING, Address, Ready, Reference, Source
from .kernel.wait import Wait as Wait
from .kernel.wait import WaitKind as WaitKind
from .pid import Pid as Pid
from .primitives.channel import Channel as Channel
from .primitives.objects import Concurrent as Concurrent
from .primitives.objects import QueuedCall, RemoteObject
from .primitives.objects import object_name as object_name
from .primitives.touch import AnyOf
from .remote.message import Message as Message
from .remote.messenger import ORIGIN
from .tracebacks import in_runtime as in_runtime
from .tracebacks import summarise as summarise

State = Literal["running", "stacked", "ready", "blocked", "ended"]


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
    return node.actor()


def parked_frames(node: Node) -> Iterator[FrameType]:
    """The frames of every stack of this process but the one that is running, the script's own included."""
    seen = set()
    for holder in (getcurrent(), *(other.greenlet for other in nodes(node))):
        while holder is not None and id(holder) not in seen:
            seen.add(id(holder))
            frame = holder.gr_frame
            while frame is not None:
                yield frame
                frame = frame.f_back
            holder = holder.parent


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
    return node.transport.inbox(node)


def timers(node: Node) -> tuple[int, Iterator[tuple[float, Thread]]]:
    """How many timers there are, and each one's deadline and thread, soonest first."""
    return node.timers.live, iter(node.timers)


def objects(node: Node, limit: int | None = None) -> list[Concurrent]:
    """The node's live concurrent objects, oldest first."""
    return list(islice(node.objects.values(), limit))


def object_at(node: Node, number: int) -> Concurrent | None:
    return node.objects.get(number)


def exported_channel(node: Node, number: int) -> Channel[Any] | None:
    """A channel of this node, if another node has heard of it."""
    channel: Channel[Any] | None = node.post.references.find(("channel", node.index, node.creation, number))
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
    return value if isinstance(value, BaseException) else cast(Any, value).error  # type: ignore[no-any-return]


def holding(target: Concurrent) -> Holding:
    gate = target._stackthreads_gate
    return Holding(gate.holder, gate.method, gate.queue.values() if gate.queue else ())


def find(node: Node, pid: Pid) -> Thread | None:
    if (pid.node, pid.creation) != (node.index, node.creation):
        return None
    return node.find(pid._id)


def node_of(thread: Thread) -> Node:
    return thread._node


def state(thread: Thread) -> State:
    node = thread._node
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
    return None if thread._ties is None or thread._ties.result_to is None else thread._ties.result_to[0]


def mailbox(thread: Thread) -> Collection[Any]:
    ties = thread._ties
    return (ties.mailbox.messages or ()) if ties is not None and ties.mailbox is not None else ()


def contents(channel: Channel[Any]) -> Collection[Any]:
    return channel._values or ()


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


def sources(wait: Wait) -> Sequence[Source]:
    """The futures and channels that a wait is for."""
    return wait.sources if isinstance(wait, AnyOf) else [wait] if isinstance(wait, (Future, Channel)) else []


def is_remote(value: object) -> bool:
    return type(value) is RemoteObject


def origin(error: BaseException) -> Pid | None:
    """The thread that raised the original, if `error` is a copy from another node."""
    pid: Pid | None = vars(error).get(ORIGIN)
    return pid


def queued_frame(thread: Thread) -> FrameType | None:
    """The frame of the exclusive method that a thread is queued for. It has run nothing yet."""
    wait = thread._wait.wait if isinstance(thread._wait, Ready) else thread._wait
    return getattr(wait.body, "cr_frame", None) if isinstance(wait, QueuedCall) else None


def unstarted(thread: Thread) -> Any:
    """The function of a thread that found the stack full, and has not started."""
    wait = thread._wait
    return wait.value[0] if isinstance(wait, Ready) and wait.wait is None else None


def frames(thread: Thread) -> list[FrameType]:
    """A thread's frames, innermost first, without the runtime's own; on the stack and in the heap alike."""
    if thread._has_value():
        return []
    root: Any = getattr(thread, "_root", None)
    if root is not None and root.cr_running:
        found = _stacked_frames(thread)
    else:
        found = _spilled_frames(root) if thread._wait is not None else []
    if (queued := queued_frame(thread)) is not None:
        found.insert(0, queued)
    return [frame for frame in found if not in_runtime(frame.f_code.co_filename)]


def innermost(thread: Thread) -> FrameType | None:
    """The frame that called a spilled thread's operation: `frames(thread)[0]`, unless it is the runtime's."""
    awaited: Any = thread._root
    caller = None
    try:
        while (inner := awaited.cr_await) is not None:
            caller, awaited = awaited, inner
    except AttributeError:
        return next(iter(frames(thread)), None)
    wait = thread._wait.wait if type(thread._wait) is Ready else thread._wait
    if type(wait) is QueuedCall:
        return queued_frame(thread)
    frame: FrameType | None = caller and caller.cr_frame
    return frame


def _spilled_frames(awaited: Any) -> list[FrameType]:
    found = []
    while awaited is not None:
        for prefix, link in ("cr", "cr_await"), ("gi", "gi_yieldfrom"), ("ag", "ag_await"):
            if (frame := getattr(awaited, f"{prefix}_frame", None)) is not None:
                found.append(frame)
                awaited = getattr(awaited, link)
                break
        else:
            awaited = _wrapped(awaited)
    return found[::-1]


def _wrapped(awaitable: object) -> object:
    """The coroutine or async generator inside `__await__()` or `asend()`, which no attribute gives."""
    import gc

    inside = (
        part for part in gc.get_referents(awaitable) if hasattr(part, "cr_frame") or hasattr(part, "ag_frame")
    )
    return next(inside, None)


def _stacked_frames(thread: Thread) -> list[FrameType]:
    node = thread._node
    roots = {getattr(other._root, "cr_frame", None): other for other in node.stack()}
    # A thread started inside an `except` block has a greenlet of its own, whose parent holds those beneath.
    current = getcurrent()
    holder = current if running_node() is node else node.greenlet
    found: list[FrameType] = []
    while holder is not None:
        frame = sys._getframe(1) if holder is current else holder.gr_frame
        while frame is not None:
            found.append(frame)
            if (owner := roots.get(frame)) is thread:
                return found
            if owner is not None:
                found = []
            frame = frame.f_back
        holder = holder.parent
    return []
