"""Reading and writing a frame's variables. Nothing else in the agent touches `f_locals`.

`read(frame, names)` gives the variables as they are now: all, or at least those of `names` that exist, which
is quicker. Use the result at once, and do not keep it. `write(frame, name, value)` sets one.
"""

from __future__ import annotations

import sys
from collections.abc import Collection, Mapping
from types import FrameType
from typing import Any

__all__ = ["read", "write"]

if sys.version_info < (3, 13):
    from .frame_slots import read, write
else:

    def read(frame: FrameType, names: Collection[str] | None = None) -> Mapping[str, Any]:
        return frame.f_locals

    def write(frame: FrameType, name: str, value: object) -> None:
        frame.f_locals[name] = value
