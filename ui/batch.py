"""Batch mode: run the given commands, and never wait for a person."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from dataclasses import replace

from ..debugger.attach.target import AttachedProgram
from ..debugger.engine.launch import Launch
from ..debugger.program import CommandError, Program


def main(program: Program, commands: Sequence[str], json: bool) -> int:
    """Exits 1 if a command or the program failed."""
    program = replace(program, stdin="empty" if sys.stdin is None or sys.stdin.isatty() else "inherit")
    # The agent's interpreter starts while this one imports the engine: an eighth off the first stop.
    prepared = None if program.transport == "mpi" or isinstance(program, AttachedProgram) else Launch(program)
    try:
        return _execute(program, commands, json, prepared)
    finally:
        if prepared is not None:
            prepared.close()


def _execute(program: Program, commands: Sequence[str], json: bool, prepared: Launch | None) -> int:
    from ..debugger.records import Error
    from ..debugger.session import Session
    from .terminal import Printer, interruptible, print_json

    try:
        session = Session(program, print_json if json else Printer())
    except CommandError as error:
        if json:
            print_json(Error(str(error)))
        raise
    session.engine.prepared = prepared
    with session, interruptible(session):
        for command in commands:
            if not session.finished:
                session.execute(command)
        session.end_block()
        if session.collecting is not None:
            session.emit(Error("the commands end inside `commands`: add one that says `end`"))
            return 1
    return int(session.failed)
