"""Breakpoints, dprintf and catchpoints, as the agent tests them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable
from types import FrameType, TracebackType
from typing import Any

from ....scheduler import events, view
from ....scheduler.ending import RUN_ENDED
from ....scheduler.errors import Killed
from ....scheduler.kernel.thread import Thread
from ...records import Breakpoint, CommandError, Note
from ..inspection.evaluation import Evaluator, describe_error, prepare
from ..inspection.frames import World, label_of
from ..inspection.values import brief
from ..timeline_text import describe_message
from ..tracing.codemap import Place, Site
from .pending_stop import Halt

CAUGHT: dict[str, type[events.Event]] = {
    "future": events.Forked, "touch": events.Touched, "reply": events.Replied, "message": events.Taken,
    "queue": events.Queued, "block": events.Blocked, "resume": events.Resumed, "send": events.Mailed,
    "receive": events.Receiving,
}  # fmt: skip


class Traps:
    def __init__(self, world: World, evaluator: Evaluator, say: Callable[[Note], None]) -> None:
        self._world, self._evaluator, self._say = world, evaluator, say
        self.lines: dict[str, set[int]] = {}
        self._places: dict[Place, list[Breakpoint]] = {}
        self.catches: dict[type[events.Event], list[Breakpoint]] = {}
        self.throws: list[Breakpoint] = []
        self.hits: Counter[int] = Counter()
        """Since the engine was last told."""
        self.counting = True
        """False while the past is run again: then nothing is counted, ignored or printed."""

    def configure(self, entries: Iterable[Breakpoint]) -> None:
        self.lines, self._places, self.catches, self.throws = {}, {}, {}, []
        for entry in entries:
            for place in entry.places:
                self.lines.setdefault(place.path, set()).add(place.line)
                self._places.setdefault((place.function, place.file, place.line, place.path), []).append(
                    entry
                )
            if entry.kind == "catch" and entry.what in CAUGHT:
                self.catches.setdefault(CAUGHT[entry.what], []).append(entry)
            elif entry.kind == "catch":
                self.throws.append(entry)

    def take_hits(self) -> tuple[tuple[int, int], ...]:
        hits = tuple(self.hits.items())
        self.hits.clear()
        return hits

    def is_set(self, site: Site) -> bool:
        return site.place in self._places

    def statement(self, frame: FrameType, site: Site) -> Halt | None:
        entries = self._places.get(site.place)
        if entries is None or site.is_lambda:
            return None
        halt = self.spring(entries, None, frame, None)
        if halt is not None:
            halt.site, halt.frame = site, frame
        return halt

    def event(self, event: events.Event) -> Halt | None:
        thread = getattr(event, "thread", None) or self._world.top()
        if getattr(event, "cause", None) == "end of run":
            return None
        frames = self._world.frames(thread) if thread is not None else []
        text, variables = _describe(event)
        halt = self.spring(
            self.catches[type(event)], thread, frames[0].frame if frames else None, variables, text
        )
        if halt is not None and isinstance(event, events.Taken):
            halt.message = event.message
        return halt

    def raised(self, frame: FrameType, error: BaseException, traceback: TracebackType | None) -> Halt | None:
        # An exception that has been through a shown frame, on this node or another, was reported there.
        if traceback is not None and self._world.from_traceback(traceback.tb_next):
            return None
        if view.origin(error) is not None or (isinstance(error, Killed) and error.args == (RUN_ENDED,)):
            return None
        names = {"throw", *(f"throw {kind.__name__}" for kind in type(error).__mro__)}
        entries = [entry for entry in self.throws if entry.what in names]
        halt = self.spring(entries, None, frame, {"exception": error}, f"raised {describe_error(error)}")
        if halt is not None:
            halt.fields["value"] = describe_error(error)
        return halt

    def spring(
        self,
        entries: list[Breakpoint],
        thread: Thread | None,
        frame: FrameType | None,
        variables: dict[str, Any] | None,
        text: str = "",
    ) -> Halt | None:
        """Test the filters, conditions and ignore counts of entries whose place or event has come."""
        hit: list[Breakpoint] = []
        trouble, test = "", self._evaluator.test
        for entry in entries:
            if (entry.thread is not None or entry.node is not None) and not self._applies(entry, thread):
                continue
            try:
                if entry.condition is not None and not test(prepare(entry.condition), frame, variables):
                    continue
                if self.counting:
                    self.hits[entry.number] += 1
                    if self.hits[entry.number] <= entry.ignore:
                        continue
                if entry.template is not None:
                    if self.counting:
                        self._say(Note(str(test(prepare(entry.template), frame, None)).removesuffix("\n")))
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
        running = thread or self._world.top()
        who = (
            f"{label_of(running)} " if running is not None and reason == "catch" and text[0].islower() else ""
        )
        numbers = tuple(entry.number for entry in hit)
        words = f"{title} {', '.join(map(str, numbers))}{f': {who}{text}' if text else ''}.{trouble}"
        return Halt(reason, words, thread, fields={"breakpoints": numbers})

    def _applies(self, entry: Breakpoint, thread: Thread | None) -> bool:
        thread, node = thread or self._world.top(), view.running_node()
        if entry.node is not None and entry.node != (0 if node is None else node.index):
            return False
        return entry.thread is None or (thread is not None and label_of(thread) == entry.thread)


def _describe(event: events.Event) -> tuple[str, dict[str, Any]]:
    """What a catchpoint says of an event, and the names that its condition may use."""
    variables = {name: getattr(event, name) for name in event.__slots__ if name not in ("thread", "by")}  # type: ignore[attr-defined]
    match event:
        case events.Forked():
            text = f"starts {event.child} in {getattr(event.function, '__qualname__', 'a function')}"
        case events.Touched():
            text = f"touches {view.describe(event.source)}, {'which is ready' if event.ready else 'to wait'}"
        case events.Replied():
            text = f"replies {brief(event.value, 60)} to {view.describe(event.channel)}"
        case events.Mailed():
            text = f"sends {brief(event.value, 60)} to {event.to}"
        case events.Queued():
            text = f"queues for {event.method} of {view.object_name(event.target)}"
            variables["holder"] = event.holder.pid
        case events.Blocked():
            text = f"has spilled, to wait for {view.describe(event.wait)}"
        case events.Resumed():
            text = f"is back from the heap, where it waited for {view.describe(event.wait)}"
        case events.Taken():
            info = describe_message(event.message)
            text = (
                f"Node {info.dest} is about to take {info.text} from {info.sender or f'node {info.source}'}"
            )
            variables = {"kind": info.kind, "source": info.source, "sender": info.sender}
        case _:
            assert isinstance(event, events.Receiving)
            text, variables = "calls receive", {"mailbox": view.mailbox(event.thread)}
    return text, variables | {"node": event.node.index}
