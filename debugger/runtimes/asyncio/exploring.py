"""asyncio and the OS threads around it, as the search finds them."""

from __future__ import annotations

from typing import Any

from ..choices import Conditions, ControlledRun, Decide, Explorable, Purpose, Verdict
from .simulation.errors import VERDICTS, OutOfTurns


class ExplorableAsyncio(Explorable):
    entry_point = "asyncio.run()"
    advice = "asyncio runs callbacks in a fixed order. Other orders need timers, connections or OS threads."
    favoured = ("sparse", "sparse", "laggard") * 3 + ("sparse",)
    """Nearly every turn can be late, so a policy that takes each choice often would make all of them late."""
    faults = {"reset": "a connection is reset", "split": "a read gives fewer bytes"}

    _run_class: Any = None

    def prepare(self) -> None:
        from .simulation.endless import endless_spins

        self._load()
        endless_spins.forget()  # those of an earlier search

    def _load(self) -> None:
        """Only now is asyncio imported, which a replay of another runtime's program should not do."""
        if self._run_class is None:
            from .simulation import patches
            from .simulation.run import AsyncioRun

            patches.install()
            self._run_class = AsyncioRun

    def attach(self, conditions: Conditions, decide: Decide, purpose: Purpose) -> ControlledRun[Any]:
        self._load()
        run: ControlledRun[Any] = self._run_class(conditions, decide, purpose)
        return run

    def verdict(self, error: BaseException) -> Verdict | None:
        if not isinstance(error, VERDICTS):
            return None
        return "step limit" if isinstance(error, OutOfTurns) else "deadlock"


RUNTIME = ExplorableAsyncio()
