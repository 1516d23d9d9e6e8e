"""What is explored: a program that can be run again and again."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import TypeVar

from ..runtimes.choices import Conditions, Explorable
from ..script import compile_script, execute, folder_of
from ..source.places import is_program
from .attaching import known_runtimes
from .forks import in_fork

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

    def afresh(self, job: Callable[[], T]) -> T:
        """Do a job that runs the program once."""
        return in_fork(job) if self.isolated else job()


def script(path: str, args: Sequence[str]) -> Callable[[], None]:
    """A `SearchTarget.call` that runs a script as a new `__main__`, and imports the user's modules anew."""
    code = compile_script(path)
    folder = folder_of(code)

    def call() -> None:
        sys.modules.pop("__main__", None)
        known, folders = len(sys.modules), sys.path[:]
        try:
            execute(code, args, folder)
        finally:
            sys.path[:] = folders
            if len(sys.modules) > known + 1:  # more than `__main__`
                _forget_modules(len(sys.modules) - known)
            sys.modules.pop("__main__", None)

    return call


def _forget_modules(newest: int) -> None:
    """Drop the user's own among the modules that were imported last, which are at the dictionary's end."""
    for name, module in list(islice(reversed(sys.modules.items()), newest)):
        where = getattr(module, "__dict__", {})
        if is_program(where.get("__file__") or next(iter(where.get("__path__", ())), "<frozen >")):
            del sys.modules[name]
