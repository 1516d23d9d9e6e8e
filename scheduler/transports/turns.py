"""Whose turn it is on `sim`, and the virtual clock."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice, takewhile
from math import inf

from ..choices import MAX_DELAY, MAX_OPTIONS, Option
from ..messages import Message
from ..node import Node
from .inbox import Inbox

TICK = 1e-5
"""Virtual seconds that each turn takes."""


class Turns:
    """Lists what could happen next. The first option is always that of a run with no seed."""

    def __init__(self, nodes: dict[int, Node], count: int) -> None:
        self.now = 0.0
        self.inboxes = [Inbox() for _ in range(count)]
        self._nodes = nodes
        self._posted = 0
        self._active = 0  # a bit for each node that may have work, so that idle nodes cost nothing
        self._deadlines: dict[int, float] = {}  # the next timer of each node that has one

    def post(self, message: Message) -> None:
        self._posted += 1
        self.inboxes[message.dest].add(message, self.now, self._posted)
        self._active |= 1 << message.dest

    def review(self, node: Node) -> None:
        """Take note of what a node has done."""
        self._active |= 1 << node.index
        if node.timers.live:
            self._deadlines[node.index] = node.timers.earliest()
        elif self._deadlines:
            self._deadlines.pop(node.index, None)

    def forget(self, index: int) -> None:
        self.inboxes[index] = Inbox()
        self._deadlines.pop(index, None)
        self._active &= ~(1 << index)

    def options(self, first: int) -> Iterator[Option]:
        """Node by node, from `first` round to the one before it."""
        now = self.now
        for index, deadline in self._deadlines.items():
            if deadline <= now:
                self._active |= 1 << index
        later = self._active >> first << first
        for bits in later, self._active ^ later:
            while bits:
                bit = bits & -bits
                bits ^= bit
                index = bit.bit_length() - 1
                node, inbox = self._nodes[index], self.inboxes[index]
                idle = True
                if inbox.sent_at:
                    idle = False
                    for message in inbox.heads():
                        yield Option("message", index, message)
                if self._deadlines.get(index, inf) <= now:
                    idle = False
                    for timer in islice(takewhile(lambda t: t[0] <= now, node.timers), MAX_OPTIONS):
                        yield Option("timer", index, timer[2])
                if node.stack or node.ready:
                    yield Option("run", index)
                elif idle:
                    self._active ^= bit

    def legal(self, options: list[Option], max_delay: float = MAX_DELAY) -> list[Option]:
        """Hold a policy to `max_delay`, and offer it a wait for the next timer where that bound allows."""
        waiting = [(self._since(option), option) for option in options if option.subject is not None]
        if not waiting:
            return options
        limit = min(since for since, _ in waiting) + max_delay + TICK
        if self.now > limit:
            overdue = [option for since, option in waiting if self.now > since + max_delay + TICK]
            return [options[0], *(option for option in overdue if option is not options[0])]
        if len(waiting) == len(options) and self.next_deadline() <= limit:
            return [*options, Option("wait", 0)]
        return options

    def _since(self, option: Option) -> float:
        if isinstance(option.subject, Message):
            return self.inboxes[option.node].sent_at[option.subject][0]
        assert option.subject is not None and option.subject._timer is not None
        return option.subject._timer[0]

    def next_deadline(self) -> float:
        """When the first timer that is not yet due falls due."""
        soonest = inf
        for index, deadline in self._deadlines.items():
            if deadline <= self.now:
                timers = islice(self._nodes[index].timers, MAX_OPTIONS)
                deadline = next((timer[0] for timer in timers if timer[0] > self.now), inf)
            soonest = min(soonest, deadline)
        return soonest

    def only_daemon_timers(self) -> bool:
        return all(self._nodes[i].timers.live == self._nodes[i].timers.daemons for i in self._deadlines)
