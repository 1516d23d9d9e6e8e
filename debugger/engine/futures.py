"""Changing the past, which begins a new future: an unguarded copy, the *heir*, takes the program's place.

That is sound only if the world is still as it was then, so no effect may lie between there and the present.
"""

from __future__ import annotations

import os
import socket

from ..protocol import Errand, Goal, Mark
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
    # The whole way runs under guard first, so the heir meets nothing that the record does not hold.
    report = copies.scan(checkpoints[-1], present, Goal("nothing"), effects_from=here.moment)
    offered = inferior.ask(program, "list_descriptors")
    offered = {number: flag for number, flag in offered.items() if number not in report.opened}
    heir = copies.run(checkpoints[-1], Errand(here.moment, present.position), is_heir=True, thin=False)
    try:
        if inferior.ask(heir, "mark").fingerprint != here.fingerprint:
            raise CommandError("run again, the program turned out differently")
        needed = inferior.ask(heir, "check_heir", offered)
        _pass_descriptors(inferior, program, heir, {number: offered[number] for number in needed})
    except CommandError:
        inferior.drop(heir)
        raise
    assert heir.held is not None
    heir.held = heir.held._replace(stop=stop)
    inferior.promote(heir)
    copies.keep_only_before(here.moment)
    engine.arrive(heir)
    engine.focus = focus


def _pass_descriptors(
    inferior: Inferior, program: AgentLink, heir: AgentLink, wanted: dict[int, bool]
) -> None:
    program.send("send_descriptors", list(wanted))
    with socket.socket(fileno=os.dup(program.connection.fileno())) as source:
        _, received, _, _ = socket.recv_fds(source, 1, len(wanted))
    try:
        inferior.answer(program)
        heir.send("take_descriptors", wanted)
        with socket.socket(fileno=os.dup(heir.connection.fileno())) as target:
            socket.send_fds(target, [b"+"], received)
        inferior.answer(heir)
    finally:
        for descriptor in received:
            os.close(descriptor)
