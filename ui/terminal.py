"""What batch mode and the line prompt share: printing records, and Ctrl-C."""

from __future__ import annotations

import io
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from ..debugger.records import Error, Output, Record, Running
from ..debugger.session import Session
from ..debugger.text import render, to_json


class Printer:
    """The program's output goes through as it is; the debugger's own lines always begin a line."""

    def __init__(self) -> None:
        self._mid_line = False
        for stream in sys.stdout, sys.stderr:
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(errors="backslashreplace")

    def __call__(self, record: Record) -> None:
        if isinstance(record, Output):
            stream = sys.stdout if record.stream == "stdout" else sys.stderr
            print(record.text, end="", file=stream, flush=True)
            self._mid_line = record.stream == "stdout" and not record.text.endswith("\n")
        elif not isinstance(record, Running):
            self.end_line()
            print(render(record), file=sys.stderr if isinstance(record, Error) else sys.stdout, flush=True)

    def end_line(self) -> None:
        if self._mid_line:
            print(flush=True)
        self._mid_line = False


def print_json(record: Record) -> None:
    if not isinstance(record, Running):
        print(to_json(record), flush=True)


@contextmanager
def interruptible(session: Session) -> Iterator[None]:
    """Ctrl-C interrupts the command in progress, in place of ending the debugger."""
    before = signal.signal(signal.SIGINT, lambda *_: session.interrupt())
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)
