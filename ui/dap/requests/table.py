"""The table of handlers, and the capabilities that they add up to."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..adapter import Adapter
from ..framing import Json
from ..request import Request

Function = Callable[[Adapter, Request], Json | None]
"""Returns the response's body, or raises `CommandError`."""


@dataclass(frozen=True)
class Handler:
    function: Function
    while_running: bool
    shows_errors: bool
    """Whether the editor should put a refusal in front of the user."""


HANDLERS: dict[str, Handler] = {}
CAPABILITIES: Json = {}


def handles(
    *commands: str, while_running: bool = False, shows_errors: bool = False, **capabilities: Any
) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        HANDLERS.update(dict.fromkeys(commands, Handler(function, while_running, shows_errors)))
        CAPABILITIES.update(capabilities)
        return function

    return register
