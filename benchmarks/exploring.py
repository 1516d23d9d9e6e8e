"""Schedule search beside simloop, on the six racy samples: the cost of a run, and runs to the first failure.

simloop needs Python 3.12 or later. Both sides get one process. Our runs execute the whole script anew, as
`stdb explore` does, and simloop's call one function; our cost for that job is shown for scale. simloop
collects garbage after every run, so as its best setting the heap is frozen first, as it is in our workers;
the cost without that is shown too.
"""

import gc
import sys
from collections.abc import Iterator
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from statistics import median

import simloop_races
from harness import Row, main, race

from stackthreads import run, samples
from stackthreads.debugger.explore import policies
from stackthreads.debugger.explore.search import Search, SearchPlan
from stackthreads.debugger.explore.target import SearchTarget, script
from stackthreads.debugger.runtimes.choices import Conditions

RACES = "lost_update", "philosophers", "check_then_create", "transfer_cycle", "late_reply", "overtaking"
NODES = dict(zip(RACES, (1, 1, 3, 4, 2, 4), strict=True))
PEER_POLICIES = ("random", "pct") if find_spec("simloop") else ()


def ours(sample: str, policy: str, runs: int, seed: int = 0) -> int:
    """How many runs were made, up to the first failure."""
    target = SearchTarget(script(str(Path(samples.__file__).with_name(f"{sample}.py")), []))
    search = Search(target, SearchPlan(runs=runs, seed=seed, policy=policy, jobs=1))
    search.run()
    return search.runs


def theirs(name: str, fixed: bool, policy: str, runs: int, seed: int = 0, freeze: bool = True) -> int:
    import simloop

    workload = partial(getattr(simloop_races, name), fixed)
    if freeze:
        gc.freeze()
    report = simloop.explore(workload, range(seed * runs, (seed + 1) * runs), policy=policy)
    gc.unfreeze()
    assert report is None or not fixed, report.render()
    return runs if report is None else report.seeds_passed + 1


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
    if PEER_POLICIES:
        actions["simloop, heap not frozen"] = partial(theirs, name, True, "random", runs, freeze=False)
    costs = {who: seconds / runs * 1e6 for who, seconds in race(actions, rounds).items()}
    cost = costs.pop("our uniform")
    peers = {f"simloop {policy}": costs.pop(f"simloop {policy}") for policy in PEER_POLICIES}
    work = f"a run of {name}_fixed ({1e6 / cost:,.0f} a second)"
    return Row(work, "µs", cost, peers, target=2, beside=costs)


def runs_to_failure(name: str, cap: int, seeds: int) -> Row:
    own = {policy: median(ours(name, policy, cap, s) for s in range(seeds)) for policy in policies.names()}
    peers = {
        f"simloop {policy}": median(theirs(name, False, policy, cap, s) for s in range(seeds))
        for policy in PEER_POLICIES
    }
    work = f"runs to the failure of {name} (median of {seeds}; {cap} if not found)"
    return Row(work, "runs", own.pop(policies.MIX), peers, beside=own)


def rows(quick: bool) -> Iterator[Row]:
    if not PEER_POLICIES:
        print("simloop is not installed, so no row has a peer", file=sys.stderr)
    for name in RACES[:2] if quick else RACES:
        yield cost_of_a_run(name, 10 if quick else 100 if name == "overtaking" else 300, 1 if quick else 3)
    for name in RACES[2:3] if quick else RACES:
        yield runs_to_failure(name, 10 if quick else 300, 1 if quick else 5)


if __name__ == "__main__":
    main(rows)
