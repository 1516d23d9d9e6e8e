"""The kinds of recorded call: what the record keeps of one, and how a copy makes its result from that."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any
from zlib import crc32

from .handlers import is_from_handler

Arguments = tuple[Any, ...]
Keywords = dict[str, Any]

_DIGESTED = 4096
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC


@dataclass(frozen=True, slots=True)
class Kind:
    """By default the result is kept as it is, and a copy returns it without making the call."""

    is_effect: bool | Callable[[Arguments, Keywords], bool] = False
    consumes: bool = False
    """It is an effect, unless on a descriptor that was opened since the point in question."""
    digest: Callable[[Arguments], int] | None = None
    """Of the arguments. A copy that comes to another digest has turned out differently."""
    save: Callable[[Any, Arguments, Keywords], Any] | None = None
    restore: Callable[[Any, Callable[..., Any], Arguments, Keywords], Any] | None = None
    """Takes what was saved, the original function, and the call's arguments."""
    is_exempt: Callable[[Arguments, Keywords], bool] | None = None
    """Whether these arguments keep the call inside the process, so that a copy may really make it."""
    prepare: Callable[[Arguments], None] | None = None
    """What a copy does before it reads the entry."""
    opens: Callable[[Any], list[int]] | None = None
    """The new descriptors, from what was saved."""
    is_clock: bool = False
    """At the prompt, in the past, it gives its last reading."""
    holds: str = ""
    """What it leaves with the process that no copy could take over."""
    skips: str = ""
    """What is out of date in a copy that has skipped the call."""


def digest_of(data: Any) -> int:
    """Addresses differ between executions, so text that shows one counts by its length alone."""
    try:
        if type(data) is bytes:
            size, start = len(data), data[:_DIGESTED]
        elif type(data) is str:
            size, start = len(data), data[:_DIGESTED].encode(errors="replace")
        else:
            view = memoryview(data)
            size, start = view.nbytes, view.cast("B")[:_DIGESTED].tobytes()
    except (TypeError, ValueError) as error:
        if is_from_handler(error):
            raise
        return 0
    return size if b"0x" in start else crc32(start, size)


def descriptor_of(args: Arguments) -> int:
    try:
        return int(args[0] if isinstance(args[0], int) else args[0].fileno())
    except (AttributeError, IndexError, OSError, TypeError, ValueError):
        return -1


def _first(args: Arguments) -> int:
    return digest_of(args[0]) if args else 0


def _second(args: Arguments) -> int:
    return digest_of(args[1]) if len(args) > 1 else 0


def _also_call(saved: Any, original: Callable[..., Any], args: Arguments, named: Keywords) -> Any:
    try:
        original(*args, **named)
    except OSError:  # it worked the first time, on what the copy no longer has
        pass
    return saved


INPUT = Kind()
LOOKUP = Kind(digest=_first)
"""An input that a path or a name selects."""
CLOCK = Kind(is_clock=True)
SECONDS = Kind(is_clock=True)
"""A clock that takes no argument and gives a float. The recorder has a quick way for this very kind."""
TIME_TEXT = Kind(is_exempt=lambda args, named: bool(args) and args[0] is not None)
FORMATTED_TIME = Kind(is_exempt=lambda args, named: len(args) > 1)
READ = Kind(consumes=True)
EFFECT = Kind(is_effect=True, digest=_first)
WRITE = Kind(is_effect=True, digest=_second)
SETTING = Kind(is_effect=True, restore=_also_call)
"""An effect that also changes the process, or an object in it."""
CLOSE = Kind(consumes=True, restore=_also_call)
LOCK = Kind(is_effect=True, holds="a lock or a timer")
TLS = Kind(is_effect=True, skips="the state of TLS")
TLS_SHUTDOWN = replace(
    TLS,
    save=lambda socket, args, named: socket is not None,
    restore=lambda has_socket, original, args, named: args[0].owner if has_socket else None,
)
TLS_WRITE = replace(TLS, digest=_second)


# Calls that fill a buffer


def _buffer(args: Arguments, named: Keywords, index: int) -> memoryview:
    return memoryview(args[index] if len(args) > index else named["buffer"]).cast("B")


def _filling(index: int, base: Kind) -> Kind:
    """The result is a count, or a tuple that begins with one. Without a buffer it is the data itself."""

    def save(result: Any, args: Arguments, named: Keywords) -> Any:
        count = result[0] if type(result) is tuple else result
        return result, _buffer(args, named, index)[:count].tobytes() if type(count) is int else b""

    def restore(saved: Any, original: object, args: Arguments, named: Keywords) -> Any:
        result, data = saved
        if data:
            _buffer(args, named, index)[: len(data)] = data
        return result

    return replace(base, save=save, restore=restore)


READ_INTO, TLS_READ = _filling(1, READ), _filling(2, TLS)


# Calls that make descriptors. A copy has a placeholder at each number.


