"""The kernel: one stack, a heap of spilled threads, and the one way to start, block, wake and kill."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from contextvars import Context
from sys import exception
from types import GeneratorType
from typing import TYPE_CHECKING, Any
from weakref import WeakValueDictionary

from greenlet import greenlet

from . import events, hooks
from .errors import ASYNCIO_ADVICE, Killed
from .headroom import has_room, is_shallow
from .messages import Message
from .post import Post
from .thread import ENDED, Driver, Thread, new_driver
from .timers import Timers
from .waiting import NOTHING, Wait

if TYPE_CHECKING:
    from .events import Cause
    from .objects import Concurrent
    from .pid import Pid
    from .transports.base import Transport

MAX_STACKED = 64
"""Past this many threads on the stack, a thread waits in the ready queue."""

send_into: Callable[[Driver, Any], Any] = GeneratorType.send  # type: ignore[assignment]
_throw_into: Callable[[Driver, Any], Any] = GeneratorType.throw  # type: ignore[assignment]
_NO_CONTEXT, _NO_DRIVER = Context(), new_driver()


class Ready(Wait):
    """The wait of a thread in the ready queue. `wait` is None if it has not started."""

    __slots__ = ("by", "cause", "error", "value", "wait")

    def __init__(self, wait: Wait | None, value: Any, cause: Cause, by: Thread | Message | None) -> None:
        self.wait = wait
        self.value = value
        self.cause = cause
        self.by = by
        self.error: BaseException | None = None

    def _describe(self) -> str:
        return "its turn in the ready queue"


class Node:
    """A processor. Outside the scheduler, read it through `view`."""

    __slots__ = (
        "creation", "doomed", "drivers", "fuel", "greenlet", "handling", "heap", "index", "name", "next_id",
        "next_number", "objects", "post", "readable", "ready", "stack", "stride", "timers", "transport",
        "unheard", "untouched",
    )  # fmt: skip

    def __init__(self, transport: Transport, index: int, first_id: int | None = None) -> None:
        self.transport = transport
        self.index = index
        self.name = transport.names[index]
        self.creation = transport.creations[index]
        self.readable = self
        self.stack: list[Thread] = []
        self.heap: dict[int, Thread] = {}  # by thread id, in the order of spilling
        self.ready: deque[Thread] = deque()
        self.timers = Timers()
        self.drivers: list[Driver | None] = [None] * (MAX_STACKED + 1)  # an idle one for each height
        self.untouched: dict[int, tuple[Pid, BaseException]] = {}
        self.unheard: dict[int, tuple[Pid, BaseException]] = {}  # untouched futures that a link killed
        self.fuel = 0  # operations left until the transport is asked for messages
        self.doomed = 0  # how many stacked threads have a kill waiting for them
        # Node i of n draws the ids i + 1, i + 1 + n and so on, wherever the thread is to run.
        self.stride = transport.count
        self.next_id = index + 1 if first_id is None else first_id
        self.next_number = 1  # of channels and objects
        self.objects: WeakValueDictionary[int, Concurrent] = WeakValueDictionary()
        self.handling: tuple[Message, int] | None = None  # and the stack's height when it was taken
        self.greenlet: Any = None  # set by a transport that parks this node's stack
        self.post = Post(self)

    def __repr__(self) -> str:
        return f"<Node {self.index}>"

    def draw_id(self) -> int:
        self.next_id += self.stride
        return self.next_id - self.stride

    def actor(self) -> Thread | Message | None:
        """What is acting now: the message being handled, or else the thread on top."""
        if self.handling is not None and self.handling[1] == len(self.stack):
            return self.handling[0]
        return self.stack[-1] if self.stack else None

    def stacked(self, thread_id: int) -> Thread | None:
        for thread in self.stack:
            if thread._id == thread_id:
                return thread
        return None

    # Starting, waking and leaving

    def start(self, thread: Thread, function: Callable[..., Any], args: Any, context: Context) -> None:
        """Run a new thread on top of the stack until it ends or blocks."""
        height = len(self.stack)
        if height >= MAX_STACKED:
            self.defer(thread, function, args, context)
            return
        thread._context = context
        thread._driver = self.drivers[height] or new_driver()
        self.drivers[height] = None
        by = self.actor() if hooks.started is not None else None
        self._begin(thread, (thread, function, args), by)

    def defer(self, thread: Thread, function: Callable[..., Any], args: Any, context: Context) -> None:
        """Put a new thread in the ready queue."""
        thread._context, thread._driver = context, new_driver()
        self.heap[thread._id] = thread
        self.make_ready(thread, (thread, function, args), "yield")
        if hooks.deferred is not None:
            hooks.deferred(events.Deferred(self, thread))

    def _begin(self, thread: Thread, call: Any, by: Thread | Message | None) -> None:
        self.stack.append(thread)
        if hooks.started is not None:
            hooks.started(events.Started(self, thread, call[1], by))
        if thread._ties is not None and thread._ties.kill is not None:
            self.doomed += 1
            call = thread, self.deliver_kill, ()
        self._drive(thread, send_into, call)

    def wake(self, thread: Thread, value: Any, cause: Cause, error: BaseException | None = None) -> None:
        """Put a spilled thread, already off its wait's list, on top of the stack or in the ready queue."""
        if not self.stack or (len(self.stack) < MAX_STACKED and is_shallow()):
            self.resume(thread, value, cause, error)
        else:
            self.make_ready(thread, value, cause).error = error

    def make_ready(self, thread: Thread, value: Any, cause: Cause) -> Ready:
        if thread._timer is not None:
            self.timers.cancel(thread)
        thread._wait = ready = Ready(thread._wait, value, cause, self.actor())
        self.ready.append(thread)
        return ready

    def resume(
        self,
        thread: Thread,
        value: Any,
        cause: Cause,
        error: BaseException | None = None,
        ready: Ready | None = None,
    ) -> None:
        """`wake`, for a caller that knows there is room."""
        if thread._timer is not None:
            self.timers.cancel(thread)
        del self.heap[thread._id]
        if hooks.resumed is None:
            self.stack.append(thread)
        else:
            assert thread._wait is not None
            by = self.actor() if ready is None else ready.by
            self.stack.append(thread)
            hooks.resumed(events.Resumed(self, thread, thread._wait, cause, by))
        thread._wait = None
        if error is not None:
            self._drive(thread, _throw_into, error)
            return
        if exception() is not None:
            self._drive(thread, send_into, value)
            return
        # _drive and leave are in line for a thread that blocks again unheard: a fifth of a switch's cost.
        try:
            signal = thread._context.run(send_into, thread._driver, value)
            if isinstance(signal, Wait) and not hooks.blocks_watched:
                thread._wait = signal
                signal._enlist(thread)
                self.heap[thread._id] = thread
                self.stack.pop()
                return
        except BaseException:
            self.stack.pop()
            raise
        self.leave(thread, signal)

    def _drive(self, thread: Thread, method: Callable[[Driver, Any], Any], value: Any) -> None:
        try:
            if exception() is None:
                signal = thread._context.run(method, thread._driver, value)
            else:
                # Only a new greenlet hides the exception that a thread beneath is handling.
                signal = greenlet(thread._context.run).switch(method, thread._driver, value)
        except BaseException:
            self.stack.pop()
            raise
        self.leave(thread, signal)

    def leave(self, thread: Thread, signal: Any) -> None:
        """Take the top thread off the stack, given what its driver yielded."""
        try:
            while signal is not ENDED and not isinstance(signal, Wait):
                signal = thread._context.run(_throw_into, thread._driver, TypeError(ASYNCIO_ADVICE))
            if signal is ENDED:
                self._finish(thread)
            else:
                thread._wait = signal
                signal._enlist(thread)
                self.heap[thread._id] = thread
        finally:
            self.stack.pop()
        if hooks.blocked is not None and signal is not ENDED:
            hooks.blocked(events.Blocked(self, thread, signal))
        if hooks.left is not None:
            hooks.left(events.Left(self, thread, signal is ENDED))

    def _finish(self, thread: Thread) -> None:
        thread._context = _NO_CONTEXT
        self.drivers[len(self.stack) - 1] = thread._driver
        thread._driver = _NO_DRIVER  # a future that is kept must not keep these
        ties = thread._ties
        error = None if ties is None else ties.error
        if type(error) is RuntimeError and error.args == ("no running event loop",):
            error.args = (f"no running event loop: {ASYNCIO_ADVICE}",)
        if hooks.ended is not None:
            hooks.ended(events.Ended(self, thread, error))
        if ties is not None:
            ties.mailbox = None
            if ties.kill is not None:
                ties.kill = None
                self.doomed -= 1
            if isinstance(error, (KeyboardInterrupt, SystemExit)):
                self.transport.abort(self, error, thread.pid)
                return
            if ties.at_end is not None:
                ties.at_end(thread)
        thread._publish()

    # Killing

    def kill(self, thread: Thread, error: Killed, cause: Cause = "kill") -> None:
        """Raise `error` in a live thread. At the end of the run it only joins the ready queue."""
        wait = thread._wait
        if isinstance(wait, Ready) and wait.wait is not None:
            if wait.error is None:
                wait.error, wait.cause = error, cause
                wait.wait._refund(thread, wait.value)
            elif not isinstance(wait.error, Killed):
                wait.error, wait.cause = error, cause
        elif wait is not None and not isinstance(wait, Ready):
            wait._withdraw(thread)
            if cause == "kill":
                self.wake(thread, None, cause, error)
            else:
                self.make_ready(thread, None, cause).error = error
        elif thread._tied().kill is None:
            thread._tied().kill = error
            self.doomed += any(other is thread for other in self.stack)

    def deliver_kill(self) -> None:
        """Called, while `doomed`, wherever control returns to a thread that others may have run on top of."""
        ties = self.stack[-1]._ties
        if ties is not None and ties.kill is not None:
            error, ties.kill = ties.kill, None
            self.doomed -= 1
            raise error

    # Messages, timers and ready threads

    def operate(self) -> None:
        """Count the start of a runtime operation. The hottest operations do this in line."""
        self.fuel -= 1
        if self.fuel < 0:
            self.pause()

    def pause(self) -> None:
        """Out of fuel: let messages and timers interrupt the thread on top."""
        has_room()
        self.take_incoming(self.transport.interrupt(self))
        if self.doomed:
            self.deliver_kill()

    def take_incoming(self, arrival: Message | Thread | None) -> None:
        """Handle a message or a thread whose timer is due, and then all that the transport has next."""
        while arrival is not None:
            if isinstance(arrival, Message):
                self.post.handle(arrival)
            else:
                assert arrival._wait is not None
                arrival._wait._withdraw(arrival)
                self.wake(arrival, NOTHING, arrival._wait._timer_cause)
            arrival = None  # an idle node must not keep its last message alive
            arrival = self.transport.next(self)

    def run_ready(self) -> None:
        """Run one thread of the ready queue."""
        position = self.transport.pick_ready(self) if len(self.ready) > 1 else 0
        thread = self.ready[position]
        del self.ready[position]
        ready = thread._wait
        assert isinstance(ready, Ready)
        thread._wait = ready.wait
        if ready.wait is None:
            del self.heap[thread._id]
            self._begin(thread, ready.value, ready.by)
        else:
            self.resume(thread, ready.value, ready.cause, ready.error, ready)

    def serve(self) -> None:
        """The bottom of the stack. Returns when the transport has nothing more for an idle node."""
        while True:
            self.take_incoming(self.transport.next(self))
            if not self.ready:
                return
            self.run_ready()
