"""The runtime and its hooks. `node.py` is the kernel; each other file is one primitive or one service."""

from .channel import Channel, reply
from .clock import now, poll, sleep
from .cluster import node_count, restart_node, stop_node, this_node
from .errors import CannotCross, Deadlock, Killed, NodeDown, ThreadKilled, Timeout
from .futures import future
from .mailbox import receive, send
from .objects import Concurrent, exclusive, new
from .outside import from_asyncio
from .pid import Pid
from .processes import Down, kill, monitor, self_pid, spawn
from .running import run
from .thread import Future
from .touching import touch, wait_any

__all__ = [
    "CannotCross",
    "Channel",
    "Concurrent",
    "Deadlock",
    "Down",
    "Future",
    "Killed",
    "NodeDown",
    "Pid",
    "ThreadKilled",
    "Timeout",
    "exclusive",
    "from_asyncio",
    "future",
    "kill",
    "monitor",
    "new",
    "node_count",
    "now",
    "poll",
    "receive",
    "reply",
    "restart_node",
    "run",
    "self_pid",
    "send",
    "sleep",
    "spawn",
    "stop_node",
    "this_node",
    "touch",
    "wait_any",
]
