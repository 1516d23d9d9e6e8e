"""Replacing a builtin function of a module, also where it has been imported by name."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping
from functools import partial, update_wrapper
from types import ModuleType
from typing import Any

from ....patches import Patches

_OWN_PACKAGES = "stackthreads.debugger.", "stackthreads.ui.", "stackthreads.scheduler."
_TEST_RUNNERS = "_pytest.", "pytest_timeout", "xdist.", "execnet."


class _Builtin(partial[Any]):
    """Like a builtin, and unlike a function, it does not become a method when a class keeps it."""

    def __get__(self, instance: object, owner: object = None) -> _Builtin:
        return self

    def __reduce__(self) -> str:
        return str(vars(self)["__name__"])

    def __repr__(self) -> str:
        return repr(vars(self)["__wrapped__"])


def replace_builtins(
    patches: Patches, module: ModuleType, makers: Mapping[str, Callable[[Any], Any]]
) -> None:
    """Put `make(original)` in the place of each, in all modules but ours and the test runner's."""
    originals = {name: getattr(module, name) for name in makers if hasattr(module, name)}
    replacements = {
        id(original): update_wrapper(_Builtin(makers[name](original)), original)
        for name, original in originals.items()
    }
    for name, other in list(sys.modules.items()):
        is_open = type(other) is ModuleType and not name.startswith(_OWN_PACKAGES + _TEST_RUNNERS)
        if is_open and not replacements.keys().isdisjoint(map(id, vars(other).values())):
            for key, value in list(vars(other).items()):
                if id(value) in replacements:
                    patches.set(other, key, replacements[id(value)])
