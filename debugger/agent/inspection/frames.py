"""The frames that a user sees, of any thread: on a stack, in a heap, or in a traceback."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from types import FrameType, TracebackType
from typing import Any

from ...records import GLOBALS_FRAME, Focus, Frame, ThreadInfo
from ...runtimes.base import ThreadView
from ...runtimes.frames import frames_of
from ...timeline import Place
from .. import signals
from ..tracing import frame_locals
from ..tracing.codemap import CodeMap, function_name, is_inline
from .threads import ThreadTable, no_such_thread


@dataclass(slots=True)
class ShownFrame:
    frame: FrameType
    place: Place
    inline: list[FrameType] = field(default_factory=list)
    """The frames of the comprehensions that it is in the middle of, innermost first."""
    heading: str | None = None
    """After a failure, on the first frame of a related exception: how that is related."""
    error: BaseException | None = None
    """After a failure: the exception that passed through it."""

    @property
    def line(self) -> int:
        return Frame(*self.place).line

    def move_to(self, line: int) -> None:
        function, file, _, path = self.place
        self.place = function, file, line, path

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
        else:
            frame_locals.write(owner, name, value)


class FrameTable:
    def __init__(self, threads: ThreadTable, codemap: CodeMap) -> None:
        self._threads, self._codemap = threads, codemap
        self.pinned: dict[str | int, list[ShownFrame]] = {}
        """What the present stop shows in place of the true ones: by pid, or outside threads by node."""

    def show(self, frames: Iterable[FrameType]) -> list[ShownFrame]:
        return _fold((frame, self._codemap.place(frame)) for frame in frames)

    def of(self, thread: ThreadView | None) -> list[ShownFrame]:
        """Innermost first. With no thread, those that this OS thread runs outside every thread."""
        if thread is None:
            node = self._threads.running_node()
            return self._loose(0 if node is None else node.index)
        if self.pinned and thread.pid in self.pinned:
            return self.pinned[thread.pid]
        shown = self.show(thread.frames())
        if shown and shown[0].frame.f_code is thread.about_to_begin():
            shown[0].move_to(self._codemap.first_line(shown[0].frame.f_code))
        return shown

    def _loose(self, index: int) -> list[ShownFrame]:
        if index in self.pinned:
            return self.pinned[index]
        node = self._threads.node(index)
        return self.show(frames_of(signals.main_os_thread) if node is None else node.loose_frames())

    def from_traceback(self, traceback: TracebackType | None) -> list[ShownFrame]:
        placed = []
        while traceback is not None:
            if (place := self._codemap.place(traceback.tb_frame)) is not None:
                function, file, _, path = place
                placed.append((traceback.tb_frame, (function, file, traceback.tb_lineno, path)))
            traceback = traceback.tb_next
        return _fold(reversed(placed))

    def at(self, focus: Focus) -> list[ShownFrame]:
        if focus.thread is None:
            return self._loose(focus.node)
        if focus.thread in self.pinned:
            return self.pinned[focus.thread]
        thread = self._threads.find(focus.thread)
        if thread is None:
            raise no_such_thread(focus.thread)
        return self.of(thread)

    def selected(self, focus: Focus) -> ShownFrame | None:
        frames = [] if focus.frame == GLOBALS_FRAME else self.at(focus)
        return frames[focus.frame] if 0 <= focus.frame < len(frames) else None

    def thread_with_frames(self, thread: ThreadView | None, otherwise: str | None) -> ThreadView | None:
        """`thread` or the running one; if that has no frame, `otherwise` or one beneath that has."""
        node = self._threads.running_node()
        stack = node.stack() if node is not None else ()
        choices = thread or self._threads.top(), self._threads.find(otherwise), *reversed(stack)
        return next((choice for choice in choices if choice is not None and self.of(choice)), thread)

    def describe(self, thread: ThreadView, limit: int = 1) -> ThreadInfo:
        frames, state = self.of(thread), thread.state()
        places = [shown.place for shown in frames[:limit]]
        code = None if frames else thread.about_to_begin()
        if code is not None and (file := self._codemap.shown(code.co_filename)):
            places = [(code.co_qualname, file.short, self._codemap.first_line(code), file.path)]
        wait = thread.wait() if state in ("blocked", "ready") else None
        waiting, function = wait and wait.text, None if places else thread.function
        if state == "running" and (waiting := thread.system_wait()) is not None:
            state = "blocked"
        return ThreadInfo(
            thread.pid,
            thread.node.index,
            state,
            tuple(Frame(*place) for place in places),
            max(len(frames) - limit, 0),
            waiting and waiting.removesuffix(f", in {function}"),
            thread.mail(),
            thread.name,
            function,
        )


def _fold(placed: Iterable[tuple[FrameType, Place | None]]) -> list[ShownFrame]:
    shown: list[ShownFrame] = []
    for frame, place in placed:
        if place is None:
            continue
        inner = shown[-1] if shown else None
        if (
            inner
            and is_inline(inner.frame.f_code)
            and function_name(inner.frame.f_code) == function_name(frame.f_code)
        ):
            shown[-1] = ShownFrame(frame, inner.place, [*inner.inline, inner.frame])
        else:
            shown.append(ShownFrame(frame, place))
    return shown
