"""Concurrent objects: where their methods run, and which of them run one at a time."""

from __future__ import annotations

import functools
from collections.abc import Callable, Coroutine, Generator
from types import FunctionType, MethodType
from typing import Any, NoReturn, Self, TypeVar, TypeVarTuple, cast

from ..errors import Killed, RemoteAccess
from ..kernel import tracepoints
from ..kernel.coroutines import CO_COROUTINE, blocking
from ..kernel.current import here, operate
from ..kernel.native import current_node
from ..kernel.node import Node
from ..kernel.reference import Address, Reference
from ..kernel.thread import Future
from ..remote.codec import NamedFunction
from ..remote.messenger import messenger_of
from .future import check_callable, fork
from .gate import Gate, object_name
from .spawn import kill
from .touch import touch

C = TypeVar("C", bound="Concurrent")
M = TypeVar("M", bound=Callable[..., Coroutine[Any, Any, Any]])
Args = TypeVarTuple("Args")

_ROUTED = "__stackthreads_routed__"


class _Object(Reference):
    __slots__ = ("__weakref__", "_stackthreads_gate")
    _stackthreads_gate: Gate

    def __repr__(self) -> str:
        return f"<{object_name(self)}>"

    def __reference__(self) -> tuple[Node, Address]:
        gate = self._stackthreads_gate
        assert gate.node is not None
        return gate.node, gate.address

    def __proxy_args__(self) -> tuple[type]:
        return (self.__class__,)


class Concurrent(_Object):
    """An object that lives on one node. Its `async def` methods run there, wherever they are called from."""

    __slots__ = ()

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        node = here()
        self = super().__new__(cls)
        gate = Gate(node, Address("object", node.index, node.creation, node.next_number))
        object.__setattr__(self, "_stackthreads_gate", gate)
        node.next_number += 1
        node.objects[gate.address.number] = self
        return self

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        for name, member in list(vars(cls).items()):
            if isinstance(member, FunctionType) and not hasattr(member, _ROUTED) and _is_async(member):
                setattr(cls, name, _routed(member, name))


def _is_async(member: object) -> bool:
    """Also sees an `async def` through a decorator that uses functools.wraps."""
    if not isinstance(member, FunctionType):
        return False
    if not vars(member):  # undecorated, which spares each run of a search most of `inspect`
        return bool(member.__code__.co_flags & CO_COROUTINE)
    import inspect  # it would add a third to the import of every program

    return inspect.iscoroutinefunction(inspect.unwrap(member, stop=inspect.iscoroutinefunction))


def _routed(method: Callable[..., Any], name: str) -> Callable[..., Any]:
    @functools.wraps(method)
    async def call(*args: Any, **kwargs: Any) -> Any:
        if args and args[0]._stackthreads_gate.node is not current_node():
            return await _call_remotely(args[0], name, args[1:], kwargs)
        return await (method(*args, **kwargs) if kwargs else method(*args))

    setattr(call, _ROUTED, True)
    return call


