"""The parents of the program's processes, which alone may signal them.

A process id is safe to signal only while its process cannot have been reaped, and only a parent knows that.
So the engine has a *lifeline* to a parent: a socket on which the parent reports its child's exit code, and
whose closing tells it to kill. The *reaper* is the parent of the whole run. A process that is revived from a
checkpoint gets a parent of its own.
"""

from __future__ import annotations

import os
import resource
import select
import signal
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from ..processes import adopt_orphans, family_of, kill_children
from .forking import fork_unnoticed

_LAUNCHER_SECONDS = 6


def fork_program(lifeline: int, max_files: int, launcher: Sequence[str]) -> None:
    """Become the reaper, which leads the run's process group. Its child returns, or runs the launcher."""
    resource.setrlimit(resource.RLIMIT_NOFILE, (max_files, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    adopt_orphans()  # checkpoints among them
    if (child := _fork_child(lifeline)) is None:
        if launcher:
            os.execv(launcher[0], list(launcher))
        return
    os.close(0)
    child.watch(lifeline)
    if launcher:
        _remove_mpich_memory()
        child.stop(_LAUNCHER_SECONDS)  # Open MPI's removes the job's shared memory and session folders
    child.kill()
    kill_children()
    os.killpg(0, signal.SIGKILL)


def fork_revived(lifeline: int, in_parent: Callable[[], None]) -> None:
    """Return in a child, and stay behind as its parent."""
    if (child := _fork_child(lifeline)) is not None:
        in_parent()
        child.watch(lifeline, outlive=False)
        child.kill()
        os._exit(0)


def _fork_child(lifeline: int) -> _Child | None:
    # The parent must survive whatever the program sends to its own process group.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    on_child = signal.getsignal(signal.SIGCHLD)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    if (pid := fork_unnoticed()) > 0:
        return _Child(pid)
    if pid < 0:
        os._exit(1)
    signal.signal(signal.SIGCHLD, on_child or signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    os.close(lifeline)
    return None


class _Child:
    def __init__(self, pid: int) -> None:
        self._pid = pid
        self._code: int | None = None
        self._alarm, bell = os.pipe()
        os.set_blocking(bell, False)
        signal.set_wakeup_fd(bell, warn_on_full_buffer=False)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGCHLD])

    def watch(self, lifeline: int, outlive: bool = True) -> None:
        """Report the child's end. Returns when the engine lets go or, unless `outlive`, after the report."""
        while not self._reap():
            if self._sleep(lifeline):
                return
        with suppress(OSError):
            os.write(lifeline, b"%d" % (self._code or 0))
        while outlive and not self._sleep(lifeline):
            self._reap()

    def stop(self, seconds: float) -> None:
        """Ask it to end, and give it some time."""
        deadline = time.monotonic() + seconds
        if not self._reap():
            os.kill(self._pid, signal.SIGTERM)
        while not self._reap() and time.monotonic() < deadline:
            time.sleep(0.005)

    def kill(self) -> None:
        if not self._reap():
            os.kill(self._pid, signal.SIGKILL)
            os.waitpid(self._pid, 0)

    def _reap(self) -> bool:
        """Take in every child that has ended. True once this one has."""
        with suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == self._pid and self._code is None:
                    self._code = os.waitstatus_to_exitcode(ended[1])
        return self._code is not None

    def _sleep(self, lifeline: int) -> bool:
        """Wait for a child to end, or for the engine to let go. True if it has."""
        poller = select.poll()
        poller.register(lifeline, select.POLLIN)
        poller.register(self._alarm, select.POLLIN)
        if lifeline in dict(poller.poll()):
            return True
        os.read(self._alarm, 4096)
        return False


def _remove_mpich_memory() -> None:
    """MPICH removes its shared memory only in `Finalize`, which a rank that is killed never reaches."""
    for pid in family_of(os.getpid()):
        with suppress(OSError), open(f"/proc/{pid}/maps", "rb") as maps:
            for path in {line.split()[-1] for line in maps}:
                if path.startswith(b"/dev/shm/mpich_"):
                    os.unlink(path)
