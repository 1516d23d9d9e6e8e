"""The asyncio loop behind `from_asyncio`.

It runs in the nodes' own OS thread, whenever the transport waits or polls. asyncio is imported on first use.
"""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any

from ..kernel.current import Frozen
from ..kernel.thread import Thread
from ..kernel.wait import Wait

if TYPE_CHECKING:
    import asyncio

_IN_LOOP = (
    "a function run by from_asyncio cannot call the runtime: return the value, and use it in the thread"
)


class AsyncioLoop:
    """One process's asyncio loop, and the threads that wait for it."""

    def __init__(self, clock: Callable[[], float], wake: Callable[[Thread], None]) -> None:
        import asyncio

        class StoppableClockLoop(asyncio.SelectorEventLoop):
            def time(self) -> float:
                return clock()  # so that a debugger's stop fires none of asyncio's timeouts either

        self._wake = wake
        self._runner = asyncio.Runner(loop_factory=StoppableClockLoop)
        self.loop = self._runner.get_loop()
        self.waiting: dict[AsyncioCall, Thread] = {}
        self._waiting_for_news = False

    def pending(self, daemons: bool) -> bool:
        """Whether a thread waits for the loop. Daemon threads count only if `daemons`."""
        return any(daemons or not (t._extras and t._extras.daemon) for t in self.waiting.values())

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
        if (thread := self.waiting.pop(call, None)) is not None:
            self._wake(thread)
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
        self, loop: AsyncioLoop, function: Callable[..., Awaitable[Any]], args: tuple[Any, ...]
    ) -> None:
        async def call() -> Any:
            return await function(*args)

        self._loop = loop
        self._name = getattr(function, "__qualname__", type(function).__name__)
        self.task: asyncio.Task[Any] = loop.loop.create_task(call())
        self.task.add_done_callback(lambda _: loop.finished(self))

    def _enlist(self, thread: Thread) -> None:
        self._loop.waiting[self] = thread

    def _withdraw(self, thread: Thread) -> None:
        self._loop.waiting.pop(self, None)
        self.task.cancel()

    def _describe(self) -> str:
        return f"asyncio ({self._name})"
