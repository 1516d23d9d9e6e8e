"""The tools. The SDK makes each one's schema from its signature, and its description from its docstring."""

import asyncio
import os
import signal
import subprocess
import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from importlib.metadata import version
from typing import Annotated, Literal

import anyio
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from pydantic import Field

from ...debugger.commands import COMMANDS
from ...debugger.program import CommandError, Program
from ...scheduler.settings import MAX_NODES
from ..program_arguments import program_from
from .session_thread import SessionThread
from .transcript import Transcript

_INSTRUCTIONS = """\
stdb debugs Python programs: plain ones, asyncio, OS threads and stackthreads. Open one with `debug`, and
drive it with `command`. For a hang, `why` says who waits for whom. For a race, `explore` finds a schedule
that fails, and `debug` replays it. Lines that begin with [stdout] or [stderr] are the program's output."""
_COMMAND = """\
Run debugger commands, one a line, as at a gdb prompt. The first that fails ends them.
A pid looks like <0.1.0>. `help COMMAND` says more about each of these:
"""
_TIMEOUT = 30.0

Seconds = Annotated[float, Field(gt=0, le=86_400)]
NodeCount = Annotated[int, Field(ge=1, le=MAX_NODES)]


@contextmanager
def _refusals() -> Iterator[None]:
    try:
        yield
    except CommandError as error:
        raise ToolError(str(error)) from None


class Tools:
    def __init__(self, sessions: SessionThread) -> None:
        self._sessions = sessions

    async def debug(
        self,
        program: Annotated[str, Field(description="A script's path or, with `module`, a module's name")],
        args: Sequence[str] = (),
        module: Annotated[bool, Field(description="As python -m. With pytest, each failure stops")] = False,
        cwd: Annotated[str | None, Field(description="The folder to run in, and of relative paths")] = None,
        replay: Annotated[str | None, Field(description="A schedule file that `explore` saved")] = None,
        nodes: NodeCount | None = None,
        transport: Literal["sim", "process", "mpi"] | None = None,
        seed: int | None = None,
    ) -> str:
        """Open a program for debugging, and end the one before. It runs at the command `run` or `start`.

        `nodes`, `transport` and `seed` override those of a stackthreads program's `run`.
        """

        def find() -> Program:
            flags = Namespace(nodes=nodes, transport=transport, seed=seed, module=[] if module else None)
            flags.program, flags.replay = ["--", program, *args], replay and os.path.join(cwd or "", replay)
            found = program_from(flags)
            assert found is not None
            return replace(found, cwd=cwd)

        with _refusals():
            await self._sessions.open(find, _TIMEOUT)
        return "The program is open. Set any breakpoints, and give the command `run` or `start`."

    async def command(
        self,
        command: str,
        timeout: Annotated[Seconds, Field(description="Then the program is interrupted")] = _TIMEOUT,
    ) -> str:
        with _refusals():
            return await self._sessions.execute(command, timeout)

    async def explore(
        self,
        program: Annotated[str, Field(description="A script that uses asyncio, OS threads or stackthreads")],
        args: Sequence[str] = (),
        cwd: Annotated[str | None, Field(description="The folder to run in, and of relative paths")] = None,
        seconds: Seconds = 10.0,
        runs: Annotated[int | None, Field(ge=1, description="Stop after so many")] = None,
        seed: Annotated[int, Field(description="Another seed tries other schedules")] = 0,
        nodes: NodeCount | None = None,
        faults: Annotated[Sequence[str], Field(description="Also try: crash, drop, reset, split")] = (),
    ) -> str:
        """Run a program under many schedules, to find a race or a deadlock. Its runs have no effect outside.

        The first failure is shrunk, explained, and saved in `cwd` as a schedule file for `debug`'s `replay`.
        """
        flags = {"seconds": seconds, "runs": runs, "seed": seed, "nodes": nodes}
        words = [f"--{name}={value}" for name, value in flags.items() if value is not None]
        words += [f"--faults={','.join(faults)}"] if faults else []
        script = os.path.join(".", program) if program.startswith("-") else program
        code, report = await _stdb("explore", *words, script, "--", *args, cwd=cwd)
        if code not in (0, 1):
            raise ToolError(report)
        return report


async def _stdb(*words: str, cwd: str | None) -> tuple[int, str]:
    """A search forks, and needs its own hash seed, so it has a process of its own."""
    command = sys.executable, "-P", "-m", __name__.rpartition(".mcp.")[0], *words
    try:
        process = await asyncio.create_subprocess_exec(
            *command, cwd=cwd, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )
    except (OSError, ValueError) as error:
        raise ToolError(f"cannot start the search: {error}") from None
    try:
        output, _ = await process.communicate()
    finally:
        if process.returncode is None:  # the call is cancelled
            process.send_signal(signal.SIGINT)
            with anyio.CancelScope(shield=True):
                await process.communicate()
    transcript = Transcript()
    transcript.write(output.decode(errors="replace"))
    return await process.wait(), transcript.take()


def serve() -> None:
    server = MCPServer(
        "stdb", instructions=_INSTRUCTIONS, version=version("stackthreads"), log_level="WARNING"
    )
    table = "\n".join(f"{entry.usage}: {entry.summary}" for entry in COMMANDS.values())
    with closing(SessionThread()) as sessions:
        tools = Tools(sessions)
        server.add_tool(tools.debug, structured_output=False)
        server.add_tool(tools.command, description=_COMMAND + table, structured_output=False)
        server.add_tool(tools.explore, structured_output=False)
        server.run()
