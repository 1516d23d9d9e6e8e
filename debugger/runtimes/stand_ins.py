"""Putting the agent's functions in the place of built-in ones that the program calls."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from types import FrameType
from typing import Any

from ..source.places import DEBUGGER_FOLDER


class StandIn:
    """Passes for `original`: it binds to no instance, prints and pickles alike, and is in no traceback."""

    def __init__(self, original: Callable[..., Any], call: Callable[..., Any]) -> None:
        functools.update_wrapper(self, original, updated=())
        self._original, self._call = original, call

    def __call__(self, /, *args: Any, **named: Any) -> Any:
        try:
            return self._call(*args, **named)
        except BaseException as error:
            while (first := error.__traceback__) and is_stand_in(first.tb_frame):
                error.__traceback__ = first.tb_next
            raise

    def __repr__(self) -> str:
        return repr(self._original)

    def __reduce__(self) -> str:
        return self._original.__name__


def is_stand_in(frame: FrameType) -> bool:
    return frame.f_code.co_filename.startswith(DEBUGGER_FOLDER)


def replace_builtin(module: str, name: str, call: Callable[..., Any]) -> None:
    setattr(sys.modules[module], name, StandIn(getattr(sys.modules[module], name), call))
