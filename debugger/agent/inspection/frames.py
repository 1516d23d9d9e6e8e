"""The frames that a user sees, of any thread: on a stack, in a heap, or in a traceback."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from types import FrameType, TracebackType
from typing import Any

from ....scheduler import view
from ....scheduler.kernel.node import Node
from ....scheduler.kernel.thread import Thread
from ...pids import parse_pid
from ...records import CommandError, Focus, Frame, ThreadInfo
from ..tracing import frame_locals
from ..tracing.codemap import CodeMap, Place, function_name, is_inline


@dataclass(slots=True)
class Shown:
    frame: FrameType
    place: Place
    inline: list[FrameType] = field(default_factory=list)
    """The frames of the comprehensions that it is in the middle of, innermost first."""

    def variables(self) -> dict[str, Any]:
        found = dict(frame_locals.read(self.frame))
        for frame in reversed(self.inline):
            found.update(frame_locals.read(frame))
        return found

    def assign(self, name: str, value: object) -> None:
        """Set a local, or a global that no local hides."""
        owner = next((frame for frame in self.inline if name in frame_locals.read(frame)), self.frame)
        code = owner.f_code
        if name in owner.f_globals and name not in (*code.co_varnames, *code.co_cellvars, *code.co_freevars):
            owner.f_globals[name] = value
            return
        frame_locals.write(owner, name, value)


def label(node: int, thread_id: int) -> str:
    """A pid as it prints."""
    return f"<{node}.{thread_id & 0x7FFF}.{thread_id >> 15}>"


def label_of(thread: Thread) -> str:
    return label(view.node_of(thread).index, thread.id)


def outward(frame: FrameType | None) -> Iterator[FrameType]:
    while frame is not None:
        yield frame
        frame = frame.f_back


class World:
    """The nodes of this process, and their threads' frames."""

    def __init__(self, codemap: CodeMap) -> None:
        self.codemap = codemap
        self.anchor: Node | None = None
        """Any node of the present run."""
        self.pinned: dict[str | None, list[Shown]] = {}
        """Frames that the present stop shows for a thread, in place of those it has now."""

    def nodes(self) -> list[Node]:
        return view.nodes(self.anchor) if self.anchor is not None else []

    def node(self, index: int) -> Node | None:
        return next((node for node in self.nodes() if node.index == index), None)

    def top(self) -> Thread | None:
        """The thread that is running."""
        node = view.running_node()
        return None if node is None else view.top(node)

    def find(self, pid: str | None) -> Thread | None:
        if pid is None:
            return None
        index, number, serial = parse_pid(pid)
        node = self.node(index)
        return None if node is None else view.find(node, view.pid_at(node, index, serial << 15 | number))

    def with_frames(self, thread: Thread | None, otherwise: str | None) -> Thread | None:
        """`thread` or the running one; if that has no frame, `otherwise` or one beneath that has."""
        node = view.running_node()
        stack = view.stack(node) if node is not None else ()
        choices = thread or self.top(), self.find(otherwise), *reversed(stack)
        return next((choice for choice in choices if choice is not None and self.frames(choice)), thread)

    def missing(self, pid: str) -> CommandError:
        return CommandError(f"there is no thread {pid}: it has ended, or was lost, or has not begun")

    def show(self, frames: Iterable[FrameType]) -> list[Shown]:
        return self._fold((frame, self.codemap.place(frame)) for frame in frames)

    def _fold(self, placed: Iterable[tuple[FrameType, Place | None]]) -> list[Shown]:
        shown: list[Shown] = []
        for frame, place in placed:
            if place is None:
                continue
            inner = shown[-1] if shown else None
            if inner and is_inline(inner.frame.f_code) and inner.place[0] == function_name(frame.f_code):
                shown[-1] = Shown(frame, inner.place, [*inner.inline, inner.frame])
            else:
                shown.append(Shown(frame, place))
        return shown

    def frames(self, thread: Thread | None) -> list[Shown]:
        """Innermost first. With no thread, those of the script outside `run`."""
        if self.pinned and (pid := thread and label_of(thread)) in self.pinned:
            return self.pinned[pid]  # type: ignore[index]
        if thread is None:
            return self.show(outward(sys._getframe())) if self.top() is None else []
        shown = self.show(view.frames(thread))
        if shown and shown[0].frame is view.queued_frame(thread):
            function, file, _, path = shown[0].place
            shown[0].place = function, file, self.codemap.first_line(shown[0].frame.f_code), path
        return shown

    def from_traceback(self, traceback: TracebackType | None) -> list[Shown]:
        placed = []
        while traceback is not None:
            place = self.codemap.place(traceback.tb_frame)
            placed.append((traceback.tb_frame, place and (place[0], place[1], traceback.tb_lineno, place[3])))
            traceback = traceback.tb_next
        return self._fold(reversed(placed))

    def at(self, focus: Focus) -> list[Shown]:
        if focus.thread in self.pinned:
            return self.pinned[focus.thread]
        thread = self.find(focus.thread)
        if thread is None and focus.thread is not None:
            raise self.missing(focus.thread)
        return self.frames(thread)

    def selected(self, focus: Focus) -> Shown | None:
        frames = self.at(focus)
        return frames[focus.frame] if focus.frame < len(frames) else None

    def running_frames(self) -> Iterator[FrameType]:
        """Every frame on every stack, the script's own included."""
        yield from outward(sys._getframe())
        yield from view.parked_frames(self.anchor) if self.anchor is not None else ()

    def describe(self, thread: Thread, limit: int = 1) -> ThreadInfo:
        frames, wait, state = self.frames(thread), view.wait_of(thread), view.state(thread)
        if (
            wait is not None
            and state == "running"
            and view.queued_frame(thread)
            and thread.pid not in view.depends_on(wait)
        ):
            state = "blocked"  # it has joined an object's queue, and is about to spill
        places = [shown.place for shown in frames[:limit]]
        code = getattr(view.unstarted(thread), "__code__", None)
        if code is not None and (file := self.codemap.shown(code.co_filename)):
            places = [(code.co_qualname, file.short, self.codemap.first_line(code), file.path)]
        return ThreadInfo(
            label_of(thread),
            view.node_of(thread).index,
            state,
            tuple(Frame(*place) for place in places),
            max(len(frames) - limit, 0),
            view.describe(wait) if wait is not None and state in ("blocked", "ready") else None,
            len(view.mailbox(thread)),
        )
