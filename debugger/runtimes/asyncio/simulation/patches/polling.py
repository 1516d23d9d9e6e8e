"""Waiting for descriptors: `selectors`, which every turn of a loop goes through, and `select`."""

from __future__ import annotations

import select
import selectors
from _thread import get_ident
from asyncio import _get_running_loop
from collections.abc import Callable, Iterable
from math import inf
from select import POLLERR, POLLHUP, POLLIN, POLLOUT
from selectors import EVENT_READ, EVENT_WRITE
from typing import Any

from ....patches import Patches
from ..world import Simulation, current
from .functions import replace_builtins

_real_poll = select.poll
Interests = Iterable[tuple[int, int]]
"""Descriptors, each with a mask of EVENT_READ and EVENT_WRITE."""


def patch(patches: Patches) -> None:
    for name in "SelectSelector", "PollSelector", "EpollSelector", "KqueueSelector":
        if hasattr(selectors, name):
            patches.wrap(getattr(selectors, name), "select", _selecting)
    replace_builtins(patches, select, {"select": _selecting_lists, "poll": _making_poll})


def _ready(simulation: Simulation, interests: Interests) -> list[tuple[int, int]]:
    endpoints, found, real = simulation.network.endpoints, [], []
    for descriptor, wanted in interests:
        if (end := endpoints.get(descriptor)) is None:
            real.append((descriptor, wanted))
        elif wanted == EVENT_READ:
            if end.is_readable():
                found.append((descriptor, wanted))
        elif events := (wanted & EVENT_READ and end.is_readable()) | (
            EVENT_WRITE if wanted & EVENT_WRITE and end.is_writable() else 0
        ):
            found.append((descriptor, events))
    if len(found) > 1:
        found.sort(key=lambda pair: endpoints[pair[0]].touched)  # epoll tells of them as they became ready
    return found + _really_ready(dict(real)) if real else found


def _really_ready(wanted: dict[int, int]) -> list[tuple[int, int]]:
    poll = _real_poll()
    for descriptor, events in wanted.items():
        poll.register(descriptor, _to_poll(events))
    return [
        (
            descriptor,
            wanted[descriptor] & (bool(flags & ~POLLOUT) * EVENT_READ | bool(flags & ~POLLIN) * EVENT_WRITE),
        )
        for descriptor, flags in poll.poll(0)
        if flags != select.POLLNVAL
    ]


def _to_poll(events: int) -> int:
    return bool(events & EVENT_READ) * POLLIN | bool(events & EVENT_WRITE) * POLLOUT


def _hears_outside(simulation: Simulation, descriptors: Iterable[int]) -> bool:
    network = simulation.network
    return bool(set(descriptors).difference(network.endpoints, network.pairs))


def wait_for(
    simulation: Simulation, interests: dict[int, int], seconds: float | None
) -> list[tuple[int, int]]:
    """Those that are ready, after at most so many seconds."""
    if not (found := _ready(simulation, interests.items())):
        if seconds is None or seconds > 0:
            outside = _hears_outside(simulation, interests)
            simulation.scheduler.wait(lambda: _ready(simulation, interests.items()), seconds, outside)
        else:
            simulation.scheduler.note_poll()
        found = _ready(simulation, interests.items())
    return found


def _selecting(original: Callable[..., Any]) -> Callable[..., Any]:
    def select(selector: Any, timeout: float | None = None) -> Any:
        if (simulation := current()) is None:
            return original(selector, timeout)
        keys = selector._fd_to_key
        loop: Any = _get_running_loop()
        if getattr(loop, "_selector", None) is not selector:
            found = wait_for(simulation, {number: key.events for number, key in keys.items()}, timeout)
            return [(keys[descriptor], events) for descriptor, events in found]
        if loop not in simulation.loops:
            simulation.adopt(loop)
        # Not from the timeout, which a debugger shortens. The loop has dropped cancelled timers from the top.
        deadline = 0.0 if timeout == 0 else loop._scheduled[0]._when if loop._scheduled else inf
        if not keys and simulation.scheduler.turn_alone(loop, deadline):
            return []
        return _await_turn(simulation, loop, keys, deadline)

    return select


def _await_turn(simulation: Simulation, loop: Any, keys: Any, deadline: float) -> list[tuple[Any, int]]:
    me, interests = simulation.threads[get_ident()], [(number, key.events) for number, key in keys.items()]
    me.hears_outside = deadline > 0 and _hears_outside(simulation, keys)
    simulation.scheduler.block(me, lambda: loop._ready or _ready(simulation, interests), deadline, loop)
    return [(keys[number], events) for number, events in _ready(simulation, interests) if number in keys]


def _number(file: Any) -> int:
    return file if isinstance(file, int) else int(file.fileno())


def _selecting_lists(original: Callable[..., Any]) -> Callable[..., Any]:
    def select(readers: Any, writers: Any, others: Any, timeout: float | None = None, /) -> Any:
        if (simulation := current()) is None or (timeout is not None and timeout < 0):
            return original(readers, writers, others, timeout)
        groups = (list(readers), EVENT_READ), (list(writers), EVENT_WRITE)
        original(groups[0][0], groups[1][0], others, 0)  # for the errors that it raises
        interests: dict[int, int] = {}
        for files, event in groups:
            for number in map(_number, files):
                interests[number] = interests.get(number, 0) | event
        found = dict(wait_for(simulation, interests, timeout))
        return *(
            [file for file in files if found.get(_number(file), 0) & event] for files, event in groups
        ), []

    return select


def _making_poll(original: Callable[[], Any]) -> Callable[[], Any]:
    return lambda: original() if current() is None else _Poll()


class _Poll:
    def __init__(self) -> None:
        self._masks: dict[int, int] = {}

    def register(self, file: Any, mask: int = POLLIN | select.POLLPRI | POLLOUT, /) -> None:
        self._masks[_number(file)] = mask

    modify = register

    def unregister(self, file: Any, /) -> None:
        del self._masks[_number(file)]

    def poll(self, milliseconds: float | None = None, /) -> list[tuple[int, int]]:
        real, simulation = _real_poll(), current()
        for descriptor, mask in self._masks.items():
            if simulation is None or descriptor not in simulation.network.endpoints:
                real.register(descriptor, mask)
        if simulation is None:
            return real.poll(milliseconds)
        interests = {
            descriptor: bool(mask & POLLIN) * EVENT_READ | bool(mask & POLLOUT) * EVENT_WRITE
            for descriptor, mask in self._masks.items()
        }
        seconds = None if milliseconds is None or milliseconds < 0 else milliseconds / 1000
        found = wait_for(simulation, interests, 0 if real.poll(0) else seconds)
        ends = simulation.network.endpoints
        return real.poll(0) + [
            (number, _to_poll(events) | ends[number].is_reset * POLLHUP | bool(ends[number].error) * POLLERR)
            for number, events in found
            if number in ends
        ]
