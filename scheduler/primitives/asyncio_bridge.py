"""`from_asyncio`: waiting for sockets, subprocesses and asyncio libraries.

The loop runs in the nodes' own OS thread, whenever the transport waits or polls. This module imports
asyncio only when it is first used.
"""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Generator
from typing import TYPE_CHECKING, Any, TypeVar, TypeVarTuple

from ..kernel.current import Frozen, here
from ..kernel.recursion import has_room
from ..kernel.thread import Thread
from ..kernel.wait import Wait, blocking
from .future import check_callable

if TYPE_CHECKING:
    import asyncio

T = TypeVar("T")
Args = TypeVarTuple("Args")

_IN_LOOP = (
    "a function run by from_asyncio cannot call the runtime: return the value, and use it in the thread"
)


class Outside:
    """One process's asyncio loop, and the threads that wait for it."""

    def __init__(self, clock: Callable[[], float]) -> None:
        import asyncio

        class Loop(asyncio.SelectorEventLoop):
            def time(self) -> float:
                return clock()  # so that a debugger's stop fires none of asyncio's timeouts either

        self._runner = asyncio.Runner(loop_factory=Loop)
        self.loop = self._runner.get_loop()
        self.waiting: dict[AsyncioCall, Thread] = {}
        self._waiting_for_news = False

    def pending(self, daemons: bool) -> bool:
        """Whether a thread waits for the loop. Daemon threads count only if `daemons`."""
        return any(daemons or not (t._ties and t._ties.daemon) for t in self.waiting.values())

    def wait(self, seconds: float | None) -> None:
        """Run the loop until a call ends, something stops it or the time is up. Zero runs one round."""
        loop = self.loop
        alarm = None if seconds is None else loop.call_later(max(seconds, 0), loop.stop)
        self._waiting_for_news = True
        try:
            with Frozen(_IN_LOOP):
                loop.run_forever()
        finally:
            self._waiting_for_news = False
            if alarm is not None:
                alarm.cancel()

    def wake_on(self, descriptor: int) -> None:
        """From now on, end a wait when this descriptor can be read."""
        self.loop.add_reader(descriptor, self._stop_waiting)

    def stir(self) -> None:
        """End the present or next wait. Safe in a signal handler."""
        if not self.loop.is_closed():
            self.loop.call_soon_threadsafe(self._stop_waiting)

    def _stop_waiting(self) -> None:
        if self._waiting_for_news:
            self.loop.stop()

    def finished(self, call: AsyncioCall) -> None:
        """Wake the caller as a timer would, so that it runs on its node's stack and not on the loop's."""
        if (thread := self.waiting.pop(call, None)) is not None:
            node = thread._node
            node.timers.set(thread, node.transport.now())
            node.transport.timer_set(node)
        self._stop_waiting()

    def abandon(self, node: object) -> None:
        """Cancel the calls of a lost node."""
        for call, thread in list(self.waiting.items()):
            if thread._node is node:
                call._withdraw(thread)

    def close(self) -> None:
        with Frozen(_IN_LOOP):
            self._runner.close()


class AsyncioCall(Wait):
    _kind = "asyncio"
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
    node = here()
    node.operate()
    check_callable(fn, "from_asyncio")
    has_room()
    if node.transport.outside is None:
        node.transport.outside = Outside(node.transport.real_clock)
    call = AsyncioCall(node.transport.outside, fn, args)
    yield call
    result: T = call.task.result()
    return result
