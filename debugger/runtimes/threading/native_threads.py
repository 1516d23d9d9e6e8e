"""The OS threads of native libraries, which Python does not list, but which may yet call into it."""

from __future__ import annotations

import os

_TASKS = "/proc/self/task"
_FUTEX = {"x86_64": b"202", "aarch64": b"98"}.get(os.uname().machine)
_PRIVATE = 128  # FUTEX_PRIVATE_FLAG


def count_wakeful() -> int:
    """How many OS threads of the process can go on with no other's help. Only Linux tells; else 0."""
    try:
        tasks = os.listdir(_TASKS)
    except OSError:
        return 0
    return sum(not _is_parked(task) for task in tasks)


def _is_parked(task: str) -> bool:
    """Whether it waits for another thread with no timeout, as the idle workers of a BLAS library do."""
    try:
        with open(f"{_TASKS}/{task}/syscall", "rb") as file:
            number, _, operation, _, timeout, *_ = file.read().split()
    except (OSError, ValueError):  # it has ended, or is in no system call
        return False
    return number == _FUTEX and bool(int(operation, 16) & _PRIVATE) and not int(timeout, 16)
