import textwrap
from contextlib import ExitStack

import pytest
from debugger_kit import play

from stackthreads.debugger import Debugger

PRELUDE = """\
import _thread, os, queue, signal, sys, threading, time
from concurrent import futures
from threading import Barrier, Condition, Event, Lock, RLock, Semaphore, Thread, Timer

go = False

def start(target, *args, name=None):
    thread = Thread(target=target, args=args, name=name or target.__name__, daemon=True)
    thread.start()
    return thread

def await_go():
    while not go:
        time.sleep(0.001)

"""


class Session(Debugger):
    def play(self, script):
        return play(self, self.path, script)

    def said(self, command):
        """What the prompt shows for a command."""
        before = len(self.transcript)
        self.command(command)
        return self.transcript[before:]


@pytest.fixture
def program(write):
    """Write a program that has the usual imports, `start`, and `await_go`, which `print go = True` ends."""
    return lambda source: write(PRELUDE + textwrap.dedent(source))


@pytest.fixture
def session(program):
    with ExitStack() as stack:

        def begin(source, script="", **options):
            debugger = stack.enter_context(Session(path := program(source), **options))
            debugger.path = path
            stack.callback(lambda: print(debugger.transcript))
            return debugger.play(script)

        yield begin
