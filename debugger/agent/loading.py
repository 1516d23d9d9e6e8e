"""Hearing of each code object that the program compiles or unmarshals.

An audit hook would hear of them too, but it adds a quarter of a microsecond to every `id` and `frame.f_code`.
"""

from __future__ import annotations
import __future__

import builtins
import functools
import marshal
import sys
from collections.abc import Callable
from types import CodeType
from typing import Any

plain_compile = compile
_INHERITED = __future__.annotations.compiler_flag


def hear_of_new_code(listener: Callable[[CodeType], None]) -> None:
    def heard(result: Any) -> Any:
        if type(result) is CodeType:
            listener(result)
        return result

    @functools.wraps(plain_compile)
    def compile(
        source: Any,
        filename: Any,
        mode: str,
        flags: int = 0,
        dont_inherit: bool = False,
        *more: Any,
        **named: Any,
    ) -> Any:
        inherited = 0 if dont_inherit else sys._getframe(1).f_code.co_flags & _INHERITED
        return heard(plain_compile(source, filename, mode, flags | inherited, True, *more, **named))

    def loader(load: Callable[[Any], Any]) -> Callable[[Any], Any]:
        return functools.wraps(load)(lambda source: heard(load(source)))

    vars(builtins).update(compile=compile)
    vars(marshal).update(load=loader(marshal.load), loads=loader(marshal.loads))
