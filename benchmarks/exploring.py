"""Schedule search beside simloop: the cost of a run, and runs to the first failure.

simloop needs Python 3.12 or later. Both sides get one process, but in the rows that name the cores: there
ours is the default search, and simloop has `jobs`. simloop collects garbage after every run, so as its best
setting the heap is frozen first, as it is in our workers.

The first rows are of asyncio programs that both run unchanged, with our default mix of policies in its
sandbox. For scale they show asyncio's own cost: a bare loop whose clock jumps, with no search at all. The
other rows set a sample for our own runtime against its twin in asyncio. Our runs there execute the whole
script anew, as `stdb explore` does, and simloop's call one function. `real_races.py` has real bugs.
"""

import asyncio
import gc
import sys
from collections.abc import Callable, Coroutine, Iterator
from contextlib import closing
from functools import cache, partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from statistics import median

import asyncio_programs
import simloop_races
from harness import Row, main, race

from stackthreads import run, samples
from stackthreads.debugger.explore import policies
from stackthreads.debugger.explore.plan import SearchPlan
from stackthreads.debugger.explore.report import investigate
from stackthreads.debugger.explore.search import Search, usable_cores
from stackthreads.debugger.explore.target import SearchTarget, script
from stackthreads.debugger.runtimes.choices import Conditions

RACES = "lost_update", "philosophers", "check_then_create", "transfer_cycle", "late_reply", "overtaking"
NODES = dict(zip(RACES, (1, 1, 3, 4, 2, 4), strict=True))
PEER_POLICIES = ("random", "pct") if find_spec("simloop") else ()
CORES = usable_cores()
freeze_once = cache(gc.freeze)


class BareLoop(asyncio.BaseEventLoop):
    """It is its own selector, and waits by moving its clock."""

    def __init__(self) -> None:
        super().__init__()
        self._selector, self._now = self, 0.0

    def time(self) -> float:
        return self._now

    def select(self, timeout: float) -> None:
        self._now += timeout

    def _process_events(self, events: None) -> None:
        pass


def cost_of_an_asyncio_run(program: Callable[..., Coroutine], runs: int, rounds: int) -> Row:
    connects = program is asyncio_programs.echo_clients
    made = []

    def own() -> None:
        report = investigate(SearchTarget(lambda: asyncio.run(program())), SearchPlan(runs, jobs=1))
        assert not report.failed, report.text()
        made.append(report.runs)  # fewer, if the program has no more schedules

    def bare() -> None:
        for _ in range(runs):
            with closing(BareLoop()) as loop:
                loop.run_until_complete(program())

    workload = partial(program, "driver") if connects else program
    peers = {f"simloop {policy}": partial(simloop_runs, workload, policy, runs) for policy in PEER_POLICIES}
    seconds = race({"ours": own, **peers, **({} if connects else {"asyncio alone": bare})}, rounds)
    cost = seconds.pop("ours") / min(made) * 1e6
    costs = {who: taken / runs * 1e6 for who, taken in seconds.items()}
    work = f"a run of {program.__name__} in asyncio ({1e6 / cost:,.0f} a second)"
    return Row(work, "µs", cost, {who: costs.pop(who) for who in peers}, target=2, beside=costs)


def sample_script(sample: str) -> Callable[[], None]:
    return script(str(Path(samples.__file__).with_name(f"{sample}.py")), [])


def ours(sample: str, policy: str, runs: int, seed: int = 0) -> int:
    """How many runs were made, up to the first failure."""
    search = Search(
        SearchTarget(sample_script(sample)), SearchPlan(runs=runs, seed=seed, policy=policy, jobs=1)
    )
    search.run()
    return search.runs


def simloop_runs(workload: Callable, policy: str, runs: int, seed: int = 0, may_fail: bool = False) -> int:
    import simloop

    gc.freeze()
    report = simloop.explore(workload, range(seed * runs, (seed + 1) * runs), policy=policy)
    gc.unfreeze()
    assert report is None or may_fail, report.render()
    return runs if report is None else report.seeds_passed + 1


