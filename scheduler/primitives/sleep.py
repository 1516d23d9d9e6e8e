"""Time, yielding and polling."""

from __future__ import annotations

from collections.abc import Generator
from typing import Any

from ..kernel.coroutines import blocking
from ..kernel.current import here, readable_node
from ..kernel.stack import check_room
from ..kernel.wait import Wait
from .timing import begin_sleep


@blocking
def sleep(seconds: float) -> Generator[Wait, Any, None]:
    """Block for a time. `sleep(0)` goes to the back of the ready queue."""
    yield begin_sleep(seconds)


def now() -> float:
    """Seconds since the run began. On `sim` the clock is virtual."""
    return readable_node().transport.now()


def poll() -> None:
    """Let messages, due timers and ready threads run on top of the caller, which stays on the stack."""
    node = here()
    check_room()
    node.take_incoming(node.transport.poll(node))
    if node.ready and node.can_stack():
        for _ in range(len(node.ready)):
            if node.ready:
                node.run_ready()
    if node.doomed:
        node.deliver_kill()
