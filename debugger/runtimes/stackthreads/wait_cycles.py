"""Telling a deadlock from a long run, when a heartbeat has kept a search's run going to its step limit."""

from __future__ import annotations

from itertools import takewhile
from typing import Any

from ....scheduler import control, view
from ....scheduler.errors import Deadlock
from ..cycles import CycleFinder
from .threads import StackThread

_NO_AGENT: Any = None  # following waits needs none


def deadlock_beside_others(node: view.Node) -> Deadlock | None:
    """None unless threads wait for each other in a cycle, and `main` has not ended."""
    nodes = view.nodes(node)
    if view.find(nodes[0], view.pid_at(node, 0, 1)) is None:
        return None
    cycle = CycleFinder().find(StackThread(_NO_AGENT, each) for other in nodes for each in view.heap(other))
    if cycle is None or not isinstance(first := cycle[0], StackThread):
        return None
    waits = takewhile(lambda line: line.startswith(" "), control.explain_waits(node, first.thread.pid))
    return Deadlock("\n".join(["these threads wait for each other in a cycle, while others go on:", *waits]))
