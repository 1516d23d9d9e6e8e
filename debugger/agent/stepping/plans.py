"""The stepping rules. A plan hears of statements and events, and may answer with a halt or a new plan.

`step` follows the processor, and `next` follows the thread.
"""

from __future__ import annotations

from types import FrameType
from typing import TYPE_CHECKING

from ....scheduler import events, view
from ....scheduler.kernel.node import Node
from ....scheduler.kernel.thread import Thread
from ....scheduler.remote.message import Message
from ...protocol import Motion
from ...records import Reason
from ..inspection.frames import Shown, label_of
from ..timeline_text import describe_message, message_id
from ..tracing.codemap import Site
from .pending_stop import Halt

if TYPE_CHECKING:
    from .stepper import Stepper

STEP_REASONS = ("step", "started", "resumed", "blocked", "ended", "queued", "message", "history")


class Plan:
    """`continue`: nothing stops it but a breakpoint."""

    stepping = False
    """Whether a breakpoint cancels something."""
    everywhere = False
    """Whether it must hear of every statement. If not, it hears of those in `codes` and at `places`."""
    codes: frozenset[int] = frozenset()
    places: frozenset[tuple[str, int]] = frozenset()
    returning: FrameType | None = None

    def __init__(self, stepper: Stepper) -> None:
        self.stepper = stepper
        self.world = stepper.world

    def statement(self, frame: FrameType, site: Site) -> Halt | None:
        return None

    def returned(self, frame: FrameType, value: object) -> Halt | None:
        return None

    def event(self, event: events.Event) -> Halt | None:
        return None


def question(message: Message) -> Halt:
    info = describe_message(message)
    text = f"Node {message.dest} is about to take {info.text} from {info.sender or f'node {message.source}'}."
    return Halt("message", text, message=message, fields={"question": True})


def _others(node: Node, thread: Thread | None) -> bool:
    return any(other is not thread and view.state(other) != "ended" for other in view.stack(node))


def is_empty(node: Node, leaving: Thread | None = None) -> bool:
    """Whether a node has no thread and no message, once `leaving` has gone."""
    return not (view.heap(node) or _others(node, leaving) or any(m.shown for m in view.inbox(node)))


class Step(Plan):
    """Stops at every point of one node or, if `node` is None, of any."""

    stepping = everywhere = True

    def __init__(self, stepper: Stepper, node: Node | None, follow: bool = False) -> None:
        super().__init__(stepper)
        self.node = node
        self._follow = follow
        self._unseen: dict[int, Reason | None] = {}
        """Threads on the stack that have shown nothing yet, and the reason for their first statement."""

    def statement(self, frame: FrameType, site: Site) -> Halt | None:
        running = view.running_node()
        if self.node is not None and running is not None and running is not self.node:
            return None
        thread = self.world.top()
        reason = self._unseen.pop(id(thread), None)
        if thread is None or reason is None:
            return None if site.is_lambda else Halt("step", "Stepped.", site=site, frame=frame)
        text = (
            "has started, on top of the stack"
            if reason == "started"
            else "has the object, and its call begins"
        )
        return Halt(reason, f"{label_of(thread)} {text}.", site=site, frame=frame)

    def event(self, event: events.Event) -> Halt | None:
        if isinstance(event, events.Closed) or (
            isinstance(event, events.NodeLost) and self.node not in self.world.nodes()
        ):
            self.node = None
        if self.node is not None and event.node is not self.node:
            return None
        match event:
            case events.Started(thread=thread):
                self._unseen[id(thread)] = "started"
            case events.Resumed():
                return self._resumed(event)
            case events.Queued(thread=thread) if self.world.frames(thread):
                self._unseen.pop(id(thread), None)
                held = f"{view.object_name(event.target)} is held by {label_of(event.holder)}"
                return Halt("queued", f"{held}, so the call of {label_of(thread)} joins its queue.", thread)
            case events.Left():
                return self._left(event)
            case events.Taken(message=message):
                return self.stepper.ask(message)
            case events.Sent(message=message) if self._follow:
                return self.stepper.follow(message)
            case events.Ended(thread=thread):
                return self.widen(thread)
            case events.Handled():
                return self.widen(None)
        return None

    def widen(self, leaving: Thread | None) -> Halt | None:
        # `follow` keeps to the node a moment more, for the result is a message to follow.
        follows_result = self._follow and leaving is not None and view.result_node(leaving) is not None
        if self.node is None or follows_result or not is_empty(self.node, leaving):
            return None
        self.node = None
        return self.stepper.hand_off(Motion("step"))

    def _resumed(self, event: events.Resumed) -> Halt | None:
        thread = event.thread
        if event.cause == "release":
            self._unseen[id(thread)] = "resumed"
        elif event.cause == "end of run" or not self.world.frames(thread):
            self._unseen[id(thread)] = None
        else:
            text = (
                f"{label_of(thread)} is back from the heap, where it waited for {view.describe(event.wait)}."
            )
            return Halt("resumed", text, thread)
        return None

    def _left(self, event: events.Left) -> Halt | None:
        stack = view.stack(event.node)
        if id(event.thread) in self._unseen:
            del self._unseen[id(event.thread)]
        elif stack and self.world.frames(stack[-1]):
            text = f"{label_of(event.thread)} has {'ended' if event.ended else 'spilled to the heap'}"
            return Halt(
                "ended" if event.ended else "blocked", f"{text}; {label_of(stack[-1])} goes on.", stack[-1]
            )
        return None


