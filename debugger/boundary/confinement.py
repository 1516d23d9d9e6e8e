"""Making a copy unable to touch the world, and noticing when it tries."""

from __future__ import annotations

import ctypes
import os
import signal
import sys
from collections.abc import Callable
from importlib.machinery import EXTENSION_SUFFIXES
from typing import Any

from . import effects

_PR_SET_DUMPABLE, _PR_SET_SECCOMP, _PR_SET_NO_NEW_PRIVS = 4, 22, 38
_SECCOMP_MODE_FILTER = 2
_INSTRUCTION = 8
_UNAUDITED = {"_ctypes", "_dbm", "_gdbm", "_multiprocessing", "_posixshmem", "_tkinter", "mmap", "syslog"}
_HARMLESS = ("greenlet.", "stackthreads.")


class _Filter(ctypes.Structure):
    _fields_ = (("length", ctypes.c_ushort), ("instructions", ctypes.c_char_p))


def impose(instructions: bytes, on_attempt: Callable[[], None]) -> bool:
    """Have the kernel enforce `seccomp_filter`. A forbidden call is not made, and `on_attempt` follows it."""
    signal.signal(signal.SIGSYS, lambda *_: on_attempt())
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGSYS])
    rules = _Filter(len(instructions) // _INSTRUCTION, instructions)
    prctl = ctypes.CDLL(None).prctl
    prctl.argtypes = ctypes.c_int, *[ctypes.c_ulong] * 4
    return not (
        prctl(_PR_SET_DUMPABLE, 0, 0, 0, 0)  # a crash leaves no core file
        or prctl(_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
        or prctl(_PR_SET_SECCOMP, _SECCOMP_MODE_FILTER, ctypes.addressof(rules), 0, 0)
    )


def audit(on_attempt: Callable[[str], None]) -> None:
    """Where the kernel offers no guard: hear of what Python is about to do, and of C code that could."""

    def hook(event: str, args: tuple[Any, ...]) -> None:
        if event in effects.EVENTS:
            is_own = sys._getframe(1).f_builtins is sys._getframe().f_builtins
            if not is_own and (effect := effects.effect_of(event, args)) is not None:
                on_attempt(f"the program would {effect}")
        elif event == "import" and _is_unaudited(args[0], args[1]):
            on_attempt(_words_for(args[0]))

    for name, module in list(sys.modules.items()):
        if _is_unaudited(name, vars(module).get("__file__") if hasattr(module, "__dict__") else None):
            on_attempt(_words_for(name))
    sys.addaudithook(hook)


def _is_unaudited(name: str, path: object) -> bool:
    is_native = isinstance(path, str) and os.path.basename(path).endswith(tuple(EXTENSION_SUFFIXES))
    is_known = name.partition(".")[0] in sys.stdlib_module_names or name.startswith(_HARMLESS)
    return name in _UNAUDITED or (is_native and not is_known)


def _words_for(module: str) -> str:
    return f"this system cannot keep a copy from having effects, and the program uses the C code of {module}"
