"""The agent: its parts, being stopped, and hearing from the engine while the program runs."""

from __future__ import annotations

import os
import signal
import sys
import threading
import time
import zlib
from types import FrameType
from typing import Any

from ...scheduler import control, events, hooks, view
from ..pids import MAIN, node_of
from ..protocol import Answer, Config, Joined, Moment, Motion, Refusal, Role, Stopped, Written
from ..records import CommandError, Output, Stop
from ..source.files import Layout
from .connection import Wire
from .inspection.evaluation import Evaluator, Interrupted, describe_error
from .inspection.frames import World, label_of, outward
from .inspection.requests import Views
from .inspection.values import Shower
from .reverse.moments import Clock
from .reverse.rewinder import Past
from .stepping.breakpoints import Traps
from .stepping.dispatch import Points
from .stepping.failures import Failures
from .stepping.pending_stop import Halt
from .stepping.stepper import Stepper
from .stepping.watchpoints import Watches
from .streams import StreamName, Streams
from .timeline import Timeline
from .timeline_text import describe_message
from .tracing.codemap import CodeMap
from .tracing.source_requests import SourceRequests

_FOLDER = os.path.dirname(__file__) + os.sep
_OUTSIDE_PROGRAM = (f"{_FOLDER}main.py", f"{_FOLDER}__main__.py")
_HEADROOM = 500
_PATIENCE = 3
"""After this many interrupts, which the engine repeats, the program stops where it is, statement or not."""


