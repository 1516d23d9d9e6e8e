"""What is explored: a program that can be run again and again."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from importlib.machinery import SourceFileLoader
from types import CodeType
from typing import Any, TypeVar

from ..runtimes.choices import Conditions, Explorable
from ..script import compile_script, execute, folder_of
from .attaching import known_runtimes
from .forks import in_fork
from .libraries import is_users, newest_modules

T = TypeVar("T")

DEFAULTS = Conditions()


@dataclass(frozen=True)
class SearchTarget:
    call: Callable[[], object]
    """Runs the program once."""
    conditions: Conditions = DEFAULTS
    isolated: bool = False
    """Whether each run needs a process of its own to start afresh."""
    stall: float = 0.0
    """Real seconds without a runtime operation after which a run is `Stuck`. Zero for never."""
    runtimes: tuple[Explorable, ...] = field(default_factory=known_runtimes)
    sandbox: AbstractContextManager[None] = field(default_factory=nullcontext)
    """Entered for each run."""

    def changed(self, **conditions: Any) -> SearchTarget:
        return replace(self, conditions=self.conditions._replace(**conditions))

    def afresh(self, job: Callable[[], T]) -> T:
        """Do a job that runs the program once."""
        return in_fork(job) if self.isolated else job()


def script(path: str, args: Sequence[str]) -> Callable[[], None]:
    """A `SearchTarget.call` that runs a script as a new `__main__`, and imports the user's modules anew."""
    code = compile_script(path)
    folder = folder_of(code)
    compiled: dict[tuple[str, int], CodeType | None] = {}
    load = SourceFileLoader.get_code

    def load_once(loader: SourceFileLoader, name: str) -> CodeType | None:
        # A run may write no `.pyc` file, and would compile the user's modules again and again.
        key = loader.path, os.stat(loader.path).st_mtime_ns
        if key not in compiled:
            compiled[key] = load(loader, name)
        return compiled[key]

    def call() -> None:
        sys.modules.pop("__main__", None)
        known, folders = len(sys.modules), sys.path[:]
        SourceFileLoader.get_code = load_once  # type: ignore[method-assign, assignment]
        try:
            execute(code, args, folder)
        finally:
            if len(sys.modules) > known + 1:  # more than `__main__`
                for name, origin in newest_modules(len(sys.modules) - known).items():
                    if is_users(name, origin):
                        del sys.modules[name]
            sys.path[:] = folders
            sys.modules.pop("__main__", None)

    return call
