"""Running a program as `python` would, inside this process."""

from __future__ import annotations

import builtins
import os
import signal
import sys
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial
from importlib.machinery import PathFinder
from types import CodeType, FunctionType, ModuleType
from typing import Any

from .import_hooks import when_imported
from .messages import decode
from .program import Program
from .source.files import find_module, is_installed
from .tracebacks import hide_own_frames

_importlib: Any = sys.modules["_frozen_importlib"]
_importlib_external: Any = sys.modules["_frozen_importlib_external"]


class ProgramError(Exception):
    """The program cannot be started. The text is for the user."""


class InterruptedExit(int):
    """The exit code after an uncaught KeyboardInterrupt, with which Python dies of SIGINT."""


def compile_script(path: str) -> CodeType:
    """Compile a script, which may be inside a zip archive."""
    try:
        # On 3.11 the agent hears of new code through the program's `compile`.
        return builtins.compile(_read(path), _absolute(path), "exec", dont_inherit=True)
    except OSError as error:
        raise ProgramError(f"cannot read {path}: {error.strerror}") from None
    except SyntaxError as error:
        place = f"{path}:{error.lineno}" if error.lineno else path
        text = f"\n    {error.text.strip()}" if error.text else ""
        raise ProgramError(f"{place}: {type(error).__name__}: {error.msg}{text}") from None
    except (ValueError, RecursionError, MemoryError) as error:
        raise ProgramError(f"cannot compile {path}: {error}") from None


def _read(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read()
    except NotADirectoryError:
        if (spec := PathFinder.find_spec("__main__", [os.path.dirname(path)])) is None:
            raise
        loader: Any = spec.loader
        return bytes(loader.get_data(path))


def _absolute(path: str) -> str:
    """Python leaves `.` and `..` in the path of a script."""
    return os.getcwd() if path == "." else path if os.path.isabs(path) else os.path.join(os.getcwd(), path)


def folder_of(code: CodeType) -> str:
    """Where a script's imports look first."""
    return os.path.dirname(os.path.realpath(code.co_filename))


def execute(code: CodeType, args: Sequence[str], folder: str, name: str | None = None) -> None:
    """Run compiled code as a new `__main__`, with `folder` first on the path and `name` first in argv."""
    namespace = _begin([name or code.co_filename, *args], folder)
    namespace["__file__"] = code.co_filename
    namespace["__loader__"] = _importlib_external.SourceFileLoader("__main__", code.co_filename)
    if sys.version_info < (3, 15):
        namespace["__cached__"] = None
    exec(code, namespace)


def _begin(argv: list[str], folder: str) -> dict[str, Any]:
    module = sys.modules["__main__"] = ModuleType("__main__")
    module.__loader__ = _importlib.BuiltinImporter
    if sys.version_info < (3, 14):
        module.__annotations__ = {}
    vars(module)["__builtins__"] = builtins
    sys.argv[:] = argv
    if not sys.flags.safe_path and sys.path[:1] != [folder]:
        sys.path.insert(0, folder)
    return vars(module)


def _run_module(name: str, argv: list[str], folder: str) -> None:
    """What Python itself does for `-m`, and for a folder or zip archive, whose name is `__main__`."""
    _begin(argv, folder)
    if name == "__main__" and sys.flags.safe_path:
        sys.path.insert(0, folder)
    builtins.__import__("runpy")._run_module_as_main(name, name != "__main__")


def prepare(program: Program) -> Callable[[], None]:
    """Raises ProgramError, or returns what runs the program under its overrides or its recorded schedule."""
    start = _starter(program)
    imposed: AbstractContextManager[None] = nullcontext()
    if program.replay is not None:
        from .explore.replay import replaying
        from .explore.schedule import load

        imposed = replaying(load(program.replay))
    else:
        when_imported("stackthreads.scheduler", partial(_override, program))
        # Without `--seed` too, so that going back over the import draws the same numbers.
        _seed_random(os.urandom(32) if program.seed is None else program.seed)

    def run() -> None:
        sys.orig_argv[1:] = [*["-m"] * program.module, program.target, *program.args]
        with imposed:
            start()

    return run


def _starter(program: Program) -> Callable[[], None]:
    target, args = program.target, program.args
    if program.module:
        if find_module(target, os.getcwd()) is None:
            raise ProgramError(f"there is no module named {target}")
        return partial(_run_module, target, ["-m", *args], os.getcwd())
    if PathFinder.find_spec("__main__", [_absolute(target)]) is not None:
        return partial(_run_module, "__main__", [target, *args], _absolute(target))
    # In a function, the script's code can be exchanged like any other: see `agent/tracing/py311/`.
    script = FunctionType(compile_script(target), {"__builtins__": builtins})
    return lambda: execute(script.__code__, args, folder_of(script.__code__), target)


def _override(program: Program, scheduler: ModuleType) -> None:
    from .runtimes.stackthreads.launching import impose_overrides

    impose_overrides(program)


def _seed_random(seed: int | bytes) -> None:
    """Seed `random` when it is imported, unless in a forked child, or it is the program's own file."""
    seeds = [seed]
    os.register_at_fork(after_in_child=seeds.clear)

    def apply(module: ModuleType) -> None:
        if seeds and is_installed(os.path.realpath(module.__file__ or "")):
            module.seed(seed)

    when_imported("random", apply)


def run_free(encoded: str, args: Sequence[str]) -> Any:
    """`stdb run`, in the interpreter that `ui/run.py` has started. Returns the exit code."""
    try:
        run = prepare(replace(decode(bytes.fromhex(encoded)), args=tuple(args)))
    except ProgramError as error:
        from .text import printable

        print(f"stdb: {printable(str(error))}", file=sys.stderr)
        return 2
    try:
        run()
    except BaseException as error:
        return report_failure(error)
    return 0


def report_failure(error: BaseException) -> Any:
    """Pass an uncaught exception to `sys.excepthook`, less our own frames. Returns the exit code."""
    if isinstance(error, SystemExit):
        return error.code
    hide_own_frames(error)
    sys.last_type, sys.last_value, sys.last_traceback = type(error), error, error.__traceback__
    if sys.version_info >= (3, 12):
        sys.last_exc = error
    try:
        sys.excepthook(type(error), error, error.__traceback__)
    except SystemExit as ending:
        return ending.code
    except BaseException as second:
        if second.__context__ is error:
            object.__setattr__(second, "__context__", None)
        hide_own_frames(second)
        for title, failure in ("Error in sys.excepthook:", second), ("\nOriginal exception was:", error):
            print(title, file=sys.stderr)
            sys.__excepthook__(type(failure), failure, failure.__traceback__)
    return InterruptedExit(128 + signal.SIGINT) if type(error) is KeyboardInterrupt else 1
