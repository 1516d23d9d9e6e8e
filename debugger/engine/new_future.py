"""Changing the past, which begins a new future: an unguarded copy, the *successor*, becomes the program.

That is sound only if the world is still as it was then, so no effect may lie between there and the present.
"""

from __future__ import annotations

import os
import socket

from ..protocol import Goal, Mark, RerunSpec
from ..records import CommandError
from .copies import Copies, is_loose
from .engine import Engine
from .inferior import AgentLink, Inferior
from .long_stretches import LongStretches


def begin_future(engine: Engine, copies: Copies, present: Mark) -> None:
    inferior, stop, focus = engine.inferior, engine.stop, engine.focus
    program, here = inferior.waiting, engine.ask(0, "mark")
    if program is None:
        raise CommandError("the program has ended")
    if not (present.fingerprint and here.fingerprint):
        raise CommandError("this stop, or the present one, has no exact place in the history")
    stretches = LongStretches(copies, present)
    checkpoints = [link for link in stretches.earlier(here.moment) if not link.hello.is_confined]
    checkpoints = [link for link in checkpoints if not is_loose(link)]
    if not checkpoints or (here := stretches.rename(here, checkpoints[-1])) is None:
        raise CommandError("this is too far back")
    # The whole way runs under guard first, so the successor meets nothing that the record does not hold.
    report = copies.scan(checkpoints[-1], present, Goal("nothing"), effects_from=here.moment)
    offered = inferior.ask(program, "list_descriptors")
    offered = {number: flag for number, flag in offered.items() if number not in report.opened}
    successor = copies.run(
        checkpoints[-1], RerunSpec(here.moment, present.position), is_successor=True, thin=False
    )
    try:
        if inferior.ask(successor, "mark").fingerprint != here.fingerprint:
            raise CommandError("run again, the program turned out differently")
        needed = inferior.ask(successor, "check_successor", offered)
        _pass_descriptors(inferior, program, successor, {number: offered[number] for number in needed})
    except CommandError:
        inferior.drop(successor)
        raise
    assert successor.held is not None
    successor.held = successor.held._replace(stop=stop)
    inferior.promote(successor)
    copies.keep_only_before(here.moment)
    engine.arrive(successor)
    engine.focus = focus


def _pass_descriptors(
    inferior: Inferior, program: AgentLink, successor: AgentLink, wanted: dict[int, bool]
) -> None:
    program.send("send_descriptors", list(wanted))
    with socket.socket(fileno=os.dup(program.connection.fileno())) as source:
        _, received, _, _ = socket.recv_fds(source, 1, len(wanted))
    try:
        inferior.answer(program)
        successor.send("take_descriptors", wanted)
        with socket.socket(fileno=os.dup(successor.connection.fileno())) as target:
            socket.send_fds(target, [b"+"], received)
        inferior.answer(successor)
    finally:
        for descriptor in received:
            os.close(descriptor)
