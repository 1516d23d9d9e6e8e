"""Greenlets that serve one node after another.

A new greenlet maps memory for its frames, and an ending one unmaps it: a tenth of a short run, for each node.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from greenlet import GreenletExit, getcurrent, greenlet


class Dismissed(GreenletExit):  # type: ignore[misc]
    """What a job raises when it is switched to with None. The greenlet lives on."""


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
        self.switch(None)  # `throw` unwinds C++ frames, which takes 8 µs more
        self._job = self.gr_context = None
        spares.append(self)

    def run(self, value: Any) -> None:
        while True:
            try:
                if value is not None and self._job is not None:
                    self._job(value)
            except Dismissed:
                pass
            value = self.parent.switch()
