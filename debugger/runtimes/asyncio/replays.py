"""Debugging a replay, in which the program waits in the simulation and not in the kernel."""

from __future__ import annotations

from collections.abc import Callable
from types import FrameType
from typing import Any

from ...import_hooks import when_imported
from ..base import Host, RuntimeEvent
from ..patches import Patches
from ..threading.runtime import ThreadingRuntime
from ..threading.waits import Blocker


def observe_replays(host: Host, threading: ThreadingRuntime, patches: Patches) -> None:
    def block(
        target: Any, purpose: str, seconds: float | None, wait: Callable[[], bool], caller: FrameType
    ) -> bool:
        gate = Blocker(target, purpose, lambda _: wait(), lambda: True, simulated_for=caller)
        if purpose == "lock":
            gate = gate._replace(hold=lambda: threading.locks.hold(target))
        return threading.blocking.block(gate, seconds)

    def stand_still(words: str, spinner: int | None) -> None:
        node = None if spinner is None else threading.os_nodes.by_ident.get(spinner)
        thread = (node and node.running) or threading.deadlocks.main_thread()
        host.report(RuntimeEvent("deadlock", thread.node, thread, step_text=words))

    def logged(error: Exception) -> None:
        node = host.running_node() or threading.os_nodes.main
        host.report(RuntimeEvent("fatal", node, error=error, step_text="asyncio only logs it"))

    def patch(observer: Any) -> None:
        patches.set(observer, "block", block)
        patches.set(observer, "stand_still", stand_still)
        patches.set(observer, "logged", logged)
        patches.set(observer, "unrecorded", host.unrecorded)
        patches.set(observer, "is_debuggers_call", host.in_agent)

    when_imported(f"{__package__}.simulation.observer", patch)
