"""A frame's variables on Python 3.11 and 3.12, read and written where the interpreter keeps them.

There `f_locals` is a snapshot that the frame holds on to. It keeps objects alive, it is the very dict that
`locals()` gave the program, and Python writes it back over whatever other OS threads have assigned since.

The layout is that of `pycore_frame.h`. A frame's data moves when it returns, so its address is looked up and
used with no call in between, at which another OS thread might get a turn.
"""

from __future__ import annotations

import ctypes
import struct
import sys
from collections.abc import Collection, Mapping
from inspect import CO_OPTIMIZED
from types import CellType, CodeType, FrameType
from typing import Any

from .code_objects import ByCode

_WORD = struct.calcsize("P")
_DATA = object.__basicsize__ // _WORD
"""The word of `f_frame` in a frame object, less one. The next two are in what that points to."""
_NAMESPACE = (3 if sys.version_info < (3, 12) else 5) - 1
_SLOTS = struct.calcsize("8Pi4b0P") // _WORD - 1

# A pointer cannot be null, so these begin at the second word. A memoryview is the quicker of the two.
_memory = (ctypes.c_char * (sys.maxsize - _WORD + 1)).from_address(_WORD)
_addresses = memoryview(_memory).cast("B").cast("P")
_objects = ctypes.cast(_WORD, ctypes.POINTER(ctypes.py_object))
_keep = ctypes.PYFUNCTYPE(None, ctypes.py_object)(("Py_IncRef", ctypes.pythonapi))
_drop = ctypes.PYFUNCTYPE(None, ctypes.c_void_p)(("Py_DecRef", ctypes.pythonapi))

_Layout = dict[str, tuple[int, bool]]
"""For each name, its word in the frame's data, less one, and whether a cell may be there."""
_layouts: ByCode[_Layout] = ByCode()


def _lay_out(code: CodeType) -> _Layout:
    own = list(dict.fromkeys((*code.co_varnames, *code.co_cellvars)))
    layout = {name: (_SLOTS + index, name in code.co_cellvars) for index, name in enumerate(own)}
    if code.co_flags & CO_OPTIMIZED:  # a class body's free variables are not its own
        layout |= {name: (_SLOTS + i, True) for i, name in enumerate(code.co_freevars, len(own))}
    return _layouts.add(code, layout)


def read(frame: FrameType, names: Collection[str] | None = None) -> Mapping[str, Any]:
    code, at = frame.f_code, id(frame) // _WORD + _DATA
    layout = _layouts.by_id.get(id(code))
    if layout is None:
        layout = _lay_out(code)
    found = {}
    for name in layout if names is None else names:
        if name in layout:
            word, is_cell = layout[name]
            try:
                value = _objects[_addresses[at] // _WORD + word]
                found[name] = value.cell_contents if is_cell and type(value) is CellType else value
            except ValueError:
                pass  # it is unbound
    if (names and len(found) == len(names)) or not _addresses[_addresses[at] // _WORD + _NAMESPACE]:
        return found
    namespace: Mapping[str, Any] = _objects[_addresses[at] // _WORD + _NAMESPACE]
    if code.co_flags & CO_OPTIMIZED:  # a snapshot, which also has the names that `exec` or the user added
        return found | {name: value for name, value in list(namespace.items()) if name not in layout}
    return {**namespace, **found} if found else namespace


def write(frame: FrameType, name: str, value: object) -> None:
    word, is_cell = _lay_out(frame.f_code).get(name, (None, False))
    held = [] if word is None else _held(frame, word)
    if word is None or not (held or frame.f_code.co_flags & CO_OPTIMIZED):
        if not _held(frame, _NAMESPACE):
            _store(frame, _NAMESPACE, {})
        _held(frame, _NAMESPACE)[0][name] = value
    elif is_cell and held and type(held[0]) is CellType:
        held[0].cell_contents = value
    else:
        _store(frame, word, value)


def _held(frame: FrameType, word: int) -> list[Any]:
    at = id(frame) // _WORD + _DATA
    try:
        return [_objects[_addresses[at] // _WORD + word]]
    except ValueError:
        return []


def _store(frame: FrameType, word: int, value: object) -> None:
    at, new = id(frame) // _WORD + _DATA, id(value)
    _keep(value)
    place = _addresses[at] // _WORD + word
    old, _addresses[place] = _addresses[place], new
    _drop(old)
