"""Mailboxes: `send` and selective `receive`."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Generator
from typing import Any

from .. import hooks
from ..errors import Timeout
from ..kernel.current import Frozen, abroad, home, is_home
from ..kernel.node import Node
from ..kernel.recursion import AMPLE, has_room
from ..kernel.thread import Future, Thread
from ..kernel.wait import NOTHING, Wait, blocking, check_seconds
from ..pid import Pid
from ..remote.message import Message
from ..remote.messenger import handles


class Mailbox(Wait):
    """A thread's messages, and the wait of its `receive`."""

    __slots__ = ("_crowd", "_first", "match", "messages", "place")
    _kind = "mailbox"

    def __init__(self) -> None:
        self._first = self._crowd = None
        self.messages: deque[Any] | None = None
        self.match: Callable[[Any], object] | None = None
        self.place = 0  # of the message that last woke the thread

    def keep(self, message: Any) -> None:
        if self.messages is None:
            self.messages = deque()
        self.messages.append(message)

    def _enlist(self, thread: Thread) -> None:
        self._first = thread

    def _withdraw(self, thread: Thread) -> None:
        self._first = None

    def _refund(self, thread: Thread, value: Any) -> None:
        if value is not NOTHING:
            self.messages = self.messages or deque()
            self.messages.insert(self.place, value)

    def _describe(self) -> str:
        return "a message" if self.match is None else "a matching message"


def _mailbox(thread: Thread) -> Mailbox:
    ties = thread._tied()
    if ties.mailbox is None:
        ties.mailbox = Mailbox()
    return ties.mailbox


def check_pid(pid: object, operation: str) -> None:
    if not isinstance(pid, Pid):
        advice = ": write `the_future.pid`" if isinstance(pid, Future) else ""
        raise TypeError(f"{operation}() takes a Pid, not {type(pid).__name__}{advice}")


def is_local(node: Node, pid: Pid) -> bool:
    return pid._node == node.index and pid._creation == node.creation


def find(node: Node, thread_id: int) -> Thread | None:
    """The live thread with this id.

    A pid can travel through a third node faster than the request that starts its thread. Such a thread
    gets a record at once, so that nothing sent to it is lost. The creator's echo follows any such request.
    """
    thread = node.find(thread_id)
    if thread is not None:
        return None if thread._has_value() else thread
    creator = (thread_id - 1) % node.stride
    if creator == node.index or thread_id <= node.post.newest.get(creator, 0):
        return None
    if thread_id not in node.post.unborn and node.post.send(
        "echo", creator, node.transport.creations[creator], thread_id
    ):
        node.post.unborn[thread_id] = Thread._blank(node, thread_id)
    return node.post.unborn.get(thread_id)


def tell(node: Node, kind: str, pid: Pid, value: Any = None) -> bool:
    """Send to the node of a thread that is not local. False if the pid is stale or from outside."""
    if pid._node is None or pid._node >= node.stride:
        return False
    return node.post.send(kind, pid._node, pid._creation, pid._id, value)


def send(pid: Pid, message: object) -> None:
    """Put a message in a thread's mailbox. If the thread waits for it, it runs at once, on top of the caller.

    A message to a dead or stale pid is dropped.
    """
    node = home.node if is_home() else abroad.node
    node.fuel -= 1
    if node.fuel < 0:
        node.pause()
    if type(pid) is not Pid:
        check_pid(pid, "send")
    if hooks.mailed is not None:
        hooks.mailed(node, node.level.thread, pid, message)
    # The two usual cases are in line: going through deliver nearly doubles the cost of ping-pong.
    thread = mailbox = None
    if pid._node == node.index and pid._creation == node.creation:
        thread = node.spilled.get(pid._id)
        if thread is None:
            thread = node.find(pid._id)
        if thread is not None and thread._ties is not None:
            mailbox = thread._ties.mailbox  # a thread that has ended has none
    if thread is None or mailbox is None:
        has_room()
        deliver(node, pid, message)
    elif mailbox._first is None and mailbox.messages is not None:
        mailbox.messages.append(message)
    elif (node.frames_left[0] > AMPLE or has_room()) and mailbox._first is thread and mailbox.match is None:
        mailbox._first, mailbox.place = None, 0
        node.resume(thread, message, "send")
    else:
        deliver(node, pid, message)
    if node.doomed:
        node.deliver_kill()


def deliver(node: Node, pid: Pid, message: object) -> None:
    if not is_local(node, pid):
        if not tell(node, "send", pid, message):
            node.post.drop(pid, message)
        return
    thread = find(node, pid._id)
    if thread is None:
        node.post.drop(pid, message)
        return
    mailbox = _mailbox(thread)
    failure = None
    try:
        wanted = thread._wait is mailbox and _accepts(mailbox.match, thread, message)
    except Exception as error:
        wanted, failure = False, error
    if wanted or failure is not None:
        mailbox._first = None
    if wanted:
        mailbox.place = len(mailbox.messages or ())
        node.wake(thread, message, "send")
        return
    mailbox.keep(message)
    if failure is not None:
        node.wake(thread, None, "send", failure)


_PURE = "the `match` of receive() must only look at the message, and cannot call the runtime"


def _accepts(match: Callable[[Any], object] | None, thread: Thread, message: object) -> bool:
    if match is None:
        return True
    with Frozen(_PURE):
        return bool(thread._context.run(match, message))


@blocking
def receive(
    match: Callable[[Any], object] | None = None, timeout: float | None = None
) -> Generator[Wait, Any, Any]:
    """Take the oldest message that `match` accepts, leaving the rest in order. Blocks until there is one."""
    node = home.node if is_home() else abroad.node
    node.fuel -= 1
    if node.fuel < 0:
        node.pause()
    thread = node.level.thread
    if hooks.receiving is not None:
        hooks.receiving(node, thread)
    if thread._ties is None or (mailbox := thread._ties.mailbox) is None:
        mailbox = _mailbox(thread)
    if match is not None:
        if (message := _pick(mailbox, match)) is not NOTHING:
            return message
    elif mailbox.messages:
        return mailbox.messages.popleft()
    mailbox.match = match
    if timeout is None:
        return (yield mailbox)
    check_seconds(timeout, "timeout")
    if timeout > 0:
        node.timers.set(thread, node.transport.now() + timeout)
        if (message := (yield mailbox)) is not NOTHING:
            return message
    raise Timeout(f"{thread.pid} did not receive {mailbox._describe()} within {timeout} seconds")


def _pick(mailbox: Mailbox, match: Callable[[Any], object]) -> Any:
    if not callable(match):
        raise TypeError(f"receive() takes a predicate first, not {match!r}: for a time limit write timeout=")
    if mailbox.messages:
        with Frozen(_PURE):
            for position, message in enumerate(mailbox.messages):
                if match(message):
                    del mailbox.messages[position]
                    return message
    return NOTHING


@handles("send")
def _take_mail(node: Node, message: Message) -> None:
    deliver(node, Pid.of(node.name, message.target, node.creation), node.post.open(message))
