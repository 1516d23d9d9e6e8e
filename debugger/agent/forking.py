"""A fork that the program cannot notice."""

from __future__ import annotations

import ctypes
import gc
import os
import sys
import warnings
from functools import cache
from typing import Any

_fork = ctypes.PyDLL(None).fork


def is_alone() -> bool:
    """Whether no other OS thread is known to the interpreter."""
    return len(sys._current_exceptions()) == 1


def fork_unnoticed() -> int:
    """The C library's `fork`, for a process that `is_alone`. Returns -1 if it fails.

    `os.fork` would call the program's `register_at_fork` functions and audit hooks, reseed `random`, and warn
    of a native library's OS threads. All else that it does repairs what other Python threads left behind.
    """
    return int(_fork())


def fork_beside_idle_threads() -> int:
    """`os.fork`, without the `register_at_fork` functions. Only it can mend the interpreter's own locks."""
    lists = _hook_lists()
    saved = [each.copy() for each in lists]
    for each in lists:
        each.clear()
    try:
        with warnings.catch_warnings(action="ignore"):
            return os.fork()
    except OSError:
        return -1
    finally:
        for each, hooks in zip(lists, saved, strict=True):
            each[:] = hooks


@cache
def _hook_lists() -> list[list[Any]]:
    """The interpreter keeps them to itself, but the collector knows what refers to a function."""

    def marker() -> None:
        pass

    os.register_at_fork(before=marker, after_in_parent=marker, after_in_child=marker)
    return [each for each in gc.get_referrers(marker) if type(each) is list]
