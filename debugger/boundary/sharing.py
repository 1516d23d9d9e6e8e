"""Whether a job for another OS thread is sure to keep clear of the program's state.

If it is, the order of its statements among the program's does not matter, and a copy can run it in one go.
"""

from __future__ import annotations

import dis
import os
import sys
from contextvars import Context
from functools import cache, partial
from types import BuiltinFunctionType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from ..source.files import is_installed

_ATOMS = (type(None), bool, int, float, complex, str, bytes, range)
_UNCHANGING = ("pathlib", "PurePath"), ("enum", "Enum"), ("logging", "Logger"), ("re", "Pattern")
_STATEFUL_MODULES = ("random", "sys", "builtins")
_WRITES = ("STORE_GLOBAL", "DELETE_GLOBAL", "IMPORT_NAME")
_MAX_REACHED = 500


def reach_of(job: object) -> list[Any] | None:
    """All that the job can get at, or None if any of it could be changed, by the job or under it."""
    reached = [job]
    for value in reached:
        if (parts := _parts(value)) is None or len(reached) > _MAX_REACHED:
            return None
        reached += [part for part in parts if not any(part is known for known in reached)]
    return reached


def _parts(value: Any) -> list[Any] | None:
    kind = type(value)
    if issubclass(kind, _ATOMS) or issubclass(kind, _unchanging_classes()):
        return []
    if kind in (tuple, frozenset):
        return list(value)
    if kind.__name__ == partial.__name__ and kind.__module__ == "functools":
        return [value.func, *value.args, *value.keywords.values()]
    if kind is BuiltinFunctionType:  # `to_thread` goes through `Context.run`
        return [] if isinstance(value.__self__, (ModuleType, Context)) else [value.__self__]
    if kind is MethodType:
        return [value.__func__, value.__self__]
    if kind is ModuleType:
        return [] if value.__name__ not in _STATEFUL_MODULES and _is_library(value.__name__) else None
    if issubclass(kind, type):
        return [] if _is_library(value.__module__) else None
    return _parts_of_function(value) if kind is FunctionType else None


def _parts_of_function(function: FunctionType) -> list[Any] | None:
    try:
        cells = [cell.cell_contents for cell in function.__closure__ or ()]
    except ValueError:  # one is empty
        return None
    if _is_library(function.__module__):
        return cells
    if (names := _globals_read(function.__code__)) is None:
        return None
    defaults = [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
    return [
        *cells,
        *defaults,
        *(function.__globals__[name] for name in names if name in function.__globals__),
    ]


def _globals_read(code: CodeType) -> list[str] | None:
    """None if it assigns outside itself."""
    names: list[str] = []
    codes = [code]
    for inner in codes:
        codes += [constant for constant in inner.co_consts if type(constant) is CodeType]
        for step in dis.get_instructions(inner):
            if step.opname in _WRITES or (step.opname == "STORE_DEREF" and step.argval in code.co_freevars):
                return None
            if step.opname == "LOAD_GLOBAL":
                names.append(step.argval)
    return names


def _unchanging_classes() -> tuple[type, ...]:
    found = (getattr(sys.modules.get(module), name, None) for module, name in _UNCHANGING)
    return tuple(kind for kind in found if isinstance(kind, type))


@cache
def _is_library(module: str) -> bool:
    path = getattr(sys.modules.get(module), "__file__", None)
    if module == "__main__" or path is None:
        return module in sys.stdlib_module_names
    return is_installed(os.path.realpath(path))
