"""Acting on a module once the program has imported it, without importing it for the program.

The usual way, a finder on `sys.meta_path` that wraps the loader, will not do. The program would see the
finder, the loader and their frames, and a finder that it puts in front, as pytest does, would hide the
import. So this watches two steps that every import takes in `importlib`: `_find_spec`, and the clearing of
the spec's `_initializing` when the module's code has ended.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

_bootstrap: Any = sys.modules["_frozen_importlib"]
_find_spec = _bootstrap._find_spec
_waiting: dict[str, list[Callable[[ModuleType], object]]] = {}
_unclaimed: dict[str, ModuleType] = {}


def when_imported(name: str, callback: Callable[[ModuleType], object]) -> None:
    """Call `callback(module)` once: right after the module has been executed, or now if it is loaded.

    The module is whatever the program finds under that name, which may be a file of its own. It is in
    `sys.modules` by then, but not yet an attribute of its package.
    """
    if (module := sys.modules.get(name)) is not None:
        callback(module)
    else:
        _waiting.setdefault(name, []).append(callback)
        _bootstrap._find_spec = _find_and_watch


def hand_over(modules: dict[str, ModuleType]) -> None:
    """When the program imports one of these from the same place, it gets that object, not a new one."""
    global _unclaimed
    _unclaimed, _bootstrap._find_spec = modules, _find_and_watch


def _find_and_watch(name: str, path: object, target: object = None) -> Any:
    spec = _find_spec(name, path, target)
    if (module := _unclaimed.get(name)) and spec and spec.origin == getattr(module.__spec__, "origin", None):
        spec.loader = _Handover(module, spec.loader)
    if name in _waiting and type(spec) is _bootstrap.ModuleSpec:
        spec.__class__ = _WatchedSpec
    return spec


class _WatchedSpec(_bootstrap.ModuleSpec):  # type: ignore[misc]
    def __setattr__(self, attribute: str, value: object) -> None:
        super().__setattr__(attribute, value)
        if attribute == "_initializing" and not value:
            self.__class__ = _bootstrap.ModuleSpec
            if (module := sys.modules.get(self.name)) is not None:  # or its code raised
                for callback in _waiting.pop(self.name, ()):
                    callback(module)


class _Handover:
    def __init__(self, module: ModuleType, loader: Any) -> None:
        self._module, self._loader = module, loader

    def __getattr__(self, name: str) -> object:
        return getattr(self._loader, name)

    def create_module(self, spec: Any) -> ModuleType:
        _unclaimed.pop(spec.name, None)
        for name in [name for name in _unclaimed if name.startswith(f"{spec.name}.")]:
            sys.modules[name] = _unclaimed.pop(name)
        spec.loader = self._module.__loader__ = self._loader  # which executes no C module twice
        return self._module

    def exec_module(self, module: ModuleType) -> None:
        pass
