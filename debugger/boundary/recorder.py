"""The function that takes a recorded call's place: it writes to the record or, in a copy, reads from it."""

from __future__ import annotations

import os
import sys
from _thread import get_ident
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from itertools import cycle, pairwise
from sys import _getframe
from typing import Any, NoReturn, Protocol
from zlib import crc32

from ..runtimes.frames import outward
from ..runtimes.patches import hide_frame
from . import descriptors
from .call_kinds import SECONDS, Arguments, Keywords, Kind, descriptor_of, put_together, take_apart
from .handlers import is_from_handler
from .record import Entry, RingTape, Tape, before_float

_CALLS_IN_EPOCH = 8
_GAP, _PAUSE, _SOURCE = range(3)
"""In place of a call: why a copy cannot pass here; the length of a stop; a file that was imported."""
_OWN_BUILTINS = _getframe().f_builtins
_IMPORTER = vars(sys.modules["_frozen_importlib_external"])
_IN_THE_PAST = "the world outside cannot be reached from the past"


class Historian(Protocol):
    """What the recorder needs of the agent."""

    def is_repeated(self) -> bool:
        """Whether the code that the agent is running is a part of the history."""

    def where(self) -> str:
        """The program's present line, as in " at bank.py:9"."""

    def begin_epoch(self) -> None:
        """Many calls have been made. Here is a point that a copy can find again."""

    def pause(self, seconds: float) -> None:
        """In a copy: the program stood still here for this long."""

    def give_up(self, text: str) -> NoReturn:
        """In a copy: it cannot go on."""


class Owned(Protocol):
    owner: int | None


