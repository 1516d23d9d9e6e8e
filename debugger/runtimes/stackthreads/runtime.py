"""Our own runtime, behind the agent's protocol."""

from __future__ import annotations

import gc
from collections.abc import Callable, Hashable, Iterable, Sequence, Set
from contextlib import AbstractContextManager
from types import FrameType
from typing import Any

from ....scheduler import control, events, hooks, view
from ....scheduler.errors import Killed
from ... import records as r
from ... import values
from ...pids import thread_id_of
from ...protocol import Intervention, Use
from ..base import EventKind, Host, NodeView, Runtime, ThreadView
from ..node_numbers import NodeNumbers
from .context import RunContext
from .events import Events
from .messages import find_message
from .recorder import ThreadRecorder
from .threads import StackNode, StackThread, object_info
from .value_display import StackthreadsValues

_REFUSAL = "the debugger never changes the schedule, so its expressions cannot call the runtime"
_RECORDED = (
    events.Started, events.Ended, events.Blocked, events.Queued, events.Resumed, events.Sent, events.Taken,
    events.Handled, events.Dropped, events.NodeLost, events.Closed, events.Fatal, events.Consumed,
    events.Replied, events.Deferred, events.Named,
)  # fmt: skip
_ON_DEMAND: dict[EventKind, type[events.Event]] = {
    "left": events.Left, "forked": events.Forked, "touched": events.Touched, "replied": events.Replied,
    "mailed": events.Mailed, "receiving": events.Receiving,
}  # fmt: skip


