"""Lightweight threads that share one stack a node."""

from .scheduler.channel import Channel, reply
from .scheduler.clock import now, poll, sleep
from .scheduler.cluster import node_count, restart_node, stop_node, this_node
from .scheduler.errors import CannotCross, Deadlock, Killed, NodeDown, ThreadKilled, Timeout
from .scheduler.futures import future
from .scheduler.mailbox import receive, send
from .scheduler.objects import Concurrent, exclusive, new
from .scheduler.outside import from_asyncio
from .scheduler.pid import Pid
from .scheduler.processes import Down, kill, monitor, self_pid, spawn
from .scheduler.running import run
from .scheduler.thread import Future
from .scheduler.touching import touch, wait_any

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
