"""An OS thread of the program, as the scheduler knows it."""

from __future__ import annotations

import sys
from _thread import LockType, allocate_lock
from collections.abc import Callable, Hashable
from inspect import unwrap
from math import inf
from types import FrameType
from typing import Any

from .choices import Choice
from .descriptions import describe_thread, describe_turn, frames_from, program_point

acquire, release = unwrap(LockType.acquire), unwrap(LockType.release)
"""The methods of a lock as C has them, whoever has patched the class."""


def never() -> bool:
    return False


def always() -> bool:
    return True


class SimThread(Choice):
    """As a choice, it goes on from its wait: for one that runs a loop, that is the loop's next turn."""

    kind = "resume"
    is_ready: Callable[[], object] = staticmethod(always)
    deadline = inf
    loop: Any = None
    """The loop between whose turns it waits."""
    hears_outside = False
    """Whether another process could end its wait."""
    error: BaseException | None = None
    """What it is to raise in place of going on."""
    has_ended = is_starting = False
    streak = 0
    """How many of its waits in a row could have ended at once."""
    tries_left = 0
    """How often it is yet told to unwind, once the run is over."""

    def __init__(self, number: int, thread: Any, ident: int = 0) -> None:
        self.number, self.thread, self.ident = number, thread, ident
        self.identity = "thread", number
        self.gate = allocate_lock()
        """It waits here until it is chosen."""
        acquire(self.gate)
        self.permit: list[None] = []
        """Has an item while it is the one that runs. Whoever pops that item chooses the next."""

    def frame(self) -> FrameType | None:
        return sys._current_frames().get(self.ident)

    def words(self) -> str:
        if self.loop is not None:
            return describe_turn(self.loop, self.number)
        return describe_thread(self.number, self.thread, self.frame())

    def place(self) -> Hashable | None:
        return None if self.loop is not None else program_point(frames_from(self.frame()))
