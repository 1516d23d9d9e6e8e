"""What each node does when the run ends (rules 8 and 9 of the order of execution)."""

from __future__ import annotations

import ctypes
import sys
from typing import TYPE_CHECKING, Any

from .errors import Killed
from .remote.messenger import portable

if TYPE_CHECKING:
    from .kernel.node import Node
    from .pid import Pid

RUN_ENDED = "the run has ended"


def set_patience(node: Node, daemons: float, others: float) -> None:
    """Wait this many more seconds for the timers and asyncio calls of daemons, and of other threads."""
    transport = node.transport
    now = transport.now()
    transport.daemons_until, transport.others_until = now + daemons, now + others


def kill_all(node: Node, daemons: float, others: float) -> int:
    """Mark every thread as killed, without running any, and return how many there are."""
    node.transport.ending = True
    set_patience(node, daemons, others)
    if not node.has_threads():
        return 0
    known = node.spilled | {thread._id: thread for thread in node.stack()}
    threads = [thread for _, thread in sorted(known.items()) if not thread._has_value()]
    # Those in the ready queue come last: what they give back must find no thread left to wake.
    ready = {id(thread) for thread in node.ready}
    for thread in sorted(threads, key=lambda thread: id(thread) in ready):
        node.kill(thread, Killed(RUN_ENDED), "end of run")
    return len(threads)


def failures(node: Node) -> tuple[list[tuple[Pid, Any]], set[int]]:
    """The failures that nobody touched here, and the ids of other nodes' failures that somebody did."""
    if not node.untouched:
        return [], node.post.seen
    local = 0 in node.transport.nodes
    untouched = [(pid, error if local else portable(error, pid)) for pid, error in node.untouched.values()]
    return untouched, node.post.seen


def report_unheard(pid: Pid, failure: BaseException) -> None:
    """A failure has killed the last of a group of linked threads, and nobody was watching."""
    from .tracebacks import summarise

    print(f"{pid} was killed by the failure of a linked thread:", file=sys.stderr)
    sys.stderr.writelines(summarise(failure).format())


def report_unheard_futures(node: Node, seen: set[int]) -> None:
    for pid, failure in node.unheard.values():
        if pid._id not in seen:
            report_unheard(pid, failure)


def dispose(node: Node) -> None:
    """Let go of a node's stack when the run is over."""
    node.level.close()
    if node.has_threads():
        abandon(node, node.greenlet)
    elif node.greenlet:
        node.greenlet.throw()
    node.greenlet = None


def abandon(node: Node, stack: object) -> None:
    """Keep a node's threads for ever: Python would run their `finally` blocks if it freed them."""
    if node.has_threads():
        ctypes.pythonapi.Py_IncRef(ctypes.py_object((stack, node.stack(), list(node.spilled.values()))))
