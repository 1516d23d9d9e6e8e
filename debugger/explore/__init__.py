"""Searching a program's schedules for a failure, and replaying the one that is found."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..runtimes.choices import CannotExplore

if TYPE_CHECKING:
    from .testing import explore

__all__ = ["CannotExplore", "explore"]


def __getattr__(name: str) -> object:
    # Loaded on demand, since a replay needs none of the search.
    if name == "explore":
        from .testing import explore

        return explore
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
