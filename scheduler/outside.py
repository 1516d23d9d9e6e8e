"""`from_asyncio`: waiting for sockets, subprocesses and asyncio libraries.

The loop runs in the nodes' own OS thread, whenever the transport waits or polls. This module imports
asyncio only when it is first used.
"""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Generator, Iterable
from typing import TYPE_CHECKING, Any, TypeVar, TypeVarTuple

from .futures import check_callable
from .here import Frozen, here
from .thread import Thread
from .waiting import Wait, blocking

if TYPE_CHECKING:
    import asyncio

T = TypeVar("T")
Args = TypeVarTuple("Args")

_IN_LOOP = (
    "a function run by from_asyncio cannot call the runtime: return the value, and use it in the thread"
)


class Outside:
    """One process's asyncio loop, and the threads that wait for it."""

    def __init__(self) -> None:
        import asyncio

        self._runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
        self.loop = self._runner.get_loop()
        self.waiting: dict[AsyncioCall, Thread] = {}
        self._waiting_for_news = False

    def pending(self, daemons: bool) -> bool:
        """Whether a thread waits for the loop. Daemon threads count only if `daemons`."""
        return any(daemons or not (t._ties and t._ties.daemon) for t in self.waiting.values())

    def wait(
        self, seconds: float | None, descriptors: Iterable[int] = (), writable: Iterable[int] = ()
    ) -> None:
        """Run the loop until a call ends, a descriptor is ready or the time is up. Zero runs one round."""
        loop = self.loop
        descriptors, writable = list(descriptors), list(writable)
        for descriptor in descriptors:
            loop.add_reader(descriptor, loop.stop)
        for descriptor in writable:
            loop.add_writer(descriptor, loop.stop)
        alarm = None if seconds is None else loop.call_later(max(seconds, 0), loop.stop)
        self._waiting_for_news = True
        try:
            with Frozen(_IN_LOOP):
                loop.run_forever()
        finally:
            self._waiting_for_news = False
            if alarm is not None:
                alarm.cancel()
            for descriptor in descriptors:
                loop.remove_reader(descriptor)
            for descriptor in writable:
                loop.remove_writer(descriptor)

    def finished(self, call: AsyncioCall) -> None:
        """Wake the caller as a timer would, so that it runs on its node's stack and not on the loop's."""
        if (thread := self.waiting.pop(call, None)) is not None:
            node = thread._node
            node.timers.set(thread, node.transport.now())
            node.transport.timer_set(node)
        if self._waiting_for_news:
            self.loop.stop()

    def abandon(self, node: object) -> None:
        """Cancel the calls of a lost node."""
        for call, thread in list(self.waiting.items()):
            if thread._node is node:
                call._withdraw(thread)

    def close(self) -> None:
        with Frozen(_IN_LOOP):
            self._runner.close()


class AsyncioCall(Wait):
    _timer_cause = "asyncio"

    def __init__(
        self, outside: Outside, function: Callable[..., Awaitable[Any]], args: tuple[Any, ...]
    ) -> None:
        async def call() -> Any:
            return await function(*args)

        self._outside = outside
        self._name = getattr(function, "__qualname__", type(function).__name__)
        self.task: asyncio.Task[Any] = outside.loop.create_task(call())
        self.task.add_done_callback(lambda _: outside.finished(self))

    def _enlist(self, thread: Thread) -> None:
        self._outside.waiting[self] = thread

    def _withdraw(self, thread: Thread) -> None:
        self._outside.waiting.pop(self, None)
        self.task.cancel()

    def _describe(self) -> str:
        return f"asyncio ({self._name})"


@blocking
def from_asyncio(fn: Callable[[*Args], Awaitable[T]], /, *args: *Args) -> Generator[Wait, Any, T]:
    """Call an async function on an asyncio loop, and wait for it while other threads run."""
    node = here.node
    node.operate()
    check_callable(fn, "from_asyncio")
    if node.transport.outside is None:
        node.transport.outside = Outside()
    call = AsyncioCall(node.transport.outside, fn, args)
    yield call
    result: T = call.task.result()
    return result
