"""A thread's record, which is also its future."""

from __future__ import annotations

from collections.abc import Callable, Generator
from contextvars import Context
from types import TracebackType
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar

from ..errors import Killed, NodeDown, ThreadKilled
from ..pid import Pid
from .stack import ENDED, Root
from .wait import NOTHING, Address, Reference, Source, Wait

if TYPE_CHECKING:
    from ..events import Cause
    from ..primitives.mailbox import Mailbox
    from .node import Node

T_co = TypeVar("T_co", covariant=True)


class Ties:
    """What few threads need. The class holds the defaults."""

    pid: Pid | None = None
    mailbox: Mailbox | None = None
    error: BaseException | None = None
    traceback: TracebackType | None = None
    daemon = False
    kill: Killed | None = None
    """Waits to be raised when control returns to the thread."""
    links: dict[Pid, None] | None = None
    monitors: list[Pid] | None = None
    at_end: Callable[[Thread], None] | None = None
    """Tells monitors and links, before the result goes anywhere."""
    runs_on: tuple[int, int] | None = None
    """The node and creation of a remote future's thread."""
    result_to: tuple[int, int] | None = None
    """The node and creation of a remote future's creator."""


class Thread(Source):
    """A thread. Hooks and views hand these out; programs hold its `Pid` or its `Future`."""

    __slots__ = ("_context", "_root", "_ties", "_timer", "_value", "_wait", "note")
    _context: Context
    _root: Root | None
    _ties: Ties | None
    _timer: float | None
    _value: Any
    _wait: Wait | None
    id: int = vars(Source)["_id"]
    """The number and serial of its pid in one integer. This names the slot again, so it reads as quickly."""
    note: Any
    """Free for a hook listener's use. The runtime never sets or reads it."""

    @classmethod
    def _blank(cls, node: Node, thread_id: int) -> Self:
        thread = cls()
        thread._node = node
        thread._id = thread_id
        thread._value = NOTHING
        thread._first = thread._crowd = thread._ties = thread._timer = thread._wait = None
        return thread

    @property
    def pid(self) -> Pid:
        ties, node = self._ties, self._node
        if ties is not None and ties.pid is not None:
            return ties.pid
        if ties is not None and ties.runs_on is not None:
            return Pid.of(node.transport.names[ties.runs_on[0]], self._id, ties.runs_on[1])
        return Pid.of(node.name, self._id, node.creation)

    def _address(self) -> Address:
        return Address("future", self._node.index, self._node.creation, self._id)

    def _tied(self) -> Ties:
        if self._ties is None:
            self._ties = Ties()
        return self._ties

    def _error(self) -> BaseException | None:
        return None if self._ties is None else self._ties.error

    def _set_error(self, error: BaseException) -> None:
        ties = self._tied()
        ties.error, ties.traceback = error, error.__traceback__

    def _end(self, error: BaseException) -> Any:
        """Take what its root raised as the outcome, and return `ENDED`."""
        self._root = None
        if type(error) is StopIteration:
            self._value = error.value
        else:
            # The kernel's frame would keep those of all the threads beneath.
            error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
            self._set_error(error)
        return ENDED

    def _has_value(self) -> bool:
        return self._value is not NOTHING or (self._ties is not None and self._ties.error is not None)

    def _accept(self, source: Source, value: Any, cause: Cause) -> bool:
        self._node.wake(self, value, cause)
        return True

    def _publish(self) -> None:
        """Pass the outcome on. A thread with no future has nobody to pass a failure to."""
        ties = self._tied()
        if is_failure(ties.error) and not ties.links and not ties.monitors:
            assert ties.error is not None
            self._node.transport.abort(self._node, ties.error, self.pid)

    def __repr__(self) -> str:
        return f"<Thread {self.pid}>"


class Future(Thread, Generic[T_co]):
    """The result of a thread, kept for any number of touches. `future()` makes one."""

    __slots__ = ()
    _kind = "future"

    def __stand_in__(self) -> tuple[Callable[..., Reference], tuple[Any, ...]]:
        from ..remote.proxies import BorrowedFuture

        return BorrowedFuture.create, (self.pid,)

    def _take(self) -> Any:
        if self._value is not NOTHING:
            return self._value
        ties = self._tied()
        assert ties.error is not None
        self._seen()
        if isinstance(ties.error, Killed):
            raise ThreadKilled(f"{self.pid} was killed: {ties.error}") from ties.error.__cause__
        raise ties.error.with_traceback(ties.traceback)

    def _seen(self) -> None:
        self._node.untouched.pop(self._id, None)
        self._node.unheard.pop(self._id, None)

    def _publish(self) -> None:
        ties = self._ties
        if ties is not None:
            if ties.result_to is not None and self._node.post.send_outcome(
                "result", *ties.result_to, self._id, self
            ):
                if ties.error is not None:
                    self._seen()  # from now on the creator's node answers for it
                return
            if ties.error is not None and not isinstance(ties.error, (Killed, NodeDown)):
                self._node.untouched[self._id] = self.pid, ties.error
        if self._first is not None or self._crowd is not None:
            self._wake_all()

    def _wake_all(self) -> None:
        while self._first is not None and (taker := self._next_taker()) is not None:
            taker._accept(self, self._value, "result")
        if self._crowd is not None:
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
        error = self._error()
        state = "pending" if not self._has_value() else "done" if error is None else type(error).__name__
        return f"<Future {self.pid} {state}>"

    def __await__(self) -> Generator[Any, Any, T_co]:
        raise TypeError("a Future is not awaited directly: write `await touch(the_future)`")


def is_failure(error: BaseException | None) -> bool:
    return error is not None and not isinstance(error, Killed)
