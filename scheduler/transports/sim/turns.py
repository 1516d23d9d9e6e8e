"""Whose turn it is on `sim`, and the virtual clock."""

from __future__ import annotations

from functools import partial
from itertools import islice
from math import inf

from ...choices import MAX_OPTIONS, Option
from ...kernel.node import Node
from ...remote.message import Message
from .inbox import Inbox

TICK = 1e-5
"""Virtual seconds that each turn takes."""

_WAIT = Option("wait", 0)
_option = partial(tuple.__new__, Option)  # a named tuple's own constructor is Python code, and twice as slow


class Turns:
    """Lists what could happen next.

    The order is node by node, from `first` round to the one before it. Within a node, messages come first,
    then due timers, then its own work. A run with no seed always takes the first option.
    """

    def __init__(self, nodes: dict[int, Node], count: int) -> None:
        self.now = 0.0
        self.inboxes = [Inbox() for _ in range(count)]
        self._nodes = nodes
        self.runs = [_option(("run", index, None)) for index in range(count)]
        self._posted = 0
        self._active = 0  # a bit for each node that may have work, so that idle nodes cost nothing
        self._deadlines: dict[int, float] = {}  # the next timer of each node that has one

    def post(self, message: Message) -> None:
        dest = message.dest
        self._posted += 1
        entry = self._posted, self.now, message, _option(("message", dest, message))
        self.inboxes[dest].add(message.source, entry)
        self._active |= 1 << dest

    def review(self, node: Node) -> None:
        """Take note of what a node has done."""
        index = node.index
        if node.level.height or node.ready or self.inboxes[index].heads:
            self._active |= 1 << index
        else:
            self._active &= ~(1 << index)
        if node.timers.live:
            self._deadlines[index] = node.timers.earliest()
        elif index in self._deadlines:
            del self._deadlines[index]

    def forget(self, index: int) -> None:
        self.inboxes[index] = Inbox()
        self._deadlines.pop(index, None)
        self._active &= ~(1 << index)

    def is_alone(self, node: Node) -> bool:
        """Whether it is plain that nothing could interrupt a node. It need not have been reviewed."""
        if self._active != 1 << node.index or self.inboxes[node.index].heads:
            return False
        for deadline in self._deadlines.values():
            if deadline <= self.now:
                return False
        return not node.timers.live or node.timers.earliest() > self.now

    def first_option(self, first: int) -> Option | None:
        """The first of `options`, at a cost that does not grow with the rest."""
        if self._deadlines:
            self._activate_due()
        while active := self._active:
            bits = active >> first << first or active
            index = (bits & -bits).bit_length() - 1
            node = self._nodes[index]
            if heads := self.inboxes[index].heads:
                return heads[0][3]
            if index in self._deadlines and (due := node.timers.first_due(self.now)) is not None:
                return _option(("timer", index, due))
            if node.level.height or node.ready:
                return self.runs[index]
            self._active ^= 1 << index
        return None

    def options(self, first: int, default: Option | None, max_delay: float) -> list[Option]:
        """What a policy may pick from, with `default` moved to the front.

        They hold it to `max_delay`, and include a wait for the next timer where that bound allows.
        """
        # One pass finds the options and both times. Generators and a second pass were a quarter of a run.
        now, deadlines = self.now, self._deadlines
        soonest = self._activate_due() if deadlines else inf  # of the timers that are not yet due
        oldest = inf  # of the waiting messages and due timers
        options, busy = [], False
        active = self._active
        while active:
            bits = active >> first << first or active
            bit = bits & -bits
            active ^= bit
            index = bit.bit_length() - 1
            node, heads = self._nodes[index], self.inboxes[index].heads
            for _, since, _, option in heads:
                options.append(option)
                if since < oldest:
                    oldest = since
            if index in deadlines and deadlines[index] <= now:
                for deadline, thread in islice(node.timers, MAX_OPTIONS):
                    if deadline > now:
                        if deadline < soonest:
                            soonest = deadline
                        break
                    options.append(_option(("timer", index, thread)))
                    if deadline < oldest:
                        oldest = deadline
            if node.level.height or node.ready:
                busy = True
                if self.runs[index] is default:
                    options.insert(0, default)
                else:
                    options.append(self.runs[index])
            elif not heads:
                self._active ^= bit
        if oldest < inf:
            slack = max_delay + TICK
            if now > oldest + slack:
                options[1:] = [option for option in options[1:] if now > self._since(option) + slack]
            elif not busy and deadlines and soonest <= oldest + slack:
                options.append(_WAIT)
        return options

    def _activate_due(self) -> float:
        """Mark the nodes whose next timer is due, and return the soonest timer of the other nodes."""
        now, soonest = self.now, inf
        for index, deadline in self._deadlines.items():
            if deadline <= now:
                self._active |= 1 << index
            elif deadline < soonest:
                soonest = deadline
        return soonest

    def _since(self, option: Option) -> float:
        if option.subject is None:
            return inf
        if isinstance(option.subject, Message):
            return self.inboxes[option.node].sent_at(option.subject.source)
        assert option.subject._timer is not None
        return option.subject._timer

    def next_deadline(self) -> float:
        """When the first timer that is not yet due falls due."""
        soonest = inf
        for index, deadline in self._deadlines.items():
            if deadline <= self.now:
                for deadline, _ in islice(self._nodes[index].timers, MAX_OPTIONS):
                    if deadline > self.now:
                        break
            if self.now < deadline < soonest:
                soonest = deadline
        return soonest

    def only_daemon_timers(self) -> bool:
        return all(self._nodes[i].timers.live == self._nodes[i].timers.daemons for i in self._deadlines)
