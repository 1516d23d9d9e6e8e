"""Reading and marking a program's exception, whatever its class does.

A class may be frozen, or have its own `__setattr__`, `__getattr__`, `__bool__` or `with_traceback`. These
functions go straight to what `BaseException` stores. For the same reason the runtime tests an exception
with `is None`, and uses no `contextlib.contextmanager`, which assigns to the exceptions that pass through.
"""

from collections.abc import Callable
from types import TracebackType
from typing import Any

traceback_of: Callable[[BaseException], TracebackType | None] = vars(BaseException)["__traceback__"].__get__
with_traceback: Callable[[BaseException, TracebackType | None], BaseException] = BaseException.with_traceback
attributes_of: Callable[[BaseException], dict[str, Any]] = vars(BaseException)["__dict__"].__get__


def add_note(error: BaseException, note: str) -> None:
    attributes = attributes_of(error)
    notes = attributes.get("__notes__")
    attributes["__notes__"] = [*notes, note] if isinstance(notes, (list, tuple)) else [note]


def safe_repr(error: BaseException) -> str:
    try:
        return repr(error)
    except Exception:
        return type(error).__qualname__


def headline(error: BaseException) -> str:
    """The last line of its traceback."""
    try:
        return f"{type(error).__qualname__}: {error}"
    except Exception:
        return type(error).__qualname__
