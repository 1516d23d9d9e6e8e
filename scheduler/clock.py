"""Time, yielding and polling."""

from __future__ import annotations

from collections.abc import Generator
from typing import Any

from .headroom import has_room
from .here import here
from .node import MAX_STACKED
from .thread import Thread
from .waiting import Wait, blocking, check_seconds


class _Sleep(Wait):
    def _describe(self) -> str:
        return "a timer"


class _Yield(Wait):
    def _enlist(self, thread: Thread) -> None:
        thread._node.make_ready(thread, None, "yield")

    def _describe(self) -> str:
        return "its turn in the ready queue"


_SLEEP, _YIELD = _Sleep(), _Yield()


@blocking
def sleep(seconds: float) -> Generator[Wait, Any, None]:
    """Block for a time. `sleep(0)` goes to the back of the ready queue."""
    node = here.node
    node.fuel -= 1
    if node.fuel < 0:
        node.pause()
    if type(seconds) is not int:  # spares sleep(0) the call
        check_seconds(seconds, "sleep()'s argument")
    if seconds > 0:
        node.timers.set(node.stack[-1], node.transport.now() + seconds)
        yield _SLEEP
    else:
        yield _YIELD


def now() -> float:
    """Seconds since the run began. On `sim` the clock is virtual."""
    return here.node.readable.transport.now()


def poll() -> None:
    """Let messages, due timers and ready threads run on top of the caller, which stays on the stack."""
    node = here.node
    room = has_room()
    node.take_incoming(node.transport.poll(node))
    if room and len(node.stack) < MAX_STACKED:
        for _ in range(len(node.ready)):
            if node.ready:
                node.run_ready()
    if node.doomed:
        node.deliver_kill()
