"""The full-screen front end."""

from __future__ import annotations

import gc
from collections.abc import Sequence
from dataclasses import replace

from ...debugger.protocol import Program


def main(program: Program | None, commands: Sequence[str]) -> int:
    """Debug a program, or offer the samples. A bad one raises `CommandError` before the screen opens."""
    from .worker import Worker

    if program is None:
        from .sample_picker import choose_sample

        if (path := choose_sample()) is None:
            return 0
        program = Program(path)
    with Worker(replace(program, stdin="pipe"), commands) as worker:
        from .app import DebuggerApp  # slow to import, and the program starts meanwhile

        gc.freeze()  # or the collector walks all that was imported, and now and then a key is slow
        app = DebuggerApp(worker)
        app.run()
    return app.return_code or 0
