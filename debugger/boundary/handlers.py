"""The program's signal handlers. One runs at no point that a copy could find, even inside the recorder."""

from __future__ import annotations

import sys
from collections.abc import Callable
from types import FrameType
from typing import Any

from ..runtimes.patches import hide_frame


class SignalHandler:
    """`admit` hears that it is about to run, and says whether it may."""

    def __init__(self, handler: Callable[..., Any], admit: Callable[[], bool]) -> None:
        self.handler, self._admit = handler, admit
        self.func = getattr(handler, "func", handler)

    def __call__(self, number: int, frame: FrameType | None) -> Any:
        if not self._admit():
            return None
        while frame is not None and frame.f_builtins is sys._getframe().f_builtins and frame.f_back:
            frame = frame.f_back
        try:
            return self.handler(number, frame)
        except BaseException as error:
            hide_frame(error)
            raise


def is_from_handler(error: BaseException) -> bool:
    """If so it is the program's, and no `except` clause of ours may keep it."""
    entry = error.__traceback__
    while entry is not None:
        caller = entry.tb_frame.f_back
        if caller is not None and caller.f_code is SignalHandler.__call__.__code__:
            return True
        entry = entry.tb_next
    return False
