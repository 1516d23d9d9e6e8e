"""Requests that move the program, forwards and backwards, or stop it."""

from __future__ import annotations

from ....debugger.records import CommandError
from ..adapter import Adapter
from ..request import Request
from .table import handles

_STEPS = {"stepIn": "step", "next": "next", "stepOut": "finish", "stepBack": "reverse-next"}
_RUNS = {"continue": "continue", "reverseContinue": "reverse-continue"}


@handles(*_STEPS, *_RUNS, shows_errors=True, supportsStepBack=True)
def move(adapter: Adapter, request: Request) -> None:
    engine = adapter.session.engine
    if not engine.alive:
        raise CommandError("the program is not running")
    if adapter.session.collecting is not None:
        raise CommandError("the debug console is taking a breakpoint's commands: type `end` there first")
    if request.command in _STEPS:
        adapter.session.follow_selection(adapter.threads[request.need("threadId", int)])
    adapter.move(request, (_STEPS | _RUNS)[request.command])


@handles("pause", while_running=True)
def pause(adapter: Adapter, request: Request) -> None:
    """Nothing is left to do: the queue has interrupted whatever went on while this request waited."""
