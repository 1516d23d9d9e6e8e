"""Following a run decision by decision: the one checksum that both recording and replay compute."""

from __future__ import annotations

import zlib
from collections.abc import Sequence

from ..runtimes.choices import C, ControlledRun
from .schedule import CHECK_DIGITS, stride


def checksum(before: int, run: ControlledRun[C], choices: Sequence[C]) -> int:
    return zlib.crc32(repr([run.identity(choice) for choice in choices]).encode(), before)


def digits(value: int) -> str:
    return f"{value:08x}"[:CHECK_DIGITS]


def checks(sums: Sequence[int]) -> str:
    """What a schedule file keeps of the checksums after each decision."""
    gap = stride(len(sums))
    return "".join(digits(sums[min(start + gap, len(sums)) - 1]) for start in range(0, len(sums), gap))
