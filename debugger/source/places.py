"""Telling the program's own code from the rest, and naming a place in it."""

from __future__ import annotations

import os
from collections.abc import Iterable
from functools import cache
from types import FrameType, FunctionType

from .files import is_installed

PACKAGE = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__)))) + os.sep
OWN_FOLDERS = tuple(f"{PACKAGE}{folder}{os.sep}" for folder in ("scheduler", "debugger", "ui"))
"""Frames of files in these folders are never shown."""
DEBUGGER_FOLDER = OWN_FOLDERS[1]


@cache
def is_program(filename: str) -> bool:
    """Whether a file is the user's: not Python's, not an installed library's and not ours."""
    if filename.startswith(PACKAGE + "samples" + os.sep):
        return True
    ours = filename.startswith((*OWN_FOLDERS, PACKAGE + "__init__.py", "<frozen "))
    return not ours and not is_installed(os.path.realpath(filename))


def is_debuggers_function(value: object) -> bool:
    return type(value) is FunctionType and value.__code__.co_filename.startswith(DEBUGGER_FOLDER)


def program_place(frames: Iterable[FrameType]) -> str:
    """The function, file and line of the first of these frames that is the program's; empty if none is."""
    for frame in frames:
        code = frame.f_code
        if is_program(code.co_filename):
            file = os.path.basename(code.co_filename)
            return f"in {short_name(code.co_qualname)} at {file}:{frame.f_lineno}"
    return ""


def short_name(qualified_name: str) -> str:
    return qualified_name.rpartition("<locals>.")[2]
