"""Seeing the effects that raise no audit event: those of C code and of child processes.

Linux holds each such system call until a watcher has judged it (seccomp's user notification, since 5.5). The
watcher is an ancestor of every run, since only an ancestor may read their memory.
"""

from __future__ import annotations

import ctypes
import errno
import mmap
import os
import signal
import socket
import struct
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from types import FrameType
from typing import Any, NoReturn

from ...boundary import kernel_guard
from ...boundary.effects import Effect, effect_of
from ..forks import answer_pipe
from .limits import Limits

Stop = Callable[[str, int | None, FrameType | None], object]

_NAME = "stdb explore"
"""The name of each process of the search. One that executes another program loses it."""
_PR_SET_NAME, _AT_FDCWD, _CONTINUE, _NOTIFY_API = 15, -100, 1, 6
_PATH_MAX = 4096
_REPORT = struct.Struct(f"q{2 * _PATH_MAX}s")

_FILE_CALLS: dict[str, tuple[str, *tuple[tuple[int | None, int], ...]]] = {
    # The audit event that says the same, and for each path the arguments that hold its folder and its name.
    "open": ("open", (None, 0)),
    "openat": ("open", (0, 1)),
    "creat": ("open", (None, 0)),
    "truncate": ("os.truncate", (None, 0)),
    "mkdir": ("os.mkdir", (None, 0)),
    "mkdirat": ("os.mkdir", (0, 1)),
    "mknod": ("os.mkdir", (None, 0)),
    "mknodat": ("os.mkdir", (0, 1)),
    "symlink": ("os.mkdir", (None, 1)),
    "symlinkat": ("os.mkdir", (1, 2)),
    "unlink": ("os.remove", (None, 0)),
    "unlinkat": ("os.remove", (0, 1)),
    "rmdir": ("os.remove", (None, 0)),
    "rename": ("os.rename", (None, 0), (None, 1)),
    "renameat": ("os.rename", (0, 1), (2, 3)),
    "renameat2": ("os.rename", (0, 1), (2, 3)),
    "link": ("os.link", (None, 0), (None, 1)),
    "linkat": ("os.link", (0, 1), (2, 3)),
    "chmod": ("os.chmod", (None, 0)),
    "fchmodat": ("os.chmod", (0, 1)),
    "chown": ("os.chown", (None, 0)),
    "fchownat": ("os.chown", (0, 1)),
    "utimensat": ("os.utime", (0, 1)),
}
_OTHER_ARGUMENTS = {
    "open": (None, os.O_WRONLY),
    "os.truncate": (0,),
    "os.mkdir": (0, None),
    "os.remove": (None,),
    "os.rename": (None, None),
    "os.link": (None, None),
    "os.chmod": (0, None),
    "os.chown": (0, 0, None),
    "os.utime": (None, None, None),
}
_FLAGS = {"open": 1, "openat": 2}


def watch(limits: Limits, stop: Stop) -> bool:
    """Stay behind as the watcher, and return in a child. False, with no fork, if the kernel cannot.

    A call that `limits` does not allow fails, and `stop` is called in the process of its run.
    """
    if (rules := _load_filter()) is None:
        return False
    ctypes.CDLL(None).prctl(_PR_SET_NAME, _NAME.encode(), 0, 0, 0)
    report = mmap.mmap(-1, _REPORT.size)
    if os.fork():
        os.close(answer_pipe())
        _serve(rules, limits, report)

    def stopped(number: int, frame: FrameType | None) -> None:
        os_thread, text = _REPORT.unpack(report)
        stop(os.fsdecode(text.rstrip(b"\0")), os_thread or None, frame)

    signal.signal(signal.SIGSYS, stopped)
    # While anyone holds the listener, a call would wait for ever for a watcher that has died.
    for name in os.listdir("/proc/self/fd"):
        with suppress(OSError):
            if os.readlink(f"/proc/self/fd/{name}") == "anon_inode:seccomp notify":
                os.close(int(name))
    return True


