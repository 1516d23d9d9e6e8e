"""What each reverse command looks for, and how a forward motion goes on once it is back in the present."""

from __future__ import annotations

from ...protocol import Goal, Motion
from ...records import CommandError, Focus
from ...timeline import MAX_EVENTS
from ...timeline_reader import TimelineReader
from ..inspection.frames import FrameTable
from ..inspection.threads import ThreadTable
from ..stepping import plans
from ..tracing.codemap import code_key
from .moments import MomentCounter

_FIRST_PAGE = 200


class Goals:
    """Each public method but `rest_of` is a request."""

    def __init__(
        self, threads: ThreadTable, frames: FrameTable, reader: TimelineReader, moments: MomentCounter
    ) -> None:
        self._threads, self._frames, self._reader, self._moments = threads, frames, reader, moments

    def goal(self, kind: str, focus: Focus) -> Goal:
        if kind == "continue":
            return Goal("continue")
        if kind == "follow":
            return self._cause_of(focus)
        frames = self._frames.at(focus)[focus.frame + (kind == "finish") :]
        if kind == "step" or (focus.thread is None and not frames):
            return Goal("step", focus.node)
        path = tuple(code_key(shown.frame.f_code) for shown in reversed(frames))
        return Goal("next", focus.node, focus.thread, path)

    def epoch_of(self, event: int) -> int:
        return self._moments.epoch_of(event)

    def _cause_of(self, focus: Focus) -> Goal:
        if focus.thread is None:
            raise CommandError("`reverse-follow` needs a thread: select one with `thread PID`")
        for count in _FIRST_PAGE, MAX_EVENTS:
            for each in reversed(self._reader.latest(count)):
                if each.thread == focus.thread and each.kind in ("start", "resume"):
                    if each.other is None:
                        raise CommandError(f"no thread's line led to this: {each.text}")
                    node = self._threads.node(focus.node)
                    runs_at_once = node is not None and node.terms.runtime == "stackthreads"
                    token = each.message or (None if runs_at_once else focus.thread)
                    epoch = self._moments.epoch_of(each.index)
                    return Goal("follow", thread=each.other, token=token, before=epoch)
        raise CommandError(f"the timeline no longer says what started or woke {focus.thread}")

    def rest_of(self, plan: plans.Plan) -> Motion | None:
        """The motion that does what is left of a plan, in another process that stands at the same point."""
        if type(plan) is plans.Plan:
            return Motion("continue")
        if type(plan) is plans.Step:
            focus = None if plan.node is None else Focus(plan.node.index)
            return Motion("follow" if plan.follows else "step", focus)
        if not isinstance(plan, plans.Next):
            return None
        node = self._threads.home if plan.thread is None else plan.thread.node.index
        for depth, shown in enumerate(self._frames.of(plan.thread)):
            focus = Focus(node, plan.pid, depth)
            if shown.frame is plan.returning:
                return Motion("finish", focus)
            if shown.frame in plan.frames:
                is_plain = type(plan) is plans.Next or shown.frame is not plan.selected.frame
                if is_plain or plan.places:
                    return Motion(
                        "next" if is_plain else "advance" if type(plan) is plans.Advance else "until", focus
                    )
                break
        return None
