"""Work that an event loop hands to another OS thread: executor jobs, and asyncio's own helpers.

A job has a tape of its own. Its word to the loop is kept back until the loop next reads its wake-up socket,
and the tape is recorded there. A copy has no other OS thread: it runs the job at that point, from the tape.
"""

from __future__ import annotations

import builtins
import sys
from _thread import RLock, get_ident
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from types import FunctionType
from typing import Any
from weakref import WeakSet

from ..runtimes.frames import outward
from ..runtimes.patches import Patches, hide_frame
from .record import JobTape
from .recorder import Recorder
from .sharing import reach_of

_HELPERS = (
    "BaseEventLoop._do_shutdown",
    "ThreadedChildWatcher._do_waitpid",
    "_ThreadedChildWatcher._do_waitpid",
)
_SHARES = "a job in another OS thread could use the program's state"
_ACQUIRE, _RELEASE = RLock.acquire, RLock.release


@dataclass(eq=False)
class OffloadedCall:
    number: int
    run: Callable[[], object]
    """What a copy does in its place."""
    call: tuple[Any, ...] = ()
    reach: list[Any] | None = None
    tape: JobTape = field(default_factory=JobTape)
    word: Callable[[], object] | None = None
    """Its call of `call_soon_threadsafe`."""


class Offloading:
    """`unseen` keeps the debugger from stopping in a job that a copy runs."""

    def __init__(self, recorder: Recorder, unseen: Callable[[], AbstractContextManager[object]]) -> None:
        self._recorder, self._unseen = recorder, unseen
        self._numbers = count()
        self._pending: dict[int, OffloadedCall] = {}
        self._by_future: dict[int, OffloadedCall] = {}
        self._running: dict[int, OffloadedCall] = {}  # by OS thread
        self._finished: deque[tuple[Any, OffloadedCall]] = deque()
        self._work: WeakSet[Any] = WeakSet()
        self._submitting: OffloadedCall | None = None
        self._gate = RLock()
        self._is_scheduled = False
        self.has_begun: Callable[[], None] = lambda: None
        """Called before another OS thread can have an event."""

    def patch_asyncio(self, asyncio: Any, patches: Patches) -> None:
        patches.wrap(asyncio.BaseEventLoop, "run_in_executor", self._offloading)
        patches.wrap(asyncio.BaseEventLoop, "call_soon_threadsafe", partial(self._sending, asyncio.Handle))
        patches.wrap(asyncio.SelectorEventLoop, "_read_from_self", self._waking)

    def patch_pool(self, module: Any, patches: Patches) -> None:
        patches.wrap(module._WorkItem, "__init__", self._queueing)
        patches.wrap(module._WorkItem, "run", self._working)
        patches.wrap(module.ThreadPoolExecutor, "_adjust_thread_count", self._hiring)
        patches.wrap(module.ThreadPoolExecutor, "shutdown", self._dismissing)

    def patch_threading(self, threading: Any, patches: Patches) -> None:
        patches.wrap(threading.Thread, "start", self._starting)

    def leave_to_schedule(self) -> None:
        """A schedule is being replayed, and says when each job ends. No copy can follow it past one."""
        self._is_scheduled = True

    def is_at_rest(self) -> bool:
        """Whether every other OS thread is a pool's, and has nothing to do."""
        if self._pending or self._work:
            return False
        pool = sys.modules.get("concurrent.futures.thread")
        idle = pool and pool._worker.__code__.co_filename, "_worker"
        return all(
            any((each.f_code.co_filename, each.f_code.co_name) == idle for each in outward(frame))
            for ident, frame in sys._current_frames().items()
            if ident != get_ident()
        )

    def _is_recorded(self) -> bool:
        recorder = self._recorder
        return not self._is_scheduled and recorder.main is not None and recorder.tape() is recorder.main

    @contextmanager
    def _within(self, job: OffloadedCall) -> Iterator[None]:
        self._running[get_ident()] = job
        try:
            with self._recorder.using(job.tape):
                yield
        finally:
            del self._running[get_ident()]

    # Executor jobs

    def _offloading(self, original: Callable[..., Any]) -> Callable[..., Any]:
        def run_in_executor(loop: Any, executor: Any, func: Any, *args: Any) -> Any:
            if is_recorded := self._is_recorded():
                self.has_begun()
                _ACQUIRE(self._gate)  # the job must not end before the loop's future is chained to it
                if (reach := reach_of(call := (func, *args))) is not None:
                    self._submitting = OffloadedCall(next(self._numbers), list, call, reach)
            try:
                return original(loop, executor, func, *args)
            except BaseException as error:
                hide_frame(error)
                raise
            finally:
                if is_recorded:
                    self._submitting = None
                    _RELEASE(self._gate)

        return run_in_executor

    def _queueing(self, original: Callable[..., None]) -> Callable[..., None]:
        def init(item: Any, future: Any, *args: Any, **named: Any) -> None:
            original(item, future, *args, **named)
            self._work.add(item)
            if not self._is_recorded() or (job := self._submitting) is None:
                self.has_begun()
                return self._recorder.gap(_SHARES)
            job.run = partial(_complete, future, job.call)
            self._pending[job.number] = self._by_future[id(future)] = job
            future.cancel = partial(self._cancel, future, job)
            return None

        return init

    def _cancel(self, future: Any, job: OffloadedCall) -> bool:
        """Whether the job had begun is an input."""
        recorder, cancel = self._recorder, type(future).cancel
        with recorder.using(None):
            was_in_time = not recorder.is_replaying and cancel(future)
        if recorder.exchange("Future.cancel", was_in_time):
            with recorder.using(None):
                cancel(future)
            self._pending.pop(job.number, None)
            self._by_future.pop(id(future), None)
            return True
        return False

    def _hiring(self, original: Callable[[Any], None]) -> Callable[[Any], None]:
        def adjust(executor: Any) -> None:
            if self._submitting is None or not self._is_recorded():
                return original(executor)
            with self._recorder.using(None):
                if self._recorder.is_replaying:
                    executor._work_queue = type(executor._work_queue)()
                else:
                    original(executor)
            return None

        return adjust

    def _working(self, original: Callable[..., None]) -> Callable[..., None]:
        def run(item: Any, *args: Any) -> None:
            _ACQUIRE(self._gate)
            _RELEASE(self._gate)
            try:
                if (job := self._by_future.pop(id(item.future), None)) is None:
                    return original(item, *args)
                with self._within(job):
                    return original(item, *args)
            finally:
                item = job = None  # as the original does, or an exception's traceback would make a cycle

        return run

    def _dismissing(self, original: Callable[..., None]) -> Callable[..., None]:
        def shutdown(executor: Any, *args: Any, **named: Any) -> None:
            if self._recorder.is_replaying:
                executor._threads.clear()
            with self._recorder.using(None):  # whether it must wait for an idle OS thread is chance
                original(executor, *args, **named)

        return shutdown

    # asyncio's helpers

    def _starting(self, original: Callable[[Any], None]) -> Callable[[Any], None]:
        def start(thread: Any) -> None:
            recorder, target = self._recorder, vars(thread).get("_target")
            self.has_begun()
            try:
                if getattr(target, "__qualname__", "") not in _HELPERS or not self._is_recorded():
                    return original(thread)
                job = OffloadedCall(next(self._numbers), thread.run)
                self._pending[job.number] = job
                thread.run, thread.join = partial(self._help, job), partial(self._join, thread.join)
                with recorder.using(None):
                    return None if recorder.is_replaying else original(thread)
            except BaseException as error:
                hide_frame(error)
                raise

        return start

    def _help(self, job: OffloadedCall) -> None:
        with self._within(job):
            job.run()

    def _join(self, join: Callable[..., None], *args: Any, **named: Any) -> None:
        if not self._recorder.is_replaying:
            with self._recorder.using(None):
                join(*args, **named)

    # Delivering

    def _sending(self, handle_type: Any, original: Callable[..., Any]) -> Callable[..., Any]:
        def call_soon_threadsafe(loop: Any, callback: Any, *args: Any, **named: Any) -> Any:
            job = self._running.get(get_ident())
            try:
                if job is None or job.word is not None or loop.is_closed():
                    return original(loop, callback, *args, **named)
            except BaseException as error:
                hide_frame(error)
                raise
            job.word = partial(loop._call_soon, callback, args, named.get("context"))
            self._recorder.tapes.pop(get_ident(), None)
            if not self._recorder.is_replaying:
                self._finished.append((loop, job))
                loop._write_to_self()
            return handle_type(callback, args, loop)

        return call_soon_threadsafe

    def _waking(self, original: Callable[[Any], None]) -> Callable[[Any], None]:
        def read_from_self(loop: Any) -> None:
            original(loop)
            if self._pending:
                self._deliver(loop)

        return read_from_self

    def _deliver(self, loop: Any) -> None:
        recorder = self._recorder
        finished = [each for each in self._finished.copy() if each[0] is loop]
        for each in finished:
            self._finished.remove(each)
            if each[1].reach is not None and not _is_same(each[1].reach, reach_of(each[1].call)):
                recorder.gap(_SHARES)
        tapes = [(job.number, list(job.tape.entries)) for _, job in finished]
        for number, entries in recorder.exchange("the delivery of jobs", tapes):
            job = self._pending.pop(number)
            if recorder.is_replaying:
                job.tape = JobTape(entries)
                with self._unseen(), self._within(job), _no_running_loop():
                    job.run()
                self._by_future = {key: other for key, other in self._by_future.items() if other is not job}
            assert job.word is not None
            job.word()
            job.word, job.run, job.call, job.reach = list, list, (), None


@contextmanager
def _no_running_loop() -> Iterator[None]:
    """As in the OS thread that the job had."""
    events = sys.modules["asyncio.events"]
    loop = events._get_running_loop()
    events._set_running_loop(None)
    try:
        yield
    finally:
        events._set_running_loop(loop)


def _apply(function: Callable[..., Any], *args: Any) -> Any:
    return function(*args)


_as_the_program = FunctionType(_apply.__code__, {"__builtins__": builtins})
"""The recorder passes over what the debugger's own code calls, and knows that code by its builtins."""


def _is_same(before: list[Any], after: list[Any] | None) -> bool:
    return after is not None and list(map(id, before)) == list(map(id, after))


def _complete(future: Any, call: tuple[Any, ...]) -> None:
    future.set_running_or_notify_cancel()
    try:
        result = _as_the_program(*call)
    except BaseException as error:
        hide_frame(error)
        hide_frame(error)
        future.set_exception(error)
    else:
        future.set_result(result)
