"""Checkpoints: forked copies of the program that stand still until the engine has one revived."""

from __future__ import annotations

import _signal as signal  # type: ignore[import-not-found]  # `signal` would call a handler's repr
import os
import resource
import time
from collections import deque
from collections.abc import Collection
from contextlib import suppress
from types import FrameType

from ...boundary import descriptors, shared_memory
from ...boundary.interception import Interception
from ...boundary.jobs import Offloading
from ...boundary.record import CAPACITY
from ...boundary.recorder import Recorder
from ...runtimes.base import StopClock
from ...runtimes.frames import outward
from ...source.places import DEBUGGER_FOLDER
from ..forking import fork_beside_idle_threads, fork_unnoticed, is_alone
from ..tracing.codemap import CodeMap
from .asyncio_state import keeping_loop
from .ticker import Ticker

_LEAST_SECONDS = 0.02
_OVERHEAD = 20
"""The program runs at least this many times as long as a checkpoint takes, between two of them.

A checkpoint takes about 4 ms, and the first step back runs half a stretch again, which must fit in 100 ms.
"""
_LARGE_SECONDS = 0.0025
"""A heap is large if a fork takes this much processor time. A step would notice, so stops do not count."""
_FAULT_SECONDS = 1e-6
"""After a fork the program pays this for each page that it first writes. On a large heap that is most."""
_FORKS_IN_TICK = 80
"""The timer waits for this many times the processor time of a fork, whatever else the machine does."""
_PARTS = 8
_RETRIES_IN_TICK = 8
_SHORTEST_TICK = 30e-6
_MACHINERY = DEBUGGER_FOLDER, "<frozen importlib"


def _faults() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt


class Checkpoints:
    def __init__(
        self,
        recorder: Recorder,
        offloading: Offloading,
        interception: Interception,
        codemap: CodeMap,
        clock: StopClock,
    ) -> None:
        self._recorder, self._offloading, self._interception = recorder, offloading, interception
        self._codemap, self._clock, self.ticker = codemap, clock, Ticker()
        self.taken = 0
        self._due = self._last = self._stood = 0.0
        self._faults = self._recorded = 0
        self._is_large = False
        self._tick = 2 * _LEAST_SECONDS
        self._ticks: list[float] = []  # in a copy: the waits that are left
        # The quickest of these counts: one slow fork would leave a long stretch for a step back to run again.
        self._costs: deque[float] = deque(maxlen=3)
        self._mask: set[int] = set()
        self._on_child: int | None = None

    @property
    def due(self) -> bool:
        return time.monotonic() >= self._due and self.is_affordable

    @property
    def is_affordable(self) -> bool:
        """Whether the program has run for long enough since the last, or the record is about to lose it."""
        cost, since = min(self._costs, default=0), time.monotonic() - self._last
        if self._is_large:
            since -= self._clock.stopped() - self._stood
            cost = max(cost, _FAULT_SECONDS * (_faults() - self._faults))
        return since >= _OVERHEAD * cost or self._position() - self._recorded > CAPACITY // 4

    def _position(self) -> int:
        return 0 if self._recorder.main is None else self._recorder.main.position

    def possible(self) -> bool:
        """A copy would lack the program's OS threads, and a handler of SIGCHLD would hear of the fork."""
        self._due = max(self._due, time.monotonic() + _LEAST_SECONDS)
        is_unheard = not callable(signal.getsignal(signal.SIGCHLD))
        return is_unheard and self._offloading.is_at_rest() and not self._recorder.is_inside_call()

    def spread(self, seconds: float) -> None:
        """In a copy with about this far to go: have the timer cut the way into parts. Zero asks for none."""
        self._ticks = [max(seconds / _PARTS, _SHORTEST_TICK)] * 2 * _PARTS if seconds else []
        self.wind()

    def wind(self, is_retry: bool = False) -> None:
        is_copy = self._recorder.is_replaying
        seconds = self._tick if not is_copy else self._ticks[0] if self._ticks else 0.0
        if is_retry and seconds:
            seconds = _SHORTEST_TICK if is_copy else seconds / _RETRIES_IN_TICK
        self.ticker.set(seconds, is_copy)

    def is_computing(self, frame: FrameType | None) -> bool:
        """Whether a signal has found the program's own code at work, or a library that it has called.

        The agent may be halfway through counting a point, also in a tripwire, which has no line. The importer
        reads files that are not recorded.
        """
        for each in outward(frame):
            if not each.f_lineno or each.f_code.co_filename.startswith(_MACHINERY):
                return False
            if self._codemap.shown(each.f_code.co_filename):
                return True
        return False

    def take(self, own_descriptors: Collection[int], is_loose: bool) -> bool:
        """True in the checkpoint. It is a grandchild, so that the program's `os.wait` never meets it.

        By the time that the program goes on, the checkpoint has let go of all that they would share.
        """
        recorder, began, worked = self._recorder, time.monotonic(), time.thread_time()
        self.taken += 1
        self.ticker.set(0)
        del self._ticks[:1]
        self._mask = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        was_replaying, recorder.is_replaying = recorder.is_replaying, True
        child = keeping_loop(fork_unnoticed if is_alone() else fork_beside_idle_threads)
        if child == 0:
            try:
                assert recorder.main is not None
                descriptors.let_go(but=own_descriptors)
                maps = shared_memory.shared_maps(but=recorder.main.memory)
                shared_memory.let_go(maps, self._interception.has_forked)
                if keeping_loop(fork_unnoticed) == 0:
                    return True
            except BaseException:
                os._exit(1)
            os._exit(0)
        recorder.is_replaying = was_replaying
        if child > 0:
            with suppress(ChildProcessError):  # the program ignores SIGCHLD
                os.waitpid(child, 0)
        signal.pthread_sigmask(signal.SIG_SETMASK, self._mask)
        ended = time.monotonic()
        self._costs.append(ended - began)
        if not is_loose:  # which cannot stand in for another
            self._last, self._stood, self._faults = ended, self._clock.stopped(), _faults()
            self._due, self._recorded = ended + _LEAST_SECONDS, self._position()
        worked = time.thread_time() - worked
        self._tick, self._is_large = max(2 * _LEAST_SECONDS, _FORKS_IN_TICK * worked), worked > _LARGE_SECONDS
        self.wind()
        return False

    def revive(self) -> bool:
        """In a checkpoint. True in the copy."""
        if self._on_child is None:
            self._on_child = signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # so that no copy stays a zombie
        if keeping_loop(fork_unnoticed) != 0:
            return False
        signal.signal(signal.SIGCHLD, self._on_child)
        self._on_child = None
        signal.pthread_sigmask(signal.SIG_SETMASK, self._mask)
        return True
