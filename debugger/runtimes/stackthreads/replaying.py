"""A run of `sim` that is replayed: where it is, and how to stop it there."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from traceback import walk_stack

from ....scheduler import control, events, hooks, view
from ....scheduler.choices import Option
from ....scheduler.view import Node
from ...source.places import program_place
from ..choices import Conditions, Decide
from .choices import SimRun


class ReplayedSimRun(SimRun):
    _first_node: Node

    def __init__(self, conditions: Conditions, decide: Decide) -> None:
        super().__init__(conditions, decide)
        self._aborted_on: Node | None = None
        hooks.listen(self._opened, events.Opened)

    def detach(self) -> None:
        hooks.unlisten(self._opened, events.Opened)
        super().detach()

    def choose(self, options: Sequence[Option]) -> Option:
        self._aborted_on = None
        choices = self.with_faults(options)
        pick = self._decide(self, choices)
        if self._aborted_on is None:
            return self.spend(choices[pick])
        # The abort has emptied the inboxes, so the other options are gone.
        return options[0] if options[0].kind == "ready" else Option("run", self._aborted_on.index)

    def abort(self, error: Exception) -> None:
        self._aborted_on = self._deciding_node()
        control.abort(self._aborted_on, error)

    def whereabouts(self) -> str:
        node = self._deciding_node()
        if (top := view.top(node)) is not None:
            callers = (frame for frame, _ in walk_stack(sys._getframe()))
            return f"with {top.pid} {program_place(view.frames(top)) or program_place(callers)}".rstrip()
        last = next(reversed(view.heap(node)), None)
        if last is not None and (where := program_place(view.frames(last))):
            return f"on node {node.index}, where {last.pid} waits {where}"
        return f"on node {node.index}"

    def _opened(self, event: events.Opened) -> None:
        if event.node.index == 0:
            self._first_node = event.node

    def _deciding_node(self) -> Node:
        node = view.running_node()
        return node if node is not None and node in view.nodes(self._first_node) else self._first_node
