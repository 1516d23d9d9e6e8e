"""What a policy is."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol

from ...runtimes.choices import C, ControlledRun


class SearchPolicy(Protocol):
    def choose(self, run: ControlledRun[C], choices: Sequence[C]) -> int:
        """Pick one of two or more choices. `run` answers questions about them."""
