"""A fork that the program cannot notice."""

from __future__ import annotations

import ctypes
import sys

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
