"""The calls that a `ThreadPoolExecutor` is given. Each is started and stepped like a thread."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import partial
from sys import _getframe
from types import FunctionType
from typing import Any
from weakref import ref

from ...timeline import Ancestry
from ..base import RuntimeEvent, ThreadView, WaitView
from ..patches import Patches
from ..resources import MAX_FOLLOWED
from .lifecycle import Lifecycle, function_name
from .nodes import OsNodes


@dataclass(eq=False)
class Job:
    name: str
    ancestry: Ancestry
    future: ref[Any]
    executor: ref[Any]
    worker: ThreadView | None = None
    is_heeded: bool = False
    """The program has asked for its outcome, or has said that it does not want it."""

    def __str__(self) -> str:
        return f"the job {self.name}"


class _Heeding:
    """A method of `Future` that marks the job as it is looked up, and so puts no frame on the stack."""

    def __init__(self, method: FunctionType, job_of: Callable[[object], Job | None]) -> None:
        self._method, self._job_of = method, job_of

    def __get__(self, future: object, owner: type | None = None) -> Any:
        if (job := self._job_of(future)) is not None:
            job.is_heeded = True
        return self._method.__get__(future, owner)


class Jobs:
    def __init__(self, nodes: OsNodes, lifecycle: Lifecycle) -> None:
        self._nodes, self._lifecycle, self._host = nodes, lifecycle, nodes.host
        self._by_future: dict[int, Job] = {}
        self._known_errors: set[Hashable] = set()

    def patch(self, module: Any, patches: Patches) -> None:
        patches.wrap(module._WorkItem, "__init__", self._submitting)
        patches.wrap(module._WorkItem, "run", self._running)

    def patch_futures(self, module: Any, patches: Patches) -> None:
        """Python drops the error of a job that nobody asks about. It is a failure all the same."""
        for name in "_Future__get_result", "exception", "cancel":
            patches.set(module.Future, name, _Heeding(vars(module.Future)[name], self.of))
        patches.set(module.Future, "__del__", lambda future: self._report_unheeded(future))

    def report_failures(self) -> None:
        for job in sorted(self._by_future.copy().values(), key=lambda job: not job.is_heeded):
            self._report_unheeded(job.future())

    def _report_unheeded(self, future: Any) -> None:
        """Of many jobs that fail alike, one is enough, or none if the program has seen one."""
        job = self.of(future)
        if job is None or job.worker is None or (error := future._exception) is None:
            return
        entry = error.__traceback__
        while entry is not None and entry.tb_next is not None:
            entry = entry.tb_next
        key = (
            job.name,
            type(error).__qualname__,
            entry and (entry.tb_frame.f_code.co_filename, entry.tb_lineno),
        )
        is_news = not job.is_heeded and key not in self._known_errors
        self._known_errors.add(key)
        if is_news:
            worker, remark = job.worker, f"in {job}, whose result nobody asked for"
            self._host.report(
                RuntimeEvent("fatal", worker.node, step_text=remark, error=error, pid=worker.pid)
            )

    def of(self, future: object) -> Job | None:
        return self._by_future.get(id(future))

    def waiting(self, node: int) -> list[str]:
        jobs = (
            job for job in list(self._by_future.values()) if job.worker is None and job.ancestry[0] == node
        )
        return [job.name for job in jobs if (future := job.future()) and future._state == "PENDING"]

    def _workers(self, job: Job) -> list[ThreadView]:
        pool = list(getattr(job.executor(), "_threads", ()))
        return sorted(filter(None, map(self._lifecycle.thread_for, pool)), key=lambda each: each.node.index)

    def wait(self, job: Job) -> WaitView:
        if job.worker is not None:
            return WaitView(str(job), [job.worker.pid], [f"{job} runs in {job.worker.title}"])
        pids = [worker.pid for worker in self._workers(job)[:MAX_FOLLOWED]]
        return WaitView(str(job), pids, [f"{job} waits for a free OS thread of its executor"])

    def blockers(self, job: Job) -> list[ThreadView]:
        if (future := job.future()) is None or future._state not in ("PENDING", "RUNNING"):
            return []
        if job.worker is not None:
            return [job.worker]
        return self._workers(job) if getattr(job.executor(), "_max_workers", 0) == 1 else []

    def _submitting(self, original: Callable[..., None]) -> Callable[..., None]:
        def init(item: Any, future: Any, *call: Any) -> None:
            original(item, future, *call)
            self._nodes.is_in_use = True
            executor = self._host.read_locals(_getframe(1)).get("self", item)
            function, args, _ = (
                call if len(call) == 3 else call[0] if type(call[0]) is tuple else (None, (), {})
            )
            forget = partial(self._by_future.pop, id(future))
            job = Job(function_name(function), self._lifecycle.descend(), ref(future, forget), ref(executor))
            self._by_future[id(future)] = job
            self._lifecycle.announce(job, None, function, args)

        return init

    def _running(self, original: Callable[..., None]) -> Callable[..., None]:
        def run(item: Any, *args: Any) -> None:
            future, own = item.future, self._nodes.here().own
            job = self._by_future.get(id(future))
            if job is None or future._state != "PENDING":
                return original(item, *args)
            ancestry, own.ancestry, job.worker = own.ancestry, job.ancestry, own
            self._lifecycle.started(own, job.name, job)
            try:
                return original(item, *args)
            finally:
                self._lifecycle.ended(own, future._exception, f"finished {job}")
                own.ancestry = ancestry
                del item, future  # as the original does, or an exception's traceback would make a cycle

        return run
