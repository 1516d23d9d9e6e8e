"""The system call that an OS thread is blocked in, which only Linux tells. Python knows of no such wait."""

from __future__ import annotations

import os
import sys
from _thread import get_ident
from contextlib import suppress

from ..sockets import describe_descriptor

_TASKS = "/proc/self/task"
_NUMBERS = {
    "x86_64": {
        "futex": (202,), "transfer": (0, 1, 42, 43, 44, 45, 46, 47, 288), "poll": (7, 271),
        "select": (23, 232, 270, 281), "sleep": (35, 230), "wait": (61, 247), "flock": (73,),
    },
    "aarch64": {
        "futex": (98,), "transfer": (63, 64, 202, 203, 206, 207, 211, 212, 242), "poll": (73,),
        "select": (22, 72), "sleep": (101, 115), "wait": (95, 260), "flock": (32,),
    },
}  # fmt: skip
"""A "transfer" is a read, write, connect or accept, whose first argument is a descriptor."""
_KINDS = {number: kind for kind, each in _NUMBERS.get(os.uname().machine, {}).items() for number in each}
_PRIVATE = 128  # FUTEX_PRIVATE_FLAG


def _call_of(task: int | str) -> tuple[str | None, list[int]]:
    try:
        with open(f"{_TASKS}/{task}/syscall", "rb") as file:
            number, *arguments = (int(word, 0) for word in file.read().split())
    except (OSError, ValueError):  # it has ended, or is running
        return None, []
    return _KINDS.get(number), arguments


def describe_call(ident: int) -> str | None:
    """What another OS thread of `threading` waits for, unless that is a lock."""
    if ident == get_ident():
        return None
    thread = getattr(sys.modules.get("threading"), "_active", {}).get(ident)
    match _call_of(getattr(thread, "_native_id", 0)):
        case "transfer", [descriptor, *_]:
            return describe_descriptor(descriptor)
        case "poll", [address, 1, *_]:  # as a socket with a timeout waits
            with suppress(OSError), open("/proc/self/mem", "rb") as memory:
                field = os.pread(memory.fileno(), 4, address)
                return describe_descriptor(int.from_bytes(field, sys.byteorder, signed=True))
        case "poll" | "select", _:
            return "input or output"
        case "sleep", _:
            return "a timer"
        case "wait", _:
            return "a child process"
        case "flock", _:
            return "the lock of a file"
    return None


def count_wakeful() -> int:
    """How many OS threads can go on with no other's help, those of native libraries too. 0 if unknown."""
    try:
        tasks = os.listdir(_TASKS)
    except OSError:
        return 0
    return sum(not _is_parked(task) for task in tasks)


def _is_parked(task: str) -> bool:
    """Whether it waits for another thread with no timeout, as the idle workers of a BLAS library do."""
    match _call_of(task):
        case "futex", [_, operation, _, 0, *_]:
            return bool(operation & _PRIVATE)
    return False
