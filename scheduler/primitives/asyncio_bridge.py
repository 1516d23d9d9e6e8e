"""`from_asyncio`: waiting for sockets, subprocesses and asyncio libraries."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Generator
from typing import Any, TypeVar, TypeVarTuple

from ..kernel.coroutines import blocking
from ..kernel.current import operate
from ..kernel.stack import check_room
from ..kernel.wait import Wait
from .future import check_callable

T = TypeVar("T")
Args = TypeVarTuple("Args")


@blocking
def from_asyncio(fn: Callable[[*Args], Awaitable[T]], /, *args: *Args) -> Generator[Wait, Any, T]:
    """Call an async function on an asyncio loop, and wait for it while other threads run."""
    node = operate()
    check_callable(fn, "from_asyncio")
    check_room()
    wait, outcome = node.transport.call_asyncio(node, fn, args)
    yield wait
    result: T = outcome()
    return result
