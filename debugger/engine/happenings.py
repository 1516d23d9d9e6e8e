"""What has happened since the last stop, gathered from every agent to be told at the next."""

from __future__ import annotations

from collections.abc import Iterable

from ..records import Happening, Record, Untold
from ..timeline_text import STORY_LENGTH


class Happenings:
    def __init__(self) -> None:
        self._story: list[Happening] = []
        self._untold = 0

    def add(self, story: Iterable[Happening], untold: int) -> None:
        self._story += story
        self._untold += untold

    def take(self) -> list[Record]:
        """The latest few in order of time, after a count of the rest."""
        story = sorted(self._story, key=lambda happening: happening.time)
        untold = self._untold + max(len(story) - STORY_LENGTH, 0)
        self._story, self._untold = [], 0
        return [*([Untold(untold)] if untold else []), *story[-STORY_LENGTH:]]
