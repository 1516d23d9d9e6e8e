"""Saying that a child process runs free, since a breakpoint that is not hit would otherwise mislead."""

from __future__ import annotations

import os
from collections.abc import Callable
from sys import _getframe
from typing import Any

from ..records import Frame
from ..runtimes.patches import Patches, hide_frame
from ..timeline import Place
from .tracing.codemap import CodeMap

_STARTERS = ("subprocess", "Popen", "_execute_child"), ("multiprocessing.process", "BaseProcess", "start")


def announce(
    patches: Patches, codemap: CodeMap, is_wanted: Callable[[], bool], say: Callable[[str], None]
) -> None:
    told: set[object] = set()

    def tell(place: Place | None) -> None:
        if place not in told:
            told.add(place)
            where = "" if place is None else " at {0.file}:{0.line}".format(Frame(*place))
            say(f"The child process that starts{where} runs free: no breakpoint stops it.")

    def after_fork() -> None:
        if not patches.closed and is_wanted() and (place := codemap.place(_getframe().f_back or _getframe())):
            tell(place)

    def make(original: Callable[..., Any]) -> Callable[..., Any]:
        def start(*args: Any, **named: Any) -> Any:
            if is_wanted():
                tell(codemap.caller(1))
            try:
                return original(*args, **named)
            except BaseException as error:
                hide_frame(error)
                raise

        return start

    def patcher(kind: str, method: str) -> Callable[[Any], None]:
        return lambda module: patches.wrap(getattr(module, kind), method, make)

    os.register_at_fork(after_in_parent=after_fork)
    for module, kind, method in _STARTERS:
        patches.on_import(module, patcher(kind, method))
