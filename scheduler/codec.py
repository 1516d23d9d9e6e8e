"""Copying values between nodes, the same under every transport.

It is pickle, with four differences: references cross as addresses; lambdas and closures cross as code and
cells, bound to the receiver's globals; a class made inside a function is found by its name; and an
exception is rebuilt without calling its `__init__`.
"""

from __future__ import annotations

import functools
import importlib
import io
import marshal
import pickle
import sys
from collections.abc import Callable
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from .errors import CannotCross
from .here import here
from .waiting import Address, Reference

PLAIN = frozenset({type(None), bool, int, float, str})
"""Types whose values are their own bodies."""
_HEAP_TYPE = 1 << 9
MAX_BYTES = 2_000_000_000
"""The size of one message. `marshal`, which writes the envelope, stops at 2 GiB."""

namespaces: dict[int, dict[str, Any]] = {}
"""Globals that belong to no imported module, such as those of `exec`. Emptied when a run ends."""


def encode(value: Any) -> tuple[Any, list[Reference]]:
    """A body for a message, and the references in it."""
    if type(value) in PLAIN:
        return value, []
    buffer = io.BytesIO()
    pickler = _Pickler(buffer, pickle.HIGHEST_PROTOCOL)
    pickler.references = []
    try:
        pickler.dump(value)
    except Exception as error:
        raise CannotCross(
            f"a value cannot cross nodes: {error}. Send plain data instead, "
            "or keep the value in a Concurrent object and send that"
        ) from None
    if buffer.tell() > MAX_BYTES:
        raise CannotCross(
            f"a value of {buffer.tell():,} bytes cannot cross nodes: send it in parts under 2 GB"
        )
    return buffer.getvalue(), pickler.references


def encode_call(call: tuple[Any, tuple[Any, ...], list[Any]]) -> tuple[Any, list[Reference]]:
    """`encode`, for a function, its arguments and its context. The plainest calls need no pickle."""
    function, args, context = call
    if type(function) is FunctionType and not context and PLAIN.issuperset(map(type, args)):
        module, name = function.__module__, function.__qualname__
        if getattr(sys.modules.get(module), name, None) is function:
            return (module, name, args), []
    return encode(call)


def decode(body: Any) -> Any:
    if type(body) in PLAIN:
        return body
    try:
        if type(body) is bytes:
            return pickle.loads(body)
        module, name, args = body
        return getattr(sys.modules.get(module) or importlib.import_module(module), name), args, []
    except Exception as error:
        raise CannotCross(f"a value cannot cross nodes: rebuilding it raised {error!r}") from error


class _Pickler(pickle.Pickler):
    references: list[Reference]

    def reducer_override(self, value: Any) -> Any:
        kind = type(value)
        if kind is FunctionType:
            return NotImplemented if _importable(value) else _reduce_function(value)
        if issubclass(kind, Reference):
            self.references.append(value)
            return _admit, (tuple(value.__reference__()[1]), *value.__stand_in__())
        if issubclass(kind, type):
            if _importable(value) or not value.__flags__ & _HEAP_TYPE:
                return NotImplemented
            return _find_class, (value.__module__, value.__qualname__, id(value))
        if kind is MethodType and type(value.__func__) is not FunctionType:
            return _bind, (value.__func__, value.__self__)
        if kind is CellType:
            return _reduce_cell(value)
        if issubclass(kind, ModuleType):
            return importlib.import_module, (value.__name__,)
        if issubclass(kind, BaseException) and not isinstance(kind.__reduce__, FunctionType):
            _, args, *state = value.__reduce__()
            return _rebuild_exception, (kind, args), *state
        return NotImplemented


def _importable(value: FunctionType | type) -> bool:
    found: Any = sys.modules.get(value.__module__)
    for name in value.__qualname__.split("."):
        found = getattr(found, name, None)
    return found is value


def _admit(address: tuple[Any, ...], create: Callable[..., Reference], args: tuple[Any, ...]) -> Reference:
    return here.node.post.references.admit(Address(*address), create, args)


def _bind(function: Callable[..., Any], target: object) -> MethodType:
    return MethodType(function, target)


def remember(space: dict[str, Any]) -> None:
    """Make globals findable, here and in processes forked later, even if they are no module's."""
    if getattr(sys.modules.get(space.get("__name__", "")), "__dict__", None) is not space:
        namespaces[id(space)] = space


def _reduce_function(function: FunctionType) -> tuple[Any, ...]:
    space, code = function.__globals__, function.__code__
    remember(space)
    args = _dump_code(code, id(code)), space.get("__name__", ""), id(space), function.__closure__
    names = "__name__", "__qualname__", "__module__", "__defaults__", "__kwdefaults__"
    return _make_function, args, (vars(function), {name: getattr(function, name) for name in names})


@functools.lru_cache(maxsize=1024)
def _dump_code(code: CodeType, identity: int) -> bytes:
    """`identity` is in the key because code objects of different files can compare equal."""
    return marshal.dumps(code)


_load_code = functools.lru_cache(maxsize=1024)(marshal.loads)


def _make_function(code: bytes, module: str, space: int, cells: tuple[CellType, ...] | None) -> FunctionType:
    bound_to = namespaces.get(space) or vars(importlib.import_module(module))
    return FunctionType(_load_code(code), bound_to, closure=cells)


def _reduce_cell(cell: CellType) -> tuple[Any, ...]:
    # The contents follow as state, so that a closure may refer to itself.
    try:
        return _make_cell, (), (None, {"cell_contents": cell.cell_contents})
    except ValueError:
        return _make_cell, ()


def _make_cell() -> CellType:
    return CellType()


@functools.lru_cache(maxsize=256)
def _find_class(module: str, name: str, identity: int) -> type:
    seen: dict[int, type] = {}
    pending: list[type] = [object]
    while pending:
        children: list[type] = type.__subclasses__(pending.pop())
        fresh = [kind for kind in children if id(kind) not in seen]
        seen.update((id(kind), kind) for kind in fresh)
        pending += fresh
    named = [kind for kind in seen.values() if kind.__qualname__ == name and kind.__module__ == module]
    exact = [kind for kind in named if id(kind) == identity] or named
    if len(exact) != 1:
        raise LookupError(f"this node has no one class {name}: define it at the top level of a module")
    return exact[0]


def _rebuild_exception(kind: type[BaseException], args: tuple[Any, ...]) -> BaseException:
    # A program's own __init__ seldom takes the arguments that it passed up, so only the built-in one runs.
    error = kind.__new__(kind, *args)
    built_in: Any = next(
        base for base in kind.__mro__ if base.__module__ == "builtins" and base is not object
    )
    built_in.__init__(error, *args)
    return error


def forget() -> None:
    """Drop what was remembered for one run."""
    namespaces.clear()
    _find_class.cache_clear()
