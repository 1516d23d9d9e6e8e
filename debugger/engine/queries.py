"""Questions about a stopped program. Each raises `CommandError` if it cannot be answered."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Literal

from ..pids import MAIN, is_os_thread, is_pid, node_of, pid_or_name, thread_name
from ..protocol import HANDLE_NODES
from ..records import (
    Backtrace,
    CommandError,
    Focus,
    Frame,
    Happening,
    Heap,
    NodeInfo,
    Nodes,
    ObjectInfo,
    Objects,
    PidInfo,
    Queues,
    Selected,
    Stack,
    Terms,
    ThreadGroup,
    ThreadInfo,
    Threads,
    Value,
    Why,
)
from ..timeline import MAX_EVENTS
from ..timeline_filters import EventFilter, folded
from ..timeline_log import EventLog, Pager
from ..timeline_reader import LastPage
from .engine import Engine
from .wait_chains import names_of, wait_chain


class Queries:
    """Methods that take a `focus` use the selected frame without one."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._log, self._logged_run = EventLog(), 0

    def select(self, focus: Focus) -> Selected:
        trace = self.backtrace(focus, first=focus.frame, count=1)
        if focus.frame and not trace.frames:
            raise CommandError(f"there is no frame {focus.frame}: the outermost is {max(trace.total - 1, 0)}")
        self._engine.focus = focus
        place = next(iter(trace.frames), None)
        source = self._engine.sources.line(place.path, place.line) if place else None
        return Selected(focus, place, source, dict(trace.names).get(focus.thread or ""))

    def place(self) -> Frame | None:
        """Where the selected frame stands."""
        if not self._engine.alive:
            return None
        return next(iter(self.backtrace(first=self._engine.focus.frame, count=1).frames), None)

    def backtrace(self, focus: Focus | None = None, first: int = 0, count: int = 200) -> Backtrace:
        focus = focus or self._engine.focus
        trace: Backtrace = self._engine.ask(focus.node, "backtrace", focus, first, count)
        names = self.names([trace.thread, *(origin.creator for origin in trace.origins)])
        return replace(trace, names=tuple(names.items()))

    def variables(
        self, focus: Focus | None = None, scope: Literal["locals", "args", "globals"] = "locals"
    ) -> tuple[Value, ...]:
        focus = focus or self._engine.focus
        return tuple(self._engine.ask(focus.node, "variables", focus, scope))

    def children(self, handle: int, first: int = 0, count: int = 100) -> tuple[Value, ...]:
        """A page of the items or fields of a `Value`."""
        return tuple(self._engine.ask(handle % HANDLE_NODES, "children", handle, first, count))

    def evaluate(self, text: str, focus: Focus | None = None, remember: bool = True) -> Value:
        """Run an expression or a statement. One that may change something becomes part of the history.

        A client that shows the same expression at every stop passes `remember=False`.
        """
        engine = self._engine
        focus = focus or engine.focus
        value, failure, edit = engine.ask(focus.node, "evaluate", focus, text, remember)
        if edit is not None:
            engine.keep_edit(edit)
        if failure is not None:
            raise CommandError(failure)
        assert isinstance(value, Value)
        return value

    def nodes(self, limit: int = 20, only: int | None = None) -> Nodes:
        """Every node's stack, heap and queues, with at most `limit` entries in each list."""
        engine = self._engine
        current = engine.focus
        parts = engine.ask_all("nodes", limit, only, current.thread)
        found: dict[int, NodeInfo] = {node.index: node for part, _ in parts for node in part}
        for index, name in enumerate(parts[0][1] if parts else ()):
            if index not in found and only in (None, index):
                found[index] = NodeInfo(index, name, None, Stack(index, ()), Heap(index, ()), Queues(index))
        running = {index for index, link in engine.inferior.agents.items() if link.held is None}
        names = self.names(pid for node in found.values() for pid in _queued(node.queues))
        nodes = []
        for index, node in sorted(found.items()):
            own = tuple({pid: names[pid] for pid in _queued(node.queues) if pid in names}.items())
            nodes.append(replace(node, running=index in running, queues=replace(node.queues, names=own)))
        return Nodes(tuple(nodes), current.node)

    def node(self, index: int | None = None, limit: int = 40) -> NodeInfo:
        index = self._engine.focus.node if index is None else index
        nodes = self.nodes(limit, only=index).nodes
        if not nodes and index:
            raise CommandError(f"there is no node {index}")
        return nodes[0] if nodes else NodeInfo(0, "", 0, Stack(0, ()), Heap(0, ()), Queues(0))

    def resolve(self, text: str) -> str:
        """The printed pid of a thread that is given by its pid, or by the name that the program gave it."""
        first, *others = self.resolve_all(text)
        if others:
            count = len(others) + 1
            raise CommandError(
                f"{count:,} threads are named {text}: give a pid, such as {first} or {others[0]}"
            )
        return first

    def resolve_all(self, text: str) -> list[str]:
        """`resolve`, for a name that several may share."""
        word = pid_or_name(text)
        if not (pids := [word] if is_pid(text) else self.named(word)):
            raise CommandError(f"{word!r} is not a pid, such as <0.1.0> or 0.1, and no thread has that name")
        return pids

    def named(self, name: str) -> list[str]:
        return [pid for part in self._engine.ask_all("named", name) for pid in part]

    def names(self, pids: Iterable[str | None]) -> dict[str, str]:
        """Of those threads that have one. What is not a pid is passed over."""
        return names_of(self._engine, pids)

    def main_thread(self, index: int) -> str:
        """The thread that stands for a node when none is selected."""
        node = self.node(index, limit=1)
        first = next((thread.pid for thread in (*node.heap.threads, *node.stack.threads)), MAIN)
        return MAIN if node.terms == Terms() else first

    def thread(self, pid: str) -> ThreadInfo:
        pid = self.resolve(pid)
        info: ThreadInfo = self._engine.ask(node_of(pid), "thread", pid)
        return info

    def threads(self, groups: int = 30, each: int = 3) -> Threads:
        """Threads by place and wait: the first `each` of the first `groups`, and always the selected one."""
        current = self._engine.focus.thread
        found: list[ThreadGroup] = []
        total = 0
        for part, count in self._engine.ask_all("threads", groups, each, current):
            found += part
            total += count
        found = _crowds_joined(found, each, current)
        kept = [g for i, g in enumerate(found) if i < groups or any(t.pid == current for t in g.threads)]
        return Threads(tuple(kept), total, total - sum(len(group.threads) for group in kept), current)

    def objects(self, limit: int = 50) -> Objects:
        parts: list[Objects] = self._engine.ask_all("objects", limit)
        found = tuple(info for part in parts for info in part.objects)
        return Objects(found, sum(part.hidden for part in parts), tuple(self.names(_callers(found)).items()))

    def timeline(
        self, limit: int | None = None, only: EventFilter | None = None, fold: bool = False
    ) -> tuple[Happening, ...]:
        """The latest events of this run or, after the exit, of the last one; oldest first.

        With `fold`, the steps of each message are one event.
        """
        if not self._engine.runs:
            raise CommandError("the program has not run yet: use `run` or `start`")
        events = self._event_log().newest_first(self._pagers())
        events = folded(events) if fold else events
        return tuple(islice(events if only is None else filter(only.passes, events), limit))[::-1]

    def keep_timeline(self, last: LastPage | None = None) -> None:
        """Keep that of a process that is exiting, or else those of all, which are about to be killed."""
        pages = [last] if last else [LastPage(n, pager(0, MAX_EVENTS)) for n, pager in self._pagers().items()]
        for page in pages:
            self._event_log().keep(page)

    def _event_log(self) -> EventLog:
        if self._logged_run != self._engine.runs:
            self._log, self._logged_run = EventLog(), self._engine.runs
        return self._log

    def _pagers(self) -> dict[int, Pager]:
        engine = self._engine
        nodes = engine.inferior.agents if engine.alive else ()
        return {node: partial(engine.ask, node, "timeline") for node in nodes}

    def pid(self, text: str) -> PidInfo:
        """The fields of a pid, typed as one, as a thread's name or as an expression."""
        engine = self._engine
        if not is_pid(text) and self.named(thread_name(text)):
            text = self.resolve(text)
        focus = Focus(node_of(text)) if is_pid(text) else engine.focus
        info: PidInfo = engine.ask(focus.node, "pid", focus, text)
        if info.state == "":
            owner = node_of(info.pid)
            info = replace(info, state=engine.ask(owner, "pid", Focus(owner), info.pid).state)
        return replace(info, name=self.names([info.pid]).get(info.pid))

    def why(self, pid: str | None = None) -> Why:
        """Follow a thread's wait from thread to thread, across nodes."""
        engine = self._engine
        root = self.resolve(pid) if pid else engine.focus.thread or self.main_thread(engine.focus.node)
        self.thread(root)
        return wait_chain(engine, root)


def _callers(objects: Iterable[ObjectInfo]) -> list[str]:
    return [call.thread for info in objects for call in (info.holder, *info.queue) if call]


def _queued(queues: Queues) -> list[str]:
    """The threads, and callbacks, that they mention."""
    senders = [message.sender for message in queues.messages if message.sender]
    owners = [timer.thread for timer in queues.timers] + [box.thread for box in queues.mailboxes]
    return [*senders, *_callers(queues.objects), *queues.ready, *owners]


def _crowds_joined(groups: list[ThreadGroup], each: int, current: str | None) -> list[ThreadGroup]:
    """Each OS thread is a node, and so comes as a group of its own."""
    crowds: dict[object, list[ThreadGroup]] = {}
    for index, group in enumerate(groups):
        first = group.threads[0]
        crowds.setdefault((first.frames[:1], first.waiting) if is_os_thread(first.pid) else index, []).append(
            group
        )
    return [
        ThreadGroup(
            tuple(t for i, group in enumerate(crowd) for t in group.threads if i < each or t.pid == current),
            sum(group.count for group in crowd),
        )
        for crowd in crowds.values()
    ]
