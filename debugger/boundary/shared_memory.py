"""A copy's shared memory maps, through which it could write, and see the present, with no system call."""

from __future__ import annotations

import ctypes
import mmap
import signal
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

_MAP_FIXED = 0x10
_MAX_COPIED = 64 << 20
_map = ctypes.CDLL(None).mmap
_map.restype = ctypes.c_void_p
_map.argtypes = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int, ctypes.c_int, ctypes.c_int, ctypes.c_long
_SA_SIGINFO = 4
_OnFault = ctypes.CFUNCTYPE(None, ctypes.c_int, ctypes.POINTER(ctypes.c_size_t), ctypes.c_void_p)
_FAULT_ADDRESS = 16 // ctypes.sizeof(ctypes.c_size_t)
"""Its place in a `siginfo_t`, in words."""
_barred: list[range] = []
_actions: list[Any] = []  # C code has their addresses


class _Action(ctypes.Structure):
    _fields_ = (
        ("handler", _OnFault),
        ("mask", ctypes.c_char * 128),
        ("flags", ctypes.c_int),
        ("restorer", ctypes.c_void_p),
    )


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
        if not data:
            _barred.append(range(start, start + size))


def report_touches(on_touch: Callable[[], None]) -> None:
    """In a copy. `on_touch` must end the process. Any other fault ends it as before.

    A handler of Python's would run only after the faulting instruction, which never ends.
    """
    library = ctypes.CDLL(None)

    def on_fault(number: int, information: Any, context: int) -> None:
        if any(information[_FAULT_ADDRESS] in span for span in _barred):
            on_touch()
        library.signal(number, None)

    if _barred:
        _actions.append(action := _Action(_OnFault(on_fault), b"", _SA_SIGINFO, None))
        library.sigaction(signal.SIGSEGV, ctypes.byref(action), None)
