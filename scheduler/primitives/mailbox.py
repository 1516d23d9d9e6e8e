"""Mailboxes: `send`, and what `receive` does before it blocks."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..kernel import tracepoints
from ..kernel.current import Frozen, here, operate
from ..kernel.mailbox import Mailbox
from ..kernel.markers import NOTHING
from ..kernel.node import Node
from ..kernel.stack import check_room
from ..kernel.thread import Future, Thread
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
        messenger_of(node).unborn[thread_id] = Thread(node, thread_id)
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
    node = operate()
    check_pid(pid, "send")
    check_room()
    if tracepoints.mailed is not None:
        tracepoints.mailed(node, node.level.thread, pid, message)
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
    wanted = thread._wait is mailbox
    failure = None
    if wanted and mailbox.match is not None:
        try:
            with Frozen(_PURE):
                wanted = bool(thread._context.run(mailbox.match, message))
        except Exception as error:
            wanted, failure = False, error
    if wanted:
        mailbox.place = 0 if mailbox.messages is None else len(mailbox.messages)
        node.wake(thread, message, "send", None)
        return
    mailbox.keep(message)
    if failure is not None:
        node.wake(thread, None, "send", failure)


_PURE = "the `match` of receive() must only look at the message, and cannot call the runtime"


def begin_receive(match: Callable[[Any], object] | None) -> Any:
    """Take the oldest message that `match` accepts. With none, give `NOTHING`: wait on `own_mailbox()`."""
    node = operate()
    if tracepoints.receiving is not None:
        tracepoints.receiving(node, node.level.thread)
    mailbox = _mailbox(node.level.thread)
    mailbox.match = match
    if match is not None:
        return _pick(mailbox, match)
    return mailbox.messages.popleft() if mailbox.messages else NOTHING


def own_mailbox() -> Mailbox:
    return _mailbox(here().level.thread)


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
