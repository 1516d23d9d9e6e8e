"""Copying values between nodes, the same under every transport.

It is pickle, with four differences: references cross as addresses; lambdas and closures cross as code and
cells, bound to the receiver's globals; a class made inside a function is found by its name; and an
exception is rebuilt from what it stores.

Most messages are a few names, references and plain values. Those cross as *forms*, which `marshal` can
write: a plain value stands for itself, and anything else is a tuple that says how to make it. That takes two
fifths off a call of a remote object, since pickle is slow to set up and imports each name anew.
"""

from __future__ import annotations

import functools
import importlib
import io
import marshal
import pickle
import sys
from collections.abc import Callable, Sequence
from operator import attrgetter
from types import BuiltinMethodType, CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from ..errors import CannotCross
from ..kernel.current import here
from ..kernel.reference import Reference
from ..pid import Pid
from .exception_pickling import pickles_itself, reduce_exception
from .refcounts import references_of

PLAIN = frozenset({type(None), bool, int, float, str})
"""Types whose values are their own bodies."""
_HEAP_TYPE = 1 << 9
MAX_BYTES = 2_000_000_000
"""The size of one message. `marshal`, which writes the envelope, stops at 2 GiB."""
_SHORT = 8
"""The most items of a tuple, or arguments of a call, that cross as forms. Pickle is quicker for many."""
_LONG_TEXT = 1 << 16
_DEEPEST = 3
"""With the other two limits, this keeps forms far from `MAX_BYTES` and from the recursion limit."""

Parts = tuple[Any, ...]

namespaces: dict[int, dict[str, Any]] = {}
"""Globals that belong to no imported module, such as those of `exec`. Emptied when a run ends."""


class NamedFunction:
    """A callable that can stand in a bound method, and that `type(self)(*self.names())` makes again."""

    def names(self) -> tuple[str, ...] | None:
        """None if it holds more than names."""
        raise NotImplementedError


def _split_method(method: MethodType) -> Parts | None:
    function: object = method.__func__
    names = function.names() if isinstance(function, NamedFunction) else None
    return names and (method.__self__, type(function), *names)


# These immutable types cross as `make(*split(value))`, or by pickle where `split` gives None.
_splitters: dict[type, tuple[str, Callable[[Any], Parts | None]]] = {
    tuple: ("tuple", lambda items: items if len(items) <= _SHORT else None),
    Pid: ("pid", lambda pid: pid.__reduce__()[1]),
    MethodType: ("method", _split_method),
}
_makers: dict[str, Callable[..., Any]] = {
    "tuple": lambda *items: items,
    "pid": Pid,
    "method": lambda target, kind, *names: MethodType(kind(*names), target),
    "call": lambda function, *args: (function, args, []),
}


def encode(value: Any) -> tuple[Any, list[Reference]]:
    """A body for a message, and the references in it."""
    references: list[Reference] = []
    if type(value) in PLAIN:
        return value, references
    forms = _forms((value,), references, _DEEPEST)
    return _pickled(value) if forms is None else (forms[0], references)


def encode_call(call: tuple[Any, tuple[Any, ...], list[Any]]) -> tuple[Any, list[Reference]]:
    """`encode`, for a function, its arguments and its context."""
    function, args, context = call
    references: list[Reference] = []
    plain = type(function) is FunctionType and not context and PLAIN.issuperset(map(type, args))
    if plain and _importable(function):
        # The plainest call needs no walk over its arguments, which saves a twentieth of a round trip.
        return [function.__module__, function.__qualname__, args], references
    forms = None if context or len(args) > _SHORT else _forms((function, *args), references, _DEEPEST)
    return _pickled(call) if forms is None else (("made", "call", forms), references)


def decode(body: Any) -> Any:
    kind = type(body)
    try:
        if kind is list:
            module, name, args = body
            return _find(module, name), args, []
        if kind is tuple:
            return _values((body,))[0]
        return pickle.loads(body) if kind is bytes else body
    except Exception as error:
        raise CannotCross(f"a value cannot cross nodes: rebuilding it raised {error!r}") from error


