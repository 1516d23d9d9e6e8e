"""Watched expressions: what each is bound to, and which have changed since they were last sampled."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from types import FrameType
from typing import Any, NamedTuple

from ... import values
from ...records import Breakpoint, CommandError, Focus
from ...runtimes.base import ThreadView
from ...values import describe_error
from ..inspection.evaluation import Evaluator
from ..inspection.frames import FrameTable, ShownFrame
from ..inspection.snippets import Snippet, enclosing_class, prepare
from ..inspection.threads import ThreadTable
from ..tracing import frame_locals
from ..tracing.codemap import code_key
from .watched_values import ATOMS, MAX_PARTS, sample

_UNDEFINED = "<undefined>"
_SEARCHED = 100

Anchor = tuple[Any, ...]
"""How another execution finds a name's value: ("object", address), ("frame", pid, depth, code, name) or
("module", name, class). A frame that has not begun there yet cannot serve, so the oldest holder is chosen.
Its depth counts only frames of the same code, for a failure and `set libraries` change which others show."""
_IN_MAIN: Anchor = "module", "__main__", ""


@dataclass
class Watch:
    entry: Breakpoint
    snippet: Snippet
    holders: dict[str, Any] = field(default_factory=dict)
    frame: FrameType | None = None
    """The frame that it was set in, if that was in this execution."""
    sample: Any = None
    text: str | None = None
    trouble: str | None = ""
    """Why it cannot be evaluated. None once it has been."""

    def read(self, name: str) -> Any:
        """By its anchor. Raises KeyError if it has no value."""
        holder, (kind, *_, variable) = self.holders[name], dict(self.entry.anchors)[name]
        return holder if kind == "object" else frame_locals.read(holder, (variable,))[variable]


class Change(NamedTuple):
    watch: Watch
    old: str
    new: str


class Watchpoints:
    def __init__(
        self, threads: ThreadTable, frames: FrameTable, evaluator: Evaluator, say: Callable[[str], None]
    ) -> None:
        self._threads, self._frames, self._evaluator, self._say = threads, frames, evaluator, say
        self._known: dict[int, Watch] = {}
        self.active: list[Watch] = []

    def bind_watch(self, number: int, focus: Focus, text: str) -> tuple[tuple[str, Anchor], ...]:
        """A request. Tie a new watch to a frame, and give the anchors of the names it takes there."""
        shown = self._frames.selected(focus)
        frame = shown.frame if shown else None
        owner = enclosing_class(frame and frame.f_code)
        watch = Watch(Breakpoint(number, "watch", text), prepare(text, owner), frame=frame)
        module = frame.f_globals.get("__name__", "__main__") if frame else "__main__"
        anchors: list[tuple[str, Anchor]] = [("", ("module", module, owner))]
        if shown is not None and shown.frame.f_code.co_name != "<module>":
            code, variables = shown.frame.f_code, shown.variables()
            depth = len(_running(code_key(code), self._frames.at(focus)[focus.frame :]))
            for name in watch.snippet.names & {
                *code.co_varnames,
                *code.co_cellvars,
                *code.co_freevars,
                *variables,
            }:
                own = "frame", focus.thread, depth, code_key(code), name
                anchors.append((name, self._anchor(variables.get(name), name != text.strip()) or own))
        try:
            self._value(watch)
        except Exception as error:
            if not _may_come_right(error, dict(anchors)):
                raise CommandError(describe_error(error)) from None
            self._say(
                f"{text} has no value yet ({describe_error(error)}). It stops the program when it gets one."
            )
        self._known[number] = watch
        return tuple(anchors)

    def _anchor(self, value: Any, for_its_parts: bool) -> Anchor | None:
        if not for_its_parts or type(value) in ATOMS:
            return None
        if (address := values.value_display.address(value)) is not None:
            return "object", address
        for thread in [None, *sorted(self._some_threads(), key=lambda thread: thread.id)]:
            frames = self._frames.of(thread)
            for index, shown in reversed(list(enumerate(frames))):
                for name, held in frame_locals.read(shown.frame).items():
                    if held is value:
                        code, pid = code_key(shown.frame.f_code), thread.pid if thread else None
                        return "frame", pid, len(_running(code, frames[index:])), code, name
        return None

    def _some_threads(self) -> Iterator[ThreadView]:
        for node in self._threads.nodes():
            yield from node.stack()
            yield from node.heap()[:_SEARCHED]

    def configure(self, entries: Iterable[Breakpoint]) -> None:
        before = {watch.entry.number for watch in self.active}
        known, self._known, self.active = self._known, {}, []
        for entry in entries:
            if entry.kind == "watch":
                _, _, owner = dict(entry.anchors).get("", _IN_MAIN)
                watch = known.get(entry.number) or Watch(entry, prepare(entry.what, owner))
                self._known[entry.number], watch.entry = watch, entry
                if entry.enabled:
                    self.active.append(watch)
                if entry.number not in before:
                    watch.text = None

    def settle(self) -> None:
        """Take the present values as the old ones."""
        self.changes()

    def changes(self) -> list[Change]:
        found = []
        for watch in self.active:
            newly_bound = watch.frame is None and self._follow_anchors(watch)
            try:
                value = self._value(watch)
                copy, watch.trouble = sample(value, [MAX_PARTS]), None
            except Exception as error:
                value = copy = _UNDEFINED
                watch.trouble = watch.trouble if watch.trouble is None else describe_error(error)
            if watch.text is None or copy != watch.sample:
                text = _UNDEFINED if copy is _UNDEFINED else self._evaluator.show(value)
                old, watch.text, watch.sample = watch.text, text, copy
                if old is not None and not newly_bound:
                    found.append(Change(watch, old, text))
        return found

    def report_useless(self) -> None:
        """As the program ends."""
        for watch in self.active:
            if watch.trouble:
                self._say(f"Watchpoint {watch.entry.number} could never be evaluated: {watch.trouble}.")

    def variables(self, watch: Watch) -> dict[str, Any]:
        """What a condition sees of a frame that only its anchors stand for."""
        found = {}
        for name in watch.holders:
            with suppress(KeyError):
                found[name] = watch.read(name)
        return found

    def _value(self, watch: Watch) -> Any:
        if (frame := watch.frame) is not None:
            variables = frame_locals.read(frame, None if watch.snippet.may_change else watch.snippet.names)
            return self._evaluator.within(watch.snippet, frame.f_globals, variables, frame.f_code)
        anchors = dict(watch.entry.anchors)
        _, module, _ = anchors.pop("", _IN_MAIN)
        variables = {name: watch.read(name) for name in anchors}
        return self._evaluator.within(watch.snippet, vars(sys.modules[module]), variables)

    def _follow_anchors(self, watch: Watch) -> bool:
        """True if a name has found a holder. A later call takes the place of one that has returned."""
        before = dict(watch.holders)
        for name, anchor in watch.entry.anchors:
            if name and (holder := self._holder(anchor)) is not None:
                watch.holders[name] = holder
        return any(before.get(name) is not holder for name, holder in watch.holders.items())

    def _holder(self, anchor: Anchor) -> object | None:
        """The frame that has the variable, or the object itself."""
        match anchor:
            case "object", address:
                return values.value_display.at(address)
        _, pid, depth, code, _ = anchor
        thread = self._threads.find(pid)
        frames = _running(code, self._frames.of(thread)) if thread is not None or pid is None else []
        return frames[-depth] if len(frames) >= depth else None


def _running(code: str, frames: Iterable[ShownFrame]) -> list[FrameType]:
    return [shown.frame for shown in frames if code_key(shown.frame.f_code) == code]


def _may_come_right(error: Exception, anchors: dict[str, Anchor]) -> bool:
    """Whether a later assignment could give the expression a value."""
    if isinstance(error, NameError):
        return error.name in anchors
    return isinstance(error, (AttributeError, LookupError)) and type(error).__module__ == "builtins"
