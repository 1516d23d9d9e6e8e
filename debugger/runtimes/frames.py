"""Walking frames, and naming a value by a variable of one."""

from __future__ import annotations

import gc
import sys
from _thread import get_ident
from collections.abc import Iterator, Mapping
from itertools import islice
from types import AsyncGeneratorType, CoroutineType, FrameType, GeneratorType
from typing import Any

from ..values import fields

_MAX_ITEMS = 64
_AWAITED = ("coroutine", "generator", "async_generator", "async_generator_asend", "async_generator_athrow")


def outward(frame: FrameType | None) -> Iterator[FrameType]:
    while frame is not None:
        yield frame
        frame = frame.f_back


def frames_of(os_thread: int) -> list[FrameType]:
    """An OS thread's frames, innermost first."""
    return list(
        outward(sys._getframe(1) if os_thread == get_ident() else sys._current_frames().get(os_thread))
    )


def variable_name(value: object, frame: FrameType, variables: Mapping[str, Any]) -> str | None:
    """What the code of `frame` calls a value: a variable, or a field or an item of one."""
    used = frame.f_code.co_names
    known = {name: frame.f_globals[name] for name in used if name in frame.f_globals}
    if frame.f_code.co_name != "<module>":
        known = dict(variables) | known
    for name, held in known.items():
        if held is value:
            return name
    for name, held in known.items():
        parts: Any
        if type(held) in (list, tuple):
            parts = ((f"[{index}]", item) for index, item in enumerate(held))
        elif type(held) is dict:
            parts = ((f"[{key!r}]", item) for key, item in held.copy().items() if type(key) in (int, str))
            parts = parts if len(held) <= _MAX_ITEMS else ()
        else:
            parts = ((f".{field}", item) for field, item in fields(held) if field in used)
        for selector, item in islice(parts, _MAX_ITEMS):
            if item is value:
                return f"{type(held).__name__ if name == 'self' else name}{selector}"
    return None


def await_chain(awaited: Any) -> list[FrameType]:
    """The frames of a suspended coroutine and of all that it awaits, outermost first."""
    found = []
    while awaited is not None:
        kind = type(awaited)
        if kind is CoroutineType:
            frame, awaited = awaited.cr_frame, awaited.cr_await
        elif kind is GeneratorType:
            frame, awaited = awaited.gi_frame, awaited.gi_yieldfrom
        elif kind is AsyncGeneratorType:
            frame, awaited = awaited.ag_frame, awaited.ag_await
        else:  # what `asend()`, `anext()` or `__await__()` returns has no attribute for what it wraps
            inside = () if kind.__name__ == "FutureIter" else gc.get_referents(awaited)
            frame, awaited = None, next((part for part in inside if type(part).__name__ in _AWAITED), None)
        if frame is not None:
            found.append(frame)
    return found
