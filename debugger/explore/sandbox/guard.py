"""Stopping a run before an effect that would leave the search, and naming the line."""

from __future__ import annotations

import gc
import logging
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from itertools import takewhile
from traceback import walk_stack, walk_tb
from types import CoroutineType, FrameType, SimpleNamespace
from typing import Any, NoReturn

from ...boundary.effects import EVENTS, effect_of, is_within
from ...runtimes.choices import CannotExplore
from ...source.places import program_place
from ..forks import leave
from .limits import Limits

_CHANGES_PROCESS = frozenset({"os.chdir", "os.putenv", "os.unsetenv"})
_WATCHED = _CHANGES_PROCESS | frozenset(EVENTS)


class Guard:
    """Its audit hook lasts as long as the process, and acts between `begin` and `end`."""

    def __init__(self, limits: Limits, allow_effects: bool) -> None:
        self.changed_process = False
        """Whether the last run changed the environment or the working folder."""
        self.has_fixed_address = False
        """Whether a run has listened where a run in another process might too."""
        self.kernel_watches = False
        self._limits = limits
        self._allow_effects = allow_effects
        self._on = False
        self._servers: list[Any] = []
        self._started_at = ""

        def hook(event: str, args: tuple[Any, ...]) -> None:
            if event in _WATCHED and self._on:
                self._notice(event, args)

        sys.addaudithook(hook)

    def begin(self) -> None:
        self._on, self.changed_process = True, False

    def end(self) -> None:
        self._on = False
        self._servers.clear()

    def _notice(self, event: str, args: tuple[Any, ...]) -> None:
        if event in _CHANGES_PROCESS:
            self.changed_process = True
        if self._allow_effects or (effect := effect_of(event, args)) is None:
            return
        caller = sys._getframe(2)
        if caller.f_globals is vars(sys.modules[Limits.__module__]):
            return  # its own probe of a port
        if effect.kind == "process":
            self._started_at = _place(caller)
        elif effect.kind == "listen" and not effect.paths:
            self._servers.append(args[0])
            self.has_fixed_address |= not isinstance(effect.address, tuple) or effect.address[1] != 0
        elif effect.kind == "network":
            while self._servers:  # a port is known only once `bind` has returned
                with suppress(OSError, TypeError, IndexError):
                    self._limits.own_port(self._servers.pop().getsockname()[1])
        if event == "open" and args[1] is None and self.kernel_watches:
            return  # the event of `os.open` leaves out `dir_fd`, so only the kernel knows the path
        if not self._limits.allows(effect):
            _stop(str(effect), _place(caller))

    def stop_at_syscall(self, effect: str, os_thread: int | None, frame: FrameType | None) -> NoReturn:
        """`os_thread` is the kernel's id for it; None if a child process made the call."""
        if os_thread is None:
            _stop(f"{effect}, through a process that it started", self._started_at or _place(frame))
        for other in threading.enumerate():
            if other.native_id == os_thread and other is not threading.main_thread():
                _stop(effect, _place(sys._current_frames().get(other.ident or 0)))
        # If the refusal raised an exception, Python handles the signal only where that is caught.
        raised = reversed(list(walk_tb(sys.exc_info()[2])))
        lines: Any = (SimpleNamespace(f_code=each.f_code, f_lineno=line) for each, line in raised)
        _stop(effect, program_place(lines) or _place(frame))

    def stop_at_send(self, peer: str, frame: FrameType | None) -> None:
        if self._on:
            _stop(f"send to {peer}, on a connection that is older than the run", _place(frame))


def _stop(effect: str, place: str) -> NoReturn:
    leave(
        CannotExplore(
            f"the program would {effect}{place and f', {place}'}, and was stopped before it did. A search "
            "repeats a run many times, so by default a run may only write in the folder of `tempfile`, and "
            "reach servers of its own. To permit more, one run at a time, add --allow-effects "
            "(allow_effects=True in a test)"
        )
    )


def _place(frame: FrameType | None) -> str:
    """The program's line. If a library acts in a task or OS thread of its own, the line that awaits it."""
    stack = [outer for outer, _ in walk_stack(frame)]
    if place := program_place(takewhile(lambda outer: outer.f_code.co_qualname != "Handle._run", stack)):
        return place
    chains = [list(_awaited(each)) for each in gc.get_objects() if type(each) is CoroutineType]
    places = (program_place(reversed(chain)) for chain in sorted(chains, key=len, reverse=True))
    return next((f"while it waited {place}" for place in places if place), program_place(stack))


def _awaited(coroutine: Any) -> Iterator[FrameType]:
    while getattr(coroutine, "cr_frame", None) is not None:
        yield coroutine.cr_frame
        coroutine = coroutine.cr_await


def discard_logs(root: str) -> None:
    """Have `logging` write to the null device in place of any file outside `root`."""
    handler_class: Any = logging.FileHandler
    create, open_file = handler_class.__init__, handler_class._open

    def redirect(handler: logging.FileHandler) -> None:
        if not is_within(os.path.realpath(handler.baseFilename), [root]):
            handler.baseFilename = os.devnull  # which the rotating handlers know not to rotate

    def create_redirected(handler: logging.FileHandler, *args: Any, **options: Any) -> None:
        create(handler, *args, **options)
        redirect(handler)

    def open_redirected(handler: logging.FileHandler) -> Any:
        redirect(handler)
        return open_file(handler)

    handler_class.__init__, handler_class._open = create_redirected, open_redirected
