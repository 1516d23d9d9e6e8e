"""What went wrong in a run, as plain data."""

from __future__ import annotations

import os
from collections.abc import Iterable
from functools import cache
from traceback import walk_tb
from types import FrameType
from typing import NamedTuple

from ...scheduler.errors import StepLimit
from ...scheduler.tracebacks import summarise
from ..script import OWN_FOLDERS, PACKAGE
from ..source.files import is_installed


class Stuck(KeyboardInterrupt):
    """Raised in a run that makes no runtime operation for far too long. It ends the run as Ctrl-C would."""


class Failure(NamedTuple):
    """Two runs have the same fault if their failures are equal."""

    name: str
    function: str = ""
    line: int = 0

    @classmethod
    def of(cls, error: BaseException | None) -> Failure | None:
        """None if `error` is no failure."""
        if error is None or (isinstance(error, SystemExit) and error.code in (None, 0)):
            return None
        while isinstance(error, BaseExceptionGroup):
            # A thread that fails often leaves others to spin until the limit.
            error = min(error.exceptions, key=lambda member: isinstance(member, StepLimit))
        steps = list(walk_tb(error.__traceback__))
        name = type(error).__name__
        if not steps or isinstance(error, Stuck) or _raised_by_run(steps[-1][0], name):
            return cls(name)
        own = [(frame, line) for frame, line in steps if is_program(frame.f_code.co_filename)]
        return cls(name, own[-1][0].f_code.co_qualname, own[-1][1]) if own else cls(name)

    def __str__(self) -> str:
        return self.name + (f" in {self.function}" if self.function else "")


def _raised_by_run(frame: FrameType, name: str) -> bool:
    return name in ("Deadlock", "StepLimit") and frame.f_code.co_filename.startswith(OWN_FOLDERS)


@cache
def is_program(filename: str) -> bool:
    """Whether a file is the user's: not Python's, not an installed library's and not ours."""
    if filename.startswith(PACKAGE + "samples" + os.sep):
        return True
    ours = filename.startswith((*OWN_FOLDERS, PACKAGE + "__init__.py", "<frozen "))
    return not ours and not is_installed(os.path.realpath(filename))


def place(frames: Iterable[FrameType]) -> str:
    """The function, file and line of the first of these frames that is the program's; empty if none is."""
    for frame in frames:
        code = frame.f_code
        if is_program(code.co_filename):
            return f"in {short(code.co_qualname)} at {os.path.basename(code.co_filename)}:{frame.f_lineno}"
    return ""


def short(qualified_name: str) -> str:
    return qualified_name.rpartition("<locals>.")[2]


def format_error(error: BaseException) -> str:
    """The traceback without our own frames."""
    return "".join(summarise(error, OWN_FOLDERS).format()).rstrip()
