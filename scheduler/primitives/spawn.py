"""Erlang's process model: `spawn`, monitors, links and `kill`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, TypeVarTuple

from ..ending import report_unheard
from ..errors import Killed, NodeDown
from ..kernel.current import here
from ..kernel.node import Node
from ..kernel.recursion import has_room
from ..kernel.stack import NOBODY
from ..kernel.thread import Future, Thread, is_failure
from ..pid import Pid
from ..remote.message import Message
from ..remote.messenger import handles, loss_handlers, node_down, portable
from .future import destination, request, requested, start_here, start_requested
from .mailbox import check_pid, deliver, find, is_local, tell

Args = TypeVarTuple("Args")
Reason = Literal["ended", "failed", "killed", "no such thread", "node lost"]


@dataclass(frozen=True)
class Down:
    """The message that a monitor gets. `error` is the exception behind a failure, or behind a link's kill."""

    pid: Pid
    reason: Reason
    error: BaseException | None = field(default=None, compare=False)


def self_pid() -> Pid:
    """The pid of the calling thread."""
    thread = here().readable.level.thread
    if thread is NOBODY:
        raise RuntimeError("no thread is running on this node")
    ties = thread._tied()
    if ties.pid is None:
        ties.pid = thread.pid
    return ties.pid


def spawn(
    fn: Callable[[*Args], object],
    /,
    *args: *Args,
    on: int | None = None,
    link: bool = False,
    monitor: bool = False,
    daemon: bool = False,
) -> Pid:
    """Start a thread that has no future, and return its pid. A local one runs at once, on top of the caller.

    With `link`, a failure of either thread kills the other. With `monitor`, the caller gets a `Down`. With
    neither, its failure ends the run. The timers of a `daemon` do not keep the run going.
    """
    node = here()
    node.operate()
    has_room()
    dest, creation = destination(node, fn, on, "spawn")
    pid = Pid.of(node.transport.names[dest], node.draw_id(), creation)
    parent = node.level.thread
    if is_local(node, pid):
        thread = Thread._blank(node, pid._id)
        _equip(thread, parent.pid if link or monitor else pid, link, monitor, daemon)
        if link:
            _link(parent, pid)
        start_here(node, thread, fn, args)
        return pid
    options = parent._id, bool(link), bool(monitor), bool(daemon)
    sent = request(node, "spawn", dest, creation, (pid._id, options), fn, args)
    if link:
        _link(parent, pid)
    if monitor:
        _remember(node, pid, "monitor", parent.pid)
    if not sent:
        _cut_off(node, pid)
        if node.doomed:
            node.deliver_kill()
    return pid


def monitor(pid: Pid) -> None:
    """Get one `Down` message when a thread ends, or at once if it does not exist."""
    node = here()
    node.operate()
    check_pid(pid, "monitor")
    has_room()
    watcher = self_pid()
    if is_local(node, pid):
        _watch(node, pid, watcher)
    elif tell(node, "monitor", pid, watcher):
        _remember(node, pid, "monitor", watcher)
    else:
        lost = pid._node in node.transport.down
        deliver(node, watcher, Down(pid, "node lost" if lost else "no such thread"))


def kill(pid: Pid) -> None:
    """Raise `Killed` in a thread: at its wait, or when control returns to it."""
    node = here()
    node.operate()
    check_pid(pid, "kill")
    has_room()
    if not is_local(node, pid):
        tell(node, "kill", pid, (self_pid(), None, False))
    elif (victim := find(node, pid._id)) is not None:
        node.kill(victim, Killed(f"killed by {self_pid()}"))
    if node.doomed:
        node.deliver_kill()


def _equip(thread: Thread, parent: Pid, link: bool, monitor: bool, daemon: bool) -> None:
    if daemon:
        thread._tied().daemon = True
    if link:
        _link(thread, parent)
    if monitor:
        _add_monitor(thread, parent)


def _link(thread: Thread, other: Pid) -> None:
    ties = thread._tied()
    if ties.links is None:
        ties.links = {}
    ties.links[other] = None
    ties.at_end = _announce_end
    if not is_local(thread._node, other):
        _remember(thread._node, other, "link", thread.pid)


def _add_monitor(thread: Thread, watcher: Pid) -> None:
    ties = thread._tied()
    if ties.monitors is None:
        ties.monitors = []
    ties.monitors.append(watcher)
    ties.at_end = _announce_end


def _watch(node: Node, pid: Pid, watcher: Pid) -> None:
    thread = find(node, pid._id)
    if thread is None:
        _send_down(node, watcher, pid, "no such thread", None)
    else:
        _add_monitor(thread, watcher)


def _remember(node: Node, remote: Pid, tie: str, local: Pid) -> None:
    """Note a tie to a remote thread, to act on if its node is lost."""
    node.post.ties.setdefault(remote, []).append((tie, local))