def _load_filter() -> Any:
    if not kernel_guard.support().calls:
        return None
    import pyseccomp
    from pyseccomp import MASKED_EQ, NE, NOTIFY, Arg

    if pyseccomp.get_api() < _NOTIFY_API:
        return None
    rules = pyseccomp.SyscallFilter(pyseccomp.ALLOW)
    for name in *_FILE_CALLS, "connect":
        if name in _FLAGS:
            for flag in os.O_WRONLY, os.O_RDWR, os.O_CREAT, os.O_TRUNC:
                rules.add_rule(NOTIFY, name, Arg(_FLAGS[name], MASKED_EQ, flag, flag))
        else:
            rules.add_rule(NOTIFY, name)
    rules.add_rule(NOTIFY, "sendto", Arg(4, NE, 0))
    rules.add_rule(NOTIFY, "kill", Arg(1, NE, signal.SIGSYS))  # the watcher itself sends that one
    try:
        rules.load()
    except OSError:
        return None  # there can be only one watcher, and a container or an outer search has it
    return rules


def _serve(rules: Any, limits: Limits, report: mmap.mmap) -> NoReturn:
    """Makes none of the watched calls itself, for it would wait for its own answer."""
    import pyseccomp

    sys.dont_write_bytecode = True
    try:
        while True:
            with suppress(OSError):  # the caller has been killed or interrupted meanwhile
                call = rules.receive_notify()
                name = pyseccomp.resolve_syscall(call.syscall_arch, call.syscall).decode()
                effect = _effect(call.pid, name, call.syscall_args)
                error, flags = 0, _CONTINUE
                if effect is not None and not limits.allows(effect):
                    error, flags = -errno.EPERM, 0
                    _tell(call.pid, effect, report)
                rules.respond_notify(pyseccomp.NotificationResponse(error, flags, call.id, 0))
    finally:
        os._exit(1)


def _tell(os_thread: int, effect: Effect, report: mmap.mmap) -> None:
    """Signal the run that the caller belongs to. One report ends the search, so the first is kept."""
    if any("__pycache__" in path for path in effect.paths) or _REPORT.unpack(report)[1].strip(b"\0"):
        return
    with suppress(OSError):
        caller = pid = int(_status(os_thread)["Tgid"])
        while (status := _status(pid))["Name"] != _NAME:
            pid = int(status["PPid"])
        report[:] = _REPORT.pack(os_thread if pid == caller else 0, os.fsencode(str(effect)))
        os.kill(pid, signal.SIGSYS)


def _status(pid: int) -> dict[str, str]:
    with open(f"/proc/{pid}/status", errors="replace") as file:
        return {name: value.strip() for name, _, value in (line.partition(":") for line in file)}


def _effect(pid: int, name: str, args: Sequence[int]) -> Effect | None:
    try:
        if name == "kill":
            return effect_of("os.kill", (_signed(args[0]), args[1]))
        if name in ("connect", "sendto"):
            pointer, size = args[1:3] if name == "connect" else args[4:6]
            return effect_of(f"socket.{name}", (None, _address(pid, _read(pid, pointer, size & 0xFF))))
        event, *places = _FILE_CALLS[name]
        paths = [_path(pid, _AT_FDCWD if at is None else _signed(args[at]), args[n]) for at, n in places]
    except (OSError, OverflowError, struct.error):
        return None  # a bad argument, which the kernel will refuse
    if all(path.startswith(("/dev/", "/proc/")) for path in paths):
        return None  # terminals, semaphores, and names that would mean something else in this process
    return effect_of(event, (*paths, *_OTHER_ARGUMENTS[event]))


def _signed(argument: int) -> int:
    return ctypes.c_int(argument).value


def _read(pid: int, pointer: int, size: int) -> bytes:
    memory = os.open(f"/proc/{pid}/mem", os.O_RDONLY)
    try:
        return os.pread(memory, size, pointer)
    finally:
        os.close(memory)


def _path(pid: int, folder: int, pointer: int) -> str:
    name = os.fsdecode(_read(pid, pointer, _PATH_MAX).partition(b"\0")[0]) if pointer else ""
    if os.path.isabs(name):
        return name
    start = os.readlink(f"/proc/{pid}/cwd" if folder == _AT_FDCWD else f"/proc/{pid}/fd/{folder}")
    return os.path.join(start, name) if name else start


def _address(pid: int, data: bytes) -> object:
    """A `struct sockaddr` as Python writes it. None for the families that stay in the kernel."""
    [family], [port] = struct.unpack_from("=H", data), struct.unpack_from("!H", data, 2)
    if family in (socket.AF_INET, socket.AF_INET6):
        return socket.inet_ntop(family, data[4:8] if family == socket.AF_INET else data[8:24]), port
    if family != socket.AF_UNIX:
        return None
    if not data[2]:
        return data[2:]
    return os.path.join(os.readlink(f"/proc/{pid}/cwd"), os.fsdecode(data[2:].partition(b"\0")[0]))
