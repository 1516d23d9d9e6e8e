"""Our own runtime, as the search finds it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from traceback import walk_tb

from ....scheduler import run, view
from ....scheduler.errors import Deadlock, NoRuntime, StepLimit
from ....scheduler.settings import MAX_NODES
from ..choices import Conditions, Decide, Explorable, Purpose, Verdict
from .choices import SimRun
from .recording import RecordedSimRun
from .replaying import ReplayedSimRun

_RUNS: dict[Purpose, type[SimRun]] = {"search": SimRun, "record": RecordedSimRun, "replay": ReplayedSimRun}


class ExplorableSim(Explorable):
    entry_point = "stackthreads.run()"
    advice = (
        "On one node a thread runs until it blocks, and a new or woken thread runs at once. Other orders "
        "need threads that sleep or time out, or threads on several nodes."
    )
    outside_error = NoRuntime.__name__
    max_nodes = MAX_NODES
    faults = {"crash": "a node other than 0 is lost", "drop": "a send between nodes is lost"}

    def attach(self, conditions: Conditions, decide: Decide, purpose: Purpose) -> SimRun:
        return _RUNS[purpose](conditions, decide)

    def verdict(self, error: BaseException) -> Verdict | None:
        if not isinstance(error, (Deadlock, StepLimit)):
            return None
        frames = [frame for frame, _ in walk_tb(error.__traceback__)]
        if frames and not view.in_runtime(frames[-1].f_code.co_filename):
            return None  # the program raised it
        return "deadlock" if isinstance(error, Deadlock) else "step limit"

    def is_running(self) -> bool:
        return view.running_node() is not None

    def as_main(self, function: Callable[..., object], args: Sequence[object]) -> Callable[[], object]:
        return partial(run, function, *args)


RUNTIME = ExplorableSim()
