"""A node's stack, heap and queues as rows. A thread is a block of its own colour, with a row a frame."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import NamedTuple

from ....debugger.pids import node_of
from ....debugger.records import Focus, Frame, NodeInfo, ThreadInfo
from ..drawing.spans import Line, Span, pid, spread, width_of, words, wrap
from ..snapshot import Snapshot

MORE = "more"
_STATES = {"running": "is running", "stacked": "is on the stack", "ready": "is ready", "ended": "has ended"}
_NARROW = 26
_CLASS_NAME = re.compile(r"^[\w.<>]+\.(?=\w+\()")
SIGNS = {"pushed": "▲", "spilled": "▼", "woke": "◆", "new": "+"}


class NodeRow(NamedTuple):
    line: Line
    choice: Hashable = None
    look: str = ""
    selected: bool = False
    marked: str | None = None
    """The pid or message that it belongs to, if the last motion changed that."""


class Part(NamedTuple):
    name: str
    total: int
    entries: Sequence[NodeRow]


def parts_of(node: NodeInfo, snapshot: Snapshot, widths: Mapping[str, int], rows: int) -> dict[str, Part]:
    terse = 3 * len(node.heap.threads) >= rows
    stack = [
        entry for thread in node.stack.threads for entry in _thread(thread, snapshot, widths["stack"], terse)
    ]
    heap = [
        entry for thread in node.heap.threads for entry in _thread(thread, snapshot, widths["heap"], terse)
    ]
    parts = [
        Part("stack", len(node.stack.threads), stack),
        Part("heap", len(node.heap.threads) + node.heap.hidden, [*heap, *_more(node.heap.hidden)]),
        Part("queues", queue_length(node), list(_queues(node, snapshot, widths["queues"]))),
    ]
    return {part.name: part for part in parts}


def thread_head(thread: ThreadInfo) -> list[Span]:
    """Its pid, and where it stands."""
    places = [[Span(f" {frame.function}"), Span(f":{frame.line}", "muted")] for frame in thread.frames[:1]]
    return [pid(thread.pid), *sum(places, [])]


def thread_state(thread: ThreadInfo) -> str:
    return _STATES.get(thread.state) or f"waits for {thread.waiting}"


def queue_length(node: NodeInfo) -> int:
    queues = node.queues
    held = sum(1 + info.queued for info in queues.objects) + sum(box.count for box in queues.mailboxes)
    return queues.message_count + queues.ready_count + queues.timer_count + held


def _thread(thread: ThreadInfo, snapshot: Snapshot, width: int, terse: bool) -> Iterator[NodeRow]:
    colour, tint, mark = f"@{thread.pid}", f"~{thread.pid}", snapshot.marks.get(thread.pid)
    marked = thread.pid if mark else None
    bar = Span("▌", colour)
    frames: Sequence[Frame | None] = thread.frames or [None]
    for index, frame in enumerate(frames):
        focus = Focus(thread.node, thread.pid, index)
        selected = focus == snapshot.focus
        name = Span(thread.pid, f"{colour} bold") if index == 0 else Span(" " * len(thread.pid))
        left = [bar, name, Span("▶" if selected else " ", "accent bold")]
        line = _frame_line(left, frame, mark if index == 0 else None, width, "bold" if selected else "")
        yield NodeRow(line, focus, tint, selected, marked)
    notes = [f"… {thread.hidden_frames:,} more frames"] if thread.hidden_frames else []
    if thread.state == "ready":
        notes.append(thread_state(thread))
    elif thread.waiting:
        lines = wrap(f"waits for {thread.waiting}", width - 2, 2)
        notes += [f"for {thread.waiting.removeprefix('the ')}"] if terse and lines[1:] else lines
    for note in notes:
        focus = Focus(thread.node, thread.pid, len(frames) - 1)
        yield NodeRow([bar, Span(" "), *words(note, "muted")], focus, tint, focus == snapshot.focus, marked)


def _frame_line(left: Line, frame: Frame | None, mark: str | None, width: int, look: str) -> Line:
    """Short of room, it gives up the class's name, then the mark's word, then the end of the name."""
    function, number = (frame.function, f":{frame.line}") if frame else ("(no frame)", "")
    short = function.rpartition(".")[2]
    worded, bare = (f" {SIGNS[mark]} {mark}", SIGNS[mark]) if mark else ("", "")
    room = width - width_of(left) - len(number)
    choices = (function, worded), (short, worded), (short, bare)
    name, sign = next((c for c in choices if width_of([Span("".join(c))]) <= room), choices[-1])
    named = spread([Span(name, look)], (), max(min(width_of([Span(name)]), room - len(sign)), 1))
    return spread([*left, *named, Span(number, "muted")], [Span(sign, "accent bold")], width)


def _more(count: int) -> list[NodeRow]:
    return [NodeRow([Span(f" … and {count:,} more", "muted")], MORE)] if count > 0 else []


def _queues(node: NodeInfo, snapshot: Snapshot, width: int) -> Iterator[NodeRow]:
    queues = node.queues

    def item(sign: str, text: str, thread: str | None, marked: str | None = None) -> Iterator[NodeRow]:
        choice = Focus(node_of(thread), thread) if thread else None
        for index, line in enumerate(wrap(text, width - len(sign), 2)):
            lead = Span(" " * len(sign) if index else sign, "accent bold" if marked else "muted")
            yield NodeRow([lead, *words(line)], choice, marked=marked)

    for message in queues.messages:
        new = message.id if message.id in snapshot.marks else None
        what = _CLASS_NAME.sub("", message.text) if width < _NARROW else message.text
        text = f"{what} from {message.sender or f'node {message.source}'}"
        yield from item(f"{SIGNS['new'] if new else ' '}» ", text, message.sender, new)
    yield from _more(queues.message_count - len(queues.messages))
    for info in queues.objects:
        holder = info.holder
        text = f"{info.name} held by {holder.thread} {holder.method}" if holder else f"{info.name} is free"
        yield from item(" ◘ ", text, holder.thread if holder else None)
        for place, call in enumerate(info.queue, 1):
            yield from item(f"   {place}. ", f"{call.thread} {call.method}", call.thread)
        yield from _more(info.queued - len(info.queue))
    for ready in queues.ready:
        yield from item(" ready ", ready, ready)
    yield from _more(queues.ready_count - len(queues.ready))
    for timer in queues.timers:
        yield from item(" timer ", f"{timer.thread} in {timer.seconds:.3g} s", timer.thread)
    yield from _more(queues.timer_count - len(queues.timers))
    for box in queues.mailboxes:
        yield from item(" mailbox ", f"of {box.thread}", box.thread)
        for place, text in enumerate(box.messages, 1):
            yield from item(f"   {place}. ", text, box.thread)
        yield from _more(box.count - len(box.messages))
