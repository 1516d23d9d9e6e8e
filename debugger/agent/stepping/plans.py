"""The stepping rules. A plan hears of statements and events, and may answer with a stop or a new plan.

`step` follows the processor, and `next` follows the thread.
"""

from __future__ import annotations

from _thread import get_ident
from collections.abc import Hashable
from opcode import opmap
from types import FrameType
from typing import Protocol

from ...pids import MAIN
from ...protocol import Motion
from ...records import Frame, MessageInfo, Reason
from ...runtimes.base import NodeView, RuntimeEvent, ThreadView
from ..inspection.frames import FrameTable, ShownFrame
from ..inspection.threads import ThreadTable
from ..tracing.codemap import Site
from .pending_stop import PendingStop

STEP_REASONS = ("step", "started", "resumed", "blocked", "ended", "queued", "message", "history")
_AT_YIELD = opmap["YIELD_VALUE"], opmap["RESUME"]  # Python 3.13.0 is one instruction further


class Plan:
    """`continue`: nothing stops it but a breakpoint."""

    stepping = False
    """Whether a breakpoint cancels something."""
    everywhere = False
    """Whether it must hear of every statement. If not, it hears of those in `codes` and at `places`."""
    follows = False
    """Whether it must hear of whom a line wakes."""
    codes: frozenset[int] = frozenset()
    code_keys: frozenset[str] = frozenset()
    """Like `codes`, for code that another execution has named."""
    places: frozenset[tuple[str, int]] = frozenset()
    returning: FrameType | None = None

    def statement(self, frame: FrameType, site: Site) -> PendingStop | None:
        return None

    def returned(self, frame: FrameType, value: object) -> PendingStop | None:
        return None

    def event(self, event: RuntimeEvent) -> PendingStop | None:
        return None


class PlanHolder(Protocol):
    """What a plan needs of the stepper."""

    threads: ThreadTable
    frames: FrameTable
    last_stepped: str | None

    def show(self, value: object) -> str: ...
    def switch(self, plan: Plan, event: RuntimeEvent | None = None) -> PendingStop | None: ...
    def ask(self, event: RuntimeEvent) -> PendingStop | None: ...
    def follow(self, token: Hashable) -> PendingStop | None: ...
    def hand_off(self, motion: Motion) -> PendingStop | None: ...


class Moving(Plan):
    def __init__(self, stepper: PlanHolder) -> None:
        self.stepper, self.threads, self.frames_of = stepper, stepper.threads, stepper.frames.of


def question(message: MessageInfo) -> PendingStop:
    sender = message.sender or f"node {message.source}"
    text = f"Node {message.dest} is about to take {message.text} from {sender}."
    return PendingStop("message", text, message=message, fields={"question": True})


def _is_alone(thread: ThreadView) -> bool:
    return all(other.id == thread.id or other.state() == "ended" for other in thread.node.stack())


