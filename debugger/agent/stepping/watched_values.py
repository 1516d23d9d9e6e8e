"""Copies of watched values, to tell later whether they have changed."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import islice
from typing import Any

from ... import values
from ...values import container_base, fields

MAX_PARTS = 10_000
"""How many items and fields of a value are compared. Past that, only a change of length shows."""
ATOMS = frozenset({type(None), bool, int, str, bytes, complex})


def sample(value: Any, budget: list[int], depth: int = 0) -> Any:
    """A copy that compares equal while the value is unchanged, and runs none of the program's code."""
    kind = type(value)
    budget[0] -= 1
    if kind in ATOMS:
        return kind, value
    if kind in (float, bytearray):
        return repr(value)
    if budget[0] < 0 or depth > 6 or (depth and values.is_shared(value)) or callable(value):
        return id(value)
    base = container_base(kind)
    parts: Iterable[Any]
    if base is not None:
        size, parts = base.__len__(value), dict.items(value) if base is dict else base.__iter__(value)
    elif (held := values.value_display.contents(value)) is not None:
        size, parts = id(value), held
    elif found := fields(value):
        size, parts = id(value), found
    else:
        return _Opaque(value)
    return kind, size, [sample(part, budget, depth + 1) for part in islice(parts, max(budget[0], 0))]


class _Opaque:
    """A value of a type written in C, such as a Decimal: the same if it is identical or plainly equal."""

    def __init__(self, value: object) -> None:
        self.value = value

    def __eq__(self, other: object) -> bool:
        try:
            return isinstance(other, _Opaque) and (
                self.value is other.value or (self.value == other.value) is True
            )
        except Exception:
            return False
