"""What a user could see at a point, boiled down so that two executions can be compared."""

from __future__ import annotations

import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from types import FunctionType, ModuleType
from typing import Any
from zlib import crc32

from ... import values
from ...protocol import Fingerprint
from ...records import Frame
from ...values import ValueFormatter, brief, children, container_base
from ..inspection.frames import FrameTable
from ..inspection.threads import ThreadTable
from ..inspection.time_limit import time_limit

MAX_PARTS = 20_000
"""How many parts of all the values are compared one by one. A collection of plain values counts as one."""
_MAX_LISTED = 50
_MAX_DEPTH = 8
_PLAIN = frozenset({type(None), bool, int, float, complex, str, bytes})
_OPAQUE = (
    "threading", "_thread", "concurrent.", "_queue", "weakref", "_weakrefset", "mmap", "select", "_io",
    "asyncio.unix_events",
)  # fmt: skip
"""Modules whose objects show what other OS threads, the collector or the kernel are doing."""
_ADDRESS = re.compile(r"0x[0-9a-f]{6,}")


def fingerprint(table: ThreadTable, frames: FrameTable) -> Fingerprint:
    digest = _Digest()
    found: Fingerprint = {"The program": ("stopped", 0)}
    spaces = [("", vars(sys.modules["__main__"]))]
    threads = [t for node in table.nodes() for t in (*node.stack(), *node.heap()[:_MAX_LISTED])]
    pinned, frames.pinned = frames.pinned, {}
    for thread in [None, *threads]:
        for depth, shown in enumerate(frames.of(thread)[:_MAX_LISTED]):
            where = f" in {Frame(*shown.place).function}" + (f" of {thread.pid}" if thread else "")
            where += f" (frame {depth})" if depth else ""
            found[f"The line{where}"] = str(shown.line), 0
            spaces.append((where, shown.variables()))
    frames.pinned = pinned
    for runtime in table.runtimes:
        objects, _ = runtime.objects(_MAX_LISTED)
        spaces.append(("", {info.name: target for info, target in objects if target is not None}))
    for where, space in spaces:
        for name, value in list(space.items()):
            if not str(name).startswith("__") and not issubclass(
                type(value), (type, ModuleType, FunctionType)
            ):
                found[f"`{name}`{where}"] = digest.look(value), digest(value, 0)
    return found


@dataclass(slots=True)
class _Shape:
    """What has been read of an object, which many paths may lead to."""

    value: Any
    """It is kept, so that no other gets its address."""
    own: int
    parts: Sequence[Any] = ()
    is_ordered: bool = True
    digests: dict[int, int] = field(default_factory=dict)
    """By depth."""


class _Digest:
    """Both executions descend from one process, so they hash strings alike."""

    def __init__(self) -> None:
        self._left = MAX_PARTS
        self._shapes: dict[int, _Shape] = {}
        self._full = ValueFormatter(time_limit)

    def look(self, value: Any) -> str:
        if str(type(value).__module__).startswith(_OPAQUE):
            return type(value).__name__
        # A type written in C, such as a datetime, shows its state only in its repr.
        show = brief if isinstance(type(value).__repr__, FunctionType) else self._full
        return _ADDRESS.sub("0x", show(value, 80) if not children(value, 0, 0)[0] else brief(value, 80))

    def __call__(self, value: Any, depth: int) -> int:
        self._left -= 1
        if type(value) in _PLAIN:
            return hash(value) if value is not None and value == value else 0
        if self._left < 0 or depth > _MAX_DEPTH or (depth and values.is_shared(value)):
            return 0
        if (shape := self._shapes.get(id(value))) is None:
            shape = self._shapes[id(value)] = self._shape_of(value)
        if depth not in shape.digests:
            parts = [self(part, depth + 1) for part in shape.parts[: max(self._left, 0)]]
            shape.digests[depth] = hash((shape.own, *(parts if shape.is_ordered else sorted(parts))))
        return shape.digests[depth]

    def _shape_of(self, value: Any) -> _Shape:
        kind = type(value)
        if str(kind.__module__).startswith(_OPAQUE):
            return _Shape(value, 0)
        if (base := container_base(kind)) is not None:
            keys, is_ordered = tuple(base.__iter__(value)), base not in (set, frozenset)
            items = (*keys, *dict.values(value)) if base is dict else keys
            if set(map(type, items)) <= {int, str, bytes, bool}:
                return _Shape(value, hash(items if is_ordered else frozenset(items)))
            return _Shape(value, len(items), items, is_ordered)
        if not isinstance(getattr(kind, "__buffer__", None), FunctionType):  # which would be the program's
            with suppress(TypeError, ValueError, BufferError), memoryview(value) as view:
                if "O" not in view.format:  # else it holds addresses
                    return _Shape(value, crc32(view if view.c_contiguous else view.tobytes()))
        size, page = children(value, 0, max(self._left, 0))
        return _Shape(value, size or hash(self.look(value)), [child for _, _, child in page])
