"""The recursion budget, which all the threads of a stack share."""

import ctypes
import resource
import sys
import threading
import weakref
from collections.abc import Callable
from sys import getrecursionlimit, setrecursionlimit

RECURSION_LIMIT = 5000
_FRAME_BYTES = 6000
"""C stack for the costliest frame found, `list.sort` calling `__lt__`, with a margin."""

AMPLE = RECURSION_LIMIT // 2
"""With more frames left than this, a woken thread may run on top whatever the limit is."""
RESERVE = 100
"""The frames that the runtime and its listeners need for an operation."""
_COUNTERS = 32
"""How many of the first integers of CPython's thread state are searched for its recursion counter."""


class raised_recursion_limit:
    """Raise the limit for a `with` block, as far as the C stack surely holds, and let that grow if it can."""

    def __enter__(self) -> None:
        self._limit = getrecursionlimit()
        self._stack_limits: tuple[int, int] | None = None
        setrecursionlimit(max(self._limit, min(RECURSION_LIMIT, self._make_room())))

    def __exit__(self, *details: object) -> None:
        setrecursionlimit(self._limit)
        if self._stack_limits is not None:
            resource.setrlimit(resource.RLIMIT_STACK, self._stack_limits)

    def _make_room(self) -> int:
        if sys.version_info >= (3, 14):  # Python watches the C stack itself
            return RECURSION_LIMIT
        if threading.current_thread() is not threading.main_thread():
            return 0  # its stack is fixed, and of a size that cannot be asked for
        soft, hard = resource.getrlimit(resource.RLIMIT_STACK)
        wanted = RECURSION_LIMIT * _FRAME_BYTES
        if soft == resource.RLIM_INFINITY or soft >= wanted:
            return RECURSION_LIMIT
        if sys.platform == "linux" and (hard == resource.RLIM_INFINITY or hard >= wanted):
            resource.setrlimit(resource.RLIMIT_STACK, (wanted, hard))
            self._stack_limits = soft, hard
            return RECURSION_LIMIT
        return soft // _FRAME_BYTES


def in_one_chunk(job: Callable[..., None], *args: object) -> None:
    """Call `job` with room for a thousand frames in one piece of memory.

    CPython keeps frames in chunks of 16 KB, and maps and unmaps one whenever the stack crosses an edge. That
    took a third of the time of an uncompiled ring. For a larger frame it rounds the chunk up to a power of
    two, so this function claims just over half of one, which it never touches.
    """
    job(*args)


in_one_chunk.__code__ = in_one_chunk.__code__.replace(co_stacksize=1 << 14)


def _find_counter() -> memoryview | None:
    """A read-only view of CPython's count of the frames that this OS thread has left, if it can be found."""
    state = ctypes.PYFUNCTYPE(ctypes.c_void_p)(("PyThreadState_Get", ctypes.pythonapi))()
    fields = memoryview((ctypes.c_int * _COUNTERS).from_address(state)).cast("B").cast("i").toreadonly()
    # Its place differs between versions. It is the one that a call lowers by one, with the limit after it.
    outer, inner = fields.tolist(), (lambda: fields.tolist())()
    for index in range(_COUNTERS - 1):
        if inner[index] == outer[index] - 1 and outer[index + 1] >= outer[index] > 0:
            return fields[index : index + 1]
    return None


class _AskedCounter:
    """Reads as the view does, at twenty times the cost. Python names the depth when it refuses a limit."""

    def __getitem__(self, index: int) -> int:
        try:
            setrecursionlimit(1)  # always refused, so no OS thread ever sees it
        except RecursionError as refusal:
            depth = str(refusal).partition("recursion depth ")[2].partition(":")[0]
        return getrecursionlimit() - int(depth) if depth.isdigit() else 0


class _FrameCounters(threading.local):
    def __init__(self) -> None:
        counter = _find_counter()
        self.frames_left: memoryview | _AskedCounter = _AskedCounter() if counter is None else counter
        if counter is not None:
            self._mortal: set[None] = set()  # freed with the OS thread, just before the memory that is viewed
            weakref.finalize(self._mortal, counter.release).atexit = False


budget = _FrameCounters()
