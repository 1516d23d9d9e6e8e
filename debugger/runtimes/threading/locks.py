"""Recording who holds each lock. The types are patched in place, so the program keeps its real locks.

A signal handler may raise after any call in Python code, but not inside the built-in `__enter__` or
`__exit__`. So these two are written to take or release the lock wholly or not at all.
"""

from __future__ import annotations

from _thread import LockType, RLock
from collections.abc import Callable
from functools import partial
from itertools import chain
from sys import _getframe
from typing import Any

from ..patches import Patches, hide_frame, uninterrupted_start
from .blocking import Blocking, seconds_of
from .holds import Hold, loose_scope
from .waits import Blocker, ThreadingParts

_NO_WAIT = (False,)
_is_owned: Callable[[Any], bool] = vars(RLock)["_is_owned"]


class Locks:
    def __init__(self, services: ThreadingParts, blocking: Blocking) -> None:
        self._blocking, self._resources = blocking, services.resources
        self._actor, self._place = services.nodes.actor, services.nodes.host.code.place
        self._scope = partial(loose_scope, services.nodes.host.code)
        self._holds: dict[int, Hold] = {}  # by the id of the lock

    def patch(self, patches: Patches) -> None:
        self._holds.clear()
        for kind, releasing in (LockType, self._releasing), (RLock, self._releasing_reentrant):
            take, release = kind.acquire, kind.release
            patches.wrap(kind, "__enter__", partial(self._entering, take, release, kind is RLock))
            patches.wrap(kind, "acquire", partial(self._acquiring, kind is RLock))
            patches.wrap(kind, "__exit__", partial(releasing, release))
            patches.wrap(kind, "release", partial(releasing, release))
        # `Condition.wait` leaves a reentrant lock and comes back to it by these.
        patches.wrap(RLock, "_release_save", partial(self._releasing_reentrant, vars(RLock)["_release_save"]))
        patches.wrap(RLock, "_acquire_restore", partial(self._restoring, take, release))

    def hold(self, lock: object) -> Hold | None:
        return self._holds.get(id(lock))

    def _gate(self, lock: Any, take: Callable[..., bool], taken: list[bool]) -> Blocker:
        holds, key, caller = self._holds, id(lock), _getframe(1)
        is_scoped, frame = caller.f_code.co_name == "enter", caller.f_back or caller

        def attempt(most: float) -> bool:
            taken[:] = map(take, (lock,), (True,), (most,))
            if taken[0]:  # before the program can stop for the wake
                code = self._scope(frame) if is_scoped else frame.f_code
                holds[key] = self._actor(), self._place(frame), code
            return taken[0]

        is_shut = lock.locked if type(lock) is LockType else lambda: key in holds
        return Blocker(lock, "lock", attempt, is_shut, partial(holds.get, key), is_scoped)

    def _entering(
        self, take: Callable[..., bool], release: Callable[[Any], None], is_reentrant: bool, _: object
    ) -> Callable[[Any], bool]:
        holds, actor, place, block = self._holds, self._actor, self._place, self._blocking.block
        scope = self._scope

        def enter(lock: Any, /) -> bool:
            got = False
            taken: list[bool] = []
            try:
                is_again = is_reentrant and _is_owned(lock)
                (got,) = map(take, (lock,), _NO_WAIT)  # no handler runs between this call and the assignment
                if not got:
                    block(self._gate(lock, take, taken), None)
                elif not is_again:
                    holds[id(lock)] = actor(), place(frame := _getframe(1)), scope(frame)
            except BaseException as error:
                if got or any(taken):
                    release(lock)
                hide_frame(error)
                raise
            return True

        return enter

    def _acquiring(self, is_reentrant: bool, take: Callable[..., bool]) -> Callable[..., bool]:
        holds, actor, place, block = self._holds, self._actor, self._place, self._blocking.block

        def acquire(lock: Any, /, *args: Any, **named: Any) -> bool:
            try:
                is_again = is_reentrant and _is_owned(lock)
                if not (args or named):
                    if not take(lock, False):
                        return block(self._gate(lock, take, []), None)
                elif (args and args[0] is False) or (seconds := seconds_of(*args, **named)) == 0:
                    if not take(lock, *args, **named):
                        return False
                elif not take(lock, False):
                    return block(self._gate(lock, take, []), seconds)
            except BaseException as error:
                hide_frame(error)
                raise
            if not is_again:
                try:
                    frame = _getframe(1)
                except ValueError:  # C code has called this in an OS thread of its own
                    return True
                holds[id(lock)] = actor(), place(frame), frame.f_code
            return True

        return acquire

    def _restoring(
        self, take: Callable[..., bool], release: Callable[[Any], None], original: Callable[[Any, Any], None]
    ) -> Callable[[Any, Any], None]:
        @uninterrupted_start
        def restore(lock: Any, state: Any, /) -> None:
            taken: list[bool] = []
            try:
                taken[:] = map(take, (lock,), _NO_WAIT)
                if not taken[0]:
                    self._blocking.block(self._gate(lock, take, taken), None)
            finally:
                # In one go, so that no other OS thread takes the lock between the two.
                (*_,) = chain(map(release, (lock,) * any(taken)), map(original, (lock,), (state,)))
            self._holds[id(lock)] = self._actor(), None, None

        return restore

    def _releasing(self, original: Callable[[Any], None], _: object) -> Callable[..., None]:
        holds, blocking, waits = self._holds, self._blocking, self._blocking.waits

        @uninterrupted_start
        def release(lock: Any, _kind: Any = None, _error: Any = None, _traceback: Any = None, /) -> None:
            try:
                try:
                    hold = holds.pop(key := id(lock), None)
                    if key in waits:
                        self._note_signal(lock, hold)
                        blocking.announce(lock)
                finally:
                    original(lock)
            except BaseException as error:
                hide_frame(error)
                raise
            if key in waits:
                blocking.stir(lock)

        return release

    def _note_signal(self, lock: Any, hold: Hold | None) -> None:
        if (resource := self._resources.known(lock)) is not None and hold is not None:
            resource.is_signal |= hold[0] is not self._actor()

    def _releasing_reentrant(self, original: Callable[[Any], Any], _: object) -> Callable[..., Any]:
        holds, blocking, waits = self._holds, self._blocking, self._blocking.waits
        frees_wholly = original.__name__ == "_release_save"

        @uninterrupted_start
        def release(lock: Any, _kind: Any = None, _error: Any = None, _traceback: Any = None, /) -> Any:
            try:
                try:
                    hold = holds.get(key := id(lock))
                    if key in waits and (frees_wholly or " count=1 " in RLock.__repr__(lock)):
                        blocking.announce(lock)
                finally:
                    state = original(lock)
            except BaseException as error:
                hide_frame(error)
                raise
            if not _is_owned(lock) and key in holds and holds[key] is hold:  # or the next holder has come
                del holds[key]
            if key in waits:
                blocking.stir(lock)
            return state

        return release
