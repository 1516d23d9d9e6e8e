"""The agent works in one OS thread at a time. Any other waits for it at its next point."""

from __future__ import annotations

from _thread import RLock, get_ident

from .signals import HeldSignals


class AgentLock:
    """Program code that the agent runs while it holds this, such as a condition, is not traced."""

    __slots__ = ("_acquire", "_release", "_signals", "owner")

    def __init__(self, signals: HeldSignals) -> None:
        self._signals = signals
        self.renew()

    def renew(self) -> None:
        """In a forked child, whose other OS threads are gone."""
        lock = RLock()
        self._acquire, self._release = _ACQUIRE.__get__(lock), _RELEASE.__get__(lock)
        self.owner: int | None = None

    def enter(self, wait: bool = True) -> bool:
        """False if the agent is at work in this very OS thread or, without `wait`, in any."""
        if not self._acquire(False):
            if not wait:
                return False
            with self._signals.holding():
                self._acquire()
        if self.owner is not None:
            self._release()
            return False
        self.owner = get_ident()
        return True

    def leave(self) -> None:
        self.owner = None
        self._release()

    def is_mine(self) -> bool:
        return self.owner == get_ident()


# The threading runtime puts its own in their place.
_ACQUIRE, _RELEASE = RLock.acquire, RLock.release
