"""Putting a Python function in the place of a C one, so that the program sees no difference."""

from __future__ import annotations

import ctypes
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import (
    BuiltinFunctionType,
    ClassMethodDescriptorType,
    GetSetDescriptorType,
    MemberDescriptorType,
    ModuleType,
)
from typing import Any

from ..runtimes.patches import IMMUTABLE, Patches, assign

_METH_VARARGS_AND_KEYWORDS = 3
_ABILITIES = "supports_fd", "supports_dir_fd", "supports_follow_symlinks", "supports_effective_ids"


class _MethodDef(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("function", ctypes.c_void_p),
        ("flags", ctypes.c_int),
        ("doc", ctypes.c_char_p),
    )


def _api(name: str, result: Any, *parameters: Any) -> Any:
    return ctypes.PYFUNCTYPE(result, *parameters)((name, ctypes.pythonapi))


_new_builtin = _api(
    "PyCFunction_NewEx", ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.py_object
)
_allocate = _api("PyMem_RawCalloc", ctypes.c_void_p, ctypes.c_size_t, ctypes.c_size_t)
_CALL = ctypes.cast(ctypes.pythonapi.PyObject_Call, ctypes.c_void_p).value


def as_builtin(function: Callable[..., Any], model: BuiltinFunctionType) -> Any:
    """A real builtin, with the name, signature and `repr` of `model`, which calls `function`.

    Unlike a Python function, it pickles as the original did, and does not become a method when a class keeps
    it. Its C function is `PyObject_Call`, which calls the builtin's `__self__`: a module that is callable.
    """
    old = _MethodDef.from_address(ctypes.c_void_p.from_address(id(model) + object.__basicsize__).value or 0)
    address = _allocate(1, ctypes.sizeof(_MethodDef))  # for good, as a module's own are
    ctypes.memmove(address, ctypes.addressof(old), ctypes.sizeof(_MethodDef))
    new = _MethodDef.from_address(address)
    new.function, new.flags = _CALL, _METH_VARARGS_AND_KEYWORDS
    owner = type("module", (ModuleType,), {"__call__": staticmethod(function)})(model.__module__)
    return _new_builtin(address, owner, model.__module__)


class StandIns:
    """They stay for the life of the process, for the program may have bound any of them to a name."""

    def __init__(self) -> None:
        self.patches = Patches()
        self._placed: list[tuple[Any, str, Any, Any]] = []
        self._by_original: dict[int, Any] = {}

    def put(self, owner: Any, name: str, make: Callable[[Any], Callable[..., Any]]) -> None:
        """Put `make(original)` in the place of a module's function, or a class's method or attribute."""
        original = vars(owner).get(name)
        new: Any
        if original is None:
            return
        if type(original) is BuiltinFunctionType:
            new = self._by_original[id(original)] = as_builtin(make(original), original)
        elif isinstance(original, (GetSetDescriptorType, MemberDescriptorType)):
            new = property(make(original.__get__), original.__set__, doc=original.__doc__)
        elif isinstance(original, ClassMethodDescriptorType):
            new = classmethod(make(original))
        else:
            new = make(original)
        self._placed.append((owner, name, original, new))
        assign(owner, name, new)

    def rebind(self) -> None:
        """In the modules that had taken the originals by name, as `os` does, and in their classes."""
        new = self._by_original
        modules = [each for each in sys.modules.values() if type(each) is ModuleType]
        classes = {id(each): each for m in modules for each in vars(m).values() if type(each) is type}
        for owner in *modules, *(each for each in classes.values() if not each.__flags__ & IMMUTABLE):
            for name, value in list(vars(owner).items()):
                if id(original := value.__func__ if type(value) is staticmethod else value) in new:
                    setattr(owner, name, new[id(original)])  # a builtin binds nothing, so it is static too
        for name in _ABILITIES:
            functions = getattr(sys.modules["os"], name)
            stale = [each for each in functions if id(each) in new]
            functions.difference_update(stale)
            functions.update(new[id(each)] for each in stale)

    @contextmanager
    def taken_out(self) -> Iterator[None]:
        """For C code that reaches inside the originals."""
        placed = [each for each in self._placed if vars(each[0]).get(each[1]) is each[3]]
        for owner, name, original, _ in reversed(placed):
            assign(owner, name, original)
        try:
            yield
        finally:
            for owner, name, _, new in placed:
                assign(owner, name, new)
