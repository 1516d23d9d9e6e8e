"""Reading and writing a frame's variables. Nothing else in the agent touches `f_locals`."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from types import FrameType
from typing import Any


def read(frame: FrameType) -> Mapping[str, Any]:
    """The variables as they are now. Use the result at once, and do not keep it."""
    return frame.f_locals


def write(frame: FrameType, name: str, value: object) -> None:
    frame.f_locals[name] = value
    if sys.version_info < (3, 13):
        import ctypes

        ctypes.pythonapi.PyFrame_LocalsToFast(ctypes.py_object(frame), 0)
