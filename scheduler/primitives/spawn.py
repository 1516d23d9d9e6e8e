"""Erlang's process model: `spawn`, monitors, links and `kill`."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVarTuple, cast

from ..errors import Killed, NodeDown
from ..exception_state import safe_repr
from ..kernel import tracepoints
from ..kernel.current import here, operate, readable_node
from ..kernel.node import Node
from ..kernel.stack import check_room
from ..kernel.thread import Future, Thread
from ..pid import Pid
from ..remote.failures import portable
from ..remote.message import Message
from ..remote.messenger import messenger_of, node_down
from ..tracebacks import report_unheard
from .down import Down, Reason
from .future import destination, request, requested, start_here, start_requested
from .mailbox import check_pid, deliver, find, is_local, tell

Args = TypeVarTuple("Args")


def self_pid() -> Pid:
    """The pid of the calling thread."""
    thread = _caller(readable_node())
    extras = thread._own_extras()
    if extras.pid is None:
        extras.pid = thread.pid
    return extras.pid


def _caller(node: Node) -> Thread:
    if not node.level.height:
        raise RuntimeError("no thread is running on this node")
    return node.level.thread


def set_name(name: str) -> None:
    """Name the calling thread, for the debugger and for the text of `Deadlock`."""
    node = here()
    _name(node, _caller(node), _checked_name(name))


def _checked_name(name: object) -> str:
    if not isinstance(name, str):
        raise TypeError(f"a thread's name is a str, not {type(name).__name__}")
    return str.__str__(name)  # only a plain one can be in a request


def _name(node: Node, thread: Thread, name: str) -> None:
    thread._own_extras().name = name
    if tracepoints.named is not None:
        tracepoints.named(node, thread, name)


def spawn(
    fn: Callable[[*Args], object],
    /,
    *args: *Args,
    on: int | None = None,
    link: bool = False,
    monitor: bool = False,
    daemon: bool = False,
    name: str | None = None,
) -> Pid:
    """Start a thread that has no future, and return its pid. A local one runs at once, on top of the caller.

    With `link`, a failure of either thread kills the other. With `monitor`, the caller gets a `Down`. With
    neither, its failure ends the run. The timers of a `daemon` do not keep the run going.
    """
    node = operate()
    check_room()
    name = None if name is None else _checked_name(name)
    dest, creation = destination(node, fn, on, "spawn")
    pid = Pid.of(node.transport.names[dest], node.draw_id(), creation)
    parent = node.level.thread
    if is_local(node, pid):
        thread = Thread(node, pid._id)
        _equip(node, thread, parent.pid if link or monitor else pid, link, monitor, daemon, name)
        if link:
            _link(node, parent, pid)
        start_here(node, thread, fn, args)
        return pid
    options = parent._id, bool(link), bool(monitor), bool(daemon), name
    sent = request(node, "spawn", dest, creation, (pid._id, options), fn, args)
    if link:
        _link(node, parent, pid)
    if monitor:
        _remember(node, pid, "monitor", parent.pid)
    if not sent:
        _cut_off(node, pid)
        if node.doomed:
            node.deliver_kill()
    return pid


def monitor(pid: Pid) -> None:
    """Get one `Down` message when a thread ends, or at once if it does not exist."""
    node = operate()
    check_pid(pid, "monitor")
    check_room()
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
    node = operate()
    check_pid(pid, "kill")
    check_room()
    if not is_local(node, pid):
        tell(node, "kill", pid, (self_pid(), None, False))
    elif (victim := find(node, pid._id)) is not None:
        node.kill(victim, Killed(f"killed by {self_pid()}"))
    if node.doomed:
        node.deliver_kill()


def _equip(
    node: Node, thread: Thread, parent: Pid, link: bool, monitor: bool, daemon: bool, name: str | None
) -> None:
    if name is not None:
        _name(node, thread, name)
    if daemon:
        thread._own_extras().daemon = True
    if link:
        _link(node, thread, parent)
    if monitor:
        _add_monitor(thread, parent)


def _link(node: Node, thread: Thread, other: Pid) -> None:
    extras = thread._own_extras()
    if extras.links is None:
        extras.links = {}
    extras.links[other] = None
    extras.at_end = _announce_end
    if not is_local(node, other):
        _remember(node, other, "link", thread.pid)


def _add_monitor(thread: Thread, watcher: Pid) -> None:
    extras = thread._own_extras()
    if extras.monitors is None:
        extras.monitors = []
    extras.monitors.append(watcher)
    extras.at_end = _announce_end


def _watch(node: Node, pid: Pid, watcher: Pid) -> None:
    thread = find(node, pid._id)
    if thread is None:
        _send_down(node, watcher, pid, "no such thread", None)
    else:
        _add_monitor(thread, watcher)


def _remember(node: Node, remote: Pid, tie: str, local: Pid) -> None:
    """Note a tie to a remote thread, to act on if its node is lost."""
    messenger_of(node).ties.setdefault(remote, []).append((tie, local))


def _forget(node: Node, remote: Pid, tie: str, local: Pid) -> None:
    ties = messenger_of(node).ties.get(remote, [])
    if (tie, local) in ties:
        ties.remove((tie, local))
        if not ties:
            del messenger_of(node).ties[remote]


def _send_down(node: Node, watcher: Pid, pid: Pid, reason: Reason, error: BaseException | None) -> None:
    if is_local(node, watcher):
        deliver(node, watcher, Down(pid, reason, error))
    else:
        tell(node, "down", watcher, Down(pid, reason, portable(error, pid)))


def _announce_end(thread: Thread) -> None:
    node, extras, pid = cast(Node, thread._node), thread._own_extras(), thread.pid
    # A kill that a link caused carries the failure on, to this thread's own links and monitors.
    failure = extras.error.__cause__ if isinstance(extras.error, Killed) else extras.error
    reason: Reason = "ended" if extras.error is None else "failed" if failure is extras.error else "killed"
    if extras.monitors:
        extras.monitors = [
            w for w in extras.monitors if not is_local(node, w) or find(node, w._id) is not None
        ]
    heard = bool(extras.monitors) or isinstance(thread, Future)
    if reason == "killed" and failure is not None and not extras.monitors and not extras.links:
        if isinstance(thread, Future):
            node.unheard[thread._id] = pid, failure
        else:
            report_unheard(pid, failure)
    for watcher in extras.monitors or ():
        _send_down(node, watcher, pid, reason, failure)
    for other in list(extras.links or ()):
        if is_local(node, other):
            _break_link(node, other, pid, failure, heard)
        else:
            _forget(node, other, "link", pid)
            tell(node, "unlink" if failure is None else "kill", other, (pid, portable(failure, pid), heard))


def _break_link(node: Node, local: Pid, ended: Pid, failure: BaseException | None, heard: bool) -> None:
    """Tell the thread `local` that `ended`, to which it was linked, is gone."""
    _forget(node, ended, "link", local)
    thread = find(node, local._id)
    if thread is None:
        if failure is not None and not heard and not isinstance(failure, NodeDown):
            node.untouched[ended._id] = ended, failure
        return
    (thread._own_extras().links or {}).pop(ended, None)
    if failure is not None:
        error = Killed(f"its link {ended} failed with {safe_repr(failure)}")
        error.__cause__ = failure
        node.kill(thread, error)


def _cut_off(node: Node, remote: Pid) -> None:
    assert remote._node is not None
    for tie, local in messenger_of(node).ties.pop(remote, []):
        if tie == "link":
            _break_link(node, local, remote, node_down(remote._node), heard=True)
        else:
            deliver(node, local, Down(remote, "node lost"))


def _sender(node: Node, message: Message, thread_id: int) -> Pid:
    return Pid.of(node.transport.names[message.source], thread_id, message.creation)


def _addressee(node: Node, message: Message) -> Pid:
    return Pid.of(node.name, message.target, node.creation)


def on_spawn(node: Node, message: Message) -> None:
    parent, *options = message.target[1]
    thread = requested(node, Thread, message)
    _equip(node, thread, _sender(node, message, parent), *options)
    start_requested(node, thread, message)


def on_monitor(node: Node, message: Message) -> None:
    _watch(node, _addressee(node, message), messenger_of(node).open(message))


def on_down(node: Node, message: Message) -> None:
    down, watcher = messenger_of(node).open(message), _addressee(node, message)
    _forget(node, down.pid, "monitor", watcher)
    deliver(node, watcher, down)


def on_kill(node: Node, message: Message) -> None:
    sender, failure, heard = messenger_of(node).open(message)
    if failure is not None or message.kind == "unlink":
        _break_link(node, _addressee(node, message), sender, failure, heard)
    elif (victim := find(node, message.target)) is not None:
        node.kill(victim, Killed(f"killed by {sender}"))


def on_lost(node: Node, message: Message) -> None:
    for remote in list(messenger_of(node).ties):
        if (remote._node, remote._creation) == (message.source, message.creation):
            _cut_off(node, remote)
    for thread_id in list(messenger_of(node).unborn):
        if node.creator_of(thread_id) == message.source:
            _never_born(node, thread_id)


def on_echo(node: Node, message: Message) -> None:
    messenger_of(node).answer(message, "echoed")


def on_echoed(node: Node, message: Message) -> None:
    _never_born(node, message.target)


def _never_born(node: Node, thread_id: int) -> None:
    """Every request that the creator of this id had sent is in. If the thread's was not, none will come."""
    if (thread := messenger_of(node).unborn.pop(thread_id, None)) is not None:
        extras = thread._own_extras()
        for value in (extras.mailbox and extras.mailbox.messages) or ():
            messenger_of(node).drop(thread.pid, value)
        for watcher in extras.monitors or ():
            _send_down(node, watcher, thread.pid, "no such thread", None)
