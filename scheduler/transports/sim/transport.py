"""Every node is a greenlet of one process, and only one runs at a time."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection
from functools import partial
from itertools import islice
from math import inf
from typing import Any, TypeVar

from greenlet import getcurrent, greenlet

from ...choices import MAX_OPTIONS, Chooser, Option, Uniform
from ...kernel import tracepoints
from ...kernel.current import current, entered, running_node
from ...kernel.node import Node
from ...kernel.recursion import in_one_chunk
from ...kernel.thread import Thread
from ...pid import Pid
from ...remote.message import Message
from ...remote.refcounts import references_of
from ...settings import Overrides
from ..base import TURN, BaseTransport
from ..ending import abandon, dispose, kill_for
from .spares import Dismissed, Spare
from .turns import TICK, Turns

T = TypeVar("T")

_SPARE_TURNS = 1000
"""Turns that an aborted run allows for cleanup, besides one for each thread."""
_FAULTS = frozenset({"crash", "drop"})
_NAP = 0.05
"""Real seconds that a wait sleeps at a time, since no signal handler can cut a sleep short."""


def create_sim(count: int, options: Overrides) -> SimTransport:
    chooser = options.chooser
    if chooser is None and options.seed is not None:
        chooser = Chooser(Uniform(options.seed), record=False)
    return SimTransport(count, chooser, options)


def _is_free(node: Node) -> bool:
    """Whether the node's greenlet is alive, and no thread is left that it must be kept for."""
    return bool(node.greenlet) and not node.has_threads()


