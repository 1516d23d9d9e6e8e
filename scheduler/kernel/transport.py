"""What a node and its threads need from a transport."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from typing import Any, Generic, NoReturn, TypeVar

from ..pid import Pid
from .thread import Thread
from .wait import Wait

N = TypeVar("N")
M = TypeVar("M")


class Transport(ABC, Generic[N, M]):
    """Joins nodes of type `N` with messages of type `M`, and keeps their clock."""

    name: str

    def __init__(self, names: list[str]) -> None:
        self.names = names
        self.count = len(names)
        self.creations = [1] * self.count
        self.down: set[int] = set()
        self.nodes: dict[int, N] = {}  # the live ones in this process
        self.ending = False  # blocked threads are being killed

    def reachable(self, index: int, creation: int) -> bool:
        return self.creations[index] == creation and index not in self.down

    # An arrival is a message, or a thread whose timer is due.

    @abstractmethod
    def now(self) -> float:
        """Seconds since the run began."""

    @abstractmethod
    def post(self, message: M) -> None:
        """Send a message, without running any thread. Ms between two nodes keep their order."""

    @abstractmethod
    def release(self, node: N, dest: int, addresses: list[Any]) -> None:
        """Have `dest` unpin these addresses, unseen by the schedule."""

    @abstractmethod
    def next(self, node: N) -> M | Thread | None:
        """The node's next arrival. None tells a node with a stack or ready threads to go on with them.

        An idle node waits here, and None tells it that it is no longer needed.
        """

    @abstractmethod
    def interrupt(self, node: N) -> M | Thread | None:
        """`next`, for a node that is out of fuel. Refills it."""

    @abstractmethod
    def poll(self, node: N) -> M | Thread | None:
        """`next`, for `poll()`."""

    def pick_ready(self, node: N) -> int:
        """The position of the ready thread to run."""
        return 0

    @abstractmethod
    def call_asyncio(
        self, node: N, function: Callable[..., Awaitable[Any]], args: tuple[Any, ...]
    ) -> tuple[Wait, Callable[[], Any]]:
        """Start an async function on the asyncio loop. Gives a wait for it, and a getter of its result."""

    # Failures

    @abstractmethod
    def abort(self, node: N, error: BaseException, pid: Pid | None) -> None:
        """End the run at once with `error`: report `Fatal`, kill every thread, and wait for nothing."""

    @abstractmethod
    def crash(self, node: N, error: BaseException) -> NoReturn:
        """Leave the node's stack for good, and raise `error` where the node was started."""

    @abstractmethod
    def stop(self, node: N, index: int) -> None:
        """Lose a node. Every other node gets `M.lost` after the lost one's last message.

        Like `restart`, it runs no thread and switches no stack, so a debugger may call it during a stop.
        """

    @abstractmethod
    def restart(self, node: N, index: int) -> None:
        """Start a node with a new creation, which draws no id that its predecessors may have drawn."""

    @abstractmethod
    def leave_if_lost(self) -> None:
        """Never return, if the caller runs on a node that `stop` or `restart` has lost."""
