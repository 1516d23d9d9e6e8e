"""The exceptions that programs can meet."""


class Timeout(TimeoutError):
    """A wait ran out of time. Nothing was taken."""


class Deadlock(RuntimeError):
    """A thread can never go on. The text says who waits for whom."""


class Killed(BaseException):
    """Raised inside a thread that is being killed. Let it pass, and clean up in `finally`."""


class ThreadKilled(Exception):
    """Raised by a touch of a future whose thread was killed."""


class NodeDown(ConnectionError):
    """What was asked for depends on a node that is lost."""


class CannotCross(TypeError):
    """A value cannot be copied to another node."""


class RemoteError(Exception):
    """Stands in for an exception that could not be copied from its node."""


class RemoteAccess(AttributeError):
    """A field or plain method of an object on another node was used."""


class NoRuntime(RuntimeError):
    """A runtime operation was called where no thread is running."""


class StepLimit(RuntimeError):
    """A run under a schedule search did not end within its steps."""


RUN_ENDED = "the run has ended"
"""The text of the `Killed` that blocked threads get at the end of a run."""

ASYNCIO_ADVICE = (
    "a thread cannot await asyncio objects directly; "
    "write `await from_asyncio(fn, *args)`, or use stackthreads.sleep"
)
