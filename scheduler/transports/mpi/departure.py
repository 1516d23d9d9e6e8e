"""A rank that leaves before its first `run` must not keep the others waiting in theirs.

It says so through MPI's name service. Unlike a message, that is invisible to a program that imports this
package and never uses the `mpi` transport.
"""

import importlib
import os
import signal
import sys
from collections.abc import Callable
from typing import Any

from ..real.output import flush_every_file

_SERVICE = "stackthreads-rank-has-left"
_LAUNCHERS = "hydra_pmi_proxy", "prte", "prted", "prterun", "orted", "orterun"
has_joined = False


def before_finalize(callback: Callable[[], None]) -> Callable[[], None]:
    """Have MPI call back as `MPI.Finalize()` begins. The result does so at once instead, for `atexit`."""
    from mpi4py import MPI

    key = MPI.Comm.Create_keyval(delete_fn=lambda *_: callback())
    MPI.COMM_SELF.Set_attr(key, True)
    return lambda: None if MPI.Is_finalized() else MPI.COMM_SELF.Delete_attr(key)


def watch_finalize() -> None:
    if _live_mpi() is not None:
        before_finalize(announce)


def announce() -> None:
    """Called as this process exits or finalises MPI."""
    if has_joined:
        return
    failed = hasattr(sys, "last_value") and not hasattr(sys, "ps1")
    if not failed and "mpi4py.MPI" not in sys.modules and _may_start_mpi():
        # The others may wait inside MPI_Init. If none uses MPI, they all come here and meet.
        try:
            importlib.import_module("mpi4py.MPI")
        except (ImportError, RuntimeError):  # then no rank can have started it
            return
    mpi = _live_mpi()
    if mpi is not None and mpi.COMM_WORLD.Get_size() > 1:
        flush_every_file()  # the others will have this process killed
        try:
            mpi.Publish_name(_SERVICE, str(mpi.COMM_WORLD.Get_rank()))
        except mpi.Exception:  # another rank was first, or the launcher has no name service
            if failed and departed_rank() is None:
                mpi.COMM_WORLD.Abort(1)
    elif failed and "mpi4py.MPI" not in sys.modules and _is_launched_by_mpich():
        # The others wait inside MPI_Init. MPICH's launcher ends the job for a signal, but not for a status.
        flush_every_file()
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.raise_signal(signal.SIGTERM)


def departed_rank() -> str | None:
    mpi = _live_mpi()
    try:
        return str(mpi.Lookup_name(_SERVICE))
    except mpi.Exception:
        return None


def _live_mpi() -> Any:
    mpi = sys.modules.get("mpi4py.MPI")
    return mpi if mpi is not None and mpi.Is_initialized() and not mpi.Is_finalized() else None


def _is_launched_by_mpich() -> bool:
    """A rank's subprocesses inherit the variable, but not the socket that it names."""
    descriptor = os.environ.get("PMI_FD", "")
    try:
        return descriptor.isdigit() and os.get_inheritable(int(descriptor))
    except OSError:
        return False


def _may_start_mpi() -> bool:
    """Whether this is surely a rank, not its subprocess, and no other binding has loaded MPI in it."""
    try:
        with open("/proc/self/maps", "rb") as maps:
            is_loaded = b"/libmpi" in maps.read()
        return not is_loaded and os.path.basename(os.readlink(f"/proc/{os.getppid()}/exe")) in _LAUNCHERS
    except OSError:
        return False
