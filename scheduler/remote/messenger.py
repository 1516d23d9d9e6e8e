"""A node's dealings with other nodes: sending, handling, and what to give up when one is lost."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from .. import hooks
from ..errors import CannotCross, Killed, NodeDown, RemoteError
from ..kernel.thread import Future, Thread
from ..pid import Pid
from . import codec
from .message import Message
from .refcounts import References

if TYPE_CHECKING:
    from ..kernel.node import Node

Handler = Callable[["Node", Message], None]
Encoder = Callable[[Any], tuple[Any, list[Any]]]
ORIGIN = "__stackthreads_origin__"
"""The attribute of a copied exception that holds the pid of the thread that raised it."""

_handlers: dict[str, Handler] = {}
loss_handlers: list[Handler] = []
"""Each is called with the notice of a lost node."""


def handles(*kinds: str) -> Callable[[Handler], Handler]:
    """Register the function that takes messages of these kinds."""

    def register(handler: Handler) -> Handler:
        _handlers.update(dict.fromkeys(kinds, handler))
        return handler

    return register


class Post:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._sent = 0
        self.references = References(node)
        self.awaited: dict[int, Future[Any]] = {}  # futures whose thread runs elsewhere, by id
        self.asking: dict[Any, Any] = {}  # stand-ins that wait for an answer from home, by address
        self.seen: set[int] = set()  # ids of other nodes' failed futures that were touched here
        self.ties: dict[Pid, list[tuple[str, Pid]]] = {}  # remote thread: who links to or monitors it
        self.newest: dict[int, int] = {}  # creator node: the last id that it started here
        self.unborn: dict[int, Thread] = {}  # threads that were addressed before their request came
        self.deferred: int | None = None  # the last requested thread that had to wait in the ready queue

    def send(
        self,
        kind: str,
        dest: int,
        creation: int,
        target: Any,
        value: Any = None,
        encode: Encoder = codec.encode,
    ) -> bool:
        """Copy `value` into a message and send it. False if that creation of the node is lost."""
        node = self._node
        body, references = (value, ()) if type(value) in codec.PLAIN else encode(value)
        if not node.transport.reachable(dest, creation):
            return False
        for reference in references:
            self.references.pin(reference)
        self._sent += 1
        message = Message(kind, node.index, node.creation, self._sent, dest, target, body)
        if hooks.sent is not None and message.shown:
            hooks.sent(node, message, value)
            if not node.transport.reachable(dest, creation):
                return True  # a debugger lost the node meanwhile; its successor must not get the message
        node.transport.post(message)
        return True

    def answer(self, message: Message, kind: str, value: Any = None) -> bool:
        return self.send(kind, message.source, message.creation, message.target, value)

    def open(self, message: Message) -> Any:
        """The value in a message. Call it once, for it counts the references inside."""
        self.references.sender = message.source, message.creation
        return codec.decode(message.body)

    def handle(self, message: Message) -> None:
        node = self._node
        outer, node.handling = node.handling, (message, node.level)
        if hooks.taken is not None and message.shown:
            hooks.taken(node, message)
        try:
            _handlers[message.kind](node, message)
        except CannotCross as error:
            node.transport.abort(node, error, None)  # no future exists to carry it
        finally:
            node.handling = outer
        if hooks.handled is not None and message.shown:
            hooks.handled(node, message)

    def drop(self, to: object, value: object) -> None:
        if hooks.dropped is not None:
            hooks.dropped(self._node, to, value)

    def send_outcome(self, kind: str, dest: int, creation: int, target: Any, future: Future[Any]) -> bool:
        """Send a future's value or exception. The target says which."""
        error = None if future._ties is None else future._ties.error
        if error is None:
            try:
                return self.send(kind, dest, creation, (target, True), future._value)
            except CannotCross as failure:
                error = CannotCross(f"the result of {future.pid} was not sent: {failure}")
        return self.send(kind, dest, creation, (target, False), portable(error, future.pid))

    def open_outcome(self, message: Message) -> tuple[Any, BaseException | None]:
        try:
            value = message.body if type(message.body) in codec.PLAIN else self.open(message)
        except CannotCross as error:
            return None, error
        return (value, None) if message.target[1] else (None, value)


class _Copy:
    """Pickles as a copy of an exception, with its traceback as a note."""

    def __init__(self, error: BaseException, pid: Pid | None, note: str) -> None:
        self.error = error
        body, references = codec.encode(error)
        # As a body of its own, it can fail to be rebuilt without taking its text and traceback along.
        self._args = error if references else body, _headline(error), pid, note
        self._cause = error.__cause__ if isinstance(error, Killed) else None

    def __reduce__(self) -> tuple[Any, ...]:
        cause = None if self._cause is None else portable(self._cause, None)
        return _rebuild, (*self._args, cause)

    def __repr__(self) -> str:
        return repr(self.error)


def _headline(error: BaseException) -> str:
    try:
        return f"{type(error).__qualname__}: {error}"
    except Exception:
        return type(error).__qualname__


def _rebuild(
    body: Any, headline: str, pid: Pid | None, note: str, cause: BaseException | None
) -> BaseException:
    try:
        error: BaseException = body if isinstance(body, BaseException) else codec.decode(body)
    except CannotCross:
        error = RemoteError(headline)
    vars(error).setdefault(ORIGIN, pid)
    if note:
        vars(error).setdefault("__notes__", []).append(note)
    if cause is not None:
        error.__cause__ = cause
    return error


def portable(error: BaseException, pid: Pid | None) -> Any:
    """A value that always crosses, and arrives as `error` with its remote traceback."""
    from ..tracebacks import format_frames

    note = format_frames(error, "Remote traceback" + (f", from {pid} on node {pid.node}" if pid else ""))
    try:
        return _Copy(error, pid, note)
    except CannotCross:
        kind = Killed if isinstance(error, Killed) else RemoteError
        return _Copy(kind(_headline(error)), pid, note)


def node_down(index: int) -> NodeDown:
    return NodeDown(f"node {index} is lost")


@handles("result")
def _take_result(node: Node, message: Message) -> None:
    outcome = node.post.open_outcome(message)
    node.post.awaited.pop(message.target[0])._settle(*outcome)


@handles("lost")
def _take_loss(node: Node, message: Message) -> None:
    if hooks.nodelost is not None:
        hooks.nodelost(node, message.source)
    for handler in loss_handlers:
        handler(node, message)
    for future in list(node.post.awaited.values()):
        if future._tied().runs_on == (message.source, message.creation):
            node.post.awaited.pop(future._id)._settle(None, node_down(message.source))
