"""The listeners that are always there. They write the timeline, and note what `backtrace` and `why` need."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Iterable
from sys import _getframe
from time import time
from typing import Any

from ....scheduler import view
from ....scheduler.errors import Killed
from ...pids import format_pid
from ...protocol import Use
from ...records import Frame
from ...timeline import MAX_ANCESTORS, Ancestry, FailedThread, Place, descend, remember
from ...values import brief
from .context import RunContext
from .deadlocks import DeadlockWatch
from .events import Events
from .messages import describe_later, message_text
from .threads import CHANNEL_VERBS, pid_of

_CALLER, _CREATOR = 1 + view.OPERATION_FRAMES, 1 + view.STARTING_FRAMES
"""The nearest that the program can be to a listener. Each frame that is looked at has to be made first."""
_TAKEN, _REPLIED = CHANNEL_VERBS
_WAKERS = {
    "reply": "by a reply", "result": "by the result", "send": "by a message", "kill": "by a kill",
    "release": "by its turn at the object", "timer": "by its timer", "yield": "from the ready queue",
    "asyncio": "by asyncio", "end of run": "to be killed, for the run has ended", "room": "by a touch",
}  # fmt: skip
_WOKEN = {cause: f"was woken {words}" for cause, words in _WAKERS.items()}
_WOKEN_BY = {cause: f"{words} {'after' if cause == 'release' else 'of'}" for cause, words in _WOKEN.items()}


class ThreadRecorder:
    """Each listener takes the fields of the hook of its name. A thread's `note` is its ancestry and group."""

    def __init__(self, context: RunContext, events: Events) -> None:
        host = context.host
        self._timeline, self._code, self._places, self._events = host.timeline, host.code, host.places, events
        self.deadlocks = DeadlockWatch(context)
        self._groups: dict[Any, Any] = {}  # shared, so that listing a crowd reads less memory
        self._deferred: set[int] = set()
        self._remote_uses: OrderedDict[tuple[Any, str], Any] = OrderedDict()
        self._run_place: Place | None = None

    def begin_run(self, is_spread: bool) -> None:
        self._run_place = self._code.caller(1)
        self.deadlocks.clear(is_spread)

    def adopt(self, thread: view.Thread) -> None:
        """It started before the agent came, so who started it is not known."""
        wait = view.wait_of(thread)
        place = None if wait is None else next(filter(None, map(self._code.place, view.frames(thread))), None)
        thread.note = (view.node_of(thread).index, None, None, None, 0), wait and (place, type(wait))

    def _ancestry(self, node: view.Node, by: view.Thread | view.Message | None) -> Ancestry:
        if isinstance(by, view.Thread):
            older, _ = by.note
            return descend(node.index, by.id, self._code.caller(1), older)
        if by is None:
            return descend(0, None, self._run_place, None)
        _, _, ancestry = by.note or (None, None, descend(by.source, None, None, None))
        return ancestry

    def deferred(self, node: view.Node, thread: view.Thread) -> None:
        thread.note = self._ancestry(node, view.actor(node)), None
        self._deferred.add(id(thread))

    def named(self, node: view.Node, thread: view.Thread, name: str) -> None:
        self._timeline.name(node.index, thread.id, name)

    # Every future pays for the next two, so they have their usual case in line, which halves their cost.

    def started(self, node: view.Node, thread: view.Thread, function: Any, by: Any) -> None:
        timeline, place = self._timeline, None
        epoch = timeline.epoch + 1
        if isinstance(by, view.Thread) and not self._deferred:
            frame = _getframe(_CREATOR)
            places = self._places.get(id(frame.f_code))  # it has none for a frame of the runtime
            place = (places and places.get(frame.f_lasti)) or self._code.caller(_CREATOR)
        if place is None or epoch >= timeline.alarm:
            self._started(node, thread, function, by)
            return
        (older, _), index, creator = by.note, node.index, by.id
        _, _, _, _, length = older
        if length < MAX_ANCESTORS:
            ancestry = index, creator, place, older, length + 1
        else:
            ancestry = index, creator, place, None, 1
        thread.note, timeline.epoch = (ancestry, None), epoch
        when = time() if timeline.merged else timeline.time
        name = getattr(function, "__qualname__", "a thread")
        timeline.entries.append((epoch, when, "start", index, thread.id, place, name, creator))

    def ended(self, node: view.Node, thread: view.Thread, error: BaseException | None) -> None:
        timeline = self._timeline
        epoch = timeline.epoch + 1
        if error is not None or epoch >= timeline.alarm:
            self._ended(node, thread, error)
            return
        timeline.epoch = epoch
        when = time() if timeline.merged else timeline.time
        timeline.entries.append((epoch, when, "end", node.index, thread.id, None, None, None))

    def _started(self, node: view.Node, thread: view.Thread, function: Any, by: Any) -> None:
        if id(thread) in self._deferred:
            self._deferred.remove(id(thread))
        else:
            thread.note = self._ancestry(node, by), None
        ancestry, _ = thread.note
        _, _, place, _, _ = ancestry
        cause = describe_later(by) if type(by) is view.Message else ancestry
        self._timeline.add(
            "start", node.index, thread.id, place, getattr(function, "__qualname__", "a thread"), cause
        )
        self._timeline.count(self._events.started, node, thread, by)

    def _ended(self, node: view.Node, thread: view.Thread, error: BaseException | None) -> None:
        timeline = self._timeline
        if error is None or isinstance(error, Killed):
            timeline.add("end", node.index, thread.id, None, None if error is None else "was killed")
        else:
            ancestry, _ = thread.note
            timeline.note_failure(
                FailedThread(pid_of(thread), view.name(thread), ancestry, error, error.__traceback__), error
            )
            timeline.add("fail", node.index, thread.id, None, brief(error, 80))
        timeline.count(self._events.ended, node, thread)

    def blocked(self, node: view.Node, thread: view.Thread, wait: view.Wait) -> None:
        frame = view.innermost(thread)
        place = None if frame is None else self._code.place(frame)
        if place is None:
            place = next(filter(None, map(self._code.place, view.frames(thread))), None)
        (ancestry, before), group = thread.note, (place, type(wait))
        if group != before:
            thread.note = ancestry, self._groups.setdefault(group, group)
        detail = "spilled, to wait for " + view.describe(wait)  # the collector never looks at a string
        if self._timeline.record("block", node.index, thread.id, place, detail, None):
            self._timeline.ring(self._events.blocked, node, thread, wait)
        self.deadlocks.blocked(thread, wait)

    def queued(
        self, node: view.Node, thread: view.Thread, target: Any, method: str, holder: view.Thread
    ) -> None:
        detail = f"queued for {method} of {view.object_name(target)}, behind {pid_of(holder)}"
        self._timeline.add("queue", node.index, thread.id, self._code.caller(_CALLER), detail)
        self._timeline.count(self._events.queued, node, thread, target, method, holder)

    def resumed(self, node: view.Node, thread: view.Thread, wait: view.Wait, cause: str, by: Any) -> None:
        waker: Any = None
        words = _WOKEN
        if type(by) is view.Message:
            sender, _, _ = by.note or (None, None, None)
            waker, words = describe_later(by), _WOKEN_BY if sender else _WOKEN
        elif by is not None and cause not in ("timer", "yield", "asyncio", "end of run"):
            waker, words = by.id, _WOKEN_BY
        _, group = thread.note
        place, _ = group or (None, None)
        if isinstance(wait, view.Channel):  # such a wait is in no cycle
            if cause == "reply":
                self._use(wait, _TAKEN, node, thread, place)
        else:
            self.deadlocks.resumed(thread)
        if self._timeline.record("resume", node.index, thread.id, place, words[cause], waker):
            self._timeline.ring(self._events.resumed, node, thread, wait, cause)

    def sent(self, node: view.Node, message: view.Message, value: object) -> None:
        sender = view.actor(node)
        thread = sender if isinstance(sender, view.Thread) else None
        ancestry = thread and self._ancestry(node, thread)
        starts = ancestry if message.kind in ("future", "spawn") else None
        message.note = thread and pid_of(thread), message_text(message, value), starts
        _, _, place, _, _ = ancestry if ancestry and message.kind != "result" else (None,) * 5
        self._timeline.add("send", node.index, thread.id if thread else None, place, describe_later(message))
        self._timeline.count(self._events.sent, node, message)

    def taken(self, node: view.Node, message: view.Message) -> None:
        self._timeline.add("take", node.index, None, None, describe_later(message))
        self._timeline.count(self._events.taken, node, message)

    def handled(self, node: view.Node, message: view.Message) -> None:
        self._timeline.count(self._events.handled, node, message)

    def dropped(self, node: view.Node, to: object, value: object) -> None:
        detail = f"dropped {brief(value, 60)} for {brief(to)}, which is dead or stale"
        self._timeline.add("drop", node.index, None, None, detail)
        self._timeline.count(self._events.plain, "noted", node)

    def dropped_at_prompt(self, message: view.Message) -> None:
        """It is no event of the program's, so it shares the number of the next."""
        self._timeline.add("drop", message.dest, None, None, describe_later(message))

    def nodelost(self, node: view.Node, lost: int) -> None:
        self._timeline.add("lost", node.index, None, None, lost)
        self._timeline.count(self._events.plain, "lost", node)

    def fatal(self, node: view.Node, error: BaseException, pid: view.Pid | None) -> None:
        self._timeline.count_urgent(self._events.fatal, node, error, pid)

    def closed(self, node: view.Node) -> None:
        self._timeline.count_urgent(self._events.plain, "closed", node)

    # Channels. A channel's `note` has its last use by each verb.

    def consumed(self, node: view.Node, thread: view.Thread, channel: view.Wait) -> None:
        self._use(channel, _TAKEN, node, thread, self._code.caller(_CALLER))

    def replied(self, node: view.Node, thread: view.Thread, channel: view.Wait, value: object) -> None:
        self._use(channel, _REPLIED, node, thread, self._code.caller(_CALLER))

    def _use(
        self, channel: Any, verb: str, node: view.Node, thread: view.Thread, place: Place | None
    ) -> None:
        use = time(), verb, node.index, thread.id, place
        if type(channel) is not view.Channel:  # a proxy may be freed while its channel lives on
            remember(self._remote_uses, (view.channel_number(channel), verb), use)
            return
        if (note := channel.note) is None:
            channel.note = {verb: use}
        else:
            note[verb] = use

    def uses(self, number: object, channels: Iterable[object]) -> list[Use]:
        uses = [use for channel in channels for use in (getattr(channel, "note", None) or {}).values()]
        uses += [use for (other, _), use in self._remote_uses.items() if other == number]
        return [
            Use(when, verb, format_pid(node, thread_id), place and Frame(*place))
            for when, verb, node, thread_id, place in uses
        ]