def _forget(node: Node, remote: Pid, tie: str, local: Pid) -> None:
    ties = node.post.ties.get(remote, [])
    if (tie, local) in ties:
        ties.remove((tie, local))
        if not ties:
            del node.post.ties[remote]


def _send_down(node: Node, watcher: Pid, pid: Pid, reason: Reason, error: BaseException | None) -> None:
    if is_local(node, watcher):
        deliver(node, watcher, Down(pid, reason, error))
    else:
        tell(node, "down", watcher, Down(pid, reason, error and portable(error, pid)))


def _announce_end(thread: Thread) -> None:
    node, ties, pid = thread._node, thread._tied(), thread.pid
    # A kill that a link caused carries the failure on, to this thread's own links and monitors.
    failure = ties.error if is_failure(ties.error) else ties.error and ties.error.__cause__
    reason: Reason = "ended" if ties.error is None else "failed" if failure is ties.error else "killed"
    if ties.monitors:
        ties.monitors = [w for w in ties.monitors if not is_local(node, w) or find(node, w._id) is not None]
    heard = bool(ties.monitors) or isinstance(thread, Future)
    if reason == "killed" and failure is not None and not ties.monitors and not ties.links:
        if isinstance(thread, Future):
            node.unheard[thread._id] = pid, failure
        else:
            report_unheard(pid, failure)
    for watcher in ties.monitors or ():
        _send_down(node, watcher, pid, reason, failure)
    for other in list(ties.links or ()):
        if is_local(node, other):
            _break_link(node, other, pid, failure, heard)
        else:
            _forget(node, other, "link", pid)
            tell(
                node, "kill" if failure else "unlink", other, (pid, failure and portable(failure, pid), heard)
            )


def _break_link(node: Node, local: Pid, ended: Pid, failure: BaseException | None, heard: bool) -> None:
    """Tell the thread `local` that `ended`, to which it was linked, is gone."""
    _forget(node, ended, "link", local)
    thread = find(node, local._id)
    if thread is None:
        if failure is not None and not heard and not isinstance(failure, NodeDown):
            node.untouched[ended._id] = ended, failure
        return
    (thread._tied().links or {}).pop(ended, None)
    if failure is not None:
        error = Killed(f"its link {ended} failed with {failure!r}")
        error.__cause__ = failure
        node.kill(thread, error)


def _cut_off(node: Node, remote: Pid) -> None:
    assert remote._node is not None
    for tie, local in node.post.ties.pop(remote, []):
        if tie == "link":
            _break_link(node, local, remote, node_down(remote._node), heard=True)
        else:
            deliver(node, local, Down(remote, "node lost"))


def _sender(node: Node, message: Message, thread_id: int) -> Pid:
    return Pid.of(node.transport.names[message.source], thread_id, message.creation)


def _addressee(node: Node, message: Message) -> Pid:
    return Pid.of(node.name, message.target, node.creation)


@handles("spawn")
def _take_spawn(node: Node, message: Message) -> None:
    parent, *options = message.target[1]
    thread = requested(node, Thread, message)
    _equip(thread, _sender(node, message, parent), *options)
    start_requested(node, thread, message)


@handles("monitor")
def _take_monitor(node: Node, message: Message) -> None:
    _watch(node, _addressee(node, message), node.post.open(message))


@handles("down")
def _take_down(node: Node, message: Message) -> None:
    down, watcher = node.post.open(message), _addressee(node, message)
    _forget(node, down.pid, "monitor", watcher)
    deliver(node, watcher, down)


@handles("kill", "unlink")
def _take_kill(node: Node, message: Message) -> None:
    sender, failure, heard = node.post.open(message)
    if failure is not None or message.kind == "unlink":
        _break_link(node, _addressee(node, message), sender, failure, heard)
    elif (victim := find(node, message.target)) is not None:
        node.kill(victim, Killed(f"killed by {sender}"))


def _node_lost(node: Node, message: Message) -> None:
    for remote in list(node.post.ties):
        if (remote._node, remote._creation) == (message.source, message.creation):
            _cut_off(node, remote)
    for thread_id in list(node.post.unborn):
        if (thread_id - 1) % node.stride == message.source:
            _never_born(node, thread_id)


@handles("echo")
def _take_echo(node: Node, message: Message) -> None:
    node.post.answer(message, "echoed")


@handles("echoed")
def _take_echoed(node: Node, message: Message) -> None:
    _never_born(node, message.target)


def _never_born(node: Node, thread_id: int) -> None:
    """Every request that the creator of this id had sent is in. If the thread's was not, none will come."""
    if (thread := node.post.unborn.pop(thread_id, None)) is not None:
        ties = thread._tied()
        for value in (ties.mailbox and ties.mailbox.messages) or ():
            node.post.drop(thread.pid, value)
        for watcher in ties.monitors or ():
            _send_down(node, watcher, thread.pid, "no such thread", None)


loss_handlers.append(_node_lost)
