"""No runtime: the least that `future` and `touch` can cost in Python, for threads that never block.

It gives a thread a context and a result. It has no pids, hooks, polling, or shield from a handled exception.
"""

from contextvars import copy_context
from types import FunctionType, coroutine

from . import on_stackthreads

_idle = []


class Future:
    __slots__ = ("value",)


@coroutine
def _drive():
    value = None
    while True:
        value = yield from (yield value)


def future(function, *args):
    if _idle:
        send = _idle.pop()
    else:
        send = _drive().send
        send(None)
    result = Future()
    result.value = copy_context().run(send, function(*args))
    _idle.append(send)
    return result


async def touch(result):
    return result.value


def run(main, size):
    return future(main, size).value


for _work in on_stackthreads.fib, on_stackthreads.skynet:
    globals()[_work.__name__] = FunctionType(_work.__code__.replace(), globals(), None, _work.__defaults__)
