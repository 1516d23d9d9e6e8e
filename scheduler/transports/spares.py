"""Greenlets that serve one node after another.

A new greenlet maps memory for its frames, and an ending one unmaps it: a tenth of a short run, for each node.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from greenlet import GreenletExit, getcurrent, greenlet


class _Dismissed(GreenletExit):  # type: ignore[misc]
    """Ends the job, and leaves the greenlet alive."""


class Spare(greenlet):  # type: ignore[misc]
    """Calls its job with the value that it is first switched to with, as a new greenlet would."""

    _job: Callable[[Any], object] | None

    @classmethod
    def hire(cls, spares: list[Spare], job: Callable[[Any], object]) -> Spare:
        """One of `spares` if there is one, and a child of the calling greenlet."""
        spare = spares.pop() if spares and spares[-1].parent is getcurrent() else cls()
        spare._job = job
        return spare

    def dismiss(self, spares: list[Spare]) -> None:
        """End the job of a greenlet that has started, and add it to `spares`."""
        self.throw(_Dismissed)
        self._job = self.gr_context = None
        spares.append(self)

    def run(self, *first: Any) -> None:
        while True:
            try:
                self._work(first)
            except _Dismissed:
                first = ()

    def _work(self, first: tuple[Any, ...]) -> None:
        assert self.parent is not None
        value = first[0] if first else self.parent.switch()
        assert self._job is not None
        self._job(value)
