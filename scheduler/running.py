"""`run`: from starting `main` to the result or the failure."""

from __future__ import annotations

from collections.abc import Callable, Coroutine
from contextvars import copy_context
from math import inf
from typing import Any, TypeVar, TypeVarTuple, overload

from . import settings, transports
from .errors import RUN_ENDED, Deadlock, Killed, ThreadKilled
from .exception_state import add_note
from .kernel import tracepoints
from .kernel.current import running_node
from .kernel.node import Node
from .kernel.recursion import raised_recursion_limit
from .kernel.thread import Future
from .kernel.wait import Cause, ValueSource, Waiter
from .pid import Pid
from .primitives.future import check_callable
from .remote import codec
from .settings import MAX_NODES
from .tracebacks import drop_runtime_frames
from .transports import ending
from .transports.base import transport_of
from .transports.interrupts import catching_interrupts

T = TypeVar("T")
Args = TypeVarTuple("Args")

_DAEMON_GRACE = 2.0
"""Seconds that a killed daemon may spend on cleanup that sleeps."""
_KILL_ROUNDS = 3
"""A thread that outlives this many kills at the end of the run is abandoned."""


@overload
def run(
    main: Callable[[*Args], Coroutine[Any, Any, T]],
    /,
    *args: *Args,
    nodes: int = 1,
    transport: str = "sim",
    seed: int | None = None,
) -> T: ...
@overload
def run(
    main: Callable[[*Args], T],
    /,
    *args: *Args,
    nodes: int = 1,
    transport: str = "sim",
    seed: int | None = None,
) -> T: ...
def run(
    main: Callable[[*Args], Any],
    /,
    *args: *Args,
    nodes: int = 1,
    transport: str = "sim",
    seed: int | None = None,
) -> Any:
    """Run `main(*args)` on node 0 of a new cluster, and return its result once every node is quiet."""
    check_callable(main, "run")
    if running_node() is not None:
        raise RuntimeError("run() cannot be called inside run(): write `await f()` or `future(f)`")
    imposed = settings.current
    count = nodes if imposed.nodes is None else imposed.nodes
    if not isinstance(count, int) or not 1 <= count <= MAX_NODES:
        raise ValueError(f"nodes must be a whole number from 1 to {MAX_NODES}, not {count!r}")
    options = imposed if seed is None or imposed.seed is not None else imposed._replace(seed=seed)
    cluster = transports.create(imposed.transport or transport, count, options)
    codec.remember(getattr(main, "__globals__", {}))
    with raised_recursion_limit(), catching_interrupts(cluster):
        try:
            return _Run(cluster.open()).complete(main, args)
        except KeyboardInterrupt as interrupt:
            drop_runtime_frames(interrupt)
            raise
        finally:
            cluster.close()
            codec.forget()


class _Run(Waiter):
    def __init__(self, node: Node) -> None:
        self._node, self._transport = node, transport_of(node)
        self._main: Future[Any] = Future(node, node.draw_id())
        self._reported: list[BaseException] = []
        self._seen: set[int] = set()

    def complete(self, function: Callable[..., Any], args: tuple[Any, ...]) -> Any:
        node, main, transport = self._node, self._main, self._transport
        main._enlist(self)
        node.admit(main, function, args, copy_context())
        try:
            transport.settle()
            deadlock = self._diagnose()
            for attempt in range(_KILL_ROUNDS):
                patience = (
                    (_DAEMON_GRACE, inf) if attempt == 0 and transport.failure is None else (-inf, -inf)
                )
                if not sum(transport.each(ending.kill_all, *patience)):
                    break
                transport.settle()
            return self._conclude(deadlock)
        finally:
            if tracepoints.closed is not None:
                tracepoints.closed(node)

    def _accept(self, source: ValueSource, value: Any, cause: Cause) -> bool:
        """`main` has ended. Once it has failed, waiting for timers would only hide the failure."""
        node = self._node
        self._main._seen()
        if not self._transport.ending:
            error = self._main_error()
            self._transport.main_ended(node, failed=error is not None)
            if error is not None:
                self._report(error, self._main.pid)
        return True

    def _main_error(self) -> BaseException | None:
        error = self._main._error()
        if not isinstance(error, Killed):
            return error
        if error.args == (RUN_ENDED,):
            return None
        if error.__cause__ is None:
            self._main._set_error(ThreadKilled(f"main was {error}").with_traceback(error.__traceback__))
            return self._main._error()
        return error.__cause__

    def _untouched(self) -> list[tuple[Pid, BaseException]]:
        reports = self._transport.each(ending.failures)
        self._seen = seen = set().union(*(ids for _, ids in reports))
        return [(pid, error) for found, _ in reports for pid, error in found if pid._id not in seen]

    def _diagnose(self) -> Deadlock | None:
        """Report what `run` will raise, while the blocked threads are still there to look at."""
        transport = self._transport
        if transport.failure is not None:
            return None
        untouched = self._untouched()
        for pid, error in untouched:
            self._report(error, pid)
        if self._main._has_value() or untouched:
            return None
        from .deadlock import explain

        deadlock = Deadlock(explain(transport, self._main.pid))
        self._report(deadlock, None)
        return deadlock

    def _report(self, error: BaseException, pid: Pid | None) -> None:
        if tracepoints.fatal is not None and not any(error is other for other in self._reported):
            self._reported.append(error)
            tracepoints.fatal(self._node, error, pid)

    def _conclude(self, deadlock: Deadlock | None) -> Any:
        transport = self._transport
        untouched = self._untouched()
        transport.each(ending.report_unheard_futures, self._seen)
        failure = transport.failure
        if failure is not None and not isinstance(failure[0], Exception):
            if isinstance(failure[0], KeyboardInterrupt):
                from .deadlock import explain_interrupt

                add_note(failure[0], explain_interrupt(transport))
            raise failure[0]
        errors = [
            error
            for error in (None if failure is None else failure[0], self._main_error())
            if error is not None
        ]
        for pid, error in untouched:
            add_note(error, f"Raised in {pid}, whose future nobody touched.")
            errors.append(error)
        distinct = list({id(error): error for error in errors}.values())
        if len(distinct) > 1:
            raise BaseExceptionGroup(f"{len(distinct)} threads failed", distinct)
        if distinct:
            raise distinct[0]
        if deadlock is not None:
            raise deadlock
        return self._main._value
