"""Threads beside asyncio, uvloop, trio and gevent: fork-join, blocking, exclusive methods, crowds and timers.

Each work runs at two sizes, the second ten times the first. Only the two best peers go on to the second, and
only the best to a million threads. A queue for each task is the peers' channel and their mailbox alike.
"""

import os
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from harness import Row, installed, main
from runtimes import Cost, beam_seconds, contest, has_beam, measure, peers
from workloads import CLIENTS, RING, SLOTS, STAGES

from stackthreads.scheduler.compiled import FORM

FORK_JOIN = 6 if sys.version_info < (3, 12) else 1.4
MILLION = 1_000_000
MESSAGING = "ping_pong", "ring"
BRIEF = os.environ.get("STDB_BENCH_BRIEF") == "1"
"""Leave out the runs of a million threads, which take most of the time."""


def fibonacci(n: int) -> int:
    value, following = 0, 1
    for _ in range(n):
        value, following = following, value + following
    return value


def descendants(leaves: int) -> int:
    return leaves // 9 * 10


def same(size: int) -> int:
    return size


def sum_below(size: int) -> int:
    return size * (size - 1) // 2


@dataclass(frozen=True)
class Work:
    name: str
    title: str
    operation: str
    sizes: tuple[int, int, int]
    """For a quick run, the usual one, and ten times that."""
    target: float
    result: Callable[[int], int] = same
    operations: Callable[[int], int] = same


WORKS = (
    Work("fib", "fib", "future", (8, 21, 26), FORK_JOIN, fibonacci, lambda n: fibonacci(n + 1) - 1),
    Work("skynet", "skynet", "future", (100, 10_000, 100_000), FORK_JOIN, sum_below, descendants),
    Work("ping_pong", "ping-pong", "round trip", (100, 10_000, 100_000), 6),
    Work("ring", f"a ring of {RING}", "hop", (1, 40, 400), 6, RING.__mul__, RING.__mul__),
    Work("pipeline", f"a pipeline of {STAGES} stages", "item", (100, 3000, 30_000), 6, sum_below),
    Work("buffer", f"a buffer of {SLOTS}", "item", (100, 20_000, 200_000), 2, sum_below),
    Work(
        "bounded_pipeline", f"a pipeline with buffers of {SLOTS}", "item", (100, 3000, 30_000), 2, sum_below
    ),
    Work("contended", f"an exclusive method with {CLIENTS} callers", "call", (200, 10_000, 100_000), 4),
    Work("blocked", "blocked, then woken", "thread", (1000, 100_000, MILLION), 2.5),
    Work("sleeps", "sleeps", "sleep", (100, 100_000, MILLION), 2),
    Work("timeouts", "ping-pong with timeouts that never fire", "round trip", (100, 10_000, 100_000), 2),
)


def ways(work: Work) -> dict[str, str]:
    """Our functions that do a work, and what each adds to the title."""
    if work.name not in MESSAGING:
        return {work.name: ""}
    return {work.name: ", by channels", f"{work.name}_mail": ", by mailboxes"}


def rows_at(work: Work, size: int, costs: dict[str, Cost], beside: dict[str, float]) -> Iterator[Row]:
    count = work.operations(size)
    title = f"{work.title}, {count:,} {work.operation}s"
    each = {name: cost.seconds / count * 1e6 for name, cost in costs.items()}
    beside = {name: seconds / count * 1e6 for name, seconds in beside.items()}
    own = {way: each.pop(name) for name, way in ways(work).items()}
    if work.name == "contended":  # its target is set against asyncio.Lock
        beside |= {name: each.pop(name) for name in ("gevent", "trio") if name in each}
    is_large = work.operation == "future" and size == work.sizes[-1]
    target = 10 if is_large and sys.version_info < (3, 12) else work.target
    for way, cost in own.items():
        yield Row(title + way, "µs", cost, each, target, beside=beside)
    ours = next(iter(own.values()))
    if work.name in ("fib", "ping_pong") and "asyncio" in each and sys.version_info < (3, 12):
        yield Row(f"{title}, beside plain asyncio", "µs", ours, {"asyncio": each["asyncio"]}, 4)
    if work.name == "blocked":
        memory = {name: cost.bytes / count for name, cost in costs.items()}
        yield Row(f"{title}: peak memory", "bytes", memory.pop(work.name), memory, 2)


def rows(quick: bool) -> Iterator[Row]:
    print(f"With the {FORM}.", file=sys.stderr)
    everyone, beam = peers(), has_beam()
    for work in WORKS:
        ours, others = ways(work), everyone
        for size in work.sizes[:1] if quick else work.sizes[1:]:
            if BRIEF and size == MILLION:
                continue
            expected, beside = work.result(size), {}
            rounds = 1 if quick or size == MILLION else 2 if work.operations(size) >= 100_000 else 5
            costs = contest(ours, others[:1] if size == MILLION else others, size, expected, rounds)
            if beam and work.name in ("fib", "skynet", "buffer", *MESSAGING):
                beside["BEAM"] = beam_seconds(work.name, size, expected)
            if work.name in ("fib", "skynet"):
                beside["floor"] = min(
                    measure("floor", work.name, size, expected).seconds for _ in range(rounds)
                )
            if work.name == "contended" and installed("pykka"):
                beside["Pykka"] = measure("pykka", work.name, size, expected).seconds
            yield from rows_at(work, size, costs, beside)
            others = sorted(costs.keys() - ours, key=costs.__getitem__)[:2]


if __name__ == "__main__":
    main(rows)
