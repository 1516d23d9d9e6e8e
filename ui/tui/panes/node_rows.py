"""A node's stack, heap and queues as rows. A thread is a block of its own colour, with a row a frame."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import NamedTuple

from ....debugger.pids import is_pid, node_of, titled
from ....debugger.records import Focus, Frame, NodeInfo, Terms, ThreadInfo
from ....debugger.text import duration
from ..drawing.spans import Line, Span, pid, spread, width_of, words, wrap
from ..snapshot import NODE_LIMIT, Snapshot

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
    title: str
    total: int
    entries: Sequence[NodeRow]


def totals(node: NodeInfo) -> dict[str, int]:
    """How much each part holds. OS threads have no heap, and mostly no queues."""
    queues = node.queues
    held = sum(bool(info.holder) + info.queued for info in queues.objects)
    mail = queues.message_count + sum(box.count for box in queues.mailboxes)
    queued = held + mail + queues.ready_count + queues.timer_count + queues.socket_count + queues.job_count
    stacked, spilled = len(node.stack.threads), len(node.heap.threads) + node.heap.hidden
    if node.terms.heap:
        return {"stack": stacked, "heap": spilled, "queues": queued}
    return {"stack": stacked, "queues": queued} if queued else {"stack": stacked}


def parts_of(node: NodeInfo, snapshot: Snapshot, widths: Mapping[str, int], rows: int) -> dict[str, Part]:
    """Those that `widths` names."""
    terms, terse = node.terms, 3 * len(node.heap.threads) >= rows

    def entries(name: str, width: int) -> Iterator[NodeRow]:
        if name == "queues":
            yield from _queues(node, snapshot, width)
        elif not terms.heap:
            yield from _os_threads(node, snapshot, width)
        else:
            for thread in node.stack.threads if name == "stack" else node.heap.threads:
                yield from _thread(thread, terms, snapshot, width, terse)
            yield from _more(node.heap.hidden if name == "heap" else 0)

    titles = {"stack": terms.stack if terms.heap else f"{terms.thread}s", "heap": terms.heap}
    return {
        name: Part(name, titles.get(name, name), total, list(entries(name, widths[name])))
        for name, total in totals(node).items()
    }


def thread_head(thread: ThreadInfo) -> list[Span]:
    """Its pid and name, and where it stands."""
    places = [[Span(f" {frame.function}"), Span(f":{frame.line}", "muted")] for frame in thread.frames[:1]]
    return [pid(thread.pid, thread.name), *(sum(places, []) or _library(thread))]


def _library(thread: ThreadInfo) -> list[Span]:
    return [Span(f" {thread.function}", "muted italic")] if thread.function else []


def thread_state(thread: ThreadInfo) -> str:
    return _STATES.get(thread.state) or f"waits for {thread.waiting}"


def _few(snapshot: Snapshot) -> int:
    """How many of a crowd are shown. It grows as the user asks for more."""
    return 2 * snapshot.node_limit // NODE_LIMIT


def _os_threads(node: NodeInfo, snapshot: Snapshot, width: int) -> Iterator[NodeRow]:
    """Those that run the program's code come first, and of a crowd at one place only a few are shown."""
    crowds = defaultdict(list)
    for thread in sorted(node.stack.threads, key=lambda thread: not thread.frames):
        crowds[thread.frames[:1], thread.waiting].append(thread)
    wanted = snapshot.focus.thread, snapshot.stop and snapshot.stop.thread
    for crowd in crowds.values():
        few = len(crowd) if len(crowd) <= _few(snapshot) + 1 else _few(snapshot) // 2
        shown = [thread for index, thread in enumerate(crowd) if index < few or thread.pid in wanted]
        for thread in shown:
            yield from _thread(thread, node.terms, snapshot, width, terse=False)
        yield from _more(len(crowd) - len(shown), " at this place")