def exclusive(method: M) -> M:
    """Mark an `async def` method of a `Concurrent` class: such methods run one at a time for each object."""
    if not _is_async(method):
        name = getattr(method, "__name__", "method")
        raise TypeError(
            f"@exclusive needs an async method, since its callers may wait: write `async def {name}`"
        )
    name = method.__name__

    @functools.wraps(method)
    @blocking
    def call(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        node = here()
        try:
            self = args[0]  # passing on the tuple as it came saves a twentieth of a contended call
            gate: Gate = self._stackthreads_gate
        except (AttributeError, IndexError):
            kind = type(args[0]).__name__ if args else "Name"
            raise TypeError(
                f"@exclusive needs a concurrent object: write `class {kind}(Concurrent)`"
            ) from None
        if gate.node is not node:
            return (yield from _call_remotely(self, name, args[1:], kwargs))  # type: ignore[misc]
        body = method(*args, **kwargs) if kwargs else method(*args)
        try:
            if (queued := gate.enter(self, name, body)) is not None:
                yield queued
        except BaseException:
            body.close()
            raise
        try:
            if tracepoints.entered is not None:
                tracepoints.entered(node, gate.holder, self, name)
            return (yield from body)  # type: ignore[misc]
        finally:
            gate.leave()

    setattr(call, _ROUTED, True)
    return cast(M, call)


class RemoteMethod(NamedFunction):
    """The function of a bound method of an object on another node. It crosses by name."""

    def __init__(self, owner: str, name: str, kwargs: dict[str, Any] | None = None) -> None:
        self.__name__ = name
        self.__qualname__ = f"{owner}.{name}"
        self._owner = owner
        self.kwargs = kwargs or {}

    def names(self) -> tuple[str, str] | None:
        return None if self.kwargs else (self._owner, self.__name__)

    def __call__(self, target: Any, /, *args: Any, **kwargs: Any) -> Any:
        if type(target) is RemoteObject:
            call = _call_remotely(target, self.__name__, args, kwargs)
            call.__name__, call.__qualname__ = self.__name__, self.__qualname__  # type: ignore[attr-defined]
            return call
        return getattr(target, self.__name__)(*args, **self.kwargs, **kwargs)


async def _call_remotely(target: Any, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    node = operate()
    target = messenger_of(node).references.localise(target)
    method = MethodType(RemoteMethod(target.__class__.__qualname__, name, kwargs), target)
    return await await_call(node, fork(node, method, args, None))


async def await_call(node: Node, call: Future[Any]) -> Any:
    """The result of a thread that acts for the caller on another node, and so is killed with it."""
    try:
        return await touch(call)
    except Killed:
        if not node.transport.ending:
            kill(call.pid)
        raise


class RemoteObject(_Object):
    """Stands in for a concurrent object of another node. `isinstance` takes it for the real class."""

    __slots__ = ("_stackthreads_class", "_stackthreads_node")
    _stackthreads_class: type
    _stackthreads_node: Node

    def __init__(self, node: Node, address: Address, cls: type) -> None:
        object.__setattr__(self, "_stackthreads_gate", Gate(None, address))
        object.__setattr__(self, "_stackthreads_class", cls)
        object.__setattr__(self, "_stackthreads_node", node)

    def __reference__(self) -> tuple[Node, Address]:
        return self._stackthreads_node, self._stackthreads_gate.address

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return self._stackthreads_class

    def __getattr__(self, name: str) -> Any:
        cls = self._stackthreads_class
        if not _has_async(cls, name):
            _refuse(self, name)
        return MethodType(RemoteMethod(cls.__qualname__, name), self)

    def __setattr__(self, name: str, value: object) -> NoReturn:
        _refuse(self, name)

    def __repr__(self) -> str:
        return f"<{object_name(self)} on node {self._stackthreads_gate.address.node}>"


@functools.lru_cache(maxsize=1024)
def _has_async(cls: type, name: str) -> bool:
    return _is_async(next((vars(base)[name] for base in cls.__mro__ if name in vars(base)), None))


def _refuse(target: RemoteObject, name: str) -> NoReturn:
    raise RemoteAccess(
        f"cannot use .{name} of {object_name(target)} from here: the object lives on node "
        f"{target._stackthreads_gate.address.node}, and only its `async def` methods work from other nodes. "
        "Write an async method that does it, and await that"
    )


async def new(cls: Callable[[*Args], C], /, *args: *Args, on: int | None = None) -> C:
    """Create a concurrent object on node `on`, or here."""
    here()
    if not (isinstance(cls, type) and issubclass(cls, Concurrent)):
        if isinstance(cls, type):
            raise TypeError(f"new() makes concurrent objects: write `class {cls.__name__}(Concurrent)`")
        check_callable(None if callable(cls) else cls, "new")
    node = operate()
    if on is None or (type(on) is int and on == node.index):
        return cast(C, cls(*args))
    created: C = await touch(fork(node, cls, args, on))
    return created
