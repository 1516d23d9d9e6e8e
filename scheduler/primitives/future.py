"""`future`, and starting a thread on any node."""

from __future__ import annotations

from collections.abc import Callable, Coroutine
from contextvars import Context, copy_context
from types import FunctionType, MethodType
from typing import Any, TypeVar, TypeVarTuple, overload

from ..errors import CannotCross
from ..kernel import tracepoints
from ..kernel.current import operate
from ..kernel.node import Node
from ..kernel.reference import Reference
from ..kernel.stack import check_room
from ..kernel.thread import Extras, Future, Thread
from ..kernel.wait import Ready, ValueSource
from ..pid import Pid
from ..remote import codec, context_vars
from ..remote.message import Message
from ..remote.messenger import messenger_of, node_down
from .cluster import check_node

T = TypeVar("T")
Args = TypeVarTuple("Args")


@overload
def future(
    fn: Callable[[*Args], Coroutine[Any, Any, T]], /, *args: *Args, on: int | None = None
) -> Future[T]: ...
@overload
def future(fn: Callable[[*Args], T], /, *args: *Args, on: int | None = None) -> Future[T]: ...
def future(fn: Callable[[*Args], Any], /, *args: *Args, on: int | None = None) -> Future[Any]:
    """Start a thread that calls `fn(*args)`, here or on node `on`, and return its future.

    A local thread runs at once, on top of the caller, until it ends or blocks.
    """
    return fork(operate(), fn, args, on)


def fork(node: Node, function: Callable[..., Any], args: tuple[Any, ...], on: int | None) -> Future[Any]:
    check_room()
    if on is not None or type(function) is not FunctionType:
        dest, creation = destination(node, function, on, "future")
        if dest != node.index or creation != node.creation:
            return _fork_remotely(node, dest, creation, function, args)
    thread: Future[Any] = Future(node, node.draw_id())
    start_here(node, thread, function, args)
    return thread


def _fork_remotely(
    node: Node, dest: int, creation: int, function: Callable[..., Any], args: tuple[Any, ...]
) -> Future[Any]:
    # The request goes first, so that the other node works while this one keeps its books.
    thread_id = node.draw_id()
    sent = request(node, "future", dest, creation, (thread_id, None), function, args)
    thread: Future[Any] = Future(node, thread_id)
    thread._extras = extras = Extras()
    extras.runs_on = dest, creation
    if sent:
        messenger_of(node).awaited[thread_id] = thread
    else:
        thread._settle(None, node_down(dest))
    return thread


def check_callable(function: object, operation: str) -> None:
    if isinstance(function, Coroutine):
        name = getattr(function, "__name__", "f")
        function.close()
        raise TypeError(
            f"{operation}() takes a function, not a call of it: "
            f"write {operation}({name}, *args) instead of {operation}({name}(*args))"
        )
    if not callable(function):
        raise TypeError(
            f"{operation}() takes a function, not {type(function).__name__}: "
            f"write {operation}(f, *args) instead of {operation}(f(*args))"
        )


def destination(node: Node, function: Callable[..., Any], on: int | None, operation: str) -> tuple[int, int]:
    """The node and creation where a thread runs. A concurrent object's method runs at its object."""
    if on is not None and not (type(on) is int and 0 <= on < node.stride):
        check_node(node, on)
    if type(function) is MethodType:
        owner = function.__self__
        if isinstance(owner, Reference) and not isinstance(owner, ValueSource):
            return owner.__reference__()[1][1:3]
    elif type(function) is not FunctionType:
        check_callable(function, operation)
    return (node.index, node.creation) if on is None else (on, node.transport.creations[on])


def start_here(node: Node, thread: Thread, function: Callable[..., Any], args: tuple[Any, ...]) -> None:
    if tracepoints.forked is not None:
        tracepoints.forked(node, node.level.thread, thread.pid, function, args)
    node.start(thread, function, args, copy_context())
    if node.doomed:
        node.deliver_kill()


def request(
    node: Node,
    kind: str,
    dest: int,
    creation: int,
    target: tuple[int, Any],
    function: Callable[..., Any],
    args: tuple[Any, ...],
) -> bool:
    """Ask another node to start a thread; `target` is its id and options. False if that node is lost."""
    if tracepoints.forked is not None:
        pid = Pid.of(node.transport.names[dest], target[0], creation)
        tracepoints.forked(node, node.level.thread, pid, function, args)
    context = context_vars.pack() if copy_context() else []
    return messenger_of(node).send(kind, dest, creation, target, (function, args, context), codec.encode_call)


def requested(node: Node, kind: type[Thread], message: Message) -> Thread:
    """The record of the thread that a `request` asks for, with whatever reached its pid before it existed."""
    thread = kind(node, message.target[0])
    messenger_of(node).newest[message.source] = thread._id
    if messenger_of(node).unborn and (early := messenger_of(node).unborn.pop(thread._id, None)) is not None:
        thread._extras = early._extras
    return thread


def start_requested(node: Node, thread: Thread, message: Message) -> None:
    messenger = messenger_of(node)
    try:
        function, args, packed = messenger.open(message)
        context = context_vars.unpack(packed) if packed else Context()
    except CannotCross as error:
        function, args, context = _raise, (error,), Context()
    # A request must not overtake one that is still in the ready queue, nor inherit a spent recursion budget.
    if (messenger.deferred is None or not _is_unstarted(node, messenger.deferred)) and node.can_stack():
        node.start(thread, function, args, context)
    else:
        messenger.deferred = thread._id
        node.defer(thread, function, args, context)


def _is_unstarted(node: Node, thread_id: int) -> bool:
    thread = node.spilled.get(thread_id)
    return thread is not None and isinstance(thread._wait, Ready) and thread._wait.wait is None


def _raise(error: BaseException) -> None:
    raise error


def on_request(node: Node, message: Message) -> None:
    thread = requested(node, Future, message)
    thread._own_extras().result_to = message.source, message.creation
    start_requested(node, thread, message)


def on_result(node: Node, message: Message) -> None:
    messenger = messenger_of(node)
    outcome = messenger.open_outcome(message)
    messenger.awaited.pop(message.target[0])._settle(*outcome)


def on_lost(node: Node, message: Message) -> None:
    awaited = messenger_of(node).awaited
    for pending in list(awaited.values()):
        if pending._own_extras().runs_on == (message.source, message.creation):
            awaited.pop(pending._id)._settle(None, node_down(message.source))
