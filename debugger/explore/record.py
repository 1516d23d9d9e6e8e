"""Following a run decision by decision: the one checksum that both recording and replay compute."""

from __future__ import annotations

import random
import zlib
from collections.abc import Sequence

from ...scheduler import settings, view
from ...scheduler.choices import Chooser, Option
from ...scheduler.kernel.node import Node
from ...scheduler.remote.message import Message
from .schedule import CHECK_DIGITS, stride

Identity = tuple[str, int, int, int]


def identity(option: Option) -> Identity:
    """Names an option in a way that holds from run to run, and through edits that change no event."""
    kind, index, subject = option
    if isinstance(subject, Message):
        return subject.kind, index, subject.source, subject.number
    if subject is not None:
        return kind, index, subject.id, 0
    node = node_at(index) if kind == "run" else None
    return kind, index, top.id if node and (top := view.top(node)) else 0, 0


def node_at(index: int) -> Node | None:
    """A live node of the present run. None at its first decision, which no node makes."""
    running = view.running_node()
    return running and running.transport.nodes.get(index)


def checksum(before: int, options: Sequence[Option]) -> int:
    return zlib.crc32(repr([identity(option) for option in options]).encode(), before)


def digits(value: int) -> str:
    return f"{value:08x}"[:CHECK_DIGITS]


def checks(sums: Sequence[int]) -> str:
    """What a schedule file keeps of the checksums after each decision."""
    gap = stride(len(sums))
    return "".join(digits(sums[min(start + gap, len(sums)) - 1]) for start in range(0, len(sums), gap))


def imposing(chooser: Chooser, nodes: int | None, random_seed: int) -> settings.overriding:
    """Seed `random`, and make every `run` in the block a run of `sim` under `chooser`, with no real waits."""
    random.seed(random_seed)
    outer = settings.current
    return settings.overriding(settings.Overrides(nodes, "sim", outer.seed, chooser, False, outer.spares))
