"""Whose turn it is on `sim`, and the virtual clock."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import islice
from math import inf

from ..choices import MAX_DELAY, MAX_OPTIONS, Option
from ..messages import Message
from ..node import Node
from .inbox import Inbox

TICK = 1e-5
"""Virtual seconds that each turn takes."""

_WAIT = Option("wait", 0)
_option = partial(tuple.__new__, Option)  # a named tuple's own constructor is Python code, and twice as slow


class Turns:
    """Lists what could happen next. The first option is always that of a run with no seed."""

    def __init__(self, nodes: dict[int, Node], count: int) -> None:
        self.now = 0.0
        self.inboxes = [Inbox() for _ in range(count)]
        self._nodes = nodes
        self.runs = [_option(("run", index, None)) for index in range(count)]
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
                    for message in inbox.sent_at if len(inbox.sent_at) == 1 else inbox.heads():
                        yield _option(("message", index, message))
                if self._deadlines.get(index, inf) <= now:
                    idle = False
                    for deadline, _, thread in islice(node.timers, MAX_OPTIONS):
                        if deadline > now:
                            break
                        yield _option(("timer", index, thread))
                if node.level.height or node.ready:
                    yield self.runs[index]
                elif idle:
                    self._active ^= bit

    def legal(self, options: list[Option], max_delay: float = MAX_DELAY) -> list[Option]:
        """Hold a policy to `max_delay`, and offer it a wait for the next timer where that bound allows."""
        if len(options) == 1 and (options[0].subject is None or not self._deadlines):
            return options
        oldest, busy = inf, False
        for option in options:
            if option.subject is None:
                busy = True
            elif (since := self._since(option)) < oldest:
                oldest = since
        slack = max_delay + TICK
        if self.now > oldest + slack:
            rest = (option for option in options[1:] if option.subject is not None)
            return [options[0], *(option for option in rest if self.now > self._since(option) + slack)]
        if not busy and self._deadlines and self.next_deadline() <= oldest + slack:
            return [*options, _WAIT]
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
                for deadline, _, _ in islice(self._nodes[index].timers, MAX_OPTIONS):
                    if deadline > self.now:
                        break
            if self.now < deadline < soonest:
                soonest = deadline
        return soonest

    def only_daemon_timers(self) -> bool:
        return all(self._nodes[i].timers.live == self._nodes[i].timers.daemons for i in self._deadlines)
