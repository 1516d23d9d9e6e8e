"""Transports. Each module here that defines `create` is one, and is named after it."""

from __future__ import annotations

import importlib
from functools import cache
from typing import TYPE_CHECKING

from ..settings import TRANSPORTS

if TYPE_CHECKING:
    from types import ModuleType

    from ..settings import Overrides
    from .base import Transport


def create(name: str, count: int, options: Overrides) -> Transport:
    if name not in TRANSPORTS:
        raise ValueError(f"there is no transport {name!r}: write one of {', '.join(map(repr, TRANSPORTS))}")
    transport: Transport = _module(name).create(count, options)
    return transport


@cache
def _module(name: str) -> ModuleType:
    return importlib.import_module(f".{name}", __name__)
