"""What runs in real time beside the simulation, and has to be waited for in real time.

An OS thread that neither waits nor ends would hold up all the others. It is set aside: it runs on by itself,
and joins the others again at its next wait. That is an order of events which the real program could have too.
"""

from __future__ import annotations

import ctypes
import os
import sys
from _thread import allocate_lock
from collections import deque
from collections.abc import Sequence
from inspect import unwrap
from math import inf
from time import monotonic, sleep
from types import FrameType

from .activity import Activity
from .endless import BRIEF_SPIN, endless_spins
from .errors import Spinning
from .threads import SimThread, acquire, release

LOOK_SECONDS = 0.01
_LONG_STRETCH, _IDLE_LOOKS = 0.3, 5
_SETTLINGS = 50
_NAP = _NOTICE = 0.0005
_GRACE, _BRIEF_GRACE = 1.0, 0.002
"""For OS threads that the run did not start: before a deadlock is declared, and before the clock jumps."""


def raise_in(thread: SimThread, kind: type[BaseException]) -> None:
    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread.ident), ctypes.py_object(kind))


class Stragglers:
    has_strangers = False
    """Whether there are OS threads that the simulation does not control."""
    is_watchful = False
    """Whether there are those, or child processes, or OS threads that have been set aside."""
    _has_started_processes = False
    watched: tuple[int, Activity] | None = None
    """The step since which an OS thread has been running, and what has been seen of it."""
    _looked = _interval = 0.0
    _settlings = 0

    def __init__(self) -> None:
        self.away: dict[SimThread, Activity] = {}
        self.returned: deque[SimThread] = deque()
        """Those that have come to a wait or to their end. They put themselves here."""
        self._looking = allocate_lock()

    def note_strangers(self) -> None:
        self.has_strangers = self.is_watchful = True

    def note_children(self) -> None:
        self._has_started_processes = self.is_watchful = True

    def has_children(self) -> bool:
        """While a child process runs, time must pass as it does for the child."""
        try:
            return self._has_started_processes and not os.waitid(
                os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT
            )
        except ChildProcessError:
            return False

    def watch(self, thread: SimThread, step: int, frame: FrameType | None) -> Activity:
        """Look at the OS thread that has been running since that step."""
        watched = self.watched  # read once, for that OS thread clears it at its next step
        if watched is None or watched[0] != step:
            native_id = thread.thread.native_id if thread.number else os.getpid()
            watched = self.watched = step, Activity(thread.ident, native_id)
        watched[1].look(frame)
        return watched[1]

    def set_aside(self, thread: SimThread, step: int) -> bool:
        """Take its permit if it has been running for too long. The caller then chooses the next."""
        is_due = thread.permit and not thread.is_starting and monotonic() - self._looked >= LOOK_SECONDS
        if not is_due or not acquire(self._looking, False):
            return False
        try:
            self._looked = monotonic()
            seen = self.watch(thread, step, thread.frame())
            if seen.spun < BRIEF_SPIN and seen.busy < _LONG_STRETCH and seen.idle_looks < _IDLE_LOOKS:
                return False
            if self.watched is None:  # it has made a step meanwhile
                return False
            thread.permit.pop()
        except (IndexError, OSError, RuntimeError):  # it has moved on, or changed what was being looked at
            return False
        finally:
            release(self._looking)
        if not self.away:
            self._interval = sys.getswitchinterval()
            sys.setswitchinterval(_NAP)  # or each step of the others would wait 5 ms for the interpreter
        self.away[thread], self.is_watchful, self._settlings = seen, True, 0
        return True

    def settle(self) -> list[SimThread]:
        """Those that wait again. Each gets a moment to notice the last step, so that runs repeat."""
        self._settlings += 1
        if self._settlings < _SETTLINGS or self._settlings % _SETTLINGS == 0:
            self._let_them_notice()
        back = []
        while self.returned:
            del self.away[thread := self.returned.popleft()]
            self.await_exit(thread) if thread.has_ended else back.append(thread)
        self.is_watchful = self.has_strangers or self._has_started_processes or bool(self.away)
        if not self.away:
            self.close()
        return back

    def _let_them_notice(self) -> None:
        """One that spins on for a while, with nothing changed in its reach, has nothing to notice."""
        end = monotonic() + LOOK_SECONDS
        self._look_at_all()
        enough = [(seen, max(seen.spun, BRIEF_SPIN) + _NOTICE) for seen in self.away.values()]
        while len(self.returned) < len(self.away) and monotonic() < end:
            if all(seen.spun > spun for seen, spun in enough):
                return
            sleep(_NAP)
            self._look_at_all()

    def close(self) -> None:
        if self._interval:
            sys.setswitchinterval(self._interval)
            self._interval = 0.0

    def await_news(self, waiting: Sequence[SimThread], seconds: float, awaits_descriptor: bool) -> bool:
        """Whether something happens within the seconds. Raises Spinning if only spins are left, for good."""
        began = looked = monotonic()
        while not self.returned and not any(thread.is_ready() for thread in waiting):
            now = monotonic()
            if self.away and now - looked > LOOK_SECONDS:
                looked = now
                self._look_at_all()
            nap, patience = _NAP, inf
            hears_outside = awaits_descriptor or (seconds < inf and self.has_children())
            if not hears_outside and not self.away:
                patience = 0 if not self.has_strangers else _GRACE if seconds == inf else _BRIEF_GRACE
            elif not hears_outside:
                spun = min(seen.spun for seen in self.away.values())
                if spun > BRIEF_SPIN and seconds < inf:
                    patience = 0  # what it waits for can only come with the timer
                elif now - began > 2 * LOOK_SECONDS and all(map(endless_spins.judge, self.away.values())):
                    raise self._end_spins()
                elif spun > BRIEF_SPIN:
                    nap = LOOK_SECONDS  # waking more often would pass for the spin's own calls of the kernel
            if now - began >= min(seconds, patience):
                return False
            sleep(nap)
        return True

    def _look_at_all(self) -> None:
        for thread, seen in self.away.items():
            try:
                seen.look(thread.frame())
            except (OSError, RuntimeError):
                pass

    def _end_spins(self) -> Spinning:
        spinners = " and ".join(thread.words() for thread in self.away)
        return Spinning(f"{spinners} spins, and nothing else can run")

    def await_exit(self, thread: SimThread, seconds: float = 1.0) -> None:
        """Until the OS thread is really gone, `is_alive` and its finalizers would race with the next one."""
        if handle := getattr(thread.thread, "_os_thread_handle", None) or vars(thread.thread).get("_handle"):
            unwrap(type(handle).join)(handle, seconds)
        elif (lock := thread.thread._tstate_lock) is not None and acquire(lock, True, seconds):  # before 3.13
            release(lock)
