"""What a front end needs to start a program's processes, which it does before it imports the rest."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

SECRET_VARIABLE = "STDB_SECRET"


class CommandError(Exception):
    """A command or request cannot be carried out. The text is for the user."""


@dataclass(frozen=True)
class Program:
    """What to run, and how. None leaves the program's own arguments to `run` alone."""

    target: str
    """A script's path or, with `module`, a module's name."""
    args: tuple[str, ...] = ()
    module: bool = False
    nodes: int | None = None
    transport: str | None = None
    seed: int | None = None
    replay: str | None = None
    cwd: str | None = None
    env: dict[str, str] = field(default_factory=dict)
    stdin: Literal["inherit", "pipe", "empty"] = "pipe"
    stdin_file: str | None = None
    real_waits: bool = True
    launcher: str | None = None
    """For mpi: the command that starts the ranks."""
    address: str | None = None
    """For mpi: this machine's address as the ranks see it. Without one, only local ranks can connect."""
