"""Values as text and as trees, within a budget, without running a property or a runtime operation."""

from __future__ import annotations

import dataclasses
import re
from collections import deque
from collections.abc import Callable, Collection, Hashable, Iterable
from contextlib import AbstractContextManager, nullcontext
from itertools import islice
from types import MemberDescriptorType, ModuleType
from typing import Any

_SCALARS = frozenset({type(None), bool, float, complex, range, type(...)})
_BRACKETS: dict[type, tuple[str, str]] = {
    list: ("[", "]"),
    tuple: ("(", ")"),
    dict: ("{", "}"),
    set: ("{", "}"),
    frozenset: ("frozenset({", "})"),
    deque: ("deque([", "])"),
}
_ADDRESS = re.compile(r" at 0x[0-9a-f]+>")
"""Left out, for it would differ after going back."""
_MAX_DEPTH = 8
_SMALL = 100


class TooSlow(BaseException):
    """Raised in a `__repr__` that has used up its time."""


class OwnValues:
    """How to look at a runtime's own values. Each method passes on those that are not its own."""

    def show(self, value: object, inner: Callable[[object], str], in_full: bool) -> str | None:
        return None

    def title(self, value: object) -> str | None:
        """The name of an object that threads share, if it is to be shown by its fields."""
        return None

    def hides_fields_of(self, kind: type) -> bool:
        return False

    def contents(self, value: object) -> Collection[Any] | dict[str, Any] | None:
        """What it holds, in place of its fields."""
        return None

    def original(self, value: object) -> object:
        """The object that a proxy stands for, if it is in this process."""
        return value

    def address(self, value: object) -> Hashable:
        """How another execution finds an object that threads share. None for any other value."""
        return None

    def at(self, address: Hashable) -> object:
        return None


value_display = OwnValues()


def adopt(values: OwnValues) -> None:
    """Only our own runtime has values that cannot show themselves."""
    global value_display
    value_display = values


class ValueFormatter:
    """Given a `time_limit`, it calls the program's `__repr__` methods, and remembers which were too slow."""

    def __init__(self, time_limit: Callable[[], AbstractContextManager[object]] | None = None) -> None:
        self._own_reprs, self._time_limit = time_limit is not None, time_limit or nullcontext
        self._slow: set[type] = set()

    def __call__(self, value: object, budget: int = 200) -> str:
        try:
            text = self._show(value, budget, ())
        except Exception as error:  # another OS thread changed a container, say
            text = f"<{type(value).__name__}: showing it raised {type(error).__name__}>"
        return text if len(text) <= budget + 60 else f"{text[:budget]}..."

    def _show(self, value: Any, budget: int, outer: tuple[int, ...]) -> str:
        kind = type(value)
        if kind is int:
            return repr(value) if value.bit_length() < 10_000 else f"<int of {value.bit_length():,} bits>"
        if kind in (str, bytes, bytearray):
            shown = max(budget, 20)
            return repr(value) if len(value) <= shown else f"{value[:shown]!r}... ({len(value):,} in all)"
        if kind in _SCALARS:
            return repr(value)
        if id(value) in outer or len(outer) > _MAX_DEPTH:
            return "...".join(_BRACKETS.get(kind, ("", "")))
        outer = (*outer, id(value))
        base = container_base(kind)
        if base is not None and (kind is base or not self._own_reprs or base.__len__(value) > _SMALL):
            text = self._container(value, base, budget, outer)
            return text if kind is base else f"{kind.__name__}({text})"
        own = value_display.show(value, lambda inner: self._show(inner, budget, outer), self._own_reprs)
        if own is not None:
            return own
        title = value_display.title(value)
        if title is not None or kind.__repr__ is object.__repr__ or _is_generated(kind):  # type: ignore[comparison-overlap]
            name = title or kind.__qualname__
            hidden = {f.name for f in dataclasses.fields(kind) if not f.repr} if _is_generated(kind) else ()
            pairs = [pair for pair in fields(value) if pair[0] not in hidden]
            text = self._join(((f"{key}=", item) for key, item in pairs), len(pairs), budget, outer)
            return f"{name}({text})" if _is_generated(kind) else f"<{f'{name} {text}'.strip()}>"
        return self._own_repr(value, kind)

    def _container(self, value: Any, base: Any, budget: int, outer: tuple[int, ...]) -> str:
        size = base.__len__(value)
        if base is dict:
            parts = ((f"{self._show(key, 60, outer)}: ", item) for key, item in dict.items(value))
        else:
            parts = (("", item) for item in base.__iter__(value))
        if not size and base in (set, frozenset):
            return f"{base.__name__}()"
        text = self._join(parts, size, budget, outer) + ("," if base is tuple and size == 1 else "")
        return text.join(_BRACKETS[base])

    def _join(self, parts: Iterable[tuple[str, Any]], size: int, budget: int, outer: tuple[int, ...]) -> str:
        shown: list[str] = []
        for label, item in parts:
            if budget <= 0:
                return ", ".join([*shown, f"... ({size:,} in all)"])
            shown.append(label + self._show(item, budget - len(label), outer))
            budget -= len(shown[-1]) + 2
        return ", ".join(shown)

    def _own_repr(self, value: object, kind: type) -> str:
        if not self._own_reprs:
            if isinstance(value, BaseException) and kind.__module__ == "builtins":
                return f"{kind.__name__}({self._join((('', a) for a in value.args), 1, 80, ())})"
            return f"<{kind.__name__}>"
        try:
            if kind not in self._slow:
                with self._time_limit():
                    return _ADDRESS.sub(">", repr(value))
        except TooSlow:
            self._slow.add(kind)
        except BaseException as error:
            return f"<{kind.__name__}: its repr raised {type(error).__name__}>"
        return f"<{kind.__name__}: its repr is too slow>"


