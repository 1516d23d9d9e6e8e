"""The kernel: one stack, a heap of spilled threads, and the one way to start, block, wake and kill."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from contextvars import Context
from functools import partial
from sys import exception
from typing import Any, NoReturn
from weakref import WeakValueDictionary

from ..errors import ASYNCIO_ADVICE, Killed
from ..pid import Pid
from . import tracepoints
from .recursion import AMPLE, budget, has_room, is_shallow
from .reference import Reference
from .stack import NOBODY, Level, new_driver, new_root, send_into, throw_into
from .thread import ENDED, Extras, Receiver, Root, Thread
from .timers import Timers
from .transport import Transport
from .wait import NOTHING, Cause, Ready, Wait

_NO_CONTEXT = Context()


class Node:
    """A processor. Outside the scheduler, read it through `view`."""

    __slots__ = (
        "creation", "doomed", "frames_left", "fuel", "greenlet", "handling", "index", "level", "name",
        "names", "next_id", "next_number", "objects", "readable", "ready", "receiver", "running", "spilled",
        "stride", "timers", "transport", "unheard", "untouched",
    )  # fmt: skip
    receiver: Receiver
    """Set by whoever builds the node."""

    def __init__(self, transport: Transport[Node, Any], index: int, first_id: int | None = None) -> None:
        self.transport = transport
        self.index = index
        self.names = transport.names
        self.name = transport.names[index]
        self.creation = transport.creations[index]
        self.readable = self.running = self  # see `Nowhere`
        self.level = Level(None)  # the top of the stack
        self.frames_left = budget.frames_left
        # The spilled threads, by id. One that `resume` wakes unheard stays, which saves a tenth of a switch.
        self.spilled: dict[int, Thread] = {}
        self.ready: deque[Thread] = deque()
        self.timers = Timers()
        self.untouched: dict[int, tuple[Pid, BaseException]] = {}
        self.unheard: dict[int, tuple[Pid, BaseException]] = {}  # untouched futures that a link killed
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
        """Whether another thread may run now, and need not wait in the ready queue."""
        return self.level.grow() is not None and (self.level.below is None or is_shallow())

    # Starting, waking and leaving

    def start(self, thread: Thread, function: Callable[..., Any], args: Any, context: Context) -> None:
        """Run a new thread on top of the stack until it ends or blocks."""
        if self.level.grow() is None:
            self.defer(thread, function, args, context)
            return
        thread._context = context
        self._begin(thread, function, args, self.actor() if tracepoints.started is not None else None)

    def defer(self, thread: Thread, function: Callable[..., Any], args: Any, context: Context) -> None:
        """Put a new thread in the ready queue."""
        self.admit(thread, function, args, context)
        if tracepoints.deferred is not None:
            tracepoints.deferred(self, thread)

    def admit(self, thread: Thread, function: Callable[..., Any], args: Any, context: Context) -> None:
        """`defer`, with no event."""
        thread._context, thread._root = context, None
        self.spilled[thread._id] = thread
        self.make_ready(thread, (function, args), "yield")

    def _begin(self, thread: Thread, function: Callable[..., Any], args: Any, by: object) -> None:
        level = self.level.grow()
        assert level is not None
        thread._root = None
        level.thread, self.level = thread, level
        try:
            if tracepoints.started is not None:
                tracepoints.started(self, thread, function, by)
            if thread._extras is not None and thread._extras.kill is not None:
                self.doomed += 1
                function, args = self.deliver_kill, ()
            thread._root, first = new_root(self, level, function, args)
            self.leave(thread, self._step(thread, send_into, first), True)
        except BaseException as error:
            self.crash(error)

    def wake(self, thread: Thread, value: Any, cause: Cause, error: BaseException | None = None) -> None:
        """Put a spilled thread, already off its wait's list, on top of the stack or in the ready queue."""
        if error is None and (self.frames_left[0] > AMPLE or self.can_stack()):
            self.resume(thread, value, cause)
        elif error is not None and self.can_stack():
            self._bring_back(thread, throw_into, error, cause, self.actor())
        else:
            self.make_ready(thread, value, cause).error = error

    def make_ready(self, thread: Thread, value: Any, cause: Cause) -> Ready:
        if thread._timer is not None:
            self.timers.cancel(thread)
        thread._wait = ready = Ready(thread._wait, value, cause, self.actor())
        self.ready.append(thread)
        return ready

    def resume(self, thread: Thread, value: Any, cause: Cause) -> None:
        """`wake`, for a caller that knows the recursion budget to be ample."""
        below = self.level
        level = below.above
        if level is None or tracepoints.switches_watched or exception() is not None:
            if below.grow() is None:
                self.make_ready(thread, value, cause)
            else:
                self._bring_back(thread, send_into, value, cause, self.actor())
            return
        # The rest is _bring_back and leave, in line and for the usual case: the calls would double its cost.
        if thread._timer is not None:
            self.timers.cancel(thread)
        thread._wait = None
        level.thread = thread
        self.level = level
        try:
            try:
                signal = thread._context.run(send_into, thread._root, value)  # type: ignore[arg-type]
            except BaseException as error:
                signal = thread._end(error)
            if signal is ENDED or tracepoints.switches_watched or not isinstance(signal, Wait):
                self.leave(thread, signal)
                return
            thread._wait = signal
            if signal._first is None and signal._others is None:
                signal._first = thread
            else:
                signal._enlist(thread)
            level.thread = NOBODY
            self.level = below
        except BaseException as error:
            self.crash(error)

    def _bring_back(
        self,
        thread: Thread,
        method: Callable[[Root, Any], Any],
        value: Any,
        cause: Cause,
        by: object,
    ) -> None:
        if thread._timer is not None:
            self.timers.cancel(thread)
        level = self.level.grow()
        assert level is not None and thread._wait is not None
        level.thread, self.level = thread, level
        try:
            del self.spilled[thread._id]
            if tracepoints.resumed is not None:
                tracepoints.resumed(self, thread, thread._wait, cause, by)
            thread._wait = None
            self.leave(thread, self._step(thread, method, value))
        except BaseException as error:
            self.crash(error)

    def _step(self, thread: Thread, method: Callable[[Root, Any], Any], value: Any) -> Any:
        """Run the top thread until it gives a `Wait` or `ENDED`."""
        if exception() is not None:
            return self.level.screened(partial(self._step, thread, method, value))
        try:
            return thread._context.run(method, thread._root, value)  # type: ignore[arg-type]
        except BaseException as error:
            return thread._end(error)

    def leave(self, thread: Thread, signal: Any, new: bool = False) -> None:
        """Take the top thread off the stack, given what its root yielded. A `new` one has not blocked yet."""
        level = self.level
        while signal is not ENDED and not isinstance(signal, Wait):
            signal = self._step(thread, throw_into, TypeError(ASYNCIO_ADVICE))
        if thread._id in self.spilled:
            del self.spilled[thread._id]
        if signal is ENDED:
            if new or thread._root is not None:  # a root that outlives its thread is a driver
                level.driver = thread._root or new_driver(self)
            thread._context, thread._root = _NO_CONTEXT, None  # a kept future must not keep these
            if thread._extras is not None:
                self._finish(thread, thread._extras)
            else:
                if tracepoints.ended is not None:
                    tracepoints.ended(self, thread, None)
                if thread._first is not None or thread._others is not None:
                    thread._publish()
        else:
            if new:
                level.driver = None
            self.spilled[thread._id] = thread  # last, so that listeners see the order of spilling
            thread._wait = signal
            signal._enlist(thread)
        level.thread = NOBODY
        self.level = level.below  # type: ignore[assignment]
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

    def take_incoming(self, arrival: object) -> None:
        """Handle a message or a thread whose timer is due, and then all that the transport has next."""
        while arrival is not None:
            if not isinstance(arrival, Thread):
                self.receiver.handle(arrival)
            else:
                assert arrival._wait is not None
                arrival._wait._withdraw(arrival)
                self.wake(arrival, NOTHING, arrival._wait._timer_cause)
            arrival = None  # an idle node must not keep its last message alive
            arrival = self.transport.next(self)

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
            self._begin(thread, ready.value[0], ready.value[1], ready.by)
        elif ready.error is not None:
            self._bring_back(thread, throw_into, ready.error, ready.cause, ready.actor(thread))
        elif tracepoints.resumed is not None:
            self._bring_back(thread, send_into, ready.value, ready.cause, ready.actor(thread))
        else:
            self.resume(thread, ready.value, ready.cause)

    def serve(self) -> None:
        """The bottom of the stack. Returns when the transport has nothing more for an idle node."""
        while True:
            self.take_incoming(self.transport.next(self))
            if not self.ready:
                return
            self.run_ready()
