"""The numbers of the nodes that are OS threads. They come after those of our own runtime, while it runs."""

from __future__ import annotations

from _thread import get_ident
from itertools import count

from .base import NodeView


class NodeNumbers:
    def __init__(self) -> None:
        self._next = count(1)
        self._nodes: dict[NodeView, None] = {}
        self.main: NodeView | None = None
        self.main_ident = get_ident()
        self.host: int | None = None
        """The OS thread that is inside `run`. It is no node itself meanwhile."""

    def assign(self, node: NodeView) -> None:
        node.index = next(self._next)
        self._nodes[node] = None

    def drop(self, node: NodeView) -> None:
        self._nodes.pop(node, None)

    def reserve(self, cluster_size: int, home: int, agents: int) -> None:
        """Make room for a cluster. With several agents, each takes the numbers that leave `home` over."""
        self.host = get_ident()
        first = max(next(self._next), cluster_size)
        self._next = count(first + (home - first) % agents, agents)
        for node in list(self._nodes):
            if node.index < cluster_size or node.index % agents != home:
                self.assign(node)
        if self.main is not None:
            self.main.index = home if self.host == self.main_ident else next(self._next)

    def release(self, home: int) -> None:
        self.host = None
        if self.main is not None:
            self.main.index = home
