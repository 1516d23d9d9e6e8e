"""The system calls that a copy may make. The engine builds this seccomp filter, and the copy imposes it.

`kernel_guard.py` has a forbidden call fail, which a program may shrug off and so go on into a past that never
was. Here it raises SIGSYS, and so does any call that is not listed.
"""

from __future__ import annotations

import errno
import fcntl
import mmap
import os
import tempfile
import termios
from functools import cache

from . import descriptors, kernel_guard

_WITHIN_THE_PROCESS = """
    brk munmap mremap mprotect madvise mincore membarrier mbind get_mempolicy futex rseq set_robust_list
    rt_sigaction rt_sigprocmask rt_sigreturn rt_sigpending sigaltstack restart_syscall setitimer getitimer
    timer_create timer_settime timer_gettime
    exit exit_group fork wait4 waitid sched_yield sched_getaffinity nanosleep clock_nanosleep
    clock_gettime clock_getres gettimeofday time times getrusage getrandom getcpu sysinfo uname umask
    getpid gettid getppid getpgrp getpgid getsid getuid geteuid getgid getegid getgroups getrlimit
    socket socketpair pipe pipe2 eventfd2 epoll_create1 getsockname getsockopt setsockopt poll ppoll
    stat lstat fstat newfstatat statx statfs access faccessat faccessat2 readlink readlinkat getcwd chdir
    lseek
"""
"""Importing a module needs the last two rows."""
_ON_OWN_DESCRIPTORS = "read pread64 getdents64 write sendmsg recvfrom close dup"
"""Above the fence there are only files that are open for reading, and the debugger's own sockets."""
_WRITING = os.O_WRONLY, os.O_RDWR, os.O_CREAT, os.O_TRUNC
_MAP_ANONYMOUS = 0x20
_CLONE_VM = 0x100
_F_SETSIG = 10
_TCGETS2 = 0x802C542A


@cache
def build() -> bytes | None:
    """None if the kernel offers no such guard."""
    if not kernel_guard.support().calls:
        return None
    import pyseccomp
    from pyseccomp import ALLOW, EQ, ERRNO, GE, LT, MASKED_EQ, Arg

    rules, fence = pyseccomp.SyscallFilter(pyseccomp.TRAP), descriptors.fence()

    def rule(action: int, names: str, *conditions: object) -> None:
        for name in names.split():
            if pyseccomp.resolve_syscall(pyseccomp.Arch.NATIVE, name) >= 0:
                rules.add_rule(action, name, *conditions)

    rule(ALLOW, _WITHIN_THE_PROCESS)
    rule(ALLOW, "clone", Arg(0, MASKED_EQ, _CLONE_VM, 0))  # a checkpoint, and no OS thread
    rule(ALLOW, "prlimit64", Arg(0, EQ, 0))
    rule(ALLOW, "open", Arg(1, MASKED_EQ, sum(_WRITING), 0))
    rule(ALLOW, "openat", Arg(2, MASKED_EQ, sum(_WRITING), 0))
    rule(ALLOW, "mmap", Arg(3, MASKED_EQ, _MAP_ANONYMOUS, _MAP_ANONYMOUS))
    rule(ALLOW, "mmap", Arg(3, MASKED_EQ, mmap.MAP_SHARED, 0), Arg(4, GE, fence))
    rule(ALLOW, _ON_OWN_DESCRIPTORS, Arg(0, GE, fence))
    rule(ALLOW, "sendto", Arg(0, GE, fence), Arg(4, EQ, 0))
    for command in (*range(fcntl.F_SETFL + 1), fcntl.F_SETOWN, _F_SETSIG, fcntl.F_DUPFD_CLOEXEC):
        rule(ALLOW, "fcntl", Arg(1, EQ, command))
    for command in termios.FIONBIO, termios.FIONREAD, termios.FIOCLEX, termios.FIONCLEX, termios.TCGETS:
        rule(ALLOW, "ioctl", Arg(1, EQ, command))
    rule(ERRNO(errno.ENOTTY), "ioctl", Arg(1, EQ, _TCGETS2))
    rule(ERRNO(0), "close", Arg(0, LT, fence))  # a placeholder stays
    with tempfile.TemporaryFile() as file:
        rules.export_bpf(file)
        file.seek(0)
        return file.read()
