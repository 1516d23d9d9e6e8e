"""Saying what came late in a run."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from .choices import Choice, Variant
from .descriptions import describe_callback, timers_due
from .lateness import TurnDelay
from .network import Network
from .threads import SimThread

_NOTABLE_DELAY = 0.0009
_SOON = 0.002
_NAMED = 2


@dataclass
class _Late:
    what: str
    since: float
    due: list[Any]
    """For a loop: the timers that were due when it could have gone on."""
    overtakers: list[str] = field(default_factory=list)
    joined: list[str] = field(default_factory=list)
    upcoming: list[str] = field(default_factory=list)
    seconds: float | None = None

    def __str__(self) -> str:
        after = f"after {_listed(self.overtakers)}" if self.overtakers else ""
        if self.seconds is None:
            return f"{self.what} was still held back when the run failed{after and ', '}{after}"
        if self.seconds < _NOTABLE_DELAY and after:
            return f"{self.what} came only {after}"
        text = f"{self.what} came {self.seconds:.2g} s late{after and ', '}{after}"
        if self.joined:
            return f"{text}, so that {_listed(self.joined)} fell due in the same turn"
        return f"{text}, just before {_listed(self.upcoming)} fell due" if self.upcoming else text


def _listed(names: Sequence[str]) -> str:
    names = list(dict.fromkeys(names))
    shown = [*names[:_NAMED], f"{len(names) - _NAMED} more"] if len(names) > _NAMED + 1 else names
    return " and ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))


class LatenessStory:
    def __init__(self, network: Network, max_delay: float) -> None:
        self._clock, self._endpoints, self._max_delay = network.clock, network.endpoints, max_delay
        self._entries: list[_Late | str] = []
        self._held: dict[Choice, _Late] = {}

    def lines(self) -> list[str]:
        return [str(entry) for entry in self._entries]

    def note(self, choices: Sequence[Choice], chosen: Choice) -> None:
        now = self._clock.now
        if isinstance(chosen, Variant):
            self._entries += [chosen.words()] * (chosen is not choices[0])
            return
        if chosen.kind == "fault":
            self._entries.append(f"{chosen.words()} came before {self._words(choices[0])}")
            return
        for choice in choices[: choices.index(chosen)]:
            if choice not in self._held and not isinstance(choice, TurnDelay):
                self._held[choice] = late = _Late(self._words(choice), now, self._timers(choice))
                self._entries.append(late)
        if isinstance(chosen, TurnDelay):
            return
        if (released := self._held.pop(chosen, None)) is not None:
            released.seconds = min(now - released.since, self._max_delay)
            released.joined = [describe_callback(t) for t in self._timers(chosen) if t not in released.due]
            upcoming = self._timers(chosen, _SOON)[len(self._timers(chosen)) :]
            released.upcoming = [describe_callback(timer) for timer in upcoming]
        if self._held:
            timers = [describe_callback(timer) for timer in self._timers(chosen)]
            for late in self._held.values():
                late.overtakers = (
                    timers + late.overtakers if timers else late.overtakers or [self._words(chosen)]
                )

    def _timers(self, choice: Choice, ahead: float = 0.0) -> list[Any]:
        is_turn = isinstance(choice, SimThread) and choice.loop is not None
        return timers_due(choice.loop, self._clock.now + ahead) if is_turn else []  # type: ignore[attr-defined]

    def _words(self, choice: Choice) -> str:
        if not isinstance(choice, SimThread) or choice.loop is None:
            return choice.words()
        handles = [each for each in (*choice.loop._ready, *self._timers(choice)) if not each._cancelled]
        work = [*map(describe_callback, handles), *self._inputs(choice.loop)]
        return f"{choice.words()} for {_listed(work)}" if work else choice.words()

    def _inputs(self, loop: Any) -> list[str]:
        ends = [self._endpoints.get(descriptor) for descriptor in loop._selector.get_map()]
        return [end.news() for end in ends if end is not None and end.is_readable()]