class Step(Moving):
    """Stops at every point of one node or, if `node` is None, of any."""

    stepping = everywhere = True

    def __init__(self, stepper: PlanHolder, node: NodeView | None, follow: bool = False) -> None:
        super().__init__(stepper)
        self.node = node
        self.follows = follow
        self.os_thread: int | None = None
        """With no node: the one OS thread that it keeps to."""
        self._unseen: dict[str, tuple[Reason, str] | None] = {}
        """Threads on the stack that have shown nothing yet, and why their first statement is a stop."""

    def _covers(self, node: NodeView | None) -> bool:
        if self.node is None:
            return self.os_thread in (None, get_ident())
        return node is None or node.index == self.node.index or node.is_guest

    def statement(self, frame: FrameType, site: Site) -> PendingStop | None:
        if not self._covers(self.threads.running_node()):
            return None
        first = self._unseen.pop(self.threads.top_pid() or "", None)
        if first is None:
            return None if site.is_lambda else PendingStop("step", "Stepped.", site=site, frame=frame)
        return PendingStop(*first, site=site, frame=frame)

    def event(self, event: RuntimeEvent) -> PendingStop | None:
        if self.node is not None and event.kind in ("closed", "lost"):
            now = self.threads.node(self.node.index)
            if event.kind == "closed" or now is None or now.creation != self.node.creation:
                self.node = None
        if not self._covers(event.node):
            return None
        thread = event.thread
        match event.kind:
            case "started" | "resumed" if thread is not None:
                return self._arrived(event, thread)
            case "queued" if thread is not None and event.step_text and self.frames_of(thread):
                self._unseen.pop(thread.pid, None)
                return PendingStop("queued", event.step_text, thread)
            case "left" if thread is not None:
                return self._left(event, thread)
            case "taken" if event.message is not None:
                return self.stepper.ask(event)
            case "sent" | "woke" if self.follows and event.token is not None:
                return self.stepper.follow(event.token)
            case "ended":
                # `follow` keeps to the node a moment more, for the result is a message to follow.
                return None if self.follows and event.sends_result else self.widen(thread)
            case "handled":
                return self.widen(None)
        return None

    def widen(self, leaving: ThreadView | None) -> PendingStop | None:
        node = None if self.node is None else self.threads.node(self.node.index)
        if node is None or not node.is_empty(leaving):
            return None
        self.node = None
        return self.stepper.hand_off(Motion("step"))

    def _arrived(self, event: RuntimeEvent, thread: ThreadView) -> PendingStop | None:
        reason: Reason = "started" if event.kind == "started" else "resumed"
        if event.at_statement:
            self._unseen[thread.pid] = reason, event.step_text
        elif event.step_text and self.frames_of(thread):
            return PendingStop(reason, event.step_text, thread)
        else:
            self._unseen[thread.pid] = None
        return None

    def _left(self, event: RuntimeEvent, thread: ThreadView) -> PendingStop | None:
        beneath = event.node.top()
        if thread.pid in self._unseen:
            del self._unseen[thread.pid]
        elif beneath is not None and self.frames_of(beneath):
            reason: Reason = "ended" if event.ended else "blocked"
            return PendingStop(reason, f"{event.step_text}; {beneath.title} goes on.", beneath)
        return None


class Start(Moving):
    """Stops at the first statement of main, or of the first task."""

    def event(self, event: RuntimeEvent) -> PendingStop | None:
        if event.kind == "started" and event.thread is not None and event.thread.pid == MAIN:
            return self.stepper.switch(Step(self.stepper, event.node), event)
        return None


class StartScript(Plan):
    """Stops at the first statement of the script at `path`."""

    everywhere = True

    def __init__(self, path: str) -> None:
        self._path = path

    def statement(self, frame: FrameType, site: Site) -> PendingStop | None:
        if Frame(*site.place).path != self._path:
            return None
        return PendingStop("step", "The script has started.", site=site, frame=frame)


class Next(Moving):
    """Stops at the next statement in `frames`: the selected frame of `thread`, and those outside it."""

    stepping = True
    asks = True

    def __init__(self, stepper: PlanHolder, thread: ThreadView | None, frames: list[ShownFrame]) -> None:
        super().__init__(stepper)
        self.thread, self.pid = thread, thread.pid if thread else None
        self.frames = {shown.frame for shown in frames}
        self.selected = frames[0]
        self.codes = frozenset(id(frame.f_code) for frame in self.frames)

    def statement(self, frame: FrameType, site: Site) -> PendingStop | None:
        if frame in self.frames and not site.is_lambda and self.wanted(frame, Frame(*site.place)):
            return PendingStop("step", "Stepped.", site=site, frame=frame)
        return None

    def wanted(self, frame: FrameType, place: Frame) -> bool:
        return True

    def event(self, event: RuntimeEvent) -> PendingStop | None:
        thread, stepper = self.thread, self.stepper
        if thread is None:
            # A loop's callback is no thread, but it ends like one.
            if event.kind == "handled" and self.frames.isdisjoint(self.threads.running_frames()):
                return stepper.switch(Step(stepper, event.node))
        elif event.kind == "ended" and event.thread is not None and event.thread.pid == self.pid:
            if event.sends_result and _is_alone(thread):
                return stepper.switch(FollowResult(stepper))
            return stepper.switch(Step(stepper, event.node), event)
        elif event.kind == "taken" and event.message and self.asks and self.threads.top_pid() == self.pid:
            if any(shown.frame in self.frames for shown in self.frames_of(thread)[:1]):
                return stepper.ask(event)
        elif event.kind == "lost" and self.threads.find(self.pid) is None:
            return stepper.switch(Step(stepper, None))
        return None