class StackthreadsRuntime(Runtime):
    rank = 1

    def __init__(self, host: Host, numbers: NodeNumbers) -> None:
        self._host, self._context = host, RunContext(host, numbers)
        self._events = Events(self._context)
        self._recorder = ThreadRecorder(self._context, self._events)
        self._listeners: dict[type[events.Event], Callable[..., None]] = {
            kind: host.untraced(getattr(self._recorder, kind.__name__.lower())) for kind in _RECORDED
        }
        self._demanded: dict[EventKind, Callable[..., None]] = {}
        self._has_lost_node = False
        values.adopt(StackthreadsValues(self._context))
        hooks.listen_to_fields(self._opened, events.Opened)  # also in a forked child, which may be a node

    def attach(self) -> None:
        for kind, listener in self._listeners.items():
            hooks.listen_to_fields(listener, kind)
        hooks.listen_to_fields(self._closed, events.Closed)

    def adopt(self) -> None:
        """No event has told of the run or of its threads, so they are sought among all objects."""
        found = [each for each in gc.get_objects() if issubclass(type(each), (view.Node, view.Thread))]
        nodes = [each for each in found if isinstance(each, view.Node) and each in view.nodes(each)]
        busy = [node for node in nodes if view.stack(node) or view.heap(node)]
        for thread in (*found, *(thread for node in busy for thread in view.stack(node))):
            if isinstance(thread, view.Thread):
                self._recorder.adopt(thread)
        for node in busy[-1:]:
            self._opened(view.nodes(node)[0])

    def detach(self) -> None:
        self.listen(set())
        hooks.unlisten(self._closed, events.Closed)
        for kind, listener in self._listeners.items():
            hooks.unlisten(listener, kind)

    def listen(self, kinds: Set[EventKind]) -> None:
        for kind in (kinds & _ON_DEMAND.keys()) ^ self._demanded.keys():
            if kind in kinds:
                self._demanded[kind] = self._reporter(getattr(self._events, kind))
                hooks.listen_to_fields(self._demanded[kind], _ON_DEMAND[kind])
            else:
                hooks.unlisten(self._demanded.pop(kind), _ON_DEMAND[kind])

    def _reporter(self, make: Callable[..., Any]) -> Callable[..., None]:
        return lambda *fields: self._host.report(make(*fields))

    def _opened(self, node: view.Node) -> None:
        host, context, is_simulated = self._host, self._context, view.is_simulated(node)
        is_forked = not host.is_connected()
        if (is_simulated and node.index) or (is_forked and (is_simulated or node.index == 0)):
            return
        context.anchor, size = node, len(view.names(node))
        self.agents = 1 if is_simulated else size
        context.numbers.reserve(size, node.index, self.agents)
        if not is_simulated:
            self.obstacle = f"going back needs the sim transport; this run uses {view.transport_name(node)}"
            host.timeline.merged = True
        self._recorder.begin_run(self.agents > 1)
        if is_forked:
            host.connect_as(node.index)

    def _closed(self, node: view.Node) -> None:
        self._context.anchor, self.agents = None, 1
        self._context.numbers.release(node.index)

    def _nodes(self) -> list[view.Node]:
        return [] if self._context.anchor is None else view.nodes(self._context.anchor)

    def nodes(self) -> Sequence[NodeView]:
        return [StackNode(self._context, node) for node in self._nodes()]

    def running_node(self) -> NodeView | None:
        node = view.running_node()
        return None if node is None else StackNode(self._context, node)

    def node_names(self) -> Sequence[str]:
        return () if self._context.anchor is None else view.names(self._context.anchor)

    def speaks_for(self, index: int) -> bool:
        return self.agents == 1

    def parked_frames(self) -> Iterable[FrameType]:
        return () if self._context.anchor is None else view.parked_frames(self._context.anchor)

    def frozen(self, node: NodeView | None) -> AbstractContextManager[object]:
        return view.Frozen(_REFUSAL, node.node if isinstance(node, StackNode) else None)

    def discount(self, seconds: float) -> None:
        if self._context.anchor is not None:
            control.discount(self._context.anchor, seconds)

    def untimed_waits(self) -> dict[str, str]:
        anchor = self._context.anchor
        return {} if anchor is None else self._recorder.deadlocks.untimed_waits(anchor)

    def go_on(self) -> None:
        if self._has_lost_node and (node := view.running_node()) is not None:
            control.go_on(node)

    def origin(self, error: BaseException) -> str | None:
        return None if (pid := view.origin(error)) is None else str(pid)

    def is_own_exception(self, error: BaseException) -> bool:
        return isinstance(error, Killed) and error.args == (view.RUN_ENDED,)

    def objects(self, limit: int) -> tuple[list[tuple[r.ObjectInfo, object]], int]:
        found = [target for node in self._nodes() for target in view.objects(node)]
        return [(object_info(target, 10), target) for target in found[:limit]], len(found)

    def uses(self, waiter: ThreadView | None, key: Hashable) -> list[Use]:
        anchor = self._context.anchor
        if anchor is None or not isinstance(key, tuple):
            return []
        wait = view.wait_of(waiter.thread) if isinstance(waiter, StackThread) else None
        sources = view.sources(wait) if wait is not None else ()
        own: list[object] = [
            s for s in sources if isinstance(s, view.Channel) and view.channel_number(s) == key
        ]
        index, number = key
        if (home := view.node_at(anchor, index)) is not None:
            own.append(view.exported_channel(home, number))
        return self._recorder.uses(key, own)

    def pid_info(self, value: object) -> r.PidInfo | None:
        anchor = self._context.anchor
        creations = [] if anchor is None else view.creations(anchor)
        pid = value.pid if isinstance(value, view.Thread) else value
        if isinstance(value, tuple) and anchor is not None and value[0] < len(creations):
            index, number, serial = value
            pid = view.pid_at(anchor, index, thread_id_of(number, serial))
        if not isinstance(pid, view.Pid):
            return None
        if anchor is None or pid.node is None or pid.node >= len(creations):
            state = "from outside this run"
        elif creations[pid.node] != pid.creation:
            state = "stale: its node " + ("is lost" if creations[pid.node] is None else "has been restarted")
        elif (node := view.node_at(anchor, pid.node)) is None:
            state = ""
        else:
            thread = view.find(node, pid)
            state = (
                "dead" if thread is None or view.state(thread) == "ended" else f"alive, {view.state(thread)}"
            )
        return r.PidInfo(
            str(pid), pid.node_name, pid.number, pid.serial, pid.creation, pid.to_bytes().hex(), state
        )

    def intervene(self, intervention: Intervention, only_check: bool) -> bool | None:
        anchor = self._context.anchor
        if anchor is None:
            return None
        try:
            if intervention.command == "drop-message":
                message = find_message(anchor, intervention.message)
                (control.check_droppable if only_check else self._drop)(anchor, message)
                return False
            change = control.restart_node if intervention.command == "restart-node" else control.stop_node
            (control.check_stoppable if only_check else change)(anchor, intervention.node)
        except (ValueError, RuntimeError, NotImplementedError) as error:
            raise r.CommandError(str(error)) from None
        self._has_lost_node |= not only_check
        return view.transport_name(anchor) == "process"

    def _drop(self, anchor: view.Node, message: view.Message) -> None:
        control.drop_message(anchor, message)
        self._recorder.dropped_at_prompt(message)
