"""The nodes and threads of this process, whichever runtimes they belong to."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from types import FrameType

from ...pids import parse_pid, thread_id_of
from ...records import CommandError
from ...runtimes.base import NodeView, Runtime, ThreadView
from ...runtimes.frames import outward


class ThreadTable:
    def __init__(self, home: int) -> None:
        self.runtimes: list[Runtime] = []
        """Where two claim a node, the earlier has it."""
        self.home = home
        """The node that this process was started for."""

    def nodes(self) -> list[NodeView]:
        found = {node.index: node for runtime in reversed(self.runtimes) for node in runtime.nodes()}
        return [found[index] for index in sorted(found)]

    def node(self, index: int) -> NodeView | None:
        return next(self._nodes_at(index), None)

    def _nodes_at(self, index: int) -> Iterator[NodeView]:
        return (node for runtime in self.runtimes for node in runtime.nodes() if node.index == index)

    def running_node(self) -> NodeView | None:
        for runtime in self.runtimes:
            if (node := runtime.running_node()) is not None:
                return node
        return None

    def top(self) -> ThreadView | None:
        """The thread that this OS thread is running."""
        node = self.running_node()
        return None if node is None else node.top()

    def top_pid(self) -> str | None:
        return None if (thread := self.top()) is None else thread.pid

    def find(self, pid: str | None) -> ThreadView | None:
        if pid is None:
            return None
        index, number, serial = parse_pid(pid)
        found = (node.find(thread_id_of(number, serial)) for node in self._nodes_at(index))
        return next((thread for thread in found if thread is not None), None)

    def thread_for(self, value: object) -> ThreadView | None:
        return next(filter(None, (runtime.thread_for(value) for runtime in self.runtimes)), None)

    def named(self, name: str) -> list[ThreadView]:
        threads = (t for node in self.nodes() for part in (node.stack(), node.heap()) for t in part)
        ended = (thread for node in self.nodes() for thread in reversed(node.ended()))
        return [t for t in threads if t.name == name] or [t for t in ended if t.name == name][:1]

    def running_frames(self) -> Iterator[FrameType]:
        """Every frame that is in the middle of a call, in any OS thread."""
        for innermost in sys._current_frames().values():
            yield from outward(innermost)
        for runtime in self.runtimes:
            yield from runtime.parked_frames()

    def frozen(self, node: NodeView | None = None) -> AbstractContextManager[object]:
        for runtime in self.runtimes:
            if (freezer := runtime.frozen(node)) is not None:
                return freezer
        return nullcontext()

    @property
    def agents(self) -> int:
        return max((runtime.agents for runtime in self.runtimes), default=1)


def no_such_thread(pid: str) -> CommandError:
    return CommandError(f"there is no thread {pid}: it has ended, or was lost, or has not begun")
