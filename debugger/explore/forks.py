"""Calling a function in a copy of this process, so that nothing the program does there outlasts it."""

from __future__ import annotations

import gc
import os
import pickle
import select
import signal
import sys
import warnings
from collections.abc import Callable
from math import inf
from time import monotonic
from traceback import format_exc
from typing import Generic, NoReturn, Self, TextIO, TypeVar

from ..runtimes.choices import CannotExplore

T = TypeVar("T")

_answer_pipe = -1


class Crashed(Exception):
    """The process ended without a result. The text says how."""


class Fork(Generic[T]):
    """A child that calls `function`, with no input and its output thrown away. Leaving `with` ends it."""

    def __init__(self, function: Callable[[], T]) -> None:
        reader, writer = os.pipe()
        for stream in sys.stdout, sys.stderr:
            stream.flush()
        # Ctrl-C must not reach the child while it still has the parent's handler and frames.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)  # of pytest-xdist's OS thread, say
            self.pid = os.fork()
        if self.pid == 0:
            try:
                os.close(reader)
                _serve(function, writer)
            finally:
                os._exit(0)
        os.close(writer)
        self._reaped = False
        self._pipe = open(reader, "rb")  # noqa: SIM115 (closed by __exit__)
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self.close()

    def close(self) -> None:
        self._pipe.close()
        if not self._reaped:
            self._reaped = True
            os.kill(self.pid, signal.SIGKILL)
            os.waitpid(self.pid, 0)

    def fileno(self) -> int:
        return self._pipe.fileno()

    def result(self, deadline: float = inf) -> T:
        """Wait for the function's value. Raises TimeoutError at `deadline`, a time of `monotonic`."""
        if deadline != inf and not select.select([self], [], [], max(deadline - monotonic(), 0))[0]:
            raise TimeoutError
        value: T
        try:
            value, error = pickle.load(self._pipe)
        except (EOFError, pickle.UnpicklingError):
            code = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
            self._reaped = True
            if code == 0:
                raise CannotExplore("the program ends its process with os._exit or os.exec") from None
            how = f"exited with status {code}" if code >= 0 else f"was ended by signal {-code}"
            raise Crashed(f"The program's process {how} in the middle of a run.") from None
        if error is not None:
            raise error
        return value


def in_fork(function: Callable[[], T], deadline: float = inf) -> T:
    with Fork(function) as child:
        return child.result(deadline)


def send_output_to(descriptor: int) -> TextIO:
    for number in 1, 2:
        os.dup2(descriptor, number)
    sys.stdout = sys.stderr = open(1, "w", encoding="utf-8", errors="replace", closefd=False)  # noqa: SIM115
    return sys.stdout


def answer_pipe() -> int:
    """In a fork, the descriptor on which its parent waits."""
    return _answer_pipe


def leave(error: Exception) -> NoReturn:
    """End this fork at once, where no `except` or `finally` can act, and have its `result` raise `error`."""
    try:
        os.write(_answer_pipe, pickle.dumps((None, error)))
    finally:
        os._exit(1)


def _serve(function: Callable[[], object], writer: int) -> None:
    global _answer_pipe
    _answer_pipe = writer
    gc.freeze()  # or each collection would walk, and so copy, all that the parent holds
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
    null = os.open(os.devnull, os.O_RDWR)
    os.dup2(null, 0)
    send_output_to(null)
    answer: tuple[object, Exception | None]
    try:
        answer = function(), None
    except (Crashed, CannotExplore) as error:
        answer = None, error
    except BaseException:
        answer = None, RuntimeError(f"the search itself failed:\n{format_exc()}")
    with open(writer, "wb") as pipe:
        pickle.dump(answer, pipe)
