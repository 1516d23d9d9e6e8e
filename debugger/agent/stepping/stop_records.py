"""Making a `Stop` record of a pending stop."""

from __future__ import annotations

from typing import Any

from ...pids import node_of
from ...records import Stop
from ..inspection.frames import FrameTable
from ..inspection.threads import ThreadTable
from .pending_stop import PendingStop


def make_stop(threads: ThreadTable, frames: FrameTable, pending: PendingStop) -> Stop:
    thread = None if pending.pid else pending.thread or threads.top()
    pid, running = pending.pid or (thread.pid if thread else None), threads.running_node()
    place = None if pending.site is None else pending.site.place
    if place is None:
        shown = frames.of(thread) if pending.frames is None else pending.frames
        place = shown[0].place if shown else None
    function, file, line, path = place or (None, None, None, None)
    node = node_of(pid) if pid else threads.home if running is None else running.index
    fields: dict[str, Any] = {
        "name": thread.name if thread else None,
        "message": pending.message,
    } | pending.fields
    return Stop(pending.reason, node, pid, function, file, line, path, pending.text, **fields)
