"""Saying in words what happened out of turn."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ..runtimes.choices import C, ControlledRun, Identity

_LINES = 8
_NOTABLE_DELAY = 0.0009


@dataclass
class _HeldChoice:
    """A choice that was passed over."""

    what: str
    node: int
    since: float
    overtaker: str = ""
    rank: int = -1
    """How much `overtaker` tells: an arrival more than a thread that goes on, and most on the same node."""
    late: float | None = None
    """The seconds for which it waited, once it has been taken."""

    def __str__(self) -> str:
        after = f" after {self.overtaker}" if self.overtaker else ""
        if self.late is None:
            return f"{self.what} was still held back when the run failed{after and ','}{after}"
        if self.late >= _NOTABLE_DELAY or not after:
            return f"{self.what} came {self.late:.2g} s late{after and ','}{after}"
        return f"{self.what} was held back until{after}"


class Story:
    """Tell it of each decision up to the failure, with `note`."""

    def __init__(self) -> None:
        self._entries: list[_HeldChoice | str] = []
        self._waiting: dict[Identity, _HeldChoice] = {}

    def lines(self) -> list[str]:
        lines = [str(entry) for entry in self._entries[:_LINES]]
        return lines + [f"and {len(self._entries) - _LINES} more"] * (len(self._entries) > _LINES)

    def note(self, run: ControlledRun[C], choices: Sequence[C], pick: int) -> None:
        if not (pick or self._waiting):
            return
        taken, now = choices[pick], run.clock()
        kind = run.kind(taken)
        if kind == "fault":
            self._entries.append(f"{run.words(taken)} came before {run.words(choices[0])}")
            return
        if (released := self._waiting.pop(run.identity(taken), None)) is not None:
            released.late = now - released.since
        for choice in choices[:pick]:
            if (identity := run.identity(choice)) not in self._waiting:
                self._waiting[identity] = held = _HeldChoice(run.words(choice), run.node(choice), now)
                self._entries.append(held)
        if kind != "clock":
            what = run.words(taken)
            for held in self._waiting.values():
                rank = 2 * (kind != "continue") + (run.node(taken) == held.node)
                if rank >= held.rank:
                    held.overtaker, held.rank = what, rank
