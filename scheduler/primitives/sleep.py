"""Time, yielding and polling."""

from __future__ import annotations

from collections.abc import Generator
from typing import Any

from ..kernel.current import current, here
from ..kernel.recursion import has_room
from ..kernel.thread import Thread
from ..kernel.wait import Ready, Wait, blocking, check_seconds


class _Sleep(Wait):
    _kind = "sleep"

    def _describe(self) -> str:
        return "a timer"


class _Yield(Ready):
    """One object serves every thread that yields, as its wait and as its place in the ready queue."""

    def __init__(self) -> None:
        super().__init__(self, None, "yield", None)

    def _enlist(self, thread: Thread) -> None:
        thread._node.ready.append(thread)

    def actor(self, thread: Thread) -> Thread:
        return thread


_SLEEP, _YIELD = _Sleep(), _Yield()


@blocking
def sleep(seconds: float) -> Generator[Wait, Any, None]:
    """Block for a time. `sleep(0)` goes to the back of the ready queue."""
    node = current.node
    node.fuel -= 1
    if node.fuel < 0:
        node.pause()
    if type(seconds) is not int and (type(seconds) is not float or seconds != seconds):  # saves a call
        check_seconds(seconds, "sleep()'s argument")
    if seconds > 0:
        node.timers.set(node.level.thread, node.transport.now() + seconds)
        yield _SLEEP
    else:
        yield _YIELD


def now() -> float:
    """Seconds since the run began. On `sim` the clock is virtual."""
    return here().readable.transport.now()


def poll() -> None:
    """Let messages, due timers and ready threads run on top of the caller, which stays on the stack."""
    node = here()
    has_room()
    node.take_incoming(node.transport.poll(node))
    if node.ready and node.can_stack():
        for _ in range(len(node.ready)):
            if node.ready:
                node.run_ready()
    if node.doomed:
        node.deliver_kill()
