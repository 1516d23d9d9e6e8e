"""The kernel: one stack, a heap of spilled threads, and the one way to start, block, wake and kill."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from contextvars import Context
from functools import partial
from sys import getrecursionlimit
from typing import Any, NoReturn
from weakref import WeakValueDictionary

from ..errors import ASYNCIO_ADVICE, Killed
from ..pid import Pid
from . import tracepoints
from .markers import ENDED, NOTHING
from .native import frames_left, handled_exception, send_into
from .recursion import AMPLE
from .reference import Reference
from .stack import Level, check_room, new_root
from .thread import Extras, Owner, Thread
from .timers import Timers
from .transport import Transport
from .wait import Cause, Ready, Wait

_NO_CONTEXT = Context()


class Node(Owner):
    """A processor. Outside the scheduler, read it through `view`."""

    __slots__ = (
        "doomed", "fuel", "greenlet", "handling", "level", "name", "next_id", "next_number", "objects",
        "spilled", "stride", "timers", "transport",
    )  # fmt: skip

    def __init__(self, transport: Transport[Node, Any], index: int, first_id: int | None = None) -> None:
        self.transport = transport
        self.index = index
        self.names = transport.names
        self.name = transport.names[index]
        self.creation = transport.creations[index]
        self.level = Level(None)  # the top of the stack
        # The spilled threads, by id. One that is woken stays until it ends, so a switch leaves this alone.
        self.spilled: dict[int, Thread] = {}
        self.ready = deque()
        self.timers = Timers()
        self.untouched = {}
        self.unheard = {}  # untouched futures that a link killed
        self.fuel = 0  # operations left until the transport is asked for messages
        self.doomed = 0  # how many stacked threads have a kill waiting for them
        # Node i of n draws the ids i + 1, i + 1 + n and so on, wherever the thread is to run.
        self.stride = transport.count
        self.next_id = index + 1 if first_id is None else first_id
        self.next_number = 1  # of channels and objects
        self.objects: WeakValueDictionary[int, Reference] = WeakValueDictionary()
        self.handling: tuple[object, Level] | None = None  # a message, and the top level when it was taken
        self.greenlet: Any = None  # set by a transport that parks this node's stack

    def __repr__(self) -> str:
        return f"<Node {self.index}>"

    def draw_id(self) -> int:
        self.next_id += self.stride
        return self.next_id - self.stride

    def creator_of(self, thread_id: int) -> int:
        """The index of the node that drew an id."""
        return (thread_id - 1) % self.stride

    def actor(self) -> object:
        """What is acting now: the message being handled, or else the thread on top."""
        if self.handling is not None and self.handling[1] is self.level:
            return self.handling[0]
        return self.level.thread

    def stack(self) -> list[Thread]:
        """The stacked threads, bottom first."""
        threads, level = [], self.level
        while level.below is not None:
            threads.append(level.thread)
            level = level.below
        return threads[::-1]

    def find(self, thread_id: int) -> Thread | None:
        thread, level = self.spilled.get(thread_id), self.level
        while thread is None and level.below is not None:
            if level.thread._id == thread_id:
                return level.thread
            level = level.below
        return thread

    def has_threads(self) -> bool:
        return bool(self.level.height or self.spilled)

    def can_stack(self) -> bool:
        """Whether another thread may run now, and need not wait in the ready queue.

        On top of others it must have `AMPLE` frames, or half of the budget.
        """
        level = self.level
        if level.above is None and level.grow() is None:
            return False
        return level.below is None or (left := frames_left()) > AMPLE or 2 * left > getrecursionlimit()

    # Starting, waking and leaving

    def start(self, thread: Thread, function: Callable[..., Any], args: Any, context: Context) -> None:
        """Run a new thread on top of the stack until it ends or blocks."""
        if self.level.above is None and self.level.grow() is None:
            self.defer(thread, function, args, context)
            return
        thread._context = context
        self._begin(thread, function, args, None if tracepoints.started is None else self.actor(), True)

    def defer(self, thread: Thread, function: Callable[..., Any], args: Any, context: Context) -> None:
        """Put a new thread in the ready queue."""
        self.admit(thread, function, args, context)
        if tracepoints.deferred is not None:
            tracepoints.deferred(self, thread)

    def admit(self, thread: Thread, function: Callable[..., Any], args: Any, context: Context) -> None:
        """`defer`, with no event."""
        thread._context = context
        self.spilled[thread._id] = thread
        self.make_ready(thread, (function, args), "yield")

    def _begin(
        self, thread: Thread, function: Callable[..., Any], args: Any, by: object, fresh: bool
    ) -> None:
        self._push(thread)
        try:
            if tracepoints.started is not None:
                tracepoints.started(self, thread, function, by)
            if thread._extras is not None and thread._extras.kill is not None:
                self.doomed += 1
                function, args = self.deliver_kill, ()
            thread._root = new_root(function, args)
            self._run(thread, None, None, fresh)
        except BaseException as failure:
            self.crash(failure)

    def wake(self, thread: Thread, value: Any, cause: Cause, error: BaseException | None = None) -> None:
        """Put a spilled thread, already off its wait's list, on top of the stack or in the ready queue."""
        if self.can_stack():
            self._resume(thread, value, error, cause, None if tracepoints.resumed is None else self.actor())
        else:
            self.make_ready(thread, value, cause).error = error

    def make_ready(self, thread: Thread, value: Any, cause: Cause) -> Ready:
        if thread._timer is not None:
            self.timers.cancel(thread)
        thread._wait = ready = Ready(thread._wait, value, cause, self.actor())
        self.ready.append(thread)
        return ready

    def _resume(
        self, thread: Thread, value: Any, error: BaseException | None, cause: Cause, by: object
    ) -> None:
        if thread._timer is not None:
            self.timers.cancel(thread)
        self._push(thread)
        try:
            if tracepoints.resumed is not None:
                tracepoints.resumed(self, thread, thread._wait, cause, by)
            thread._wait = None
            self._run(thread, value, error, False)
        except BaseException as failure:
            self.crash(failure)

    def _push(self, thread: Thread) -> None:
        level = self.level.above if self.level.above is not None else self.level.grow()
        assert level is not None
        level.thread, self.level = thread, level

    def _step(self, thread: Thread, value: Any, error: BaseException | None) -> Any:
        """Give the top thread a value, or raise `error` in it. It runs until it yields or has `ENDED`."""
        if handled_exception() is not None:
            return self.level.screened(partial(self._step, thread, value, error))
        if error is None:
            return send_into(thread, value)
        assert thread._root is not None
        try:
            return thread._context.run(thread._root.throw, error)
        except BaseException as outcome:
            return thread._end(outcome)

    def _run(self, thread: Thread, value: Any, error: BaseException | None, fresh: bool) -> None:
        """`_step` the top thread, and then take it off the stack. A `fresh` one has never been spilled."""
        level = self.level
        is_plain = error is None and handled_exception() is None
        signal = send_into(thread, value) if is_plain else self._step(thread, value, error)
        while signal is not ENDED and not isinstance(signal, Wait):
            signal = self._step(thread, None, TypeError(ASYNCIO_ADVICE))
        if not fresh and (signal is ENDED or tracepoints.blocked is not None):
            del self.spilled[thread._id]  # a listener is to find the heap in the order of spilling
            fresh = True
        if signal is ENDED:
            thread._context, thread._root = _NO_CONTEXT, None  # a kept future must not keep these
            if thread._extras is not None:
                self._finish(thread, thread._extras)
            else:
                if tracepoints.ended is not None:
                    tracepoints.ended(self, thread, None)
                thread._publish()
        else:
            if fresh:
                self.spilled[thread._id] = thread
            thread._wait = wait = signal
            wait._enlist(thread)
        level.thread, self.level = None, level.below  # type: ignore[assignment]
        if tracepoints.blocked is not None and signal is not ENDED:
            tracepoints.blocked(self, thread, signal)
        if tracepoints.left is not None:
            tracepoints.left(self, thread, signal is ENDED)

    def _finish(self, thread: Thread, extras: Extras) -> None:
        error = extras.error
        if type(error) is RuntimeError and error.args == ("no running event loop",):
            error.args = (f"no running event loop: {ASYNCIO_ADVICE}",)
        if tracepoints.ended is not None:
            tracepoints.ended(self, thread, error)
        extras.mailbox = None
        if extras.kill is not None:
            extras.kill = None
            self.doomed -= 1
        if error is not None and isinstance(error, (KeyboardInterrupt, SystemExit)):
            self.abort(error, thread.pid)
            return
        if extras.at_end is not None:
            extras.at_end(thread)
        thread._publish()

    def abort(self, error: BaseException, pid: Pid | None) -> None:
        self.transport.abort(self, error, pid)

    def crash(self, error: BaseException) -> NoReturn:
        """Something raised half way through a switch. The stack is suspect, so no thread runs again."""
        self.transport.crash(self, error)

    # Killing

    def kill(self, thread: Thread, error: Killed, cause: Cause = "kill") -> None:
        """Raise `error` in a live thread. At the end of the run it only joins the ready queue."""
        wait = thread._wait
        if isinstance(wait, Ready) and wait.wait is not None:
            if not isinstance(wait.error, Killed):
                thread._wait = killed = Ready(wait.wait, None, cause, wait.actor(thread))
                killed.error = error
                if wait.error is None:
                    wait.wait._refund(thread, wait.value)
        elif wait is not None and not isinstance(wait, Ready):
            wait._withdraw(thread)
            if cause == "kill":
                self.wake(thread, None, cause, error)
            else:
                self.make_ready(thread, None, cause).error = error
        elif thread._own_extras().kill is None:
            thread._own_extras().kill = error
            self.doomed += any(other is thread for other in self.stack())

    def deliver_kill(self) -> None:
        """Called, while `doomed`, wherever control returns to a thread that others may have run on top of."""
        extras = self.level.thread._extras
        if extras is not None and extras.kill is not None:
            error, extras.kill = extras.kill, None
            self.doomed -= 1
            raise error

    # Messages, timers and ready threads

    def pause(self) -> None:
        """Out of fuel: let messages and timers interrupt the thread on top."""
        check_room()
        self.take_incoming(self.transport.interrupt(self))
        if self.doomed:
            self.deliver_kill()

    def take_incoming(self, arrival: object) -> None:
        """Handle a message or a thread whose timer is due, and then all that the transport has next."""
        while arrival is not None:
            if not isinstance(arrival, Thread):
                self.receiver.handle(arrival)
            else:
                self._time_out(arrival)
            arrival = None  # an idle node must not keep its last message alive
            arrival = self.transport.next(self)

    def _time_out(self, thread: Thread) -> None:
        wait = thread._wait
        assert wait is not None
        wait._withdraw(thread)
        self.wake(thread, NOTHING, wait._timer_cause, None)

    def run_ready(self) -> None:
        """Run one thread of the ready queue."""
        queue = self.ready
        if len(queue) > 1 and (position := self.transport.pick_ready(self)):
            thread = queue[position]
            del queue[position]
        else:
            thread = queue.popleft()
        ready: Ready = thread._wait  # type: ignore[assignment]
        thread._wait = ready.wait
        if ready.wait is None:
            self._begin(thread, ready.value[0], ready.value[1], ready.by, False)
        else:
            self._resume(thread, ready.value, ready.error, ready.cause, ready.actor(thread))

    def serve(self) -> None:
        """The bottom of the stack. Returns when the transport has nothing more for an idle node."""
        while True:
            self.take_incoming(self.transport.next(self))
            if not self.ready:
                return
            self.run_ready()