class Agent:
    def __init__(self, wire: Wire, layout: Layout, home: int) -> None:
        self.wire, self.home = wire, home
        self.busy = False
        """Whether the agent is at work. Program code that it runs meanwhile is not traced."""
        self.interrupts = 0
        self.written = self.checksum = 0
        self._held = False
        self._shower = Shower(own_reprs=True)
        self.codemap = CodeMap(layout)
        self.world = World(self.codemap)
        self.clock = Clock()
        self.evaluator = Evaluator(self.world)
        self.timeline = Timeline(self.codemap, self.clock)
        self.failures = Failures(self.world, self.timeline)
        self.stepper = Stepper(self.world, self.show, self.aim)
        self.traps = Traps(self.world, self.evaluator, lambda note: self.wire.send(note))
        self.watches = Watches(self.world, self.evaluator)
        self.streams = Streams(self._write, lambda: self.past.runner is not None)
        self.past = Past(self)
        self.points = Points(self)
        self.views = Views(self)
        self._sources = SourceRequests(self.codemap)

    def install(self) -> None:
        signal.signal(signal.SIGIO, self._on_signal)
        sys.breakpointhook = self.points.on_call_of_breakpoint
        os.register_at_fork(before=self.streams.flush, after_in_child=self._after_fork)
        hooks.listen(self._on_opened, events.Opened)
        self.points.listen(True)
        hooks.listen(self._on_closed, events.Closed)

    def aim(self) -> None:
        self.points.aim()

    def show(self, value: object, budget: int = 200) -> str:
        with self.evaluator.frozen():
            return self._shower(value, budget)

    def _write(self, stream: StreamName, text: str) -> bool:
        if not self.wire.open:
            return False
        self.written += len(text)
        self.checksum = zlib.crc32(text.encode(), self.checksum) if "0x" not in text else self.checksum
        if text and self.past.runner is None:
            pid = None if (thread := self.world.top()) is None else label_of(thread)
            self.wire.send(Written(Output(stream, text, pid), self.written))
            if threading.current_thread() is threading.main_thread():
                self._heed()  # a program that floods a slow front end is hardly ever anywhere else
        return True

    # Processes and runs

    def _after_fork(self) -> None:
        """A child of the program runs free. If it turns out to be a node, it gets a connection of its own."""
        if not self.past.checkpoints.forking and self.wire.open:
            self.wire.close()
            self.points.listen(False)

    def reconnect(self, wire: Wire, role: Role, node: int = 0, moment: Moment | None = None) -> None:
        self.wire.close()
        self.wire = wire
        self.wire.introduce(role, node, moment)

    def _on_opened(self, event: events.Opened) -> None:
        node, name = event.node, view.transport_name(event.node)
        if not self.wire.open and (node.index == 0 or name == "sim" or not self.wire.can_branch):
            return
        self.world.anchor = self.world.anchor if name == "sim" and node.index else node
        if name != "sim":
            self.past.possible, self.timeline.timed = False, True
        if not self.wire.open:
            self.home, self.points.first = node.index, False
            self.timeline.clear()
            self.traps.hits.clear()
            self.reconnect(self.wire.branch(), "node", node.index)
            self.points.listen(True)
            self.serve()  # "begin", which it has inherited
            self.go_on(self.serve()[1])
        elif node.index == 0:
            self.timeline.run_place = self.codemap.caller(1)
            self.wire.send(Joined(name))
            self.past.hurry()

    def _on_closed(self, event: events.Closed) -> None:
        self.world.anchor = self.stepper.last_stepped = None

    # Stopping

    def make_stop(self, halt: Halt) -> Stop:
        thread, running = halt.thread or self.world.top(), view.running_node()
        pid = halt.pid or (None if thread is None else label_of(thread))
        place = halt.site.place if halt.site is not None else None
        if place is None:
            place = next(
                (s.place for s in (self.world.frames(thread) if halt.frames is None else halt.frames)), None
            )
        function, file, line, path = place or (None, None, None, None)
        node = node_of(pid) if pid else self.home if running is None else running.index
        message = None if halt.message is None else describe_message(halt.message)
        return Stop(
            halt.reason, node, pid, function, file, line, path, halt.text, message=message, **halt.fields
        )

    def arrive(self, here: Halt) -> Halt:
        """An errand has reached the point that it was to stop at."""
        self.past.arrive()
        if here.reason == "history":
            latest = self.timeline.latest(1)
            if latest and latest[0].index == self.clock.epoch:
                here.text = f"Back at event {self.clock.epoch}: {latest[0].text}."
            else:
                here.text = "This is the beginning of the history."
        return here

    def stop(self, halt: Halt | None) -> None:
        """Stand still and answer the engine until it says to go on. With no halt, it asked for a hold."""
        limit, began = sys.getrecursionlimit(), time.monotonic()
        sys.setrecursionlimit(limit + _HEADROOM)
        self.points.tracer.rest()
        try:
            while True:
                self._announce(halt)
                halt = self.go_on(self.serve()[1])
                if halt is None:
                    break
        finally:
            sys.setrecursionlimit(limit)
            if self.world.anchor is not None:
                control.discount(self.world.anchor, time.monotonic() - began)
        if self.past.obstacle and (node := view.running_node()) is not None:
            self.busy = False  # it does not return if this very node was stopped at the prompt
            control.go_on(node)
            self.busy = True

    def _announce(self, halt: Halt | None) -> None:
        self.streams.flush()
        self.wire.ring_on_arrival(False)
        stop = None
        if halt is not None and halt.handoff is None:
            if halt.reason == "interrupt":
                self.clock.lose_track()
            self.clock.hop()
            stop = self.make_stop(halt)
            self._pin(halt, stop)
            self.stepper.asked = halt.message if stop.question else None
            if not stop.question:
                self.stepper.stopped(self.world.find(stop.thread))
        story, untold = self.timeline.story(self.clock.epoch)
        handoff, raised_in = (None, None) if halt is None else (halt.handoff, halt.raised_in)
        self.wire.send(Stopped(stop, handoff, story, untold, self.traps.take_hits(), raised_in))

    def _pin(self, halt: Halt, stop: Stop) -> None:
        frames = halt.frames
        if frames is None and halt.site is not None:
            # A statement of several lines may begin its work on any of them, but it stands at the first.
            frames = self.world.frames(halt.thread or self.world.top())
            if frames and frames[0].frame is halt.frame:
                frames[0].place = halt.site.place
        if frames is not None:
            self.world.pinned[stop.thread] = frames

    def go_on(self, motion: Motion | None) -> Halt | None:
        """With no motion, the plan that was interrupted goes on."""
        halt = None if motion is None else self.stepper.take_up(motion)
        if halt is not None:
            return halt
        if self.watches.active:
            self.watches.settle()
            self.points.note_writer(Halt("history", ""))
        for frame in (
            outward(sys._getframe()) if sys.version_info < (3, 12) and self.views.has_assigned else ()
        ):
            if frame.f_trace is not None:
                frame.f_locals  # noqa: B018 (settrace writes this snapshot back, so it must be fresh)
        self.world.pinned = {}
        self.views.forget()
        self.interrupts = 0
        self.aim()
        self.wire.ring_on_arrival(True)
        return None

    def serve(self) -> tuple[Any, ...]:
        """Answer requests, and return the first message that is not one."""
        self._held = True
        try:
            while True:
                name, *args = message = self.wire.receive()
                if name == "configure":
                    self._configure(args[0])
                elif name in ("begin", "resume", "revive", "errand"):
                    return message
                elif name not in ("hold", "interrupt"):
                    self.wire.send(self._answer(name, args))
        finally:
            self._held = False

    def _answer(self, name: str, args: list[Any]) -> Answer | Refusal:
        self.interrupts = 0
        if name == "evaluate":
            self.wire.ring_on_arrival(True)
        try:
            return Answer(getattr(self.views if hasattr(self.views, name) else self._sources, name)(*args))
        except CommandError as error:
            return Refusal(str(error))
        except (Exception, Interrupted) as error:  # an odd object of the program must not end the session
            return Refusal(f"cannot answer: {describe_error(error)}")

    def _configure(self, config: Config) -> None:
        self.stepper.settings = config.settings
        marked = frozenset(place.path for entry in config.breakpoints for place in entry.places)
        self.codemap.show(config.settings.libraries, self.codemap.marked | marked)
        self.traps.configure(entry for entry in config.breakpoints if entry.enabled)
        self.watches.configure(config.breakpoints)

    def _on_signal(self, number: int, frame: FrameType | None) -> None:
        """The engine has said something to a running program. It repeats whatever is not heeded now."""
        wire = self.wire
        if wire.reading or not wire.open:
            return
        words = wire.gather()
        patience = 0 if self._held else _PATIENCE
        if self.evaluator.running and words.count("interrupt") > patience:
            raise Interrupted
        if "interrupt" in words and not self._held:
            self.interrupts = max(self.interrupts, 1)
        if not any(_is_ours(outer) for outer in outward(frame)):
            self._heed()

    def _heed(self) -> None:
        """Act on what the engine has said while the program ran."""
        if self.busy or not self.wire.inbox:
            return
        self.busy = True
        try:
            words = self.wire.take_words()
            self.interrupts += "interrupt" in words
            if "hold" in words:
                lines = self.traps.lines
                self.stop(None)
                if self.traps.lines != lines:  # a new breakpoint's earlier passes were not counted
                    self.clock.lose_track()
            elif self.interrupts > _PATIENCE:
                self.stop(Halt("interrupt", "Interrupted.", self.world.top() or self.world.find(MAIN)))
            else:
                self.aim()
        finally:
            self.busy = False


def _is_ours(frame: FrameType) -> bool:
    """Whether the agent is at work in a frame, and not merely running the program or reading for it."""
    code = frame.f_code
    waits_for_input = code.co_qualname.startswith("_Source.")
    return (
        code.co_filename.startswith(_FOLDER)
        and code.co_filename not in _OUTSIDE_PROGRAM
        and not waits_for_input
    )
