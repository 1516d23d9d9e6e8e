"""What the kernel and `run` need from a transport."""

from __future__ import annotations

import os
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection
from functools import lru_cache
from math import inf
from typing import TYPE_CHECKING, Any, TypeVar

from ..ending import set_patience
from ..pid import Pid, node_indexes

if TYPE_CHECKING:
    from ..kernel.node import Node
    from ..kernel.thread import Thread
    from ..primitives.asyncio_bridge import Outside
    from ..remote.message import Message

T = TypeVar("T")

TURN = 250
"""Operations between two looks for messages. Below 257, counting them allocates no integers."""


@lru_cache(maxsize=4)
def _names(hosts: tuple[str, ...]) -> tuple[str, ...]:
    names = tuple(f"node{index}@{host}" for index, host in enumerate(hosts))
    node_indexes.update((name, index) for index, name in enumerate(names))
    return names


class Transport(ABC):
    name: str

    def __init__(self, count: int, hosts: list[str] | None = None) -> None:
        self.count = count
        self.names = list(_names(tuple(hosts or [os.uname().nodename.partition(".")[0]] * count)))
        self.creations = [1] * count
        self.down: set[int] = set()
        self.nodes: dict[int, Node] = {}  # the live ones in this process
        self.outside: Outside | None = None
        self.failure: tuple[BaseException, Pid | None] | None = None  # what `abort` was first given
        # The run waits for a timer or asyncio call of a daemon, or of any other thread, until these times.
        self.daemons_until = inf
        self.others_until = inf
        self.ending = False  # blocked threads are being killed
        self.skips_waits = False  # a debugger is running the past again
        self.stood_still = 0.0  # real seconds for which a debugger has held this process
        self.interrupted = False  # Ctrl-C found no program code to raise in, and waits to be acted on

    def real_clock(self) -> float:
        """Real time, less the time spent stopped, so that a stop fires no timeout."""
        return time.monotonic() - self.stood_still

    def reachable(self, index: int, creation: int) -> bool:
        return self.creations[index] == creation and index not in self.down

    # For the kernel. An arrival is a message, or a thread whose timer is due.

    @abstractmethod
    def now(self) -> float:
        """Seconds since the run began."""

    @abstractmethod
    def post(self, message: Message) -> None:
        """Send a message, without running any thread. Messages between two nodes keep their order."""

    @abstractmethod
    def release(self, node: Node, dest: int, addresses: list[Any]) -> None:
        """Have `dest` unpin these addresses, unseen by the schedule."""

    @abstractmethod
    def next(self, node: Node) -> Message | Thread | None:
        """The node's next arrival. None tells a node with a stack or ready threads to go on with them.

        An idle node waits here, and None tells it that it is no longer needed.
        """

    @abstractmethod
    def interrupt(self, node: Node) -> Message | Thread | None:
        """`next`, for a node that is out of fuel. Refills it."""

    @abstractmethod
    def poll(self, node: Node) -> Message | Thread | None:
        """`next`, for `poll()`."""

    def pick_ready(self, node: Node) -> int:
        """The position of the ready thread to run."""
        return 0

    def timer_set(self, node: Node) -> None:  # noqa: B027
        """A timer was set on a node from outside its own turn."""

    @abstractmethod
    def stir(self) -> None:
        """Make an idle wait look again. Safe in a signal handler."""

    def heed_interrupt(self, node: Node) -> None:
        self.interrupted = False
        self.abort(node, KeyboardInterrupt(), None)

    def main_ended(self, node: Node, failed: bool) -> None:
        """Stop waiting for daemons, and after a failure for any timer or asyncio call."""
        set_patience(node, -inf, -inf if failed else inf)

    @abstractmethod
    def inbox(self, node: Node) -> Collection[Message]:
        """The messages that wait for a node, for a view of it. Takes none of them."""

    @abstractmethod
    def abort(self, node: Node, error: BaseException, pid: Pid | None) -> None:
        """End the run at once with `error`: report `Fatal`, kill every thread, and wait for nothing."""

    def fail_again(self, node: Node, error: BaseException, pid: Pid | None) -> None:
        """Keep a failure that came while the run was already being aborted."""
        if pid is not None and isinstance(error, Exception):
            node.untouched[pid._id] = pid, error

    @abstractmethod
    def stop(self, node: Node, index: int) -> None:
        """Lose a node. Every other node gets `Message.lost` after the lost one's last message.

        Like `restart`, it runs no thread and switches no stack, so a debugger may call it during a stop.
        """

    @abstractmethod
    def restart(self, node: Node, index: int) -> None:
        """Start a node with a new creation, which draws no id that its predecessors may have drawn."""

    @abstractmethod
    def leave_if_lost(self) -> None:
        """Never return, if the caller runs on a node that `stop` or `restart` has lost."""

    # For `run`

    @abstractmethod
    def open(self) -> Node:
        """Start the nodes, report `Opened` for each, and return node 0."""

    @abstractmethod
    def settle(self) -> None:
        """Run the nodes until nothing is runnable, in flight or worth waiting for."""

    @abstractmethod
    def each(self, function: Callable[..., T], *args: Any) -> list[T]:
        """Call the module-level `function(node, *args)` on every live node, while all are settled."""

    @abstractmethod
    def close(self) -> None:
        """Free the nodes, whatever state they are in."""
