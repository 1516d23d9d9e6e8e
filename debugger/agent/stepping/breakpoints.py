"""Breakpoints, dprintf and catchpoints, as the agent tests them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable
from types import FrameType, TracebackType
from typing import Any

from ...records import Breakpoint, CommandError
from ...runtimes.base import EventKind, RuntimeEvent, ThreadView
from ...timeline import Place, fingerprint_of
from ...values import describe_error
from ..inspection.evaluation import Evaluator
from ..inspection.frames import FrameTable
from ..inspection.threads import ThreadTable
from ..tracing.codemap import Site
from .pending_stop import PendingStop

_CAUGHT: dict[str, EventKind] = {
    "future": "forked", "touch": "touched", "reply": "replied", "message": "taken", "queue": "queued",
    "block": "blocked", "resume": "resumed", "send": "mailed", "receive": "receiving",
}  # fmt: skip


def passes_filters(entry: Breakpoint, node: int, pid: str | None, name: str | None) -> bool:
    return entry.node in (None, node) and (entry.thread is None or entry.thread in (pid, name))


class BreakpointTester:
    def __init__(
        self, threads: ThreadTable, frames: FrameTable, evaluator: Evaluator, say: Callable[[str], None]
    ) -> None:
        self._threads, self._frames, self._evaluator, self._say = threads, frames, evaluator, say
        self.lines: dict[str, set[int]] = {}
        self._places: dict[Place, list[Breakpoint]] = {}
        self.catches: dict[EventKind, list[Breakpoint]] = {}
        self.throws: list[Breakpoint] = []
        self.hits: Counter[int] = Counter()
        """Since the engine was last told."""
        self.counting = True
        """False while the past is run again: then nothing is counted, ignored or printed."""
        self._last_raised = 0, 0

    def configure(self, entries: Iterable[Breakpoint]) -> None:
        self.lines, self._places, self.catches, self.throws = {}, {}, {}, []
        for entry in entries:
            for place in entry.places:
                self.lines.setdefault(place.path, set()).add(place.line)
                key = place.function, place.file, place.line, place.path
                self._places.setdefault(key, []).append(entry)
            if entry.kind == "catch" and entry.what in _CAUGHT:
                self.catches.setdefault(_CAUGHT[entry.what], []).append(entry)
            elif entry.kind == "catch":
                self.throws.append(entry)

    def take_hits(self) -> tuple[tuple[int, int], ...]:
        hits = tuple(self.hits.items())
        self.hits.clear()
        return hits

    def is_set(self, site: Site) -> bool:
        return site.place in self._places

    def statement(self, frame: FrameType, site: Site) -> PendingStop | None:
        entries = self._places.get(site.place)
        if entries is None or site.is_lambda:
            return None
        stop = self.test(entries, None, frame, None)
        if stop is not None:
            stop.site, stop.frame = site, frame
        return stop

    def event(self, event: RuntimeEvent) -> PendingStop | None:
        if event.describe is None or event.kind not in self.catches:
            return None
        thread = event.thread or self._threads.top()
        frames = self._frames.of(thread) if thread is not None else []
        text, offered = event.describe()
        offered["node"] = event.node.index
        stop = self.test(self.catches[event.kind], thread, frames[0].frame if frames else None, offered, text)
        if stop is not None and event.kind == "taken":
            stop.message = event.message
        return stop

    def raised(
        self, frame: FrameType, error: BaseException, traceback: TracebackType | None
    ) -> PendingStop | None:
        # An exception that has been through a shown frame, on this node or another, was reported there.
        # Only at the recursion limit can it have passed unheard.
        passed = traceback is not None and bool(self._frames.from_traceback(traceback.tb_next))
        if isinstance(error, RecursionError):
            last, self._last_raised = self._last_raised, fingerprint_of(error)
            passed = passed and last == self._last_raised
        if passed or any(
            each.origin(error) or each.is_own_exception(error) for each in self._threads.runtimes
        ):
            return None
        names = {"throw", *(f"throw {kind.__name__}" for kind in type(error).__mro__)}
        entries = [entry for entry in self.throws if entry.what in names]
        stop = self.test(entries, None, frame, {"exception": error}, f"raised {describe_error(error)}")
        if stop is not None:
            stop.fields["value"] = describe_error(error)
        return stop

    def test(
        self,
        entries: list[Breakpoint],
        thread: ThreadView | None,
        frame: FrameType | None,
        offered: dict[str, Any] | None,
        text: str = "",
    ) -> PendingStop | None:
        """Test the filters, conditions and ignore counts of entries whose place or event has come."""
        hit: list[Breakpoint] = []
        trouble, evaluate = "", self._evaluator.test
        for entry in entries:
            if (entry.thread is not None or entry.node is not None) and not self._applies(entry, thread):
                continue
            try:
                if entry.condition is not None and not evaluate(entry.condition, frame, offered):
                    continue
                if self.counting:
                    self.hits[entry.number] += 1
                    if self.hits[entry.number] <= entry.ignore:
                        continue
                if entry.template is not None:
                    if self.counting:
                        self._say(str(evaluate(entry.template, frame, None)).removesuffix("\n"))
                    continue
            except BaseException as error:
                why = str(error) if isinstance(error, CommandError) else describe_error(error)
                part = "condition" if entry.condition else "format"
                trouble += f" The {part} of {entry.number} raised {why}."
            hit.append(entry)
        if not hit:
            return None
        reason: Any = {"catch": "catch", "watch": "watch"}.get(hit[0].kind, "breakpoint")
        title = "Breakpoint" if reason == "breakpoint" else f"{reason.capitalize()}point"
        running = thread or self._threads.top()
        who = f"{running.title} " if running is not None and reason == "catch" and text[0].islower() else ""
        numbers = tuple(entry.number for entry in hit)
        words = f"{title} {', '.join(map(str, numbers))}{f': {who}{text}' if text else ''}.{trouble}"
        offered = offered if offered and reason == "catch" else {}
        return PendingStop(reason, words, thread, fields={"breakpoints": numbers}, offered=offered)

    def _applies(self, entry: Breakpoint, thread: ThreadView | None) -> bool:
        thread, node = thread or self._threads.top(), self._threads.running_node()
        index = 0 if node is None else node.index
        return passes_filters(entry, index, thread.pid if thread else None, thread.name if thread else None)
