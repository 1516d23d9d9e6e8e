"""Where to stop for an exception or a deadlock that will end the program."""

from __future__ import annotations

from ....scheduler import view
from ....scheduler.errors import Deadlock
from ....scheduler.pid import Pid
from ...pids import MAIN, node_of
from ..inspection.evaluation import describe_error
from ..inspection.frames import Shown, World
from ..timeline import Timeline
from .pending_stop import Halt


class Failures:
    def __init__(self, world: World, timeline: Timeline) -> None:
        self._world, self._timeline = world, timeline
        self._reported: list[BaseException] = []

    def frames(self, pid: str | None) -> list[Shown]:
        """Those of a thread of this process, as they were when it failed."""
        failure = self._timeline.failures.get(pid or "")
        return [] if failure is None else self._world.from_traceback(failure[1])

    def halt(self, error: BaseException, pid: Pid | None) -> Halt | None:
        """The stop for an error, at the frame that first raised it. None if it has had its stop."""
        members = error.exceptions if isinstance(error, BaseExceptionGroup) else ()
        if not isinstance(error, Exception) or any(
            e is seen for e in (error, *members) for seen in self._reported
        ):
            return None
        self._reported.append(error)
        world, main = self._world, self._world.find(MAIN)
        if isinstance(error, Deadlock) and error.__traceback__ is None:
            return Halt("deadlock", "Deadlock: main can never go on.", main)
        owner = None if pid is None else str(pid)
        raiser = self._raiser(error) or owner
        halt = Halt("exception", f"Uncaught {describe_error(error)}", fields={"value": describe_error(error)})
        if owner not in (None, MAIN):
            halt.text += f" (in {owner}; nobody touched or watched it)"
        own_frames = self.frames(owner) or world.from_traceback(error.__traceback__)
        if own_frames:
            world.pinned[owner] = own_frames
        if frames := self.frames(raiser):
            halt.pid, halt.frames = raiser, frames
        elif own_frames:
            halt.pid, halt.frames = owner, own_frames
        else:
            halt.thread = world.top() or main
        if not frames and raiser is not None and world.node(node_of(raiser)) is None:
            halt.raised_in = raiser
        return halt

    def _raiser(self, error: BaseException) -> str | None:
        if (origin := view.origin(error)) is not None:
            return str(origin)
        # Each toucher of a failed future fails with the same exception. The first to do so raised it.
        return next((pid for pid, (failure, *_) in self._timeline.failures.items() if failure is error), None)
