"""Tracebacks as the user should see them."""

from __future__ import annotations

from traceback import TracebackException

from .source.places import OWN_FOLDERS


def format_error(error: BaseException) -> str:
    """The exception with its causes and members, less our own frames."""
    parts = [TracebackException.from_exception(error)]
    for part in parts:
        part.stack[:] = [frame for frame in part.stack if not frame.filename.startswith(OWN_FOLDERS)]
        parts += filter(None, (part.__cause__, part.__context__, *(part.exceptions or ())))
    return "".join(parts[0].format())
