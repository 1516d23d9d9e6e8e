"""Lightweight threads that share one stack a node."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .scheduler import *  # noqa: F403
else:

    def __getattr__(name):
        # The engine and the pytest plugin live here too, and start 30 ms sooner without the runtime.
        from importlib import import_module

        if name == "__all__" or not (name.startswith("_") or name in ("debugger", "samples", "ui")):
            runtime = import_module(".scheduler", __name__)
            globals().update({each: getattr(runtime, each) for each in ("__all__", *runtime.__all__)})
        if name not in globals():
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return globals()[name]

    def __dir__():
        return sorted({*__getattr__("__all__"), *globals()})
