"""The line prompt."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from dataclasses import replace

from ..debugger.protocol import Program
from ..debugger.session import Session
from .terminal import Printer, interruptible


def main(program: Program, commands: Sequence[str]) -> int:
    on_terminal = sys.stdin.isatty() and sys.stdout.isatty()
    # Commands that come down a pipe are not the program's to read.
    program = replace(program, stdin="inherit" if sys.stdin.isatty() else "empty")
    printer = Printer()
    with Session(program, printer) as session:
        read: Callable[[str], str] = input
        if on_terminal:
            from .line_editor import line_editor

            read = line_editor(session)
        with interruptible(session):
            for command in commands:
                session.execute(command)
            session.end_block()
            if not session.engine.runs and not session.finished:
                session.execute("start")
        while not session.finished:
            printer.end_line()
            try:
                line = read(f"{session.prompt} ")
            except KeyboardInterrupt:
                session.reader.discard()
                continue
            except EOFError:
                print()
                if not session.reader.pending:
                    break
                with interruptible(session):
                    session.end_block()
                continue
            except UnicodeDecodeError as error:
                print(f"stdb: a command is not {error.encoding} text", file=sys.stderr)
                return 2
            with interruptible(session):
                session.execute(session.or_repeated(line.removeprefix("\ufeff")))
    return 0
