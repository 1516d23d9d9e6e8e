"""What every transport does alike, and what `run` and a debugger need from one."""

from __future__ import annotations

import os
import time
from abc import abstractmethod
from collections.abc import Awaitable, Callable, Collection
from functools import lru_cache
from math import inf
from operator import attrgetter
from threading import get_ident
from typing import Any, NoReturn, TypeVar

from greenlet import getcurrent

from ..exception_state import traceback_of
from ..kernel.node import Node
from ..kernel.stack import keep_for_ever
from ..kernel.thread import Thread
from ..kernel.transport import Transport
from ..kernel.wait import Wait
from ..pid import Pid, node_indexes
from ..primitives.handlers import SERVICES
from ..remote.message import Message
from ..remote.messenger import Messenger
from .asyncio_loop import AsyncioCall, AsyncioLoop

T = TypeVar("T")

TURN = 250
"""Operations between two looks for messages. Below 257, counting them allocates no integers."""


@lru_cache(maxsize=4)
def _names(hosts: tuple[str, ...]) -> tuple[str, ...]:
    names = tuple(f"node{index}@{host}" for index, host in enumerate(hosts))
    node_indexes.update((name, index) for index, name in enumerate(names))
    return names


def host_name() -> str:
    return os.uname().nodename.partition(".")[0]


class BaseTransport(Transport[Node, Message]):
    ctrl_c_is_sigterm = False
    """Whether a launcher passes Ctrl-C on as SIGTERM."""

    def __init__(self, count: int, hosts: list[str] | None = None) -> None:
        super().__init__(list(_names(tuple(hosts or [host_name()] * count))))
        self.os_thread = get_ident()
        self._hub: Any = getcurrent()  # the greenlet that starts the nodes' own
        self.asyncio_loop: AsyncioLoop | None = None
        self.failure: tuple[BaseException, Pid | None] | None = None  # what `abort` was first given
        # The run waits for a timer or asyncio call of a daemon, or of any other thread, until these times.
        self.daemons_until = inf
        self.others_until = inf
        self.skips_waits = False  # a debugger is running the past again
        self.stood_still = 0.0  # real seconds for which a debugger has held this process
        self.interrupted = False  # Ctrl-C found no program code to raise in, and waits to be acted on
        self.waits_at_interrupt: dict[int, list[str]] = {}  # by node

    def real_clock(self) -> float:
        """Real time, less the time spent stopped, so that a stop fires no timeout."""
        return time.monotonic() - self.stood_still

    def create_node(self, index: int, first_id: int | None = None) -> Node:
        self.nodes[index] = node = Node(self, index, first_id)
        node.receiver = Messenger(node, SERVICES)
        return node

    def call_asyncio(
        self, node: Node, function: Callable[..., Awaitable[Any]], args: tuple[Any, ...]
    ) -> tuple[Wait, Callable[[], Any]]:
        if self.asyncio_loop is None:
            self.asyncio_loop = AsyncioLoop(self.real_clock, self._wake_by_timer)
        call = AsyncioCall(self.asyncio_loop, function, args)
        return call, call.task.result

    def _wake_by_timer(self, thread: Thread) -> None:
        """So that the thread runs on its node's stack, and not on the asyncio loop's."""
        node = self.nodes[thread._node.index]
        node.timers.set(thread, self.now())
        self.timer_set(node)

    def crash(self, node: Node, error: BaseException) -> NoReturn:
        keep_for_ever((getcurrent(), node))
        node.greenlet = None
        self._hub.throw(type(error), error, traceback_of(error))
        raise AssertionError("a node that crashed was resumed")

    def timer_set(self, node: Node) -> None:
        """A timer was set on a node from outside its own turn."""

    @abstractmethod
    def stir(self) -> None:
        """Make an idle wait look again. Safe in a signal handler."""

    def heed_interrupt(self, node: Node) -> None:
        self.interrupted = False
        self.abort(node, KeyboardInterrupt(), None)

    def main_ended(self, node: Node, failed: bool) -> None:
        """Stop waiting for daemons, and after a failure for any timer or asyncio call."""
        self.set_patience(-inf, -inf if failed else inf)

    def set_patience(self, daemons: float, others: float) -> None:
        """Wait this many more seconds for the timers and asyncio calls of daemons, and of other threads."""
        now = self.now()
        self.daemons_until, self.others_until = now + daemons, now + others

    @abstractmethod
    def inbox(self, node: Node) -> Collection[Message]:
        """The messages that wait for a node, for a view of it. Takes none of them."""

    def fail_again(self, node: Node, error: BaseException, pid: Pid | None) -> None:
        """Keep a failure that came while the run was already being aborted."""
        if pid is not None and isinstance(error, Exception):
            node.untouched[pid._id] = pid, error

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


transport_of: Callable[[Node], BaseTransport] = attrgetter("transport")
"""The kernel knows only the part of a node's transport that threads need."""
