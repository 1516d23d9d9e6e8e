"""Lightweight threads that share one stack a node.

PYTEST_DONT_REWRITE, or pytest warns when this package, which holds a plugin, was imported before it.
"""

import atexit as _atexit
import os as _os
import sys as _sys
from typing import TYPE_CHECKING, Any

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


def _departure() -> Any:
    from .scheduler.transports.mpi import departure

    return departure


class _MpiImportWatch:
    """A finder that leaves finding mpi4py's MPI to those after it, and acts once that module has run."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> Any:
        if name != "mpi4py.MPI":
            return None
        finders: list[Any] = list(_sys.meta_path)
        found = (finder.find_spec(name, path, target) for finder in finders[finders.index(self) + 1 :])
        spec = next(filter(None, found), None)
        if spec is not None:
            execute = spec.loader.exec_module

            def execute_and_watch(module: object) -> None:
                execute(module)
                _departure().watch_finalize()

            spec.loader.exec_module = execute_and_watch
        return spec


# A rank of an MPI job may exit, or finalise MPI, before it has used anything of the runtime.
if "mpi4py.MPI" in _sys.modules or "PMI_RANK" in _os.environ or "PMIX_RANK" in _os.environ:
    _atexit.register(lambda: _departure().announce())
    if "mpi4py.MPI" in _sys.modules:
        _departure().watch_finalize()
    else:
        _sys.meta_path.insert(0, _MpiImportWatch())
