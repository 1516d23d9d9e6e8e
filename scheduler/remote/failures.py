"""Sending a thread's failure to another node. It always arrives, at worst as its text."""

from __future__ import annotations

from typing import Any

from ..errors import CannotCross, Killed, RemoteError
from ..exception_state import add_note, attributes_of, headline, safe_repr
from ..pid import Pid
from ..tracebacks import format_frames
from . import codec
from .exception_pickling import pickles_itself, reduce_exception

ORIGIN = "__stackthreads_origin__"
"""The attribute of a copied exception that holds the pid of the thread that raised it."""


class PortableError:
    """Pickles as a copy of `error`, with its traceback as a note. `pid` is the thread that raised it."""

    def __init__(self, error: BaseException, pid: Pid | None) -> None:
        self.error, self._pid = error, pid
        self._note = format_frames(
            error, "Remote traceback" + (f", from {pid} on node {pid.node}" if pid else "")
        )
        # The receiver takes the first of these that it can rebuild.
        self._attempts: list[Any] = []
        by_state = _Reduced(reduce_exception(error, lambda member: PortableError(member, pid)))
        for form in (error, by_state) if pickles_itself(type(error)) else (by_state,):
            try:
                body, references = codec.encode(form)
            except CannotCross:
                continue
            if references:  # they are counted as their message is written and read, so they must be in it
                self._attempts = [form]
            else:  # a body of its own can fail to be rebuilt without taking the message along
                self._attempts.append(body)

    def __reduce__(self) -> tuple[Any, ...]:
        error, cause = self.error, None
        if (killed := isinstance(error, Killed)) and error.__cause__ is not None:
            cause = PortableError(error.__cause__, None)
        substitute = Killed if killed else RemoteError
        return _rebuild, (self._attempts, substitute, headline(error), self._pid, self._note, cause)

    def __repr__(self) -> str:
        return safe_repr(self.error)


def portable(error: BaseException | None, pid: Pid | None) -> Any:
    """A value that always crosses, and arrives as `error`."""
    return None if error is None else PortableError(error, pid)


class _Reduced:
    def __init__(self, reduction: tuple[Any, ...]) -> None:
        self._reduction = reduction

    def __reduce__(self) -> tuple[Any, ...]:
        return self._reduction


def _rebuild(
    attempts: list[Any],
    substitute: type[BaseException],
    text: str,
    pid: Pid | None,
    note: str,
    cause: BaseException | None,
) -> BaseException:
    error = next(
        (copy for copy in map(_decoded, attempts) if isinstance(copy, BaseException)), substitute(text)
    )
    attributes_of(error).setdefault(ORIGIN, pid)
    if note:
        add_note(error, note)
    if cause is not None:
        vars(BaseException)["__cause__"].__set__(error, cause)
    return error


def _decoded(attempt: Any) -> Any:
    try:
        return codec.decode(attempt)
    except CannotCross:
        return None