class Recorder:
    """`agent.owner` is the OS thread in which the agent is at work."""

    def __init__(self, agent: Owned, historian: Historian) -> None:
        self._agent, self._historian = agent, historian
        self.main: RingTape | None = None
        self.tapes: dict[int, Tape] = {}
        """By OS thread. The calls of one that has none are not recorded."""
        self.is_replaying = False
        self.held = ""
        """Something of the program's that this process has, and a copy would not; or the other way round."""
        self.opened: set[int] | None = None
        """In a copy that is to give up at the first effect: the descriptors that it has opened since."""
        self.obstacle = ""
        self.readings: dict[str, list[Any]] = {}
        """The last of each clock, if it has been read."""
        self._beats = cycle([False] * (_CALLS_IN_EPOCH - 1) + [True])

    def start(self) -> None:
        self.main = self.tapes[get_ident()] = RingTape()

    def stop(self) -> None:
        self.tapes.clear()
        self.main, self.is_replaying = None, False

    def is_on_main_tape(self) -> bool:
        """Whether what this OS thread does now will be done again, in this order, by a copy."""
        return self.main is None or self.tapes.get(get_ident()) is self.main

    def is_inside_call(self) -> bool:
        """Whether the program's code is running beneath a recorded call, which no copy could complete."""
        frames = [frame.f_code for frame in outward(_getframe())]
        return any(
            outer.co_name == "call" and outer.co_filename == __file__ and inner is not Recorder._beat.__code__
            for inner, outer in pairwise(frames)
        )

    @contextmanager
    def using(self, tape: Tape | None) -> Iterator[None]:
        """Have this OS thread use another tape for a while, or none."""
        before = self.tapes.pop(ident := get_ident(), None)
        if tape is not None:
            self.tapes[ident] = tape
        try:
            yield
        finally:
            self.tapes.pop(ident, None)
            if before is not None and self.main is not None:
                self.tapes[ident] = before

    def tape(self) -> Tape | None:
        """The one that the code now running is on."""
        is_agents = self._agent.owner == (ident := get_ident()) and not self._historian.is_repeated()
        return None if is_agents else self.tapes.get(ident)

    # Entries that are no calls

    def gap(self, reason: str, tape: Tape | None = None) -> None:
        """Something happens here that a copy cannot repeat."""
        text = reason + self._historian.where()
        if self.is_replaying:
            self._historian.give_up(text)
        if (tape := tape or self.tapes.get(get_ident())) is not None:
            tape.write((_GAP, 0, True, text))

    def forbid(self, reason: str) -> None:
        """From here on, no stretch of the past can be trusted."""
        self.obstacle = self.obstacle or f"cannot go back: {reason}{self._historian.where()}"

    def paused(self, seconds: float) -> None:
        if self.main is not None and not self.is_replaying and get_ident() in self.tapes:
            self.main.write((_PAUSE, 0, True, seconds))

    def imported(self, path: str) -> None:
        """A copy really imports, so the file must still be what it was."""
        if not self.is_replaying and (tape := self.tapes.get(get_ident())) is not None:
            tape.write((_SOURCE, 0, True, (path, _version_of(path))))

    def exchange(self, name: str, value: Any, digest: int = 0) -> Any:
        """Record a value; or, in a copy, return the one that was recorded."""
        if (tape := self.tape()) is None:
            return value
        if type(tape) is RingTape and next(self._beats):
            self._beat()
        if self.is_replaying:
            return self._read(tape, name, _code_of(name), digest)[3]
        self._write(tape, name, (_code_of(name), digest, True, value))
        return value

    # Calls

    def _beat(self) -> None:
        if self._agent.owner is None:
            self._historian.begin_epoch()

    def wrap(self, name: str, kind: Kind, original: Callable[..., Any]) -> Callable[..., Any]:
        tapes, agent, code, beats = self.tapes, self._agent, _code_of(name), self._beats
        digest_of, save, is_exempt, holds = kind.digest, kind.save, kind.is_exempt, kind.holds
        last = self.readings[name] = []
        keeps_last, beginning = kind.is_clock, before_float(code) if kind is SECONDS else None

        @wraps(original)
        def call(*args: Any, **named: Any) -> Any:
            try:
                try:
                    caller = _getframe(1)
                    is_own = caller.f_builtins is _OWN_BUILTINS or caller.f_globals is _IMPORTER
                    del caller
                except ValueError as error:  # no Python code has called it
                    if is_from_handler(error):
                        raise
                    is_own = False
                if is_own or (is_exempt is not None and is_exempt(args, named)):
                    return original(*args, **named)
                tape = tapes.get(get_ident()) if agent.owner is None else self.tape()
                if tape is None:
                    if not self.is_replaying:
                        return original(*args, **named)
                    if keeps_last and last:
                        return last[0]
                    raise OSError(_IN_THE_PAST)
                if type(tape) is RingTape and next(beats):
                    self._beat()
                digest = 0 if digest_of is None else digest_of(args)
                if holds:
                    self.held = holds
                if self.is_replaying:
                    result = self._replay(tape, name, code, digest, kind, original, args, named)
                else:
                    try:
                        result = original(*args, **named)
                    except BaseException as error:
                        self._write_failure(tape, name, code, digest, error)
                        raise
                    try:
                        if beginning and type(tape) is RingTape and type(result) is float:
                            tape.write_float(beginning, result)
                        else:
                            saved = result if save is None else save(result, args, named)
                            tape.write((code, digest, True, saved))
                    except Exception as error:
                        self._refuse_result(tape, name, error)
                if keeps_last:
                    last[:] = (result,)
                return result
            except BaseException as error:
                hide_frame(error)
                raise
            finally:
                del args, named  # a traceback may keep this frame

        return call

    def _write(self, tape: Tape, name: str, entry: Entry) -> None:
        try:
            tape.write(entry)
        except ValueError as error:
            self._refuse_result(tape, name, error)

    def _write_failure(self, tape: Tape, name: str, code: int, digest: int, error: BaseException) -> None:
        try:
            tape.write((code, digest, False, take_apart(error)))
        except Exception as trouble:
            self._refuse_result(tape, name, trouble)

    def _refuse_result(self, tape: Tape, name: str, error: Exception) -> None:
        if is_from_handler(error):
            raise error
        self.gap(f"the record cannot hold what {name} gave ({error})", tape)

    def _read(self, tape: Tape, name: str, code: int, digest: int) -> Entry:
        entry = self._next_call(tape)
        if entry is None or entry[:2] != (code, digest):
            how = "with other data" if entry and entry[0] == code else "where it had not"
            words = f"it called {name} {how}{self._historian.where()}"
            self._historian.give_up(f"run again, the program turned out differently: {words}")
        return entry

    def catch_up(self) -> None:
        """In a copy that has come to the end of a stretch: pass what is left that is no call."""
        assert self.main is not None
        if self._next_call(self.main) is not None:
            self._historian.give_up("run again, the program turned out differently: it made fewer calls")

    def _next_call(self, tape: Tape) -> Entry | None:
        while (entry := tape.read()) is not None and entry[0] <= _SOURCE:
            code, _, _, value = entry
            if code == _GAP:
                self._historian.give_up(value)
            elif code == _PAUSE:
                self._historian.pause(value)
            elif _version_of(value[0]) != value[1]:
                self._historian.give_up(f"{value[0]} has changed since the program imported it")
        return entry

    def _replay(
        self,
        tape: Tape,
        name: str,
        code: int,
        digest: int,
        kind: Kind,
        original: Callable[..., Any],
        args: Arguments,
        named: Keywords,
    ) -> Any:
        if kind.prepare is not None:
            kind.prepare(args)
        _, _, returned, saved = self._read(tape, name, code, digest)
        if not returned:
            raise put_together(saved)
        numbers = [] if kind.opens is None else kind.opens(saved)
        if self.opened is not None:
            is_effect = kind.is_effect(args, named) if callable(kind.is_effect) else kind.is_effect
            if is_effect or (kind.consumes and descriptor_of(args) not in self.opened):
                self._historian.give_up(f"the program went on to call {name}{self._historian.where()}")
            self.opened.update(numbers)
        for number in numbers:
            if not descriptors.reserve(number):
                self._historian.give_up(f"the program had too many files open{self._historian.where()}")
        self.held = self.held or kind.skips
        return saved if kind.restore is None else kind.restore(saved, original, args, named)


def _code_of(name: str) -> int:
    return _SOURCE + 1 + (crc32(name.encode()) >> 2)


def _version_of(path: str) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size
