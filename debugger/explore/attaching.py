"""Finding the runtimes that can be explored, and putting them under control for one run."""

from __future__ import annotations

import random
from collections.abc import Sequence
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pkgutil import iter_modules
from typing import Any

from .. import runtimes as runtimes_package
from ..runtimes.choices import Conditions, ControlledRun, Decide, Explorable, Purpose


@cache
def known_runtimes() -> tuple[Explorable, ...]:
    """The `RUNTIME` of each folder of `runtimes` that has a module `exploring`."""
    folders = iter_modules(runtimes_package.__path__, f"{runtimes_package.__name__}.")
    names = [f"{folder.name}.exploring" for folder in folders if folder.ispkg]
    return tuple(import_module(name).RUNTIME for name in names if find_spec(name))


def max_nodes() -> int:
    return max(runtime.max_nodes for runtime in known_runtimes())


def attach(
    runtimes: Sequence[Explorable], conditions: Conditions, random_seed: int, decide: Decide, purpose: Purpose
) -> list[ControlledRun[Any]]:
    """Seed `random`, and have `decide` make every decision until `detach`."""
    random.seed(random_seed)
    return [runtime.attach(conditions, decide, purpose) for runtime in runtimes]


def detach(runs: Sequence[ControlledRun[Any]]) -> None:
    for run in reversed(runs):
        run.detach()
