"""What every benchmark shares: timing side by side, and one way to print a result."""

import argparse
import compileall
import gc
import platform
import sys
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib.util import find_spec
from pathlib import Path


@dataclass(frozen=True)
class Row:
    """One measurement. Every figure is a cost in `unit`, so lower is better."""

    work: str
    unit: str
    ours: float
    peers: Mapping[str, float] = field(default_factory=dict)
    target: float | None = None
    """The least ratio of the best peer's cost to ours."""
    limit: float | None = None
    """The most that ours may cost."""
    beside: Mapping[str, float] = field(default_factory=dict)
    """Figures shown for scale, which are not peers."""

    def cells(self) -> list[str]:
        best = min(self.peers.values(), default=None)
        ratio = None if best is None else best / self.ours if self.ours > 0 else float("inf")
        goals = []
        if self.target is not None and ratio is not None:
            goals.append(f"{self.target:.3g}x {'met' if ratio >= self.target else 'MISSED'}")
        if self.limit is not None:
            goals.append(f"under {self.limit:g} {'met' if self.ours <= self.limit else 'MISSED'}")
        others = [f"{name} {figure(cost)}" for name, cost in sorted(self.peers.items(), key=lambda p: p[1])]
        others += [f"({name} {figure(cost)})" for name, cost in self.beside.items()]
        ours = f"{figure(self.ours)} {self.unit}"
        return [
            self.work,
            ours,
            ", ".join(others),
            "" if ratio is None else "over 100x" if ratio > 100 else f"{figure(ratio)}x",
            ", ".join(goals),
        ]


@cache
def installed(peer: str) -> bool:
    """Whether a peer can be imported. If not, it says so, once."""
    if find_spec(peer) is None:
        print(f"{peer} is not installed, so it is left out.", file=sys.stderr)
        return False
    return True


def compile_package() -> None:
    """Write our bytecode, as an installer did for the peers. A checkout may have none."""
    for folder in "scheduler", "debugger", "ui":
        compileall.compile_dir(Path(__file__).resolve().parents[1] / folder, quiet=2)


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def seconds(action: Callable[[], object]) -> float:
    gc.collect()
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def race(actions: Mapping[str, Callable[[], object]], rounds: int = 3) -> dict[str, float]:
    """Each action's best time in seconds. They take turns, so that a noisy moment hurts all alike."""
    times = [{name: seconds(action) for name, action in actions.items()} for _ in range(rounds)]
    return {name: min(round_[name] for round_ in times) for name in actions}


def print_table(rows: Iterable[Row]) -> None:
    print("| Work | Ours | Peers (for scale) | Ratio | Target |\n| --- | --- | --- | --- | --- |", flush=True)
    for row in rows:
        print("| " + " | ".join(row.cells()) + " |", flush=True)


def main(rows: Callable[[bool], Iterable[Row]]) -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument(
        "--quick", action="store_true", help="tiny sizes: shows that it runs, measures nothing"
    )
    quick = parser.parse_args().quick
    compile_package()
    print(f"Python {platform.python_version()}\n")
    print_table(rows(quick))
