"""Mailboxes: `send` and selective `receive`."""

from __future__ import annotations

from collections.abc import Callable, Generator
from typing import Any

from ..errors import Timeout
from ..kernel import tracepoints
from ..kernel.current import Frozen, current
from ..kernel.mailbox import Mailbox
from ..kernel.node import Node
from ..kernel.recursion import AMPLE, has_room
from ..kernel.thread import Future, Thread
from ..kernel.wait import NOTHING, Wait, blocking, check_seconds
from ..pid import Pid
from ..remote.message import Message
from ..remote.messenger import messenger_of


def _mailbox(thread: Thread) -> Mailbox:
    extras = thread._own_extras()
    if extras.mailbox is None:
        extras.mailbox = Mailbox()
    return extras.mailbox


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
    creator = node.creator_of(thread_id)
    if creator == node.index or thread_id <= messenger_of(node).newest.get(creator, 0):
        return None
    if thread_id not in messenger_of(node).unborn and messenger_of(node).send(
        "echo", creator, node.transport.creations[creator], thread_id
    ):
        messenger_of(node).unborn[thread_id] = Thread._blank(node, thread_id)
    return messenger_of(node).unborn.get(thread_id)


def tell(node: Node, kind: str, pid: Pid, value: Any = None) -> bool:
    """Send to the node of a thread that is not local. False if the pid is stale or from outside."""
    if pid._node is None or pid._node >= node.stride:
        return False
    return messenger_of(node).send(kind, pid._node, pid._creation, pid._id, value)


def send(pid: Pid, message: object) -> None:
    """Put a message in a thread's mailbox. If the thread waits for it, it runs at once, on top of the caller.

    A message to a dead or stale pid is dropped.
    """
    node = current.node
    node.fuel -= 1
    if node.fuel < 0:
        node.pause()
    if type(pid) is not Pid:
        check_pid(pid, "send")
    if tracepoints.mailed is not None:
        tracepoints.mailed(node, node.level.thread, pid, message)
    # The two usual cases are in line: going through deliver nearly doubles the cost of ping-pong.
    thread = mailbox = None
    if pid._node == node.index and pid._creation == node.creation:
        thread = node.spilled.get(pid._id)
        if thread is None:
            thread = node.find(pid._id)
        if thread is not None and thread._extras is not None:
            mailbox = thread._extras.mailbox  # a thread that has ended has none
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
            messenger_of(node).drop(pid, message)
        return
    thread = find(node, pid._id)
    if thread is None:
        messenger_of(node).drop(pid, message)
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
    node = current.node
    node.fuel -= 1
    if node.fuel < 0:
        node.pause()
    thread = node.level.thread
    if tracepoints.receiving is not None:
        tracepoints.receiving(node, thread)
    if thread._extras is None or (mailbox := thread._extras.mailbox) is None:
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


def on_mail(node: Node, message: Message) -> None:
    deliver(node, Pid.of(node.name, message.target, node.creation), messenger_of(node).open(message))
