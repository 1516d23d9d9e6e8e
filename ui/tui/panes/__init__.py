"""The panes, one a file."""

from __future__ import annotations

from typing import Any

from .base import Pane
from .breakpoints import BreakpointsPane
from .frames import FramesPane
from .nodes import NodesPane
from .output import OutputPane
from .source import SourcePane
from .threads import ThreadsPane
from .timeline import TimelinePane
from .variables import VariablesPane
from .waits import WaitsPane

PANES: tuple[type[Pane[Any]], ...] = (
    SourcePane,
    VariablesPane,
    FramesPane,
    BreakpointsPane,
    NodesPane,
    TimelinePane,
    WaitsPane,
    ThreadsPane,
    OutputPane,
)
"""In the order of the Tab key, and of the digits that choose them."""
