"""A reason to stop, before it has been made into a `Stop` record."""

from __future__ import annotations

from dataclasses import dataclass, field
from types import FrameType
from typing import Any

from ...protocol import Motion
from ...records import MessageInfo, Reason
from ...runtimes.base import ThreadView
from ..inspection.frames import ShownFrame
from ..tracing.codemap import Site


@dataclass(slots=True)
class PendingStop:
    reason: Reason
    text: str
    thread: ThreadView | None = None
    """None means the thread that is running, if any."""
    site: Site | None = None
    """The statement that is about to run in `frame`."""
    frame: FrameType | None = None
    frames: list[ShownFrame] | None = None
    """What to show in place of the thread's own frames."""
    pid: str | None = None
    """Of a thread that has no record any more."""
    message: MessageInfo | None = None
    fields: dict[str, Any] = field(default_factory=dict)
    """More fields of the `Stop`."""
    offered: dict[str, Any] = field(default_factory=dict)
    """The names that a catchpoint offers to expressions."""
    raised_in: str | None = None
    handoff: Motion | None = None
    """This is no stop: the agents of other nodes are to take up this motion."""
