"""`put`, which waits for room in a bounded channel."""

from __future__ import annotations

from collections.abc import Generator
from typing import Any, TypeVar

from ..errors import Timeout
from ..kernel.coroutines import blocking
from ..kernel.current import here
from ..kernel.markers import ELSEWHERE
from ..kernel.wait import Wait
from ..remote.messenger import node_down
from .channel import Channel, Offer, begin_put, offer_to
from .future import fork
from .objects import await_call
from .timing import check_seconds, set_timer

T = TypeVar("T")


@blocking
def put(channel: Channel[T], value: T, timeout: float | None = None) -> Generator[Wait, Any, None]:
    """`reply`, but it blocks while the channel is full. Those who wait get their turns oldest first.

    After `timeout` seconds it raises `Timeout`, and nothing is put. Zero means "only if there is room".
    """
    if timeout is not None:
        check_seconds(timeout, "timeout")
    offer = begin_put(channel, value)
    if offer is None:
        return
    if offer is ELSEWHERE:
        accepted = yield from _put_remotely(channel, value, timeout)  # type: ignore[misc]
    elif timeout is None:
        yield offer
        return
    else:
        accepted = yield from _await_room(offer, timeout)  # type: ignore[misc]
    if not accepted:
        raise Timeout(f"{channel._describe()} had no room within {timeout} seconds")


@blocking
def _await_room(offer: Offer, timeout: float | None) -> Generator[Wait, Any, bool]:
    if timeout is not None:
        if timeout <= 0:
            offer._withdraw(None)
            return False
        set_timer(here(), timeout)
    yield offer
    return offer.accepted


async def _put_remotely(channel: Channel[T], value: T, timeout: float | None) -> bool:
    """A thread at the channel's home does the waiting, so one node decides between room and the timeout."""
    node, home = here(), channel._address()
    if not node.transport.reachable(home.node, home.creation):
        raise node_down(home.node)
    extras = node.level.thread._extras
    args = channel, value, timeout, extras is not None and extras.daemon
    return bool(await await_call(node, fork(node, put_at_home, args, home.node)))


async def put_at_home(channel: Channel[T], value: T, timeout: float | None, daemon: bool) -> bool:
    node = here()
    node.level.thread._own_extras().daemon = daemon
    offer = offer_to(node, channel, value)
    return offer is None or await _await_room(offer, timeout)
