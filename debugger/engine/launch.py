"""Starting the program's process tree, under a reaper that outlives none of it (see `agent/reaper.py`)."""

from __future__ import annotations

import os
import resource
import shlex
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, suppress
from typing import IO, TYPE_CHECKING, Literal

from ..program import BOOTSTRAP, SECRET_VARIABLE, CommandError, Program, fix_hash_seed

if TYPE_CHECKING:
    from .mpi_listener import RankListener

_CLOSE_SECONDS = 10
"""Longer than the reaper waits for a launcher and for what it has killed."""
_ENGINE_FILES = 10_240
"""The engine holds a descriptor for each node, and macOS allows a process 256 unless it asks for more."""
_USER_FILES = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
_OVERSUBSCRIBE = {
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
}
"""Without these, Open MPI 4 and 5 refuse more ranks than cores. Other launchers ignore them."""


class Launch:
    """Nothing of the program runs until an engine tells its agent to begin."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self._closed = False
        self.listener: RankListener | None = None
        environment = {**os.environ, **program.env}
        if program.replay is not None or not environment.get("PYTHONHASHSEED", "").isdecimal():
            fix_hash_seed(environment)
        _allow_more_files()
        with ExitStack() as theirs, ExitStack() as ours:
            command = self._rank_launcher(program, environment, ours) if program.transport == "mpi" else []
            stdin = _standard_input(program, theirs)
            # Agents pass their connections through the lobby. The reaper ends all when the lifeline closes.
            self.lobby, lobby = socket.socketpair()
            self.lifeline, lifeline = socket.socketpair()
            ours.enter_context(self.lobby), ours.enter_context(self.lifeline)
            inherited = [theirs.enter_context(end).fileno() for end in (lobby, lifeline)]
            try:
                self.reaper = subprocess.Popen(
                    [*BOOTSTRAP, "debug", *map(str, [*inherited, _USER_FILES]), *command],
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
        self.stdin, stdout, stderr = self.reaper.stdin, self.reaper.stdout, self.reaper.stderr
        assert stdout is not None and stderr is not None
        self.outputs: dict[Literal["stdout", "stderr"], int] = {
            "stdout": stdout.fileno(),
            "stderr": stderr.fileno(),
        }

    def _rank_launcher(
        self, program: Program, environment: dict[str, str], resources: ExitStack
    ) -> list[str]:
        from .mpi_listener import RankListener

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
        for name, value in _OVERSUBSCRIBE.items() if program.launcher is None else ():
            environment.setdefault(name, value)
        self.listener = RankListener(program.address)
        resources.callback(self.listener.close)
        environment[SECRET_VARIABLE] = self.listener.secret.hex()
        return [launcher, *words[1:], *BOOTSTRAP, "join", *self.listener.address]

    def close(self) -> None:
        """End every process of the program, and wait until they are gone. A second call does nothing."""
        if self._closed:
            return
        self._closed = True
        with self.reaper, self._resources:
            with suppress(OSError):  # the reaper is dead
                self.lifeline.shutdown(socket.SHUT_WR)
                self.lifeline.settimeout(_CLOSE_SECONDS)
                while self.lifeline.recv(64):
                    pass
            # The group has the reaper's id, which nothing else can have before we wait for the reaper.
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.reaper.pid, signal.SIGKILL)


def _allow_more_files() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _ENGINE_FILES if hard == resource.RLIM_INFINITY else min(_ENGINE_FILES, hard)
    if 0 <= soft < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def _standard_input(program: Program, files: ExitStack) -> IO[bytes] | int | None:
    if program.stdin_file is None:
        return {"inherit": None, "pipe": subprocess.PIPE, "empty": subprocess.DEVNULL}[program.stdin]
    try:
        return files.enter_context(open(os.path.join(program.cwd or "", program.stdin_file), "rb"))
    except (OSError, ValueError) as error:
        raise CommandError(f"cannot read {program.stdin_file}: {getattr(error, 'strerror', error)}") from None
