"""What each node does when the run ends (rules 8 and 9 of the order of execution)."""

from __future__ import annotations

from math import inf
from typing import Any

from ..errors import RUN_ENDED, Killed
from ..kernel.node import Node
from ..kernel.stack import keep_for_ever
from ..pid import Pid
from ..remote.failures import portable
from ..remote.messenger import messenger_of
from ..tracebacks import report_unheard
from .base import transport_of


def kill_all(node: Node, daemons: float, others: float) -> int:
    """Mark every thread as killed, without running any, and return how many there are."""
    node.transport.ending = True
    transport_of(node).set_patience(daemons, others)
    if not node.has_threads():
        return 0
    known = node.spilled | {thread._id: thread for thread in node.stack()}
    threads = [thread for _, thread in sorted(known.items()) if not thread._has_value()]
    # Those in the ready queue come last: what they give back must find no thread left to wake.
    ready = {id(thread) for thread in node.ready}
    for thread in sorted(threads, key=lambda thread: id(thread) in ready):
        node.kill(thread, Killed(RUN_ENDED), "end of run")
    return len(threads)


def kill_for(node: Node, error: BaseException) -> None:
    """The run is aborted."""
    if isinstance(error, KeyboardInterrupt):
        from ..deadlock import keep_waits

        keep_waits(node)
    kill_all(node, -inf, -inf)


def failures(node: Node) -> tuple[list[tuple[Pid, Any]], set[int]]:
    """The failures that nobody touched here, and the ids of other nodes' failures that somebody did."""
    if not node.untouched:
        return [], messenger_of(node).seen
    local = 0 in node.transport.nodes
    untouched = [(pid, error if local else portable(error, pid)) for pid, error in node.untouched.values()]
    return untouched, messenger_of(node).seen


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
    messenger_of(node).references.unpin_all()


def abandon(node: Node, stack: object) -> None:
    """Leave a node's threads as they are, with no cleanup."""
    if node.has_threads():
        keep_for_ever((stack, node.stack(), list(node.spilled.values())))
