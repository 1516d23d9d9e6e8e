"""What Python would do as it exits: wait for OS threads, and log the exceptions that nobody has retrieved."""

from __future__ import annotations

import asyncio
import gc
import logging
import queue
import threading
from itertools import compress
from typing import Any

from .errors import VERDICTS, Abandoned
from .stragglers import raise_in
from .threads import SimThread, release
from .world import Simulation

_TRIES = 20
_YOUNG_COLLECTIONS = 200
_FUTURES = {asyncio.Future, asyncio.Task}


def _executor_of(thread: SimThread) -> Any:
    fields = vars(thread.thread)
    is_worker = getattr(fields.get("_target"), "__module__", "") == "concurrent.futures.thread"
    return fields["_args"][0]() if is_worker else None


def _others(simulation: Simulation) -> list[SimThread]:
    return [thread for thread in simulation.threads.values() if thread.number]


def open_executors(simulation: Simulation) -> list[Any]:
    return [
        each for each in dict.fromkeys(map(_executor_of, _others(simulation))) if each and not each._shutdown
    ]


def join_threads(simulation: Simulation) -> None:
    """Executors finish their jobs first."""
    managers = filter(None, (vars(each.thread).get("executor_reference") for each in _others(simulation)))
    for executor in filter(
        None, [*open_executors(simulation), *(of_processes() for of_processes in managers)]
    ):
        executor.shutdown(wait=False)
    try:
        while awaited := next((each for each in _others(simulation) if not each.thread.daemon), None):
            awaited.thread.join()
    except VERDICTS:
        pass  # the scheduler keeps it


def renew(executor: Any) -> None:
    """Its OS threads have gone with the run, but a library may keep it for the next."""
    executor._shutdown, executor._threads = False, set()
    executor._work_queue, executor._idle_semaphore = queue.SimpleQueue(), threading.Semaphore(0)


def abandon_threads(simulation: Simulation) -> None:
    """Unwind those that are left, one at a time. One that will not end stays blocked for good."""
    scheduler, level = simulation.scheduler, logging.root.manager.disable
    scheduler.is_over = True
    logging.disable()  # an executor logs how its OS thread ends
    for thread in _others(simulation):
        thread.error, thread.tries_left = Abandoned(), _TRIES
        if thread in scheduler.waiting or thread in scheduler.stragglers.returned:
            release(thread.gate)
        else:
            raise_in(thread, Abandoned)
        scheduler.stragglers.await_exit(thread, 0.2)
    logging.disable(level)


def collect_earlier_runs() -> None:
    """Or `log_unretrieved` would look through their garbage too, which is a tenth of a short run."""
    gc.collect(0 if gc.get_count()[1] < _YOUNG_COLLECTIONS else 2)


def log_unretrieved(simulation: Simulation, youngest_only: bool) -> None:
    """The collector has been off, so the run's objects are the youngest, unless the program has run it."""

    def find() -> list[Any]:
        objects = gc.get_objects(0 if youngest_only else None)
        futures = compress(objects, map(_FUTURES.__contains__, map(type, objects)))
        return [each for each in futures if each._log_traceback and each.get_loop() in simulation.loops]

    if not find():
        return
    gc.collect(0 if youngest_only else 2)  # the finalizer of its owner may retrieve it yet
    youngest_only = False
    for task in find():
        if isinstance(task, asyncio.Task):
            context = {"message": "Task exception was never retrieved", "exception": task.exception()}
            task.get_loop().call_exception_handler({**context, "future": task})
