"""The timeline as the engine sees it: the events of every process, also of those that have exited."""

from __future__ import annotations

import bisect
import heapq
import marshal
from collections.abc import Callable, Iterable, Iterator
from itertools import count
from operator import itemgetter
from typing import Any

from .records import Happening
from .timeline_reader import LastPage, Page
from .timeline_text import happening

Pager = Callable[[int, int], Page]
"""`TimelineReader.page` of a living process."""

_FIRST_PAGE = 128


class EventLog:
    """That of one run."""

    def __init__(self) -> None:
        self._last_pages: list[LastPage] = []
        self._names: dict[str, str] = {}

    def keep(self, last: LastPage) -> None:
        earlier = [page for page in self._last_pages if page.node or last.node]  # node 0 has only one process
        self._last_pages = [*earlier, last]

    def newest_first(self, living: dict[int, Pager]) -> Iterator[Happening]:
        """It fetches and decodes only as far as it is read. `living` is by node."""
        sources: list[tuple[int, Iterable[Page]]] = [(node, _pages(pager)) for node, pager in living.items()]
        # While going back, the process that has exited is the future of the one that lives.
        sources += [(last.node, [last.page]) for last in self._last_pages if last.node or 0 not in living]
        pauses: list[tuple[float, float]] = []
        streams = [self._entries(pages, pauses) for _, pages in sorted(sources, key=itemgetter(0))]
        for fields in heapq.merge(*streams, key=itemgetter(1), reverse=True):
            time = fields[1]
            # The processes stop together, so the pauses of the first serve for all.
            later = max(bisect.bisect_right(pauses, time, key=itemgetter(0)), 1)
            elapsed = time - pauses[later - 1][1]
            if later < len(pauses):
                elapsed = min(elapsed, pauses[later][0] - pauses[later][1])
            yield happening(fields, self._names, max(elapsed, 0.0))

    def _entries(self, pages: Iterable[Page], pauses: list[tuple[float, float]]) -> Iterator[tuple[Any, ...]]:
        oldest = None
        for page in pages:
            pauses += () if pauses else page.pauses
            self._names.update(marshal.loads(page.names))
            entries = marshal.loads(page.entries)
            # What a running process adds pushes entries of one page into the next.
            yield from entries[entries.index(oldest) + 1 :] if oldest in entries else entries
            oldest = entries[-1] if entries else oldest


def _pages(pager: Pager) -> Iterator[Page]:
    skip = 0
    for turn in count():
        size = _FIRST_PAGE * 4**turn
        page = pager(skip, size)
        yield page
        if page.size < size:
            return
        skip += size
