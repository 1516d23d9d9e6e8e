"""Where to stop for an exception that nothing catches, and the frames to show for it and its relatives."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace

from ...pids import MAIN, node_of
from ...records import Stop
from ...runtimes.base import RuntimeEvent
from ...timeline import FailedThread, Timeline, fingerprint_of
from ...values import describe_error
from ..inspection.frames import FrameTable, ShownFrame
from ..inspection.threads import ThreadTable
from .pending_stop import PendingStop
from .stop_records import make_stop

MAX_RELATED = 100
"""How many causes, contexts and members of groups a backtrace reaches."""


class Failures:
    def __init__(self, threads: ThreadTable, frames: FrameTable, timeline: Timeline) -> None:
        self._threads, self._frames, self._timeline = threads, frames, timeline
        self._reported: list[BaseException] = []
        self.is_expected: Callable[[BaseException], bool] = lambda error: False
        """Whether a test may want an error that a runtime reports."""

    def stop_for_event(self, event: RuntimeEvent) -> PendingStop | None:
        if event.error is not None and self.is_expected(event.error):
            return None
        if event.kind == "fatal" and event.error is not None:
            return self.stop_for(event.error, event.pid, event.step_text)
        if event.error is not None:
            self._reported.append(event.error)
        return PendingStop("deadlock", event.step_text, event.thread)

    def stop_for(self, error: BaseException, owner: str | None, remark: str = "") -> PendingStop | None:
        """The stop at the frame that first raised an error. None if it has had its stop."""
        is_ending = any(runtime.is_own_exception(error) for runtime in self._threads.runtimes)
        if is_ending or all(isinstance(leaf, (SystemExit, KeyboardInterrupt)) for leaf in _leaves(error)):
            return None
        return self._stop(error, owner, "Uncaught", remark)

    def stop_for_test(self, error: BaseException, title: str) -> PendingStop | None:
        """Likewise for a failed test. None too if the error never was in the program's code."""
        stop = self._stop(error, None, f"{title}:", "")
        return stop if stop is not None and stop.frames else None

    def _stop(self, error: BaseException, owner: str | None, title: str, remark: str) -> PendingStop | None:
        members = error.exceptions if isinstance(error, BaseExceptionGroup) else ()
        if any(self._has_had(each) for each in (error, *members)):
            return None
        self._reported.append(error)
        first = next((leaf for leaf in _leaves(error) if self._raiser(leaf)), error)
        raiser = self._raiser(first) or owner
        stop = PendingStop(
            "exception", f"{title} {describe_error(first)}", fields={"value": describe_error(first)}
        )
        if remark:
            stop.text += f" ({remark})"
        elif first is not error:
            stop.text += f" (in {describe_error(error)})"
        own_frames = self._frames_for(error, self._timeline.failures.get(owner or ""))
        if own_frames and owner is not None:
            self._frames.pinned[owner] = own_frames
        is_local = raiser is None or raiser in self._timeline.failures
        if is_local and (frames := self._frames_for(first, self._timeline.failures.get(raiser or ""), error)):
            stop.pid, stop.frames = raiser, frames
        elif own_frames:
            stop.pid, stop.frames = owner, own_frames
        else:
            stop.thread = self._threads.top() or self._threads.find(MAIN)
        if raiser is not None and not is_local and self._threads.node(node_of(raiser)) is None:
            stop.raised_in = raiser
        if failed := self._timeline.failures.get(stop.pid or ""):
            stop.fields["name"] = failed.name
        return stop

    def _has_had(self, error: BaseException) -> bool:
        return any(error is seen for seen in self._reported)

    def raised(self, pid: str, stop: Stop) -> Stop:
        """A request. Move the stop for an exception to the frame, in this process, that raised it."""
        failed = self._timeline.failures.get(pid)
        frames = [] if failed is None or failed.error is None else self._frames_for(failed.error, failed)
        if not frames:
            return stop
        self._frames.pinned[pid] = frames
        function, file, line, path = frames[0].place
        return replace(
            stop, node=node_of(pid), thread=pid, function=function, file=file, line=line, path=path
        )

    def deadlocked(self, pid: str, text: str) -> Stop:
        """A request. The stop for a cycle that the engine has found."""
        return make_stop(self._threads, self._frames, PendingStop("deadlock", text, self._threads.find(pid)))

    def _raiser(self, error: BaseException) -> str | None:
        origins = (runtime.origin(error) for runtime in self._threads.runtimes)
        failed = self._timeline.raisers.get(fingerprint_of(error))
        return next(filter(None, origins), failed and failed.pid)

    def _frames_for(
        self, error: BaseException, failed: FailedThread | None, group: BaseException | None = None
    ) -> list[ShownFrame]:
        """An error's frames, as they were when its thread failed if that is known; then its relatives'."""
        traceback = error.__traceback__
        if failed is not None and failed.error is not None:
            error, traceback = failed.error, failed.traceback
        found = self._frames.from_traceback(traceback)
        for shown in found:
            shown.error = error
        seen = {id(error)}
        relatives = list(_relatives(error, seen))
        if group is not None and isinstance(group, BaseExceptionGroup) and id(group) not in seen:
            seen.add(id(group))
            relatives += [("Raised as a member of", group), *_relatives(group, seen)]
        for relation, relative in relatives:
            frames = self._frames.from_traceback(relative.__traceback__)
            for shown in frames:
                shown.error = relative
            for shown in frames[:1]:
                shown.heading = f"{relation} {describe_error(relative)}"
            found += frames
        return found


def _leaves(error: BaseException) -> Iterator[BaseException]:
    pending = [error]
    while pending:
        if isinstance(part := pending.pop(), BaseExceptionGroup):
            pending += reversed(part.exceptions)
        else:
            yield part


def _relatives(error: BaseException, seen: set[int]) -> Iterator[tuple[str, BaseException]]:
    """Those that Python's own traceback would print, depth first."""
    members = error.exceptions if isinstance(error, BaseExceptionGroup) else ()
    related: list[tuple[str, BaseException | None]] = [
        *((f"Member {number} of the group:", member) for number, member in enumerate(members, 1)),
        ("Caused by", error.__cause__),
        ("While handling", None if error.__suppress_context__ else error.__context__),
    ]
    for relation, other in related:
        if other is not None and id(other) not in seen and len(seen) <= MAX_RELATED:
            seen.add(id(other))
            yield relation, other
            yield from _relatives(other, seen)
