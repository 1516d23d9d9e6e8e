# cython: binding=False, always_allow_keywords=False
"""Timeouts, and what `sleep` does before it blocks."""

from __future__ import annotations

from ..kernel.current import operate
from ..kernel.node import Node
from ..kernel.thread import Thread
from ..kernel.wait import Ready, Wait


class _Sleep(Wait):
    _kind = "sleep"

    def _describe(self) -> str:
        return "a timer"


class _Yield(Ready):
    """One object serves every thread that yields, as its wait and as its place in the ready queue."""

    def __init__(self) -> None:
        Ready.__init__(self, self, None, "yield", None)

    def _enlist(self, thread: Thread) -> None:
        thread._node.ready.append(thread)

    def actor(self, thread: Thread) -> Thread:
        return thread


_SLEEP, _YIELD = _Sleep(), _Yield()


def check_seconds(seconds: float, name: str) -> None:
    if not isinstance(seconds, (int, float)):
        raise TypeError(f"{name} must be a number of seconds, not {seconds!r}")
    if seconds != seconds:
        raise ValueError(f"{name} must be a number of seconds, not NaN")


def set_timer(node: Node, seconds: float) -> None:
    """Limit the wait that the top thread is about to yield."""
    node.timers.set(node.level.thread, node.transport.now() + seconds)


def begin_sleep(seconds: float) -> Wait:
    node = operate()
    check_seconds(seconds, "sleep()'s argument")
    if seconds <= 0:
        return _YIELD
    set_timer(node, seconds)
    return _SLEEP
