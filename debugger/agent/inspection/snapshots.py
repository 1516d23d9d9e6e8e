"""Records of nodes and threads, at a cost that depends on how much is shown, not on how much there is."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence

from ... import records as r
from ...runtimes.base import NodeView, ThreadView
from .frames import FrameTable


def _position(heap: Sequence[ThreadView], node: NodeView, thread: ThreadView | None) -> int | None:
    if thread is None or thread.node.index != node.index:
        return None
    try:
        return heap.index(thread)
    except ValueError:
        return None


def node_info(frames: FrameTable, node: NodeView, limit: int, selected: ThreadView | None) -> r.NodeInfo:
    heap, depth, terms = node.heap(), max(limit, 2), node.terms
    positions = range(len(heap))
    chosen = {*positions[: limit - limit // 2], *positions[max(len(heap) - limit // 2, 0) :]}
    if len(heap) > limit and (position := _position(heap, node, selected)) is not None:
        chosen.add(position)
    stacked = tuple(frames.describe(thread, depth) for thread in reversed(node.stack()))
    spilled = tuple(frames.describe(heap[position], depth) for position in sorted(chosen))
    return r.NodeInfo(
        node.index,
        node.name,
        node.creation,
        r.Stack(node.index, stacked, terms),
        r.Heap(node.index, spilled, len(heap) - len(spilled), terms),
        node.queues(limit),
        os.getpid(),
        terms=terms,
    )


def thread_groups(
    frames: FrameTable, nodes: Iterable[NodeView], groups: int, each: int, current: ThreadView | None
) -> tuple[list[r.ThreadGroup], int]:
    found: list[r.ThreadGroup] = []
    total = 0
    for node in nodes:
        stacked, heap = [t for t in reversed(node.stack()) if t.state() != "ended"], node.heap()
        total += len(stacked) + len(heap)
        found += [r.ThreadGroup((frames.describe(thread),), 1) for thread in stacked]
        selected = _position(heap, node, current)
        for members, count in _group(node.heap_groups(heap), groups, each, selected):
            if len(found) < groups or selected in members:
                found.append(r.ThreadGroup(tuple(frames.describe(heap[i]) for i in members), count))
    return found, total


def _group(keys: list[Hashable], groups: int, each: int, selected: int | None) -> list[tuple[list[int], int]]:
    """For each of the first groups and the selected thread's: the positions of some members, and its size."""
    counts = Counter(keys)
    members: dict[Hashable, list[int]] = {key: [] for key in list(counts)[:groups]}
    wanted = sum(min(counts[key], each) for key in members)
    for position, key in enumerate(keys):
        if not wanted:
            break
        if key in members and len(members[key]) < each:
            members[key].append(position)
            wanted -= 1
    if selected is not None and selected not in members.setdefault(keys[selected], []):
        members[keys[selected]].append(selected)
    return [(group, counts[key]) for key, group in members.items()]
