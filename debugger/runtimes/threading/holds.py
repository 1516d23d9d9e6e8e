"""Telling a lock that guards something from one that is a signal, which any thread may release."""

from __future__ import annotations

import dis
import sys
from functools import lru_cache
from inspect import CO_GENERATOR
from types import CodeType, FrameType

from ...records import Frame
from ...timeline import Place
from ..base import Code, ThreadView
from ..frames import outward

Hold = tuple[ThreadView | None, Place | None, CodeType | None]
"""Who took a lock, and where; and the code that called `acquire`, or None if it was a `with` statement."""


def loose_scope(code: Code, frame: FrameType) -> CodeType | None:
    """For a `with` in a generator that a library resumes, perhaps in another OS thread: its code.

    FastAPI runs a dependency so. The lock is then no surer to be released by its taker than after `acquire`.
    """
    if not frame.f_code.co_flags & CO_GENERATOR:
        return None
    users = (each for each in outward(frame.f_back) if each.f_globals.get("__name__") != "contextlib")
    return None if (user := next(users, None)) and code.place(user) else frame.f_code


@lru_cache(maxsize=256)
def gives_back(code: CodeType, line: int | None = None) -> bool:
    """Whether code that has taken a lock, at `line` if that is known, is written to release it too."""
    return code.co_name in ("__enter__", "acquire", "_acquire_restore") or any(
        _calls_release(each) or (_enters(each) and each.positions and each.positions.lineno == line)
        for each in dis.get_instructions(code)
    )


def will_give_back(code: Code, holder: ThreadView, place: Place | None) -> bool:
    """The same for a semaphore, of which only the place is recorded."""
    if place is None:
        return False
    function, _, line, path = place
    return any(
        (now := Frame(*at)).function == function and now.path == path and gives_back(frame.f_code, line)
        for frame in holder.frames()
        if (at := code.place(frame)) is not None
    )


def _calls_release(instruction: dis.Instruction) -> bool:
    """Not so if it only names the method, as in `Timer(1, lock.release)`."""
    if instruction.argval != "release":
        return False
    if sys.version_info < (3, 12):
        return instruction.opname == "LOAD_METHOD"
    return instruction.opname == "LOAD_ATTR" and (instruction.arg or 0) % 2 == 1


def _enters(instruction: dis.Instruction) -> bool:
    return instruction.opname in ("BEFORE_WITH", "LOAD_SPECIAL")
