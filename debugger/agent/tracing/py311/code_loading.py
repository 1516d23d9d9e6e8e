"""Hearing of what a program does that a sleeping tracer must know: new code, and changes of trace function.

An audit hook would hear of them too, but it adds a quarter of a microsecond to every `id` and `frame.f_code`.
"""

from __future__ import annotations
import __future__

import builtins
import functools
import sys
from collections.abc import Callable
from types import CodeType, ModuleType
from typing import Any

plain_compile, plain_settrace = compile, sys.settrace
_INHERITED = __future__.annotations.compiler_flag


class _Wrapper:
    """Passes for a built-in function: it binds to no instance, pickles by name, and is in no traceback."""

    def __init__(self, module: ModuleType, name: str, call: Callable[..., Any]) -> None:
        functools.update_wrapper(self, getattr(module, name))
        self._name, self._call = name, call
        setattr(module, name, self)

    def __call__(self, /, *args: Any, **named: Any) -> Any:
        try:
            return self._call(*args, **named)
        except BaseException as error:
            while (first := error.__traceback__) and first.tb_frame.f_globals is globals():
                error.__traceback__ = first.tb_next
            raise

    def __reduce__(self) -> str:
        return self._name


def hear_of_new_code(listener: Callable[[CodeType, bool], None]) -> None:
    """The listener is also told whether `import` may yet correct the code's file name."""

    def heard(function: Callable[..., Any], /, *args: Any, **named: Any) -> Any:
        result = function(*args, **named)
        if type(result) is CodeType:
            listener(result, function is not plain_compile and result.co_name == "<module>")
        return result

    def compile(
        source: Any, filename: Any, mode: str, flags: int = 0, dont_inherit: int = 0, *more: Any, **named: Any
    ) -> Any:
        inherited = 0 if dont_inherit else sys._getframe(2).f_code.co_flags & _INHERITED
        return heard(plain_compile, source, filename, mode, flags | inherited, True, *more, **named)

    _Wrapper(builtins, "compile", compile)
    marshal = sys.modules["marshal"]  # the program's
    for name in "load", "loads":
        _Wrapper(marshal, name, functools.partial(heard, getattr(marshal, name)))


def steer_settrace(choose: Callable[[Any], Any]) -> None:
    """Have `sys.settrace(function)` set `choose(function)`."""
    _Wrapper(sys, "settrace", lambda function: plain_settrace(choose(function)))