class Until(Next):
    """Stops past the present line, or at one of `places`; and in an outer frame anyway."""

    asks = False

    def wanted(self, frame: FrameType, place: Frame) -> bool:
        if frame is not self.selected.frame:
            return True
        return (place.path, place.line) in self.places if self.places else place.line > self.selected.line


class Advance(Until):
    """Also stops at one of `places` in any frame of the thread."""

    def statement(self, frame: FrameType, site: Site) -> PendingStop | None:
        place = Frame(*site.place)
        if (place.path, place.line) in self.places and self._is_mine() and not site.is_lambda:
            return PendingStop("step", "Advanced.", site=site, frame=frame)
        return super().statement(frame, site)

    def _is_mine(self) -> bool:
        return any(shown.frame in self.frames for shown in self.frames_of(self.threads.top()))


class Finish(Next):
    """Stops when the selected frame returns or yields. If an exception ends it, this is `next` outside it."""

    asks = False

    def __init__(self, stepper: PlanHolder, thread: ThreadView | None, frames: list[ShownFrame]) -> None:
        super().__init__(stepper, thread, frames)
        self.returning = frames[0].frame
        self.frames.remove(self.returning)
        self.codes = frozenset(id(frame.f_code) for frame in self.frames)

    def returned(self, frame: FrameType, value: object) -> PendingStop | None:
        if frame is not self.returning:
            return None
        frames, shown = self.frames_of(self.threads.top()), self.stepper.show(value)
        verb = "yielded" if frame.f_code.co_code[frame.f_lasti] in _AT_YIELD else "returned"
        text = f"{Frame(*self.selected.place).function} {verb} {shown}."
        return PendingStop("finish", text, frames=frames[1:] or frames, fields={"value": shown})


class FollowResult(Moving):
    """The thread that `next` followed has ended, and is about to send its result."""

    stepping = True

    def event(self, event: RuntimeEvent) -> PendingStop | None:
        if event.kind == "sent" and event.message is not None and event.message.kind == "result":
            return self.stepper.follow(event.token)
        if event.kind == "left" and event.node.top() is None:  # its creator's node is lost
            return self.stepper.switch(Step(self.stepper, None))
        return None


class Await(Moving):
    """Waits for what a line has set off: a message to be taken, or a thread to start or wake."""

    stepping = True

    def __init__(self, stepper: PlanHolder, token: Hashable) -> None:
        super().__init__(stepper)
        self._token = token

    def event(self, event: RuntimeEvent) -> PendingStop | None:
        if event.token != self._token or event.kind in ("sent", "woke"):
            return None
        if event.message is not None:
            return self.stepper.switch(Enter(self.stepper, event.node, event.message))
        if event.kind == "resumed" and event.thread is not None and self.frames_of(event.thread):
            return PendingStop("resumed", event.step_text or f"{event.thread.title} is woken.", event.thread)
        return self.stepper.switch(Step(self.stepper, event.node), event)


class Enter(Step):
    """Stops in what a message starts or wakes, or at its arrival if there is nothing."""

    def __init__(self, stepper: PlanHolder, node: NodeView, message: MessageInfo) -> None:
        super().__init__(stepper, node)
        self._message = message

    def event(self, event: RuntimeEvent) -> PendingStop | None:
        if event.kind == "handled" and event.token == self._message.id:
            text = f"Node {event.node.index} took {self._message.text}, which woke no thread."
            return PendingStop("message", text, message=self._message)
        return None if event.kind == "ended" else super().event(event)


class Skip(Moving):
    """Lets a message's work run unseen, and then goes on with the interrupted plan."""

    stepping = True

    def __init__(self, stepper: PlanHolder, message: MessageInfo, interrupted: Plan) -> None:
        super().__init__(stepper)
        self._message, self._interrupted = message, interrupted

    def event(self, event: RuntimeEvent) -> PendingStop | None:
        if event.kind == "handled" and event.token == self._message.id:
            return self.stepper.switch(self._interrupted, event)
        if event.kind == "resumed" and event.thread and event.thread.pid == self.stepper.last_stepped:
            frames = self.frames_of(event.thread)
            return self.stepper.switch(Next(self.stepper, event.thread, frames)) if frames else None
        return None
