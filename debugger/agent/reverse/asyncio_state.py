"""Keeping asyncio's running loop and tasks across a fork, which is meant to end them."""

from __future__ import annotations

import ctypes
import sys
from collections.abc import Callable
from functools import cache
from typing import Any

from ..tracing.headroom import thread_state

_WORD = ctypes.sizeof(ctypes.c_void_p)
_SEARCHED, _KEPT = 256, 8
"""In words: how far into CPython's thread state the running loop may lie, and the rest beyond that."""


def keeping_loop(fork: Callable[[], int]) -> int:
    module = sys.modules.get("_asyncio")
    if module is None:
        return fork()
    loop, fields = module._get_running_loop(), _fields(module)
    before = list(fields)
    child = fork()
    if child == 0:
        _restore_tasks(fields, before)
        module._set_running_loop(loop)  # Python 3.11 takes a process with another id to have none
    return child


@cache
def _fields(module: Any) -> Any:
    """From Python 3.14 the thread state has the running loop, the running task, and then a list of tasks."""
    if sys.version_info < (3, 14):
        return ()
    loop, marker, start = module._get_running_loop(), object(), thread_state()
    module._set_running_loop(marker)
    try:
        for address in range(start, start + _SEARCHED * _WORD, _WORD):
            if ctypes.c_size_t.from_address(address).value == id(marker):
                return (ctypes.c_size_t * _KEPT).from_address(address)
        return ()
    finally:
        module._set_running_loop(loop)


def _restore_tasks(fields: Any, before: list[int]) -> None:
    """`os.fork` forgets them with no change to the tasks themselves. No function can bring them back."""
    for index in range(2, len(fields) - 1):
        is_empty_list = fields[index] == fields[index + 1] == ctypes.addressof(fields) + index * _WORD
        if is_empty_list:
            fields[:2], fields[index : index + 2] = before[:2], before[index : index + 2]
