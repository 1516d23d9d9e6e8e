"""The engine: it starts the program, moves it, and knows where it stands."""

from __future__ import annotations

import os
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ..attach.target import AttachedProgram
from ..pids import node_of
from ..protocol import Config, Edit, Intervention, Motion, Program, Settings, Stopped
from ..records import (
    Breakpoint,
    CommandError,
    Exit,
    Focus,
    Frame,
    Note,
    Record,
    Running,
    Stop,
)
from ..runtimes.first_thread import has_first_thread
from ..script import ProgramError, compile_script
from ..source.locations import Sources
from .breakpoints import BreakpointTable
from .happenings import Happenings
from .inferior import AgentLink, Inferior
from .launch import Launch
from .remote_cycles import RemoteCycles

if TYPE_CHECKING:
    from ..attach.attachment import Attachment

_PROGRESS_SECONDS = 0.25
_INTERRUPT_SECONDS = 0.04
_KEPT_REASONS = ("breakpoint", "watch", "catch", "exception", "deadlock")
"""When two nodes stop at once, the second stop is reported later if it has one of these reasons."""


class Engine:
    move_in_past: Callable[[Motion], Stop | Exit | Motion]
    change_past: Callable[[], None]
    _cycles: RemoteCycles

    def __init__(self, program: Program, emit: Callable[[Record], None]) -> None:
        self.program = program
        self.emit = emit
        self.settings = Settings()
        self.breakpoints = BreakpointTable()
        self.sources = Sources(program, self._ask_about_sources, emit)
        self.runs = 0
        """How often the program has been started."""
        self.focus = Focus()
        self.stop: Stop | None = None
        self.edits: list[Edit] = []
        self.on_spare: Callable[[AgentLink], None] = lambda link: None
        self.present_stop: Stop | None = None
        """Where the program itself stands, while `stop` is in the past."""
        self._ended: tuple[Inferior, Exit] | None = None  # a run that is over, and is kept for its history
        self.prepared: Launch | None = None
        """Processes that a front end has started ahead. The next run takes them, if its program is theirs."""
        self._inferior: Inferior | None = None
        self._motion: Motion | None = None  # while the program runs
        self._stopper: AgentLink | None = None
        self._happenings = Happenings()
        self._agents = 1

    @property
    def alive(self) -> bool:
        return self._inferior is not None

    @property
    def in_past(self) -> bool:
        return self._inferior is not None and self._inferior.in_past

    @property
    def has_history(self) -> bool:
        """Whether there is a run to go back in, though it may have ended."""
        return self.alive or self._ended is not None

    @property
    def exit_code(self) -> int:
        """Of the run that has ended."""
        assert self._ended is not None
        return self._ended[1].code

    @property
    def inferior(self) -> Inferior:
        if self._inferior is None:
            raise CommandError("the program is not running: use `run` or `start`")
        return self._inferior

    def _ask_about_sources(self, name: str, *args: Any) -> Any:
        answers = self.ask_all(name, *args) if self.alive else []
        return next((answer for answer in answers if answer is not None), None)

    def check_program(self) -> None:
        """Raise if the program's file is missing or does not compile."""
        if isinstance(self.program, AttachedProgram):
            return
        try:
            path = self.sources.layout.main
            compile_script(os.path.relpath(path) if path.startswith(os.getcwd() + os.sep) else path)
        except ProgramError as error:
            raise CommandError(str(error)) from None

    def launch(self, motion: Motion) -> Stop | Exit:
        """Start the program afresh, from its files as they are now."""
        self.check_program()
        self.kill()
        self.sources.forget()
        self._place_breakpoints()
        if isinstance(self.program, AttachedProgram):
            return self._attach(self.program.pid)
        main = self.sources.read(self.sources.layout.main)
        if motion.kind == "start" and not has_first_thread(main.text):
            motion = motion._replace(places=(Frame("<module>", main.short, 1, main.path),))
        return self._begin(self._take_prepared() or Launch(self.program), motion)

    def _attach(self, pid: int) -> Stop | Exit:
        """Its agent stops it where it is. `kill` then only detaches."""
        from ..attach.attachment import Attachment

        return self._begin(Attachment(pid), Motion("continue"))

    def _begin(self, launch: Launch | Attachment, motion: Motion) -> Stop | Exit:
        self._motion, self.runs = motion, self.runs + 1
        self._inferior = Inferior(launch, self.emit, self._greet)
        self._cycles = RemoteCycles(self._inferior, self.ask_link)
        return self._await_stop()

    def _take_prepared(self) -> Launch | None:
        if self.prepared is None or self.prepared.program != self.program:
            return None
        launch, self.prepared = self.prepared, None
        return launch

    def kill(self) -> None:
        inferior = self._inferior or (self._ended and self._ended[0])
        self._forget_stop()
        self._ended, self.edits = None, []
        if inferior is not None:
            inferior.close()

    def _forget_stop(self) -> None:
        self._inferior = self.stop = self.present_stop = self._stopper = self._motion = None
        self.focus, self._happenings = Focus(), Happenings()

    def interrupt(self, insist: bool) -> None:
        """Stop whatever is going on. Safe from another OS thread and from a signal handler."""
        if (inferior := self._inferior) is not None:
            inferior.interrupt(insist)

    def _place_breakpoints(self) -> None:
        for entry in self.breakpoints:
            self.breakpoints.change(entry.number, hits=0)
            if entry.needs_frame:
                self.breakpoints.remove(entry.number)
                self.emit(
                    Note(f"Watchpoint {entry.number} is deleted, for its frame belonged to the last run.")
                )
            elif entry.kind in ("break", "dprintf"):
                self._locate(entry)

    def _locate(self, entry: Breakpoint) -> None:
        try:
            places, _ = self.sources.locate(entry.what)
        except CommandError as error:
            places = ()
            self.emit(Note(f"Breakpoint {entry.number} has no place now: {error}."))
        self.breakpoints.change(entry.number, places=places)

    def set_non_stop(self, on: bool) -> None:
        self.settings.non_stop = on
        links = list(self.inferior.agents.values()) if self.alive else []
        if not on and links:
            self.inferior.hold(links)
        for link in links if on else ():
            if link is not self._stopper and link.held is not None and not self._has_news(link):
                self.resume(link, Motion("continue"))

    def keep_edit(self, edit: Edit) -> None:
        if edit.abandons is not None:
            for old in [old for old in self.edits if old.number in edit.abandons]:
                self.edits.remove(old)
                self.emit(Note(f"This begins a new future, without the later `{old.text}`."))
        self.edits.append(edit)

    def intervene(self, intervention: Intervention) -> None:
        if self.in_past:
            self.ask(0, "intervene", intervention, True)  # one that is refused must not cost the present
            self.change_past()
        link = self.inferior.agents.get(intervention.node)
        if self.ask(0, "intervene", intervention) and link is not None:
            self.inferior.drop(link)
        if (edit := self.ask(0, "record_intervention", intervention)) is not None:
            self.keep_edit(edit)
        if not intervention.message and self.focus.node == intervention.node:
            self.focus = Focus()

    # The past

    @contextmanager
    def reopened(self) -> Iterator[None]:
        """Have a run that has ended count as the present one, and stay so if its past is being shown."""
        if self._inferior is None and self._ended is not None:
            self._inferior = self._ended[0]
            self._inferior.interrupted = False
        try:
            yield
        finally:
            if self._ended is not None and not self.in_past:
                self._forget_stop()

    def show_past(self, copy: AgentLink) -> Stop:
        if not self.in_past:
            self.present_stop = self.stop
        self.inferior.show_past(copy)
        return self.arrive(copy)

    def return_to_present(self, stop: Stop | None = None) -> Stop | Exit:
        """`stop` describes the present better than the one that the program made there."""
        inferior = self.inferior
        if not inferior.in_past:
            self.present_stop = self.stop
        inferior.leave_past()
        if self._ended is not None:
            self._forget_stop()
            return self._ended[1]
        if (link := inferior.agents.get(0)) is None or (before := self.present_stop) is None:
            inferior.wait(lambda: False)
            return self.finish()
        link.held = Stopped(before if stop is None else replace(stop, question=before.question))
        return self.arrive(link)

    # Agents

    def link(self, node: int) -> AgentLink:
        agents = self.inferior.agents
        link = agents.get(node) or agents.get(node % self._agents) or agents.get(0)
        if link is None and self.in_past:
            self.emit(self.return_to_present())
            raise CommandError("the copy that showed the past has died, so this is the present again")
        if link is None:
            raise CommandError("the program's process has died")
        return link

    def ask(self, node: int, name: str, *args: Any) -> Any:
        """Put a request to the agent of a node. One that is running is held for that long."""
        if self.in_past and name == "evaluate" and self.ask(node, "is_statement", args[1]):
            self.change_past()
        return self.ask_link(self.link(node), name, *args)

    def ask_all(self, name: str, *args: Any) -> list[Any]:
        return [self.ask_link(link, name, *args) for _, link in sorted(self.inferior.agents.items())]

    def ask_link(self, link: AgentLink, name: str, *args: Any) -> Any:
        running = link.held is None
        if running:
            self.inferior.hold([link])
        try:
            self.configure(link)
            return self.inferior.ask(link, name, *args)
        finally:
            if running:
                self._release(link)

    def _release(self, link: AgentLink) -> None:
        """Let an agent that was only held go on with its motion."""
        if link.held is not None and link.held.stop is None and link.held.handoff is None:
            self.resume(link, None)

    def configure(self, link: AgentLink) -> None:
        config = Config(replace(self.settings), tuple(self.breakpoints))
        if config != link.config:
            link.config = config
            link.send("configure", config)

    def _greet(self, link: AgentLink) -> None:
        if link.hello.role != "node":
            self.on_spare(link)
            return
        link.send("begin", self.program, self.sources.layout)
        if self._motion is not None or self.settings.non_stop:
            motion = self._motion or Motion("continue")
            self.resume(
                link, motion if link.hello.node == 0 or motion.kind != "start" else Motion("continue")
            )

    def resume(self, link: AgentLink, motion: Motion | None) -> None:
        self._take_news(link)
        self.configure(link)
        link.held = None
        link.send("resume", motion)

    # Moving

    def move(self, motion: Motion) -> Stop | Exit:
        inferior = self.inferior
        inferior.pump(0)
        outdated = self.sources.outdated()
        for entry in self.breakpoints:
            if any(place.path in outdated for place in entry.places):
                self._locate(entry)
        if motion.focus is not None and not self.ask(motion.focus.node, "check_motion", motion):
            motion = Motion("step")  # its node has died
        if self.in_past:
            if not isinstance(outcome := self.move_in_past(motion), Motion):
                return outcome
            motion = outcome
        if self._stopper is not None and self._stopper.held is not None:
            self._stopper.held = Stopped()
        for link in inferior.agents.values():
            if self._has_news(link):
                return self.arrive(link)
        self._set_going(motion)
        return self._await_stop()

    def _set_going(self, motion: Motion) -> None:
        links = list(self.inferior.agents.values())
        self.inferior.hold(links)
        self._motion, self.stop = motion, None
        for link in links:
            if not self._has_news(link):
                self.resume(link, motion)

    def _has_news(self, link: AgentLink) -> bool:
        stop = link.held and link.held.stop
        if not stop or stop.reason not in _KEPT_REASONS:
            return False
        return not stop.breakpoints or any(number in self.breakpoints for number in stop.breakpoints)

    def _await_stop(self) -> Stop | Exit:
        inferior = self.inferior
        began = reported = time.monotonic()
        nagged = 0.0

        def stopper() -> AgentLink | None:
            nonlocal reported, nagged
            now = time.monotonic()
            links = list(inferior.agents.values())
            if inferior.interrupted and now - nagged > _INTERRUPT_SECONDS:
                nagged = now
                for link in links:
                    link.nag("interrupt")
            if now - reported > _PROGRESS_SECONDS:
                reported = now
                self.emit(Running(now - began, sum(link.events for link in links)))
            return next((link for link in links if link.held and (link.held.stop or link.held.handoff)), None)

        while True:
            inferior.wait(lambda: stopper() or self._cycles.is_due())
            link = stopper()
            if link is None and inferior.exit_code is None:
                self._cycles.look()
                for held in list(inferior.agents.values()):
                    self._release(held)
                continue
            if link is None or link.held is None:
                return self.finish()
            if link.held.handoff is None:
                return self.arrive(link)
            self._set_going(link.held.handoff)

    def arrive(self, link: AgentLink) -> Stop:
        """Make a held agent's stop the present one, and tell what happened on the way."""
        inferior, stopped = self.inferior, link.held
        assert stopped is not None and stopped.stop is not None
        self._motion, self._stopper, inferior.interrupted = None, link, False
        self._agents = stopped.agents
        if not self.settings.non_stop:
            inferior.hold(list(inferior.agents.values()))
        self._tell_story()
        stop = stopped.stop
        if stopped.raised_in is not None:
            stop = self.ask(node_of(stopped.raised_in), "raised", stopped.raised_in, stop)
        self.stop = replace(stop, source=self.sources.line(stop.path, stop.line), past=inferior.in_past)
        self.focus = Focus(stop.node, stop.thread)
        return self.stop

    def _take_news(self, link: AgentLink) -> None:
        if link.held is not None:
            self._happenings.add(link.held.story, link.held.untold)
            self.breakpoints.count_hits(link.held.hits)
            link.held = link.held._replace(story=(), untold=0, hits=())

    def _tell_story(self) -> None:
        for link in self.inferior.agents.values():
            self._take_news(link)
        for record in self._happenings.take():
            self.emit(record)

    def finish(self) -> Exit:
        """The program has ended: take its last words, and clear up."""
        inferior = self.inferior
        code = inferior.exit_code or 0
        inferior.leave_past()
        while any(link.connection.poll() for link in inferior.agents.values()):
            inferior.pump(0)
        inferior.drain_output()
        self.breakpoints.count_hits(inferior.last_hits)
        outcome = _exit_of(code)
        if isinstance(self.program, AttachedProgram):
            outcome = Exit(0, f"Process {self.program.pid} has ended. Only its parent learns its exit code.")
        if inferior.outlive():
            self._ended = inferior, outcome
            self._forget_stop()
        else:
            self.kill()
        return outcome


def _exit_of(code: int) -> Exit:
    if code >= 0:
        return Exit(code, f"The program exited with code {code}.")
    name = signal.Signals(-code).name if -code in list(signal.Signals) else f"signal {-code}"
    return Exit(code, f"The program was killed by {name}.")
