"""The two waits that are written in C and use no lock of Python's: a simple queue's `get`, and `join`."""

from __future__ import annotations

import _thread
from collections.abc import Callable
from typing import Any

from ..patches import Patches, hide_frame
from ..resources import PUT, TAKEN, Resources
from .blocking import Blocking, seconds_of
from .waits import Blocker


def _seconds(blocking: Any, timeout: Any) -> float | None:
    """For the calls to which None means no limit, and -1 does not."""
    return seconds_of(blocking) if timeout is None else seconds_of(blocking, timeout) or 0


def patch_join(patches: Patches, blocking: Blocking) -> None:
    """Before Python 3.13, `join` waits for a lock."""

    def joining(original: Callable[..., None]) -> Callable[..., None]:
        def join(handle: Any, timeout: Any = None, /) -> None:
            def attempt(most: float) -> bool:
                original(handle, most)
                return bool(handle.is_done())

            try:
                if (seconds := _seconds(True, timeout)) == 0:
                    original(handle, timeout)
                elif not attempt(0):
                    blocking.block(Blocker(handle, "thread", attempt, lambda: not handle.is_done()), seconds)
            except BaseException as error:
                hide_frame(error)
                raise

        return join

    patches.wrap(getattr(_thread, "_ThreadHandle", None), "join", joining)


def patch_simple_queue(queue: Any, patches: Patches, blocking: Blocking, resources: Resources) -> None:
    is_empty = queue.SimpleQueue.empty

    def getting(original: Callable[..., Any]) -> Callable[..., Any]:
        def get(self: Any, /, block: Any = True, timeout: Any = None) -> Any:
            taken = []

            def attempt(most: float) -> bool:
                try:
                    taken.append(original(self, True, most))
                except queue.Empty:
                    return False
                return True

            try:
                if (seconds := _seconds(block, timeout)) == 0:
                    taken.append(original(self, block, timeout))
                elif not attempt(0):
                    blocking.block(Blocker(self, "item", attempt, lambda: is_empty(self)), seconds)
                if not taken:
                    raise queue.Empty
            except BaseException as error:
                hide_frame(error)
                raise
            resources.use(self, "queue", TAKEN)
            return taken.pop()

        return get

    def putting(original: Callable[..., None]) -> Callable[..., None]:
        def put(self: Any, /, *args: Any, **named: Any) -> None:
            try:
                resources.use(self, "queue", PUT)
                blocking.announce(self)
                original(self, *args, **named)
            except BaseException as error:
                hide_frame(error)
                raise
            blocking.stir(self)

        return put

    patches.wrap(queue.SimpleQueue, "get", getting)
    patches.wrap(queue.SimpleQueue, "put", putting)
    patches.wrap(queue.SimpleQueue, "put_nowait", putting)
