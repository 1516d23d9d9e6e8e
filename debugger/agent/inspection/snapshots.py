"""Records of nodes and threads, at a cost that depends on how much is shown, not on how much there is."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from itertools import islice
from typing import Any

from ....scheduler import view
from ....scheduler.kernel.node import Node
from ....scheduler.kernel.thread import Thread
from ....scheduler.primitives.objects import Concurrent
from ... import records as r
from ..timeline_text import describe_message
from .frames import World, label_of
from .values import brief

_SEARCHED = 2000
"""How many of a node's objects and threads are searched for holders and for mail."""


def _ends(threads: Any, limit: int) -> list[Thread]:
    """The oldest and the newest of a heap."""
    if len(threads) <= limit:
        return list(threads)
    return [*islice(threads, limit - limit // 2), *reversed(list(islice(reversed(threads), limit // 2)))]


def _is_in_heap(thread: Thread, node: Node) -> bool:
    return view.node_of(thread) is node and view.state(thread) in ("blocked", "ready")


def node_info(world: World, node: Node, limit: int, selected: Thread | None, os_pid: int) -> r.NodeInfo:
    heap = view.heap(node)
    spilled = _ends(heap, limit)
    if selected is not None and _is_in_heap(selected, node) and selected not in spilled:
        spilled.insert(len(spilled) // 2, selected)
    frames = max(limit, 2)
    stack = r.Stack(
        node.index, tuple(world.describe(thread, frames) for thread in reversed(view.stack(node)))
    )
    shown = r.Heap(
        node.index, tuple(world.describe(thread, frames) for thread in spilled), len(heap) - len(spilled)
    )
    return r.NodeInfo(node.index, node.name, node.creation, stack, shown, _queues(node, limit), os_pid)


def _queues(node: Node, limit: int) -> r.Queues:
    inbox = view.inbox(node)
    front = [message for message in islice(inbox, _SEARCHED) if message.shown]
    timer_count, timers = view.timers(node)
    held = (target for target in view.objects(node, _SEARCHED) if view.holding(target).holder is not None)
    threads = [*view.stack(node), *_ends(view.heap(node), _SEARCHED // 10)]
    boxes = (
        r.MailboxInfo(label_of(thread), tuple(brief(m, 40) for m in islice(mail, 5)), len(mail))
        for thread in threads
        if (mail := view.mailbox(thread))
    )
    return r.Queues(
        node.index,
        tuple(map(describe_message, front[:limit])),
        len(front) + max(len(inbox) - _SEARCHED, 0),
        tuple(object_info(target, limit) for target in islice(held, limit)),
        tuple(map(label_of, islice(view.ready(node), limit))),
        len(view.ready(node)),
        tuple(r.TimerInfo(label_of(t), max(due - view.clock(node), 0)) for due, t in islice(timers, limit)),
        timer_count,
        tuple(islice(boxes, limit)),
    )


def object_info(target: Concurrent, limit: int) -> r.ObjectInfo:
    holder, method, queue = view.holding(target)
    return r.ObjectInfo(
        view.object_name(target),
        view.address(target).node,
        None if holder is None else r.Call(label_of(holder), method),
        tuple(r.Call(label_of(call.thread), call.method) for call in islice(queue, limit)),
        len(queue),
    )


def thread_groups(
    world: World, groups: int, each: int, current: Thread | None
) -> tuple[list[r.ThreadGroup], int]:
    found: list[r.ThreadGroup] = []
    total = 0
    for node in world.nodes():
        stacked = [thread for thread in reversed(view.stack(node)) if view.state(thread) != "ended"]
        total += len(stacked) + len(view.heap(node))
        found += [r.ThreadGroup((world.describe(thread),), 1) for thread in stacked]
        for members, count in _spilled_groups(node, groups, each, current):
            if len(found) < groups or any(thread is current for thread in members):
                found.append(r.ThreadGroup(tuple(map(world.describe, members)), count))
    return found, total


def _spilled_groups(
    node: Node, groups: int, each: int, current: Thread | None
) -> Iterable[tuple[list[Thread], int]]:
    threads = list(view.heap(node))
    # The timeline noted each thread's place and sort of wait as it blocked, so no frame is visited here.
    keys = [thread.note[1] for thread in threads]
    if ready := set(map(id, view.ready(node))):
        keys = [
            ("ready", key) if id(thread) in ready else key for thread, key in zip(threads, keys, strict=True)
        ]
    counts = Counter(keys)
    members: dict[Any, list[Thread]] = {key: [] for key in islice(counts, groups)}
    wanted = sum(min(counts[key], each) for key in members)
    for thread, key in zip(threads, keys, strict=True):
        if not wanted:
            break
        if len(group := members.get(key, ())) < each and isinstance(group, list):
            group.append(thread)
            wanted -= 1
    if current is not None and _is_in_heap(current, node):
        group = members.setdefault(
            ("ready", current.note[1]) if id(current) in ready else current.note[1], []
        )
        if all(thread is not current for thread in group):
            group.append(current)
    return [(group, counts[key]) for key, group in members.items()]
