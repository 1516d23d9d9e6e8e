"""The life of a debugged program's process."""

from __future__ import annotations

import atexit
import sys

from .. import script
from ..protocol import Hello, Program
from ..source.files import Layout
from .agent import Agent
from .connection import EngineConnection
from .tracing.headroom import depth, headroom

_FRAMES_TO_SCRIPT = 3 if sys.version_info >= (3, 12) else 4


def serve_program(connection: EngineConnection, node: int) -> None:
    connection.introduce(Hello("node", node))
    program: Program
    layout: Layout
    _, program, layout = connection.receive()
    agent = Agent(connection, layout, node)
    atexit.register(agent.say_goodbye)

    # The failure is caught inside, since `contextmanager` assigns to it, and it may be frozen.
    with headroom(depth() + _FRAMES_TO_SCRIPT):  # so that the program recurses as deep as under `python`
        try:
            agent.begin(lambda: script.prepare(program))()
        except BaseException as error:
            agent.script_ended(error)
            code = script.report_failure(error)
        else:
            agent.script_ended(None)
            code = 0
    sys.exit(code)
