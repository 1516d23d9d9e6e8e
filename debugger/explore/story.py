"""Saying in words what happened out of turn."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ..runtimes.choices import C, ControlledRun, Identity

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
    withdrawn: bool = False
    """It was a timer, and its thread was woken by something else."""

    def __str__(self) -> str:
        after = f" after {self.overtaker}" if self.overtaker else ""
        if self.withdrawn:
            return f"{self.what} was held back{after and ' until'}{after}, and so never came"
        if self.late is None:
            return f"{self.what} was still held back when the run failed{after and ','}{after}"
        if self.late >= _NOTABLE_DELAY or not after:
            return f"{self.what} came {self.late:g} s late{after and ','}{after}"
        return f"{self.what} was held back until{after}"


class Story:
    """Tell it of each decision up to the failure, with `note`."""

    def __init__(self) -> None:
        self._entries: list[_HeldChoice | str] = []
        self._waiting: dict[tuple[Identity, float | None], _HeldChoice] = {}

    def lines(self) -> list[str]:
        return [str(entry) for entry in self._entries]

    def note(self, run: ControlledRun[C], choices: Sequence[C], pick: int) -> None:
        if not (pick or self._waiting):
            return
        taken, now = choices[pick], run.clock()
        kind = run.kind(taken)
        if kind == "fault":
            self._entries.append(f"{run.words(taken)} came before {run.words(choices[0])}")
            return
        keys = [(run.identity(choice), run.due(choice)) for choice in choices]
        if (released := self._waiting.pop(keys[pick], None)) is not None:
            # The clock ticks on while what is overdue is taken, but no choice asked for those ticks.
            released.late = min(float(f"{now - released.since:.2g}"), run.conditions.max_delay)
        if kind != "resume":
            for key in [key for key in self._waiting if key[1] is not None and key not in keys]:
                self._waiting.pop(key).withdrawn = True
        for choice, key in zip(choices[:pick], keys, strict=False):
            if key not in self._waiting:
                self._waiting[key] = held = _HeldChoice(run.words(choice), run.node(choice), now)
                self._entries.append(held)
        if kind != "clock":
            what = run.words(taken)
            for held in self._waiting.values():
                rank = 2 * (kind != "continue") + (run.node(taken) == held.node)
                if rank >= held.rank:
                    held.overtaker, held.rank = what, rank
