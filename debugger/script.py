"""Running a program as `python` would, inside this process."""

from __future__ import annotations

import os
import runpy
import sys
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from types import CodeType, FunctionType, ModuleType
from typing import TYPE_CHECKING

from .source.files import find_module

if TYPE_CHECKING:
    from .program import Program

PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__))) + os.sep
OWN_FOLDERS = tuple(f"{PACKAGE}{folder}{os.sep}" for folder in ("scheduler", "debugger", "ui"))
"""Frames of files in these folders are never shown."""

HASH_SEED = "0"
"""The PYTHONHASHSEED of a program that is debugged, explored or replayed, so that set order repeats."""


class ProgramError(Exception):
    """The program cannot be started. The text is for the user."""


def compile_script(path: str) -> CodeType:
    try:
        with open(path, "rb") as file:
            return compile(file.read(), os.path.abspath(path), "exec", dont_inherit=True)
    except OSError as error:
        raise ProgramError(f"cannot read {path}: {error.strerror}") from None
    except SyntaxError as error:
        place = f"{path}:{error.lineno}" if error.lineno else path
        text = f"\n    {error.text.strip()}" if error.text else ""
        raise ProgramError(f"{place}: {type(error).__name__}: {error.msg}{text}") from None
    except (ValueError, RecursionError, MemoryError) as error:
        raise ProgramError(f"cannot compile {path}: {error}") from None


def folder_of(code: CodeType) -> str:
    """Where a script's imports look first."""
    return os.path.dirname(os.path.realpath(code.co_filename))


def execute(code: CodeType, args: Sequence[str], folder: str) -> None:
    """Run compiled code as a new `__main__`, with `folder` first on the path."""
    module = sys.modules["__main__"] = ModuleType("__main__")
    module.__file__ = code.co_filename
    sys.argv[:] = [code.co_filename, *args]
    if sys.path[:1] != [folder]:
        sys.path.insert(0, folder)
    exec(code, vars(module))


def prepare(program: Program) -> Callable[[], None]:
    """Raises ProgramError, or returns what runs the program under its overrides or its recorded schedule."""
    # In a function, the script's code can be exchanged like any other: see `agent/tripwires.py`.
    script = None if program.module else FunctionType(compile_script(program.target), globals())
    if program.module and find_module(program.target, os.getcwd()) is None:
        raise ProgramError(f"there is no module named {program.target}")
    imposed: AbstractContextManager[None]
    if program.replay is None:
        from ..scheduler.settings import Overrides, overriding

        imposed = overriding(
            Overrides(program.nodes, program.transport, program.seed, None, program.real_waits)
        )
    else:
        from .explore.replay import replaying
        from .explore.schedule import load

        imposed = replaying(load(program.replay))

    def run() -> None:
        with imposed:
            if script is not None:
                execute(script.__code__, program.args, folder_of(script.__code__))
            else:
                sys.argv[:] = [program.target, *program.args]
                sys.path.insert(0, os.getcwd())
                runpy.run_module(program.target, run_name="__main__", alter_sys=True)

    return run


def report_failure(error: BaseException) -> int:
    """Print an uncaught exception as `python` would, less our own frames. Returns the exit code."""
    if isinstance(error, SystemExit):
        if error.code is None or isinstance(error.code, int):
            return error.code or 0
        print(error.code, file=sys.stderr)
        return 1
    from ..scheduler.tracebacks import summarise

    sys.stderr.writelines(summarise(error, (*OWN_FOLDERS, "<frozen runpy>")).format())
    return 130 if isinstance(error, KeyboardInterrupt) else 1
