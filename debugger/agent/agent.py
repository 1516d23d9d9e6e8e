"""The agent: its parts, joined up, and what becomes of them when the program forks."""

from __future__ import annotations

import atexit
import os
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from ..boundary.interception import Interception
from ..boundary.jobs import Offloading
from ..boundary.recorder import Recorder
from ..protocol import Config, Hello, NewWaits, Progress
from ..runtimes import registry
from ..runtimes.base import Host, Runtime
from ..runtimes.patches import Patches
from ..source.files import Layout
from ..timeline import Timeline
from ..timeline_reader import LastPage, TimelineReader
from . import breakpoint_calls, children
from .connection import EngineConnection
from .failed_tests import FailedTests
from .inspection.evaluation import Evaluator
from .inspection.frames import FrameTable
from .inspection.thread_requests import ThreadRequests
from .inspection.threads import ThreadTable
from .inspection.variable_requests import VariableRequests
from .interrupts import Interrupts
from .lock import AgentLock
from .output import OutputRelay
from .reverse.checkpoints import Checkpoints
from .reverse.copy import Copy
from .reverse.goals import Goals
from .reverse.moments import MomentCounter
from .reverse.rewinder import Rewinder
from .reverse.succession import Succession
from .server import Server
from .signals import HeldSignals, can_wake_program
from .stepping.breakpoints import BreakpointTester
from .stepping.dispatch import Dispatcher
from .stepping.failures import Failures
from .stepping.stepper import Stepper
from .stepping.stops import Stops, Stopwatch
from .stepping.watchpoints import Watchpoints
from .tracing import frame_locals
from .tracing.codemap import CodeMap
from .tracing.source_requests import SourceRequests


