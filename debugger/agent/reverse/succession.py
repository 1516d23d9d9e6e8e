"""A new future: the program hands its descriptors to a *successor*, a copy that takes its place."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable

from ...boundary import descriptors, shared_memory
from ...boundary.recorder import Recorder
from ...records import CommandError
from ..server import Server

_MOST = 200
"""One message carries them all."""


class Succession:
    """Each public method is a request."""

    def __init__(self, server: Server, recorder: Recorder, succeed: Callable[[], None]) -> None:
        self._server, self._recorder, self._succeed = server, recorder, succeed

    def _descriptors(self) -> list[int]:
        own = self._server.connection.descriptors()
        return [number for number in descriptors.in_use() if number not in own]

    def list_descriptors(self) -> dict[int, bool]:
        """Of the program, with whether each is inheritable. Raises if it has what cannot be handed on."""
        assert self._recorder.main is not None
        numbers = self._descriptors()
        for has, words in (
            (self._recorder.held, self._recorder.held),
            (len(sys._current_frames()) > 1, "other OS threads"),
            (_has_children(), "a child process"),
            (shared_memory.shared_maps(but=self._recorder.main.memory), "shared memory"),
            (len(numbers) > _MOST, "too many open files"),
        ):
            if has:
                raise CommandError(f"the program has {words}, which a new future could not take over")
        return {number: os.get_inheritable(number) for number in numbers}

    def check_successor(self, offered: dict[int, bool]) -> list[int]:
        """In the successor. Returns the descriptors that it needs."""
        if self._recorder.held:
            raise CommandError(f"a new future could not take over {self._recorder.held}")
        needed = self._descriptors()
        if not offered.keys() >= set(needed):
            raise CommandError("the program went on to close a file or socket that is open here")
        return needed

    def send_descriptors(self, numbers: list[int]) -> None:
        self._server.connection.send_descriptors(numbers)

    def take_descriptors(self, inheritable: dict[int, bool]) -> None:
        received = self._server.connection.receive_descriptors(len(inheritable))
        for source, number in zip(received, inheritable, strict=True):
            os.dup2(source, number, inheritable[number])
            os.close(source)
        self._recorder.is_replaying = False
        self._succeed()


def _has_children() -> bool:
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    except AttributeError:  # macOS, before Python 3.13
        return "subprocess" in sys.modules or "multiprocessing" in sys.modules
    return True
