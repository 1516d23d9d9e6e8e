"""An agent in a process that was running before it came, and runs on when the engine has gone."""

from __future__ import annotations

import atexit
import gc
import os
import select
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import cycle
from types import AsyncGeneratorType, CodeType, CoroutineType, FrameType, GeneratorType
from typing import Any

from ..pids import MAIN, node_of
from ..protocol import Config, Hello, Motion, Settings
from ..runtimes.base import Runtime
from ..source.files import Layout
from . import signals
from .agent import Agent
from .connection import EngineConnection
from .inspection.thread_requests import ThreadRequests
from .inspection.threads import ThreadTable
from .stepping.pending_stop import PendingStop
from .tracing.monitoring import Monitoring

_CODE_OF = {CoroutineType: "cr_code", GeneratorType: "gi_code", AsyncGeneratorType: "ag_code"}
_NO_SWITCH_SECONDS = 10.0


def serve(descriptor: int, lifeline: int) -> None:
    """In the main OS thread, at whatever point it has reached. Returns when the program is to go on."""
    connection = AttachedConnection(descriptor, lifeline)
    try:
        connection.introduce(Hello("node"))
        word, *details = connection.receive()
        agent = AttachedAgent(connection, details[1]) if word == "begin" else None
    except BaseException:
        connection.close()
        raise
    connection.close() if agent is None else agent.take_over()


class AttachedConnection(EngineConnection):
    """Once the engine has gone, it says in the engine's place to drop every breakpoint and to continue."""

    def __init__(self, descriptor: int, lifeline: int) -> None:
        super().__init__(descriptor, None)
        self._held_lifeline = [lifeline]
        self._farewell = cycle([("configure", Config(Settings(), ())), ("resume", Motion("continue"))])
        self.is_lost = False
        self.is_serving: Callable[[], bool] = lambda: False
        self.on_lost: Callable[[], None] = lambda: None

    def _lose(self) -> None:
        self.is_lost = True

    def _notice_loss(self) -> bool:
        self.is_lost = self.is_lost or not self.open or self._connection.poll(select.POLLHUP)
        return self.is_lost

    def send(self, notice: object) -> None:
        if not self._notice_loss():  # the program may die of SIGPIPE
            super().send(notice)

    def receive(self) -> tuple[Any, ...]:
        message: tuple[Any, ...] = ()
        if not self._notice_loss():
            with suppress(IndexError):  # nothing came but the end
                message = super().receive()
        message = message or next(self._farewell)
        if message[0] != "configure":
            return message
        config: Config = message[1]
        return "configure", config._replace(settings=replace(config.settings, history=False))

    def gather(self) -> list[str]:
        self.reading = True
        try:
            while not self._notice_loss() and self._connection.poll():
                self._read()
        finally:
            self.reading = False
        if self.is_lost:
            self.inbox.clear()
            return ["interrupt"] * self.is_serving()  # which ends an expression of the user's
        return [message[0] for message in self.inbox]

    def ring_on_arrival(self, on: bool) -> None:
        """The agent's last act as a stop ends, so the place to leave."""
        with suppress(OSError, ValueError):  # another OS thread has closed it
            super().ring_on_arrival(on)
        if on and self._notice_loss() and not self.is_serving():
            self.on_lost()

    def close(self) -> None:
        super().close()
        while self._held_lifeline:
            os.close(self._held_lifeline.pop())


class OwnNodeRequests:
    """The other nodes of a real cluster have no agent. They must not look lost, nor their threads ended."""

    def __init__(self, requests: ThreadRequests, threads: ThreadTable) -> None:
        self._requests, self._threads = requests, threads

    def nodes(self, *args: Any) -> tuple[Any, Any]:
        nodes, names = self._requests.nodes(*args)
        return nodes, names if self._threads.agents == 1 else ()

    def explain(self, pid: str) -> tuple[Any, ...]:
        info, awaited, details, shared = self._requests.explain(pid)
        away = [
            each for each in awaited if self._threads.agents > 1 and not self._threads.node(node_of(each))
        ]
        details += [f"{each} is in another process: attach to that one" for each in away]
        return info, [each for each in awaited if each not in away], details, shared


