"""The runtime and its hooks.

Imports run one way: `transports`, `primitives`, `remote`, `kernel`. Tools use only `events`, `hooks`, `view`,
`control`, `errors`, `settings` and `choices`.
"""

import sys

if sys.platform == "win32":
    raise ImportError("stackthreads needs Linux or macOS: on Windows, run it under WSL")

from .errors import CannotCross, Deadlock, Killed, NodeDown, ThreadKilled, Timeout
from .kernel.thread import Future
from .pid import Pid
from .primitives.asyncio_bridge import from_asyncio
from .primitives.channel import Channel, reply
from .primitives.cluster import node_count, restart_node, stop_node, this_node
from .primitives.down import Down
from .primitives.future import future
from .primitives.mailbox import send
from .primitives.objects import Concurrent, exclusive, new
from .primitives.put import put
from .primitives.receive import receive
from .primitives.sleep import now, poll, sleep
from .primitives.spawn import kill, monitor, self_pid, set_name, spawn
from .primitives.touch import touch, wait_any
from .running import run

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
    "put",
    "receive",
    "reply",
    "restart_node",
    "run",
    "self_pid",
    "send",
    "set_name",
    "sleep",
    "spawn",
    "stop_node",
    "this_node",
    "touch",
    "wait_any",
]
