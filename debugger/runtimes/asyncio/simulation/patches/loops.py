"""What a loop needs besides its selector: its clock, waking it, and the exceptions that it logs."""

from __future__ import annotations

import asyncio
import selectors
from asyncio.selector_events import BaseSelectorEventLoop
from collections.abc import Callable
from functools import partial
from sys import _getframe
from typing import Any

from ....patches import Patches
from .. import observer
from ..world import Simulation, current

_PLAIN_LOOPS: set[type] = {asyncio.SelectorEventLoop}
_MANY_READINGS = 8
_LOOP_MODULE = vars(asyncio.base_events)
_make_self_pipe = vars(BaseSelectorEventLoop)["_make_self_pipe"]


def patch(patches: Patches) -> None:
    patches.wrap(asyncio.BaseEventLoop, "time", _timing)
    patches.wrap(asyncio.BaseEventLoop, "call_soon_threadsafe", _sending)
    patches.wrap(asyncio.BaseEventLoop, "default_exception_handler", _logging)
    patches.wrap(BaseSelectorEventLoop, "__init__", _creating)
    patches.wrap(BaseSelectorEventLoop, "_make_self_pipe", _unless_simulated)
    patches.wrap(BaseSelectorEventLoop, "_close_self_pipe", _if_open)
    patches.wrap(asyncio.SelectorEventLoop, "add_signal_handler", _with_self_pipe)
    patches.wrap(asyncio.Runner, "close", _closing)
    patches.on_import("uvloop", partial(_replace_uvloop, patches))


def give_self_pipe(loop: Any) -> None:
    """A simulated loop is woken by the scheduler. It needs this for signals, and if it outlasts its run."""
    if loop._ssock is None and not loop.is_closed():
        _make_self_pipe(loop)


def _timing(original: Callable[[Any], float]) -> Callable[[Any], float]:
    def time(loop: Any) -> float:
        simulation = Simulation.active
        if simulation is None or (loop not in simulation.loops and current() is None):
            return original(loop)
        clock = simulation.clock
        if simulation.is_replay and observer.is_debuggers_call():
            return clock.now
        if not clock.is_watched:
            clock.is_watched = _getframe(1).f_globals is not _LOOP_MODULE
        elif clock.readings > _MANY_READINGS and _getframe(1).f_globals is not _LOOP_MODULE:
            simulation.scheduler.note_poll()
        return clock.read()

    return time


def _creating(original: Callable[..., None]) -> Callable[..., None]:
    def init(loop: Any, selector: Any = None) -> None:
        if (simulation := current()) is not None:
            loop._ssock = None
            simulation.adopt(loop)
            selector = selector or selectors.SelectSelector()  # which holds nothing of the kernel's
        original(loop, selector)

    return init


def _unless_simulated(original: Callable[[Any], None]) -> Callable[[Any], None]:
    def make_self_pipe(loop: Any) -> None:
        if current() is None:
            original(loop)
        else:
            loop._ssock = loop._csock = None

    return make_self_pipe


def _if_open(original: Callable[[Any], None]) -> Callable[[Any], None]:
    return lambda loop: None if loop._ssock is None else original(loop)


def _with_self_pipe(original: Callable[..., None]) -> Callable[..., None]:
    def add_signal_handler(loop: Any, *args: Any) -> None:
        give_self_pipe(loop)
        original(loop, *args)

    return add_signal_handler


def _closing(original: Callable[[Any], None]) -> Callable[[Any], None]:
    def close(runner: Any) -> None:
        """With nothing to shut down, spare the six turns that find that out: a third of a short run."""
        loop, simulation = runner._loop, current()
        if simulation is None or loop not in simulation.loops or not _is_spent(simulation, loop):
            original(runner)
            return
        loop.run_until_complete = _discard
        try:
            original(runner)
        finally:
            del loop.run_until_complete

    return close


def _is_spent(simulation: Simulation, loop: Any) -> bool:
    has_work = loop._ready or loop._scheduled or loop._asyncgens or loop._default_executor or loop._ssock
    if has_work or type(loop) not in _PLAIN_LOOPS or loop.is_closed() or loop.is_running():
        return False
    return len(simulation.threads) == 1 and not loop._selector._fd_to_key and not asyncio.all_tasks(loop)


def _discard(coroutine: Any) -> None:
    coroutine.close()


def _sending(original: Callable[..., Any]) -> Callable[..., Any]:
    def call_soon_threadsafe(loop: Any, *args: Any, **named: Any) -> Any:
        """This is how a job ends, so it can be late. And the loop may act on it before the sender goes on."""
        simulation = current()
        if simulation is None or asyncio._get_running_loop() is not None or not loop.is_running():
            return original(loop, *args, **named)
        simulation.scheduler.give_way()
        handle = original(loop, *args, **named)
        simulation.scheduler.give_way()
        return handle

    return call_soon_threadsafe


def _logging(original: Callable[..., None]) -> Callable[..., None]:
    def default_exception_handler(loop: Any, context: dict[str, Any]) -> None:
        simulation, error = Simulation.active, context.get("exception")
        if simulation is not None and isinstance(error, Exception) and loop in simulation.loops:
            simulation.note_failure(error, f"asyncio only logs this, as: {context.get('message')}")
        original(loop, context)
        if simulation is not None and isinstance(error, Exception) and error is simulation.failure:
            observer.logged(error)

    return default_exception_handler


def _replace_uvloop(patches: Patches, uvloop: Any) -> None:
    """Its loop waits in C, out of the scheduler's reach."""

    class Loop(asyncio.SelectorEventLoop):
        __class__ = uvloop.Loop  # which `uvloop.run` tests for

    def creating(original: Callable[..., Any]) -> Callable[..., Any]:
        return lambda kind, *args, **named: original(kind, *args, **named) if current() is None else Loop()

    patches.wrap(uvloop.Loop, "__new__", creating)
