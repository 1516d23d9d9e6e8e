"""Starting the program's process tree, under a keeper that outlives none of it (see `agent/reaper.py`)."""

from __future__ import annotations

import os
import shlex
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, suppress
from typing import IO, TYPE_CHECKING

from ..program import SECRET_VARIABLE, CommandError, Program
from ..script import HASH_SEED

if TYPE_CHECKING:
    from .mpi_listener import Doorway

_AGENT = [sys.executable, "-P", "-m", "stackthreads.debugger.agent"]


class Launch:
    """Nothing of the program runs until an engine tells its agent to begin."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self._closed = False
        self.doorway: Doorway | None = None
        self.group: int | None = None
        """The first process of the program, which leads its process group."""
        environment = {**os.environ, "PYTHONHASHSEED": HASH_SEED, **program.env}
        if program.replay is None and os.environ.get("PYTHONHASHSEED", "").isdecimal():
            environment["PYTHONHASHSEED"] = os.environ["PYTHONHASHSEED"]
        with ExitStack() as theirs, ExitStack() as ours:
            command = self._rank_launcher(program, environment, ours) if program.transport == "mpi" else []
            stdin = _standard_input(program, theirs)
            # Agents introduce themselves through the lobby. The keeper ends it all when the lifeline breaks.
            self.lobby, lobby = socket.socketpair(type=socket.SOCK_DGRAM)
            self._lifeline, lifeline = socket.socketpair()
            ours.enter_context(self.lobby), ours.enter_context(self._lifeline)
            inherited = [theirs.enter_context(end).fileno() for end in (lobby, lifeline)]
            try:
                self.keeper = subprocess.Popen(
                    [*_AGENT, "keep", *map(str, inherited), *command],
                    stdin=stdin,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.PIPE,
                    bufsize=0,
                    cwd=program.cwd,
                    env=environment,
                    pass_fds=inherited,
                    start_new_session=True,
                )
            except (OSError, ValueError) as error:
                raise CommandError(f"cannot start the program: {error}") from None
            self._resources = ours.pop_all()

    def _rank_launcher(
        self, program: Program, environment: dict[str, str], resources: ExitStack
    ) -> list[str]:
        from .mpi_listener import Doorway

        try:
            words = shlex.split(program.launcher or f"mpiexec -n {program.nodes or 2}")
        except ValueError as error:
            raise CommandError(f"bad launcher command: {error}") from None
        search = os.pathsep.join([environment.get("PATH", ""), os.path.dirname(sys.executable)])
        launcher = shutil.which(words[0], path=search) if words else None
        if launcher is None:
            raise CommandError(
                f"cannot find the launcher {words[:1]}: install MPI, or name one with --launcher"
            )
        self.doorway = Doorway(program.address)
        resources.callback(self.doorway.close)
        environment[SECRET_VARIABLE] = self.doorway.secret.hex()
        return [launcher, *words[1:], *_AGENT, "join", *self.doorway.address]

    def close(self) -> None:
        """End every process of the program, and wait until they are gone. A second call does nothing."""
        if self._closed:
            return
        self._closed = True
        self._resources.close()
        with suppress(subprocess.TimeoutExpired):
            self.keeper.wait(5)
        if self.keeper.returncode != 0:
            self.keeper.kill()
            if self.group is not None:
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(self.group, signal.SIGKILL)
        with self.keeper:
            pass  # closes the pipes


def _standard_input(program: Program, files: ExitStack) -> IO[bytes] | int | None:
    if program.stdin_file is None:
        return {"inherit": None, "pipe": subprocess.PIPE, "empty": subprocess.DEVNULL}[program.stdin]
    try:
        return files.enter_context(open(os.path.join(program.cwd or "", program.stdin_file), "rb"))
    except (OSError, ValueError) as error:
        raise CommandError(f"cannot read {program.stdin_file}: {getattr(error, 'strerror', error)}") from None
