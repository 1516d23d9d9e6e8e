"""A node's timers: at most one for each blocked thread."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Iterator
from heapq import heappop, heappush
from math import inf
from typing import Any

from .thread import Thread


class Timers:
    """Threads by deadline, and a heap of the deadlines. Those of one deadline keep the order of setting.

    A heap of plain floats is twice as quick as one of tuples, and has nothing for Python to collect.
    """

    __slots__ = ("_heap", "_threads", "daemons", "live")

    def __init__(self) -> None:
        self._heap: list[float] = []  # it may have deadlines that were cancelled, and some twice
        self._threads: dict[float, Any] = {}  # a thread, or an OrderedDict of several by id
        self.live = 0
        self.daemons = 0

    def set(self, thread: Thread, deadline: float) -> None:
        others = self._threads.get(deadline)
        if others is None:
            if deadline == inf:
                return
            if len(self._heap) > 2 * len(self._threads) + 64:
                self._heap = sorted(self._threads)
            heappush(self._heap, deadline)  # first, for it may be what exceeds the recursion limit
            self._threads[deadline] = thread
        elif type(others) is OrderedDict:
            others[thread._id] = thread
        else:
            self._threads[deadline] = several = OrderedDict()
            several[others._id], several[thread._id] = others, thread
        thread._timer = deadline
        self.live += 1
        if thread._extras is not None and thread._extras.daemon:
            self.daemons += 1

    def cancel(self, thread: Thread) -> None:
        deadline: Any = thread._timer
        several = self._threads[deadline]
        if several is thread or len(several) == 1:
            del self._threads[deadline]
            if self._heap[-1] == deadline:
                self._heap.pop()
        else:
            del several[thread._id]
        thread._timer = None
        self.live -= 1
        if thread._extras is not None and thread._extras.daemon:
            self.daemons -= 1

    def earliest(self) -> float:
        """The next deadline, or infinity."""
        heap = self._heap
        while heap and heap[0] not in self._threads:
            heappop(heap)
        return heap[0] if heap else inf

    def first_due(self, now: float) -> Thread | None:
        deadline = self.earliest()
        if deadline > now:
            return None
        found = self._threads[deadline]
        first: Thread = next(iter(found.values())) if type(found) is OrderedDict else found
        return first

    def __iter__(self) -> Iterator[tuple[float, Thread]]:
        """Deadlines and threads, soonest first, at a cost that grows only with how many are read."""
        last = None
        for deadline in sorted(self._heap) if len(self._heap) < 16 else _ascending(self._heap):
            if deadline != last and (found := self._threads.get(last := deadline)) is not None:
                for thread in found.values() if type(found) is OrderedDict else (found,):
                    yield deadline, thread


def _ascending(heap: list[float]) -> Iterator[float]:
    frontier = [(heap[0], 0)]
    while frontier:
        deadline, index = heappop(frontier)
        yield deadline
        for child in range(2 * index + 1, min(2 * index + 3, len(heap))):
            heappush(frontier, (heap[child], child))
