"""Reading the timeline in the program's process: the story of a motion, and pages for the engine."""

from __future__ import annotations

import marshal
from collections.abc import Iterable
from functools import partial
from itertools import chain, islice
from typing import Any, NamedTuple

from .pids import format_pid
from .records import Happening, Record
from .timeline import MAX_EVENTS, Entry, Timeline
from .timeline_text import STORY_LENGTH, happening

_STORY_KINDS = ("block", "queue", "resume", "send", "drop", "fail", "lost", "cancel", "slow")
_STORY_SEARCH = 2000
"""How far back the story looks for such events."""


class Page(NamedTuple):
    """Some entries. They stay bytes until wanted: as records, a full timeline takes seconds to send."""

    size: int
    entries: bytes
    """The fields of each `PlainEntry`, newest first."""
    names: bytes
    """Of the threads that they mention, by pid."""
    pauses: tuple[tuple[float, float], ...]
    """As `Timeline.pauses`."""


class LastPage(Record):
    """The whole timeline of a process that is about to exit."""

    node: int
    page: Page


class TimelineReader:
    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self._told = 0

    def page(self, skip: int = 0, count: int = MAX_EVENTS) -> Page:
        """The `count` entries before the newest `skip`."""
        entries = [_plain(entry) for entry in self._newest(skip, count)]
        names, pauses = self._names(entries), tuple(self._timeline.pauses)
        return Page(len(entries), marshal.dumps(entries), marshal.dumps(names), pauses)

    def story(self) -> tuple[tuple[Happening, ...], int]:
        """What is worth telling since it was last asked, and how many events came before that."""
        told, self._told = self._told, self._timeline.epoch
        news: list[tuple[Any, ...]] = []
        untold = 0
        for entry in map(Entry._make, self._newest(0, _STORY_SEARCH)):
            if entry.number <= told:
                break
            if len(news) == STORY_LENGTH:
                untold = entry.number - told
                break
            if entry.kind in _STORY_KINDS:
                news.append(entry)
        return self._in_words(news), untold

    def latest(self, count: int) -> tuple[Happening, ...]:
        return self._in_words(self._newest(0, count))

    def discount(self, seconds: float) -> None:
        """A stop of this length is over."""
        self._timeline.discount(seconds)

    def _in_words(self, newest_first: list[tuple[Any, ...]]) -> tuple[Happening, ...]:
        entries = [_plain(entry) for entry in reversed(newest_first)]
        names, (_, idle) = self._names(entries), self._timeline.pauses[-1]
        return tuple(happening(fields, names, fields[1] - idle) for fields in entries)

    def _newest(self, skip: int, count: int) -> list[tuple[Any, ...]]:
        # Other OS threads append. None can meanwhile, as the iterator is made and used up in one call of C.
        return list(islice(chain.from_iterable(map(reversed, [self._timeline.entries])), skip, skip + count))

    def _names(self, entries: Iterable[tuple[Any, ...]]) -> dict[str, str]:
        names = self._timeline.names
        keys = {key for entry in entries for key in (entry[3:5], entry[7])} if names else ()
        return {format_pid(*key): name for key in keys if (name := names.get(key)) is not None}


def _plain(entry: tuple[Any, ...]) -> tuple[Any, ...]:
    """The fields of an `Entry` as those of a `PlainEntry`."""
    number, time, kind, node, thread_id, place, detail, cause = entry
    message = None
    if type(cause) is int:
        cause = node, cause
    elif type(cause) is partial:
        message, cause = tuple(vars(cause()).values()), None
    if type(detail) is partial:
        message, detail = tuple(vars(detail()).values()), None
    elif type(detail) is tuple:
        detail = " ".join(map(str, detail))
    elif detail is not None and type(detail) not in (str, int):
        detail = "".join([str(detail), ""])  # a subclass of `str` cannot be sent
    return number, time, kind, node, thread_id, place, detail, cause and cause[:2], message
