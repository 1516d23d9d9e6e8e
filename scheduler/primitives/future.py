"""`future`, and starting a thread on any node."""

from __future__ import annotations

from collections.abc import Callable, Coroutine
from contextvars import Context, copy_context
from sys import exception
from types import FunctionType, MethodType
from typing import Any, TypeVar, TypeVarTuple, overload

from .. import hooks
from ..errors import CannotCross
from ..kernel.current import abroad, home, is_home
from ..kernel.node import Node
from ..kernel.recursion import RESERVE, has_room
from ..kernel.stack import ENDED, NOBODY, Call, new_root, send_into
from ..kernel.thread import Future, Thread, Ties
from ..kernel.wait import NOTHING, Ready, Reference, Source
from ..pid import Pid
from ..remote import codec, context_vars
from ..remote.message import Message
from ..remote.messenger import handles, node_down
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
    node = home.node if is_home() else abroad.node
    node.fuel = fuel = node.fuel - 1
    if fuel < 0:
        node.pause()
    below = node.level
    level = below.above
    if (
        on is not None
        or level is None
        or (type(fn) is not FunctionType and not _is_local_method(node, fn))
        or exception() is not None
        or hooks.forked is not None
        or node.frames_left[0] < RESERVE
    ):
        return fork(node, fn, args, on)
    # Thread._blank and Node.start, in line and for the usual case only: the calls would double the cost.
    thread: Future[Any] = Future()
    thread._node = node
    thread._id = thread_id = node.next_id
    node.next_id = thread_id + node.stride
    thread._value = NOTHING
    thread._first = thread._crowd = thread._ties = thread._timer = thread._wait = None
    first: Call | None = fn, args
    root = level.driver
    if root is None:
        root, first = new_root(node, level, fn, args)
    thread._root = root
    level.thread = thread
    node.level = level
    if hooks.started is not None:
        hooks.started(node, thread, fn, below.thread)
    context = copy_context()
    try:
        signal = context.run(send_into, root, first)
    except BaseException as error:
        signal = thread._end(error)
    else:
        if signal is ENDED and thread._ties is None:
            if hooks.ended is not None:
                hooks.ended(node, thread, None)
            level.thread = NOBODY
            node.level = below
            if hooks.left is not None:
                hooks.left(node, thread, True)
            if node.doomed:
                node.deliver_kill()
            return thread
    thread._context = context
    node.leave(thread, signal, True)
    if node.doomed:
        node.deliver_kill()
    return thread


def _is_local_method(node: Node, function: Any) -> bool:
    if type(function) is not MethodType or type(function.__func__) is not FunctionType:
        return False
    return destination(node, function, None, "future") == (node.index, node.creation)


def fork(node: Node, function: Callable[..., Any], args: tuple[Any, ...], on: int | None) -> Future[Any]:
    """`future`, for every case."""
    has_room()
    dest, creation = destination(node, function, on, "future")
    thread_id = node.draw_id()
    thread: Future[Any]
    if dest == node.index and creation == node.creation:
        start_here(node, thread := Future._blank(node, thread_id), function, args)
        return thread
    # The request goes first, so that the other node works while this one keeps its books.
    sent = request(node, "future", dest, creation, (thread_id, None), function, args)
    thread = Future._blank(node, thread_id)
    thread._ties = ties = Ties()
    ties.runs_on = dest, creation
    if sent:
        node.post.awaited[thread_id] = thread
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
        if isinstance(owner, Reference) and not isinstance(owner, Source):
            return owner.__reference__()[1][1:3]
    elif type(function) is not FunctionType:
        check_callable(function, operation)
    return (node.index, node.creation) if on is None else (on, node.transport.creations[on])


def start_here(node: Node, thread: Thread, function: Callable[..., Any], args: tuple[Any, ...]) -> None:
    if hooks.forked is not None:
        hooks.forked(node, node.level.thread, thread.pid, function, args)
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
    if hooks.forked is not None:
        pid = Pid.of(node.transport.names[dest], target[0], creation)
        hooks.forked(node, node.level.thread, pid, function, args)
    context = context_vars.pack() if copy_context() else []
    return node.post.send(kind, dest, creation, target, (function, args, context), codec.encode_call)


def requested(node: Node, kind: type[Thread], message: Message) -> Thread:
    """The record of the thread that a `request` asks for, with whatever reached its pid before it existed."""
    thread = kind._blank(node, message.target[0])
    node.post.newest[message.source] = thread._id
    if node.post.unborn and (early := node.post.unborn.pop(thread._id, None)) is not None:
        thread._ties = early._ties
    return thread


def start_requested(node: Node, thread: Thread, message: Message) -> None:
    post = node.post
    try:
        function, args, packed = post.open(message)
        context = context_vars.unpack(packed) if packed else Context()
    except CannotCross as error:
        function, args, context = _raise, (error,), Context()
    # A request must not overtake one that is still in the ready queue, nor inherit a spent recursion budget.
    if (post.deferred is None or not _is_unstarted(node, post.deferred)) and node.can_stack():
        node.start(thread, function, args, context)
    else:
        post.deferred = thread._id
        node.defer(thread, function, args, context)


def _is_unstarted(node: Node, thread_id: int) -> bool:
    thread = node.spilled.get(thread_id)
    return thread is not None and isinstance(thread._wait, Ready) and thread._wait.wait is None


def _raise(error: BaseException) -> None:
    raise error


@handles("future")
def _take_request(node: Node, message: Message) -> None:
    thread = requested(node, Future, message)
    thread._tied().result_to = message.source, message.creation
    start_requested(node, thread, message)