class Start(Plan):
    """Stops at the first statement of main."""

    def event(self, event: events.Event) -> Halt | None:
        return (
            self.stepper.switch(Step(self.stepper, event.node), event)
            if type(event) is events.Started
            else None
        )


class StartScript(Plan):
    """Stops at the first statement of a script that has no threads."""

    everywhere = True

    def statement(self, frame: FrameType, site: Site) -> Halt | None:
        if site.place[3] != self.world.codemap.layout.main:
            return None
        return Halt("step", "The script has started.", site=site, frame=frame)


class Next(Plan):
    """Stops at the next statement in `frames`: the selected frame of `thread`, and those outside it."""

    stepping = True
    asks = True

    def __init__(self, stepper: Stepper, thread: Thread | None, frames: list[Shown]) -> None:
        super().__init__(stepper)
        self.thread = thread
        self.frames = {shown.frame for shown in frames}
        self.selected = frames[0]
        self.codes = frozenset(id(frame.f_code) for frame in self.frames)

    def statement(self, frame: FrameType, site: Site) -> Halt | None:
        if frame in self.frames and not site.is_lambda and self.wanted(frame, site):
            return Halt("step", "Stepped.", site=site, frame=frame)
        return None

    def wanted(self, frame: FrameType, site: Site) -> bool:
        return True

    def event(self, event: events.Event) -> Halt | None:
        thread = self.thread
        if thread is None:
            return None
        if type(event) is events.Ended and event.thread is thread:
            if view.result_node(thread) is not None and not _others(event.node, thread):
                return self.stepper.switch(FollowResult(self.stepper))
            return self.stepper.switch(Step(self.stepper, event.node), event)
        if type(event) is events.Taken and self.asks and self.world.top() is thread:
            innermost = self.world.frames(thread)[:1]
            if innermost and innermost[0].frame in self.frames:
                return self.stepper.ask(event.message)
        if type(event) is events.NodeLost and view.node_of(thread) not in self.world.nodes():
            return self.stepper.switch(Step(self.stepper, None))
        return None


class Until(Next):
    """Stops past the present line, or at one of `places`; and in an outer frame anyway."""

    asks = False

    def wanted(self, frame: FrameType, site: Site) -> bool:
        if frame is not self.selected.frame:
            return True
        return (
            (site.place[3], site.place[2]) in self.places
            if self.places
            else site.place[2] > self.selected.place[2]
        )


class Advance(Until):
    """Also stops at one of `places` in any frame of the thread."""

    def statement(self, frame: FrameType, site: Site) -> Halt | None:
        if (
            (site.place[3], site.place[2]) in self.places
            and self.world.top() is self.thread
            and not site.is_lambda
        ):
            return Halt("step", "Advanced.", site=site, frame=frame)
        return super().statement(frame, site)


class Finish(Next):
    """Stops when the selected frame returns. If an exception ends it, this is `next` outside it."""

    asks = False

    def __init__(self, stepper: Stepper, thread: Thread | None, frames: list[Shown]) -> None:
        super().__init__(stepper, thread, frames)
        self.returning = frames[0].frame
        self.frames.remove(self.returning)
        self.codes = frozenset(id(frame.f_code) for frame in self.frames)

    def returned(self, frame: FrameType, value: object) -> Halt | None:
        if frame is not self.returning:
            return None
        frames = self.world.frames(self.thread)
        shown = self.stepper.show(value)
        text = f"{self.selected.place[0]} returned {shown}."
        return Halt("finish", text, frames=frames[1:] or frames, fields={"value": shown})


class FollowResult(Plan):
    """The thread that `next` followed has ended, and is about to send its result."""

    stepping = True

    def event(self, event: events.Event) -> Halt | None:
        if type(event) is events.Sent and event.message.kind == "result":
            return self.stepper.follow(event.message)
        if type(event) is events.Left and not view.stack(event.node):  # its creator's node is lost
            return self.stepper.switch(Step(self.stepper, None))
        return None


class Await(Plan):
    """Waits for a message to be taken."""

    stepping = True

    def __init__(self, stepper: Stepper, message: str) -> None:
        super().__init__(stepper)
        self._message = message

    def event(self, event: events.Event) -> Halt | None:
        if type(event) is events.Taken and message_id(event.message) == self._message:
            return self.stepper.switch(Enter(self.stepper, event.node, event.message))
        return None


class Enter(Step):
    """Stops in what a message starts or wakes, or at its arrival if there is nothing."""

    def __init__(self, stepper: Stepper, node: Node, message: Message) -> None:
        super().__init__(stepper, node)
        self._message = message

    def event(self, event: events.Event) -> Halt | None:
        if type(event) is events.Handled and event.message is self._message:
            text = (
                f"Node {event.node.index} took {describe_message(event.message).text}, which woke no thread."
            )
            return Halt("message", text, message=event.message)
        return None if type(event) is events.Ended else super().event(event)


class Skip(Plan):
    """Lets a message's work run unseen, and then goes on with the interrupted plan."""

    stepping = True

    def __init__(self, stepper: Stepper, message: Message, interrupted: Plan) -> None:
        super().__init__(stepper)
        self._message, self._interrupted = message, interrupted

    def event(self, event: events.Event) -> Halt | None:
        if type(event) is events.Handled and event.message is self._message:
            return self.stepper.switch(self._interrupted, event)
        if type(event) is events.Resumed and event.thread is self.stepper.last_stepped:
            frames = self.world.frames(event.thread)
            return self.stepper.switch(Next(self.stepper, event.thread, frames)) if frames else None
        return None
