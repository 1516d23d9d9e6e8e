"""`touch` and `wait_any`."""

from __future__ import annotations

from collections.abc import Coroutine, Generator
from typing import Any, TypeVar

from ..errors import ASYNCIO_ADVICE, Timeout
from ..kernel.coroutines import blocking
from ..kernel.current import here, operate
from ..kernel.markers import ELSEWHERE, NOTHING
from ..kernel.node import Node
from ..kernel.thread import Future, Thread
from ..kernel.wait import Cause, ValueSource, Wait
from ..pid import Pid
from ..remote.messenger import messenger_of
from .channel import Channel
from .taking import begin_touch, take_from
from .timing import check_seconds, set_timer

T = TypeVar("T")
S = TypeVar("S", bound="Future[Any] | Channel[Any]")


@blocking
def touch(source: Future[T] | Channel[T], timeout: float | None = None) -> Generator[Wait, Any, T]:
    """The value of a future, or the next value of a channel. Blocks until there is one.

    After `timeout` seconds it raises `Timeout`, and nothing is taken. Zero means "only if it is there".
    """
    value: T = begin_touch(source)
    if value is ELSEWHERE:
        source = _own(here(), source, "touch")
        value = take_from(here(), source)
    if value is not NOTHING:
        return value
    value = yield source if timeout is None else _limited(source, timeout)
    while value is NOTHING:
        if source._has_value():
            value = source._take()
        elif timeout is None:
            value = yield source
        else:
            raise Timeout(f"no value came from {source._describe()} within {timeout} seconds")
    return value


def _limited(source: ValueSource, timeout: float) -> Wait:
    check_seconds(timeout, "timeout")
    if timeout > 0:
        set_timer(here(), timeout)
        return source
    if source._is_proxy:
        return _ZeroTimeoutWait(source)
    raise Timeout(f"{source._describe()} has no value now")


def _own(node: Node, source: S, operation: str) -> S:
    if isinstance(source, (Future, Channel)):
        return source if source._node is node else messenger_of(node).references.localise(source)
    advice = ""
    if isinstance(source, Coroutine):
        source.close()
        advice = ": write `await f()` to call it, or `future(f)` to start a thread"
    elif type(source).__module__.lstrip("_").startswith("asyncio"):
        advice = f": {ASYNCIO_ADVICE}"
    elif isinstance(source, (list, tuple, set)):
        advice = ": write `wait_any(*sources)`, or touch each in turn"
    raise TypeError(f"{operation}() takes a Future or a Channel, not {type(source).__name__}{advice}")


class _ZeroTimeoutWait(Wait):
    """A touch with a zero timeout of another node's source: it waits only for that node's answer."""

    zero_timeout = True

    def __init__(self, source: ValueSource) -> None:
        self._source, self._kind = source, source._kind

    def _enlist(self, thread: Thread) -> None:
        self._thread = thread
        self._source._enlist(self)

    def _withdraw(self, thread: Thread) -> None:
        self._source._withdraw(self)

    def _refund(self, thread: Thread, value: Any) -> None:
        self._source._refund(thread, value)

    def _accept(self, source: ValueSource, value: Any, cause: Cause) -> bool:
        # One answer serves several such waits in turn, and this one may have ended while an earlier one ran.
        return self._thread._wait is self and self._thread._accept(source, value, cause)

    def _describe(self) -> str:
        return f"word from {self._source._describe()}"


class AnyOf(Wait):
    """The wait of `wait_any`. While `zero_timeout`, it ends when every remote source has answered."""

    _kind = "any"

    def __init__(self, sources: list[ValueSource], zero_timeout: bool) -> None:
        self.sources = sources
        self.zero_timeout = zero_timeout
        self._unanswered = len(sources)

    def _enlist(self, thread: Thread) -> None:
        self._thread = thread
        for source in self.sources:
            source._watch(self)

    def _withdraw(self, thread: Thread) -> None:
        for source in self.sources:
            source._unwatch(self)

    def _accept(self, source: ValueSource, value: Any, cause: Cause) -> bool:
        self._unanswered -= 1
        found = value is not NOTHING or source._has_value()
        if (found or not self._unanswered) and self._thread._wait is self:
            self._withdraw(self._thread)
            self._thread._node.wake(self._thread, value if found else NOTHING, cause)
        return True

    def _describe(self) -> str:
        more = f" and {len(self.sources) - 4} more" if len(self.sources) > 4 else ""
        return "any of " + ", ".join(source._describe() for source in self.sources[:4]) + more

    def _depends_on(self) -> tuple[Pid, ...]:
        return tuple(pid for source in self.sources for pid in source._depends_on())


@blocking
def wait_any(*sources: S, timeout: float | None = None) -> Generator[Wait, Any, S]:
    """Return a future or channel that has a value, and take nothing. The first one named wins a tie."""
    node = operate()
    if not sources:
        raise ValueError("wait_any() needs at least one future or channel")
    mine: list[ValueSource] = [_own(node, source, "wait_any") for source in sources]
    given = dict(zip(map(id, mine), sources, strict=True))  # a reference's own hash takes 0.5 µs
    own = mine if len(given) == len(mine) else list(dict.fromkeys(mine))
    if timeout is not None:
        check_seconds(timeout, "timeout")
    deadline = None if timeout is None else node.transport.now() + timeout
    may_ask = timeout is not None and timeout <= 0
    found = NOTHING
    # A thread that was woken through the ready queue may find the value gone, and waits again.
    while found is NOTHING and (found := next((s for s in own if s._has_value()), NOTHING)) is NOTHING:
        if may_ask and (remote := [source for source in own if source._is_proxy]):
            may_ask = False
            found = yield AnyOf(remote, zero_timeout=True)
            continue
        wait = AnyOf(own, zero_timeout=False)
        if deadline is not None:
            if node.transport.now() >= deadline:
                raise Timeout(f"no value came from {wait._describe()} within {timeout} seconds")
            node.timers.set(node.level.thread, deadline)
        found = yield wait
    return given[id(found)]
