"""The life of a debugged program's process."""

from __future__ import annotations

import atexit
import sys

from .. import script
from ..protocol import Program
from ..source.files import Layout
from .agent import Agent
from .connection import Wire


def serve_program(wire: Wire, node: int) -> None:
    wire.introduce("node", node)
    program: Program
    layout: Layout
    _, program, layout = wire.receive()
    agent = Agent(wire, layout, node)
    atexit.register(agent.say_goodbye)

    try:
        agent.begin(lambda: script.prepare(program))()
    except BaseException as error:
        agent.script_ended(error)
        code = script.report_failure(error)
    else:
        agent.script_ended(None)
        code = 0
    sys.exit(code)