brief = ValueFormatter()
"""Runs none of the program's code, so it is safe while the program runs."""


def container_base(kind: type) -> Any:
    return next((base for base in type.__dict__["__mro__"].__get__(kind) if base in _BRACKETS), None)


def _is_generated(kind: type) -> bool:
    """Whether `dataclass` wrote the class's repr. Ours gives the same text, but can stop early."""
    wrapped = getattr(kind.__repr__, "__wrapped__", None)
    return dataclasses.is_dataclass(kind) and wrapped is not None and wrapped.__code__.co_filename[0] == "<"


def fields(value: object) -> list[tuple[str, Any]]:
    """What an object stores in its `__dict__` and slots."""
    found: dict[str, Any] = {}
    for base in reversed(type(value).__mro__):
        if not value_display.hides_fields_of(base):
            for name, member in vars(base).items():
                if type(member) is MemberDescriptorType and "__slots__" in vars(base):
                    try:
                        found[name] = member.__get__(value)
                    except AttributeError:
                        continue
                elif (
                    name == "__dict__"
                    and type(member).__module__ == "builtins"
                    and not isinstance(member, property)
                ):
                    found.update(member.__get__(value))
    return [(name, item) for name, item in found.items() if type(name) is str]


def children(value: Any, first: int, count: int) -> tuple[int, list[tuple[str, str | None, Any]]]:
    """How many children a value has, and a page of them: a name, what selects it, and the child."""
    kind = type(value)
    base = container_base(kind)
    if base is dict:
        page = islice(dict.items(value), first, first + count)
        named = (
            (brief(key, 80), type(key) in (int, str, bool) and len(repr(key)) < 80, item)
            for key, item in page
        )
        return dict.__len__(value), [
            (name, f"[{name}]" if exact else None, item) for name, exact, item in named
        ]
    if base is not None:
        items = enumerate(islice(base.__iter__(value), first, first + count), first)
        return base.__len__(value), [
            (str(i), None if base in (set, frozenset) else f"[{i}]", x) for i, x in items
        ]
    held = value_display.contents(value)
    parts: list[tuple[str, str | None, Any]] = []
    if isinstance(held, dict):
        parts = [(name, None, item) for name, item in held.items()]
    elif held is not None:
        return len(held), [(str(i), None, x) for i, x in enumerate(islice(held, first, first + count), first)]
    elif not (issubclass(kind, (type, ModuleType)) or callable(value)) or is_shared(value):
        parts = [(name, f".{name}", item) for name, item in fields(value)]
    return len(parts), parts[first : first + count]


def is_shared(value: object) -> bool:
    return value_display.address(value) is not None


def describe_error(error: BaseException) -> str:
    try:
        text = str(error)
    except Exception:
        text = ""
    return f"{type(error).__name__}: {text[:2000]}".removesuffix(": ")
