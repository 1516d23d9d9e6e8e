"""What the kernel asks of the interpreter. native.pyx asks the same through the C API, when compiled."""

import sys
import threading
from collections.abc import Callable
from functools import partial
from itertools import compress
from types import CoroutineType, FunctionType
from typing import Any

from .coroutines import CO_COROUTINE
from .markers import ENDED
from .recursion import budget
from .thread import Thread

_send: Any = CoroutineType.send


class Current(threading.local):
    """Holds one value for each OS thread."""

    node: Any = None


current = Current()
current_node: Callable[[], Any] = partial(getattr, current, "node")
handled_exception = sys.exception


def frames_left() -> int:
    """How many more calls may nest in this OS thread."""
    return budget.frames_left[0]


def is_async_def(function: object) -> bool:
    return type(function) is FunctionType and function.__code__.co_flags & CO_COROUTINE != 0


def send_into(thread: Thread, value: Any) -> Any:
    """Run a thread in its context. Gives what it yields, or `ENDED` once it holds its outcome."""
    try:
        return thread._context.run(_send, thread._root, value)
    except StopIteration as stop:
        thread._value = stop.value
        return ENDED
    except BaseException as error:
        return thread._end(error)


def with_finalizers(objects: list[Any]) -> list[Any]:
    """Those that have a `__del__`, as files do. It runs no code of the objects or their classes."""
    kinds = list(map(type, objects))
    keys = list(map(id, kinds))
    distinct = dict(zip(keys, kinds, strict=True))
    chosen = {key for key, kind in distinct.items() if any("__del__" in vars(base) for base in kind.__mro__)}
    return list(compress(objects, map(chosen.__contains__, keys)))
