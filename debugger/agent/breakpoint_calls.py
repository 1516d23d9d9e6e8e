"""The program's own ways of asking for a debugger: `breakpoint()`, and pdb's `set_trace`."""

from __future__ import annotations

import sys
from collections.abc import Callable
from types import ModuleType

from ..runtimes.patches import Patches


def redirect(stop: Callable[[str], None], patches: Patches) -> None:
    def breakpointhook(*args: object, **named: object) -> None:
        if sys.modules["os"].environ.get("PYTHONBREAKPOINT") != "0":
            stop("breakpoint() was called.")

    def set_trace(*args: object, header: object = None, **named: object) -> None:
        stop("pdb.set_trace() was called." + ("" if header is None else f" {header}"))

    async def set_trace_async(*args: object, **named: object) -> None:
        set_trace(*args, **named)

    def take_over(pdb: ModuleType) -> None:
        # pytest and ipdb have functions of their own, which end in the method.
        for owner in pdb, pdb.Pdb:
            patches.set(owner, "set_trace", set_trace)
            if hasattr(owner, "set_trace_async"):
                patches.set(owner, "set_trace_async", set_trace_async)

    patches.set(sys.modules["sys"], "breakpointhook", breakpointhook)
    patches.on_import("pdb", take_over)
