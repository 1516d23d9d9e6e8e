"""Finding a thread's frames, on a stack or in the heap, from any OS thread. `view` exports these."""

import sys
from collections.abc import Iterator
from threading import get_ident
from types import FrameType
from typing import Any, cast

from greenlet import getcurrent

from .kernel.current import running_node
from .kernel.node import Node
from .kernel.thread import Thread
from .kernel.wait import Ready
from .primitives.gate import QueuedCall
from .tracebacks import in_runtime
from .transports.base import transport_of


def queued_frame(thread: Thread) -> FrameType | None:
    """The frame of the exclusive method that a thread is queued for. It has run nothing yet."""
    wait = thread._wait.wait if isinstance(thread._wait, Ready) else thread._wait
    return getattr(wait.body, "cr_frame", None) if isinstance(wait, QueuedCall) else None


def frames(thread: Thread) -> list[FrameType]:
    """A thread's frames, innermost first, without the runtime's own; on the stack and in the heap alike."""
    if thread._has_value():
        return []
    root: Any = thread._root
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


def parked_frames(node: Node) -> Iterator[FrameType]:
    """The frames of every stack of the run but the one that is running, the script's own included."""
    transport = transport_of(node)
    holders = [holder for other in transport.nodes.values() for holder in _greenlets(other)]
    seen = set()
    for holder in [getcurrent(), *holders]:
        while holder is not None and id(holder) not in seen:
            seen.add(id(holder))
            yield from _outwards(holder.gr_frame)
            holder = holder.parent


def _stacked_frames(thread: Thread) -> list[FrameType]:
    node = cast(Node, thread._node)
    roots = {getattr(other._root, "cr_frame", None): other for other in node.stack()}
    for stack in _stacks(node):
        found: list[FrameType] = []
        for frame in stack:
            found.append(frame)
            if (owner := roots.get(frame)) is thread:
                return found
            if owner is not None:
                found = []
    return []


def _stacks(node: Node) -> Iterator[Iterator[FrameType]]:
    """Wherever the node's stacked threads may be, the likeliest place first."""
    os_thread = transport_of(node).os_thread
    if os_thread != get_ident():
        yield _outwards(sys._current_frames().get(os_thread))
    elif running_node() is node:
        yield _with_parents(getcurrent())
    yield from map(_with_parents, _greenlets(node))


def _greenlets(node: Node) -> Iterator[Any]:
    """A thread started inside an `except` block has one of its own, whose parent holds those beneath."""
    yield node.greenlet
    level = node.level
    while level.below is not None:
        yield level.screen
        level = level.below


def _with_parents(holder: Any) -> Iterator[FrameType]:
    while holder is not None:
        yield from _outwards(sys._getframe(1) if holder is getcurrent() else holder.gr_frame)
        holder = holder.parent


def _outwards(frame: FrameType | None) -> Iterator[FrameType]:
    while frame is not None:
        yield frame
        frame = frame.f_back
