"""Having Linux forbid effects, whatever code attempts them: Landlock for files, and seccomp for the rest.

A ban cannot be lifted, and children inherit it. It holds for the calling OS thread and those that it starts,
so impose it in a fresh fork. A forbidden call fails with `PermissionError`. Neither mechanism covers
descriptors that are already open, or shared memory maps: close or replace those first.
"""

from __future__ import annotations

import ctypes
import errno
import os
import sys
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

_CLONE_THREAD = 0x10000
_DEVICES = ("/dev/null", "/dev/zero")
_METADATA = (
    "chmod fchmod fchmodat fchmodat2 chown fchown lchown fchownat utime utimes futimesat utimensat "
    "setxattr lsetxattr fsetxattr setxattrat removexattr lremovexattr fremovexattr removexattrat truncate"
)
"""Landlock lets these through; `truncate` only before Linux 6.2."""
_NETWORK = "connect bind listen accept accept4 sendmsg sendmmsg"
_SIGNALS = "kill tkill tgkill rt_sigqueueinfo rt_tgsigqueueinfo"


class KernelSupport(NamedTuple):
    files: bool
    """Whether `forbid_writes` works."""
    calls: bool
    """Whether `forbid_calls` works."""


@cache
def support() -> KernelSupport:
    """Ask before forking: it loads the libraries, and finding libseccomp runs `ldconfig`."""
    if sys.platform != "linux":
        return KernelSupport(False, False)
    return KernelSupport(_has_landlock(), _has_seccomp())


def _has_landlock() -> bool:
    try:
        import landlock

        ctypes.set_errno(0)  # the package takes any errno, however old, for a failure of its own call
        return bool(landlock.landlock_abi_version() >= 1)
    except (ImportError, OSError, ValueError):
        return False


def _has_seccomp() -> bool:
    try:
        import pyseccomp
    except (ImportError, OSError, RuntimeError):
        return False
    return bool(pyseccomp.get_api() >= 2)


def forbid_writes(except_in: Sequence[str] = ()) -> bool:
    """No file may be written, made or removed but beneath these folders. False if the kernel cannot."""
    if not support().files:
        return False
    from landlock import FSAccess, Ruleset

    ctypes.set_errno(0)
    changes = FSAccess.all() & ~(FSAccess.EXECUTE | FSAccess.READ_FILE | FSAccess.READ_DIR)
    changes &= ~FSAccess.IOCTL_DEV
    rules = Ruleset(changes)
    rules.allow(*except_in)
    rules.allow(*_DEVICES, rules=changes & FSAccess.all_file())
    rules.apply()
    os.close(rules._fd)  # the package leaves it open
    return True


def forbid_calls(
    *, metadata: bool = False, network: bool = False, signals: bool = False, processes: bool = False
) -> bool:
    """Forbid these kinds of system call. False if the kernel cannot.

    metadata   changing the mode, owner, times or attributes of any file
    network    connecting, listening, accepting, and sending to an address; socket pairs can still `send`
    signals    signalling any process but the one that calls this
    processes  forking and executing; OS threads can still start
    """
    if not support().calls:
        return False
    import pyseccomp
    from pyseccomp import MASKED_EQ, NE, Arg

    rules = pyseccomp.SyscallFilter(pyseccomp.ALLOW)

    def refuse(names: str, *conditions: Any, code: int = errno.EPERM) -> None:
        for name in names.split():
            if pyseccomp.resolve_syscall(pyseccomp.Arch.NATIVE, name) != -1:  # else libseccomp is older
                rules.add_rule(pyseccomp.ERRNO(code), name, *conditions)

    refuse("io_uring_setup", code=errno.ENOSYS)  # its operations pass no filter
    if metadata:
        refuse(_METADATA)
    if network:
        refuse(_NETWORK)
        refuse("sendto", Arg(4, NE, 0))
    if signals:
        refuse(_SIGNALS, Arg(0, NE, os.getpid()))
        refuse("pidfd_send_signal ptrace process_vm_writev")
    if processes:
        refuse("fork vfork execve execveat")
        refuse("clone", Arg(0, MASKED_EQ, _CLONE_THREAD, 0))
        refuse("clone3", code=errno.ENOSYS)  # a filter cannot read its flags, and libc then uses `clone`
    rules.load()
    return True
