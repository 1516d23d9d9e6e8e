"""The test or script that asked for a search, and the command that opens its failure."""

from __future__ import annotations

import os
import re
import shlex
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary

from ..program import HASH_SEED
from .schedule import Schedule, save_as_new


@dataclass
class Caller:
    name: str = "program"
    command: list[str] = field(default_factory=lambda: sys.argv[:])
    """The words that make `stdb` run it."""
    folder: Callable[[], str] = lambda: tempfile.mkdtemp(prefix="stackthreads-")  # noqa: E731
    calls: int = 0
    """How often it has called `explore`."""

    def save(self, schedule: Schedule, call: str, flags: Sequence[str] = ()) -> str:
        """Returns the words that tell how to replay it."""
        stem = re.sub(r"[^\w-]+", "_", self.name.rpartition("::")[2], flags=re.ASCII)[:80].strip("_")
        path = save_as_new(schedule._replace(program=self.name, call=call), os.path.join(self.folder(), stem))
        words = ["stdb", "--replay", path, "-ex", "run", *self.command, *flags]
        text = f"To open it at the failure:\n  {shlex.join(words)}"
        if os.environ.get("PYTHONHASHSEED") != HASH_SEED:
            text += (
                f"\nIf the order of a set matters to it, first run it again with PYTHONHASHSEED={HASH_SEED}."
            )
        return text


_script = Caller()
_tests: WeakKeyDictionary[Any, Caller] = WeakKeyDictionary()


def caller_of(item: Any) -> Caller:
    """Of an item of pytest, or with None, of the script. Before pytest 7 a test counts as a script."""
    if not hasattr(item, "path"):
        return _script
    if item not in _tests:
        config, inner = item.config, item.nodeid.partition("::")[2]
        start = config.invocation_params.dir
        # The debugger traces one process, and shows the program's output itself.
        flags = ["-s", "-n0"] if hasattr(config, "workerinput") else ["-s"]
        flags += _mode_flags(config)
        command = ["-m", "pytest", *flags, f"{os.path.relpath(item.path, start)}::{inner}"]
        _tests[item] = found = Caller(f"{item.path.name}::{inner}", command)
        if hasattr(config, "cache"):
            found.folder = lambda: os.path.relpath(config.cache.mkdir("stackthreads"), start)
    return _tests[item]


def _mode_flags(config: Any) -> list[str]:
    """Those of the command line that decide which plugin runs an `async def`."""
    flags = [f"-o{setting}" for setting in config.getoption("override_ini", None) or ()]
    for plugin in "asyncio", "anyio":
        if mode := config.getoption(f"{plugin}_mode", None):
            flags.append(f"--{plugin}-mode={mode}")
    return flags
