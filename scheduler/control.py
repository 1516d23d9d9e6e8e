"""The few changes that a debugger may make to a program that it holds stopped.

`stop_node` and `restart_node` run no thread and switch no stack, so they are safe inside a hook, a trace
function or a signal handler. Threads learn of the loss when the program goes on.
"""

from __future__ import annotations

import sys
from typing import cast

from .deadlock import explain
from .kernel.node import Node
from .pid import Pid
from .primitives.cluster import check_stoppable as check_stoppable
from .remote.message import Message
from .remote.messenger import messenger_of
from .transports.base import transport_of
from .transports.sim.transport import SimTransport
from .view import arriving


def stop_node(node: Node, index: int) -> None:
    """Lose node `index` of the cluster that `node` belongs to. Raises ValueError for node 0 or no node."""
    check_stoppable(node, index)
    transport_of(node).stop(node, index)


def restart_node(node: Node, index: int) -> None:
    """Start node `index` afresh. Raises as `stop_node` does, and RuntimeError on `mpi`, which cannot."""
    check_stoppable(node, index)
    transport_of(node).restart(node, index)


def check_droppable(node: Node, message: Message) -> None:
    """Raise the ValueError that `drop_message` would."""
    transport = transport_of(node)
    if not isinstance(transport, SimTransport):
        raise ValueError("a message can be dropped only on sim")
    if message.kind not in ("send", "reply"):
        raise ValueError("only a send or a reply can be dropped; the rest is lost only with its node")
    dest = transport.nodes.get(message.dest)
    if dest is None or (message is not arriving(dest) and message not in transport.inbox(dest)):
        raise ValueError("that message has been taken")


def drop_message(node: Node, message: Message) -> None:
    """Lose a message that is on its way, or that `Taken` is announcing. Raises ValueError if it cannot be."""
    check_droppable(node, message)
    transport = cast(SimTransport, transport_of(node))
    if message is arriving(dest := transport.nodes[message.dest]):
        messenger_of(dest).arriving = None
    else:
        transport.drop(message)


def abort(node: Node, error: BaseException) -> None:
    """End the run at once: `Fatal` is reported, every thread is killed, and `run` raises `error`."""
    transport_of(node).abort(node, error, None)


def explain_waits(node: Node, pid: Pid) -> list[str]:
    """Lines that follow the waits from a thread, and then name the other blocked threads. For `sim` only."""
    return explain(transport_of(node), pid).splitlines()[1:]


def go_on(node: Node) -> None:
    """Call this last when a stop ends. If the held node is the one that was lost, it never returns.

    Without it, that node would run on as far as its next runtime operation.
    """
    # Python suspends tracing inside a trace function, and would not resume it if the stack were left there.
    sys.call_tracing(transport_of(node).leave_if_lost, ())


def discount(node: Node, seconds: float) -> None:
    """Keep the time for which the process was held off its clock, so that a stop fires no timeout."""
    transport_of(node).stood_still += seconds


def skip_waits(node: Node, skip: bool) -> None:
    """Have the clock of `sim` jump to its timers without really waiting, whatever the run asked for."""
    transport_of(node).skips_waits = skip
