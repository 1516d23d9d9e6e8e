"""A thread's record, which is also its future."""

from __future__ import annotations

import reprlib
from collections import deque
from collections.abc import Callable, Coroutine, Generator
from contextvars import Context
from types import TracebackType
from typing import Any, Protocol, TypeVar, cast

from ..errors import Killed, NodeDown, ThreadKilled
from ..exception_state import traceback_of, with_traceback
from ..pid import Pid
from .coroutines import CO_COROUTINE
from .mailbox import Mailbox
from .markers import ENDED, NOTHING
from .reference import Address, Generic
from .wait import Cause, ValueSource, Wait

T_co = TypeVar("T_co", covariant=True)

_BRIEF = reprlib.Repr()
_BRIEF.maxstring = _BRIEF.maxother = 80

Root = Coroutine[Any, Any, Any]
"""A thread's outermost coroutine: that of its function, or else `call_as_root`."""


class Receiver(Protocol):
    """What the kernel needs of a node's messenger."""

    def handle(self, message: Any) -> None: ...
    def send_result(self, future: Future[Any]) -> bool:
        """Send the outcome of a thread that another node asked for. False if that node is lost."""


class Owner:
    """What a thread needs of its node."""

    __slots__ = ("creation", "index", "names", "ready", "receiver", "unheard", "untouched")
    index: int
    creation: int
    names: list[str]
    receiver: Receiver
    """Set by whoever builds the node."""
    ready: deque[Thread]
    untouched: dict[int, tuple[Pid, BaseException]]
    unheard: dict[int, tuple[Pid, BaseException]]

    def wake(self, thread: Thread, value: Any, cause: Cause, error: BaseException | None = None) -> None:
        raise NotImplementedError

    def abort(self, error: BaseException, pid: Pid | None) -> None:
        raise NotImplementedError


class Extras:
    """What few threads need."""

    __slots__ = (
        "at_end", "daemon", "error", "kill", "links", "mailbox", "monitors", "name", "pid", "result_to",
        "runs_on", "traceback",
    )  # fmt: skip

    def __init__(self) -> None:
        self.pid: Pid | None = None
        self.name: str | None = None
        self.mailbox: Mailbox | None = None
        self.error: BaseException | None = None
        self.traceback: TracebackType | None = None
        self.daemon = False
        self.kill: Killed | None = None  # waits to be raised when control returns to the thread
        self.links: dict[Pid, None] | None = None
        self.monitors: list[Pid] | None = None
        self.at_end: Callable[[Thread], None] | None = None  # tells those two, before the result is passed on
        self.runs_on: tuple[int, int] | None = None  # the node and creation of a remote future's thread
        self.result_to: tuple[int, int] | None = None  # the node and creation of a remote future's creator


