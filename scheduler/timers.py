"""A node's timers: at most one for each blocked thread."""

from __future__ import annotations

from collections.abc import Iterator
from heapq import heapify, heappop, heappush
from math import inf
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .thread import Thread

Timer = tuple[float, int, "Thread"]


class Timers:
    """A heap of (deadline, order, thread). An entry counts only while its thread still points at it."""

    __slots__ = ("_heap", "_order", "daemons", "live")

    def __init__(self) -> None:
        self._heap: list[Timer] = []
        self._order = 0
        self.live = 0
        self.daemons = 0

    def set(self, thread: Thread, deadline: float) -> None:
        if deadline == inf:
            return
        heap = self._heap
        if len(heap) > 2 * self.live + 64:
            heap[:] = [timer for timer in heap if timer[2]._timer is timer]
            heapify(heap)
        self._order += 1
        timer = deadline, self._order, thread
        heappush(heap, timer)  # first, for it may be what exceeds the recursion limit
        thread._timer = timer
        self.live += 1
        if thread._ties is not None and thread._ties.daemon:
            self.daemons += 1

    def cancel(self, thread: Thread) -> None:
        if self._heap[-1] is thread._timer:
            self._heap.pop()
        thread._timer = None
        self.live -= 1
        if thread._ties is not None and thread._ties.daemon:
            self.daemons -= 1

    def earliest(self) -> float:
        """The next deadline, or infinity."""
        heap = self._heap
        while heap and heap[0][2]._timer is not heap[0]:
            heappop(heap)
        return heap[0][0] if heap else inf

    def first_due(self, now: float) -> Thread | None:
        return self._heap[0][2] if self.earliest() <= now else None

    def __iter__(self) -> Iterator[Timer]:
        """The timers, soonest first, at a cost that grows only with how many are read."""
        heap = self._heap
        frontier = [(heap[0], 0)] if heap else []
        while frontier:
            timer, index = heappop(frontier)
            if timer[2]._timer is timer:
                yield timer
            for child in range(2 * index + 1, min(2 * index + 3, len(heap))):
                heappush(frontier, (heap[child], child))
