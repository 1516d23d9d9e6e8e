"""Putting twins in the place of code objects, where the program cannot tell."""

from __future__ import annotations

import builtins
import ctypes
import gc
import inspect
from collections import Counter
from collections.abc import Container, Iterable, Mapping, Sequence
from contextlib import suppress
from sys import getrefcount
from types import AsyncGeneratorType, CodeType, CoroutineType, FrameType, FunctionType, GeneratorType

from ..code_objects import family
from .code_reading import code_of

_PREFIXES = {GeneratorType: "gi", CoroutineType: "cr", AsyncGeneratorType: "ag"}
_SUSPENDS = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
_set_item = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_ssize_t, ctypes.py_object)(
    ("PyTuple_SetItem", ctypes.pythonapi)
)


def all_functions() -> list[FunctionType]:
    """Every frame has one too, even a module's. Those that `gc.freeze` hides are missing."""
    # Listing all objects would write to each, and so copy every page that a checkpoint shares.
    return [item for item in gc.get_referrers(vars(builtins)) if type(item) is FunctionType]


def other_holders(
    codes: list[CodeType], functions: Iterable[FunctionType], running: Iterable[FrameType]
) -> Counter[int]:
    """By id, the references that are not from this list, functions, running frames or each other."""
    left = Counter(dict(zip(map(id, codes), (count - 2 for count in map(getrefcount, codes)), strict=True)))
    left.subtract(id(code_of(function)) for function in functions)
    left.subtract(id(frame.f_code) for frame in running if not frame.f_code.co_flags & _SUSPENDS)
    for constants in {id(code.co_consts): code.co_consts for code in codes}.values():
        left.subtract(map(id, constants))
    return left


def kept(codes: Sequence[CodeType], others: Counter[int], loading: Container[int]) -> set[int]:
    """The ids of those that the program keeps, as in a table of `f.__code__`, or can reach from one it keeps.

    The modules in `loading` are kept only by what is running them, which will not look inside.
    """
    suspending = [code for code in codes if others[id(code)] > 0 and code.co_flags & _SUSPENDS]
    for holder in gc.get_referrers(*suspending) if suspending else ():
        if (prefix := _PREFIXES.get(type(holder))) is not None:
            others[id(getattr(holder, f"{prefix}_code"))] -= 1 + bool(getattr(holder, f"{prefix}_frame"))
    held = [code for code in codes if others[id(code)] > 0]
    return {id(member) for code in held for member in ([code] if id(code) in loading else family(code))}


def exchange(
    twins: Mapping[int, CodeType], functions: Iterable[FunctionType], parents: Iterable[CodeType]
) -> None:
    """Put the twins in the functions that exist, and in the code that will make more."""
    for function in functions:
        if id(code_of(function)) in twins:
            function.__code__ = twins[id(code_of(function))]
    for parent in parents:
        for index, key in list(enumerate(map(id, parent.co_consts))):
            if key in twins:
                ctypes.pythonapi.Py_IncRef(ctypes.py_object(twins[key]))  # for the tuple to keep
                with suppress(SystemError):  # Python refuses if the tuple is shared
                    _set_item(id(parent.co_consts), index, twins[key])
