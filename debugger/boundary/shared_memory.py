"""A copy's shared memory maps, through which it could write, and see the present, with no system call."""

from __future__ import annotations

import ctypes
import mmap
import sys
from typing import NamedTuple

_MAP_FIXED = 0x10
_MAX_COPIED = 64 << 20
_map = ctypes.CDLL(None).mmap
_map.restype = ctypes.c_void_p
_map.argtypes = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int, ctypes.c_int, ctypes.c_int, ctypes.c_long


class SharedMap(NamedTuple):
    start: int
    size: int
    is_anonymous: bool


def shared_maps(but: mmap.mmap) -> list[SharedMap]:
    """Those of the system's own files, such as its tables of encodings, never change and are left out."""
    if sys.platform != "linux":
        return []
    ours, found = ctypes.addressof(ctypes.c_char.from_buffer(but)), []
    with open("/proc/self/maps", "rb") as table:
        lines = [line for line in table.read().splitlines() if b"s " in line[:40]]
    for line in lines:
        span, access, *_, path = [*line.split(maxsplit=5), b""][:6]
        start, end = (int(each, 16) for each in span.split(b"-"))
        is_systems = access[1:2] == b"-" and path.startswith((b"/usr/", b"/lib"))
        if access.endswith(b"s") and start != ours and not is_systems:
            found.append(SharedMap(start, end - start, path.startswith(b"/dev/zero") and access[:1] == b"r"))
    return found


def make_read_only(memory: mmap.mmap) -> None:
    start = ctypes.c_void_p(ctypes.addressof(ctypes.c_char.from_buffer(memory)))
    ctypes.CDLL(None).mprotect(start, ctypes.c_size_t(len(memory)), mmap.PROT_READ)


def let_go(maps: list[SharedMap], has_forked: bool) -> None:
    """Keep a private copy of memory that only this process can have changed. The rest cannot be touched."""
    for start, size, is_anonymous in maps:
        data = (
            ctypes.string_at(start, size) if is_anonymous and not has_forked and size <= _MAX_COPIED else b""
        )
        access = mmap.PROT_READ | mmap.PROT_WRITE if data else 0
        if _map(start, size, access, mmap.MAP_PRIVATE | mmap.MAP_ANON | _MAP_FIXED, -1, 0) != start:
            raise OSError("a shared memory map cannot be replaced")
        ctypes.memmove(start, data, len(data))
