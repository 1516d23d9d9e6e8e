"""Where code runs, and losing and restarting nodes."""

from __future__ import annotations

from ..kernel.current import here, readable_node
from ..kernel.node import Node
from ..kernel.stack import check_room


def this_node() -> int:
    """The index of the node that runs the caller."""
    return readable_node().index


def node_count() -> int:
    """How many nodes the run has, lost ones included."""
    return readable_node().transport.count


def stop_node(index: int) -> None:
    """Lose a node as in a power cut: its threads run no cleanup."""
    node = here()
    check_stoppable(node, index)
    check_room()
    node.transport.stop(node, index)
    node.transport.leave_if_lost()


def restart_node(index: int) -> None:
    """Start a node afresh, empty and with a new creation. One that is running is stopped first."""
    node = here()
    check_stoppable(node, index)
    check_room()
    node.transport.restart(node, index)
    node.transport.leave_if_lost()


def check_node(node: Node, index: int) -> None:
    count = node.transport.count
    if not isinstance(index, int) or isinstance(index, bool):
        raise TypeError(f"a node is named by its index, such as on=1, not by {index!r}")
    if not 0 <= index < count:
        have = "only node 0" if count == 1 else f"nodes 0 to {count - 1}"
        advice = f"; write run(main, nodes={index + 1}) for more" if index > 0 else ""
        raise ValueError(f"there is no node {index}: this run has {have}{advice}")


def check_stoppable(node: Node, index: int) -> None:
    check_node(node, index)
    if index == 0:
        raise ValueError("node 0 runs main, and cannot be stopped or restarted")
