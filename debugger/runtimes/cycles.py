"""Finding threads that wait for each other in a cycle, with no timeout to break it."""

from __future__ import annotations

from collections.abc import Iterable

from ..pids import parse_pid
from .base import RuntimeEvent, ThreadView

NAMED = 6
"""How many members of a cycle its stop names."""


class CycleFinder:
    def __init__(self) -> None:
        self._reported: set[frozenset[str]] = set()

    def find(self, suspects: Iterable[ThreadView]) -> list[ThreadView] | None:
        """A cycle that has not been found before, and that can be reached from one of `suspects`."""
        done: set[str] = set()
        for suspect in suspects:
            path: dict[str, ThreadView] = {}
            pending = [iter((suspect,))]
            while pending:
                thread = next(pending[-1], None)
                if thread is None:
                    pending.pop()
                    done.update(path.popitem()[:1] if path else ())
                elif (pid := thread.pid) in path:
                    cycle = list(path.values())[list(path).index(pid) :]
                    key = frozenset(member.pid for member in cycle)
                    if key not in self._reported and not any(member.has_timeout() for member in cycle):
                        self._reported.add(key)
                        return [path[each] for each in from_lowest([member.pid for member in cycle])]
                elif pid not in done:
                    path[pid] = thread
                    pending.append(iter(thread.blockers()))
        return None


def from_lowest(cycle: list[str]) -> list[str]:
    """A cycle from its lowest pid on, so that its stop does not depend on when it was looked for."""
    first = cycle.index(min(cycle, key=parse_pid))
    return cycle[first:] + cycle[:first]


def cycle_event(cycle: list[ThreadView]) -> RuntimeEvent:
    text = describe_cycle([thread.title for thread in cycle[: NAMED + 1]])
    return RuntimeEvent("deadlock", cycle[0].node, cycle[0], step_text=text)


def describe_cycle(titles: list[str]) -> str:
    *others, last = titles[:NAMED] + ["more"] * (len(titles) > NAMED)
    text = f"{', '.join(others)} and {last} wait for each other" if others else f"{last} waits for itself"
    return f"Deadlock: {text}."
