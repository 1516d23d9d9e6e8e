"""The record of what the program has learnt from outside, in the order in which it did.

It lies in anonymous shared memory. So a checkpoint can read what was written after its fork, the record
outlives the program, and none of it is ever in a file.
"""

from __future__ import annotations

import mmap
from collections import deque
from marshal import dumps, loads
from struct import Struct
from typing import Any, Protocol

CAPACITY = 128 << 20
"""In bytes. Past this, the oldest entries are written over."""
_HEADER = 4
_END = b"\xff" * _HEADER
"""It follows the newest entry, so that the end can be found after a crash."""

_pack_size = Struct(">I").pack
_FLOAT_START = _HEADER + len(dumps((0, 0, True, 0.0))) - 8
_FLOAT_SIZE = _FLOAT_START + 8
_pack_float = Struct(f"<{_FLOAT_START}sd{_HEADER}s").pack_into

Entry = tuple[int, int, bool, Any]
"""Which call, a digest of its arguments, whether it returned, and its result or exception."""


class Tape(Protocol):
    """The entries of one OS thread."""

    def write(self, entry: Entry) -> None:
        """Raises ValueError if it cannot hold the entry."""

    def read(self) -> Entry | None:
        """None at the end."""


def is_overwritten(position: int, newest: int, capacity: int = CAPACITY) -> bool:
    return position < newest + len(_END) - capacity


def before_float(code: int) -> bytes:
    """How an entry of this call begins, if it has returned a float."""
    data = dumps((code, 0, True, 0.0))
    return _pack_size(len(data)) + data[:-8]


class RingTape:
    """The main OS thread's. `position` counts every byte since the run began."""

    def __init__(self, capacity: int = CAPACITY) -> None:
        self._memory = mmap.mmap(-1, capacity + _HEADER)
        self._capacity = capacity
        self.position = 0
        self.end = 0
        """For a reader: where the writer stands."""

    @property
    def memory(self) -> mmap.mmap:
        return self._memory

    def write(self, entry: Entry) -> None:
        data = dumps(entry)
        size, capacity = _HEADER + len(data), self._capacity
        data = _pack_size(size - _HEADER) + data + _END
        if size > capacity >> 1:
            raise ValueError("too large")
        # No call from here on, so neither a signal handler nor another OS thread can come between.
        start = self.position % capacity
        if start + size > capacity:
            self._memory[start : start + _HEADER] = b"\0\0\0\0"
            self.position += capacity - start
            start = 0
        self.position += size
        self._memory[start : start + size + _HEADER] = data

    def write_float(self, beginning: bytes, value: float) -> None:
        """As `write`, in a third of the time. Most of what an event loop learns is the time."""
        start = self.position % self._capacity
        if start + _FLOAT_SIZE > self._capacity:
            code, *_ = loads(beginning[_HEADER:] + bytes(8))
            return self.write((code, 0, True, value))
        self.position += _FLOAT_SIZE
        return _pack_float(self._memory, start, beginning, value, _END)

    def is_at_end(self) -> bool:
        start = self.position % self._capacity
        return self.position >= self.end or self._memory[start : start + _HEADER] == _END

    def read(self) -> Entry | None:
        while not self.is_at_end():
            start = self.position % self._capacity
            if size := int.from_bytes(self._memory[start : start + _HEADER]):
                self.position += _HEADER + size
                entry: Entry = loads(self._memory[start + _HEADER : start + _HEADER + size])
                return entry
            self.position += self._capacity - start
        return None


class JobTape:
    """A job's. It goes onto the main tape, whole, when the job's result is delivered."""

    def __init__(self, entries: list[bytes] | None = None) -> None:
        self.entries = deque(entries or ())

    def write(self, entry: Entry) -> None:
        self.entries.append(dumps(entry))

    def read(self) -> Entry | None:
        return loads(self.entries.popleft()) if self.entries else None