def theirs(name: str, fixed: bool, policy: str, runs: int, seed: int = 0) -> int:
    return simloop_runs(partial(getattr(simloop_races, name), fixed), policy, runs, seed, may_fail=not fixed)


def cost_of_a_run(name: str, runs: int, rounds: int) -> Row:
    def own(policy: str) -> None:
        assert ours(f"{name}_fixed", policy, runs) == runs

    def main_alone() -> None:
        target = SearchTarget(partial(run, sample.main), Conditions(NODES[name]))
        search = Search(target, SearchPlan(runs, policy="uniform", jobs=1))
        assert search.run() is None and search.runs == runs

    sample = import_module(f"{samples.__name__}.{name}_fixed")
    actions = {f"our {policy}": partial(own, policy) for policy in ("uniform", "pct")}
    actions["ours, calling only main"] = main_alone
    actions |= {f"simloop {policy}": partial(theirs, name, True, policy, runs) for policy in PEER_POLICIES}
    costs = {who: seconds / runs * 1e6 for who, seconds in race(actions, rounds).items()}
    cost = costs.pop("our uniform")
    peers = {f"simloop {policy}": costs.pop(f"simloop {policy}") for policy in PEER_POLICIES}
    work = f"a run of {name}_fixed ({1e6 / cost:,.0f} a second)"
    return Row(work, "µs", cost, peers, target=2, beside=costs)


def with_a_frozen_heap(workload: Callable[[], Coroutine]) -> Coroutine:
    """For simloop's own processes."""
    freeze_once()
    return workload()


def cost_on_all_cores(name: str, call: Callable[[], object], workload: Callable, runs: int) -> Row:
    def own() -> None:
        report = investigate(SearchTarget(call), SearchPlan(runs))
        assert not report.failed and report.runs == runs, report.text()

    def peer() -> None:
        import simloop

        assert simloop.explore(partial(with_a_frozen_heap, workload), range(runs), jobs=CORES) is None

    actions = {"ours": own}
    if PEER_POLICIES:
        actions[f"simloop with {CORES} jobs"] = peer
        actions["simloop in one process"] = partial(simloop_runs, workload, "random", runs)
    costs = {who: seconds / runs * 1e6 for who, seconds in race(actions, rounds=1).items()}
    cost = costs.pop("ours")
    work = f"a run of {name}, by the default search on {CORES} cores ({1e6 / cost:,.0f} a second)"
    return Row(work, "µs", cost, costs, target=2)


def runs_to_failure(name: str, cap: int, seeds: int) -> Row:
    own = median(ours(name, policies.MIX, cap, seed) for seed in range(seeds))
    peers = {
        f"simloop {policy}": median(theirs(name, False, policy, cap, s) for s in range(seeds))
        for policy in PEER_POLICIES
    }
    work = f"runs to the failure of {name} (median of {seeds}; {cap} if not found)"
    return Row(work, "runs", own, peers)


def rows(quick: bool) -> Iterator[Row]:
    if not PEER_POLICIES:
        print("simloop is not installed, so no row has a peer", file=sys.stderr)
    for program, runs in zip(asyncio_programs.PROGRAMS, (3000, 2000, 1000, 400), strict=True):
        yield cost_of_an_asyncio_run(program, 10 if quick else runs, 1 if quick else 2)
    for name in RACES[:2] if quick else RACES:
        yield cost_of_a_run(name, 10 if quick else 100 if name == "overtaking" else 300, 1 if quick else 3)
    runs, pool = 20 if quick else 8000, asyncio_programs.worker_pool
    yield cost_on_all_cores("worker_pool in asyncio", lambda: asyncio.run(pool()), pool, runs)
    twin = partial(simloop_races.transfer_cycle, True)
    yield cost_on_all_cores("transfer_cycle_fixed", sample_script("transfer_cycle_fixed"), twin, runs)
    for name in RACES[2:3] if quick else RACES:
        yield runs_to_failure(name, 10 if quick else 300, 1 if quick else 3)


if __name__ == "__main__":
    main(rows)
