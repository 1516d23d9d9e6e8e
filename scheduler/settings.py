"""What a tool that runs a program may impose on the program's own call of `run`."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .choices import Chooser


@dataclass(frozen=True)
class Overrides:
    """None leaves the program's own argument alone."""

    nodes: int | None = None
    transport: str | None = None
    seed: int | None = None
    chooser: Chooser | None = None
    """Makes and records the choices of `sim`, in place of the seed."""
    real_waits: bool = True
    """Whether `sim` really waits when its clock jumps to a timer."""


current = Overrides()


@contextmanager
def overriding(overrides: Overrides) -> Iterator[None]:
    global current
    before, current = current, overrides
    try:
        yield
    finally:
        current = before