class Thread(ValueSource):
    """A thread. Hooks and views hand these out; programs hold its `Pid` or its `Future`."""

    __slots__ = ("_context", "_root", "_extras", "_timer", "_value", "_wait", "note")
    _context: Context
    _node: Owner
    _root: Root | None
    _extras: Extras | None
    _timer: float | None
    _value: Any
    _wait: Wait | None
    id = cast(int, vars(ValueSource)["_id"])
    """The number and serial of its pid in one integer. This names the slot again, so it reads as quickly."""
    note: Any
    """Free for a hook listener's use. It starts as None, and the runtime never reads it."""

    def __init__(self, node: Owner, thread_id: int) -> None:
        self._node = node
        self._id = thread_id
        self._value = NOTHING
        self._first = self._others = self._extras = self._root = self._timer = self._wait = self.note = None

    @property
    def pid(self) -> Pid:
        extras, node = self._extras, self._node
        if extras is not None and extras.pid is not None:
            return extras.pid
        index, creation = (extras and extras.runs_on) or (node.index, node.creation)
        return Pid.of(node.names[index], self._id, creation)

    def _address(self) -> Address:
        return Address("future", self._node.index, self._node.creation, self._id)

    def _own_extras(self) -> Extras:
        if self._extras is None:
            self._extras = Extras()
        return self._extras

    def _error(self) -> BaseException | None:
        return None if self._extras is None else self._extras.error

    def _set_error(self, error: BaseException) -> None:
        extras = self._own_extras()
        extras.error, extras.traceback = error, traceback_of(error)

    def _end(self, error: BaseException) -> Any:
        """Take what its root raised as the outcome, and return `ENDED`."""
        if type(error) is StopIteration:
            self._value = error.value
        else:
            traceback = traceback_of(error)
            if traceback is not None and not traceback.tb_frame.f_code.co_flags & CO_COROUTINE:
                traceback = traceback.tb_next  # the kernel's frame would keep those of the threads beneath
            self._set_error(with_traceback(error, traceback))
        return ENDED

    def _has_value(self) -> bool:
        return self._value is not NOTHING or (self._extras is not None and self._extras.error is not None)

    def _accept(self, source: ValueSource, value: Any, cause: Cause) -> bool:
        node = self._node
        node.wake(self, value, cause, None)
        return True

    def _publish(self) -> None:
        """Pass the outcome on. A thread with no future has nobody to pass a failure to."""
        extras = self._extras
        if extras is not None and is_failure(extras.error) and not extras.links and not extras.monitors:
            assert extras.error is not None
            self._node.abort(extras.error, self.pid)

    def __repr__(self) -> str:
        return f"<Thread {self.pid}>"


class Future(Thread, Generic[T_co]):
    """The result of a thread, kept for any number of touches. `future()` makes one."""

    __slots__ = ()
    _kind = "future"

    def __proxy_args__(self) -> tuple[Pid]:
        return (self.pid,)

    def _take(self) -> Any:
        if self._value is not NOTHING:
            return self._value
        extras = self._own_extras()
        assert extras.error is not None
        self._seen()
        if isinstance(extras.error, Killed):
            raise ThreadKilled(f"{self.pid} was killed: {extras.error}") from extras.error.__cause__
        raise with_traceback(extras.error, extras.traceback)

    def _seen(self) -> None:
        self._node.untouched.pop(self._id, None)
        self._node.unheard.pop(self._id, None)

    def _publish(self) -> None:
        extras = self._extras
        if extras is not None:
            if extras.result_to is not None and self._node.receiver.send_result(self):
                if extras.error is not None:
                    self._seen()  # from now on the creator's node answers for it
                return
            if extras.error is not None and not isinstance(extras.error, (Killed, NodeDown)):
                self._node.untouched[self._id] = self.pid, extras.error
        if self._first is not None or self._others is not None:
            self._wake_all()

    def _wake_all(self) -> None:
        while self._first is not None and (taker := self._next_taker()) is not None:
            taker._accept(self, self._value, "result")
        if self._others is not None:
            self._tell_watchers("result")

    def _settle(self, value: Any, error: BaseException | None) -> None:
        """Give a future whose thread ran elsewhere its outcome."""
        if error is None:
            self._value = value
        else:
            self._set_error(error)
            if isinstance(error, Killed) and error.__cause__ is not None and type(self) is Future:
                self._node.unheard[self._id] = self.pid, error.__cause__
        self._publish()

    def _describe(self) -> str:
        return f"the future of {self.pid}"

    def _depends_on(self) -> tuple[Pid, ...]:
        return (self.pid,)

    def __repr__(self) -> str:
        return _show(self)

    def __await__(self) -> Generator[Any, Any, T_co]:
        raise TypeError("a Future is not awaited directly: write `await touch(the_future)`")


@reprlib.recursive_repr()
def _show(future: Future[Any]) -> str:
    if not future._has_value():
        return f"<Future {future.pid} pending>"
    if (error := future._error()) is not None:
        return f"<Future {future.pid} raised {_BRIEF.repr(error)}>"
    return f"<Future {future.pid} done: {_BRIEF.repr(future._value)}>"


def is_failure(error: BaseException | None) -> bool:
    return error is not None and not isinstance(error, Killed)
