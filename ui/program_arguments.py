"""The flags that say which program to run, and how."""

from __future__ import annotations

import argparse
import os
from dataclasses import replace

from ..debugger.program import CommandError, Program


def _node_count(text: str) -> int:
    from ..scheduler.settings import MAX_NODES  # the runtime is imported only for the flags that need it

    if not (text.isdecimal() and len(text) < 9 and 1 <= int(text) <= MAX_NODES):
        raise argparse.ArgumentTypeError(f"must be a whole number from 1 to {MAX_NODES}")
    return int(text)


def _transport(text: str) -> str:
    from ..scheduler.settings import TRANSPORTS

    if text not in TRANSPORTS:
        raise argparse.ArgumentTypeError(f"must be one of {', '.join(TRANSPORTS)}")
    return text


def add_program_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--nodes", type=_node_count, metavar="N", help="override the program's run(nodes=)")
    parser.add_argument("--transport", type=_transport, metavar="NAME", help="override run(transport=)")
    parser.add_argument("--seed", type=int, metavar="N", help="override run(seed=)")
    parser.add_argument("--replay", metavar="FILE", help="follow a schedule that `stdb explore` saved")
    parser.add_argument(
        "-m", dest="module", nargs=argparse.REMAINDER, help="run a module, with its arguments"
    )
    parser.add_argument("program", nargs=argparse.REMAINDER, help="a script, and its arguments")


def program_from(options: argparse.Namespace) -> Program | None:
    words = options.program if options.module is None else [*options.module, *options.program]
    words = words[1:] if words[:1] == ["--"] else words
    if not words:
        return None
    module = options.module is not None
    program = Program(words[0], tuple(words[1:]), module, options.nodes, options.transport, options.seed)
    if options.replay is None:
        return program
    from ..debugger.explore.schedule import ScheduleError, load

    if options.transport not in (None, "sim") or options.nodes is not None or options.seed is not None:
        raise CommandError("--replay takes its nodes and its schedule from the file, and runs on sim")
    try:
        recorded = load(options.replay)
    except ScheduleError as error:
        raise CommandError(str(error)) from None
    args = program.args or (recorded.args if recorded.call is None else ())
    return replace(program, replay=os.path.abspath(options.replay), args=args)
