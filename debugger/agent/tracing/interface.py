"""What the stepping logic asks of a tracer: `monitoring` from Python 3.12, `settrace` on 3.11."""

from __future__ import annotations

import _imp
import dis
import gc
import os
from collections.abc import Callable, Iterable, Mapping, Set
from contextlib import AbstractContextManager
from inspect import CO_ASYNC_GENERATOR, CO_GENERATOR, CO_ITERABLE_COROUTINE
from threading import RLock
from types import CodeType, FrameType, TracebackType
from typing import Protocol, cast

from .codemap import Site

_ITERATING = {dis.opmap.get(name) for name in ("SEND", "END_SEND", "FOR_ITER", "END_FOR", "CLEANUP_THROW")}


class Target(Protocol):
    """Says what to trace, and hears of it. Its answers hold until the next `aim`.

    Every method may be called in any OS thread, with room on the stack. The questions are asked under the
    tracer's lock, so they must not wait for another; `slips_past` and the `on_` methods may.
    """

    wants_anything: bool
    wants_raises: bool
    breakpoint_lines: Mapping[str, Set[int]]
    """By path."""
    wants_only_breakpoints: bool
    wants_every_statement: bool
    """Of the files that it wants."""

    def running_frames(self) -> Iterable[FrameType]: ...
    def wants_file(self, filename: str) -> bool: ...
    def wanted_sites(self, code: CodeType) -> Mapping[int, Site]: ...
    def wants_return(self, code: CodeType) -> bool: ...
    def slips_past(self, frame: FrameType, site: Site) -> bool: ...
    def on_statement(self, frame: FrameType, site: Site) -> None: ...
    def on_return(self, frame: FrameType, value: object) -> None: ...
    def on_raise(self, frame: FrameType, error: BaseException, traceback: TracebackType | None) -> None: ...


class Tracer(Protocol):
    def aim(self) -> None:
        """Ask the target afresh what to trace, for every OS thread. Any of them may call this."""

    def rest(self) -> None:
        """The calling OS thread needs no tracing until the next `aim`."""

    def remove(self) -> None: ...

    def untraced(self, listener: Callable[..., None]) -> Callable[..., None]:
        """A hook listener of the agent's own, made to run at full speed."""


def is_machinery(frame: FrameType, error: BaseException) -> bool:
    """Whether an exception is only how an await or a loop ends, or how a generator is closed."""
    if isinstance(error, (StopIteration, StopAsyncIteration)):
        return frame.f_code.co_code[frame.f_lasti] in _ITERATING
    return isinstance(error, GeneratorExit)


def report_yield(target: Target, frame: FrameType, value: object) -> None:
    """A generator's `yield` counts as a return. The suspension of an `await` does not."""
    flags = frame.f_code.co_flags
    if flags & (CO_GENERATOR | CO_ITERABLE_COROUTINE) == CO_GENERATOR:
        target.on_return(frame, value)
    elif flags & CO_ASYNC_GENERATOR and type(value).__name__ == "async_generator_wrapped_value":
        target.on_return(frame, gc.get_referents(value)[0])


def new_lock() -> AbstractContextManager[object]:
    """A reentrant lock that is free in a forked child, whose holder would never release it there.

    Its methods are bound now, for the agent replaces those of the class to watch the program's locks.
    """
    lock = RLock()
    os.register_at_fork(before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release)
    # `os.fork` takes the import lock after these hooks, and its holder may be waiting for ours. The hook
    # that is registered last runs first.
    os.register_at_fork(
        before=_imp.acquire_lock, after_in_parent=_imp.release_lock, after_in_child=_imp.release_lock
    )
    bound = type("Lock", (), {"__enter__": lock.acquire, "__exit__": lock.__exit__})
    return cast("AbstractContextManager[object]", bound())