class Agent:
    relays_output = True

    def __init__(self, connection: EngineConnection, layout: Layout, home: int) -> None:
        def aim() -> None:
            dispatcher.aim()

        signals = HeldSignals()
        self._lock = lock = AgentLock(signals)
        self._server = server = Server(connection)
        self._timeline = timeline = Timeline()
        self._codemap = codemap = CodeMap(layout)
        self._threads = threads = ThreadTable(home)
        frames, evaluator = FrameTable(threads, codemap), Evaluator(threads)
        self._copy = copy = Copy(server, codemap, evaluator)
        self._recorder = recorder = Recorder(lock, copy)
        offloading = Offloading(recorder, self._unseen)
        self._interception = interception = Interception(recorder, offloading)
        self._output = output = OutputRelay(
            server, threads, recorder, lambda: interrupts.heed(), self.relays_output
        )
        moments, reader = MomentCounter(timeline, recorder.is_on_main_tape), TimelineReader(timeline)
        goals = Goals(threads, frames, reader, moments)
        self._failures = failures = Failures(threads, frames, timeline)
        self._stepper = stepper = Stepper(threads, frames, evaluator.show, aim)
        self._breakpoints = breakpoints = BreakpointTester(threads, frames, evaluator, server.say)
        self._watchpoints = watchpoints = Watchpoints(threads, frames, evaluator, server.say)
        stopwatch = Stopwatch()
        checkpoints = Checkpoints(recorder, offloading, interception, codemap, stopwatch)
        self._ticker, interception.on_listening = checkpoints.ticker, checkpoints.ticker.mute
        self._rewinder = rewinder = Rewinder(
            server, moments, recorder, checkpoints, copy, goals, reader,
            threads, frames, evaluator, stepper, breakpoints, watchpoints, aim,
        )  # fmt: skip
        variables = VariableRequests(threads, frames, evaluator, rewinder.record_edit)
        self._stops = stops = Stops(
            server, threads, frames, evaluator, stepper, breakpoints, moments, reader, output, recorder,
            stopwatch, variables.forget,
        )  # fmt: skip
        self._dispatcher = dispatcher = Dispatcher(
            server, lock, signals, timeline, moments, threads, frames, codemap, stepper, breakpoints,
            watchpoints, failures, rewinder, stops,
        )  # fmt: skip
        interrupts = Interrupts(server, lock, threads, evaluator, dispatcher, checkpoints)
        timeline.on_alarm = dispatcher.on_alarm
        copy.begin_epoch, copy.pause = dispatcher.on_recorded_calls, stops.discount
        offloading.has_begun = moments.expect_os_threads
        thread_requests = ThreadRequests(threads, frames, evaluator, timeline)
        rewinder.intervene = thread_requests.intervene
        server.configure, server.after_request = self._configure, self._after_request
        server.handlers = [
            variables, thread_requests, SourceRequests(codemap), stepper, watchpoints, failures, rewinder,
            goals, Succession(server, recorder, copy.succeed),
        ]  # fmt: skip
        self._patches = Patches()
        self._host = Host(
            timeline, codemap, codemap.places.by_id, stopwatch, frame_locals.read,
            dispatcher.tracer.untraced, dispatcher.report, lock.is_mine, threads.running_node, threads.top,
            can_wake_program, threads.find, threads.thread_for,
            server.say, lambda: server.send(NewWaits()),
            lambda: server.connection.open, self._connect_as, lambda: recorder.using(None),
        )  # fmt: skip
        signal.signal(signal.SIGIO, interrupts.on_signal)
        os.register_at_fork(before=output.flush, after_in_child=self._after_fork)

    def begin(self, prepare: Callable[[], Any]) -> Any:
        """Take the first motion from the engine, and make ready to trace what `prepare` returns."""
        self._lock.enter()
        try:
            self._patch_libraries()
            self._stops.await_motion()
            if records := self._stepper.settings.history and self._server.connection.can_branch:
                self._recorder.start()
                self._interception.beneath_runtimes()
            registry.load_on_demand(self._host, self._add_runtime)
            if records:
                self._interception.above_runtimes(self._dispatcher.on_end)
            prepared = prepare()
            self._dispatcher.go_on()
            return prepared
        finally:
            self._lock.leave()

    def _patch_libraries(self) -> None:
        breakpoint_calls.redirect(self._dispatcher.on_call_to_stop, self._patches)
        FailedTests(self._failures, self._dispatcher.on_failure, self._dispatcher.mark).watch(self._patches)
        children.announce(
            self._patches, self._codemap, lambda: bool(self._breakpoints.lines), self._server.say
        )

    def _add_runtime(self, runtime: Runtime) -> None:
        if self._server.connection.open:
            entered = self._lock.enter()
            runtime.attach()
            self._threads.runtimes = sorted([*self._threads.runtimes, runtime], key=lambda each: each.rank)
            if entered:
                self._dispatcher.aim()
                self._lock.leave()

    @contextmanager
    def _unseen(self) -> Iterator[None]:
        """A copy runs a job as the agent, so that nothing stops in it."""
        has_entered = self._lock.enter()
        self._copy.is_running_job = True
        try:
            yield
        finally:
            self._copy.is_running_job = False
            if has_entered:
                self._lock.leave()

    def _after_request(self) -> None:
        self._copy.is_editing = False
        self._output.flush()

    def _configure(self, config: Config) -> None:
        self._stepper.settings = config.settings
        marked = frozenset(place.path for entry in config.breakpoints for place in entry.places)
        self._codemap.show(config.settings.libraries, self._codemap.marked | marked)
        self._breakpoints.configure(entry for entry in config.breakpoints if entry.enabled)
        self._watchpoints.configure(config.breakpoints)

    def script_ended(self, error: BaseException | None) -> None:
        for runtime in self._threads.runtimes:
            runtime.report_failures()
        if error is not None:
            self._dispatcher.on_failure(lambda: self._failures.stop_for(error, None))
        self._dispatcher.on_end()

    def say_goodbye(self) -> None:
        """As the process exits."""
        if self._recorder.is_replaying:
            self._copy.give_up("run again, the program turned out differently, and ended")
        self._ticker.mute("its end", True)
        if self._server.connection.open and self._lock.enter():
            self._output.flush()
            self._watchpoints.report_useless()
            self._server.send(LastPage(self._threads.home, TimelineReader(self._timeline).page()))
            self._server.send(Progress(self._timeline.epoch, self._breakpoints.take_hits()))
            self._server.connection.ring_on_arrival(False)  # Python is about to drop its signal handlers
            self._detach()  # with the lock kept, so that no daemon OS thread can stop now

    def _detach(self) -> None:
        self._recorder.stop()
        self._dispatcher.tracer.remove()
        for runtime in self._threads.runtimes:
            runtime.detach()

    def _after_fork(self) -> None:
        """A child of the program runs free. If it turns out to be a node, it gets a connection of its own."""
        if self._server.connection.open:
            self._server.connection.close()
            if not self._lock.is_mine():
                self._lock.renew()
            self._detach()
            self._patches.close()

    def _connect_as(self, node: int) -> bool:
        server = self._server
        if not server.connection.can_branch:
            return False
        self._lock.renew()
        self._lock.enter()
        self._threads.home, self._dispatcher.first, self._patches = node, False, Patches()
        self._timeline.entries.clear()
        atexit.register(self.say_goodbye)  # a node forgets the handlers of its parent
        self._breakpoints.hits.clear()
        server.reconnect(server.connection.branch(), Hello("node", node))
        self._patch_libraries()
        for runtime in self._threads.runtimes:
            runtime.attach()
        server.serve()  # "begin", which it has inherited
        self._stops.await_motion()
        self._dispatcher.go_on()
        self._lock.leave()
        return True
