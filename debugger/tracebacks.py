"""Tracebacks as the user should see them."""

from __future__ import annotations

from types import TracebackType

from .source.places import OWN_FOLDERS


def parts_of(error: BaseException) -> list[BaseException]:
    """The exception, its causes and its members, once each."""
    parts, seen = [error], {id(error)}
    for part in parts:
        members = part.exceptions if isinstance(part, BaseExceptionGroup) else ()
        for other in part.__cause__, part.__context__, *members:
            if other is not None and id(other) not in seen:
                seen.add(id(other))
                parts.append(other)
    return parts


def hide_own_frames(error: BaseException) -> None:
    """Take them out of the tracebacks of all its parts."""
    for part in parts_of(error):
        BaseException.with_traceback(part, _without_own_frames(part.__traceback__))


def _without_own_frames(entry: TracebackType | None) -> TracebackType | None:
    kept = []
    while entry is not None:
        if not entry.tb_frame.f_code.co_filename.startswith((*OWN_FOLDERS, "<frozen runpy>")):
            kept.append(entry)
        entry = entry.tb_next
    for outer in reversed(kept):
        entry = TracebackType(entry, outer.tb_frame, outer.tb_lasti, outer.tb_lineno)
    return entry
