"""Where the program's interpreter begins. It is run by its path, so that nothing is imported on the way.

| Arguments | Role |
| --- | --- |
| `debug LOBBY LIFELINE MAX_FILES [LAUNCHER...]` | the reaper, and under it the program or an MPI launcher |
| `join ADDRESS` | an MPI rank |
| `run PROGRAM [ARGS...]` | `stdb run`, with no debugger |
"""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

if not sys.flags.safe_path:
    del sys.path[0]

_path = __file__.removesuffix("__main__.py") + "isolation.py"
_isolation: "dict[str, Any]" = {"__name__": "stackthreads.debugger.agent.isolation", "__file__": _path}
exec(__loader__.__class__("isolation", _path).get_code("isolation"), _isolation)  # type: ignore[name-defined]

# From here on, this file's imports are private too.
__builtins__, __package__ = _isolation["_builtins"], "stackthreads.debugger.agent"
__name__ = f"{__package__}.__main__"
del __loader__, __spec__  # type: ignore[name-defined]  # under its new name, a traceback would warn of them


def _main(role: str, *words: str) -> None:
    if role == "debug":
        import os

        from .reaper import fork_program

        os.set_inheritable(int(words[0]), False)
        fork_program(int(words[1]), int(words[2]), words[3:])

    from .. import program, script

    program.restore_hash_seed()
    if role == "run":
        sys.exit(script.run_free(words[0], words[1:]))

    from .connection import EngineConnection
    from .main import serve_program

    if role == "debug":
        serve_program(EngineConnection.inherited(int(words[0])), node=0)
    else:
        from mpi4py import MPI

        serve_program(EngineConnection.dial(*words), node=MPI.COMM_WORLD.rank)


try:
    _main(*sys.argv[1:])
except SystemExit as ending:
    if type(ending.code).__name__ != "InterruptedExit":
        raise
    # Only an interrupt that escapes has Python shut down in order and then die of the signal.
    sys.excepthook = lambda *_: None
    raise KeyboardInterrupt from None
