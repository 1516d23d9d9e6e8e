"""`future`, and starting a thread on any node."""

from __future__ import annotations

from collections.abc import Callable, Coroutine
from contextvars import Context, copy_context
from sys import exception
from types import FunctionType, MethodType
from typing import Any, TypeVar, TypeVarTuple, overload

from . import codec, contexts, events, hooks
from .cluster import check_node
from .errors import CannotCross
from .headroom import has_room, insist, is_shallow
from .here import here
from .messages import Message
from .node import MAX_STACKED, Node, Ready, send_into
from .pid import Pid
from .post import handles, node_down
from .thread import ENDED, Future, Thread, Ties, new_driver
from .waiting import NOTHING, Reference, Source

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
    node = here.node
    node.fuel = fuel = node.fuel - 1
    if fuel < 0:
        node.pause()
    watched = hooks.threads_watched
    if (
        on is not None
        or type(fn) is not FunctionType
        or exception() is not None
        or (watched and not (hooks.forked is None and has_room()))
    ):
        return fork(node, fn, args, on)
    # Thread._blank and Node.start, in line and for the usual case only: the calls would double the cost.
    stack = node.stack
    driver = node.drivers[len(stack)]
    if driver is None:  # the stack is full, or the last thread here took its driver to the heap
        if len(stack) >= MAX_STACKED:
            return fork(node, fn, args, on)
        driver = node.drivers[len(stack)] = new_driver()
    thread: Future[Any] = Future()
    thread._node = node
    thread._id = thread_id = node.next_id
    node.next_id = thread_id + node.stride
    thread._value = NOTHING
    thread._first = thread._crowd = thread._ties = thread._timer = thread._wait = None
    thread._driver = driver
    context = copy_context()
    if not watched or hooks.started is None:
        stack.append(thread)
    else:
        started = events.Started(node, thread, fn, node.actor())
        stack.append(thread)
        hooks.started(started)
    try:
        signal = context.run(send_into, driver, (thread, fn, args))
    except BaseException:
        del stack[-1]
        node.drivers[len(stack)] = None
        raise
    if signal is ENDED and thread._ties is None and not watched:
        stack.pop()
    elif signal is ENDED and thread._ties is None:
        try:
            if hooks.ended is not None:
                hooks.ended(events.Ended(node, thread, None))
        finally:
            stack.pop()
        if hooks.left is not None:
            hooks.left(events.Left(node, thread, True))
    else:
        node.drivers[len(stack) - 1] = None
        thread._context = context
        if is_shallow():
            node.leave(thread, signal)
        else:
            insist(node.leave, thread, signal)
    if node.doomed:
        node.deliver_kill()
    return thread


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
        hooks.forked(events.Forked(node, node.stack[-1], thread.pid, function, args))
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
        hooks.forked(events.Forked(node, node.stack[-1], pid, function, args))
    context = contexts.pack() if copy_context() else []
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
        context = contexts.unpack(packed) if packed else Context()
    except CannotCross as error:
        function, args, context = _raise, (error,), Context()
    # A request must not overtake one that is still in the ready queue, nor inherit a spent recursion budget.
    if (post.deferred is None or not _is_unstarted(node, post.deferred)) and (
        not node.stack or (len(node.stack) < MAX_STACKED and is_shallow())
    ):
        node.start(thread, function, args, context)
    else:
        post.deferred = thread._id
        node.defer(thread, function, args, context)


def _is_unstarted(node: Node, thread_id: int) -> bool:
    thread = node.heap.get(thread_id)
    return thread is not None and isinstance(thread._wait, Ready) and thread._wait.wait is None


def _raise(error: BaseException) -> None:
    raise error


@handles("future")
def _take_request(node: Node, message: Message) -> None:
    thread = requested(node, Future, message)
    thread._tied().result_to = message.source, message.creation
    start_requested(node, thread, message)
