"""The options of `explore` and of the pytest marker."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from math import inf

from ..runtimes.choices import Conditions
from . import policies
from .attaching import checked_faults, max_nodes
from .plan import SearchPlan
from .schedule import MAX_SECONDS
from .target import DEFAULTS

RUNS, SECONDS = 500, 10.0


def checked_options(
    *,
    nodes: int | None = None,
    runs: int | None = None,
    seconds: float | None = None,
    seed: int = 0,
    policy: str = policies.MIX,
    steps: int = DEFAULTS.step_limit,
    max_delay: float | None = None,
    faults: str | Iterable[str] = (),
    max_faults: int = DEFAULTS.max_faults,
    allow_effects: bool = False,
    jobs: int | None = None,
) -> tuple[Conditions, SearchPlan]:
    """Raises ValueError, with the option's name."""
    if policy not in policies.names():
        raise ValueError(f"there is no policy {policy!r}: write one of {', '.join(policies.names())}")
    if type(seed) is not int:
        raise ValueError(f"seed must be a whole number, not {seed!r}")
    for name, value, least in ("max_delay", max_delay, 0), ("seconds", seconds, 0.001):
        if value is not None and not (isinstance(value, (int, float)) and least <= value <= MAX_SECONDS):
            raise ValueError(f"{name} must be a number from {least} to {MAX_SECONDS:,}, not {value!r}")
    for name, count in dict(nodes=nodes, runs=runs, steps=steps, max_faults=max_faults, jobs=jobs).items():  # noqa: C408
        most = {"nodes": max_nodes(), "jobs": 512}.get(name, sys.maxsize)
        if count is not None and (type(count) is not int or not 1 <= count <= most):
            raise ValueError(f"{name} must be a whole number from 1 to {most:,}, not {count!r}")
    if runs is None and seconds is None:
        runs, seconds = RUNS, SECONDS
    delay = DEFAULTS.max_delay if max_delay is None else max_delay
    return (
        Conditions(nodes, steps, delay, checked_faults(faults), max_faults),
        SearchPlan(
            runs or sys.maxsize, seconds or inf, seed, policy, jobs or 0, max_delay is None, allow_effects
        ),
    )
