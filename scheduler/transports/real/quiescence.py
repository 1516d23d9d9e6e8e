"""How node 0 learns that the whole cluster is quiet.

It asks every node for its counts of messages, and a node answers only once it has nothing to do or wait
for. If both ends of every link then agree, no message is in flight. So nobody polls, and a node that is
busy, asleep or held by a debugger simply delays the verdict.
"""

from __future__ import annotations

from collections.abc import Mapping
from math import inf

from .link import PeerLink

Counts = dict[int, tuple[int, int, int]]
"""For each peer: its creation, and the messages sent to it and received from it."""

_FIRST_PAUSE, _LONGEST_PAUSE = 0.0002, 0.05


def count(links: Mapping[int, PeerLink]) -> Counts:
    return {peer: (link.creation, link.sent, link.received) for peer, link in links.items()}


class QuiescenceDetector:
    def __init__(self) -> None:
        self.number = 0
        self.answers: dict[int, Counts] = {}
        self.due = -inf  # when to ask; infinity while answers are awaited
        self._pause = _FIRST_PAUSE

    def reset(self) -> None:
        """Disregard what was asked so far, and ask again at once."""
        self.number += 1
        self.due, self._pause = -inf, _FIRST_PAUSE

    def begin(self) -> None:
        self.number += 1
        self.answers, self.due = {}, inf

    def note(self, peer: int, number: int, counts: Counts) -> None:
        if number == self.number:
            self.answers[peer] = counts

    def is_complete(self, links: Mapping[int, PeerLink]) -> bool:
        return self.due == inf and self.answers.keys() >= links.keys()

    def balances(self, links: Mapping[int, PeerLink], creations: list[int]) -> bool:
        counts = {peer: self.answers[peer] for peer in links} | {0: count(links)}
        return all(
            len(own) == len(links)
            and all(
                peer in counts and counts[peer].get(index) == (creations[index], received, sent)
                for peer, (_, sent, received) in own.items()
            )
            for index, own in counts.items()
        )

    def postpone(self, now: float) -> None:
        self.due = now + self._pause
        self._pause = min(2 * self._pause, _LONGEST_PAUSE)
