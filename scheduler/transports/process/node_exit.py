"""A forked node ends as a Python process does, but only for what is its own.

Python's own exit will not do. It would also finalise the node's copies of what existed before `run`, and
so write a zip file's index twice, or remove a temporary folder that node 0 still uses.
"""

import atexit
import ctypes
import gc
import io
import socket
import sys
import threading
import weakref
from types import AsyncGeneratorType, CoroutineType, FrameType, FunctionType, GeneratorType, ModuleType
from typing import Any

from ...kernel import tracepoints
from ...kernel.native import with_finalizers
from ..real.output import all_objects, flush, flush_output, open_files

_LEFT_ALONE = CoroutineType, AsyncGeneratorType, socket.socket
"""An abandoned thread must run no cleanup, and the system closes sockets."""
_PLAIN_FILES = io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom, io.BufferedReader
_GLOBAL = type, ModuleType, FunctionType, FrameType
"""Everything can be reached through these, so they say nothing of who holds whom."""
_finalize = ctypes.PYFUNCTYPE(None, ctypes.py_object)(("PyObject_CallFinalizer", ctypes.pythonapi))
"""Calls `__del__`, unless it has been called, and reports an error as Python does."""


def flush_c_streams() -> None:
    ctypes.CDLL(None).fflush(None)


class NodeExit:
    """Make this just after the fork, before any thread runs. It disowns all that was inherited."""

    def __init__(self, inherited: list[Any]) -> None:
        # Holding them keeps a node from finalising its copy when the program lets go of it.
        self._inherited = {id(each): each for each in inherited}
        # Unfrozen, the inherited heap would be walked, and so copied, by every node as it ends.
        if tracepoints.opened is None:  # a debugger finds the program's functions through the collector
            gc.freeze()
        self._frozen = gc.get_freeze_count()
        atexit._clear()
        finalize: Any = weakref.finalize
        for finalizer in list(finalize._registry):
            finalizer.atexit = False
        finalize._registered_with_atexit = False
        if (logging := sys.modules.get("logging")) is not None:
            atexit.register(logging.shutdown)
            if (handlers := sys.modules.get("logging.handlers")) is not None:
                for reference in logging._handlerList:
                    if isinstance(handler := reference(), handlers.BufferingHandler):
                        handler.buffer.clear()

    def run(self) -> None:
        """Wait for OS threads, call `atexit` handlers, and finalise objects, in Python's order."""
        threading._shutdown()  # type: ignore[attr-defined]  # as multiprocessing does
        atexit._run_exitfuncs()
        objects = all_objects() if gc.get_freeze_count() > self._frozen else gc.get_objects()
        own = [each for each in with_finalizers(objects) if id(each) not in self._inherited]
        for each in _users_first([each for each in own if type(each) is not io.FileIO]):
            if type(each) in _PLAIN_FILES:
                flush(each)  # it stays open for any finalizer that still writes
            elif _may_finalize(each):
                _finalize(each)
        flush_output()
        for file in open_files(own):
            flush(file)
        flush_c_streams()


def _may_finalize(value: Any) -> bool:
    return value.gi_suspended if type(value) is GeneratorType else not issubclass(type(value), _LEFT_ALONE)


def _users_first(objects: list[Any]) -> list[Any]:
    """Each comes before those that it holds, as when counts of references free them."""
    wanted, seen, finished = set(map(id, objects)), set(), []
    pending = [(each, False) for each in objects]
    while pending:
        each, walked = pending.pop()
        if walked:
            finished.append(each)
        elif id(each) not in seen and not issubclass(type(each), _GLOBAL):
            seen.add(id(each))
            if id(each) in wanted:
                pending.append((each, True))
            pending += [(part, False) for part in gc.get_referents(each) if gc.is_tracked(part)]
    return finished[::-1]
