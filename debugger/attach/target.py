"""A program that is running already."""

from __future__ import annotations

from dataclasses import dataclass

from ..program import Program


@dataclass(frozen=True)
class AttachedProgram(Program):
    """The other fields only say where its sources are."""

    pid: int = 0
