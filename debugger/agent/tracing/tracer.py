"""What the stepping logic asks of a tracer: `monitoring` from Python 3.12, `settrace` on 3.11."""

from __future__ import annotations

import dis
import sys
from collections.abc import Callable, Iterable, Mapping, Set
from types import CodeType, FrameType, TracebackType
from typing import Protocol

from .codemap import CodeMap, Site

_ITERATING = {dis.opmap.get(name) for name in ("SEND", "END_SEND", "FOR_ITER", "END_FOR", "CLEANUP_THROW")}


class Target(Protocol):
    """Says what to trace, and hears of it. Its answers hold until the next `aim`."""

    wants_anything: bool
    wants_raises: bool
    breakpoint_lines: Mapping[str, Set[int]]
    """By path."""
    wants_only_breakpoints: bool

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
        """Ask the target afresh what to trace."""

    def rest(self) -> None:
        """Tracing is not needed until the next `aim`."""

    def remove(self) -> None: ...

    def untraced(self, listener: Callable[..., None]) -> Callable[..., None]:
        """A hook listener of the agent's own, made to run at full speed."""


def create(target: Target, codemap: CodeMap) -> Tracer:
    if sys.version_info >= (3, 12):
        from .monitoring import Monitoring

        return Monitoring(target)
    from .py311.settrace import Settrace

    return Settrace(target, codemap)


def is_machinery(frame: FrameType, error: BaseException) -> bool:
    """Whether an exception is only how an await or a loop ends, or how a generator is closed."""
    if isinstance(error, (StopIteration, StopAsyncIteration)):
        return frame.f_code.co_code[frame.f_lasti] in _ITERATING
    return isinstance(error, GeneratorExit)
