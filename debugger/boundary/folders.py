"""`os.scandir` in a copy. Python code cannot make its iterator or its entries, so these stand for them."""

from __future__ import annotations

import os
from dataclasses import replace
from typing import Any, Self

from .call_kinds import LOOKUP, Kind

with os.scandir(os.path.dirname(__file__)) as _scan:
    SCAN_TYPE: Any = type(_scan)


class DirEntry:
    """The methods that ask the file system are the recorded ones of the real class."""

    __slots__ = ("name", "path")

    def __init__(self, name: Any, path: Any) -> None:
        self.name, self.path = name, path

    def __getattr__(self, name: str) -> Any:
        return getattr(os.DirEntry, name).__get__(self)

    @property  # type: ignore[misc]
    def __class__(self) -> type:  # for `isinstance`
        return os.DirEntry

    def is_junction(self) -> bool:
        return False

    def __fspath__(self) -> Any:
        return self.path

    def __repr__(self) -> str:
        return f"<DirEntry {self.name!r}>"


class ScandirIterator:
    """It gets `__next__` when the real class does."""

    def __iter__(self) -> Self:
        return self

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        pass

    def close(self) -> None:
        pass


SCAN = replace(LOOKUP, save=lambda *_: None, restore=lambda *_: ScandirIterator(), skips="a folder's listing")
NEXT_ENTRY = Kind(
    save=lambda entry, args, named: (entry.name, entry.path), restore=lambda saved, *_: DirEntry(*saved)
)
