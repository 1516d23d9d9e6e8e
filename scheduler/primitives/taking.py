# cython: binding=False, always_allow_keywords=False
"""What `touch` does before it blocks."""

from __future__ import annotations

from typing import Any

from ..kernel import tracepoints
from ..kernel.current import operate, running_node
from ..kernel.markers import ELSEWHERE, NOTHING
from ..kernel.node import Node
from ..kernel.thread import Future
from ..kernel.wait import ValueSource
from .channel import Channel


def begin_touch(given: object) -> Any:
    """Gives what `take_from` does, or `ELSEWHERE` for anything but a future or channel of this node."""
    if type(given) is Future:
        future = given
        if future._value is not NOTHING:  # no operation, so it works anywhere, even after the run
            if tracepoints.touched is not None and (node := running_node()) and node.level.height:
                return take_from(node, future)
            return future._value
    node = operate()
    if not isinstance(given, (Channel, Future)):
        return ELSEWHERE
    source = given
    return take_from(node, source) if source._node is node else ELSEWHERE


def take_from(node: Node, source: ValueSource) -> Any:
    """Report a touch, and give the value, or `NOTHING` if there is none yet."""
    ready = source._has_value()
    if tracepoints.touched is not None:
        tracepoints.touched(node, node.level.thread, source, ready)
    if not ready:
        return NOTHING
    if tracepoints.consumed is not None and isinstance(source, Channel):
        tracepoints.consumed(node, node.level.thread, source)
    return source._take()
