"""What Python would do as it exits: wait for OS threads, and log the exceptions that nobody has retrieved."""

from __future__ import annotations

import asyncio
import gc
import queue
import threading
from typing import Any

from .errors import Abandoned, Deadlocked, Spinning
from .stragglers import raise_in
from .threads import SimThread, release
from .world import Simulation

_TRIES = 20
_FUTURES = asyncio.Future, asyncio.Task


def _executor_of(thread: SimThread) -> Any:
    fields = vars(thread.thread)
    is_worker = getattr(fields.get("_target"), "__module__", "") == "concurrent.futures.thread"
    return fields["_args"][0]() if is_worker else None


def join_threads(simulation: Simulation) -> None:
    """Executors finish their jobs. One that has not been shut down is left as new, for the next run."""
    others = [thread for thread in simulation.threads.values() if thread.number]
    for thread in others:
        manages = vars(thread.thread).get("executor_reference")  # a pool of processes
        if manages is not None and (pool := manages()) is not None:
            pool.shutdown(wait=False)
    executors = [each for each in dict.fromkeys(map(_executor_of, others)) if each and not each._shutdown]
    for executor in executors:
        executor.shutdown(wait=False)
    try:
        while awaited := [t for t in simulation.threads.values() if t.number and not t.thread.daemon]:
            simulation.scheduler.wait(lambda: awaited[0].has_ended)
    except (Deadlocked, Spinning):
        pass  # the scheduler keeps it
    finally:
        for executor in executors:
            executor._shutdown, executor._threads = False, set()
            executor._work_queue, executor._idle_semaphore = queue.SimpleQueue(), threading.Semaphore(0)


def abandon_threads(simulation: Simulation) -> None:
    """Unwind those that are left, one at a time. One that will not end stays blocked for good."""
    scheduler = simulation.scheduler
    scheduler.is_over = True
    for thread in [thread for thread in simulation.threads.values() if thread.number]:
        thread.error, thread.tries_left = Abandoned(), _TRIES
        if thread in scheduler.waiting or thread in scheduler.stragglers.returned:
            release(thread.gate)
        else:
            raise_in(thread, Abandoned)
        scheduler.stragglers.await_exit(thread, 0.2)


def log_unretrieved(simulation: Simulation, youngest_only: bool) -> None:
    """The collector has been off, so the run's objects are the youngest, unless the program has run it."""

    def find() -> list[Any]:
        objects = gc.get_objects(0 if youngest_only else None)
        return [
            each
            for each in objects
            if type(each) in _FUTURES and each._log_traceback and each.get_loop() in simulation.loops
        ]

    if not find():
        return
    gc.collect(0 if youngest_only else 2)  # the finalizer of its owner may retrieve it yet
    youngest_only = False
    for task in find():
        if isinstance(task, asyncio.Task):
            context = {"message": "Task exception was never retrieved", "exception": task.exception()}
            task.get_loop().call_exception_handler({**context, "future": task})
