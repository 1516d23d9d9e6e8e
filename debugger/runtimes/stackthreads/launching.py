"""What stdb's flags impose on the program's own call of `run`."""

from __future__ import annotations

from ....scheduler.settings import Overrides, overriding
from ...program import Program


def impose_overrides(program: Program) -> None:
    """For the rest of the process's life."""
    overrides = Overrides(
        nodes=program.nodes, transport=program.transport, seed=program.seed, real_waits=program.real_waits
    )
    overriding(overrides).__enter__()
