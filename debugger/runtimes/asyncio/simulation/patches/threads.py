"""The start and end of OS threads, and the three things on which all of `threading` and `queue` block."""

from __future__ import annotations

import _posixsubprocess
import _queue
import _thread
import os
import subprocess
import sys
import threading
from _thread import get_ident
from collections.abc import Callable
from functools import wraps
from inspect import unwrap
from typing import Any

from ....patches import Patches
from .. import observer
from ..errors import Abandoned
from ..threads import SimThread
from ..world import Simulation, current

_RLock: Any = _thread.RLock
_try_rlock, _release_rlock = unwrap(_RLock.acquire), unwrap(_RLock.release)


def patch(patches: Patches) -> None:
    for kind, is_free in (_thread.LockType, _is_unlocked), (_RLock, _is_unowned):
        waiting = _acquiring(kind.acquire, is_free)
        for name in "acquire", "__enter__":
            patches.wrap(kind, name, lambda _, waiting=waiting: waiting)  # type: ignore[misc]
    patches.wrap(_RLock, "_acquire_restore", _restoring)
    patches.wrap(_queue.SimpleQueue, "get", _getting)
    patches.wrap(threading.Thread, "start", _starting)
    patches.wrap(threading.Thread, "join", _joining)
    patches.wrap(os, "fork", _forking)
    for owner, name in (
        (subprocess.Popen, "_execute_child"),
        (os, "posix_spawn"),
        (_posixsubprocess, "fork_exec"),
    ):
        patches.wrap(owner, name, _spawning)


def _programs() -> Simulation | None:
    """The debugger's own waits are real ones."""
    simulation = current()
    return (
        None if simulation is None or (simulation.is_replay and observer.is_debuggers_call()) else simulation
    )


def _is_unlocked(lock: Any) -> bool:
    return not lock.locked()


def _is_unowned(lock: Any) -> bool:
    """Any OS thread may ask, the owner too."""
    if lock._is_owned() or not _try_rlock(lock, False):
        return False
    _release_rlock(lock)
    return True


def _wait_until(
    simulation: Simulation,
    is_ready: Callable[[], object],
    seconds: float | None,
    target: object,
    purpose: str,
) -> bool:
    def wait() -> bool:
        simulation.scheduler.wait(is_ready, seconds)
        return bool(is_ready())

    return bool(is_ready()) or observer.block(target, purpose, seconds, wait, sys._getframe(2))


def _acquiring(original: Callable[..., bool], is_free: Callable[[Any], bool]) -> Callable[..., bool]:
    def acquire(lock: Any, /, blocking: Any = True, timeout: Any = -1) -> bool:
        if not blocking or (simulation := _programs()) is None or (timeout != -1 and not timeout > 0):
            return original(lock, blocking, timeout)
        seconds = None if timeout == -1 else timeout
        while not original(lock, False):
            if (
                not _wait_until(simulation, lambda: is_free(lock), seconds, lock, "lock")
                and seconds is not None
            ):
                return False
        return True

    return acquire


def _restoring(original: Callable[[Any, Any], None]) -> Callable[[Any, Any], None]:
    def acquire_restore(lock: Any, state: Any) -> None:
        if (simulation := current()) is not None:
            _wait_until(simulation, lambda: _is_unowned(lock), None, lock, "lock")
        original(lock, state)

    return acquire_restore


def _getting(original: Callable[..., Any]) -> Callable[..., Any]:
    def get(queue: Any, /, block: Any = True, timeout: Any = None) -> Any:
        if not block or (simulation := _programs()) is None or (timeout is not None and not timeout > 0):
            return original(queue, block, timeout)
        while (
            not _wait_until(simulation, lambda: not queue.empty(), timeout, queue, "item") and timeout is None
        ):
            pass
        return original(queue, False)

    return get


def _starting(original: Callable[[Any], None]) -> Callable[[Any], None]:
    def start(thread: Any) -> None:
        simulation = current()
        if simulation is None or not vars(thread).get("_initialized") or thread._started.is_set():
            original(thread)
            if Simulation.active is not None:
                Simulation.active.scheduler.stragglers.note_strangers()
            return
        simulation.in_use = True
        simulation.threads_started += 1
        new = SimThread(simulation.threads_started, thread)
        _take_over(simulation, new)
        # `start` waits for the new OS thread to say that it is there, and that wait is a real one.
        me = simulation.threads.pop(get_ident())
        me.is_starting = True
        try:
            original(thread)
        finally:
            simulation.threads[me.ident], me.is_starting = me, False
        new.ident = thread.ident
        simulation.scheduler.admit(new)

    return start


def _take_over(simulation: Simulation, new: SimThread) -> None:
    """Have the OS thread wait to be chosen as soon as it has started, and choose the next as it ends."""
    thread, scheduler = new.thread, simulation.scheduler
    bootstrap, say_started, invoke_hook = thread._bootstrap, thread._started.set, thread._invoke_excepthook

    @wraps(bootstrap)  # by its name the debugger knows it from a raw OS thread
    def run_and_leave() -> None:
        del thread._bootstrap
        try:
            bootstrap()
        finally:
            thread._invoke_excepthook = invoke_hook
            scheduler.leave(new)

    def start_and_wait() -> None:
        del thread._started.set
        say_started()
        try:
            scheduler.park(new)
        except Abandoned:
            thread.run = lambda: None

    def note_failure(thread: Any) -> None:
        error = sys.exception()
        if isinstance(error, Exception) and threading.excepthook is simulation.excepthook:
            simulation.note_failure(error, f"It ended OS thread {new.number}, and Python only prints that.")
        if not isinstance(error, Abandoned):
            invoke_hook(thread)

    thread._bootstrap, thread._started.set = run_and_leave, start_and_wait
    thread._invoke_excepthook = note_failure


def _joining(original: Callable[..., None]) -> Callable[..., None]:
    def join(thread: Any, timeout: float | None = None) -> None:
        simulation = current()
        other = None if simulation is None else simulation.threads.get(thread.ident)
        if simulation is None or other is None or other.thread is not thread or other.ident == get_ident():
            original(thread, timeout)
        elif _wait_until(simulation, lambda: other.has_ended, timeout and max(timeout, 0), thread, "thread"):
            original(thread)

    return join


def _forking(original: Callable[[], int]) -> Callable[[], int]:
    def fork() -> int:
        if (pid := original()) == 0:
            Simulation.active = None  # the program's child process lives in the real world
        elif Simulation.active is not None:
            Simulation.active.scheduler.stragglers.note_children()
        return pid

    return fork


def _spawning(original: Callable[..., Any]) -> Callable[..., Any]:
    def spawn(*args: Any, **named: Any) -> Any:
        if Simulation.active is not None:
            Simulation.active.scheduler.stragglers.note_children()
        return original(*args, **named)

    return spawn
