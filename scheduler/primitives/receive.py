"""Selective `receive`."""

from __future__ import annotations

from collections.abc import Callable, Generator
from typing import Any

from ..errors import Timeout
from ..kernel.coroutines import blocking
from ..kernel.current import here
from ..kernel.markers import NOTHING
from ..kernel.wait import Wait
from .mailbox import begin_receive, own_mailbox
from .timing import check_seconds, set_timer


@blocking
def receive(
    match: Callable[[Any], object] | None = None, timeout: float | None = None
) -> Generator[Wait, Any, Any]:
    """Take the oldest message that `match` accepts, leaving the rest in order. Blocks until there is one."""
    message = begin_receive(match)
    if message is not NOTHING:
        return message
    if timeout is None:
        return (yield own_mailbox())
    check_seconds(timeout, "timeout")
    if timeout > 0:
        set_timer(here(), timeout)
        if (message := (yield own_mailbox())) is not NOTHING:
            return message
    pid = here().level.thread.pid
    raise Timeout(f"{pid} did not receive {own_mailbox()._describe()} within {timeout} seconds")
