"""Scheduling policies. A policy only picks among the legal choices, so none can break a rule of the runtime.

To add one, add a module here that defines

    def create(random: Random, horizon: int) -> SearchPolicy

It is called once a run. `horizon` is about how many decisions a run has. The module's name becomes a value
of `--policy`, and it gets a share of the default mix. It need not be fair: a run that goes on for far
longer than `horizon` is finished on the default schedule. What it may ask about a choice is in
`runtimes/choices.py`, and is the same for every runtime.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from random import Random

    from .base import SearchPolicy

MIX, EXHAUSTIVE = "mix", "exhaustive"


@cache
def sampling() -> dict[str, Callable[[Random, int], SearchPolicy]]:
    """The `create` of each policy that draws its schedules at random, by name."""
    from importlib import import_module
    from pkgutil import iter_modules

    modules = {name: import_module(f".{name}", __name__) for _, name, _ in iter_modules(__path__)}
    return {name: module.create for name, module in sorted(modules.items()) if hasattr(module, "create")}


def names() -> list[str]:
    return [MIX, *sampling(), EXHAUSTIVE]
