"""What a front end needs to start a program's processes, which it does before it imports the rest."""

from __future__ import annotations

import os
import sys
from dataclasses import dataclass, field
from typing import Literal

BOOTSTRAP = sys.executable, os.path.join(os.path.dirname(os.path.abspath(__file__)), "agent", "__main__.py")
"""The command that starts a program's interpreter."""

SECRET_VARIABLE = "STDB_SECRET"

HASH_SEED = "0"
"""The PYTHONHASHSEED of a program that is debugged, explored or replayed, so that set order repeats."""
_USER_HASH_SEED = "STDB_USER_HASHSEED"


def fix_hash_seed(environment: dict[str, str]) -> None:
    environment[_USER_HASH_SEED] = environment.get("PYTHONHASHSEED", "")
    environment["PYTHONHASHSEED"] = HASH_SEED


def restore_hash_seed() -> None:
    """Undo `fix_hash_seed` in the interpreter that has read it, for the program and its children to see."""
    if users := os.environ.pop(_USER_HASH_SEED, None):
        os.environ["PYTHONHASHSEED"] = users
    elif users is not None:
        os.environ.pop("PYTHONHASHSEED", None)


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
