"""The life of a debugged program's process."""

from __future__ import annotations

import atexit
import sys

from .. import script
from ..protocol import Motion, Program, Progress
from ..source.files import Layout
from ..source.statements import Statements
from .agent import Agent
from .connection import Wire
from .stepping import plans


def serve_program(wire: Wire, node: int) -> None:
    wire.introduce("node", node)
    program: Program
    layout: Layout
    _, program, layout = wire.receive()
    agent = Agent(wire, layout, node)
    agent.busy = True
    agent.install()
    atexit.register(_last_words, agent)
    code = 0
    try:
        motion: Motion = agent.serve()[1]
        run = script.prepare(program)
        if motion.kind == "start" and not _imports_runtime(layout.main):
            agent.stepper.plan = plans.StartScript(agent.stepper)
            agent.go_on(None)
        else:
            agent.go_on(motion)
        agent.busy = False
        run()
    except BaseException as error:
        if agent.wire.open and (halt := agent.failures.halt(error, None)) is not None:
            agent.points.on_script_failure(halt)
        code = script.report_failure(error)
    if agent.past.runner is not None:
        agent.past.runner.give_up("run again, the program turned out differently, and ended")
    sys.exit(code)


def _imports_runtime(path: str) -> bool:
    with open(path, "rb") as source:
        return any(name.partition(".")[0] == "stackthreads" for name, _ in Statements(source.read()).imports)


def _last_words(agent: Agent) -> None:
    if agent.wire.open:
        agent.streams.flush()
        agent.wire.send(Progress(agent.clock.epoch, agent.traps.take_hits()))
        agent.wire.ring_on_arrival(False)  # Python is about to drop its signal handlers
        agent.points.listen(False)
