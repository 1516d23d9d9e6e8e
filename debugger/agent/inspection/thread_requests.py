"""The answers to the engine's questions about threads and nodes. Each public method is a request."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace
from itertools import islice

from ... import records as r
from ...pids import is_pid, node_of, parse_pid, printed_pid, thread_id_of
from ...protocol import Intervention, Shared, Use
from ...timeline import Timeline
from ...timeline_reader import Page, TimelineReader
from ...timeline_text import origins
from ...values import fields
from . import snapshots
from .evaluation import Evaluator
from .frames import FrameTable
from .threads import ThreadTable, no_such_thread


class ThreadRequests:
    def __init__(
        self, threads: ThreadTable, frames: FrameTable, evaluator: Evaluator, timeline: Timeline
    ) -> None:
        self._threads, self._frames, self._evaluator, self._timeline = threads, frames, evaluator, timeline

    def backtrace(self, focus: r.Focus, first: int, count: int) -> r.Backtrace:
        frames = self._frames.at(focus)
        owner = self._threads.find(focus.thread) or self._timeline.failures.get(focus.thread or "")
        page = tuple(r.Frame(*shown.place) for shown in frames[first : first + count])
        started = origins(focus.thread or "", None if owner is None else owner.ancestry)
        chain = tuple(r.Chained(index, shown.heading) for index, shown in enumerate(frames) if shown.heading)
        return r.Backtrace(focus.thread, page, first, len(frames), focus.frame, started, chain)

    def thread(self, pid: str) -> r.ThreadInfo:
        thread = self._threads.find(pid)
        if thread is not None:
            return self._frames.describe(thread)
        if pid not in self._frames.pinned:
            raise no_such_thread(pid)
        innermost = tuple(r.Frame(*shown.place) for shown in self._frames.pinned[pid][:1])
        failed = self._timeline.failures.get(pid)
        return r.ThreadInfo(pid, node_of(pid), "ended", innermost, name=failed and failed.name)

    def named(self, name: str) -> list[str]:
        return [thread.pid for thread in self._threads.named(name)]

    def names_like(self, start: str, limit: int) -> list[str]:
        threads = (t for node in self._threads.nodes() for part in (node.stack(), node.heap()) for t in part)
        return list(islice((name for t in threads if (name := t.name) and name.startswith(start)), limit))

    def names(self, pids: list[str]) -> dict[str, str]:
        """Of those that have one, ended or not."""
        found = {}
        for pid in pids:
            index, number, serial = parse_pid(pid)
            live = self._threads.find(pid)
            recorded = self._timeline.names.get((index, thread_id_of(number, serial)))
            found[pid] = (live.name if live else None) or recorded
        return {pid: name for pid, name in found.items() if name is not None}

    def nodes(self, limit: int, only: int | None, current: str | None) -> tuple[list[r.NodeInfo], list[str]]:
        selected = self._threads.find(current)
        chosen = [node for node in self._threads.nodes() if only in (None, node.index)]
        infos = [snapshots.node_info(self._frames, node, limit, selected) for node in chosen]
        return infos, [name for runtime in self._threads.runtimes for name in runtime.node_names()]

    def threads(self, groups: int, each: int, current: str | None) -> tuple[list[r.ThreadGroup], int]:
        threads = self._threads
        return snapshots.thread_groups(self._frames, threads.nodes(), groups, each, threads.find(current))

    def objects(self, limit: int) -> r.Objects:
        parts = [runtime.objects(limit) for runtime in self._threads.runtimes]
        infos = []
        for info, target in [pair for pairs, _ in parts for pair in pairs][:limit]:
            shown = (f"{name}={self._evaluator.show(value, 60)}" for name, value in fields(target)[:12])
            infos.append(replace(info, fields=", ".join(shown)))
        return r.Objects(tuple(infos), sum(total for _, total in parts) - len(infos))

    def timeline(self, skip: int, count: int) -> Page:
        return TimelineReader(self._timeline).page(skip, count)

    def pid(self, focus: r.Focus, text: str) -> r.PidInfo:
        """Its state is empty if only another agent can tell."""
        typed = is_pid(text)
        value = parse_pid(text) if typed else self._evaluator.run(text, self._frames.selected(focus), None)
        for runtime in self._threads.runtimes:
            if (info := runtime.pid_info(value)) is not None:
                return info
        if not typed:
            raise r.CommandError(f"{text} is not a pid, but {self._evaluator.show(value)}")
        index, number, serial = value
        if (node := self._threads.node(index)) is None:
            raise r.CommandError(f"there is no node {index}")
        thread = self._threads.find(text)
        state = "dead" if thread is None else f"alive, {thread.state()}"
        return r.PidInfo(printed_pid(text), node.name, number, serial, node.creation, "", state)

    def explain(self, pid: str) -> tuple[r.ThreadInfo, list[str], list[str], list[Shared]]:
        """A thread; and of its wait the threads, the details, and the channels or queues."""
        thread = self._threads.find(pid)
        if thread is None:
            return r.ThreadInfo(pid, node_of(pid), "ended", ()), [], [], []
        info, wait = self._frames.describe(thread), thread.wait(in_full=True)
        if wait is None:
            return info, [], [], []
        return info, list(wait.threads), list(wait.details), list(wait.shared)

    def untimed_waits(self) -> dict[str, str]:
        return {pid: other for each in self._threads.runtimes for pid, other in each.untimed_waits().items()}

    def intervene(self, intervention: Intervention, only_check: bool = False) -> bool:
        for runtime in self._threads.runtimes:
            if (process_ends := runtime.intervene(intervention, only_check)) is not None:
                return process_ends
        raise r.CommandError("there are no nodes outside run()")

    def uses(self, waiter: str, key: Hashable) -> list[Use]:
        thread = self._threads.find(waiter)
        return [use for runtime in self._threads.runtimes for use in runtime.uses(thread, key)]
