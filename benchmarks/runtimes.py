"""Running one workload on each runtime, every time in a process of its own."""

import gc
import multiprocessing
import resource
import shutil
import subprocess
import sys
import time
from collections.abc import Collection, Iterable
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from harness import installed

OURS = "stackthreads"
_RUNTIMES = {
    OURS: ("stackthreads", {}),
    "asyncio": ("asyncio", {}),
    "uvloop": ("asyncio", {"uvloop": True}),
    "asyncio eager": ("asyncio", {"eager": True}),
    "uvloop eager": ("asyncio", {"uvloop": True, "eager": True}),
    "trio": ("trio", {}),
    "gevent": ("gevent", {}),
    "pykka": ("pykka", {}),
    "floor": ("floor", {}),
}
_NO_PEERS = OURS, "pykka", "floor"
_RSS_UNIT = 1 if sys.platform == "darwin" else 1024
_ENOUGH_SECONDS = 0.25
"""A run this long is not repeated. Ours and the best peer's may take four times as long."""


class Cost(NamedTuple):
    seconds: float
    bytes: int


def peers() -> list[str]:
    names = [name for name in _RUNTIMES if name not in _NO_PEERS and installed(name.split()[0])]
    return [name for name in names if "eager" not in name or sys.version_info >= (3, 12)]


def _measure(runtime: str, work: str, size: int, expected: int) -> Cost:
    name, options = _RUNTIMES[runtime]
    module = sys.modules[f"workloads.on_{name}"]
    module.run(getattr(module, work), 1, **options)  # what is imported or set up once is left out
    gc.collect()
    gc.freeze()  # or each collection would look through the modules of all the other runtimes
    before, start = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.perf_counter()
    result = module.run(getattr(module, work), size, **options)
    seconds = time.perf_counter() - start
    assert result == expected, f"{work}({size}) on {runtime} gave {result}, not {expected}"
    return Cost(seconds, (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) * _RSS_UNIT)


def measure(runtime: str, work: str, size: int, expected: int) -> Cost:
    name, options = _RUNTIMES[runtime]
    for module in f"workloads.on_{name}", "uvloop" if "uvloop" in options else "stackthreads":
        import_module(module)
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as process:
        return process.submit(_measure, runtime, work, size, expected).result()


def contest(
    ours: Collection[str], others: Iterable[str], size: int, expected: int, rounds: int
) -> dict[str, Cost]:
    """The best cost of each of our ways to do a work, and of each peer's. The first way names the work."""
    work = next(iter(ours))
    entrants = {way: (OURS, way) for way in ours} | {peer: (peer, work) for peer in others}
    costs = {name: measure(*entrant, size, expected) for name, entrant in entrants.items()}
    leader = min(costs.keys() - ours, key=costs.__getitem__, default=None)
    for _ in range(rounds - 1):
        for name, entrant in entrants.items():
            if costs[name].seconds < _ENOUGH_SECONDS * (4 if name in ours or name == leader else 1):
                costs[name] = min(costs[name], measure(*entrant, size, expected))
    return costs


def has_beam() -> bool:
    if shutil.which("escript") is None:
        print("Erlang is not installed, so it is left out.", file=sys.stderr)
        return False
    return True


def beam_seconds(work: str, size: int, expected: int) -> float:
    script = Path(__file__).with_name("workloads") / "on_beam.escript"
    result, seconds = subprocess.check_output(["escript", script, work, str(size)], text=True).split()
    assert int(result) == expected, f"{work}({size}) on BEAM gave {result}, not {expected}"
    return float(seconds)
