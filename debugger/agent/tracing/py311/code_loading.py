"""Hearing of new code, which may need tripwires.

An audit hook would hear of it too, but it adds a quarter of a microsecond to every `id` and `frame.f_code`.
"""

from __future__ import annotations
import __future__

import functools
import sys
from collections.abc import Callable
from types import CodeType, FrameType
from typing import Any

from ....runtimes.frames import outward
from ....runtimes.stand_ins import StandIn, replace_builtin

plain_compile = compile
_OWN = __file__, StandIn.__call__.__code__.co_filename
_INHERITED = __future__.annotations.compiler_flag


def hear_of_new_code(listener: Callable[[CodeType, FrameType | None, bool], None]) -> None:
    """The listener is also told who asked, and whether `import` may yet correct the file name."""

    def heard(function: Callable[..., Any], /, *args: Any, **named: Any) -> Any:
        result = function(*args, **named)
        if type(result) is CodeType:
            callers = outward(sys._getframe(1))
            caller = next((frame for frame in callers if frame.f_code.co_filename not in _OWN), None)
            listener(result, caller, function is not plain_compile and result.co_name == "<module>")
        return result

    def compile(
        source: Any, filename: Any, mode: str, flags: int = 0, dont_inherit: int = 0, *more: Any, **named: Any
    ) -> Any:
        inherited = 0 if dont_inherit else sys._getframe(2).f_code.co_flags & _INHERITED
        return heard(plain_compile, source, filename, mode, flags | inherited, True, *more, **named)

    replace_builtin("builtins", "compile", compile)
    marshal = sys.modules["marshal"]
    for name in "load", "loads":
        replace_builtin("marshal", name, functools.partial(heard, getattr(marshal, name)))
