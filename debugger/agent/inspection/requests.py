"""The agent's answers to the engine's questions. Each public method is a request."""

from __future__ import annotations

import builtins
import inspect
import os
import re
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING, Any

from ....scheduler import control, view
from ....scheduler.kernel.thread import Thread
from ....scheduler.pid import Pid
from ....scheduler.primitives.channel import Channel
from ... import records as r
from ...pids import is_pid, node_of, parse_pid
from ...protocol import HANDLE_NODES, Edit, Fingerprint, Goal, Moment, Motion
from ..reverse import rerun
from ..reverse.fingerprints import fingerprint
from . import snapshots
from .evaluation import prepare
from .values import children, fields

if TYPE_CHECKING:
    from ..agent import Agent

_PRINTED = 4000
_MAX_VARIABLES = 1000


class Views:
    def __init__(self, agent: Agent) -> None:
        self._agent, self._world = agent, agent.world
        self._handles: list[tuple[Any, str | None]] = []
        self.has_assigned = False

    def forget(self) -> None:
        self.has_assigned = False
        self._handles.clear()

    # Frames and values

    def backtrace(self, focus: r.Focus, first: int, count: int) -> r.Backtrace:
        frames, timeline = self._world.at(focus), self._agent.timeline
        thread, failure = self._world.find(focus.thread), timeline.failures.get(focus.thread or "")
        ancestry = getattr(thread, "note", (failure and failure[2],))[0]
        page = tuple(r.Frame(*shown.place) for shown in frames[first : first + count])
        origins = timeline.origins(focus.thread or "", ancestry)
        return r.Backtrace(focus.thread, page, first, len(frames), focus.frame, origins)

    def _value(self, name: str, value: Any, expression: str | None, budget: int = 200) -> r.Value:
        size = children(value, 0, 0)[0]
        handle = 0
        if size:
            self._handles.append((value, expression))
            handle = len(self._handles) * HANDLE_NODES + self._agent.home
        return r.Value(name, self._agent.show(value, budget), type(value).__name__, handle, size, expression)

    def variables(self, focus: r.Focus, scope: str) -> list[r.Value]:
        shown = self._world.selected(focus)
        if shown is None:
            return []
        found = dict(shown.frame.f_globals) if scope == "globals" else shown.variables()
        if scope == "args":
            names = inspect.getargs(shown.frame.f_code)
            found = {name: found[name] for name in (*names.args, names.varargs, names.varkw) if name in found}
        named = ((n, v) for n, v in found.items() if n.isidentifier() and not (n[:2] == "__" == n[-2:]))
        return [self._value(name, value, name) for name, value in islice(named, _MAX_VARIABLES)]

    def children(self, handle: int, first: int, count: int) -> list[r.Value]:
        if not 0 < handle // HANDLE_NODES <= len(self._handles):
            raise r.CommandError("that value belongs to an earlier stop")
        value, expression = self._handles[handle // HANDLE_NODES - 1]
        page = children(value, first, count)[1]
        return [
            self._value(name, child, expression and part and expression + part) for name, part, child in page
        ]

    def evaluate(
        self, focus: r.Focus, text: str, remember: bool
    ) -> tuple[r.Value | None, str | None, Edit | None]:
        """The value or the error, and what the history must keep."""
        snippet, evaluator = prepare(text), self._agent.evaluator
        shown, node = self._world.selected(focus), self._world.node(focus.node)
        self.has_assigned |= snippet.may_change
        edit = self._agent.past.record(focus, text) if snippet.may_change and remember else None
        try:
            value, name = (
                evaluator.run(snippet, shown, node),
                text if snippet.is_expression else snippet.target,
            )
            if snippet.target and not prepare(snippet.target).may_change:
                value = evaluator.run(prepare(snippet.target), shown, node)
        except r.CommandError as error:
            return None, str(error), edit
        finally:
            self._agent.streams.flush()
        return self._value(name, value, f"({name})" if name else None, _PRINTED), None, edit

    def complete(self, focus: r.Focus, word: str) -> list[str]:
        shown = self._world.selected(focus)
        space = vars(builtins) | ({**shown.frame.f_globals, **shown.variables()} if shown else {})
        match = re.search(r"((?:\w+\.)*)\w*$", word)
        assert match is not None
        for name in match[1].split(".")[:-1]:
            owner = self._agent.evaluator.original(space.get(name))
            space = dict.fromkeys(dir(type(owner))) | dict(fields(owner))
        prefix = word[: match.end(1)]
        private = word[match.end(1) :].startswith("_")
        return [prefix + name for name in space if type(name) is str and (private or name[:1] != "_")]

    # Threads and nodes

    def thread(self, pid: str) -> r.ThreadInfo:
        thread = self._world.find(pid)
        if thread is not None:
            return self._world.describe(thread)
        if pid not in self._world.pinned:
            raise self._world.missing(pid)
        return r.ThreadInfo(
            pid, node_of(pid), "ended", tuple(r.Frame(*s.place) for s in self._world.pinned[pid][:1])
        )

    def nodes(self, limit: int, only: int | None, current: str | None) -> tuple[list[r.NodeInfo], list[str]]:
        anchor, selected = self._world.anchor, self._world.find(current)
        chosen = [node for node in self._world.nodes() if only in (None, node.index)]
        infos = [snapshots.node_info(self._world, node, limit, selected, os.getpid()) for node in chosen]
        return infos, [] if anchor is None else view.names(anchor)

    def threads(self, groups: int, each: int, current: str | None) -> tuple[list[r.ThreadGroup], int]:
        return snapshots.thread_groups(self._world, groups, each, self._world.find(current))

    def objects(self, limit: int) -> r.Objects:
        found = [target for node in self._world.nodes() for target in view.objects(node)]
        infos = []
        for target in found[:limit]:
            shown = ", ".join(f"{name}={self._agent.show(value, 60)}" for name, value in fields(target)[:12])
            infos.append(replace(snapshots.object_info(target, 10), fields=shown))
        return r.Objects(tuple(infos), max(len(found) - limit, 0))

    def timeline(self, limit: int) -> list[r.Happening]:
        return self._agent.timeline.latest(limit)

    def pid(self, focus: r.Focus, text: str) -> r.PidInfo:
        """Its state is empty if only another agent can tell."""
        anchor = self._world.anchor
        creations = [] if anchor is None else view.creations(anchor)
        if is_pid(text):
            index, number, serial = parse_pid(text)
            if anchor is None or index >= len(creations):
                raise r.CommandError(f"there is no node {index}")
            pid = view.pid_at(anchor, index, serial << 15 | number)
        else:
            value = self._agent.evaluator.run(prepare(text), self._world.selected(focus), None)
            pid = value.pid if isinstance(value, Thread) else value
            if not isinstance(pid, Pid):
                raise r.CommandError(f"{text} is not a pid, but {self._agent.show(value)}")
        if pid.node is None or pid.node >= len(creations):
            state = "from outside this run"
        elif creations[pid.node] != pid.creation:
            state = "stale: its node " + ("is lost" if creations[pid.node] is None else "has been restarted")
        elif (node := self._world.node(pid.node)) is None:
            state = ""
        else:
            thread = view.find(node, pid)
            state = (
                "dead" if thread is None or view.state(thread) == "ended" else f"alive, {view.state(thread)}"
            )
        return r.PidInfo(
            str(pid), pid.node_name, pid.number, pid.serial, pid.creation, pid.to_bytes().hex(), state
        )

    def explain(self, pid: str) -> tuple[r.ThreadInfo, list[str], list[str]]:
        """A thread, the threads that it waits for, and the channels."""
        thread = self._world.find(pid)
        if thread is None:
            return r.ThreadInfo(pid, node_of(pid), "ended", ()), [], []
        info, wait = self._world.describe(thread), view.wait_of(thread)
        if wait is None or info.state != "blocked":
            return info, [], []
        channels = [view.describe(source) for source in view.sources(wait) if isinstance(source, Channel)]
        return info, [str(other) for other in view.depends_on(wait)][:50], channels[:8]

    def channel_uses(self, waiter: str, name: str) -> list[tuple[float, str, str, str]]:
        thread = self._world.find(waiter)
        wait = None if thread is None else view.wait_of(thread)
        own: list[Any] = [
            s for s in (view.sources(wait) if wait is not None else ()) if view.describe(s) == name
        ]
        index, number = map(int, name.split()[-1].split("."))
        if (home := self._world.node(index)) is not None:
            own.append(view.exported_channel(home, number))
        return self._agent.timeline.channel_uses(name, own)

    # The rest

    def check_motion(self, motion: Motion) -> None:
        self._agent.stepper.check(motion)

    def bind_watch(self, number: int, focus: r.Focus, text: str) -> Any:
        return self._agent.watches.bind(number, focus, text)

    def raised(self, pid: str, stop: r.Stop) -> r.Stop:
        """Move the stop for an exception to the frame, in this process, that raised it."""
        frames = self._agent.failures.frames(pid)
        if not frames:
            return stop
        self._world.pinned[pid] = frames
        function, file, line, path = frames[0].place
        return replace(
            stop, node=node_of(pid), thread=pid, function=function, file=file, line=line, path=path
        )

    def control(self, index: int, restart: bool) -> None:
        node = self._world.node(0)
        if node is None:
            raise r.CommandError("there are no nodes outside run()")
        try:
            (control.restart_node if restart else control.stop_node)(node, index)
        except (ValueError, RuntimeError, NotImplementedError) as error:
            raise r.CommandError(str(error)) from None
        self._agent.past.forbid("a node was stopped or restarted at the prompt")

    def present(self) -> tuple[Moment, Fingerprint]:
        agent = self._agent
        if agent.past.obstacle:
            raise r.CommandError(f"cannot go back: {agent.past.obstacle}")
        return agent.clock.now(), fingerprint(agent) if agent.clock.exact else {}

    def written(self) -> int:
        return self._agent.written

    def goal(self, kind: str, focus: r.Focus) -> Goal:
        return rerun.make_goal(self._world, kind, focus)
