"""Doing a search beneath a process that ends all its descendants and removes their files, come what may.

The supervisor has a session of its own, so a signal to the caller's process group misses it. It learns that
the caller has gone, even by SIGKILL, when their pipe closes.
"""

from __future__ import annotations

import os
import select
import signal
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TypeVar

from ...boundary import kernel_guard
from ...processes import adopt_orphans, kill_children
from ..forks import Fork, answer_pipe
from . import descriptors, syscalls
from .guard import Guard, discard_logs
from .limits import Limits
from .run import RunSandbox

T = TypeVar("T")

_TICK_SECONDS = 0.1


def supervised(job: Callable[[RunSandbox], T], allow_effects: bool, tick: Callable[[], object]) -> T:
    """Do `job` in another process, and call `tick` now and then meanwhile. Nothing of it is left after."""
    if not allow_effects:
        kernel_guard.support()  # loads its libraries once for all the searches of a test suite
    lifeline, held = os.pipe()
    with Fork(partial(_supervise, job, allow_effects, lifeline, held)) as supervisor:
        os.close(lifeline)
        try:
            while not select.select([supervisor], [], [], _TICK_SECONDS)[0]:
                tick()
        finally:
            os.close(held)
            select.select([supervisor], [], [])
        return supervisor.result()


def _supervise(job: Callable[[RunSandbox], T], allow_effects: bool, lifeline: int, held: int) -> T:
    os.close(held)
    os.setsid()
    adopt_orphans()
    with (
        tempfile.TemporaryDirectory(prefix="stdb-", ignore_cleanup_errors=True) as root,
        Fork(partial(_confined, job, Limits(os.path.realpath(root)), allow_effects)) as search,
    ):
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGHUP, signal.SIGINT, signal.SIGTERM])
        try:
            if lifeline in select.select([search.fileno(), lifeline], [], [])[0]:
                raise SystemExit
            return search.result()
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(search.pid, signal.SIGKILL)
            search.close()
            kill_children()


def _confined(job: Callable[[RunSandbox], T], limits: Limits, allow_effects: bool) -> T:
    os.setpgid(0, 0)
    discard_logs(limits.root)
    guard = Guard(limits, allow_effects)
    if allow_effects:
        return job(RunSandbox(limits.root, guard, []))
    files = descriptors.disconnect(keep=answer_pipe(), on_send=guard.stop_at_send)
    guard.kernel_watches = syscalls.watch(limits, guard.stop_at_syscall)
    kernel_guard.forbid_writes(except_in=[limits.root, "/dev"])
    return job(RunSandbox(limits.root, guard, files))
