"""What ends a run from outside the program. None is an `Exception`, so a retry loop does not swallow it."""


class Deadlocked(BaseException):
    """Every task and OS thread waits, and nothing can wake any of them."""

    __module__ = "builtins"  # so that a traceback shows its name alone


class Spinning(BaseException):
    """An OS thread goes round a loop in which nothing changes, and no other can run."""

    __module__ = "builtins"


class OutOfTurns(BaseException):
    """The run has reached its step limit."""

    __module__ = "builtins"


class Abandoned(SystemExit):
    """Unwinds an OS thread that is still there when the run is over."""


VERDICTS = Deadlocked, Spinning, OutOfTurns
