"""Watchpoints: a value is sampled at every point, and a change is laid to whoever ran since the last one."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from types import FrameType
from typing import Any

from ....scheduler import view
from ....scheduler.kernel.thread import Thread
from ....scheduler.primitives.channel import Channel
from ....scheduler.primitives.objects import Concurrent
from ...records import Breakpoint, CommandError, Focus
from ..inspection.evaluation import Evaluator, Snippet, describe_error, prepare
from ..inspection.frames import World, label_of
from ..inspection.values import Shower, container_base, fields
from ..tracing import frame_locals
from ..tracing.codemap import code_key

MAX_PARTS = 10_000
"""How many items and fields of a value are compared. Past that, only a change of length shows."""
_UNDEFINED = "<undefined>"
_ATOMS = frozenset({type(None), bool, int, str, bytes, complex})

Anchor = tuple[Any, ...]
"""How another execution finds a name's value: ("object", node, number), ("frame", pid, depth, code, name)
or ("module", name). A frame that has not begun there yet cannot serve, so the oldest holder is chosen."""


@dataclass
class Watch:
    entry: Breakpoint
    snippet: Snippet
    getters: dict[str, Callable[[], Any]] = field(default_factory=dict)
    frame: FrameType | None = None
    """The frame that it was set in, if that was in this execution."""
    sample: Any = None
    text: str | None = None


def _sample(value: Any, budget: list[int], depth: int = 0) -> Any:
    """A copy that compares equal while the value is unchanged, and runs none of the program's code."""
    kind = type(value)
    budget[0] -= 1
    if kind in _ATOMS:
        return kind, value
    if kind in (float, bytearray):
        return repr(value)
    if budget[0] < 0 or depth > 6 or (depth and issubclass(kind, Concurrent)) or callable(value):
        return id(value)
    base = container_base(kind)
    parts: Iterable[Any]
    if base is not None:
        size, parts = base.__len__(value), dict.items(value) if base is dict else base.__iter__(value)
    elif issubclass(kind, Channel):
        size, parts = id(value), view.contents(value)
    elif issubclass(kind, Thread):
        size, parts = id(value), view.outcome(value)[:1]
    elif found := fields(value):
        size, parts = id(value), found
    else:
        return _Opaque(value)
    return kind, size, [_sample(part, budget, depth + 1) for part in islice(parts, max(budget[0], 0))]


class _Opaque:
    """A value of a type written in C, such as a Decimal: the same if it is identical or plainly equal."""

    def __init__(self, value: object) -> None:
        self.value = value

    def __eq__(self, other: object) -> bool:
        try:
            return isinstance(other, _Opaque) and (
                self.value is other.value or (self.value == other.value) is True
            )
        except Exception:
            return False


