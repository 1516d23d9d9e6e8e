"""Putting our functions in the place of the program's library's, and taking them out again."""

from __future__ import annotations

import dis
import functools
import gc
import os
from collections.abc import Callable
from typing import Any, TypeVar

from ..import_hooks import when_imported
from ..source.files import is_installed

F = TypeVar("F", bound=Callable[..., Any])

_AFTER_AWAIT = 3
_ABSENT: Any = object()
IMMUTABLE = 1 << 8  # Py_TPFLAGS_IMMUTABLETYPE
_STATIC_BUILTIN = 1 << 1  # as the types of `datetime` are from Python 3.13
_FLAGS_FIELD = 21  # tp_flags, in words from the start of a type


class Patches:
    def __init__(self) -> None:
        self._made: list[tuple[Any, str, Any, Any]] = []
        self.closed = False
        """Once closed, it patches nothing: the program runs free, though a module may yet be imported."""

    def set(self, owner: Any, name: str, value: Any) -> None:
        if not self.closed:
            self._made.append((owner, name, vars(owner).get(name, _ABSENT), value))
            assign(owner, name, value)

    def wrap(self, owner: Any, name: str, make: Callable[[Any], Callable[..., Any]]) -> None:
        """Put `make(original)` in a function's place, under its name. One that is missing is passed over."""
        if (original := getattr(owner, name, None)) is not None:
            self.set(owner, name, functools.wraps(original)(make(original)))

    def on_import(self, name: str, patch: Callable[[Any], None]) -> None:
        """Call `patch(module)` when the program imports a library, not a file of its own so named."""

        def imported(module: Any) -> None:
            if not self.closed and is_installed(os.path.realpath(getattr(module, "__file__", None) or "")):
                patch(module)

        when_imported(name, imported)

    def undo(self) -> None:
        while self._made:
            owner, name, original, value = self._made.pop()
            if vars(owner).get(name) is value:  # or the program has a patch of its own there
                assign(owner, name, original)

    def close(self) -> None:
        self.undo()
        self.closed = True


def assign(owner: Any, name: str, value: Any) -> None:
    """`setattr`, also on a type that is written in C. Its instances stay of that very type."""
    if not (isinstance(owner, type) and owner.__flags__ & IMMUTABLE):
        delattr(owner, name) if value is _ABSENT else setattr(owner, name, value)
        return
    import ctypes

    if owner.__flags__ & _STATIC_BUILTIN:  # its dictionary is the interpreter's, which `setattr` would miss
        (namespace,) = gc.get_referents(vars(owner))
        namespace.pop(name) if value is _ABSENT else namespace.update({name: value})
        ctypes.pythonapi.PyType_Modified(ctypes.py_object(owner))
        return
    flags = ctypes.c_ulong.from_address(id(owner) + _FLAGS_FIELD * ctypes.sizeof(ctypes.c_void_p))
    if flags.value != owner.__flags__:
        raise RuntimeError(f"cannot patch {owner.__name__}: this Python lays its types out in an unknown way")
    flags.value &= ~IMMUTABLE
    try:
        assign(owner, name, value)
    finally:
        flags.value |= IMMUTABLE


def uninterrupted_start(function: F) -> F:
    """Let no signal handler run as the function begins, where no `try` of its own could catch an error.

    Its `RESUME` instruction is marked as one that follows an `await`, at which Python looks for no signal.
    """
    code = bytearray(function.__code__.co_code)
    code[2 * code[::2].index(dis.opmap["RESUME"]) + 1] = _AFTER_AWAIT
    function.__code__ = function.__code__.replace(co_code=bytes(code))
    return function


def hide_frame(error: BaseException) -> None:
    """In a wrapper's `except` block, before a bare `raise`: take the wrapper out of the traceback."""
    traceback = error.__traceback__
    BaseException.with_traceback(error, traceback and traceback.tb_next)
