"""Reporting the calls that `catch touch` and `catch reply` stop at. They are wrapped only meanwhile."""

from __future__ import annotations

from collections.abc import Callable, Set
from sys import _getframe
from typing import Any, NamedTuple

from ..values import brief
from .base import EventKind, Host, RuntimeEvent
from .patches import Patches, hide_frame
from .resources import Resources


class Operation(NamedTuple):
    owner: type
    method: str
    noun: str
    is_ready: Callable[[Any], bool] | None = None
    """A touch has this, and a reply does not."""


class Operations:
    def __init__(self, host: Host, resources: Resources) -> None:
        self._host, self._resources = host, resources
        self._known: list[Operation] = []
        self._patches = Patches()
        self.wanted: Set[EventKind] = frozenset()
        """Of all the events that come on demand."""

    def add(self, *operations: Operation) -> None:
        self._known += operations
        self._patch()

    def listen(self, kinds: Set[EventKind]) -> None:
        changed, self.wanted = kinds ^ self.wanted, kinds
        if "touched" in changed or "replied" in changed:
            self._patch()

    def clear(self) -> None:
        self.listen(frozenset())
        self._known.clear()

    def _patch(self) -> None:
        self._patches.undo()
        for operation in self._known:
            if ("replied" if operation.is_ready is None else "touched") in self.wanted:
                self._patches.wrap(operation.owner, operation.method, self._reporting(operation))

    def _reporting(self, operation: Operation) -> Callable[[Any], Callable[..., Any]]:
        def make(original: Callable[..., Any]) -> Callable[..., Any]:
            def call(target: object, /, *args: Any, **named: Any) -> Any:
                frame = _getframe(1)
                if frame.f_back and frame.f_code.co_name in ("__exit__", "__aexit__"):
                    frame = frame.f_back
                if self._host.code.place(frame) is not None and not self._host.in_agent():
                    self._report(operation, target, args, frame)
                try:
                    return original(target, *args, **named)
                except BaseException as error:
                    hide_frame(error)
                    raise

            return call

        return make

    def _report(self, operation: Operation, target: Any, args: tuple[Any, ...], frame: Any) -> None:
        def describe() -> tuple[str, dict[str, Any]]:
            thread = self._host.thread_for(target)
            name = thread.title if thread else self._resources.named(target, operation.noun, [frame])
            if operation.is_ready is not None:
                ready = operation.is_ready(target)
                return f"touches {name}, {'which is ready' if ready else 'to wait'}", {
                    "source": target,
                    "ready": ready,
                }
            shown = ", ".join(brief(arg, 60) for arg in args[:1])
            return f"calls {operation.method}({shown}) of {name}", {
                "channel": target,
                "value": next(iter(args), None),
            }

        if (node := self._host.running_node()) is not None:
            kind: EventKind = "replied" if operation.is_ready is None else "touched"
            self._host.report(RuntimeEvent(kind, node, node.top(), describe))
