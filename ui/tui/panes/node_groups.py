"""Which nodes share a box. A plain OS thread is a whole node, but needs only a row or two."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from ....debugger.records import NodeInfo, Queues, Terms


class NodeGroup(NamedTuple):
    node: NodeInfo
    """The one, or all of them as one."""
    indexes: tuple[int, ...]

    @property
    def title(self) -> str:
        first, last, terms = self.indexes[0], self.indexes[-1], self.node.terms
        if first == last:
            return f"node {first}" + (f", {terms.runtime}" if terms.heap and terms != Terms() else "")
        return f"nodes {first}–{last}" if last - first < len(self.indexes) else f"{len(self.indexes)} nodes"


def groups_of(nodes: Sequence[NodeInfo]) -> list[NodeGroup]:
    groups = [NodeGroup(node, (node.index,)) for node in nodes if node.terms.heap]
    plain = [node for node in nodes if not node.terms.heap]
    if not plain:
        return groups
    queues = Queues(
        plain[0].index,
        objects=tuple(dict.fromkeys(info for node in plain for info in node.queues.objects)),
        jobs=tuple(job for node in plain for job in node.queues.jobs),
        job_count=sum(node.queues.job_count for node in plain),
        names=tuple({pair for node in plain for pair in node.queues.names}),
    )
    stack = replace(plain[0].stack, threads=tuple(thread for node in plain for thread in node.stack.threads))
    joined = replace(plain[0], stack=stack, queues=queues)
    return [*groups, NodeGroup(joined, tuple(node.index for node in plain))]