def _thread(
    thread: ThreadInfo, terms: Terms, snapshot: Snapshot, width: int, terse: bool
) -> Iterator[NodeRow]:
    colour, mark = f"@{thread.pid}", snapshot.marks.get(thread.pid)
    bar = Span("▌", colour)

    def row(line: Line, frame: int) -> NodeRow:
        focus = Focus(thread.node, thread.pid, frame)
        return NodeRow(line, focus, f"~{thread.pid}", focus == snapshot.focus, thread.pid if mark else None)

    signs = [f" {SIGNS[mark]} {_mark_word(mark, terms)}", SIGNS[mark], ""] if mark else [""]
    head = [
        bar,
        Span(thread.pid, f"{colour} bold"),
        *([Span(f" {thread.name}", colour)] if thread.name else []),
    ]
    indent = [bar, Span(" " * len(thread.pid))]
    lines: list[tuple[Line, int]] = []
    for index, frame in enumerate(thread.frames):
        selected = Focus(thread.node, thread.pid, index) == snapshot.focus
        pointer, look = Span("▶" if selected else " ", "accent bold"), "bold" if selected else ""
        if width_of([*(indent if index else head), pointer, *_places(frame, look)[-1]]) + bool(mark) > width:
            lines += [] if index else [(head, 0)]  # a name is not cut to stay beside the pid
            indent = [bar]
        left = indent if lines else head
        room = width - width_of([*left, pointer]) - (len(signs[0]) if not lines else 0)
        full, short = _places(frame, look)
        lines.append(([*left, pointer, *(full if width_of(full) <= room else short)], index))
    if not lines:
        what = _library(thread) or [Span("" if thread.waiting else " (no frame)", "muted")]
        fits = width_of([*head, *what]) <= width or not what[0].text
        lines += [([*head, *what], 0)] if fits else [(head, 0), ([bar, *what], 0)]
    if thread.name and width_of(head) > width:
        parts = wrap(thread.name, width - 2, 2)
        lines[:1] = [(head[:2], 0), *(([bar, Span(f" {part}", colour)], 0) for part in parts)]
    notes = [f"… {thread.hidden_frames:,} more frames"] if thread.hidden_frames else []
    if thread.state == "ready" or thread.waiting:
        state = thread_state(thread)
        beside = [*lines[0][0], *words(f" {state}", "muted")]
        if len(lines) == 1 and terms != Terms() and width_of(beside) + len(signs[0]) <= width:
            lines = [(beside, 0)]
        else:
            shorter = terse and thread.state != "ready" and len(state) > width - 2
            notes += wrap(
                f"for {(thread.waiting or '').removeprefix('the ')}" if shorter else state, width - 2, 3
            )
    lines += [([bar, Span(" "), *words(note, "muted")], max(len(thread.frames) - 1, 0)) for note in notes]
    (first, _), *rest = lines
    sign = next((sign for sign in signs if width_of(first) + len(sign) <= width), "")
    yield row(spread(first, [Span(sign, "accent bold")], width), 0)
    yield from (row(line, frame) for line, frame in rest)


def _mark_word(mark: str, terms: Terms) -> str:
    return mark if terms == Terms() else {"pushed": "started", "spilled": terms.heap}.get(mark, mark)


def _places(frame: Frame, look: str) -> list[Line]:
    """With the name of its class, and without."""
    names = frame.function, frame.function.rpartition(".")[2]
    return [[Span(name, look), Span(f":{frame.line}", "muted")] for name in names]


def _more(count: int, where: str = "") -> list[NodeRow]:
    return [NodeRow([Span(f" … and {count:,} more{where}", "muted")], MORE)] if count > 0 else []


def _queues(node: NodeInfo, snapshot: Snapshot, width: int) -> Iterator[NodeRow]:
    queues = node.queues

    def title(thread: str) -> str:
        return titled(thread, dict(queues.names).get(thread))

    def item(sign: str, text: str, thread: str | None = None, marked: str | None = None) -> Iterator[NodeRow]:
        choice = Focus(node_of(thread), thread) if thread and is_pid(thread) else None
        for index, line in enumerate(wrap(text, width - len(sign), 4)):
            lead = Span(" " * len(sign) if index else sign, "accent bold" if marked else "muted")
            yield NodeRow([lead, *words(line)], choice, marked=marked)

    for message in queues.messages:
        new = message.id if message.id in snapshot.marks else None
        what = _CLASS_NAME.sub("", message.text) if width < _NARROW else message.text
        text = f"{what} from {title(message.sender or f'node {message.source}')}"
        yield from item(f"{SIGNS['new'] if new else ' '}» ", text, message.sender, new)
    yield from _more(queues.message_count - len(queues.messages))
    for info in queues.objects:
        holder = info.holder
        held = f" held by {title(holder.thread)} {holder.method}".rstrip() if holder else ""
        yield from item(" ◘ ", info.name + held, holder.thread if holder else None)
        calls = info.queue if node.terms == Terms() else info.queue[: _few(snapshot)]
        for place, call in enumerate(calls, 1):
            yield from item(f"   {place}. ", f"{title(call.thread)} {call.method}".rstrip(), call.thread)
        yield from _more(info.queued - len(calls))
    for ready in queues.ready:
        yield from item(" ready ", title(ready), ready)
    yield from _more(queues.ready_count - len(queues.ready))
    for timer in queues.timers:
        yield from item(" timer ", f"{title(timer.thread)} in {duration(timer.seconds)}", timer.thread)
    yield from _more(queues.timer_count - len(queues.timers))
    for socket in queues.sockets:
        yield from item(" I/O ", socket)
    yield from _more(queues.socket_count - len(queues.sockets))
    for job in queues.jobs[: _few(snapshot)]:
        yield from item(" job ", job)
    yield from _more(queues.job_count - len(queues.jobs[: _few(snapshot)]))
    for box in queues.mailboxes:
        yield from item(" mailbox ", f"of {title(box.thread)}", box.thread)
        for place, text in enumerate(box.messages, 1):
            yield from item(f"   {place}. ", text, box.thread)
        yield from _more(box.count - len(box.messages))
