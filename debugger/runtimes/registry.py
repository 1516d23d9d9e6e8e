"""The runtimes that there are. Each is loaded when the program imports its library, and no sooner."""

from __future__ import annotations

from collections.abc import Callable
from types import ModuleType

from ..import_hooks import when_imported
from .base import Host, Runtime
from .node_numbers import NodeNumbers
from .patches import Patches
from .threading.runtime import ThreadingRuntime


def load_on_demand(host: Host, add: Callable[[Runtime], None]) -> None:
    numbers = NodeNumbers()
    threading = ThreadingRuntime(host, numbers)

    def load_stackthreads(_: ModuleType) -> None:
        from .stackthreads.runtime import StackthreadsRuntime

        add(StackthreadsRuntime(host, numbers))

    def load_asyncio(_: ModuleType) -> None:
        from .asyncio.runtime import AsyncioRuntime

        add(AsyncioRuntime(host, threading))

    add(threading)
    Patches().on_import("asyncio", load_asyncio)
    when_imported("stackthreads.scheduler", load_stackthreads)