def _forms(values: Parts, references: list[Reference], depth: int) -> list[Any] | None:
    """None if any of the values needs pickle."""
    forms = []
    for value in values:
        kind = type(value)
        if kind in PLAIN:
            if kind is str and len(value) > _LONG_TEXT:
                return None
            forms.append(value)
        elif kind is FunctionType or kind is type:
            if not _importable(value):
                return None
            forms.append(("name", value.__module__, value.__qualname__))
        elif kind in _splitters:
            maker, split = _splitters[kind]
            parts = split(value) if depth else None
            if parts is None or (inner := _forms(parts, references, depth - 1)) is None:
                return None
            forms.append(("made", maker, inner))
        elif issubclass(kind, Reference):
            if (inner := _forms(value.__proxy_args__(), references, 1)) is None:
                return None
            references.append(value)
            forms.append(("reference", tuple(value.__reference__()[1]), inner))
        else:
            return None
    return forms


def _values(forms: Sequence[Any]) -> list[Any]:
    values = []
    for form in forms:
        if type(form) is not tuple:
            values.append(form)
            continue
        how, what, details = form
        if how == "name":
            values.append(_find(what, details))
        elif how == "made":
            values.append(_makers[what](*_values(details)))
        else:
            values.append(_admit(what, _values(details)))
    return values


def _find(module: str, name: str) -> Any:
    found = sys.modules.get(module) or importlib.import_module(module)
    return attrgetter(name)(found) if "." in name else getattr(found, name)


def _pickled(value: Any) -> tuple[bytes, list[Reference]]:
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


class _Pickler(pickle.Pickler):
    references: list[Reference]

    def reducer_override(self, value: Any) -> Any:
        kind = type(value)
        if kind is FunctionType:
            return NotImplemented if _importable(value) else _reduce_function(value)
        if issubclass(kind, Reference):
            self.references.append(value)
            return _admit, (tuple(value.__reference__()[1]), value.__proxy_args__())
        if issubclass(kind, type):
            if _importable(value) or not value.__flags__ & _HEAP_TYPE:
                return NotImplemented
            return _find_class, (value.__module__, value.__qualname__, id(value))
        if kind in (MethodType, BuiltinMethodType) and _is_exported(value):
            return _find, (type(value.__self__).__module__, value.__name__)
        if kind is MethodType and type(value.__func__) is not FunctionType:
            return _bind, (value.__func__, value.__self__)
        if kind is CellType:
            return _reduce_cell(value)
        if issubclass(kind, ModuleType):
            return importlib.import_module, (value.__name__,)
        if issubclass(kind, BaseException) and not pickles_itself(kind):
            return reduce_exception(value)
        return NotImplemented


def _importable(value: FunctionType | type) -> bool:
    found: Any = sys.modules.get(value.__module__)
    if "." not in value.__qualname__:
        return getattr(found, value.__qualname__, None) is value
    for name in value.__qualname__.split("."):
        found = getattr(found, name, None)
    return found is value


def _is_exported(method: Any) -> bool:
    """Whether a bound method is a function of its class's module, as `random.randint` is.

    A copy would take the state of that module's hidden object along, and so repeat its numbers.
    """
    owner = method.__self__
    module = sys.modules.get(type(owner).__module__)
    found = getattr(module, "__dict__", {}).get(getattr(method, "__name__", None))
    return found is method and not isinstance(owner, Reference)


def _admit(address: tuple[Any, ...], args: Sequence[Any]) -> Reference:
    return references_of(here()).admit(address, args)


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


@functools.lru_cache(maxsize=1024)
def _load_code(data: bytes) -> Any:
    return marshal.loads(data)  # looked up at each call, for a debugger may have wrapped it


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


def forget() -> None:
    """Drop what was remembered for one run."""
    namespaces.clear()
    _find_class.cache_clear()
