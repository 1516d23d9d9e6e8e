"""Tracebacks without the runtime's own frames."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from traceback import TracebackException

_FOLDER = os.path.dirname(__file__) + os.sep


def in_runtime(filename: str) -> bool:
    return filename.startswith(_FOLDER)


def summarise(error: BaseException, hidden: tuple[str, ...] = (_FOLDER,)) -> TracebackException:
    """The exception, its causes and its members, less the frames of files that start with `hidden`."""
    from traceback import TracebackException  # it would add a tenth to the import of every program

    summary = TracebackException.from_exception(error)
    pending = [summary]
    while pending:
        part = pending.pop()
        part.stack[:] = [frame for frame in part.stack if not frame.filename.startswith(hidden)]
        pending += [other for other in (part.__cause__, part.__context__, *(part.exceptions or ())) if other]
    return summary


def format_frames(error: BaseException, title: str) -> str:
    """Where an exception was raised, under a title; empty if it never was."""
    summary = summarise(error)
    if not summary.stack:
        return ""
    summary.__notes__ = []
    return f"{title}:\n" + "".join(f"  {line}\n" for line in "".join(summary.format()).splitlines()).rstrip()
