"""Finding the runtimes that can be explored, and putting them under control for one run."""

from __future__ import annotations

import random
from collections.abc import Iterable, Sequence
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pkgutil import iter_modules
from typing import Any

from .. import runtimes as runtimes_package
from ..runtimes.choices import Conditions, ControlledRun, Decide, Explorable, Purpose


@cache
def known_runtimes(names: tuple[str, ...] | None = None) -> tuple[Explorable, ...]:
    """The `RUNTIME` of each folder of `runtimes` that has a module `exploring`, or only of those named."""
    folders = [folder.name for folder in iter_modules(runtimes_package.__path__) if folder.ispkg]
    modules = [_module(folder) for folder in folders if names is None or folder in names]
    return tuple(import_module(module).RUNTIME for module in modules if find_spec(module))


def name_of(runtime: Explorable) -> str:
    """Its folder, by which a schedule file names it."""
    return type(runtime).__module__.removesuffix(".exploring").rpartition(".")[2]


def _module(folder: str) -> str:
    return f"{runtimes_package.__name__}.{folder}.exploring"


def known_faults() -> dict[str, str]:
    return {kind: words for runtime in known_runtimes() for kind, words in runtime.faults.items()}


def checked_faults(kinds: str | Iterable[str]) -> tuple[str, ...]:
    """From names, or from text with commas between them. Raises ValueError."""
    names = [name.strip() for name in kinds.split(",")] if isinstance(kinds, str) else list(kinds)
    for name in names:
        if name not in known_faults():
            raise ValueError(f"{name!r} is not one of the faults {', '.join(known_faults())}")
    return tuple(sorted(set(names)))


def max_nodes() -> int:
    return max(runtime.max_nodes for runtime in known_runtimes())


def attach(
    runtimes: Sequence[Explorable], conditions: Conditions, random_seed: int, decide: Decide, purpose: Purpose
) -> list[ControlledRun[Any]]:
    """Seed `random`, and have `decide` make every decision until `detach`."""
    random.seed(random_seed)
    return [runtime.attach(conditions, decide, purpose) for runtime in runtimes]


def finish(runs: Sequence[ControlledRun[Any]], error: BaseException | None) -> BaseException | None:
    """The error that the run ends with, once the program has returned or raised `error`."""
    try:
        for run in runs:
            error = run.finish(error)
    except BaseException as late:
        return late
    return error


def detach(runs: Sequence[ControlledRun[Any]]) -> None:
    for run in reversed(runs):
        run.detach()
