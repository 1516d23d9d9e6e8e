"""A backtrace as a list for the screen or an editor: its frames, a heading before those of each related
exception, and then where the thread and its ancestors were started."""

from __future__ import annotations

from ..debugger.records import Backtrace, Chained, Origin


def row_count(trace: Backtrace) -> int:
    return trace.total + len(trace.chain) + len(trace.origins)


def row_of(trace: Backtrace, frame: int) -> int:
    return frame + sum(heading.first <= frame for heading in trace.chain)


def frames_above(trace: Backtrace, row: int) -> int:
    headings = sum(heading.first + earlier < row for earlier, heading in enumerate(trace.chain))
    return min(row - headings, trace.total)


def at_row(trace: Backtrace, row: int) -> int | Chained | Origin:
    """A frame is given by its number, for it may lie outside the page that was fetched."""
    frame = frames_above(trace, row)
    if frame == trace.total:
        return trace.origins[row - trace.total - len(trace.chain)]
    return frame if row == row_of(trace, frame) else trace.chain[row - frame]
