"""What a tool that runs a program may impose on the program's own call of `run`."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from .choices import Chooser

MAX_NODES = 4096
TRANSPORTS = ("sim", "process", "mpi")


class Overrides(NamedTuple):
    """None leaves the program's own argument alone."""

    nodes: int | None = None
    transport: str | None = None
    seed: int | None = None
    chooser: Chooser | None = None
    """Makes and records the choices of `sim`, in place of the seed."""
    real_waits: bool = True
    """Whether `sim` really waits when its clock jumps to a timer."""


current = Overrides()


class overriding:
    """Impose `overrides` on every `run` inside the `with` block."""

    def __init__(self, overrides: Overrides) -> None:
        self._overrides = overrides

    def __enter__(self) -> None:
        global current
        self._before, current = current, self._overrides

    def __exit__(self, *details: object) -> None:
        global current
        current = self._before
