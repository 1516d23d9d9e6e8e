"""Making the main OS thread of a process look for the script that `sys.remote_exec` has left it. Linux only.

Python looks between instructions, and when a system call is interrupted. No signal is harmless to every
program, so the call is interrupted with `ptrace`. A wait for a lock then runs only the pending calls, so the
OS thread is first made to call `Py_AddPendingCall(PyErr_CheckSignals)`, which needs no GIL.

This file is run as a script, in a session of its own: the debugger's death must not leave that half done.
"""

from __future__ import annotations

import ctypes
import errno
import os
import signal
import sys

_POKE, _CONTINUE, _GET_REGISTERS, _SET_REGISTERS, _GET_FLOATS, _SET_FLOATS, _DETACH = 5, 7, 12, 13, 14, 15, 17
_SEIZE, _INTERRUPT, _GET_MASK, _SET_MASK = 0x4206, 0x4207, 0x420A, 0x420B
_RAX, _RSI, _RDI, _SYSTEM_CALL, _RIP, _RSP = 10, 13, 14, 15, 16, 19  # in x86-64's user_regs_struct
_Registers = ctypes.c_long * 27
_WILL_RESTART = (-512, -514, -516)
"""What the kernel keeps as the result of a call that it will make again, unless a handler runs."""
_FUTEX = 202
_RED_ZONE = 128

_libc = ctypes.CDLL(None, use_errno=True)


def _ptrace(request: int, pid: int, address: int = 0, data: object = 0) -> None:
    pointer = ctypes.c_void_p(data) if isinstance(data, int) else data
    if _libc.ptrace(request, pid, ctypes.c_void_p(address), pointer) == -1:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def wake(pid: int) -> None:
    _ptrace(_SEIZE, pid)
    _ptrace(_INTERRUPT, pid)  # this alone ends an event loop's `epoll_wait`
    status = os.waitpid(pid, 0)[1]
    arriving = 0 if status >> 16 else os.WSTOPSIG(status)
    try:
        if not arriving and os.WSTOPSIG(status) == signal.SIGTRAP and os.uname().machine == "x86_64":
            _end_system_call(pid)
    finally:
        _ptrace(_DETACH, pid, 0, arriving)


def _end_system_call(pid: int) -> None:
    registers = _Registers()
    _ptrace(_GET_REGISTERS, pid, 0, registers)
    if registers[_SYSTEM_CALL] < 0 or registers[_RAX] not in _WILL_RESTART:
        return
    try:
        if registers[_SYSTEM_CALL] == _FUTEX:
            _call(pid, registers, _address(pid, "Py_AddPendingCall"), _address(pid, "PyErr_CheckSignals"))
    finally:
        registers[_RAX] = -errno.EINTR
        _ptrace(_SET_REGISTERS, pid, 0, registers)


def _call(pid: int, saved: ctypes.Array[ctypes.c_long], function: int, argument: int) -> None:
    """It returns to address 0, and the fault, which the process never gets, tells that it has."""
    floats, mask = ctypes.create_string_buffer(512), (ctypes.c_long * 1)()
    _ptrace(_GET_FLOATS, pid, 0, floats)
    _ptrace(_GET_MASK, pid, ctypes.sizeof(mask), mask)
    registers = _Registers(*saved)
    registers[_RSP] = ((saved[_RSP] - _RED_ZONE) & ~15) - 8
    registers[_RIP], registers[_RDI], registers[_RSI] = function, argument, 0
    registers[_RAX], registers[_SYSTEM_CALL] = 0, -1
    try:
        _ptrace(_SET_MASK, pid, ctypes.sizeof(mask), (ctypes.c_long * 1)(~(1 << signal.SIGSEGV - 1)))
        _ptrace(_POKE, pid, registers[_RSP], 0)
        _ptrace(_SET_REGISTERS, pid, 0, registers)
        _ptrace(_CONTINUE, pid)
        while os.WSTOPSIG(os.waitpid(pid, 0)[1]) != signal.SIGSEGV:
            _ptrace(_CONTINUE, pid)
    finally:
        _ptrace(_SET_FLOATS, pid, 0, floats)
        _ptrace(_SET_MASK, pid, ctypes.sizeof(mask), mask)


def _address(pid: int, name: str) -> int:
    """Of a function of Python in the process, which must run the very file that we do."""
    ours = ctypes.cast(ctypes.pythonapi[name], ctypes.c_void_p).value or 0
    file, offset = next((file, ours - a + at) for a, b, at, file in _code(os.getpid()) if a <= ours < b)
    for start, end, at, other in _code(pid):
        if other == file and at <= offset < at + end - start:
            return start + offset - at
    raise OSError(0, "it waits for a lock, and runs another build of Python: run stdb with that one")


def _code(pid: int) -> list[tuple[int, int, int, list[bytes]]]:
    """Each executable mapping: its bounds, its offset in its file, and that file's device and inode."""
    with open(f"/proc/{pid}/maps", "rb") as maps:
        rows = [line.replace(b"-", b" ", 1).split() for line in maps]
    return [(int(row[0], 16), int(row[1], 16), int(row[3], 16), row[4:6]) for row in rows if b"x" in row[2]]


if __name__ == "__main__":
    try:
        wake(int(sys.argv[1]))
    except OSError as error:
        print(error.strerror)
