"""What a suspended task waits for, read from its await chain and from the future that it is parked on."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from types import FrameType, FunctionType
from typing import Any

from ..base import Host, ThreadView, WaitView
from ..frames import await_chain
from ..resources import MAX_FOLLOWED
from ..threading.jobs import Jobs
from ..threading.waits import resource_wait
from . import libraries
from .tasks import TaskThread

_PURPOSES = {
    "Lock.acquire": "lock", "Semaphore.acquire": "semaphore", "Event.wait": "event",
    "Condition.wait": "condition", "Barrier.wait": "barrier", "Queue.get": "item", "Queue.put": "room",
    "Queue.join": "drained", "sleep": "sleep", "_wait": "wait", "TaskGroup.__aexit__": "group",
    "as_completed.<locals>._wait_for_one": "completed", "_AsCompletedIterator._wait_for_one": "completed",
}  # fmt: skip
_INNERMOST = {"wait_for": "wait_for", "_cancel_and_wait": "wait_for"}
_COLLECTIVE = {"group": "the tasks of its TaskGroup", "completed": "the next of its as_completed"}
WORDS = {"sleep": "a timer", "yield": "its turn in the ready queue"}


@dataclass(slots=True)
class Parked:
    purpose: str
    frame: FrameType | None
    """The frame of asyncio that tells the purpose."""
    chain: list[FrameType]
    """Outermost first."""


def classify(task: Any) -> Parked:
    chain, waiter = await_chain(task.get_coro()), task._fut_waiter
    if waiter is None:
        return Parked("yield", None, chain)
    if isinstance(waiter, _GATHERING):
        return Parked("gather", None, chain)
    purpose, found = "future", None
    for frame in reversed(chain):
        if frame.f_globals.get("__package__") != "asyncio":
            break
        name = frame.f_code.co_qualname
        if purpose == "lock" and name == "Condition.wait":
            break
        if name in _PURPOSES or (frame is chain[-1] and name in _INNERMOST and _is_own_waiter(waiter)):
            purpose, found = _PURPOSES.get(name) or _INNERMOST[name], frame
    return Parked(purpose, found, chain)


def _is_own_waiter(waiter: Any) -> bool:
    """From Python 3.12 `wait_for` awaits the future itself."""
    return not hasattr(asyncio, "eager_task_factory") and type(waiter) is asyncio.Future


_GATHERING: Any = vars(asyncio.tasks)["_GatheringFuture"]


def linked(future: Any, *names: str) -> Any:
    """The other end of `shield` ("inner") or of a chain of futures ("source"), which a callback holds."""
    callbacks = [each for each, _ in getattr(future, "_callbacks", None) or () if type(each) is FunctionType]
    for name in names if callbacks else ():
        for callback in callbacks:
            if (other := closed_over(callback, name)) is not None and other is not future:
                return other
    return None


def closed_over(callback: Any, name: str) -> Any:
    if type(callback) is not FunctionType or not callback.__module__.startswith("asyncio."):
        return None
    cells = dict(zip(callback.__code__.co_freevars, callback.__closure__ or (), strict=True))
    return cells[name].cell_contents if name in cells else None


class Waits:
    def __init__(self, host: Host, jobs: Jobs, thread_of: Callable[[object], TaskThread | None]) -> None:
        self._host, self._jobs, self._thread_of = host, jobs, thread_of

    def awaited(self, task: Any, parked: Parked) -> tuple[Any, bool]:
        """The futures that a task waits for, and whether it needs them all."""
        variables = {} if parked.frame is None else self._host.read_locals(parked.frame)
        match parked.purpose:
            case "gather":
                return task._fut_waiter._children, True
            case "group":
                return variables["self"]._tasks, True
            case "wait":
                return variables["fs"], variables["return_when"] != asyncio.FIRST_COMPLETED
            case "completed" if "self" in variables:
                return variables["self"]._todo, False
            case "completed":  # before Python 3.13 only the callbacks of its futures know of the others
                callbacks = ((each, each._callbacks or ()) for each in asyncio.all_tasks(task.get_loop()))
                done = variables["done"]
                return [
                    t for t, some in callbacks if any(closed_over(c, "done") is done for c, _ in some)
                ], False
            case "wait_for":
                return [variables["fut"]], True
        return [task._fut_waiter], True

    def _resolve(self, future: Any) -> Iterator[Any]:
        """The tasks and jobs that stand behind a future."""
        if future is None or future._state not in ("PENDING", "RUNNING"):
            return
        if found := self._thread_of(future) or self._jobs.of(future):
            yield found
        elif isinstance(future, _GATHERING):
            for child in future._children:
                yield from self._resolve(child)
        elif type(future) is asyncio.Future or asyncio.isfuture(future):
            if (other := linked(future, "inner", "source")) is not None:
                yield from self._resolve(other)
        elif (task := self._host.thread_for(future)) is not None:
            yield task

    def words(self, task: Any, parked: Parked) -> str:
        """For a wait that is not at a lock, a queue or the like."""
        if parked.purpose in WORDS:
            return WORDS[parked.purpose]
        if parked.purpose in _COLLECTIVE:
            return _COLLECTIVE[parked.purpose]
        futures, needs_all = self.awaited(task, parked)
        if parked.purpose in ("gather", "wait"):
            some = (
                "the one" if len(futures) == 1 else f"{'all' if needs_all else 'any of the'} {len(futures):,}"
            )
            return f"{some} in its {parked.purpose}"
        for found in self._resolve(futures[0]):
            return f"the task {found.title}" if isinstance(found, ThreadView) else str(found)
        call = libraries.entry_call(self._host, parked.chain)
        return f"a future{'' if call is None else f', in {call}'}"

    def _worker(self, task: Any, parked: Parked) -> ThreadView | None:
        futures = self.awaited(task, parked)[0] if parked.purpose in ("future", "wait") else ()
        return libraries.worker(self._host, *futures) if len(futures) == 1 else None

    def _is_opaque(self, thread: TaskThread, task: Any, parked: Parked) -> bool:
        """Whether a library's frames may tell more than asyncio does, which knows of no task or job."""
        if thread.resource is not None:
            return True
        return parked.purpose == "future" and not any(self._resolve(task._fut_waiter))

    def wait(self, thread: TaskThread, in_full: bool) -> WaitView:
        task = thread.task()
        if task is None:
            return WaitView("")
        parked = classify(task)
        if (worker := self._worker(task, parked)) is not None:
            return WaitView(f"its work in the OS thread {worker.title}", [worker.pid])
        is_opaque = thread.purpose not in ("lock", "semaphore") and self._is_opaque(thread, task, parked)
        if is_opaque and (seen := libraries.look(self._host, task, parked.chain)) is not None:
            owners = [owner for each in islice(seen.tasks, MAX_FOLLOWED) if (owner := self._thread_of(each))]
            if owners or not seen.tasks:
                return WaitView(
                    seen.text, [o.pid for o in owners], [f"{seen.relation} {o.title}" for o in owners]
                )
        if thread.resource is not None:
            return resource_wait(thread.purpose, thread.resource, in_full)
        wait = WaitView(self.words(task, parked))
        if not in_full or parked.purpose in WORDS:
            return wait
        futures, _ = self.awaited(task, parked)
        members = list(islice((each for f in futures for each in self._resolve(f)), MAX_FOLLOWED + 1))
        parts = [
            WaitView("", [m.pid]) if isinstance(m, ThreadView) else self._jobs.wait(m)
            for m in members[:MAX_FOLLOWED]
        ]
        more = [f"only the first {MAX_FOLLOWED} are followed"] * (len(members) > MAX_FOLLOWED)
        pids = [pid for part in parts for pid in part.threads]
        pids = (
            sorted(pids, key=lambda pid: (len(pid), pid)) if isinstance(futures, (set, frozenset)) else pids
        )
        return WaitView(wait.text, pids, [*(line for part in parts for line in part.details), *more])

    def cancels(self, thread: TaskThread) -> Iterable[ThreadView]:
        """The tasks that would be cancelled if this one were."""
        task = thread.task()
        if task is None or thread.state() != "blocked":
            return ()
        parked = classify(task)
        if parked.purpose in ("wait", "completed") or linked(task._fut_waiter, "inner"):
            return ()  # these leave their tasks running
        return self.blockers(thread) if parked.purpose not in ("lock", "semaphore") else ()

    def blockers(self, thread: TaskThread) -> Iterable[ThreadView]:
        task = thread.task()
        if task is None or thread.purpose in (*WORDS, "completed"):
            return ()
        if thread.resource is not None and thread.purpose in ("lock", "semaphore"):
            return thread.resource.blockers(thread.principal())
        parked = classify(task)
        if self._is_opaque(thread, task, parked):
            return filter(None, map(self._thread_of, libraries.blockers(self._host, task, parked.chain)))
        futures, needs_all = self.awaited(task, parked)
        found = [each for future in list(futures) for each in self._resolve(future)]
        if not needs_all and (len(futures) > 1):
            return ()
        return [
            t
            for each in found
            for t in ([each] if isinstance(each, ThreadView) else self._jobs.blockers(each))
        ]
