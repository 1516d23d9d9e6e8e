"""What went wrong in a run, as plain data."""

from __future__ import annotations

from collections.abc import Sequence
from traceback import walk_tb
from typing import Literal, NamedTuple

from ..runtimes.choices import Explorable, Verdict
from ..source.places import is_program
from ..tracebacks import parts_of


class Stuck(KeyboardInterrupt):
    """Raised in a run that makes no runtime operation for far too long. It ends the run as Ctrl-C would."""


class Failure(NamedTuple):
    """Two runs have the same fault if their failures are equal."""

    name: str
    function: str = ""
    line: int = 0
    kind: Literal["exception", "stuck"] | Verdict = "exception"

    @classmethod
    def of(cls, error: BaseException | None, runtimes: Sequence[Explorable]) -> Failure | None:
        """None if `error` is no failure."""
        if error is None or (isinstance(error, SystemExit) and error.code in (None, 0)):
            return None
        while isinstance(error, BaseExceptionGroup):
            # A thread that fails often leaves others to spin until the limit.
            error = min(error.exceptions, key=lambda member: _verdict(member, runtimes) == "step limit")
        name = type(error).__name__
        if isinstance(error, Stuck):
            return cls(name, kind="stuck")
        if (verdict := _verdict(error, runtimes)) is not None:
            return cls(name, kind=verdict)
        steps = walk_tb(error.__traceback__)
        own = [(frame.f_code, line) for frame, line in steps if is_program(frame.f_code.co_filename)]
        return cls(name, own[-1][0].co_qualname, own[-1][1]) if own else cls(name)

    def __str__(self) -> str:
        return self.name + (f" in {self.function}" if self.function else "")


def is_timeout(error: BaseException | None) -> bool:
    """Whether a `TimeoutError` is the error, or is among its causes and members."""
    return error is not None and any(isinstance(part, TimeoutError) for part in parts_of(error))


def _verdict(error: BaseException, runtimes: Sequence[Explorable]) -> Verdict | None:
    return next(filter(None, (runtime.verdict(error) for runtime in runtimes)), None)
