"""The debugger: its engine, commands and test driver. `from stackthreads.debugger import Debugger`."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .driver import Debugger, DebuggerTimeout, ProgramExited
    from .records import CommandError

__all__ = ["CommandError", "Debugger", "DebuggerTimeout", "ProgramExited"]

if not TYPE_CHECKING:

    def __getattr__(name):
        # The agent and the pytest plugin live in this package too, and must not pay for the engine.
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from .platforms import refusal

        if reason := refusal():
            raise ImportError(reason)
        from . import driver

        return getattr(driver, name)
