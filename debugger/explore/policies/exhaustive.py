"""Every schedule exactly once: the default, then those with one pick out of turn, then two, and so on."""

from __future__ import annotations

from array import array
from collections import deque
from collections.abc import Iterator, Sequence

Picks = dict[int, int]


class ScheduleTree:
    """Yields the picks of each schedule after the default one. Tell it each run's widths with `grow`.

    A run's widths are the numbers of choices at its decisions. The trees of `share` 0 to `shares - 1` split
    the schedules among them.
    """

    def __init__(self, widths: Sequence[int], share: int = 0, shares: int = 1) -> None:
        self.pending = 0
        """How many schedules are known and not yet yielded, if this tree has them all."""
        self._parents: deque[tuple[Picks, array[int]]] = deque()
        self._planned = array("I")  # the widths that the last schedule to be yielded must begin with
        self._share, self._shares = share, shares
        self.grow({}, widths)

    def grow(self, picks: Picks, widths: Sequence[int]) -> bool:
        """False if the run did not follow its plan, and so was some other schedule than the one yielded."""
        seen, planned = array("I", widths), len(self._planned)
        if seen[:planned] != self._planned:
            return False
        if later := seen[planned:]:
            self._parents.append((picks, seen))
            self.pending += sum(later) - len(later)
        return True

    def __iter__(self) -> Iterator[Picks]:
        while self._parents:
            picks, widths = self._parents.popleft()
            for decision in range(max(picks, default=-1) + 1, len(widths)):
                self._planned = widths[: decision + 1]
                for pick in range(1, widths[decision]):
                    self.pending -= 1
                    if picks or (decision + pick) % self._shares == self._share:
                        yield {**picks, decision: pick}
