"""How pids, futures, channels and concurrent objects are shown."""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable
from dataclasses import is_dataclass
from typing import Any

from ....scheduler import view
from ...values import OwnValues
from .context import RunContext


class StackthreadsValues(OwnValues):
    def __init__(self, context: RunContext) -> None:
        self._context = context

    def show(self, value: Any, inner: Callable[[object], str], in_full: bool) -> str | None:
        kind = type(value)
        if kind is view.Pid:
            return f"{value} (stale)" if in_full and self._is_stale(value) else repr(value)
        if kind is view.Down:
            return f"Down(pid={value.pid}, reason={value.reason!r}, error={inner(value.error)})"
        if issubclass(kind, view.Future):
            ended, result, error = view.outcome(value)
            state = "pending" if not ended else f"done: {inner(result)}" if error is None else inner(error)
            return f"<Future {value.pid} {state}>"
        return repr(value) if issubclass(kind, (view.Thread, view.Channel)) or view.is_remote(value) else None

    def _is_stale(self, pid: view.Pid) -> bool:
        """Whether its node has been lost or restarted since."""
        anchor = self._context.anchor
        creations = [] if anchor is None else view.creations(anchor)
        return pid.node is not None and pid.node < len(creations) and creations[pid.node] != pid.creation

    def title(self, value: Any) -> str | None:
        kind = type(value)
        is_plain = issubclass(kind, view.Concurrent) and kind.__repr__ is view.Concurrent.__repr__
        return view.object_name(value) if is_plain else None

    def hides_fields_of(self, kind: type) -> bool:
        is_ours = str(kind.__module__).startswith("stackthreads.scheduler")
        return is_ours and not (is_dataclass(kind) or kind is view.Down or issubclass(kind, BaseException))

    def contents(self, value: Any) -> Collection[Any] | dict[str, Any] | None:
        if issubclass(type(value), view.Channel):
            return view.contents(value)
        if issubclass(type(value), view.Thread):
            ended, result, error = view.outcome(value)
            return {} if not ended else {"result": result} if error is None else {"error": error}
        return None

    def original(self, value: Any) -> object:
        if not view.is_remote(value):
            return value
        address, anchor = view.address(value), self._context.anchor
        node = None if anchor is None else view.node_at(anchor, address.node)
        found = view.object_at(node, address.number) if node and node.creation == address.creation else None
        return value if found is None else found

    def address(self, value: Any) -> Hashable:
        if not (issubclass(type(value), view.Concurrent) or view.is_remote(value)):
            return None
        address = view.address(value)
        return address.node, address.number

    def at(self, address: Any) -> object:
        (index, number), anchor = address, self._context.anchor
        node = None if anchor is None else view.node_at(anchor, index)
        return None if node is None else view.object_at(node, number)
