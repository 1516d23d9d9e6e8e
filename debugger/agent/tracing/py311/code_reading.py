"""Hearing that the program is about to read a function's code, as a JIT compiler or a pickler does."""

from __future__ import annotations

import ctypes
import dis
import gc
import sys
from collections.abc import Callable, Container
from types import CodeType, FrameType, FunctionType

from ....source.places import DEBUGGER_FOLDER

_DESCRIPTOR = vars(FunctionType)["__code__"]
code_of: Callable[[FunctionType], CodeType] = _DESCRIPTOR.__get__
"""`function.__code__`, unheard."""

_LOAD_ATTR = dis.opmap["LOAD_ATTR"]
_LOAD_ATTR_BYTES = 10  # with its inline cache
_SAME_IN_TWINS = frozenset(
    f"co_{field}"
    for field in (
        "flags", "name", "qualname", "filename", "firstlineno", "argcount", "posonlyargcount",
        "kwonlyargcount", "nlocals", "varnames", "cellvars", "freevars",
    )
)  # fmt: skip


def hear_of_reading(filenames: Container[str], listener: Callable[[FunctionType], None]) -> None:
    """The listener may exchange the function's code first. It hears only of the files in `filenames`."""

    def read(function: FunctionType) -> CodeType:
        if code_of(function).co_filename in filenames and not _is_harmless(sys._getframe().f_back):
            listener(function)
        return code_of(function)

    (attributes,) = gc.get_referents(vars(FunctionType))
    attributes["__code__"] = property(read, _DESCRIPTOR.__set__, _DESCRIPTOR.__delete__)
    ctypes.pythonapi.PyType_Modified(ctypes.py_object(FunctionType))


def _is_harmless(reader: FrameType | None) -> bool:
    """Whether the reader is the debugger, or drops the code after one field: `f.__code__.co_flags`."""
    if reader is None:
        return False
    code, at = reader.f_code, reader.f_lasti
    ahead, after = code.co_code, at + _LOAD_ATTR_BYTES
    if ahead[at] == _LOAD_ATTR and ahead[after] == _LOAD_ATTR and ahead[at - 2] != dis.EXTENDED_ARG:
        names = code.co_names
        if names[ahead[at + 1]] == "__code__" and names[ahead[after + 1]] in _SAME_IN_TWINS:
            return True
    return code.co_filename.startswith(DEBUGGER_FOLDER)
