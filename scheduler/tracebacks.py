"""Tracebacks without the runtime's own frames."""

from __future__ import annotations

import os
import sys
from types import TracebackType
from typing import TYPE_CHECKING

from .exception_state import headline, traceback_of
from .pid import Pid

if TYPE_CHECKING:
    from traceback import TracebackException

_FOLDER = os.path.dirname(__file__) + os.sep


def in_runtime(filename: str) -> bool:
    return filename.startswith(_FOLDER)


def drop_runtime_frames(error: BaseException) -> None:
    entries, entry = [], traceback_of(error)
    while entry is not None:
        entries.append(entry)
        entry = entry.tb_next
    for kept in reversed(entries):
        if not in_runtime(kept.tb_frame.f_code.co_filename):
            entry = TracebackType(entry, kept.tb_frame, kept.tb_lasti, kept.tb_lineno)
    BaseException.with_traceback(error, entry)


def summarise(error: BaseException, hidden: tuple[str, ...] = (_FOLDER,)) -> TracebackException:
    """The exception, its causes and its members, less the frames of files that start with `hidden`."""
    from traceback import TracebackException  # it would add a tenth to the import of every program

    summary = TracebackException(type(error), error, traceback_of(error))
    pending = [summary]
    while pending:
        part = pending.pop()
        part.stack[:] = [frame for frame in part.stack if not frame.filename.startswith(hidden)]
        pending += [other for other in (part.__cause__, part.__context__, *(part.exceptions or ())) if other]
    return summary


def format_error(error: BaseException, notes: bool = True) -> str:
    """What Python would print, less the runtime's frames."""
    try:
        summary = summarise(error)
        if not notes:
            summary.__notes__ = []
        return "".join(summary.format())
    except Exception:  # `traceback` asks the exception for attributes, and its class may raise
        from traceback import extract_tb, format_list

        frames = [frame for frame in extract_tb(traceback_of(error)) if not in_runtime(frame.filename)]
        return f"Traceback (most recent call last):\n{''.join(format_list(frames))}{headline(error)}\n"


def format_frames(error: BaseException, title: str) -> str:
    """Where an exception was raised, under a title; empty if it never was, or only by the runtime."""
    traceback = traceback_of(error)
    while traceback is not None and in_runtime(traceback.tb_frame.f_code.co_filename):
        traceback = traceback.tb_next
    if traceback is None:
        return ""
    return f"{title}:\n" + "".join(f"  {line}\n" for line in format_error(error, False).splitlines()).rstrip()


def report_unheard(pid: Pid, failure: BaseException) -> None:
    """A failure has killed the last of a group of linked threads, and nobody was watching."""
    print(
        f"{pid} was killed by the failure of a linked thread:",
        format_error(failure),
        sep="\n",
        end="",
        file=sys.stderr,
    )