class Watches:
    def __init__(self, world: World, evaluator: Evaluator) -> None:
        self._world, self._evaluator = world, evaluator
        self._show = Shower(own_reprs=True)
        self._known: dict[int, Watch] = {}
        self.active: list[Watch] = []

    def bind(self, number: int, focus: Focus, text: str) -> tuple[tuple[str, Anchor], ...]:
        """Tie a new watch to a frame, and return the anchors of the names that it takes from there."""
        snippet, shown = prepare(text), self._world.selected(focus)
        watch = Watch(Breakpoint(number, "watch", text), snippet, frame=shown.frame if shown else None)
        module = shown.frame.f_globals.get("__name__", "__main__") if shown else "__main__"
        anchors: list[tuple[str, Anchor]] = [("", ("module", module))]
        if shown is not None and shown.frame.f_code.co_name != "<module>":
            code, variables = shown.frame.f_code, shown.variables()
            depth = len(self._world.at(focus)) - focus.frame
            for name in snippet.names & {*code.co_varnames, *code.co_cellvars, *code.co_freevars, *variables}:
                own = "frame", focus.thread, depth, code_key(code), name
                anchors.append((name, self._anchor(variables.get(name), name != text.strip()) or own))
        try:
            self._value(watch)
        except NameError as error:
            if error.name not in dict(anchors):
                raise CommandError(describe_error(error)) from None
        except Exception as error:
            if not isinstance(error, (AttributeError, LookupError)) or type(error).__module__ != "builtins":
                raise CommandError(describe_error(error)) from None
        self._known[number] = watch
        return tuple(anchors)

    def _anchor(self, value: Any, for_its_parts: bool) -> Anchor | None:
        if not for_its_parts or type(value) in _ATOMS:
            return None
        if issubclass(type(value), Concurrent) or view.is_remote(value):
            _, node, _, number = view.address(value)
            return "object", node, number
        for thread in [None, *sorted(self._threads(), key=lambda thread: thread.id)]:
            for depth, shown in enumerate(reversed(self._world.frames(thread)), 1):
                for name, held in frame_locals.read(shown.frame).items():
                    if held is value:
                        return "frame", thread and label_of(thread), depth, code_key(shown.frame.f_code), name
        return None

    def _threads(self) -> Iterator[Thread]:
        for node in self._world.nodes():
            yield from view.stack(node)
            yield from islice(view.heap(node), 100)

    def configure(self, entries: Iterable[Breakpoint]) -> None:
        before = {watch.entry.number for watch in self.active}
        known, self._known, self.active = self._known, {}, []
        for entry in entries:
            if entry.kind == "watch":
                watch = self._known[entry.number] = known.get(entry.number) or Watch(
                    entry, prepare(entry.what)
                )
                watch.entry = entry
                if entry.enabled:
                    self.active.append(watch)
                if entry.number not in before:
                    watch.text = None

    def settle(self) -> None:
        """Take the present values as the old ones."""
        for _ in self.changes():
            pass

    def are_unchanged(self) -> bool:
        """A quick look, which leaves all that is unusual to `changes`."""
        try:
            for watch in self.active:
                if watch.text is None or (watch.frame is None and len(watch.entry.anchors) > 1):
                    return False
                if _sample(self._value(watch), [MAX_PARTS]) != watch.sample:
                    return False
        except Exception:
            return False
        return True

    def changes(self) -> Iterator[tuple[Breakpoint, str, str, FrameType | None]]:
        """Each watch whose value has changed, with the old text, the new one and its frame."""
        for watch in self.active:
            newly_bound = watch.frame is None and self._follow_anchors(watch)
            try:
                value = self._value(watch)
                sample = _sample(value, [MAX_PARTS])
            except Exception:
                value = sample = _UNDEFINED
            if watch.text is None or sample != watch.sample:
                with self._evaluator.frozen():
                    text = _UNDEFINED if sample is _UNDEFINED else self._show(value)
                old, watch.text, watch.sample = watch.text, text, sample
                if old is not None and not newly_bound:
                    yield watch.entry, old, text, watch.frame

    def unfiltered(self, entry: Breakpoint) -> Breakpoint:
        """A watch's filters are about the writer, not about the thread that is running when it is noticed."""
        return replace(entry, thread=None, node=None)

    def variables(self, entry: Breakpoint) -> dict[str, Any]:
        """What a condition sees of a frame that only its anchors stand for."""
        found = {}
        for name, getter in self._known[entry.number].getters.items():
            with suppress(KeyError):
                found[name] = getter()
        return found

    def _value(self, watch: Watch) -> Any:
        if watch.frame is not None:
            return self._evaluator.within(
                watch.snippet, watch.frame.f_globals, frame_locals.read(watch.frame)
            )
        anchors = dict(watch.entry.anchors)
        module = sys.modules[anchors.pop("", ("", "__main__"))[1]]
        return self._evaluator.within(
            watch.snippet, vars(module), {name: watch.getters[name]() for name in anchors}
        )

    def _follow_anchors(self, watch: Watch) -> bool:
        bound = len(watch.getters)
        for name, anchor in watch.entry.anchors:
            if name and name not in watch.getters and (getter := self._getter(anchor)) is not None:
                watch.getters[name] = getter
        return len(watch.getters) > bound

    def _getter(self, anchor: Anchor) -> Callable[[], Any] | None:
        if anchor[0] == "object":
            node = self._world.node(anchor[1])
            found = None if node is None else view.object_at(node, anchor[2])
            return None if found is None else lambda: found
        _, pid, depth, code, name = anchor
        thread = self._world.find(pid)
        frames = self._world.frames(thread) if thread is not None or pid is None else []
        if len(frames) < depth or code_key((frame := frames[-depth].frame).f_code) != code:
            return None
        return lambda: frame_locals.read(frame)[name]
