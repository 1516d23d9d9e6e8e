"""Records as lines of text, and as JSON."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import asdict, replace

from . import records as r
from .pids import as_typed, titled

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_MAX_INDENT = 12
PAST = "[in the past]"


def to_json(record: r.Record) -> str:
    return json.dumps({"event": record.event, **asdict(record)})


def printable(text: str) -> str:
    """Spell out control characters, so that the program's text cannot drive a terminal."""
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def render(record: r.Record) -> str:
    """A record for people, with no final newline. Empty for one that has nothing to say."""
    return printable("\n".join(_lines(record)))


def where(place: r.Frame | None) -> str:
    return f"{place.function} at {place.file}:{place.line}" if place else "no frame"


def _title(pid: str, names: r.Names) -> str:
    return titled(pid, dict(names).get(pid))


def duration(seconds: float) -> str:
    if seconds < 0.1:
        return f"{seconds * 1000:.0f} ms"
    return f"{seconds:.3g} s" if seconds < 100 else f"{seconds:,.0f} s"


def creator(trace: r.Backtrace, origin: r.Origin) -> str:
    if origin.creator is None:  # code outside every thread, such as the script or a loop's callback
        return "the program" if origin.place else "a library"
    return _title(origin.creator, trace.names)


def thread_line(thread: r.ThreadInfo) -> str:
    place = f" in {where(thread.frames[0])}" if thread.frames else ""
    place = place or (f" in {thread.function}" if thread.function else "")
    state = {"running": "is running", "stacked": "is on the stack", "ended": "has ended"}.get(thread.state)
    title = titled(thread.pid, thread.name)
    return f"{title}{place} {f'waits for {thread.waiting}' if thread.waiting else state}"


def breakpoint_line(entry: r.Breakpoint) -> str:
    title = {"break": "Breakpoint", "dprintf": "Dprintf", "catch": "Catchpoint", "watch": "Watchpoint"}[
        entry.kind
    ]
    parts = [
        f"{f'Temporary {title.lower()}' if entry.temporary else title} {entry.number}:",
        ", ".join(map(where, entry.places)) or entry.what,
        f"thread {as_typed(entry.thread)}" if entry.thread else "",
        f"node {entry.node}" if entry.node is not None else "",
        f"if {entry.condition}" if entry.condition else "",
        f"prints {entry.template}" if entry.template else "",
        "" if entry.enabled else "(disabled)",
        f"(hit {_count(entry.hits, 'time')})" if entry.hits else "",
        f"(ignoring the next {entry.ignore})" if entry.ignore else "",
    ]
    return " ".join(filter(None, parts))


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _lines(record: r.Record) -> Iterator[str]:
    match record:
        case r.Stop():
            yield from _stop(record)
        case r.Exit(text=text) | r.Note(text=text) | r.Value(value=text):
            yield text
        case r.Output():
            yield record.text.removesuffix("\n")
        case r.Error():
            yield f"error: {record.message}"
        case r.Happening():
            yield f"  · {record.text}"
        case r.Untold():
            yield f"  · ({_count(record.count, 'earlier event')}: see `info timeline`)"
        case r.Display():
            yield f"{record.number}: {record.expression} = {record.value}"
        case r.Variables():
            yield from [f"{value.name} = {value.value}" for value in record.values] or ["No variables."]
        case r.Selected(place=None):
            owner = titled(record.focus.thread or f"Node {record.focus.node}", record.name)
            yield f"{owner} has no frame of the program."
        case r.Selected():
            focus = record.focus
            owner = f"{titled(focus.thread or 'no thread', record.name)} on node {focus.node}"
            yield f"#{focus.frame} {where(record.place)}, in {owner}"
            if record.place and record.source is not None:
                yield f"{record.place.line}\t{record.source}"
        case r.Backtrace():
            yield from _backtrace(record)
        case r.Why():
            yield from _why(record)
        case r.Breakpoint():
            yield breakpoint_line(record)
        case r.Breakpoints():
            for entry in record.breakpoints:
                yield from (breakpoint_line(entry), *(f"    {line}" for line in entry.commands))
            if not record.breakpoints:
                yield "No breakpoints."
        case r.Listing():
            for number, line in enumerate(record.lines, record.first):
                marks = ("*" if number in record.marked else " ") + (">" if number == record.current else " ")
                yield f"{marks}{number:>4}  {line}".rstrip()
        case r.PidInfo():
            yield f"{titled(record.pid, record.name)} is {record.state}"
            yield f"  node {record.node_name}, creation {record.creation}"
            yield f"  number {record.number}, serial {record.serial}"
            yield from [f"  bytes {record.bytes}"] if record.bytes else []
        case _:
            yield from _cluster(record)


