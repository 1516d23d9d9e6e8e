"""Bringing a failing schedule as close to the default one as the failure allows."""

from __future__ import annotations

from collections.abc import Iterator
from time import monotonic

from .holds import HoldPolicy, HoldRecorder, Holds
from .policies.base import SearchPolicy
from .policies.replay import Replay
from .target import SearchTarget
from .trial import FailingRun, Outcome, Trial

_MAX_RUNS = 3000
_LONE_HOLDS = 40


def shrink(target: SearchTarget, failing: FailingRun, seconds: float) -> FailingRun:
    """A run with the same failure and as few and short holds as could be found in `seconds`."""
    shrinker = _Shrinker(target, failing, monotonic() + seconds)
    if shrinker.improves(Replay(failing.picks)):
        shrinker.shrink()
    return shrinker.best


def _size(holds: Holds) -> tuple[int, int]:
    return len(holds), sum(holds.values())


class _Shrinker:
    def __init__(self, target: SearchTarget, failing: FailingRun, deadline: float) -> None:
        self.best = failing
        self._holds: Holds = {}
        self._size: tuple[float, float] = float("inf"), 0
        self._target = target
        self._deadline = deadline
        self._runs = 0
        self._long = 2 * max(failing.picks, default=0) + 20  # a hold that lasts for as long as it can matter

    def improves(self, policy: SearchPolicy) -> bool:
        """Run once, and keep the run if it fails in the same way with less out of turn."""
        if self._spent():
            return False
        self._runs += 1

        def job() -> tuple[Outcome, Holds]:
            recorder = HoldRecorder(policy)
            return Trial(self._target, recorder).run(self.best.random_seed), recorder.holds

        outcome, holds = self._target.afresh(job)
        if outcome.failure != self.best.failure or _size(holds) >= self._size:
            return False
        self.best, self._holds, self._size = self.best._replace(picks=outcome.picks), holds, _size(holds)
        return True

    def shrink(self) -> None:
        self.improves(Replay({}))
        self._cut_tail()
        before = None
        while before != self._size and not self._spent():
            before = self._size
            longest = sorted(self._holds, key=self._holds.__getitem__, reverse=True)[:_LONE_HOLDS]
            if len(longest) > 1:
                any(self.improves(HoldPolicy({key: self._long})) for key in longest)
            self._drop_holds()
            self._shorten_holds()
            if before == self._size and len(self._holds) > 1:
                any(self.improves(HoldPolicy(holds)) for holds in self._trades())

    def _spent(self) -> bool:
        return self._runs >= _MAX_RUNS or monotonic() > self._deadline

    def _cut_tail(self) -> None:
        """What comes after the fault is set off need not be out of turn at all."""
        picks = list(self.best.picks.items())
        low, high = 0, len(picks)
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (low, middle) if self.improves(Replay(dict(picks[:middle]))) else (middle, high)

    def _drop_holds(self) -> None:
        """Try without each half of the holds, then without each quarter, and so on."""
        span = len(self._holds)
        while span > 1:
            span = (span + 1) // 2
            start = 0
            while start < len(self._holds) and not self._spent():
                items = list(self._holds.items())
                rest = dict(items[:start] + items[start + span :])
                # With less in the way, the others may have to last longer to have the same effect.
                longer = {key: 2 * times + 1 for key, times in rest.items()}
                tries = rest, longer, dict.fromkeys(rest, self._long)
                if not any(self.improves(HoldPolicy(holds)) for holds in tries):
                    start += span

    def _shorten_holds(self) -> None:
        for key in list(self._holds):
            low = 0
            while (high := self._holds.get(key, 0)) - low > 1 and not self._spent():
                middle = (low + high) // 2
                if not self.improves(HoldPolicy({**self._holds, key: middle})):
                    low = middle

    def _trades(self) -> Iterator[Holds]:
        """Each way to drop one hold and make up for it by changing the length of another."""
        items = list(self._holds.items())[:12]
        for dropped, _ in items:
            for key, times in items:
                for length in (times - 1, times + 1, times + 2, self._long) if key != dropped else ():
                    changed = {**self._holds, key: length}
                    yield {other: n for other, n in changed.items() if other != dropped and n}
