"""Carrying a thread's context variables to a child on another node.

A variable crosses if it is a module's global (or `decimal`'s context) and its value can be copied.
"""

from __future__ import annotations

import functools
import importlib
import sys
from contextvars import Context, ContextVar, copy_context
from typing import Any

from ..errors import CannotCross
from . import codec

Packed = list[tuple[str, str, Any]]


def pack() -> Packed:
    packed = []
    for variable, value in copy_context().items():
        if (name := _global_name(variable)) is not None:
            try:
                codec.encode(value)
            except CannotCross:
                continue
            packed.append((*name, value))
    return packed


def unpack(packed: Packed) -> Context:
    context = Context()
    for module_name, name, value in packed:
        module = importlib.import_module(module_name)
        context.run(module.setcontext if module_name == "decimal" else getattr(module, name).set, value)
    return context


@functools.lru_cache(maxsize=1024)
def _global_name(variable: ContextVar[Any]) -> tuple[str, str] | None:
    if variable.name in ("current_context", "decimal_context") and "decimal" in sys.modules:
        return "decimal", variable.name
    for module_name, module in list(sys.modules.items()):
        for name, value in list(getattr(module, "__dict__", {}).items()):
            if value is variable:
                return module_name, name
    return None