class AttachedAgent(Agent):
    """The program's streams are left alone, so its output goes where it did."""

    relays_output = False

    def __init__(self, connection: AttachedConnection, layout: Layout) -> None:
        self._connection, self._programs_handler = connection, signal.getsignal(signal.SIGIO)
        _forget_earlier_tracer()
        super().__init__(connection, layout, 0)
        requests = next(each for each in self._server.handlers if isinstance(each, ThreadRequests))
        self._server.handlers.insert(0, OwnNodeRequests(requests, self._threads))
        self._leaving: dict[None, object] = {}
        self._handler: Any = signal.signal(signal.SIGIO, self._on_signal)
        connection.is_serving, connection.on_lost = lambda: self._server.serving, self._leave
        atexit.register(self.say_goodbye)

    def take_over(self) -> None:
        try:
            self.begin(self._adopt_code)
        except BaseException:
            self._leave()
            raise
        if self._connection.open and self._lock.enter():
            try:
                thread = self._threads.top() or self._threads.find(MAIN)
                text = f"Attached to process {os.getpid()}."
                self._dispatcher.stop_now(PendingStop("interrupt", text, thread))
            finally:
                self._dispatcher.leave(None)

    def _add_runtime(self, runtime: Runtime) -> None:
        if not self._connection.open:
            return
        interval = sys.getswitchinterval()
        sys.setswitchinterval(_NO_SWITCH_SECONDS)  # so that no other OS thread meets the work half done
        try:
            super()._add_runtime(runtime)
            runtime.adopt()
        finally:
            sys.setswitchinterval(interval)
        runtime.obstacle = "cannot go back: a process that stdb has attached to has no history"

    def _adopt_code(self) -> None:
        for module in list(sys.modules.values()):
            if type(module) is type(os) and type(path := vars(module).get("__file__")) is str:
                self._codemap.files.find(path)
        self._timeline.entries.clear()  # of the waits that were adopted, which began earlier
        tracer = self._dispatcher.tracer
        assert isinstance(tracer, Monitoring)
        tracer.adopt([*(frame.f_code for frame in self._threads.running_frames()), *_suspended_code()])

    def _on_signal(self, number: int, frame: FrameType | None) -> None:
        self._handler(number, frame)
        if self._connection.is_lost and not self._server.serving:
            self._leave()

    def _leave(self) -> None:
        """Safe at any point, in any OS thread: a stop that still comes is over at once."""
        if self._leaving.setdefault(None, turn := object()) is turn:
            self._connection.is_lost = True
            self._connection.ring_on_arrival(False)
            atexit.unregister(self.say_goodbye)
            self._detach()
            self._patches.close()
        if not signals.in_main_os_thread():  # only there can a handler be set
            signal.pthread_kill(signals.main_os_thread, signal.SIGIO)
        elif signal.getsignal(signal.SIGIO) == self._on_signal:
            signal.signal(signal.SIGIO, signal.SIG_IGN)  # which drops one that is on its way
            if self._programs_handler is not None:
                signal.signal(signal.SIGIO, self._programs_handler)
            self._connection.close()


def _forget_earlier_tracer() -> None:
    """An agent that has left keeps its tool's number, since one of its callbacks may still be running."""
    monitoring = vars(sys)["monitoring"]
    for tool in range(6):
        if monitoring.get_tool(tool) == "stdb":
            monitoring.free_tool_id(tool)
            monitoring.restart_events()


def _suspended_code() -> Iterator[CodeType]:
    return (getattr(each, _CODE_OF[type(each)]) for each in gc.get_objects() if type(each) in _CODE_OF)
