"""Every point at which the program could stop comes through here, from the tracer or from a hook."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Mapping, Set
from threading import get_ident
from types import CodeType, FrameType, TracebackType
from typing import TYPE_CHECKING, Any

from ....scheduler import events, hooks, view
from ....scheduler.kernel.node import Node
from ....scheduler.kernel.thread import Thread
from ...protocol import Moment, Progress
from ...records import Stop
from ..inspection.frames import Shown, label_of
from ..tracing import tracer
from ..tracing.codemap import Place, Site, code_key
from . import plans
from .pending_stop import Halt

if TYPE_CHECKING:
    from ..agent import Agent

_RECORDED = (
    events.Started, events.Ended, events.Blocked, events.Queued, events.Resumed, events.Sent, events.Taken,
    events.Handled, events.Dropped, events.NodeLost, events.Closed, events.Fatal,
    events.Consumed, events.Replied, events.Deferred,
)  # fmt: skip
"""Always heard by the timeline. All but the last three begin an epoch.

A plan changes only as an epoch begins or at a stop, which keeps moments exact.
"""
_ON_DEMAND = (events.Left, events.Forked, events.Touched, events.Replied, events.Mailed, events.Receiving)
_PROGRESS_SECONDS = 0.2


class Points:
    """The tracer's target, and the listener of the hooks."""

    def __init__(self, agent: Agent) -> None:
        self._agent, self._codemap, self._clock = agent, agent.codemap, agent.clock
        self._os_thread = get_ident()
        self.wants_anything = self.wants_raises = self._everywhere = self._returns = False
        self.wants_only_breakpoints = False
        self.breakpoint_lines: Mapping[str, Set[int]] = {}
        self._quiet = True
        """Nothing but the timeline cares about events."""
        self._plan = agent.stepper.plan
        self._heard: set[type[events.Event]] = set()
        self._writer: tuple[Moment, Stop] | None = None
        self._passed: tuple[Node | None, Thread | None, Place] | None = None
        """Stands for `_writer` after a point at which nothing had changed."""
        self._only_watching = False
        self._sprung: Halt | None = None
        self._reported = 0.0
        self.first = True
        """No statement has run. The first one gets a checkpoint, which is the beginning of the history."""
        self.tracer = tracer.create(self, agent.codemap)
        agent.timeline.on_alarm = self._on_alarm
        self._listeners = {
            kind: self.tracer.untraced(getattr(agent.timeline, kind.__name__.lower())) for kind in _RECORDED
        }

    def listen(self, on: bool) -> None:
        change = hooks.listen_to_fields if on else hooks.unlisten
        for kind, listener in self._listeners.items():
            change(listener, kind)
        if not on:
            self._hear(set())
            self.tracer.remove()

    def _hear(self, kinds: set[type[events.Event]]) -> None:
        for kind in kinds ^ self._heard:
            (hooks.listen if kind in kinds else hooks.unlisten)(self._on_other, kind)
        self._heard = kinds

    # What to trace

    def aim(self) -> None:
        agent = self._agent
        runner, traps = agent.past.runner, agent.traps
        self._plan = plan = agent.stepper.plan
        self._trapping = runner is None or (
            runner.looking and runner.goal is not None and runner.goal.kind != "nothing"
        )
        self._watching = self._trapping and bool(agent.watches.active)
        seeking = agent.past.everywhere
        self._everywhere = plan.everywhere or self._watching or seeking or self.first or agent.interrupts > 0
        self._returns = self._watching or seeking
        self.wants_raises = seeking or (self._trapping and bool(traps.throws))
        more = self._everywhere or self.wants_raises or bool(plan.codes or plan.places or plan.returning)
        self.wants_anything = more or (self._trapping and bool(traps.lines))
        self.wants_only_breakpoints, self.breakpoint_lines = not more, traps.lines
        plain = type(plan) is plans.Plan and not agent.past.awaited
        self._quiet = plain and not (self._watching or traps.catches or (runner and not runner.distant))
        self._only_watching = plain and self._watching and runner is None and not self.first
        self._passed = self._passed if self._watching else None
        self._clock.alarm = 0
        wanted = {*traps.catches, *([events.Left] if plan.stepping or self._watching else [])}
        wanted.update((events.Touched, events.Replied) if self._watching else ())
        self._hear({kind for kind in _ON_DEMAND if seeking or kind in wanted})
        self.tracer.aim()

    def running_frames(self) -> Iterable[FrameType]:
        return self._agent.world.running_frames()

    def wants_file(self, filename: str) -> bool:
        file = self._codemap.shown(filename)
        if file is None:
            return False
        return (
            self._everywhere
            or self.wants_raises
            or self._plan.stepping
            or file.path in self._agent.traps.lines
        )

    def wanted_sites(self, code: CodeType) -> Mapping[int, Site]:
        plan, traps = self._plan, self._agent.traps
        if self._everywhere or id(code) in plan.codes:
            return self._codemap.sites(code)
        file = self._codemap.file(code.co_filename)
        assert file is not None
        lines = {line for path, line in plan.places if path == file.path}
        lines.update(traps.lines.get(file.path, ()) if self._trapping else ())
        if not any(line >= code.co_firstlineno for line in lines):
            return {}
        return {offset: site for offset, site in self._codemap.sites(code).items() if site.place[2] in lines}

    def wants_return(self, code: CodeType) -> bool:
        return self._returns or (self._plan.returning is not None and self._plan.returning.f_code is code)

    # From the tracer

    def slips_past(self, frame: FrameType, site: Site) -> bool:
        """Try a statement's breakpoints ahead. False if `on_statement` must follow, to act on the outcome."""
        agent = self._agent
        if agent.busy or agent.interrupts or not self._quiet:
            return agent.busy
        agent.busy = True
        try:
            self._sprung = agent.traps.statement(frame, site)
            if self._sprung is None:
                self._clock.tick(site.key)
            return self._sprung is None
        finally:
            agent.busy = False

    def _trap(self, frame: FrameType, site: Site) -> Halt | None:
        if self._sprung is not None and self._sprung.frame is frame:
            halt, self._sprung = self._sprung, None
            return halt
        return self._agent.traps.statement(frame, site)

    def on_statement(self, frame: FrameType, site: Site) -> None:
        agent = self._agent
        if agent.busy or get_ident() != self._os_thread:
            return
        agent.busy = True
        try:
            self._clock.tick(site.key)
            if self._only_watching and not agent.traps.is_set(site) and self._pass_unchanged(site.place):
                return
            if self._quiet and not agent.interrupts:  # the short way, for a condition that is false
                halt = self._trap(frame, site)
            else:
                halt = self._look_at_statement(frame, site)
            if halt is not None or not self._quiet or self.first:
                here = Halt("history", "", site=site, frame=frame)
                self._pass(site.key, halt, here, None, lambda: self._look_at_statement(frame, site))
        except RecursionError:
            pass  # the program is about to get its own
        finally:
            agent.busy = False

    def _look_at_statement(self, frame: FrameType, site: Site) -> Halt | None:
        agent = self._agent
        halt = self._choose(self._trap(frame, site), self._plan.statement(frame, site))
        if halt is None and agent.interrupts:
            return Halt("interrupt", "Interrupted.", site=site, frame=frame)
        return halt

    def on_return(self, frame: FrameType, value: object) -> None:
        def look() -> tuple[Halt | None, Halt]:
            frames = self._returned_to(frame) if self._returns else None
            return self._plan.returned(frame, value), Halt("history", "", frames=frames)

        agent, key = self._agent, f"return {code_key(frame.f_code)}"
        if self._only_watching and not agent.busy and get_ident() == self._os_thread and frame.f_back:
            agent.busy = True
            try:
                if (place := self._codemap.place(frame.f_back)) and self._pass_unchanged(place):
                    self._clock.tick(key)
                    return
            except RecursionError:
                return
            finally:
                agent.busy = False
        self._visit(key, look)

    def _pass_unchanged(self, place: Place) -> bool:
        """Pass a point at a third of the usual cost, if no watched value has changed."""
        if self._agent.interrupts or not self._agent.watches.are_unchanged():
            return False
        node = view.running_node()
        self._passed = node, None if node is None else view.top(node), place
        return True

    def _returned_to(self, frame: FrameType) -> list[Shown]:
        world = self._agent.world
        # A watchpoint needs only the caller's place. The whole stack would make deep recursion quadratic.
        if self._agent.past.runner is None and frame.f_back and (caller := world.show([frame.f_back])):
            return caller
        frames = world.frames(world.top())
        return frames[1:] or frames

    def on_raise(self, frame: FrameType, error: BaseException, traceback: TracebackType | None) -> None:
        self._visit(
            "raise", lambda: (self._choose(self._agent.traps.raised(frame, error, traceback), None), None)
        )

    def on_call_of_breakpoint(self, *args: object, **kwargs: object) -> None:
        self._visit(
            "breakpoint()", lambda: (self._choose(Halt("breakpoint", "breakpoint() was called."), None), None)
        )

    def on_script_failure(self, halt: Halt) -> None:
        self._visit("failure", lambda: (halt, halt))

    def _visit(
        self,
        key: str | None,
        look: Callable[[], tuple[Halt | None, Halt | None]],
        event: events.Event | None = None,
    ) -> None:
        agent = self._agent
        if agent.busy or get_ident() != self._os_thread or not agent.wire.open:
            return
        agent.busy = True
        try:
            if key is not None:
                self._clock.tick(key)
            halt, here = look()
            self._pass(key, halt, here or Halt("history", ""), event, lambda: look()[0])
        except RecursionError:
            pass
        finally:
            agent.busy = False

    # From the hooks

    def _on_alarm(self, kind: type[events.Event], *fields: Any) -> None:
        chore = self._clock.begin_epoch(self._quiet)
        if not self._quiet or kind is events.Fatal or kind is events.Closed or (chore and self._has_chores()):
            event = kind(*fields)
            self._visit(None, lambda: self._look_at_epoch(event), event)

    def _has_chores(self) -> bool:
        past = self._agent.past
        overdue = time.monotonic() - self._reported > _PROGRESS_SECONDS
        return overdue or past.runner is not None or past.checkpoints.due or self._clock.epoch == 1

    def _look_at_epoch(self, event: events.Event) -> tuple[Halt | None, Halt]:
        agent, past = self._agent, self._agent.past
        if past.runner is not None:
            past.runner.begin_epoch()
        elif time.monotonic() - self._reported > _PROGRESS_SECONDS:
            self._reported = time.monotonic()
            agent.wire.send(Progress(self._clock.epoch))
        if past.awaited and past.everywhere != self._returns:
            self.aim()
        if isinstance(event, events.Fatal):
            fatal = agent.failures.halt(event.error, event.pid)
            return fatal, fatal or Halt("history", "")
        return self._look_at(event)

    def _look_at(self, event: events.Event) -> tuple[Halt | None, Halt]:
        agent = self._agent
        trapped = agent.traps.event(event) if type(event) in agent.traps.catches else None
        here = Halt("history", "", None if isinstance(event, events.Left) else getattr(event, "thread", None))
        if isinstance(event, events.Taken):
            here = plans.question(event.message)
        return self._choose(trapped, agent.stepper.plan.event(event)), here

    def _on_other(self, event: events.Event) -> None:
        self._visit(type(event).__name__, lambda: self._look_at(event), event)

    # Deciding

    def _choose(self, trapped: Halt | None, planned: Halt | None) -> Halt | None:
        if trapped is None or not self._trapping:
            return planned
        if self._plan.stepping and self._agent.past.runner is None and (planned is None or planned.handoff):
            trapped.text += " The step in progress is cancelled."
        return trapped

    def _pass(
        self,
        key: str | None,
        halt: Halt | None,
        here: Halt,
        event: events.Event | None,
        look_again: Callable[[], Halt | None],
    ) -> None:
        """Do all that a point calls for. `here` describes it, for a stop that is not `halt`."""
        agent, past = self._agent, self._agent.past
        if self._watching:
            halt = self._check_watches(halt, here) or halt
        # One as main starts puts the script's imports and set-up, with their effects, behind every step back.
        wants_checkpoint = self.first or (key is None and (past.checkpoints.due or self._clock.epoch == 1))
        wants_checkpoint |= key is None and past.runner is not None and past.runner.wants_checkpoint
        if self.first:
            self.first = False
            self._clock.hop()
            self.aim()
        while True:
            if past.awaited:
                past.repeat_edits(key)
            if past.runner is not None:
                halt = agent.arrive(here) if past.runner.visit(key, halt, event) else None
            if halt is not None and halt.handoff is None:
                wants_checkpoint |= halt.reason not in plans.STEP_REASONS or past.checkpoints.due
                wants_checkpoint &= halt.reason != "interrupt"
            if not (wants_checkpoint and past.checkpoint()):
                break
            # This is now a revived copy, whose errand begins at this very point.
            self.aim()
            key, halt, wants_checkpoint, self._writer = None, look_again(), False, None
            self._passed = None
        if halt is not None:
            agent.stop(halt)
        elif agent.world.pinned:  # by a failure that an errand has passed
            agent.world.pinned = {}
        if self._watching:
            self.note_writer(here)

    def note_writer(self, here: Halt) -> None:
        """Whatever changes before the next point is the doing of this place."""
        self._writer, self._passed = (self._clock.now(), self._agent.make_stop(here)), None

    def _check_watches(self, other: Halt | None, here: Halt) -> Halt | None:
        agent, found = self._agent, None
        moment, writer = self._writer or (self._clock.now(), agent.make_stop(here))
        if self._passed is not None:
            node, thread, where = self._passed
            index = agent.home if node is None else node.index
            writer = Stop("history", index, None if thread is None else label_of(thread), *where, "")
        for entry, old, new, frame in agent.watches.changes():
            if entry.thread not in (None, writer.thread) or entry.node not in (None, writer.node):
                continue
            place = f" at {writer.file}:{writer.line}" if writer.file else ""
            text = f"{writer.thread or 'the script'}{place} changed {entry.what} from {old} to {new}"
            unfiltered = agent.watches.unfiltered(entry)
            halt = agent.traps.spring(
                [unfiltered], None, frame or here.frame, agent.watches.variables(entry), text
            )
            if halt is not None and found is None:
                found = halt
                halt.fields |= {"old": old, "value": new, "by": writer.thread}
                halt.thread, halt.site, halt.frame = here.thread, here.site, here.frame
                if halt.site is None:
                    halt.thread = agent.world.with_frames(here.thread, writer.thread)
            elif halt is not None and found is not None:
                found.text += f" {halt.text}"
        if found is not None and agent.past.runner is not None:
            agent.past.runner.changed(found, moment, writer)
            return None
        if found is not None and other is not None and other.reason in ("breakpoint", "catch"):
            found.text += f" {other.text}"
            found.fields["breakpoints"] += other.fields.get("breakpoints", ())
        return None if other is not None and other.reason in ("exception", "deadlock") else found
