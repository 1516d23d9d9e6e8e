"""Requests about threads, their frames, and the failure that one has stopped at."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from itertools import islice, pairwise, zip_longest

from ....debugger.pids import MAIN, titled
from ....debugger.records import Backtrace, Chained, CommandError, Focus, Frame, Origin, ThreadInfo
from ....debugger.text import creator, printable, where
from ...backtrace_rows import at_row, frames_above, row_count
from ..adapter import Adapter
from ..framing import Json
from ..reporter import explain, is_failure
from ..request import Request
from .table import handles

MAX_THREADS = 100
_MAX_FRAMES = 1 << 30
_MAX_DETAILED_FRAMES = 1000
_MORE = Focus(node=-1)
"""Stands for the row that counts the threads that are not listed."""


@handles("threads", while_running=True)
def threads(adapter: Adapter, request: Request) -> Json:
    names: dict[Focus, str] = {}
    if adapter.launched and adapter.session.engine.alive:
        try:
            names = _listed(adapter)
        except CommandError:
            if not adapter.running:  # else the program has just ended, of which the editor will hear
                raise
    if not names and adapter.running:
        names[Focus(0, MAIN)] = f"{MAIN} (running)"  # an editor can only pause a thread
    return {"threads": [{"id": adapter.thread_id(focus), "name": name} for focus, name in names.items()]}


def _listed(adapter: Adapter) -> dict[Focus, str]:
    """The stopped and the selected thread, then one from each place in turn, so that no crowd hides one."""
    engine, queries = adapter.session.engine, adapter.session.queries
    found = queries.threads(groups=MAX_THREADS, each=MAX_THREADS)
    live = {info.pid: info for group in found.groups for info in group.threads}
    current = (
        [Focus(engine.stop.node, engine.stop.thread), replace(engine.focus, frame=0)] if engine.stop else []
    )
    names = {}
    for focus in current:
        if focus.thread is None:
            names[focus] = f"node {focus.node}, outside every thread"
        else:
            names[focus] = f"{focus.thread} (ended)"
            with suppress(CommandError):
                names[focus] = _name(live.setdefault(focus.thread, queries.thread(focus.thread)))
    turns = (info for row in zip_longest(*(group.threads for group in found.groups)) for info in row if info)
    chosen = {info.pid for info in islice(turns, MAX_THREADS)}
    for info in live.values():
        if info.pid in chosen:
            names.setdefault(Focus(info.node, info.pid), _name(info))
    shown = sum(focus.thread in live and live[focus.thread].state != "ended" for focus in names)
    if found.total > shown:
        names[_MORE] = f"({found.total - shown:,} more: see `info threads` and `thread THREAD`)"
    return names


def _name(info: ThreadInfo) -> str:
    function = info.frames[0].function if info.frames else info.function
    state = f"waits for {info.waiting}" if info.state == "blocked" and info.waiting else info.state
    return printable(f"{titled(info.pid, info.name)}{f' {function}' if function else ''} ({state})")


@handles("stackTrace", supportsDelayedStackTraceLoading=True)
def stack_trace(adapter: Adapter, request: Request) -> Json:
    """The thread's frames, those of related exceptions, and where it and its ancestors were started."""
    thread = adapter.threads[request.need("threadId", int)]
    if thread == _MORE:
        return {"stackFrames": [], "totalFrames": 0}
    first, count = request.count("startFrame"), request.count("levels") or _MAX_FRAMES
    queries = adapter.session.queries
    outline = queries.backtrace(thread, 0, 0)
    trace = queries.backtrace(thread, frames_above(outline, first), count)
    trace = replace(trace, origins=tuple(o for o in trace.origins if o.creator and trace.total))
    rows, position = [], cache(partial(_position, adapter))  # the frames of a recursion are alike
    for index in range(first, min(first + count, row_count(trace))):
        item = at_row(trace, index)
        if isinstance(item, int):
            frame = trace.frames[item - trace.first]
            row, number = {"name": frame.function, **position(frame)}, item
        else:
            # A row that is no frame gets a number past the last, which has no variables.
            row, number = _label(adapter, trace, item), trace.total + index
        rows.append(row | {"id": adapter.frames.number(replace(thread, frame=number))})
    return {"stackFrames": rows, "totalFrames": row_count(trace)}


def _position(adapter: Adapter, frame: Frame) -> Json:
    return {"column": adapter.client.first_column, **adapter.place(frame)}


def _label(adapter: Adapter, trace: Backtrace, item: Chained | Origin) -> Json:
    label: Json = {"presentationHint": "label", "line": 0, "column": 0}
    if isinstance(item, Chained):
        return label | {"name": printable(item.text)}
    name = printable(f"started by {creator(trace, item)}")
    if item.place is None:
        return label | {"name": name}
    name += f" in {item.place.function}"
    return {"name": name, "presentationHint": "subtle", **_position(adapter, item.place)}  # it can be clicked


@handles("exceptionInfo", supportsExceptionInfoRequest=True)
def exception_info(adapter: Adapter, request: Request) -> Json:
    stop = adapter.session.engine.stop
    if stop is None or not is_failure(stop):
        raise CommandError("the program has not stopped at an exception")
    name, _, message = (stop.value or "Deadlock").partition(":")
    trace = adapter.session.queries.backtrace(Focus(stop.node, stop.thread), 0, _MAX_DETAILED_FRAMES)
    bounds = [0, *(heading.first for heading in trace.chain), trace.total]
    own, *others = (printable("\n".join(map(where, trace.frames[a:b]))) for a, b in pairwise(bounds))
    related = [
        {"message": printable(heading.text), "stackTrace": frames}
        for heading, frames in zip(trace.chain, others, strict=True)
    ]
    return {
        "exceptionId": name,
        "description": explain(stop),
        "breakMode": "always" if stop.reason == "catch" else "unhandled",
        "details": {
            "typeName": name,
            "message": message.strip(),
            "stackTrace": own,
            "innerException": related,
        },
    }