def _stop(stop: r.Stop) -> Iterator[str]:
    if stop.reason != "step":
        yield stop.text
    if stop.why is not None:
        yield from _why(stop.why)
    if stop.function is not None:
        thread = f"{titled(stop.thread, stop.name)}{':' if stop.name else ''} " if stop.thread else ""
        yield f"{thread}{stop.function} at {stop.file}:{stop.line}{f'  {PAST}' * stop.past}"
        if stop.source is not None:
            yield f"{stop.line}\t{stop.source}"
    elif stop.past:
        yield PAST
    if stop.question:
        yield "Trace this request? `step` enters it, and `next` lets it run unseen."


def _backtrace(trace: r.Backtrace) -> Iterator[str]:
    headings = {chained.first: chained.text for chained in trace.chain}
    for index, frame in enumerate(trace.frames, trace.first):
        if index in headings:
            yield f"  {headings[index]}"
        yield f"{'>' if index == trace.selected else ' '} #{index} {where(frame)}"
    if hidden := trace.total - len(trace.frames):
        yield f"  ({_count(hidden, 'more frame')}: `backtrace {trace.total}` shows all)"
    if not trace.total:
        yield "No frames."
    for origin in trace.origins:
        place = f" in {where(origin.place)}" if origin.place else ""
        yield f"  {_title(origin.child, trace.names)} was started by {creator(trace, origin)}{place}"


def _why(why: r.Why) -> Iterator[str]:
    for wait in why.waits:
        indent = "  " * min(wait.depth, _MAX_INDENT)
        if wait.repeated:
            title = titled(wait.thread.pid, wait.thread.name)
            yield f"{indent}{title} again, {'closing the cycle' if wait.in_cycle else 'as above'}"
            continue
        yield f"{indent}{thread_line(wait.thread)}{'  [cycle]' if wait.in_cycle else ''}"
        yield from (f"{indent}  ({detail})" for detail in wait.details)
    if why.cut_short:
        yield f"(the chain goes on: `why {why.waits[-1].thread.pid}`)"


def _threads(threads: tuple[r.ThreadInfo, ...]) -> Iterator[str]:
    for thread in threads:
        ended = (
            " has ended" if thread.state == "ended" else "" if thread.frames else " (no frame of the program)"
        )
        title = titled(thread.pid, thread.name)
        yield f"  {title}{f' waits for {thread.waiting}' if thread.waiting else ended}"
        yield from (f"      {where(frame)}" for frame in thread.frames)
        if thread.function and not thread.frames:
            yield f"      {thread.function}, in a library"
        if thread.hidden_frames:
            yield f"      ({_count(thread.hidden_frames, 'more frame')})"


def _call(call: r.Call, word: str, names: r.Names) -> str:
    return _title(call.thread, names) + (f" {word} {call.method}" if call.method else "")


def _object(info: r.ObjectInfo, names: r.Names) -> Iterator[str]:
    unheld = "awaited" if info.queued else "free"
    held = f"held by {_call(info.holder, 'in', names)}" if info.holder else unheld
    yield f"  {info.name} {held}{f': {info.fields}' if info.fields else ''}"
    yield from (f"      queued: {_call(call, 'for', names)}" for call in info.queue)
    yield from _more(info.queued - len(info.queue), "      ")


