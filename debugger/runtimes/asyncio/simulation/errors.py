"""What ends a run from outside the program. None is an `Exception`, so a retry loop does not swallow it."""


class Deadlocked(BaseException):
    """Every task and OS thread waits, and nothing can wake any of them."""


class Spinning(BaseException):
    """The program goes round and round, in one OS thread or in the turns of a loop."""


class Abandoned(SystemExit):
    """Unwinds an OS thread that is still there when the run is over."""
