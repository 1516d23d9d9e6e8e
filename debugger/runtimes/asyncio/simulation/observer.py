"""What a debugger needs to hear of a replay. It puts its own functions in the place of these."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from types import FrameType


def block(
    target: object, purpose: str, seconds: float | None, wait: Callable[[], bool], caller: FrameType
) -> bool:
    """An OS thread blocks on a "lock", for an "item" or for a "thread". `wait` says whether it got that."""
    return wait()


def stand_still(words: str, spinner: int | None) -> None:
    """The main OS thread is about to raise a verdict. No cleanup has changed the program's state yet."""


def logged(error: Exception) -> None:
    """asyncio has logged the error that fails the run. It may never have been in the program's code."""


def unrecorded() -> AbstractContextManager[None]:
    """For a look that goes by real time, and so would not be made again if the past were run again."""
    return nullcontext()


def is_debuggers_call() -> bool:
    """Whether the caller works for the debugger, on an expression for example, and must change nothing."""
    return False
