"""Laying a change of a watched value to a thread and a line: whatever has run since the last point."""

from __future__ import annotations

import builtins
import dis
from _thread import get_ident
from dataclasses import replace
from types import CodeType, FrameType
from typing import NamedTuple

from ...protocol import Moment
from ...records import Frame, Stop
from ...timeline import Place
from ..inspection.frames import FrameTable
from ..inspection.threads import ThreadTable
from .breakpoints import BreakpointTester, passes_filters
from .pending_stop import PendingStop
from .watchpoints import Change, Watchpoints


class Writer(NamedTuple):
    node: int
    pid: str | None
    name: str | None
    place: Place | None
    code: CodeType | None
    moment: Moment | None

    def as_stop(self) -> Stop:
        function, file, line, path = self.place or (None, None, None, None)
        return Stop("watch", self.node, self.pid, function, file, line, path, "", name=self.name)

    def likelihood(self, names: set[str]) -> int:
        """Whether its line assigns one of these, or an item of one, or uses one, or none of that."""
        if self.code is None or self.place is None:
            return 0
        line = Frame(*self.place).line
        steps = [
            each
            for each in dis.get_instructions(self.code)
            if each.positions and each.positions.lineno == line
        ]
        uses = [each.opname for each in steps if type(each.argval) is str and each.argval in names]
        if any(name.startswith("STORE") for name in uses):
            return 3
        return bool(uses) * (1 + any(each.opname in ("STORE_SUBSCR", "DELETE_SUBSCR") for each in steps))


class WriterTracker:
    def __init__(
        self,
        threads: ThreadTable,
        frames: FrameTable,
        watchpoints: Watchpoints,
        breakpoints: BreakpointTester,
    ) -> None:
        self._threads, self._frames = threads, frames
        self._watchpoints, self._breakpoints = watchpoints, breakpoints
        self._last: Writer | None = None
        self._last_of: dict[int, Writer] = {}  # by OS thread
        self._found: list[Change] = []

    def forget(self) -> None:
        self._last = None
        self._last_of.clear()

    def passes(self, frame: FrameType, place: Place) -> bool:
        """Pass a point at a third of the usual cost. False after a change: then `check` must follow."""
        self._found = self._watchpoints.changes()
        if not self._found:
            node = self._threads.running_node()
            thread = node.top() if node else None
            index = self._threads.home if node is None else node.index
            writer = Writer(
                index,
                thread.pid if thread else None,
                thread.name if thread else None,
                place,
                frame.f_code,
                None,
            )
            self._last = self._last_of[get_ident()] = writer
        return not self._found

    def note(self, here: Stop, frame: FrameType | None, moment: Moment) -> None:
        """Whatever changes before the next point is the doing of this place."""
        place = None
        if here.function and here.file and here.line and here.path:
            place = here.function, here.file, here.line, here.path
        writer = Writer(here.node, here.thread, here.name, place, frame and frame.f_code, moment)
        self._last = self._last_of[get_ident()] = writer

    def _writer_of(self, change: Change) -> Writer:
        """OS threads are in the middle of a statement each, so the latest to begin one may be innocent."""
        last = self._last or Writer(self._threads.home, None, None, None, None, None)
        if len(self._last_of) < 2:
            return last
        names = {*change.watch.snippet.code.co_names} - vars(builtins).keys()
        suspects = [last, self._last_of.get(get_ident(), last), *self._last_of.values()]
        return max(suspects, key=lambda writer: writer.likelihood(names))

    def check(self, here: PendingStop) -> tuple[PendingStop, Writer] | None:
        """The stop, at `here`, for the values that have changed."""
        changes, self._found = self._found or self._watchpoints.changes(), []
        found = None
        for change in changes:
            watch, writer = change.watch, self._writer_of(change)
            if not passes_filters(watch.entry, writer.node, writer.pid, writer.name):
                continue
            who = " ".join(filter(None, (writer.pid, writer.name))) or "the script"
            where = "" if writer.place is None else " at {1}:{2}".format(*writer.place)
            text = f"{who}{where} changed {watch.entry.what} from {change.old} to {change.new}"
            unfiltered = replace(watch.entry, thread=None, node=None)
            variables = self._watchpoints.variables(watch)
            stop = self._breakpoints.test([unfiltered], None, watch.frame or here.frame, variables, text)
            if stop is not None and found is not None:
                found[0].text += f" {stop.text}"
            elif stop is not None:
                stop.fields |= {"old": change.old, "value": change.new, "by": writer.pid}
                stop.thread, stop.site, stop.frame = here.thread, here.site, here.frame
                if stop.site is None:
                    stop.thread = self._frames.thread_with_frames(here.thread, writer.pid)
                found = stop, writer
        return found