def _opens_to_write(args: Arguments, named: Keywords) -> bool:
    return bool((args[1] if len(args) > 1 else named.get("flags", 0)) & _WRITING)


OPEN = Kind(is_effect=_opens_to_write, digest=_first, opens=lambda number: [number])
DUPLICATE = Kind(is_effect=True, opens=lambda number: [number])
PIPE = Kind(opens=list)
ACCEPT = Kind(is_effect=True, opens=lambda saved: [saved[0]])


def _file_arguments(
    self: Any, file: Any = None, mode: str = "r", closefd: bool = True, opener: Any = None
) -> tuple[Any, str, bool]:
    return file, mode, isinstance(file, int) or opener is not None


def _restore_file(number: int, original: Callable[..., None], args: Arguments, named: Keywords) -> None:
    path, mode, _ = _file_arguments(*args, **named)
    original(args[0], number, mode)
    args[0].name = path


def _wraps_descriptor(args: Arguments, named: Keywords) -> bool:
    try:
        return _file_arguments(*args, **named)[2]
    except TypeError as error:  # the call will say so
        if is_from_handler(error):
            raise
        return True


FILE = Kind(
    is_effect=lambda args, named: bool(set(_file_arguments(*args, **named)[1]) & set("wxa+")),
    digest=_second,
    save=lambda _, args, named: args[0].fileno(),
    restore=_restore_file,
    is_exempt=_wraps_descriptor,
    opens=lambda number: [number],
)


def _save_socket(socket: Any) -> tuple[int, ...]:
    base = sys.modules["_socket"].socket
    return *(vars(base)[name].__get__(socket) for name in ("family", "type", "proto")), base.fileno(socket)


SOCKET = Kind(
    save=lambda _, args, named: _save_socket(args[0]),
    restore=lambda saved, original, args, named: original(args[0], *saved),
    opens=lambda saved: [saved[-1]],
)
SOCKET_PAIR = Kind(
    save=lambda pair, args, named: [_save_socket(end) for end in pair],
    restore=lambda saved, *_: tuple(sys.modules["_socket"].socket(*end) for end in saved),
    opens=lambda saved: [end[-1] for end in saved],
)


def _waiting_lists(args: Arguments) -> list[list[Any]]:
    return [list(each) for each in args[:3]]


READY = Kind(
    save=lambda ready, args, named: [
        [given.index(each) for each in found]
        for given, found in zip(_waiting_lists(args), ready, strict=True)
    ],
    restore=lambda saved, original, args, named: tuple(
        [given[index] for index in found] for given, found in zip(_waiting_lists(args), saved, strict=True)
    ),
)
"""`select` returns the very objects that it was given."""


# Clocks and entropy that C code reads for itself


def _save_now(now: Any, args: Arguments, named: Keywords) -> Any:
    return (now.year, now.month, now.day, now.hour, now.minute, now.second, now.microsecond), now.fold


def _restore_now(saved: Any, original: object, args: Arguments, named: Keywords) -> Any:
    fields, fold = saved
    return args[0](*fields, args[1] if len(args) > 1 else named.get("tz"), **({"fold": 1} if fold else {}))


NOW = Kind(is_clock=True, save=_save_now, restore=_restore_now)
TODAY = Kind(
    is_clock=True,
    save=lambda day, args, named: (
        (day.year, day.month, day.day)
        + ((day.hour, day.minute, day.second, day.microsecond) if hasattr(day, "hour") else ())
    ),
    restore=lambda saved, original, args, named: args[0](*saved),
)
SEED = Kind(
    is_exempt=lambda args, named: len(args) > 1 and args[1] is not None,
    save=lambda _, args, named: sys.modules["_random"].Random.getstate(args[0]),
    restore=lambda state, original, args, named: sys.modules["_random"].Random.setstate(args[0], state),
)


# Results and exceptions that `marshal` cannot hold


def take_apart(value: Any) -> tuple[str, str, Any, Any]:
    """A named tuple of C, such as a `stat_result`, or an exception. Raises ValueError for anything else."""
    kind = type(value)
    if not isinstance(value, (tuple, BaseException)) or _find(kind.__module__, kind.__qualname__) is not kind:
        raise ValueError(f"a {kind.__qualname__}")
    reduced: Any = value.__reduce__()
    _, args, *state = reduced
    args = tuple(os.fspath(each) if hasattr(type(each), "__fspath__") else each for each in args)
    return kind.__module__, kind.__qualname__, args, state[0] if state else None


def put_together(parts: tuple[str, str, Any, Any], *_: object) -> Any:
    module, name, args, state = parts
    value = _find(module, name)(*args)
    if state:
        value.__setstate__(state)
    return value


def _find(module: str, name: str) -> Any:
    return getattr(sys.modules.get(module), name, None)


STRUCTURE = Kind(digest=_first, save=lambda result, args, named: take_apart(result), restore=put_together)
BROKEN_DOWN_TIME = replace(STRUCTURE, is_exempt=TIME_TEXT.is_exempt)
