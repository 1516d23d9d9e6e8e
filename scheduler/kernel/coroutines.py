"""The coroutines that the kernel runs. They need Python's own frames, so this file is never compiled."""

from collections.abc import Callable, Coroutine, Generator
from functools import cache
from types import CodeType, CoroutineType, FunctionType
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

_CO_GENERATOR, CO_COROUTINE = 0x20, 0x80


def blocking(function: Callable[P, Generator[Any, Any, T]]) -> Callable[P, Coroutine[Any, Any, T]]:
    """Make a generator function a true coroutine function, which can yield a `Wait` to the kernel.

    An `async def` would need a second object to yield through, at 200 bytes for each blocked thread, and
    `types.coroutine` would lose Python's warning about a forgotten `await`.
    """
    assert isinstance(function, FunctionType)
    code = _as_coroutine(function.__code__)
    coroutine = FunctionType(code, function.__globals__, None, function.__defaults__, function.__closure__)
    coroutine.__kwdefaults__ = function.__kwdefaults__
    coroutine.__annotations__ = function.__annotations__
    return coroutine


@cache  # every exclusive method asks for the same one, and a new copy would start cold
def _as_coroutine(code: CodeType) -> CodeType:
    return code.replace(co_flags=code.co_flags & ~_CO_GENERATOR | CO_COROUTINE)


async def call_as_root(function: Callable[..., Any], args: tuple[Any, ...]) -> Any:
    """The outermost coroutine of a thread whose function is no `async def`."""
    value = function(*args)
    del function, args
    return await value if type(value) is CoroutineType else value
