"""Seeing through the hidden frames of a library, with no code for any one library.

A library's own lock or task group keeps its tasks in a field, and its connection keeps a transport. So
what the library itself has recorded is read from the objects whose methods the task is suspended in.
"""

from __future__ import annotations

import asyncio
import re
import sys
from collections.abc import Iterator
from types import FrameType
from typing import Any, NamedTuple

from ...values import fields
from ..base import Host, ThreadView
from ..frames import outward
from .sockets import describe_endpoint, is_endpoint

_LEADS_TO_SOCKET = re.compile(r"transport|protocol|sock")
_OWNER = re.compile(r"owner|holder")
_MAX_FRAMES, _MAX_DEPTH = 6, 3


class Sighting(NamedTuple):
    text: str
    tasks: list[Any]
    relation: str = ""
    is_certain: bool = False
    """Whether each of the tasks must move before the wait can end."""


def _hidden(host: Host, chain: list[FrameType]) -> list[FrameType]:
    """The frames inside the program's last call, innermost first."""
    found = []
    for frame in reversed(chain):
        if host.code.place(frame) is not None:
            break
        found.append(frame)
    return found


def entry_call(host: Host, chain: list[FrameType]) -> str | None:
    """The library's function that the program has called."""
    hidden = _hidden(host, chain)
    for frame in reversed(hidden):
        if not (name := frame.f_code.co_qualname).endswith("__"):
            return name
    return hidden[-1].f_code.co_qualname if hidden else None


def blockers(host: Host, task: object, chain: list[FrameType]) -> list[Any]:
    """The tasks that must each move before a wait in a library can end."""
    methods = (frame.f_code.co_name for frame in chain[-_MAX_FRAMES:])
    if not any(method == "__aexit__" or "acquire" in method for method in methods):
        return []  # to read the fields for each search for a deadlock cost a server a tenth of its time
    seen = look(host, task, chain, sockets=False)
    return seen.tasks if seen and seen.is_certain else []


def look(host: Host, task: object, chain: list[FrameType], sockets: bool = True) -> Sighting | None:
    hidden = _hidden(host, chain)
    for frame in hidden[:_MAX_FRAMES]:
        variables = host.read_locals(frame)
        owner = variables.get("self")
        if frame.f_globals.get("__package__") != "asyncio" and (seen := _tasks_in(owner, frame, task)):
            return seen
        for endpoint in _endpoints([variables.get("sock"), owner], _MAX_DEPTH) if sockets else ():
            return Sighting(f"{describe_endpoint(endpoint)}, in {entry_call(host, chain)}", [])
    return None


def worker(host: Host, future: object) -> ThreadView | None:
    """The OS thread of a library's own pool, such as anyio's, in one of whose methods a future is at hand."""
    for innermost in sys._current_frames().values():
        methods = [frame for frame in outward(innermost) if frame.f_code.co_varnames[:1] == ("self",)]
        for frame in methods[-_MAX_FRAMES:]:
            variables = host.read_locals(frame)
            is_at_hand = any(value is future for value in variables.values())
            if is_at_hand and (thread := host.thread_for(variables.get("self"))) is not None:
                return thread
    return None


def _tasks_in(owner: object, frame: FrameType, waiter: object) -> Sighting | None:
    kind, method = type(owner), frame.f_code.co_name
    title = f"{kind.__module__.partition('.')[0]}'s {kind.__name__}"
    for name, value in fields(owner):
        if isinstance(value, asyncio.Task) and _OWNER.search(name) and not value.done():
            return Sighting(title, [value], f"{title} is held by", is_certain="acquire" in method)
        if type(value) in (set, list, dict) and value and isinstance(next(iter(value)), asyncio.Task):
            tasks = [each for each in list(value) if each is not waiter]
            if tasks and method == "__aexit__":
                return Sighting(f"the tasks of {title}", tasks, f"{title} has", is_certain=True)
            if tasks and "acquire" in method and "wait" not in name:
                return Sighting(title, tasks, f"{title} is held by")
    return None


def _endpoints(values: list[Any], depth: int) -> Iterator[Any]:
    yield from filter(is_endpoint, values)
    inner = [item for value in values for name, item in fields(value) if _LEADS_TO_SOCKET.search(name)]
    if depth and inner:
        yield from _endpoints(inner, depth - 1)