def _more(count: int, indent: str = "  ") -> list[str]:
    return [f"{indent}(and {count:,} more)"] if count > 0 else []


def _queues(queues: r.Queues) -> Iterator[str]:
    names = queues.names
    for message in queues.messages:
        sender = _title(message.sender or f"node {message.source}", names)
        yield f"  message {message.id} from {sender}: {message.text}"
    yield from _more(queues.message_count - len(queues.messages))
    for info in queues.objects:
        yield from _object(info, names)
    yield from (f"  ready: {_title(pid, names)}" for pid in queues.ready)
    yield from _more(queues.ready_count - len(queues.ready))
    yield from (
        f"  timer: {_title(timer.thread, names)} in {duration(timer.seconds)}" for timer in queues.timers
    )
    yield from _more(queues.timer_count - len(queues.timers))
    yield from (f"  awaited: {words}" for words in queues.sockets)
    yield from _more(queues.socket_count - len(queues.sockets))
    yield from (f"  job: {name}" for name in queues.jobs)
    yield from _more(queues.job_count - len(queues.jobs))
    for box in queues.mailboxes:
        mail = [*box.messages, *_more(box.count - len(box.messages), "")]
        yield f"  mailbox of {_title(box.thread, names)}: {', '.join(mail)}"


def _titled(title: str, lines: list[str]) -> list[str]:
    return [f"{title}:", *lines] if lines else [f"{title}: empty"]


def _of(terms: r.Terms) -> str:
    return "of" if terms.stack == "stack" else "on"


def _node_state(node: r.NodeInfo) -> str:
    stacked, spilled = len(node.stack.threads), len(node.heap.threads) + node.heap.hidden
    if node.creation is None:
        return "lost"
    if not node.terms.heap:
        return next((thread_line(replace(t, name=None)) for t in node.stack.threads), node.terms.thread)
    if node.terms != r.Terms():
        return f"{node.terms.runtime}, {stacked} {node.terms.stack}, {spilled:,} {node.terms.heap}"
    return (
        f"creation {node.creation}, {stacked} on the stack, {spilled:,} in the heap, "
        f"{_count(node.queues.message_count, 'message')}{', running' if node.running else ''}"
    )


def _cluster(record: r.Record) -> Iterator[str]:
    match record:
        case r.Stack():
            title = f"{record.terms.stack.capitalize()} {_of(record.terms)} node {record.node}"
            yield from _titled(title, list(_threads(record.threads)))
        case r.Heap(terms=r.Terms(heap="")):
            yield f"Node {record.node} has no heap: an {record.terms.thread} blocks in place."
        case r.Heap():
            title = f"{record.terms.heap.capitalize()} {_of(record.terms)} node {record.node}"
            yield from _titled(title, [*_threads(record.threads), *_more(record.hidden)])
        case r.Queues():
            yield from _titled(f"Queues of node {record.node}", list(_queues(record)))
        case r.Objects():
            lines = [line for info in record.objects for line in _object(info, record.names)]
            yield from _titled("Objects", lines + _more(record.hidden))
        case r.Nodes():
            for node in record.nodes:
                state = _node_state(node)
                yield f"{'*' if node.index == record.current else ' '} {node.index} {node.name}: {state}"
            if not record.nodes:
                yield "There are no nodes: the program is not in run(), an event loop or OS threads."
        case r.Threads():
            for group in record.groups:
                for thread in group.threads:
                    yield f"{'*' if thread.pid == record.current else ' '} {thread_line(thread)}"
                if more := group.count - len(group.threads):
                    yield f"    (and {more:,} more at this place)"
            yield _count(record.total, "thread") + (f", {record.hidden:,} hidden" if record.hidden else "")
