"""The `stdb` command: its flags, and which front end they ask for."""

from __future__ import annotations

import argparse
import importlib
import os
import sys
from collections.abc import Sequence
from dataclasses import replace

from ..debugger.platforms import refusal
from ..debugger.program import CommandError
from .program_arguments import add_program_arguments, program_from

_SUBCOMMANDS = ("run", "explore", "samples", "dap", "mcp")
_USAGE = """\
stdb [OPTIONS] PROGRAM [ARGS]    debug a program; with none, choose a sample
       stdb [OPTIONS] -m MODULE [ARGS]
       stdb [OPTIONS] -p PID            attach to a process (Python 3.14 or later)
       stdb run PROGRAM [ARGS]          run it without the debugger
       stdb explore PROGRAM [ARGS]      search its schedules for a failure
       stdb samples [NAME [FOLDER]]     list the samples, or copy one out
       stdb dap                         serve an editor
       stdb mcp                         serve a coding assistant"""


def main(argv: Sequence[str] | None = None) -> int:
    if reason := refusal():
        print(f"stdb: {reason}", file=sys.stderr)
        return 2
    words = list(sys.argv[1:] if argv is None else argv)
    try:
        if words and words[0] in _SUBCOMMANDS:
            code: int = importlib.import_module(f".{words[0]}", __package__).main(words[1:])
            return code
        return _debug(words)
    except CommandError as error:
        from ..debugger.text import printable

        print(f"stdb: {printable(str(error))}", file=sys.stderr)
        return 2
    except BrokenPipeError:  # the reader has gone, as `head` does
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        return 141


def _process_id(text: str) -> int:
    if not (text.isdecimal() and len(text) < 10 and int(text) > 0):
        raise argparse.ArgumentTypeError(f"{text!r} is not the id of a process")
    return int(text)


def _debug(words: list[str]) -> int:
    parser = argparse.ArgumentParser("stdb", _USAGE, allow_abbrev=False)
    parser.add_argument("--plain", action="store_true", help="use the line prompt")
    parser.add_argument("--batch", action="store_true", help="run the given commands, and end")
    parser.add_argument("--json", action="store_true", help="with --batch: print one JSON object a line")
    parser.add_argument(
        "-ex", dest="commands", action="append", default=[], metavar="CMD", help="run a command"
    )
    parser.add_argument(
        "-x",
        dest="commands",
        action="append",
        type="source {}".format,
        metavar="FILE",
        help="run a file of them",
    )
    parser.add_argument("-p", dest="pid", type=_process_id, metavar="PID", help="attach to a process")
    parser.add_argument("--launcher", metavar="CMD", help="for mpi: what starts the ranks (mpiexec -n NODES)")
    parser.add_argument("--address", metavar="HOST", help="for mpi: listen here for ranks on other machines")
    parser.add_argument("--version", action="store_true", help="print the version")
    add_program_arguments(parser)
    options = parser.parse_args(words)
    if options.version:
        from importlib.metadata import version

        from ..scheduler.compiled import FORM

        print(f"stdb {version('stackthreads')} ({FORM})")
        return 0
    if options.json and not options.batch:
        parser.error("--json goes with --batch")
    if (options.launcher or options.address) and options.transport != "mpi":
        parser.error("--launcher and --address go with --transport mpi")
    program = program_from(options)
    if options.pid is not None:
        if program or {options.nodes, options.transport, options.seed, options.replay} != {None}:
            parser.error("-p goes with no program, and with no flag that says how to run one")
        from ..debugger.attach.attachment import find_program

        program, options.commands = find_program(options.pid), ["start", *options.commands]
    elif program is not None:
        program = replace(program, launcher=options.launcher, address=options.address)
        if program.module and program.target == "pytest" and not (options.batch or options.commands):
            options.commands = ["run"]  # pytest's own first statement is of no interest
    if not (options.batch or options.plain) and sys.stdin.isatty() and sys.stdout.isatty():
        from . import tui

        return tui.main(program, options.commands)
    if program is None:
        parser.error("name a program to debug; `stdb samples` lists some")
    if options.batch:
        from . import batch

        return batch.main(program, options.commands, options.json)
    from . import prompt

    return prompt.main(program, options.commands)