class SimTransport(BaseTransport):
    name = "sim"

    def __init__(self, count: int, chooser: Chooser | None, options: Overrides) -> None:
        super().__init__(count)
        self.turns = Turns(self.nodes, count)
        self._chooser = chooser
        self._real_waits = options.real_waits
        self._reuses_greenlets = options.chooser is not None  # a search, which makes many short runs
        self._owed = 0.0  # real seconds still to wait; negative after oversleeping
        self._real_time = 0.0  # when the clock last followed it
        self._operations = 0  # left in this turn, under a chooser, which is asked at each one
        self._fuel = TURN if chooser is None else 0  # of a node whose turn begins
        self._turns_left = inf
        self._lost: dict[int, Node] = {}
        self._leaving: Node | None = None  # lost, but still the one whose code runs
        self._stirred = False

    def now(self) -> float:
        return self.turns.now

    def post(self, message: Message) -> None:
        if self.failure is None and self._leaving is None:
            self.turns.post(message)

    def release(self, node: Node, dest: int, addresses: list[Any]) -> None:
        references_of(self.nodes[dest]).unpin(addresses)

    def inbox(self, node: Node) -> Collection[Message]:
        return self.turns.inboxes[node.index]

    def timer_set(self, node: Node) -> None:
        self.turns.review(node)

    def stir(self) -> None:
        self._stirred = True
        if self.asyncio_loop is not None:
            self.asyncio_loop.stir()

    # Turns

    def next(self, node: Node) -> Message | Thread | None:
        if self._chooser is None and self._turns_left and self._leaving is None:
            # The node's own work comes first, so most calls need not list any options.
            inbox = self.turns.inboxes[node.index]
            if inbox.heads:
                return inbox.take(inbox.heads[0][2].source)
            if node.timers.live and (due := node.timers.first_due(self.turns.now)) is not None:
                return due
            if node.level.height or node.ready:
                return None
        return self._hand_over(node, node.index)

    def poll(self, node: Node) -> Message | Thread | None:
        self._begin_turn(node)
        return self._hand_over(node, node.index + 1)

    def interrupt(self, node: Node) -> Message | Thread | None:
        chooser = self._chooser
        self._operations -= 1
        if chooser is None or self._operations < 0:
            return self.poll(node)
        node.fuel = 0
        run = self.turns.runs[node.index]
        if (
            self.turns.is_alone(node)
            and (chooser.step_limit is None or chooser.steps < chooser.step_limit)
            and not (self.ending or self.interrupted or self._leaving or references_of(node).released)
        ):
            # Where operations have no rival, listing that again for each takes a quarter of a run.
            chooser.steps += 1
            if (option := chooser.choose((run,))) is not run:
                self._inflict(option)
            if self._leaving is not None:
                self.leave_if_lost()
            return None
        return self._hand_over(node, node.index, run)

    def pick_ready(self, node: Node) -> int:
        if self._chooser is None or self.ending:
            return 0
        options = [Option("ready", node.index, thread) for thread in islice(node.ready, MAX_OPTIONS)]
        return options.index(self._chooser.choose(options))

    def _begin_turn(self, node: Node) -> None:
        self.turns.now += TICK
        if self._turns_left:
            self._turns_left -= 1
        self._operations, node.fuel = TURN, self._fuel
        if self.asyncio_loop is not None:
            self._follow_real_time(0)

    def _hand_over(self, node: Node, first: int, default: Option | None = None) -> Message | Thread | None:
        """Decide what happens next, and return when that is something for `node`."""
        if self._leaving is not None:
            self.leave_if_lost()
        if references_of(node).released:
            references_of(node).flush()
        self.turns.review(node)
        option = self._decide(node, first, default)
        if self._leaving is not None:
            self.leave_if_lost()
        if option is not None and option.node == node.index:
            return self._take(option)
        node.greenlet = getcurrent()
        ours = self._hub.switch() if option is None else self._switch(option, first == node.index)
        if ours is None:
            raise Dismissed
        current.node = node
        return self._take(ours)

    def _switch(self, option: Option, new_turn: bool) -> Any:
        node = self.nodes[option.node]
        if new_turn:
            self._begin_turn(node)
            if self.asyncio_loop is not None and not self._is_possible(option, node):
                # A debugger lost a node or a message while asyncio code ran, so the hub must decide afresh.
                self.leave_if_lost()
                return self._hub.switch("lost")
        self._operations, node.fuel = TURN, self._fuel
        # The hub starts a new greenlet, which would otherwise inherit this node's depth of stack.
        return (node.greenlet or self._hub).switch(option)

    def _is_possible(self, option: Option, node: Node) -> bool:
        if self.nodes.get(option.node) is not node or self._leaving is not None:
            return False
        return option.kind != "message" or option.subject in self.turns.inboxes[option.node]

    def _take(self, option: Option) -> Message | Thread | None:
        _, index, subject = option
        if type(subject) is Message:
            self.turns.inboxes[index].take(subject.source)
        return subject

    def _decide(self, node: Node, first: int, default: Option | None = None) -> Option | None:
        chooser = None if self.ending else self._chooser
        if chooser is not None:
            chooser.steps += 1
            if chooser.step_limit is not None and chooser.steps > chooser.step_limit:
                self.abort(node, chooser.limit_error(node), None)
                chooser = None
        while self._turns_left:
            if self.interrupted:
                self.heed_interrupt(node)
                chooser = None
            if chooser is None:
                option = default or self.turns.first_option(first)
            elif options := self.turns.options(first, default, chooser.max_delay):
                option = chooser.choose(options)
                if option.kind in _FAULTS:
                    self._inflict(option)
                    if self._leaving is not None:
                        return None
                    continue
            else:
                option = None
            if option is not None and option.kind != "wait":
                return option
            if not self._wait(forced=option is not None):
                break
            self._begin_turn(node)
        return None

    def _inflict(self, option: Option) -> None:
        if option.kind == "crash":
            self._lose(option.node)
        elif option.kind == "drop" and isinstance(option.subject, Message):
            self.drop(option.subject)

    def drop(self, message: Message) -> None:
        self.turns.inboxes[message.dest].remove(message)

    # The clock

    def _wait(self, forced: bool) -> bool:
        """Every node is idle: pass the time until the next timer or asyncio result, if one is worth it."""
        now, deadline = self.turns.now, self.turns.next_deadline()
        if not forced and self.asyncio_loop is not None and self.asyncio_loop.waiting:
            until = self.others_until if self.asyncio_loop.pending(daemons=False) else self.daemons_until
            if now < until:
                self._follow_real_time(min(deadline, until) - now)
                return True
        if deadline == inf:
            return False
        if not forced and (deadline > self.daemons_until or deadline > self.others_until):
            until = self.daemons_until if self.turns.only_daemon_timers() else self.others_until
            if deadline > until:
                return False
        if self.asyncio_loop is not None and (self.asyncio_loop.waiting or self._real_waits) and not forced:
            self._follow_real_time(deadline - now)
            return True
        if self._real_waits and not self.skips_waits:
            self._owed += deadline - now
            self._stirred = False
            while self._owed > 0:
                if self._stirred or self.interrupted:
                    self.turns.now, self._owed = max(now, deadline - self._owed), 0.0
                    return True
                before = self.real_clock()
                time.sleep(min(self._owed, _NAP))
                self._owed = max(self._owed - (self.real_clock() - before), -0.001)
        self.turns.now = deadline
        return True

    def _follow_real_time(self, seconds: float) -> None:
        assert self.asyncio_loop is not None
        before = self.real_clock()
        self.asyncio_loop.wait(None if seconds == inf else seconds)
        after = self.real_clock()
        if seconds or self.asyncio_loop.waiting:
            self.turns.now += after - (self._real_time or before)
        self._real_time = after if self.asyncio_loop.waiting else 0.0

    # Nodes

    def open(self) -> Node:
        for index in range(self.count):
            self._create(index, None)
        return self.nodes[0]

    def _create(self, index: int, first_id: int | None) -> None:
        node = self.create_node(index, first_id)
        live = partial(self._live, node)
        if self._reuses_greenlets and first_id is None:
            node.greenlet = Spare.hire(live)
        else:
            node.greenlet = greenlet(partial(in_one_chunk, live), parent=self._hub)
        if tracepoints.opened is not None:
            tracepoints.opened(node)

    def _live(self, node: Node, option: Option) -> None:
        current.node = node
        while True:
            try:
                node.take_incoming(self._take(option))
                node.serve()
            except (KeyboardInterrupt, SystemExit) as error:  # from a signal that found no thread running
                if self.failure is not None:
                    raise
                self.abort(node, error, None)
            option = Option("run", node.index)

    def settle(self) -> None:
        with entered(before := current.node):
            while True:
                for node in self.nodes.values():
                    self.turns.review(node)
                option: Any = self._decide(self.nodes[0], 0)
                if option is None:
                    return
                self._begin_turn(self.nodes[option.node])
                while isinstance(option, Option):
                    option = self.nodes[option.node].greenlet.switch(option)
                if option != "lost":
                    return
                current.node = before

    def each(self, function: Callable[..., T], *args: Any) -> list[T]:
        return [function(node, *args) for node in list(self.nodes.values())]

    def abort(self, node: Node, error: BaseException, pid: Pid | None) -> None:
        if self.failure is not None:
            self.fail_again(node, error, pid)
            return
        if node is self._leaving and pid is not None:
            return
        self.failure = error, pid
        if tracepoints.fatal is not None:
            tracepoints.fatal(node, error, pid)
        self._turns_left = _SPARE_TURNS + sum(len(other.spilled) for other in self.nodes.values())
        for index, other in self.nodes.items():
            self.turns.forget(index)
            kill_for(other, error)
            self.turns.review(other)

    def stop(self, node: Node, index: int) -> None:
        self._lose(index)

    def restart(self, node: Node, index: int) -> None:
        self._lose(index)
        self.down.remove(index)
        self.creations[index] += 1
        self._create(index, self._lost.pop(index).next_id)

    def _lose(self, index: int) -> None:
        if index in self.down:
            return
        self._lost[index] = lost = self.nodes.pop(index)
        self.down.add(index)
        self.turns.forget(index)
        if self.asyncio_loop is not None:
            self.asyncio_loop.abandon(lost)
        if running_node() is lost:
            self._leaving, lost.fuel = lost, 0
        else:
            abandon(lost, lost.greenlet)
        if self.failure is None:
            for other in self.nodes:
                self.turns.post(Message.lost(index, lost.creation, other))
        self.stir()

    def leave_if_lost(self) -> None:
        if self.asyncio_loop is not None and self.asyncio_loop.loop.is_running():
            return  # the loop, which all nodes share, is on this stack; the node leaves when it is off
        lost, self._leaving = self._leaving, None
        if lost is not None:
            lost.greenlet = getcurrent()
            abandon(lost, lost.greenlet)
            self._hub.switch("lost")

    def close(self) -> None:
        for node in self.nodes.values():
            if type(node.greenlet) is Spare and _is_free(node):
                node.greenlet.dismiss()
                node.greenlet = None
            dispose(node)
        if self.asyncio_loop is not None:
            self.asyncio_loop.close()
