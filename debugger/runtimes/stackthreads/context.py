"""What the parts of this runtime's adapter have in common."""

from __future__ import annotations

from dataclasses import dataclass

from ....scheduler import view
from ..base import Host, ThreadView
from ..node_numbers import NodeNumbers


@dataclass
class RunContext:
    host: Host
    numbers: NodeNumbers
    anchor: view.Node | None = None
    """Any node of the present run."""

    def task_of(self, wait: view.Wait) -> ThreadView | None:
        """The task that a call of `from_asyncio` waits for."""
        task = view.asyncio_task(wait)
        return None if task is None else self.host.thread_for(task)
